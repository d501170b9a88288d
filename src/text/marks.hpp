#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "marquet/buffer.hpp"

namespace marquet::text {

/// The places of up to four different bytes in some text, found a vector at a time.
class Marks {
 public:
  Marks(std::string_view text, std::array<char, 4> wanted);

  /// The next place, and after the last one the text's size. Call it no more after that.
  std::size_t next() noexcept {
    while (word_ == 0) word_ = words_.as<std::uint64_t>()[++index_];
    const auto bit = static_cast<std::size_t>(std::countr_zero(word_));
    word_ &= word_ - 1;
    return index_ * 64 + bit;
  }

 private:
  BufferBuilder words_;
  std::size_t index_ = 0;
  std::uint64_t word_ = 0;
};

/// How many of LF, CR LF and a lone CR `text` has.
std::uint64_t count_line_ends(std::string_view text) noexcept;

/// Removes the first line and its end from `text`, and returns the line.
std::string_view take_line(std::string_view& text) noexcept;

/// The length of `text` up to the last line end that more text could not lengthen.
std::size_t whole_lines(std::string_view text) noexcept;

}  // namespace marquet::text
