#include <algorithm>
#include <map>

#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/upkeep/reach.hpp"
#include "iceberg/upkeep/retention.hpp"
#include "iceberg/write/commit_memory.hpp"
#include "iceberg/write/metadata_commit.hpp"
#include "iceberg/write/originals.hpp"
#include "table/json.hpp"
#include "table/objects.hpp"

// Expiring snapshots. Their files are found first, while the snapshots are still there to be read.
// Then comes the commit, and last the removal of those that the newest version does not need. So a
// run that is killed leaves only orphans.
namespace marquet::iceberg {
namespace {

class Expiry {
 public:
  Expiry(UpkeepJob& job, std::int64_t age_ms) : job_(job), age_ms_(age_ms), needed_(job) {}

  void run() {
    job_.undisturbed([&](const SnapshotView& view) { plan(view); });
    if (!may_remove_) return;
    if (!job_.options.dry_run && (!leaving_.empty() || !leaving_refs_.empty())) {
      record_originals(job_.table.version(), unrecorded_);
      const TableVersion after =
          commit_update(job_.table, [&](const TableMetadata& now) { return update_for_now(now); });
      std::erase_if(leaving_,
                    [&](auto id) { return after.metadata->find_snapshot(id) != nullptr; });
      std::erase_if(leaving_refs_, [&](auto& name) { return after.metadata->refs.contains(name); });
      job_.undisturbed([&](const SnapshotView& view) { spare_what_is_needed(view); });
    }
    job_.report.snapshots_expired = leaving_.size();
    job_.report.refs_expired = leaving_refs_;
    std::vector<ObjectInfo> files;
    for (const auto& [location, size] : dead_) files.push_back({location, size});
    job_.remove(files);
  }

 private:
  using Role = SnapshotWalk::Role;

  void plan(const SnapshotView& view) {
    may_remove_ = job_.may_remove(view.metadata());
    if (!may_remove_) return;
    const Retention retention(view.metadata(), age_ms_, now_);
    leaving_ = retention.expired;
    leaving_refs_ = retention.expired_refs;
    dead_.clear();
    given_up_.clear();
    if (leaving_.empty() && age_ms_ != 0) return;
    originals_ = recorded_originals(view.version());
    if (!leaving_.empty()) find_dead_files(view);
    if (age_ms_ == 0) find_holders(view, retention);
    unrecorded_.clear();
    for (const std::string& location : given_up_) {
      if (!originals_.contains(location)) unrecorded_.push_back(location);
    }
    job_.report.originals.assign(given_up_.begin(), given_up_.end());
  }

  /// If so, it is noted as given up.
  bool is_original(const DataFile& file, const OwnFolders& own) {
    if (file.content != FileContent::data) return false;
    std::string place = canonical_location(file.path);
    if (own.hold(file.path) && !has_foreign_name(file.path) && !originals_.contains(place))
      return false;
    given_up_.insert(std::move(place));
    return true;
  }

  void find_dead_files(const SnapshotView& view) {
    const TableMetadata& table = view.metadata();
    const OwnFolders own(table);
    needed_ = NeededFiles(job_);
    needed_.add(view.version(), leaving_);
    const auto consider = [&](Role, const ObjectInfo& object, const DataFile* file) {
      if (dead_.contains(object.location) || needed_.has(object.location)) return;
      if (file != nullptr && is_original(*file, own)) return;
      if (own.hold(object.location)) dead_.emplace(object.location, object.size);
    };
    const auto leaves = [&](std::int64_t id) { return leaving_.contains(id); };
    for (const ObjectInfo& file : statistics_files(table, leaves)) consider({}, file, nullptr);
    std::vector<const Snapshot*> snapshots;
    for (const Snapshot& snapshot : table.snapshots) {
      if (leaves(snapshot.id)) snapshots.push_back(&snapshot);
    }
    try {
      needed_.walk_of_the_rest().run(view.version(), snapshots, consider);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found && error.kind() != ErrorKind::corrupt) throw;
      // Unless a rival is expiring them too, they are damaged, and must still be able to go.
      const TableVersion now = job_.table.refresh();
      const auto is_gone = [&](auto id) { return now.metadata->find_snapshot(id) == nullptr; };
      if (std::ranges::any_of(leaving_, is_gone)) throw;
      dead_.clear();
      job_.report.notes.push_back(
          fmt::format("the files of the expired snapshots are left as orphans: {}", error.what()));
    }
  }

