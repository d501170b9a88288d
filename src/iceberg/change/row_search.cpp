#include "iceberg/change/row_search.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/write/conflicts.hpp"
#include "marquet/loop.hpp"
#include "scan/query.hpp"

namespace marquet::iceberg {
namespace {

/// Row numbers, by what a scan calls their file.
using RowsByFile = std::unordered_map<std::string, std::vector<std::int64_t>>;

template <typename T>
T wait_on(const SnapshotView& view, const std::function<void(const Call&, Callback<T>)>& start) {
  return wait_for<T>(start, {.runtime = view.cache().options().runtime});
}

/// `scan` with `_file` and `_row` as its last columns, even if the table has some of those names.
Scan with_addresses(const Scan& scan) {
  Query query = *Scan::Plan::of(scan).query;
  query.columns.push_back({OutputColumn::Origin::file_name});
  query.schema.fields.push_back({"_file", {TypeId::string}, false});
  query.columns.push_back({OutputColumn::Origin::row_number});
  query.schema.fields.push_back({"_row", {TypeId::int64}, false});
  return Scan(std::make_shared<Scan::Plan>(std::move(query)));
}

/// Gives the number of the choice's keys that were found.
std::int64_t search(const Dataset& dataset, const RowChoice& choice, std::uint64_t memory_bytes,
                    RowsByFile& found) {
  const auto scan = [&](const Expression& where, const KeySet::Match& match) {
    const ReadOptions options{
        .columns = match ? choice.keys->columns() : std::vector<std::string>(),
        .where = where,
        .strings = Strings::plain,
        .batch_rows = std::size_t{1} << 15,
        .read_ahead_bytes = memory_bytes};
    const std::unique_ptr<ScanReader> reader = with_addresses(dataset.read(options)).start();
    while (const std::optional<Batch> batch = reader->next()) {
      const Array& names = batch->columns.end()[-2];
      const auto* numbers = batch->columns.back().values.as<std::int64_t>();
      RowsByFile::value_type* file = nullptr;
      const auto note = [&](std::size_t row) {
        if (file == nullptr || file->first != names.bytes_at(row))
          file = &*found.try_emplace(std::string(names.bytes_at(row))).first;
        file->second.push_back(numbers[row]);
      };
      if (match) std::ranges::for_each(match(*batch), note);
      for (std::size_t row = 0; !match && row < batch->num_rows; ++row) note(row);
    }
  };
  if (choice.keys != nullptr) return choice.keys->for_each_part(scan);
  scan(choice.where, nullptr);
  return 0;
}

/// Whether a file's entry proves that all its rows pass a filter.
class WholeFileTest {
 public:
  WholeFileTest(const Schema& schema, const PartitionSpec& spec, const Pruner& pruner)
      : schema_(schema), spec_(spec), pruner_(pruner), ids_(pruner.column_ids()) {}

  bool passes(const Filter& filter, const DataFile& file) const {
    const auto child_passes = [&](const Filter& child) { return passes(child, file); };
    switch (filter.kind()) {
      case Filter::Kind::always: return true;
      case Filter::Kind::never: return false;
      case Filter::Kind::all_of: return std::ranges::all_of(filter.children(), child_passes);
      case Filter::Kind::any_of: return std::ranges::any_of(filter.children(), child_passes);
      case Filter::Kind::predicate: break;
    }
    const Predicate& predicate = filter.predicate();
    const std::int32_t id = *schema_.at(predicate.column()).field_id;
    for (std::size_t at = 0; at < spec_.fields.size(); ++at) {
      const PartitionField& field = spec_.fields[at];
      if (field.source_id == id && field.transform.kind == Transform::Kind::identity)
        return predicate.matches(file.partition[at]);
    }
    const auto known = std::ranges::find(ids_, id);
    return known != ids_.end() &&
           predicate.must_match(pruner_.statistics_of(file)[known - ids_.begin()]);
  }

