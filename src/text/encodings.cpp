#include <iconv.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "text/byte_stream.hpp"

namespace marquet::text {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8 = "UTF-8";
constexpr std::pair<std::string_view, std::string_view> byte_order_marks[] = {
    {"\xEF\xBB\xBF", utf8},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"}};

bool is_high(char byte) { return static_cast<unsigned char>(byte) >= 0x80; }

/// Separators and line ends give UTF-16 zeros, nearly all on one side. Empty for other text.
std::string_view unmarked_utf16(std::string_view start) {
  start = start.substr(0, 512);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == '\0' ? 1 : 0;
  const auto [few, many] = std::minmax(zeros[0], zeros[1]);
  if (many * 8 <= start.size() || few * 8 > many) return {};
  return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

/// Whether more of the bytes that are not ASCII form UTF-8 than do not.
bool is_mostly_utf8(std::string_view text) {
  const auto high = static_cast<std::size_t>(std::count_if(text.begin(), text.end(), is_high));
  std::size_t invalid = 0;
  for (std::size_t valid; (valid = valid_utf8_length(text)) != text.size(); ++invalid) {
    text.remove_prefix(valid + 1);
  }
  return invalid * 4 <= high;
}

/// Western languages have an accent here and there. Other scripts have runs of high bytes, or in
/// Shift JIS, lead bytes where Windows-1252 has only rare signs.
bool looks_western(std::string_view text) {
  constexpr std::string_view rare = "\x81\x82\x83\x86\x87\x88\x89\x8B\x8D\x8F\x90\x98\x9B\x9D";
  std::size_t high = 0;
  std::size_t foreign = 0;
  std::size_t run = 0;
  for (const char byte : text) {
    run = is_high(byte) ? run + 1 : 0;
    if (run == 0) continue;
    ++high;
    if (run >= 3 || rare.find(byte) != rare.npos) ++foreign;
  }
  return foreign * 20 <= high;
}

class Transcoder {
 public:
  explicit Transcoder(std::string encoding)
      : encoding_(std::move(encoding)), state_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<std::intptr_t>(state_) == -1) {
      fail(ErrorKind::invalid_argument, "no encoding {} (iconv -l lists them)", quote(encoding_));
    }
  }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(state_); }

  /// Some more of `from`. Empty only at its end.
  Buffer convert(Lookahead& from) {
    constexpr std::size_t longest_sequence = 16;
    for (;;) {
      const Buffer bytes = from.peek(longest_sequence);
      BufferBuilder text(2 * block_bytes);
      char* in = const_cast<char*>(bytes.as<char>());
      char* out = text.as<char>();
      std::size_t unread = bytes.size();
      std::size_t room = text.size();
      const bool stopped = iconv(state_, bytes.empty() ? nullptr : &in, &unread, &out, &room) ==
                           static_cast<std::size_t>(-1);
      if (stopped && unread == bytes.size()) {
        fail(ErrorKind::corrupt, "the bytes {} are not {} (try another --encoding)",
             quote(bytes.text().substr(0, 32)), encoding_);
      }
      from.skip(bytes.size() - unread);
      text.resize(text.size() - room);
      if (!text.empty() || bytes.empty()) return text.finish();
    }
  }

 private:
  std::string encoding_;
  iconv_t state_;
};

class Utf8Bytes final : public ByteStream {
 public:
  Utf8Bytes(std::unique_ptr<ByteStream> stream, std::string encoding,
            std::function<void(std::string_view)> notice)
      : bytes_(std::move(stream)), notice_(std::move(notice)) {
    const Buffer start = bytes_.peek(512);
    for (const auto& [mark, name] : byte_order_marks) {
      if (!start.text().starts_with(mark)) continue;
      bytes_.skip(mark.size());
      use(name);
      return;
    }
    if (encoding.empty()) encoding = unmarked_utf16(start.text());
    if (!encoding.empty()) use(encoding);
  }

  Buffer next() override {
    if (!decided_ && !is_ascii(bytes_.peek(1).text())) decide();
    if (transcoder_) return transcoder_->convert(bytes_);
    return bytes_.next();
  }

 private:
  void use(std::string_view encoding) {
    decided_ = true;
    if (equal_ignoring_case(encoding, utf8) || equal_ignoring_case(encoding, "utf8")) return;
    transcoder_.emplace(std::string(encoding));
  }

  void decide() {
    const Buffer block = bytes_.peek(bytes_.peek(1).size() + 1);
    std::string_view text = block.text();
    for (int cut = 0; cut < 3 && !bytes_.exhausted() && is_high(text.back()); ++cut) {
      if (text.size() > 1) text.remove_suffix(1);  // Perhaps part of a character.
    }
    if (is_mostly_utf8(text)) return use(utf8);
    if (!looks_western(text)) {
      fail(ErrorKind::corrupt,
           "it is neither UTF-8 nor Western European text "
           "(try --encoding with a name such as windows-1251, shift_jis or gbk)");
    }
    notice_("read as windows-1252, since it is not UTF-8 (--encoding names another)");
    use("windows-1252");
  }

  Lookahead bytes_;
  std::function<void(std::string_view)> notice_;
  bool decided_ = false;
  std::optional<Transcoder> transcoder_;
};

}  // namespace

std::unique_ptr<ByteStream> as_utf8(std::unique_ptr<ByteStream> stream, std::string encoding,
                                    std::function<void(std::string_view)> notice) {
  return std::make_unique<Utf8Bytes>(std::move(stream), std::move(encoding), std::move(notice));
}

}  // namespace marquet::text
