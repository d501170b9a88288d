#pragma once

#include <string_view>

#include "arrow/saved.hpp"
#include "base/archive.hpp"
#include "base/bits.hpp"
#include "key_index/contents.hpp"
#include "key_index/pieces.hpp"

namespace marquet::key_index {

// The index's structs as an archive holds them. Stored indexes rest on this.

void describe(auto& archive, Key& key) { archive(key.name, key.field_id); }
void describe(auto& archive, FileId& id) { archive(id.name, id.bytes, id.version, id.changed); }

template <typename Archive>
void describe(Archive& archive, KeyType& key) {
  Field field{.type = key.type};
  archive(key.seed, field);
  if constexpr (Archive::loads) {
    archive.require(!field.type.is_nested() && field.type == hashed_type(field.type));
    key.type = std::move(field.type);
  }
}

/// Four letters, the format's number, the archive, and a checksum of all that.
template <typename T>
Buffer save_blob(std::string_view magic, const T& value) {
  BufferBuilder bytes;
  bytes.append(magic);
  bytes.append_value(format_version);
  Saver{bytes}(value);
  bytes.append_value(checksum_of(bytes.span(), 0, 0));
  return bytes.finish();
}

template <typename T>
T load_blob(std::string_view magic, ByteSpan bytes, std::string_view what) {
  const std::size_t start = magic.size() + sizeof format_version;
  Loader(bytes, what)
      .require(bytes.size() >= start + checksum_bytes && as_text(bytes).starts_with(magic));
  const auto format = load<std::uint32_t>(bytes.data() + magic.size());
  const ByteSpan body = bytes.first(bytes.size() - checksum_bytes);
  const bool is_sound = checksum_of(body, 0, 0) == load<std::uint64_t>(body.data() + body.size());
  if (format > format_version) {
    fail(ErrorKind::unsupported, "{} is in format {}, and only {} is supported", what, format,
         format_version);
  }
  Loader load_from(body.subspan(start), what);
  load_from.require(is_sound && format == format_version);
  T value;
  load_from(value);
  load_from.require(load_from.at_end());
  return value;
}

}  // namespace marquet::key_index
