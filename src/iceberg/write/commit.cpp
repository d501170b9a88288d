#include "iceberg/write/commit.hpp"

#include <algorithm>
#include <chrono>

#include "base/checked.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/manifest/list.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/write/commit_memory.hpp"
#include "iceberg/write/indexing.hpp"
#include "iceberg/write/manifest_merge.hpp"
#include "iceberg/write/metadata_commit.hpp"
#include "iceberg/write/originals.hpp"
#include "iceberg/write/summary.hpp"
#include "table/unique.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {
namespace {

std::optional<Snapshot> snapshot_with_key(const TableMetadata& table, const CommitMemory& memory,
                                          const std::string& key) {
  for (const Snapshot* snapshot : main_branch(table)) {
    if (text_property(snapshot->summary, idempotency_key) == key) return *snapshot;
  }
  const CommitMemory::Commits recalled = memory.recall({mark_of_key(key)});
  if (recalled.empty()) return std::nullopt;
  Snapshot expired = recalled.begin()->second;
  if (const Snapshot* tagged = table.find_snapshot(expired.id)) return *tagged;
  expired.summary[idempotency_key] = key;
  return expired;
}

bool changed_nothing(const Error& error) {
  const ErrorKind kind = error.kind();
  return kind == ErrorKind::invalid_argument || kind == ErrorKind::not_found ||
         kind == ErrorKind::permission_denied || kind == ErrorKind::unsupported;
}

bool is_fault(const Error& error) {
  return error.kind() == ErrorKind::io || error.kind() == ErrorKind::timeout;
}

/// What is known of whether a commit is in the table, which decides what happens to its files.
enum class Fate : std::uint8_t {
  absent,       ///< No try has landed, and none still can. Only now may its files be removed.
  unconfirmed,  ///< A try was sent, and the table has not been read since. Even a conflict may be
                ///< the answer to a proxy's second try of a request that landed.
  in_doubt,     ///< A try got no clear answer, and may yet land, until another commit has
                ///< taken its sequence number.
  landed,
};

/// One commit, through all its tries.
class Committer {
 public:
  Committer(TableState& table, const PendingSnapshot& pending, WrittenFiles& written)
      : table_(table),
        pending_(pending),
        written_(written),
        base_(table.writable_version()),
        lists_(base_.store),
        left_(retry_policy(*base_.metadata)) {}

  Snapshot run() {
    try {
      const Snapshot snapshot = try_until_landed();
      // Another job's snapshot with the same key makes ours needless.
      if (fate_ != Fate::absent) written_.keep();
      const auto winner = tries_.find(snapshot.manifest_list);
      if (winner != tries_.end()) {
        for (const std::string& path : winner->second.files) lists_.keep(path);
      } else if (fate_ != Fate::absent) {
        lists_.keep();  // Its snapshot has expired, so any of the tries may be the one.
      }
      lists_.remove();
      if (winner != tries_.end()) remove_superseded(winner->second.superseded_memory);
      return snapshot;
    } catch (...) {
      if (fate_ != Fate::absent) {
        written_.keep();
        throw Error::current().within("the commit's outcome is unknown, and its files were kept");
      }
      lists_.remove_after(Error::current());
      throw;
    }
  }

 private:
  /// What one try wrote for itself, and the file of the table's memory that it replaces.
  struct Try {
    std::vector<std::string> files;
    std::string superseded_memory;
  };

  Snapshot try_until_landed() {
    std::optional<Error> last;
    for (;;) {
      TableChange change;
      try {
        if (pending_.is_staged || !key().empty()) memory_.emplace(table_, base_);
        const SnapshotView view(base_, table_.cache);
        const SnapshotView::Manifests current = view.manifests();
        if (const std::optional<Snapshot> earlier = find_done(view, *current)) return *earlier;
        if (left_.conflicts < 0 || left_.faults < 0) break;
        change = prepare(view, *current);
      } catch (const Error& error) {
        // The snapshot that we know may have expired since, and its files gone with it.
        if (error.kind() != ErrorKind::not_found || !finds_newer_snapshot()) throw;
        continue;
      }
      last = send(change);
      if (!last) return change.snapshot;
      reload();
    }
    throw Error(*last);
  }

