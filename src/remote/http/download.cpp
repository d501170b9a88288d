#include "remote/http/download.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/object_version.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

void check_holdable(std::uint64_t length) {
  if (length > largest_whole_download) {
    fail(ErrorKind::limit_exceeded, "it would have to be held whole, and is over {}",
         format_bytes(largest_whole_download));
  }
}

}  // namespace

ContentRange ContentRange::parse(std::string_view header) {
  const auto [unit, numbers] = split_once(header, header.find('=') == 5 ? '=' : ' ');
  if (!equal_ignoring_case(unit, "bytes")) return {};
  const auto [span, total] = split_once(numbers, '/');
  ContentRange result{.total = parse_unsigned(total)};
  const auto [first_text, last_text] = split_once(span, '-');
  const auto first = parse_unsigned(first_text);
  const auto last = parse_unsigned(last_text);
  if (first && last && *first <= *last && *last < result.total.value_or(whole_object)) {
    result.range = ByteRange{*first, *last - *first + 1};
  }
  return result;
}

Download Download::of_range(ByteRange range, std::string version, std::uint64_t keep_whole) {
  Download download;
  download.range_ = range;
  download.version_ = std::move(version);
  download.keep_whole_ = keep_whole;
  return download;
}

Download Download::of_suffix(std::uint64_t length) {
  Download download;
  download.suffix_ = length;
  return download;
}

Download Download::of_whole() { return of_suffix(whole_object); }

Download Download::of_guess(ByteRange range) {
  Download download = of_range(range, {});
  download.is_guess_ = true;
  return download;
}

void Download::add_headers(KeyValues& headers) const {
  if (range_) {
    headers.emplace_back(
        "range", fmt::format("bytes={}-{}", range_->offset + received(), range_->end() - 1));
  } else if (suffix_ != whole_object && received() == 0) {
    headers.emplace_back("range", fmt::format("bytes=-{}", suffix_));
  }
  if (const std::string_view tag = entity_tag_of(version_); !tag.empty()) {
    headers.emplace_back("if-match", tag);
  }
}

Download::Position Download::begin(const HttpResponse& head) {
  const bool partial = head.status == 206;
  if (!partial && head.status != 200 && head.status != 203) {
    fail(ErrorKind::io, "the server answered a download with HTTP {}", head.status);
  }
  ContentRange sent = ContentRange::parse(head.header("content-range"));
  // Some servers answer a range with 200, and say so only in this header.
  if (!partial && !sent.range) sent.total = parse_unsigned(head.header("content-length"));
  if (partial && !sent.range && sent.total != 0) {
    fail(ErrorKind::io, "the reply's Content-Range is missing or malformed: {}",
         quote(head.header("content-range")));
  }
  // The total may be `*`. A suffix of the length that was asked for still shows where the end is.
  if (!range_ && !sent.total && sent.range && sent.range->offset != 0 &&
      sent.range->length == suffix_) {
    sent.total = sent.range->end();
  }
  pin(head, sent.total);
  choose_range(sent.range.has_value());
  const Position start = sent.range ? sent.range->offset : 0;
  if (!declined_ && start > (range_ ? range_->offset : 0) + received()) {
    fail(ErrorKind::io, "the server sent other bytes than were asked for: {}",
         quote(head.header("content-range")));
  }
  return start;
}

void Download::pin(const HttpResponse& head, std::optional<std::uint64_t> total) {
  if (version_header_.empty()) {
    if (version_.empty()) version_ = version_of(head, total);
    if (!may_have_version(head, total, version_)) fail_changed();
  } else {
    const std::string_view version = head.header(version_header_);
    if (version.empty()) fail(ErrorKind::io, "the reply has no {} header", version_header_);
    if (version_.empty()) version_ = version;
    if (version_ != version) fail_changed();
  }
  if (object_bytes_ && total && object_bytes_ != total) fail_changed();
  if (total) object_bytes_ = total;
}

void Download::choose_range(bool partial) {
  if (!object_bytes_) {
    declined_ = partial && !range_;
    return;  // The end of a whole body will tell.
  }
  if (range_) {
    if (std::exchange(is_guess_, false)) {
      range_->offset = std::min(range_->offset, *object_bytes_);
      range_->length = std::min(range_->length, *object_bytes_ - range_->offset);
    }
    check_range(*range_, *object_bytes_);
    if (!partial && received() == 0 && *object_bytes_ <= keep_whole_) range_ = {0, *object_bytes_};
  } else if (!partial && *object_bytes_ > suffix_ && received() == 0) {
    declined_ = true;
  } else {
    const ByteRange range = tail_range(received() == 0 ? suffix_ : whole_object, *object_bytes_);
    check_holdable(range.length);
    if (received() > range.length) fail_changed();
    range_ = range;
  }
}

bool Download::receive(Position& position, ByteSpan bytes) {
  if (declined_) return false;
  const ByteRange reply{std::exchange(position, position + bytes.size()), bytes.size()};
  const std::uint64_t next = (range_ ? range_->offset : 0) + received();
  const std::uint64_t end = range_ ? std::min(range_->end(), reply.end()) : reply.end();
  if (reply.offset <= next && next < end) {
    if (range_) {
      bytes_.reserve(range_->length);
    } else {
      check_holdable(end);
    }
    bytes_.append(bytes.subspan(next - reply.offset, end - next));
  }
  return end == reply.end();
}

void Download::end(std::optional<Position> position, const HttpResponse& head) {
  if (!position) position = begin(head);
  if (range_ || declined_ || *position != received()) return;
  object_bytes_ = received();
  range_ = {0, received()};
}

}  // namespace marquet
