#include "iceberg/upkeep/job.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/write/metadata_commit.hpp"
#include "table/objects.hpp"

namespace marquet::iceberg {

UpkeepJob::UpkeepJob(TableState& state, const UpkeepOptions& given)
    : table(state), options(given), report{.dry_run = given.dry_run} {
  const TableVersion version = table.refresh();
  if (!options.dry_run) table.writable_version();
  check_own_location(*table.catalog, table.name, *version.metadata);
}

void UpkeepJob::begin_step(double end) {
  step_begin_ = std::exchange(step_end_, end);
  show(0);
}

void UpkeepJob::count_rows(std::int64_t rows) { progress_.rows += rows; }

void UpkeepJob::show(double done) {
  const double whole = done >= 1 ? step_end_ : step_begin_ + (step_end_ - step_begin_) * done;
  progress_.fraction = std::max(*progress_.fraction, whole);
  if (options.progress) options.progress(progress_);
}

void UpkeepJob::undisturbed(const std::function<void(const SnapshotView&)>& work) {
  TableVersion version = table.refresh();
  RetryPolicy left = retry_policy(*version.metadata);
  // Each try may copy gigabytes, which only an erasure is worth again and again.
  if (!erases) left.conflicts = std::min<std::int64_t>(left.conflicts, 8);
  for (;;) {
    try {
      return work(SnapshotView(version, table.cache));
    } catch (const Error& error) {
      const bool is_gone =
          error.kind() == ErrorKind::not_found || error.kind() == ErrorKind::changed;
      if (!is_gone && error.kind() != ErrorKind::conflict) throw;
      pause_before_retry(left);
      const TableVersion known = std::exchange(version, table.refresh());
      // No commit has freed the file, so the table is damaged.
      if (is_gone && known.metadata->json == version.metadata->json) throw;
      if (--left.conflicts < 0) throw Error(ErrorKind::conflict, error.what(), true);
    }
  }
}

bool UpkeepJob::may_remove(const TableMetadata& metadata) {
  if (may_remove_files(metadata)) return true;
  const std::string note = "no snapshot is expired and no file removed, since gc.enabled is false";
  if (std::ranges::count(report.notes, note) == 0) report.notes.push_back(note);
  return false;
}

void UpkeepJob::remove(std::span<const ObjectInfo> objects) {
  constexpr std::size_t between_reports = 1024;
  for (std::size_t begin = 0; begin < objects.size(); begin += between_reports) {
    const std::size_t count = std::min(between_reports, objects.size() - begin);
    for (const ObjectInfo& object : objects.subspan(begin, count)) {
      report.removed.push_back(object.location);
      report.bytes_removed += object.size;
    }
    report.files_removed += count;
    if (!options.dry_run)
      remove_objects(*table.version().store, std::span(report.removed).last(count));
    show(0.5 + 0.5 * static_cast<double>(begin + count) / static_cast<double>(objects.size()));
  }
}

}  // namespace marquet::iceberg
