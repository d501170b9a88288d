#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "iceberg/write/table_state.hpp"

namespace marquet::iceberg {

// Upkeep is a few steps, each of which plans on the newest version, and then acts unless the run
// is dry. A step that another writer disturbs plans again.
//
// A wrong removal cannot be undone, so a step removes a file only after it has read all that the
// newest version's snapshots name, and has not found the file there. Whatever is in doubt stays.

/// One call of upkeep: its table, its report and its progress. What it is given must outlive it.
class UpkeepJob {
 public:
  UpkeepJob(TableState& state, const UpkeepOptions& given);

  /// Progress from now on covers the stretch of the whole up to `end`.
  void begin_step(double end);
  void count_rows(std::int64_t rows);

  /// `done` is the step's own fraction.
  void show(double done);

  /// Runs `work` on the newest version, and again if a rival's commit or removal has failed it.
  /// In the end it throws `ErrorKind::conflict`.
  void undisturbed(const std::function<void(const SnapshotView&)>& work);

  /// False, with a note in the report, if the table forbids removals.
  bool may_remove(const TableMetadata& metadata);

  /// Reports the objects as removed, and removes them unless the run is dry.
  void remove(std::span<const ObjectInfo> objects);

  TableState& table;
  const UpkeepOptions& options;
  UpkeepReport report;

  /// Whether no stored object is to keep a deleted row.
  bool erases = false;

  /// The data files that a dry run has left in the table, and a real one would not have.
  std::set<std::string> spared;

 private:
  Progress progress_{.fraction = 0};
  double step_begin_ = 0;
  double step_end_ = 0;
};

// The steps.

void rewrite_data_files(UpkeepJob& job);
void rewrite_manifests(UpkeepJob& job);
void expire_history(UpkeepJob& job, std::int64_t age_ms);

/// Why it refused, if it did.
std::optional<std::string> remove_orphan_files(UpkeepJob& job, std::int64_t age_ms);

}  // namespace marquet::iceberg
