#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "marquet/file.hpp"
#include "marquet/filter.hpp"

namespace marquet {

/// A file that is opened when a read first needs it, and then kept. Copies share the handle. Safe
/// from any thread.
class LazyFile {
 public:
  LazyFile(std::shared_ptr<Source> source, OpenOptions options);
  explicit LazyFile(File file);

  /// Never blocks.
  void open(const Call& call, Callback<File> done) const;

  // Internal: not part of the interface.
  const Source& source() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct DatasetFile {
  LazyFile file;

  /// Values for fields of the dataset's schema that the file lacks, such as partition columns.
  std::vector<std::pair<FieldPath, Value>> constants;

  /// Numbers of rows to leave out, sorted. May be null.
  std::shared_ptr<const std::vector<std::int64_t>> deleted_rows;
};

/// What a `FileFinder` found.
struct FoundFiles {
  std::vector<DatasetFile> files;

  /// The call for requests that had to wait for the finder's own: see `Call::next_round`.
  Call call;
};

/// Knows the files of a dataset: a listing, or a table's manifests. Called from any thread, and
/// never blocks.
class FileFinder {
 public:
  virtual ~FileFinder() = default;

  /// The files that may hold a match, in the dataset's order. `filter` is on the dataset's schema.
  virtual void find(const Filter& filter, const Call& call, Callback<FoundFiles> done) = 0;
};

struct DatasetOptions {
  /// Whether a file's columns are found by field id rather than by name, at every depth.
  bool by_field_id = false;

  /// For files without field ids: the names that each id may have there.
  std::map<std::int32_t, std::vector<std::string>> name_mapping;

  /// What finding the schema cost, to be included in each scan's counters: for a one-shot read.
  std::optional<Stats> opening;

  Runtime runtime;

  // Internal: not part of the interface.
  /// Delta Lake's rule: a column is found by its name in `name_mapping`, or else its own, in any
  /// case.
  bool by_stored_name = false;
};

/// Many files read as one. A column that a file lacks is null or a constant, and one of a narrower
/// type is widened. Cheap to copy, and safe from any thread.
class Dataset {
 public:
  Dataset(Schema schema, std::shared_ptr<FileFinder> finder, DatasetOptions options = {});

  const Schema& schema() const;

  /// As `File::read`.
  Scan read(ReadOptions options = {}) const;

  /// As `File::take`, with rows numbered through all the files in order. A deleted row is an error.
  Scan take(std::vector<std::int64_t> rows, ReadOptions options = {}) const;
  /// As in `File`.
  Scan take_at(std::vector<RowAddress> rows, ReadOptions options = {}) const;
  Scan shuffled(const ShuffleOptions& shuffle, ReadOptions options = {}) const;

  // Internal: not part of the interface.
  /// As `take`, with no numbers for deleted rows.
  Scan take_live(std::vector<std::int64_t> rows, ReadOptions options = {}) const;
  struct State;
  explicit Dataset(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const std::shared_ptr<const State>& state() const noexcept { return state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace marquet
