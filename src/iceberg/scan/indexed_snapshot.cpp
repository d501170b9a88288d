#include "iceberg/scan/indexed_snapshot.hpp"

#include <algorithm>
#include <unordered_map>

#include "arrow/saved.hpp"
#include "base/text.hpp"
#include "key_index/read/file_set.hpp"

namespace marquet::iceberg {

void describe(auto& archive, ColumnMetrics& column) {
  archive(column.field_id, column.lower_bound, column.upper_bound);
}

void describe(auto& archive, LiveFile& live) {
  DataFile& file = live.file;
  archive(file.path, file.record_count, file.file_bytes, file.partition, file.columns, file.content,
          file.format);
  archive(file.referenced_data_file, live.spec_id, live.sequence_number, live.metadata_bytes,
          live.added_by);
}

namespace {

using key_index::Lookup;

/// The noted manifests of one snapshot. Immutable.
class NotedFiles {
 public:
  NotedFiles(const TableMetadata& table, const std::vector<ManifestFile>& manifests,
             const std::vector<std::shared_ptr<const key_index::Contents>>& runs)
      : is_noted_(manifests.size()) {
    std::unordered_map<std::string_view, const std::string*> notes;
    for (const auto& run : runs) {
      for (const key_index::Note& note : run->notes) notes.emplace(note.name, &note.body);
    }
    for (std::size_t at = 0; at < manifests.size(); ++at) {
      const auto note = notes.find(note_name(manifests[at]));
      if (note != notes.end())
        is_noted_[at] = !failure_of([&] { add(table, at, load_note(*note->second)); });
    }
    std::vector<key_index::FileId> ids;
    for (const Noted& each : data_) ids.push_back(id_of(each.file));
    ids_.emplace(std::move(ids));
  }

  /// For each manifest that need not be read, its files that may hold or delete a match.
  KnownManifests search(Lookup& lookup) const {
    KnownManifests known(is_noted_.size());
    for (std::size_t at = 0; at < known.size(); ++at) {
      if (is_noted_[at]) known[at].emplace();
    }
    for (const Noted& each : deletes_) known[each.manifest]->push_back(each.file);
    for (const std::size_t at : ids_->search(lookup)) {
      std::optional<std::vector<LiveFile>>& files = known[data_[at].manifest];
      // Only the manifest has the bounds that may rule out a file that is not covered.
      if (!lookup.covers((*ids_)[at])) files.reset();
      if (files) files->push_back(data_[at].file);
    }
    return known;
  }

 private:
  struct Noted {
    std::size_t manifest;
    LiveFile file;
  };

  void add(const TableMetadata& table, std::size_t manifest, std::vector<LiveFile> files) {
    for (const LiveFile& each : files) {
      if (each.file.partition.size() != table.spec(each.spec_id).fields.size())
        fail(ErrorKind::corrupt, "a note is damaged");
    }
    for (LiveFile& each : files)
      (each.file.content == FileContent::data ? data_ : deletes_)
          .push_back({manifest, std::move(each)});
  }

