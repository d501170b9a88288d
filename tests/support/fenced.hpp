#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "marquet/buffer.hpp"

namespace marquet::test {

/// A copy that ends where an unreadable page begins, so that going past it is a crash.
class Fenced {
 public:
  explicit Fenced(ByteSpan bytes);
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced();

  std::uint8_t* data() const { return bytes_.data(); }
  ByteSpan span() const { return bytes_; }
  std::vector<std::uint8_t> bytes() const { return {bytes_.begin(), bytes_.end()}; }

 private:
  std::span<std::uint8_t> mapping_;
  std::span<std::uint8_t> bytes_;
};

}  // namespace marquet::test
