#include "text/marks.hpp"

#include "base/bits.hpp"
#include "base/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/marks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::text::HWY_NAMESPACE {
namespace {

#if MARQUET_HAS_VECTORS
namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<std::uint8_t> tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);
#endif

void mark_bytes(ByteSpan text, const std::uint8_t* wanted, std::uint8_t* bits) {
  std::size_t at = 0;
#if MARQUET_HAS_VECTORS
  const auto first = hn::Set(tag, wanted[0]);
  const auto second = hn::Set(tag, wanted[1]);
  const auto third = hn::Set(tag, wanted[2]);
  const auto fourth = hn::Set(tag, wanted[3]);
  for (; at + lanes <= text.size(); at += lanes) {
    const auto bytes = hn::LoadU(tag, text.data() + at);
    const auto found = hn::Or(hn::Or(hn::Eq(bytes, first), hn::Eq(bytes, second)),
                              hn::Or(hn::Eq(bytes, third), hn::Eq(bytes, fourth)));
    hn::StoreMaskBits(tag, found, bits + at / 8);
  }
#endif
  for (; at < text.size(); ++at) {
    const std::uint8_t byte = text[at];
    set_bit(bits, at,
            byte == wanted[0] || byte == wanted[1] || byte == wanted[2] || byte == wanted[3]);
  }
}

std::uint64_t count_ends(ByteSpan text) {
  std::uint64_t count = 0;
  std::size_t at = 0;
#if MARQUET_HAS_VECTORS
  const auto line_feed = hn::Set(tag, '\n');
  const auto carriage_return = hn::Set(tag, '\r');
  for (; at + lanes < text.size(); at += lanes) {
    const auto bytes = hn::LoadU(tag, text.data() + at);
    const auto lone = hn::AndNot(hn::Eq(hn::LoadU(tag, text.data() + at + 1), line_feed),
                                 hn::Eq(bytes, carriage_return));
    count += hn::CountTrue(tag, hn::Or(hn::Eq(bytes, line_feed), lone));
  }
#endif
  for (; at < text.size(); ++at) {
    const bool before_line_feed = at + 1 < text.size() && text[at + 1] == '\n';
    if (text[at] == '\n' || (text[at] == '\r' && !before_line_feed)) ++count;
  }
  return count;
}

}  // namespace
}  // namespace marquet::text::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet::text {

HWY_EXPORT(mark_bytes);
HWY_EXPORT(count_ends);

Marks::Marks(std::string_view text, std::array<char, 4> wanted)
    : words_((text.size() / 64 + 1) * 8) {
  words_.as<std::uint64_t>()[text.size() / 64] = 0;
  const ByteSpan bytes = as_bytes({wanted.data(), wanted.size()});
  HWY_DYNAMIC_DISPATCH(mark_bytes)(as_bytes(text), bytes.data(), words_.data());
  set_bit(words_.data(), text.size());
  word_ = *words_.as<std::uint64_t>();
}

std::uint64_t count_line_ends(std::string_view text) noexcept {
  return HWY_DYNAMIC_DISPATCH(count_ends)(as_bytes(text));
}

std::string_view take_line(std::string_view& text) noexcept {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::size_t whole_lines(std::string_view text) noexcept {
  if (text.ends_with('\r')) text.remove_suffix(1);
  std::size_t length = text.size();
  while (length != 0 && text[length - 1] != '\n' && text[length - 1] != '\r') --length;
  return length;
}

}  // namespace marquet::text
#endif
