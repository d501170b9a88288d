#include "iceberg/write/new_files.hpp"

#include <algorithm>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/scan/deletes.hpp"
#include "sort/keys.hpp"
#include "table/objects.hpp"

namespace marquet::iceberg {
namespace {

std::size_t name_hash(std::string_view path) {
  return std::hash<std::string_view>()(path.substr(path.rfind('/') + 1));
}

/// One delete file may be listed for each partition or data file that it applies to.
std::string identity_of(const DataFile& file) {
  std::string identity = canonical_location(file.path);
  if (file.content == FileContent::data) return identity;
  return identity + '\0' + file.referenced_data_file.value_or("") + '\0' +
         sorting::key_of(file.partition);
}

void add_named_paths(const File& deletes, std::unordered_set<std::string>& paths) {
  const auto& fields = deletes.schema().fields;
  const auto by_id = std::ranges::find(fields, std::optional(deleted_path_id), &Field::field_id);
  const std::string column = by_id == fields.end() ? "file_path" : by_id->name;
  const auto reader = deletes.read({.columns = {column}, .strings = Strings::plain}).start();
  while (const std::optional<Batch> batch = reader->next()) {
    const Array& named = batch->columns[0];
    if (!reader->schema().fields[0].type.is_variable_length() || named.null_count != 0)
      fail(ErrorKind::corrupt, "{}: a delete has no path", deletes.name());
    for (std::size_t row = 0; row < named.length; ++row) {
      if (row == 0 || named.bytes_at(row) != named.bytes_at(row - 1))
        paths.emplace(named.bytes_at(row));
    }
  }
}

[[noreturn]] void refuse_target(const std::string& path) {
  fail(ErrorKind::conflict,
       "the deletes name {}, which has left the table or was never in it (find the rows again)",
       quote(path));
}

/// Throws for a file that an earlier snapshot has, or that went when one expired.
void check_never_in_table(const SnapshotView& view, const std::unordered_set<std::string>& paths) {
  const auto cache = std::make_shared<TableCache>(view.cache().options());
  std::unordered_set<std::string> seen;
  std::vector<ManifestFile> manifests;
  for (const Snapshot& snapshot : view.metadata().snapshots) {
    const SnapshotView::Manifests listed =
        SnapshotView(view.version(), cache, snapshot.id).manifests();
    for (const ManifestFile& manifest : *listed) {
      if (seen.insert(manifest.path).second) manifests.push_back(manifest);
    }
  }
  view.for_each_entry(manifests, [&](const ManifestFile&, const ManifestEntry& entry) {
    if (paths.contains(entry.file.path)) refuse_target(entry.file.path);
  });
  for (const std::string& path : paths) {
    if (!objects_exist(*view.version().store, {&path, 1}).front()) refuse_target(path);
  }
}

}  // namespace

void NewFiles::add(const DataFile& file) {
  if (!identities_.insert(identity_of(file)).second) {
    fail(ErrorKind::invalid_argument, "{}: the file is given twice", printable(file.path));
  }
  if (file.content == FileContent::position_deletes && !failure_of([&] { check_readable(file); })) {
    if (file.referenced_data_file) delete_targets_.insert(*file.referenced_data_file);
    if (!file.referenced_data_file) unread_deletes_.push_back(file.path);
  }
  sizes_.insert(file.file_bytes);
  name_hashes_.insert(name_hash(file.path));
}

std::vector<NewFiles::Repeat> NewFiles::find_in(const SnapshotView& view,
                                                const std::vector<ManifestFile>& manifests) {
  if (identities_.empty()) return {};
  std::vector<ManifestFile> unseen;
  for (const ManifestFile& manifest : manifests) {
    if (!cleared_manifests_.contains(manifest.path)) unseen.push_back(manifest);
  }
  std::vector<Repeat> repeats;
  std::unordered_set<std::string> found;
  view.for_each_entry(unseen, [&](const ManifestFile&, const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    if (!sizes_.contains(file.file_bytes) && !name_hashes_.contains(name_hash(file.path))) return;
    std::string identity = identity_of(file);
    if (!identities_.contains(identity) || !found.insert(std::move(identity)).second) return;
    repeats.push_back({file.path, entry.snapshot_id.value_or(0)});
  });
  if (!repeats.empty()) return repeats;
  for (const ManifestFile& manifest : unseen) cleared_manifests_.insert(manifest.path);
  check_delete_targets(view);
  return {};
}

void NewFiles::check_delete_targets(const SnapshotView& view) {
  for (; !unread_deletes_.empty(); unread_deletes_.pop_back()) {
    const OpenOptions& options = view.cache().options();
    const File file = File::open(view.version().store->open(unread_deletes_.back(), std::nullopt),
                                 {.limits = options.limits, .runtime = options.runtime});
    add_named_paths(file, delete_targets_);
  }
  std::unordered_set<std::string> missing = delete_targets_;
  std::erase_if(missing,
                [&](auto& path) { return identities_.contains(canonical_location(path)); });
  if (missing.empty()) return;
  view.for_each_entry(*view.manifests(), [&](const ManifestFile&, const ManifestEntry& entry) {
    missing.erase(entry.file.path);
  });
  if (missing.empty()) return;
  if (missing.size() == delete_targets_.size()) refuse_target(*missing.begin());
  check_never_in_table(view, missing);
}

void refuse_repeat(const NewFiles::Repeat& repeat) {
  fail(ErrorKind::already_exists, "the file {} is in the table already", quote(repeat.path));
}

}  // namespace marquet::iceberg
