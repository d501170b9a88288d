#pragma once

#include <cstdint>

namespace marquet {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const noexcept { return offset + length; }
  bool contains(const ByteRange& other) const noexcept {
    return other.offset >= offset && other.end() <= end();
  }
  bool operator==(const ByteRange&) const = default;
};

}  // namespace marquet
