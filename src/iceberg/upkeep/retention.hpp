#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "marquet/iceberg/table_metadata.hpp"

namespace marquet::iceberg {

/// What a table keeps of its history, by the specification's rules: the head of each tag and branch
/// that is not past its own age, each branch's latest snapshots by its own count and age, and the
/// young snapshots that are on no branch. The table must outlive it.
struct Retention {
  /// `age_ms` applies where a branch has no age of its own.
  Retention(const TableMetadata& table, std::int64_t age_ms, std::int64_t now);

  std::map<std::string, std::vector<const Snapshot*>> kept_by_ref;
  std::vector<std::string> expired_refs;
  std::set<std::int64_t> expired;
};

}  // namespace marquet::iceberg
