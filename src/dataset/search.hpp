#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/glob.hpp"
#include "dataset/table_root.hpp"
#include "key_index/read/index.hpp"
#include "marquet/open.hpp"

namespace marquet {

struct FoundFile {
  std::string path;  ///< Empty if it has no folders that could be partitions.
  std::shared_ptr<Source> source;
  std::optional<File> file;  ///< Set once it is open.

  /// The call for requests that had to wait for those that found it.
  Call call;

  /// As a listing gave it, with its name below the folder.
  key_index::FileId id;
};

/// What a later search of the same location may go on with. Either may be null.
struct EarlierSearch {
  std::shared_ptr<Store> store;
  std::shared_ptr<key_index::Index> index;
};

struct SearchResult {
  std::vector<FoundFile> files;  ///< Empty only for a table, or with a schema.

  /// Whether the location is the name of its one file, rather than a folder or a pattern.
  bool named = false;

  std::optional<Glob> glob;  ///< What was listed.
  /// That folder's, with the contents of its runs. Null if there is none.
  std::shared_ptr<key_index::Index> index;

  std::optional<TableRoot> table;
  std::shared_ptr<Store> store;  ///< The one that listed them.
};

struct SearchOptions {
  /// Whether to read a folder's key index beside the listing.
  bool with_index = false;

  /// Whether the root of a table may be found. Otherwise it is refused.
  bool with_table = false;
  EarlierSearch earlier;
};

/// Finds what `location` stands for. The one way to learn that an object exists in a store is to
/// read it, so one that is named there is opened too, with `options`.
void search(const Location& location, const OpenOptions& options, const Call& call,
            Callback<SearchResult> done, SearchOptions how = {});

}  // namespace marquet