  bool finds_newer_snapshot() {
    const std::optional<std::int64_t> known = base_.metadata->current_snapshot_id;
    base_ = table_.refresh();
    return base_.metadata->current_snapshot_id != known;
  }

  const std::string& key() const { return pending_.options.idempotency_key; }

  /// The snapshot that has done our work already, by one of our tries or as another commit.
  std::optional<Snapshot> find_done(const SnapshotView& view,
                                    const std::vector<ManifestFile>& current) {
    if (const Snapshot* landed = find_landed(current)) {
      fate_ = Fate::landed;
      return *landed;
    }
    std::optional<Snapshot> keyed;
    if (!key().empty()) keyed = snapshot_with_key(view.metadata(), *memory_, key());
    if (keyed && keyed->id == pending_.id) fate_ = Fate::landed;
    if (fate_ == Fate::unconfirmed) fate_ = Fate::absent;
    if (fate_ == Fate::in_doubt) settle_doubts(current);
    if (keyed || !pending_.find_earlier) return keyed;
    const Snapshot* earlier = pending_.find_earlier(view, current);
    return earlier == nullptr ? std::nullopt : std::optional(*earlier);
  }

  const Snapshot* find_landed(const std::vector<ManifestFile>& current) {
    const TableMetadata& metadata = *base_.metadata;
    if (const Snapshot* landed = metadata.find_snapshot(pending_.id)) {
      if (!tries_.contains(landed->manifest_list)) check_repeat(*landed);
      return landed;
    }
    // Its manifests and their marks outlast an expired snapshot.
    std::set<std::string, std::less<>> ours = manifest_marks();
    std::optional<std::int64_t> added_by;
    for (const ManifestFile& manifest : current) {
      if (manifest.added_snapshot_id == pending_.id && !pending_.is_staged)
        return metadata.current_snapshot();
      if (!ours.empty() && ours.erase(mark_of_manifest(manifest.path)) != 0)
        added_by = manifest.added_snapshot_id.value_or(0);
    }
    if (!ours.empty()) {
      for (const auto& [mark, commit] : memory_->recall(ours)) {
        ours.erase(mark);
        added_by = commit.id;
      }
    }
    if (!added_by) return nullptr;
    if (!ours.empty())
      fail(ErrorKind::already_exists, "some of the manifests are in the table already");
    const Snapshot* landed = metadata.find_snapshot(*added_by);
    return landed != nullptr ? landed : metadata.current_snapshot();
  }

  std::set<std::string, std::less<>> manifest_marks() const {
    std::set<std::string, std::less<>> marks;
    if (!pending_.is_staged) return marks;
    for (const ManifestFile& manifest : pending_.added)
      marks.insert(mark_of_manifest(manifest.path));
    return marks;
  }

  /// The table does not show our snapshot. A try that got no clear answer may still be on its way,
  /// or have lost to another commit, or have landed and expired since. Only the last is reason not
  /// to go on, and it must be ruled out.
  void settle_doubts(const std::vector<ManifestFile>& current) {
    const TableMetadata& metadata = *base_.metadata;
    std::erase_if(doubtful_, [&](std::int64_t number) {
      if (metadata.last_sequence_number < number) return false;
      const bool would_be_remembered = memory_ && commit_memory_ms(metadata) != 0;
      if (would_be_remembered ||
          std::ranges::count(metadata.snapshots, number, &Snapshot::sequence_number) != 0 ||
          std::ranges::count(current, std::optional(number), &ManifestFile::sequence_number) != 0) {
        return true;
      }
      fail(ErrorKind::io, "it got no clear answer, and the snapshots that would tell have expired");
    });
    if (doubtful_.empty()) fate_ = Fate::absent;
  }

