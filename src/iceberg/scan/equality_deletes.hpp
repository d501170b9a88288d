#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cache/flights.hpp"
#include "iceberg/scan/planning.hpp"

namespace marquet::iceberg {

// Equality deletes, turned into positions so that all else need know only those.
//
// The files of one partition and one set of columns become one hash table, from a key's bytes to
// the newest sequence number that deletes it. A data file is then searched by a scan of those
// columns. So the cost goes with the deletes plus the rows, however many files either is spread
// over.

/// Safe from any thread once it is loaded.
class EqualityDeletes : public std::enable_shared_from_this<EqualityDeletes> {
 public:
  /// Throws if one that applies cannot be read.
  EqualityDeletes(SnapshotView view, std::shared_ptr<const ScanPlan> plan);

  /// Reads the delete files. Never blocks.
  void load(const Done& done);

  bool apply_to(const LiveFile& data) const { return !groups_for(data).empty(); }

  /// The deleted ones among `rows` of a file that pass `filter`. Either calls `done` or throws.
  void find_rows(const LiveFile& data, const Filter& filter,
                 const std::optional<RowSelection>& rows, const Call& call,
                 const Callback<DeletedRows>& done) const;

 private:
  class Keys;

  struct Group {
    std::vector<const LiveFile*> files;
    std::int64_t newest = 0;
    std::vector<FieldPath> columns;  // Empty unless it applies to some file of the plan.
    std::shared_ptr<const Keys> keys;
  };

  std::vector<const Group*> groups_for(const LiveFile& data) const;
  FieldPath column_with(std::int32_t id);
  Scan scan_of(std::vector<FileTask> tasks, std::span<const FieldPath> columns, bool of_deletes,
               const Filter& filter) const;
  void load(Group& group, const Done& done);
  void read_keys(const Group& group, const Call& call, const Callback<Sized<Keys>>& done);

  const SnapshotView view_;
  const std::shared_ptr<const ScanPlan> plan_;
  TableSchema
      schema_;  // The snapshot's, and after its columns those that deletes name and it lacks.
  std::map<std::string, std::map<std::vector<std::int32_t>, Group>>
      groups_;  // By partition and ids.
  std::vector<Group*> needed_;
  std::uint64_t searched_files_ = 0;
};

}  // namespace marquet::iceberg
