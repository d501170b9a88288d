#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/limits.hpp"
#include "marquet/metadata.hpp"
#include "marquet/row_group_reader.hpp"
#include "marquet/scan.hpp"

namespace marquet {

class Cache;

struct OpenOptions {
  /// Serves as `reader` and as `artifacts`, where those are null.
  std::shared_ptr<Cache> cache;
  std::shared_ptr<RowGroupReader> reader;

  /// Null for a cache of `index_bytes` that belongs to the handle.
  std::shared_ptr<ArtifactCache> artifacts;

  /// How much a handle keeps of indexes, Bloom filters and dictionaries. It fetches a column's
  /// indexes for all row groups at first use, if they take at most half of this.
  std::uint64_t index_bytes = std::uint64_t{64} << 20;

  /// The length of the first read. By default, what the source advises.
  std::optional<std::uint64_t> tail_bytes;

  /// A blob from `Metadata::save`: opening then makes no request. If it describes only some row
  /// groups, the handle reads only those.
  Buffer metadata;

  /// For a handle that serves one read: that read fetches nothing ahead for later ones, and its
  /// counters include what opening cost.
  bool one_shot = false;

  /// The unit that INT96 timestamps are read in. A value that does not fit is an error. By default
  /// nanoseconds, or microseconds in a file that Spark wrote, which keeps nothing finer.
  std::optional<TimeUnit> int96_unit;

  Limits limits;
  Runtime runtime;

  /// A limit on opening.
  std::optional<std::chrono::milliseconds> timeout;

  /// The folder of the key index, if it does not lie beside the data.
  std::string index_location;

  /// Told, once for each handle, that its key index is stale or cannot be used. It runs where a
  /// source that is bound to the caller does. May be null.
  std::function<void(const std::string&)> notice;

  /// For the root of a table, an earlier state of it: a version of Delta Lake, or a snapshot id,
  /// branch or tag of Iceberg.
  std::string table_version;
  /// Has the handle follow its file, folder or table, which it checks this often. A read that meets
  /// a replaced object before its first row checks at once, and starts again. Checks run on a
  /// thread of marquet's own, which is then the caller that `notice` and `credentials` run on.
  std::optional<std::chrono::milliseconds> revalidate;
  /// The columns of a folder or glob, in place of those of its files. It may then have no files.
  std::optional<Schema> schema;

  /// Sets the option called `name` from text, with sizes such as `4MiB`, `timeout` in seconds and
  /// the limits as `max_footer_bytes` and so on. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);

  /// The names that `set` takes.
  static std::vector<std::string> names();

  // Internal: not part of the interface.
  /// What is known of the one file that is being opened, so that a cache may answer unasked: the
  /// version that a listing gave, or a text that a table gives to no other contents.
  std::string listed_version;
  std::string table_mark;
};

/// One version of one Parquet file. Cheap to copy, and safe from any thread.
class File {
 public:
  /// Reads the footer. Blocks. The file keeps `source`, and its scans keep the file.
  static File open(std::shared_ptr<Source> source, const OpenOptions& options = {});

  /// Opens on `call`'s executor and within its time limit, and counts the requests on it.
  static void open_async(std::shared_ptr<Source> source, OpenOptions options, const Call& call,
                         Callback<File> done);

  const std::string& name() const;
  const Schema& schema() const;
  const Metadata& metadata() const;

  /// What opening cost.
  const Stats& stats() const;

  /// Makes no request. Throws for an unknown column or row group, or a filter that is wrong.
  Scan read(ReadOptions options = {}) const;

  /// The rows with these numbers, in this order, repeats included. A number past the end is an
  /// error, and so are `where`, `rows`, `row_groups` and `limit`.
  Scan take(std::vector<std::int64_t> rows, ReadOptions options = {}) const;
  /// Likewise, by what `_file` and `_row` gave.
  Scan take_at(std::vector<RowAddress> rows, ReadOptions options = {}) const;
  /// The rows in a random order, each for one rank, and in as many batches for every rank. Rows mix
  /// within half of `read_ahead_bytes`. The options that choose or order rows are an error.
  Scan shuffled(const ShuffleOptions& shuffle, ReadOptions options = {}) const;

  /// With `revalidate`, the version that a read would now be of, which stays as it is. What the
  /// other methods tell is of the version that was opened. Otherwise this file.
  File current() const;

  /// `column` is a leaf's index. Nothing if the chunk has no offset index that can be trusted.
  /// Blocks.
  std::optional<PageIndex> page_index(std::size_t row_group, std::size_t column) const;

  /// For tools that read the file's bytes themselves, with `fetch`.
  const std::shared_ptr<const Object>& object() const;

  // Internal: not part of the interface.
  struct Handle;
  explicit File(std::shared_ptr<const Handle> handle);
  const std::shared_ptr<const Handle>& handle() const noexcept { return handle_; }

 private:
  std::shared_ptr<const Handle> handle_;
};

}  // namespace marquet