  /// Another commit has used our id. It must have done just what we would, and not been undone.
  void check_repeat(const Snapshot& other) {
    std::set<std::string_view> missing;
    for (const ManifestFile& manifest : pending_.added) missing.insert(manifest.path);
    const SnapshotView::Manifests listed = SnapshotView(base_, table_.cache, other.id).manifests();
    for (const ManifestFile& manifest : *listed) missing.erase(manifest.path);
    if (missing.empty() && std::ranges::count(main_branch(*base_.metadata), &other) != 0) return;
    fate_ = Fate::absent;
    fail(ErrorKind::already_exists, "the manifests' snapshot {} exists already, {}", other.id,
         missing.empty() ? "but is no longer on the main branch" : "with other manifests");
  }

  TableChange prepare(const SnapshotView& view, const std::vector<ManifestFile>& current) {
    table_.writable_version();  // It may have been upgraded since the first try.
    const TableMetadata& metadata = *base_.metadata;
    TableChange change;
    if (pending_.prepare) change.properties = pending_.prepare(view, current);
    std::vector<ManifestFile> all = pending_.added;
    std::size_t replaced = 0;
    for (const ManifestFile& manifest : current) {
      if (pending_.replaced.contains(manifest.path)) {
        ++replaced;
      } else if (manifest.added_files != 0 || manifest.existing_files != 0) {
        all.push_back(manifest);
      }
    }
    if (replaced != pending_.replaced.size()) {
      throw Error(ErrorKind::conflict, "another writer has rewritten the same manifests", true);
    }
    const auto written_before = std::ssize(lists_.locations());
    const Removed removed = remove_files(view, all);
    if (pending_.replaced.empty()) merge_manifests(view, all, pending_.id, lists_);
    Snapshot& snapshot = change.snapshot;
    snapshot = {.id = pending_.id,
                .parent_id = metadata.current_snapshot_id,
                .sequence_number = checked_add<std::int64_t>(metadata.last_sequence_number, 1,
                                                             "the sequence number"),
                .timestamp_ms = std::max(now_ms(), metadata.last_updated_ms),
                .manifest_list = fmt::format("{}/snap-{}-{}.avro", metadata_folder(metadata),
                                             pending_.id, random_uuid()),
                .schema_id = metadata.current_schema_id,
                .summary = summarize(pending_, removed, all, metadata.current_snapshot())};
    write_manifest_list(lists_.create(snapshot.manifest_list), all, snapshot, metadata);
    if (memory_) remember(change);
    Try& made = tries_[snapshot.manifest_list];
    made.files.assign(lists_.locations().begin() + written_before, lists_.locations().end());
    if (change.properties.contains(memory_file_property))
      made.superseded_memory = text_property(metadata.properties, memory_file_property);
    return change;
  }

  void remember(TableChange& change) {
    CommitMemory::Commits commits;
    for (const std::string& mark : manifest_marks()) commits[mark] = change.snapshot;
    if (!key().empty()) commits[mark_of_key(key())] = change.snapshot;
    change.properties.merge(memory_->with(commits, lists_));
  }

  void remove_superseded(const std::string& file) const {
    if (!file.empty() && may_remove_files(*base_.metadata) &&
        OwnFolders(*base_.metadata).hold(file))
      WrittenFiles(base_.store, {file}).remove();
  }

  /// Swaps each of `all` that lists a file to be removed for one that marks it as deleted.
  Removed remove_files(const SnapshotView& view, std::vector<ManifestFile>& all) {
    Removed removed;
    if (pending_.removed.empty()) return removed;
    const std::span earlier = std::span(all).subspan(pending_.added.size());
    std::set<std::string> holders;
    std::set<std::string> missing = pending_.removed;
    view.for_each_entry(earlier, [&](const ManifestFile& manifest, const ManifestEntry& entry) {
      if (!pending_.removed.contains(entry.file.path)) return;
      missing.erase(entry.file.path);
      holders.insert(manifest.path);
      const bool is_data = entry.file.content == FileContent::data;
      ++(is_data ? removed.data_files : removed.delete_files);
      if (is_data) removed.rows = checked_add(removed.rows, entry.file.record_count, "a total");
      removed.bytes = checked_add(removed.bytes, entry.file.file_bytes, "a total");
    });
    if (!missing.empty()) {
      throw Error(ErrorKind::conflict, "another writer has removed " + quote(*missing.begin()),
                  true);
    }
    for (ManifestFile& manifest : earlier) {
      if (holders.contains(manifest.path)) manifest = without_removed_files(view, manifest);
    }
    return removed;
  }

