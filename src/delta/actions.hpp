#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document/json.hpp"
#include "marquet/batch.hpp"

namespace marquet::delta {

// What a read needs of the actions in a log's commits and checkpoints. Unknown actions and members
// are passed over, as the protocol asks.

struct Protocol {
  std::int64_t reader_version = 1;
  std::vector<std::string> reader_features;
};

/// The action `metaData`.
struct Definition {
  std::string format;
  std::string schema;
  std::vector<std::string> partition_columns;
  std::string column_mapping;
};

struct VectorDescriptor {
  std::string storage;  ///< `u` beside the data, `p` at a path, or `i` in `text` itself.
  std::string text;
  std::optional<std::int64_t> offset;
  std::int64_t bytes = 0;
  std::int64_t rows = 0;
};

/// An `add`, or with only its first two members a `remove`.
struct FileAction {
  std::string path;  ///< Decoded.
  std::optional<VectorDescriptor> vector;
  std::int64_t bytes = 0;
  std::int64_t modified = 0;
  std::vector<std::pair<std::string, std::string>> partition;  ///< Empty text for null.
  std::string statistics;                                      ///< JSON, or empty.

  bool has_vector_of(const FileAction& other) const;
};

/// Those of one file of the log, which have no order among themselves.
struct Actions {
  std::optional<Protocol> protocol;
  std::optional<Definition> definition;
  std::vector<FileAction> added;
  std::vector<FileAction> removed;
  std::vector<std::string> sidecars;

  void add_lines(std::string_view json_lines);

  /// Of a checkpoint in Parquet.
  void add_rows(const Batch& batch, const Schema& schema);
};

/// The columns of a checkpoint that `add_rows` can use.
std::vector<std::string> action_columns(const Schema& checkpoint);

/// Null unless `object` is one, and has that member with a value that is not null.
const JsonValue* member_of(const JsonValue& object, std::string_view name);

}  // namespace marquet::delta
