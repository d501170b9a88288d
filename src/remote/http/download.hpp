#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "remote/http/http.hpp"

namespace marquet {

/// The most that one download holds when its length is the server's to choose.
inline constexpr std::uint64_t largest_whole_download = std::uint64_t{4} << 30;

/// The numbers of a `Content-Range` header. A refusal has only `total`.
struct ContentRange {
  std::optional<ByteRange> range;
  std::optional<std::uint64_t> total;

  /// What is malformed is left out.
  static ContentRange parse(std::string_view header);
};

/// Gathers some bytes of one version of an object, from any number of replies that may be cut
/// short, overlap, or hold more than was asked for. It does no I/O.
class Download {
 public:
  /// The offset in the object of a reply's next byte.
  using Position = std::uint64_t;

  /// Exactly `range`, of `version` unless that is empty. If the server sends the whole object
  /// instead and that is at most `keep_whole` bytes, all of it is kept.
  static Download of_range(ByteRange range, std::string version, std::uint64_t keep_whole = 0);

  /// The last `length` bytes. If the server offers the whole of a longer object instead, or a part
  /// that does not show the object's size, the download is finished at once, and `declined`.
  static Download of_suffix(std::uint64_t length);
  static Download of_whole();

  /// As much of `range` as the object has, for one whose size is not certain.
  static Download of_guess(ByteRange range);

  /// Takes the version from this header of the replies, and trusts it to change with every write.
  void take_version_from(std::string_view header) { version_header_ = header; }

  /// Adds what asks for the missing bytes.
  void add_headers(KeyValues& headers) const;

  /// Checks the head of a successful reply, and says where its body starts.
  Position begin(const HttpResponse& head);

  /// Takes what is new in `bytes`, and says whether the rest of that reply is worth reading.
  bool receive(Position& position, ByteSpan bytes);

  /// A reply came to its proper end, at `position` if it had a body.
  void end(std::optional<Position> position, const HttpResponse& head);

  std::uint64_t received() const noexcept { return bytes_.size(); }
  bool finished() const noexcept { return declined_ || (range_ && received() == range_->length); }
  bool declined() const noexcept { return declined_; }

  /// What the replies said of the object.
  std::optional<std::uint64_t> object_bytes() const noexcept { return object_bytes_; }
  std::optional<ByteRange> range() const noexcept { return range_; }
  const std::string& version() const noexcept { return version_; }

  Buffer take_bytes() { return bytes_.finish(); }

 private:
  Download() = default;
  void pin(const HttpResponse& head, std::optional<std::uint64_t> total);
  void choose_range(bool partial);

  std::optional<ByteRange> range_;  // Nothing until a reply tells the object's size.
  std::uint64_t suffix_ = 0;
  std::uint64_t keep_whole_ = 0;
  bool is_guess_ = false;
  bool declined_ = false;
  std::optional<std::uint64_t> object_bytes_;
  std::string version_header_;
  std::string version_;
  BufferBuilder bytes_;
};

}  // namespace marquet
