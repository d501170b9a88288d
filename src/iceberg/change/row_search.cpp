#include "iceberg/change/row_search.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/fail.hpp"
#include "iceberg/scan/indexed_snapshot.hpp"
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

std::uint64_t listed_values(const Filter& filter) {
  const bool has_list = filter.kind() == Filter::Kind::predicate && filter.predicate().points();
  std::uint64_t count = has_list ? filter.predicate().points()->size() : 0;
  for (const Filter& child : filter.children()) count += listed_values(child);
  return count;
}

/// An index takes a block for each value, which costs about as much as a few manifest entries.
bool index_is_cheaper(const Filter& filter, const std::vector<ManifestFile>& manifests) {
  constexpr std::uint64_t entries_a_value = 4;
  std::uint64_t entries = 0;
  for (const ManifestFile& manifest : manifests) {
    entries += static_cast<std::uint64_t>(manifest.added_files.value_or(0)) +
               static_cast<std::uint64_t>(manifest.existing_files.value_or(0));
  }
  return listed_values(filter) * entries_a_value < entries;
}

/// What a manifest says of a data file.
struct FileEntry {
  const Schema& schema;
  const PartitionSpec& spec;
  const Pruner& pruner;
  const DataFile& file;

  /// Whether that shows that all its rows pass.
  bool proves(const Filter& filter) const {
    const auto proves_child = [this](const Filter& child) { return proves(child); };
    switch (filter.kind()) {
      case Filter::Kind::always: return true;
      case Filter::Kind::never: return false;
      case Filter::Kind::all_of: return std::ranges::all_of(filter.children(), proves_child);
      case Filter::Kind::any_of: return std::ranges::any_of(filter.children(), proves_child);
      case Filter::Kind::predicate: break;
    }
    const Predicate& predicate = filter.predicate();
    const std::int32_t id = *schema.at(predicate.column()).field_id;
    for (std::size_t at = 0; at < spec.fields.size(); ++at) {
      const PartitionField& field = spec.fields[at];
      if (field.source_id == id && field.transform.kind == Transform::Kind::identity)
        return predicate.matches(file.partition[at]);
    }
    const std::vector<std::int32_t> ids = pruner.column_ids();
    const auto at = static_cast<std::size_t>(std::ranges::find(ids, id) - ids.begin());
    return at != ids.size() && predicate.must_match(pruner.statistics_of(file)[at]);
  }
};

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
    : view_(std::move(view)), filter_(std::move(filter)) {
  const SnapshotView::Manifests manifests = view_.manifests();
  if (!index_is_cheaper(filter_, *manifests)) {
    plan_ = wait_on<ScanPlan>(view_, [&](const Call& call, auto done) {
      plan_scan(view_, manifests, {}, {.filter = filter_}, call, std::move(done));
    });
    return;
  }
  IndexedPlan planned = wait_on<IndexedPlan>(view_, [&](const Call& call, auto done) {
    plan_with_index(view_, view_.columns(), {.filter = filter_}, call, done);
  });
  plan_ = std::move(planned.plan);
  is_from_index_ = planned.lookup != nullptr;
}

DeletesByFile CandidateFiles::deleted_rows(const std::vector<LiveFile>& files) const {
  return rows_named_by(view_, plan_.deletes, files);
}

Dataset CandidateFiles::dataset(const std::vector<LiveFile>& files) const {
  return dataset_of_files(view_, files, deleted_rows(files));
}

bool CandidateFiles::are_quicker_than_index() const {
  // In rows of a key's column: what a block of an index costs, and what opening a file does.
  constexpr double a_block = 200;
  constexpr double a_file = 2000;
  double rows = 0;
  for (const LiveFile& live : data()) rows += a_file + static_cast<double>(live.file.record_count);
  return !is_from_index_ && rows < a_block * static_cast<double>(listed_values(filter_));
}

std::unordered_set<std::string> CandidateFiles::wholly_matching() const {
  const SnapshotView::Manifests manifests = view_.manifests();
  const auto pruners = view_.pruners(filter_, *manifests);
  std::unordered_set<std::string> paths;
  const auto test = [&](std::int32_t spec_id, const DataFile& file) {
    const FileEntry entry{view_.schema().columns, view_.metadata().spec(spec_id),
                          pruners.at(spec_id), file};
    if (entry.proves(filter_)) paths.insert(file.path);
  };
  for (const LiveFile& live : data()) test(live.spec_id, live.file);
  // Bounds take a pass over the manifests, which the index is there to spare.
  if (is_from_index_ || paths.size() == data().size()) return paths;
  for (const ManifestFile& manifest : *manifests) {
    if (manifest.content != ManifestContent::data ||
        !pruners.at(manifest.partition_spec_id).may_match(manifest))
      continue;
    const auto bytes = wait_on<Buffer>(view_, [&](const Call& call, auto done) {
      view_.cache().read(view_.version(), manifest.path, manifest.added_snapshot_id.value_or(0),
                         call, std::move(done));
    });
    view_.for_each_entry(manifest, bytes, [&](const ManifestFile&, const ManifestEntry& entry) {
      test(manifest.partition_spec_id, entry.file);
    });
  }
  return paths;
}

FoundRows find_rows(const SnapshotView& view, const RowChoice& choice, std::uint64_t memory_bytes) {
  FoundRows found;
  const CandidateFiles& candidates =
      found.candidates.emplace(view, Filter(choice.where, view.schema().columns));
  if (candidates.data().empty()) return found;
  std::unordered_set<std::string> whole;
  if (choice.keys == nullptr) whole = candidates.wholly_matching();

  Dataset searched = snapshot_dataset(view);
  if (!whole.empty() || candidates.are_quicker_than_index()) {
    std::vector<LiveFile> rest = candidates.data();
    std::erase_if(rest, [&](const LiveFile& file) { return whole.contains(file.file.path); });
    searched = candidates.dataset(rest);
  }
  RowsByFile rows;
  found.keys = search(searched, choice, memory_bytes, rows);
  found.targets = targets_among(view, candidates.data(), whole, std::move(rows));
  std::vector<LiveFile> files;
  for (const Target& target : found.targets) files.push_back(target.file);
  const DeletesByFile deleted = candidates.deleted_rows(files);
  for (std::size_t at = 0; at < deleted.size(); ++at) {
    Target& target = found.targets[at];
    target.deleted = deleted[at];
    std::int64_t live = target.file.file.record_count;
    live -= deleted_among(deleted[at], live);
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
