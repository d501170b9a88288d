#include "iceberg/write/commit.hpp"

#include <algorithm>
#include <chrono>
#include <unordered_map>

#include "base/checked.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/manifest/list.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/write/indexing.hpp"
#include "iceberg/write/summary.hpp"
#include "table/unique.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {
namespace {

/// The newest snapshot of the main branch that passes `test`.
template <typename Test>
const Snapshot* find_on_main(const TableMetadata& table, const Test& test) {
  std::unordered_map<std::int64_t, const Snapshot*> unseen;
  for (const Snapshot& snapshot : table.snapshots) unseen[snapshot.id] = &snapshot;
  for (std::optional<std::int64_t> id = table.current_snapshot_id; id && unseen.contains(*id);) {
    const Snapshot* snapshot = unseen.extract(*id).mapped();
    if (test(*snapshot)) return snapshot;
    id = snapshot->parent_id;
  }
  return nullptr;
}

const Snapshot* snapshot_with_key(const TableMetadata& table, const std::string& key) {
  if (key.empty()) return nullptr;
  return find_on_main(table, [&](const Snapshot& snapshot) {
    return text_property(snapshot.summary, idempotency_key) == key;
  });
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
  in_doubt,     ///< A try got no clear answer, and may yet land. Reading the table cannot end this.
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
      if (fate_ == Fate::in_doubt) lists_.keep();
      lists_.keep(snapshot.manifest_list);
      for (const std::string& path : rewritten_[snapshot.manifest_list]) lists_.keep(path);
      lists_.remove();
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
  Snapshot try_until_landed() {
    std::optional<Error> last;
    for (;;) {
      TableChange change;
      try {
        const SnapshotView view(base_, table_.cache);
        const SnapshotView::Manifests current = view.manifests();
        const Snapshot* landed = find_landed(*current);
        if (fate_ == Fate::unconfirmed) fate_ = Fate::absent;
        if (landed == nullptr && pending_.find_earlier)
          landed = pending_.find_earlier(view, *current);
        if (landed != nullptr) return *landed;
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

  const Snapshot* find_landed(const std::vector<ManifestFile>& current) {
    const TableMetadata& metadata = *base_.metadata;
    const Snapshot* landed = metadata.find_snapshot(pending_.id);
    if (landed != nullptr && !rewritten_.contains(landed->manifest_list)) check_repeat(*landed);
    // Its manifests outlast an expired snapshot, and show those that are committed a second time.
    std::set<std::string_view> ours;
    for (const ManifestFile& manifest : pending_.added) ours.insert(manifest.path);
    for (const ManifestFile& manifest : current) {
      if (ours.erase(manifest.path) == 0 || landed != nullptr) continue;
      landed = metadata.find_snapshot(manifest.added_snapshot_id.value_or(0));
      if (landed == nullptr) landed = metadata.current_snapshot();
    }
    if (!ours.empty() && ours.size() != pending_.added.size() && landed->id != pending_.id) {
      fail(ErrorKind::already_exists, "some of the manifests are in the table already");
    }
    if (landed == nullptr) return snapshot_with_key(metadata, pending_.options.idempotency_key);
    fate_ = Fate::landed;
    return landed;
  }

  /// Another commit has used our id. It must have done just what we would, and not been undone.
  void check_repeat(const Snapshot& other) {
    std::set<std::string_view> missing;
    for (const ManifestFile& manifest : pending_.added) missing.insert(manifest.path);
    const SnapshotView::Manifests listed = SnapshotView(base_, table_.cache, other.id).manifests();
    for (const ManifestFile& manifest : *listed) missing.erase(manifest.path);
    const auto is_it = [&](const Snapshot& snapshot) { return snapshot.id == other.id; };
    if (missing.empty() && find_on_main(*base_.metadata, is_it) != nullptr) return;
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
    std::vector<std::string> rewritten;
    const Removed removed = remove_files(view, all, rewritten);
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
    rewritten_[snapshot.manifest_list] = std::move(rewritten);
    return change;
  }

  /// Swaps each of `all` that lists a file to be removed for one that marks it as deleted.
  Removed remove_files(const SnapshotView& view, std::vector<ManifestFile>& all,
                       std::vector<std::string>& rewritten) {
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
      if (!holders.contains(manifest.path)) continue;
      manifest = without_removed_files(view, manifest);
      rewritten.push_back(manifest.path);
    }
    return removed;
  }

  ManifestFile without_removed_files(const SnapshotView& view, const ManifestFile& manifest) {
    const TableMetadata& table = view.metadata();
    ManifestOptions options =
        new_manifest_options(table, table.spec(manifest.partition_spec_id), pending_.id);
    options.content = manifest.content;
    ManifestWriter writer(lists_.create(options.path), options);
    view.for_each_entry({&manifest, 1}, [&](const ManifestFile&, ManifestEntry entry) {
      const bool leaves = pending_.removed.contains(entry.file.path);
      entry.status = leaves ? EntryStatus::deleted : EntryStatus::existing;
      if (leaves) entry.snapshot_id = pending_.id;
      // Early writers of format version 2 left the file's sequence number out.
      if (!entry.file_sequence_number) entry.file_sequence_number = entry.sequence_number;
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
      --left_.faults;
      return error;
    }
  }

  void reload() {
    for (;;) {
      pause();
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

  void pause() {
    constexpr std::int64_t longest_ms = 3'600'000;
    left_.wait_ms = std::min({left_.wait_ms, left_.max_wait_ms, longest_ms});
    pause_at_random(std::chrono::milliseconds(left_.wait_ms));
    left_.wait_ms *= 2;
  }

  TableState& table_;
  const PendingSnapshot& pending_;
  WrittenFiles& written_;
  TableVersion base_;
  WrittenFiles lists_;  // What the tries wrote for themselves.
  // The manifests that each try rewrote, by its manifest list.
  std::map<std::string, std::vector<std::string>> rewritten_;
  RetryPolicy left_;  // Counted down, but for the wait, which grows.

  Fate fate_ = Fate::absent;
};

}  // namespace

Snapshot commit_snapshot(TableState& table, const PendingSnapshot& pending, WrittenFiles& written) {
  const Snapshot snapshot = Committer(table, pending, written).run();
  written.remove();
  index_commit(table, snapshot);
  return snapshot;
}

std::optional<Snapshot> find_repeat(TableState& table, const CommitOptions& options) {
  if (options.idempotency_key.empty()) return std::nullopt;
  const TableVersion version = table.refresh();
  const Snapshot* snapshot = snapshot_with_key(*version.metadata, options.idempotency_key);
  return snapshot == nullptr ? std::nullopt : std::optional(*snapshot);
}

}  // namespace marquet::iceberg
