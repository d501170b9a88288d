#include "scan/cursor.hpp"

#include <algorithm>

#include "arrow/saved.hpp"
#include "base/bits.hpp"
#include "compression/codec.hpp"
#include "format/base64.hpp"

namespace marquet {

void describe(auto& archive, Cursor::Tie& tie) { archive(tie.file, tie.repeat, tie.row); }
template <typename Archive>
void describe(Archive& archive, Cursor& cursor) {
  archive(cursor.read, cursor.keys, cursor.tie);
  if constexpr (Archive::loads) {
    if (archive.at_end()) return;
  }
  archive(cursor.is_inside_tie, cursor.tied_files);
}

namespace {

constexpr std::uint8_t cursor_format = 1;

/// Swaps the two alphabets, in either direction.
std::string with_other_alphabet(std::string text) {
  constexpr std::string_view from = "+/-_";
  for (char& letter : text) {
    if (const std::size_t at = from.find(letter); at != from.npos) letter = from[at ^ 2];
  }
  return text;
}

std::string url_safe(std::string_view bytes) {
  std::string text = with_other_alphabet(to_base64(bytes));
  std::erase(text, '=');
  return text;
}

}  // namespace

std::string Cursor::text() const {
  BufferBuilder bytes;
  bytes.append_value(cursor_format);
  Saver{bytes}(*this);
  bytes.append_value(crc32(bytes.span()));
  return url_safe(as_text(bytes.span()));
}

Cursor Cursor::parse(std::string_view text) {
  const auto refuse = [] {
    fail(ErrorKind::invalid_argument, "after is not a cursor, or is damaged or cut short");
  };
  const std::string saved = from_base64(with_other_alphabet(std::string(text))).value_or("");
  if (saved.size() <= sizeof(std::uint32_t) || url_safe(saved) != text) refuse();
  const ByteSpan body = as_bytes(saved).first(saved.size() - sizeof(std::uint32_t));
  if (crc32(body) != load<std::uint32_t>(body.data() + body.size())) refuse();
  if (body.front() != cursor_format) {
    fail(ErrorKind::unsupported, "the cursor is in format {}, and only {} is supported",
         body.front(), cursor_format);
  }
  Result<Cursor> cursor = attempt([&] {
    Cursor loaded;
    Loader(body.subspan(1), "the cursor")(loaded);
    return loaded;
  });
  if (!cursor.ok()) refuse();
  return std::move(cursor).value();
}

}  // namespace marquet
