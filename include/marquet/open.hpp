#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "marquet/cache.hpp"
#include "marquet/dataset.hpp"
#include "marquet/file.hpp"
#include "marquet/remote.hpp"
#include "marquet/writer.hpp"

namespace marquet {

/// A path or URL with the means to reach it, or a source of the caller's own.
struct Location {
  Location(std::string path_or_url, StorageOptions options = {});
  Location(const char* path_or_url);
  template <std::derived_from<Source> Own>
  Location(std::shared_ptr<Own> own_source) : source(std::move(own_source)) {}

  std::string path;
  StorageOptions storage;
  std::shared_ptr<Source> source;
};

/// The files of some folders, globs and lists, read as one. Folders named `key=value` become
/// columns, and names that start with `.` or `_` are passed over. It keeps the listing and footers
/// until `refresh` or `revalidate` moves it, and copies share them. The root of a Delta Lake table,
/// or of an Iceberg table that names its version, gives that table's rows. Safe from any thread.
class Listing {
 public:
  /// The files as they were last listed.
  Dataset dataset() const;
  /// Likewise. It blocks to open those for which a key index has stood in so far.
  std::vector<File> files() const;

  /// If it is a table, the `OpenOptions::table_version` that opens these rows and columns. That is
  /// empty for an Iceberg table with no snapshot.
  std::optional<std::string> table_version() const;

  /// What the last listing, with its footers, cost.
  Stats stats() const;

  /// Lists again, and opens the files that are new or changed. Blocks. Scans that were made before
  /// keep their files.
  void refresh();

  // Internal: not part of the interface.
  struct State;
  explicit Listing(std::shared_ptr<State> state);
  std::vector<ObjectVersion> versions() const;
  /// The files as they now are, in a listing that does not follow them.
  Listing current() const;
  /// As `open_dataset` or `open_any` of the same locations and options, with what has not changed
  /// taken from here. This one stays as it is.
  std::variant<File, Listing> opened_again(const std::vector<Location>& locations,
                                           const OpenOptions& options, bool as_dataset) const;

 private:
  std::shared_ptr<State> state_;
};

/// A `File` for one location that names one file, otherwise a `Listing`.
using Opened = std::variant<File, Listing>;

/// Opens one file. Blocks.
File open(const Location& location, const OpenOptions& options = {});

/// Lists files, folders and globs, and opens every file that no key index covers. Blocks.
Listing open_dataset(const std::vector<Location>& locations, const OpenOptions& options = {});

/// As `open` or `open_dataset`, whichever suits what the locations turn out to be. Blocks.
Opened open_any(const std::vector<Location>& locations, const OpenOptions& options = {});

/// Likewise without blocking, under the rules of `File::open_async`.
void open_any_async(std::vector<Location> locations, OpenOptions options, const Call& call,
                    Callback<Opened> done);
void open_dataset_async(std::vector<Location> locations, OpenOptions options, const Call& call,
                        Callback<Listing> done);

/// A one-shot read of a file, folder or glob. It blocks to open the files, except those that the
/// filter rules out by their folders, and fetches no more than this read needs.
Scan read(const Location& location, ReadOptions options = {}, OpenOptions open_options = {});
Scan read_many(const std::vector<Location>& locations, ReadOptions options = {},
               OpenOptions open_options = {});

/// A sink for a path or an `s3://` URL. Nothing appears there before its `commit`.
std::unique_ptr<Sink> create(const Location& location, CreateOptions options = {});

/// The files that one job writes into a folder, from any number of processes. They are told from
/// the folder's other files by `ending`, which must be the job's alone. Only files named
/// `*.parquet` are ever removed, and none that a read passes over. Every method blocks.
struct FolderWrite {
  Location folder;
  std::string ending;

  /// For a job that is to replace the folder's rows, before it writes: throws if the folder has
  /// other files that a read would take, since their rows would survive.
  void check_replaceable() const;

  /// Ends a job that replaces the folder's rows.
  void remove_others() const;

  /// Undoes a job that failed.
  void remove_own() const;
};

}  // namespace marquet