 private:
  const Schema& schema_;
  const PartitionSpec& spec_;
  const Pruner& pruner_;
  const std::vector<std::int32_t> ids_;
};

std::unordered_set<std::string> wholly_matching(const SnapshotView& view, const Filter& filter) {
  const SnapshotView::Manifests manifests = view.manifests();
  const auto pruners = view.pruners(filter, *manifests);
  std::unordered_set<std::string> paths;
  for (const ManifestFile& manifest : *manifests) {
    const Pruner& pruner = pruners.at(manifest.partition_spec_id);
    if (manifest.content != ManifestContent::data || !pruner.may_match(manifest)) continue;
    const WholeFileTest test(view.schema().columns,
                             view.metadata().spec(manifest.partition_spec_id), pruner);
    // Planning has left it in the cache.
    const auto bytes = wait_on<Buffer>(view, [&](const Call& call, Callback<Buffer> done) {
      view.cache().read(*view.version().store, manifest.path, call, std::move(done));
    });
    view.for_each_entry(manifest, bytes, [&](const ManifestFile&, const ManifestEntry& entry) {
      if (test.passes(filter, entry.file)) paths.insert(entry.file.path);
    });
  }
  return paths;
}

/// What a scan calls the file, which may differ from the table's spelling.
std::string name_in_scans(const SnapshotView& view, const LiveFile& file) {
  return view.version().store->open(file.file.path, std::nullopt)->name();
}

/// Pairs the rows that a scan found with their files' entries.
std::vector<Target> targets_among(const SnapshotView& view, const std::vector<LiveFile>& files,
                                  const std::unordered_set<std::string>& whole, RowsByFile found) {
  std::vector<Target> targets;
  std::size_t paired = 0;
  for (const LiveFile& file : files) {
    if (whole.contains(file.file.path)) {
      targets.push_back({.file = file, .is_emptied = true});
      continue;
    }
    const auto rows = found.find(name_in_scans(view, file));
    if (rows == found.end()) continue;
    if (rows->second.empty()) {
      fail(ErrorKind::unsupported, "the table lists {} twice, so its rows cannot be told apart",
           quote(file.file.path));
    }
    std::ranges::sort(targets.emplace_back(Target{file, std::exchange(rows->second, {})}).rows);
    ++paired;
  }
  if (paired != found.size())
    fail(ErrorKind::corrupt, "a row was found in a file that the table's manifests rule out");
  return targets;
}

}  // namespace

CandidateFiles::CandidateFiles(SnapshotView view, Filter filter)
    : view_(std::move(view)),
      filter_(std::move(filter)),
      plan_(wait_on<ScanPlan>(view_, [this](const Call& call, Callback<ScanPlan> done) {
        plan_scan(view_, filter_, call, std::move(done));
      })) {}

DeletesByFile CandidateFiles::deleted_rows(const std::vector<LiveFile>& files) const {
  return rows_named_by(view_, plan_.deletes, files);
}

Dataset CandidateFiles::dataset(const std::vector<LiveFile>& files,
                                const DeletesByFile& left_out) const {
  const auto state = Scan::Plan::of(snapshot_dataset(view_).read()).query->dataset;
  std::vector<FileTask> all =
      wait_on<FoundTasks>(view_, [&](const Call& call, Callback<FoundTasks> done) {
        state->finder->find({.filter = filter_}, call, std::move(done));
      }).tasks;
  if (all.size() != data().size()) fail(ErrorKind::corrupt, "the snapshot's files have changed");
  std::unordered_map<std::string_view, FileTask*> by_path;
  for (std::size_t at = 0; at < all.size(); ++at) by_path[data()[at].file.path] = &all[at];
  std::vector<FileTask> tasks;
  for (std::size_t at = 0; at < files.size(); ++at)
    tasks.emplace_back(*by_path.at(files[at].file.path)).load_deletes = known_deletes(left_out[at]);
  return dataset_of_tasks(*state->schema, listed_tasks(std::move(tasks)), state->options);
}

FoundRows find_rows(const SnapshotView& view, const RowChoice& choice, std::uint64_t memory_bytes) {
  const Filter filter(choice.where, view.schema().columns);
  FoundRows found;
  std::unordered_set<std::string> whole;
  if (choice.keys == nullptr && !found.candidates.emplace(view, filter).data().empty())
    whole = wholly_matching(view, filter);

  Dataset searched = snapshot_dataset(view);
  if (!whole.empty()) {
    std::vector<LiveFile> rest = found.candidates->data();
    std::erase_if(rest, [&](const LiveFile& file) { return whole.contains(file.file.path); });
    searched = found.candidates->dataset(rest, found.candidates->deleted_rows(rest));
  }
  RowsByFile rows;
  found.keys = search(searched, choice, memory_bytes, rows);
  if (rows.empty() && whole.empty()) return found;

  if (!found.candidates) found.candidates.emplace(view, filter);
  found.targets = targets_among(view, found.candidates->data(), whole, std::move(rows));
  std::vector<LiveFile> files;
  for (const Target& target : found.targets) files.push_back(target.file);
  const DeletesByFile deleted = found.candidates->deleted_rows(files);
  for (std::size_t at = 0; at < deleted.size(); ++at) {
    Target& target = found.targets[at];
    target.deleted = deleted[at];
    std::int64_t live = target.file.file.record_count;
    if (deleted[at]) live -= std::ranges::lower_bound(*deleted[at], live) - deleted[at]->begin();
    found.rows += target.is_emptied ? live : std::ssize(target.rows);
    target.is_emptied = target.is_emptied || std::ssize(target.rows) == live;
  }
  return found;
}

bool has_chosen_row(const Dataset& dataset, const RowChoice& choice, std::uint64_t memory_bytes) {
  RowsByFile rows;
  search(dataset, choice, memory_bytes, rows);
  return !rows.empty();
}

}  // namespace marquet::iceberg