  std::vector<bool> is_noted_;
  std::vector<Noted> data_;
  std::vector<Noted> deletes_;
  std::optional<key_index::FileSet> ids_;  // Of `data_`.
};

/// They are made once for a snapshot and the runs that a lookup could use.
std::shared_ptr<const NotedFiles> noted_files(const SnapshotView& view,
                                              const SnapshotView::Manifests& manifests,
                                              const Lookup& lookup) {
  struct Kept {
    std::shared_ptr<const TableMetadata> table;
    const Snapshot* snapshot;
    const TableSchema* schema;
    std::vector<std::shared_ptr<const key_index::Contents>> runs;
    std::shared_ptr<const NotedFiles> files;
  };
  Kept wanted{view.version().metadata, view.snapshot(), &view.schema(), lookup.contents()};
  ForkSafe<std::shared_ptr<const void>>& place =
      view.cache().noted(view.snapshot() == view.metadata().current_snapshot());
  const auto kept = std::static_pointer_cast<const Kept>(place.load());
  if (kept && std::tie(kept->table, kept->snapshot, kept->schema, kept->runs) ==
                  std::tie(wanted.table, wanted.snapshot, wanted.schema, wanted.runs)) {
    return kept->files;
  }
  wanted.files = std::make_shared<const NotedFiles>(view.metadata(), *manifests, wanted.runs);
  place.store(std::make_shared<const Kept>(wanted));
  return wanted.files;
}

void plan_by_lookup(const SnapshotView& view, const SnapshotView::Manifests& manifests,
                    const TaskQuery& query, const std::shared_ptr<Lookup>& lookup, const Call& call,
                    const Callback<IndexedPlan>& done) {
  KnownManifests known =
      lookup ? noted_files(view, manifests, *lookup)->search(*lookup) : KnownManifests();
  plan_scan(view, manifests, std::move(known), query, call, [lookup, done](Result<ScanPlan> plan) {
    done(attempt([&] {
      std::erase_if(plan.value().data, [&](const LiveFile& file) {
        return lookup && !lookup->may_match(id_of(file));
      });
      return IndexedPlan{std::move(plan).value(), lookup};
    }));
  });
}

}  // namespace

key_index::FileId id_of(const LiveFile& file) {
  return {file.file.path, static_cast<std::uint64_t>(file.file.file_bytes),
          std::to_string(file.added_by)};
}

std::string note_name(const ManifestFile& manifest) {
  return fmt::format("{} {} {} {}", manifest.sequence_number.value_or(0),
                     manifest.added_snapshot_id.value_or(0), manifest.length, manifest.path);
}

std::int64_t noted_sequence_number(const std::string& name) {
  return static_cast<std::int64_t>(parse_unsigned(split_once(name, ' ').first).value_or(0));
}

bool fits_note(const LiveFile& live) {
  return !live.file.key_metadata && live.file.equality_ids.empty() && !live.file.content_offset;
}

std::string save_note(const std::vector<LiveFile>& files) {
  BufferBuilder bytes;
  Saver{bytes}(files);
  return std::string(as_text(bytes.span()));
}

std::vector<LiveFile> load_note(const std::string& body) {
  std::vector<LiveFile> files;
  Loader(as_bytes(body), "a note")(files);
  return files;
}

void plan_with_index(const SnapshotView& view,
                     const std::shared_ptr<const key_index::Columns>& columns,
                     const TaskQuery& query, const Call& call, const Callback<IndexedPlan>& done) {
  const std::shared_ptr<TableIndex> kept =
      is_lookup(query.filter) ? view.cache().index(view.version(), int96_unit_of(view.schema()))
                              : nullptr;
  const auto manifests = std::make_shared<SnapshotView::Manifests>();
  const auto after_both = [=] {
    const Call later = after_every_round(call);
    if (!kept) return plan_by_lookup(view, *manifests, query, nullptr, later, done);
    if (!kept->index->is_in_doubt()) kept->version.store(view.version().metadata);
    Lookup::start(kept->index, columns, query, later, [=](Result<std::shared_ptr<Lookup>> lookup) {
      then_here(failing(done), [&] {
        plan_by_lookup(view, *manifests, query, lookup.value(), after_every_round(call), done);
      })({});
    });
  };

  // The root is read beside the manifest list, once for each version of the table.
  const bool loads = kept && kept->version.load() != view.version().metadata;
  const auto join = std::make_shared<Join>(loads ? 2 : 1, then(call, failing(done), after_both));
  if (loads)
    kept->index->load(call, [join](std::optional<Error> error) { join->arrive(std::move(error)); });
  view.read_manifests(call, [manifests, join](Result<SnapshotView::Manifests> read) {
    join->arrive(failure_of([&] { *manifests = read.value(); }));
  });
}

}  // namespace marquet::iceberg
