#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "marquet/iceberg/table_metadata.hpp"
#include "table/json.hpp"

namespace marquet::iceberg {

// Table metadata, and how a commit changes it.
//
// `TableMetadata` holds what marquet uses of the document beside the whole of its text, and a
// commit edits that text, so what other engines keep there survives. A commit is requirements and
// updates: a REST catalog is sent them, and every other catalog applies them with
// `TableMetadata::updated`.

/// `document` is `text`, parsed.
TableMetadata from_document(const Json& document, std::string text);

/// `change` as requirements and updates.
TableUpdate update_for(const TableChange& change, const TableMetadata& base);

/// The document of `TableMetadata::updated`.
Json updated_document(const TableMetadata& base, const TableUpdate& update,
                      const std::string& metadata_location);

/// The locations of the earlier metadata files that `table` names.
std::vector<std::string> logged_metadata(const TableMetadata& table);

/// Follows snapshots to their parents. The table must outlive it.
class Ancestry {
 public:
  explicit Ancestry(const TableMetadata& table);

  /// The snapshot `head` and its ancestors, newest first, up to one that the table lacks.
  std::vector<const Snapshot*> from(std::optional<std::int64_t> head) const;

 private:
  std::unordered_map<std::int64_t, const Snapshot*> by_id_;
};

}  // namespace marquet::iceberg
