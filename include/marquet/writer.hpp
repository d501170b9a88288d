#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/batch.hpp"
#include "marquet/codes.hpp"
#include "marquet/metadata.hpp"
#include "marquet/sort_key.hpp"
#include "marquet/storage.hpp"

namespace marquet {

/// What one column does otherwise than the rest.
struct ColumnOptions {
  std::optional<Encoding> encoding;
  std::optional<Codec> compression;
  std::optional<int> compression_level;
  std::optional<std::uint64_t> page_bytes;
};

/// The reads that a file is laid out for.
enum class FileLayout : std::uint8_t {
  scan,  ///< Scans, and lookups by `keys`.
  take,  ///< Single rows by number, each for about its own bytes.
};

struct WriteOptions {
  /// The columns that rows will be looked up by. The writer picks the means.
  std::vector<std::string> keys;

  Codec compression = Codec::zstd;
  std::optional<int> compression_level;

  // A row group is sealed by the first of these, or by `Writer::flush_row_group`.
  std::optional<std::uint64_t> row_group_bytes;         ///< Its size in the file.
  std::optional<std::int64_t> row_group_rows;           ///< By default 1 Mi, or what suits `keys`.
  std::optional<std::uint64_t> row_group_buffer_bytes;  ///< Its values' uncompressed size.
  std::string row_group_by;                             ///< A change in this column's value.

  // A page is cut by the first of these. By default they suit `keys`.
  std::optional<std::uint64_t> page_bytes;  ///< Its size before compression.
  std::optional<std::int64_t> page_rows;

  /// A chunk's dictionary stops growing here. By default 1 MiB, or `page_bytes` if that is less.
  std::optional<std::uint64_t> dictionary_bytes;

  /// Sorts the whole input, stably, before any is written, and records the order in the file.
  std::vector<SortKey> sort_by;

  /// Promises that the rows already come in the order of `sort_by`, which is then only recorded.
  bool presorted = false;

  /// By the name of a column, or of a struct's field.
  std::map<std::string, ColumnOptions> columns;

  /// Stored in the footer, with the schema's own.
  KeyValues metadata;

  /// A limit on what the writer holds. Past it a row group is sealed, and a sort spills to disk.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;

  Runtime runtime;
  FileLayout layout = FileLayout::scan;

  /// Sets the option called `name` from text, with sizes such as `4MiB`. `keys` and `sort_by` gain
  /// an item each time, and a column's option is `compression.COLUMN` and so on. Throws for a name
  /// or value that is wrong. Front ends all go through this.
  void set(std::string_view name, std::string_view value);

  /// The names that `set` takes.
  static std::vector<std::string> names();
};

/// Writes one Parquet file. The same rows and options give the same bytes, however they are
/// batched. Only `close` publishes: a writer that is dropped or fails leaves the destination as it
/// was. After a failure of the sink every call throws, and so it does in the child of a `fork`. One
/// thread at a time.
class Writer {
 public:
  /// Throws for options that are wrong, or a schema that Parquet cannot hold.
  Writer(std::unique_ptr<Sink> sink, Schema schema, WriteOptions options = {});
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  const Schema& schema() const;

  /// Appends a batch of `schema()`. A batch with a bad value is rejected whole, and the writer
  /// stays usable. The batch's memory is not read after the call.
  void write(const Batch& batch);

  /// Appends every batch. Columns are matched by name, and cast where no value changes. If it
  /// throws, the batches before the one at fault have been accepted.
  void write(BatchReader& batches);

  /// Seals the current row group, if it has a row, and hands every sealed one to the sink. It is an
  /// error while the writer is sorting.
  void flush_row_group();

  /// The bytes written so far. Still valid after `close`.
  std::uint64_t tell() const;

  /// About how large the file would be if it were closed now.
  std::uint64_t estimated_bytes() const;

  /// The rows accepted so far.
  std::int64_t num_rows() const;

  /// Writes the tail and publishes the file. The result gives each row group's ordinal, rows, byte
  /// range and statistics. A second call returns the same.
  Metadata close();

  /// Gives the file up. Does nothing after `close`.
  void abort() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace marquet