  ManifestFile without_removed_files(const SnapshotView& view, const ManifestFile& manifest) {
    const TableMetadata& table = view.metadata();
    ManifestOptions options =
        new_manifest_options(table, table.spec(manifest.partition_spec_id), pending_.id);
    options.content = manifest.content;
    ManifestWriter writer(lists_.create(options.path), options);
    view.for_each_entry({&manifest, 1}, [&](const ManifestFile&, const ManifestEntry& listed) {
      ManifestEntry entry = as_existing(listed);
      if (pending_.removed.contains(entry.file.path)) {
        entry.status = EntryStatus::deleted;
        entry.snapshot_id = pending_.id;
      }
      writer.write(entry);
    });
    return writer.close();
  }

  /// Gives the error, if it is one to try again after.
  std::optional<Error> send(const TableChange& change) {
    if (fate_ == Fate::absent) fate_ = Fate::unconfirmed;
    try {
      table_.move_to([&] { return table_.catalog->commit(table_.name, base_, change); });
      fate_ = Fate::landed;
      return std::nullopt;
    } catch (const Unchanged& error) {
      if (fate_ == Fate::unconfirmed) fate_ = Fate::absent;
      if (error.kind() != ErrorKind::conflict && error.kind() != ErrorKind::io) throw;
      --(error.kind() == ErrorKind::conflict ? left_.conflicts : left_.faults);
      return Error(error);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::conflict) {
        --left_.conflicts;
        return error;
      }
      if (changed_nothing(error) && fate_ == Fate::unconfirmed) fate_ = Fate::absent;
      if (!is_fault(error)) throw;
      fate_ = Fate::in_doubt;
      doubtful_.insert(change.snapshot.sequence_number);
      --left_.faults;
      return error;
    }
  }

  void reload() {
    for (;;) {
      pause_before_retry(left_);
      try {
        base_ = table_.refresh();
        return;
      } catch (const Error& error) {
        // Only a commit that may have landed is worth more time than the caller allowed.
        const bool is_late = error.kind() == ErrorKind::timeout && fate_ == Fate::absent;
        if (is_late || !is_fault(error) || --left_.faults < 0) throw;
      }
    }
  }

  TableState& table_;
  const PendingSnapshot& pending_;
  WrittenFiles& written_;
  TableVersion base_;
  WrittenFiles lists_;                  // What the tries wrote for themselves.
  std::map<std::string, Try> tries_;    // By their manifest lists.
  std::set<std::int64_t> doubtful_;     // The sequence numbers of the tries that may yet land.
  std::optional<CommitMemory> memory_;  // As of `base_`, if the commit has marks.
  RetryPolicy left_;                    // Counted down, but for the wait, which grows.

  Fate fate_ = Fate::absent;
};

}  // namespace

Snapshot commit_snapshot(TableState& table, const PendingSnapshot& pending, WrittenFiles& written) {
  // Another engine's expiry would leave no sign that it had registered them.
  std::vector<std::string> originals;
  std::ranges::copy_if(pending.removed, std::back_inserter(originals), has_foreign_name);
  if (!originals.empty()) protect_originals(table.version(), std::move(originals));
  const Snapshot snapshot = Committer(table, pending, written).run();
  written.remove();
  if (!snapshot.manifest_list.empty()) index_commit(table, snapshot);
  return snapshot;
}

std::optional<Snapshot> find_repeat(TableState& table, const CommitOptions& options) {
  if (options.idempotency_key.empty()) return std::nullopt;
  TableVersion version = table.refresh();
  const CommitMemory memory(table, version);
  return snapshot_with_key(*version.metadata, memory, options.idempotency_key);
}

}  // namespace marquet::iceberg
