#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "marquet/storage.hpp"
#include "marquet/value.hpp"

namespace marquet::iceberg {

using Properties = std::map<std::string, std::string>;

enum class AvroCodec : std::uint8_t { none, deflate, snappy, zstd };

/// Reads Avro's names and Iceberg's (`gzip`, `zstd`, `uncompressed`), in any letter case.
AvroCodec parse_avro_codec(std::string_view name);

/// Any Avro value. A union is its branch's value, an enum its symbol, and a logical type what it is
/// stored as.
struct Datum {
  struct Member;
  using Items = std::vector<Datum>;
  using Members = std::vector<Member>;  ///< Of a record or a map.

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Bytes, Items, Members>
      value;
};

struct Datum::Member {
  std::string name;
  Datum datum;
};

/// Writes an Avro container file. Only `close` publishes it. One thread at a time.
class AvroWriter {
 public:
  /// `schema` is JSON, and goes into the header as it is, with its field ids.
  AvroWriter(std::unique_ptr<Sink> sink, const std::string& schema, const Properties& metadata = {},
             AvroCodec codec = AvroCodec::deflate);
  AvroWriter(AvroWriter&&) noexcept;
  AvroWriter& operator=(AvroWriter&&) noexcept;
  ~AvroWriter();

  /// A record that does not suit the schema is rejected whole. A field that is left out is null.
  void append(const Datum& record);

  /// The file's length if it were closed now: an estimate while a block is pending, and exact after
  /// `close`.
  std::uint64_t length() const;

  /// Publishes the file. A second call does nothing.
  void close();

  /// Gives the file up. Does nothing after `close`.
  void abort() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads an Avro container file a block at a time. One thread at a time.
class AvroReader {
 public:
  explicit AvroReader(Buffer file);
  AvroReader(AvroReader&&) noexcept;
  AvroReader& operator=(AvroReader&&) noexcept;
  ~AvroReader();

  /// The header, `avro.schema` and `avro.codec` included.
  const Properties& metadata() const;

  std::optional<Datum> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace marquet::iceberg