  /// Finds the refs and the originals that have data files which the current snapshot lacks.
  void find_holders(const SnapshotView& view, const Retention& retention) {
    const OwnFolders own(view.metadata());
    job_.report.held_by_refs.clear();
    if (retention.kept_by_ref.empty()) return;
    std::set<std::string> left = originals_;
    std::unordered_set<std::size_t> live;
    view.for_each_entry(*view.manifests(), [&](const ManifestFile&, const ManifestEntry& entry) {
      if (job_.spared.contains(entry.file.path)) {
        is_original(entry.file, own);
        return;
      }
      live.insert(std::hash<std::string>()(entry.file.path));
      if (!left.empty()) left.erase(canonical_location(entry.file.path));
    });
    for (auto [name, kept] : retention.kept_by_ref) {
      if (name == "main") kept.erase(kept.begin());
      bool holds = false;
      // A deleted entry still has its file's bounds.
      SnapshotWalk(job_).run(
          view.version(), kept, [&](Role, const ObjectInfo&, const DataFile* file) {
            if (file == nullptr || live.contains(std::hash<std::string>()(file->path))) return;
            holds |= file->content == FileContent::data;
            is_original(*file, own);
          });
      if (holds) job_.report.held_by_refs.push_back(name);
    }
    // Those of earlier runs count until their owner removes them.
    const std::vector<std::string> earlier(left.begin(), left.end());
    Result<std::vector<bool>> exist =
        attempt([&] { return objects_exist(*view.version().store, earlier); });
    for (std::size_t index = 0; index < earlier.size(); ++index) {
      if (!exist.ok() || exist.value()[index]) given_up_.insert(earlier[index]);
    }
  }

  /// Only what was planned, and of that only what may still go.
  std::optional<TableUpdate> update_for_now(const TableMetadata& table) {
    if (!may_remove_files(table)) return std::nullopt;
    Retention retention(table, age_ms_, now_);
    std::erase_if(retention.expired, [&](std::int64_t id) { return !leaving_.contains(id); });
    if (retention.expired.empty() && retention.expired_refs.empty()) return std::nullopt;
    // A REST catalog would drop a ref that has been moved to one of the snapshots.
    Json requirements = Json::array();
    for (const auto& [name, id] : table.refs)
      requirements.push_back(
          {{"type", "assert-ref-snapshot-id"}, {"ref", name}, {"snapshot-id", id}});
    Json updates = Json::array();
    for (const std::string& name : retention.expired_refs)
      updates.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});
    if (!retention.expired.empty())
      updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", retention.expired}});

    TableVersion version = job_.table.version();
    WrittenFiles written(version.store);  // If the try fails, they become orphans.
    const Properties memory =
        CommitMemory(job_.table, version).without_snapshots(retention.expired, written);
    if (!memory.empty()) updates.push_back({{"action", "set-properties"}, {"updates", memory}});
    return TableUpdate{dump_json(requirements), dump_json(updates)};
  }

  void spare_what_is_needed(const SnapshotView& view) {
    if (!job_.may_remove(view.metadata())) dead_.clear();
    if (dead_.empty()) return;
    // After a failure, the next try starts from nothing.
    NeededFiles needed = std::exchange(needed_, NeededFiles(job_));
    needed.add(view.version());
    std::erase_if(dead_, [&](const auto& file) { return needed.has(file.first); });
  }

  UpkeepJob& job_;
  const std::int64_t age_ms_;
  const std::int64_t now_ = now_ms();
  bool may_remove_ = false;
  std::set<std::int64_t> leaving_;
  std::vector<std::string> leaving_refs_;
  NeededFiles needed_;
  std::map<std::string, std::uint64_t> dead_;  // With their sizes.
  // Originals: those that the table lists, those that it gives up, and those of them that it lacks.
  std::set<std::string> originals_;
  std::set<std::string> given_up_;
  std::vector<std::string> unrecorded_;
};

}  // namespace

void expire_history(UpkeepJob& job, std::int64_t age_ms) { Expiry(job, age_ms).run(); }

}  // namespace marquet::iceberg
