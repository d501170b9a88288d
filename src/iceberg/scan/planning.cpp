#include "iceberg/scan/planning.hpp"

#include <algorithm>

#include "arrow/value_kinds.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "cache/flights.hpp"
#include "iceberg/scan/deletes.hpp"
#include "sort/keys.hpp"

namespace marquet::iceberg {
namespace {

struct Candidate {
  LiveFile planned;
  std::vector<Statistics> statistics;
};

/// A manifest's live files, with the statistics of the columns of one filter.
using Candidates = std::vector<Candidate>;

std::uint64_t metadata_bytes(const DataFile& file) {
  std::int64_t rest = file.file_bytes;
  for (const ColumnMetrics& column : file.columns) {
    rest -= std::clamp<std::int64_t>(column.bytes.value_or(0), 0, rest);
  }
  return rest == file.file_bytes ? 0 : static_cast<std::uint64_t>(rest);
}

std::size_t heap_bytes(const Value& value) {
  const std::string* bytes = bytes_of(value);
  return bytes == nullptr ? 0 : bytes->size();
}

std::size_t memory_bytes(const Candidates& candidates) {
  std::size_t bytes = candidates.capacity() * sizeof(Candidate);
  for (const auto& [planned, statistics] : candidates) {
    const DataFile& file = planned.file;
    // A delete file names paths about as long as its own, up to three times.
    bytes += file.path.size() * (file.content == FileContent::data ? 1 : 4) +
             file.columns.size() * sizeof(ColumnMetrics);
    for (const Value& value : file.partition) bytes += sizeof value + heap_bytes(value);
    for (const Statistics& column : statistics) {
      bytes += sizeof column + (column.min ? heap_bytes(*column.min) : 0) +
               (column.max ? heap_bytes(*column.max) : 0);
    }
  }
  return bytes;
}

class Planning : public std::enable_shared_from_this<Planning> {
 public:
  Planning(SnapshotView view, SnapshotView::Manifests all, KnownManifests known,
           const TaskQuery& query, Call call)
      : view_(std::move(view)),
        all_(std::move(all)),
        pruners_(view_.pruners(query.filter, *all_)),
        call_(std::move(call)),
        matches_(all_->size()) {
    // All the pruners have the same columns.
    for (auto& [spec, pruner] : pruners_) {
      for (const FieldPath& path : query.bounded) {
        if (const auto place = pruner.add_column(view_.schema().columns, path))
          bounded_.emplace(path, *place);
      }
    }
    for (std::size_t index = 0; index < all_->size(); ++index) {
      const ManifestFile& manifest = (*all_)[index];
      if (!pruner_for(index).may_match(manifest)) continue;
      if (index >= known.size() || !known[index]) {
        chosen_.push_back(index);
        continue;
      }
      for (LiveFile& planned : *known[index]) {
        if (pruner_for(index).may_match(planned.file.partition, {}))
          matches_[index].push_back(std::move(planned));
      }
    }
  }

  void run(Callback<ScanPlan> done) {
    const auto self = shared_from_this();
    for_each(
        call_, chosen_.size(), requests_at_once,
        [self](std::size_t index, const Done& ended) { self->search(self->chosen_[index], ended); },
        then_here(failing(done), [self, done] { done(self->finish()); }));
  }

 private:
  void search(std::size_t index, const Done& done) {
    const ManifestFile& manifest = (*all_)[index];
    std::string key = fmt::format("{} {}", view_.schema().id, view_.metadata().current_schema_id);
    for (const std::int32_t id : pruner_for(index).column_ids()) key += fmt::format(",{}", id);
    key += " " + manifest.path;
    const auto self = shared_from_this();
    const auto load = [self, index](const Call& call, const Callback<Sized<Candidates>>& land) {
      const ManifestFile& own = (*self->all_)[index];
      self->view_.cache().read(self->view_.version(), own.path, own.added_snapshot_id.value_or(0),
                               call, then<Buffer>(call, failing(land), [=](Buffer file) {
                                 land(self->decode(index, std::move(file), call));
                               }));
    };
    find_or_load<Candidates>(
        view_.cache().plans(), {key}, call_, load,
        [self, index, done](Result<std::shared_ptr<const Candidates>> candidates) {
          done(failure_of([&] { self->select(index, *candidates.value()); }));
        });
  }

  const Pruner& pruner_for(std::size_t index) const {
    return pruners_.at((*all_)[index].partition_spec_id);
  }

  Sized<Candidates> decode(std::size_t index, Buffer file, const Call& call) const {
    const ManifestFile& manifest = (*all_)[index];
    const Pruner& pruner = pruner_for(index);
    ManifestReader reader(std::move(file), manifest, pruner.partition_type());
    Candidates candidates;
    for (ManifestEntry entry; reader.next(entry);) {
      if (entry.status == EntryStatus::deleted) continue;
      candidates.push_back({live_file_of(entry, manifest), pruner.statistics_of(entry.file)});
      if (candidates.size() % 4096 == 0) call.check();
    }
    candidates.shrink_to_fit();
    const std::size_t bytes = memory_bytes(candidates);
    return {std::move(candidates), bytes};
  }

  void select(std::size_t index, const Candidates& candidates) {
    const Pruner& pruner = pruner_for(index);
    for (const auto& [planned, statistics] : candidates) {
      if (!pruner.may_match(planned.file.partition, statistics)) continue;
      LiveFile& match = matches_[index].emplace_back(planned);
      if (statistics.empty()) continue;
      for (const auto& [path, place] : bounded_) match.bounds.emplace_back(path, statistics[place]);
    }
  }

  ScanPlan finish() {
    ScanPlan plan{.call = call_.next_round()};
    for (std::vector<LiveFile>& matches : matches_) {
      for (LiveFile& planned : std::exchange(matches, {})) {
        const bool is_data = planned.file.content == FileContent::data;
        (is_data ? plan.data : plan.deletes).push_back(std::move(planned));
      }
    }
    std::stable_sort(plan.data.begin(), plan.data.end(), [](const auto& left, const auto& right) {
      return left.sequence_number < right.sequence_number;
    });
    return plan;
  }

  const SnapshotView view_;
  const SnapshotView::Manifests all_;
  std::map<std::int32_t, Pruner> pruners_;
  std::map<FieldPath, std::size_t> bounded_;  // Their places among a file's statistics.
  const Call call_;
  std::vector<std::vector<LiveFile>> matches_;  // Of each manifest.
  std::vector<std::size_t> chosen_;             // The manifests to read.
};

}  // namespace

LiveFile live_file_of(const ManifestEntry& entry, const ManifestFile& manifest) {
  const DataFile& file = entry.file;
  if (!entry.sequence_number) {
    fail(ErrorKind::corrupt, "manifest {}: file {} has no sequence number", quote(manifest.path),
         quote(file.path));
  }
  DataFile brief{.path = file.path,
                 .record_count = file.record_count,
                 .file_bytes = file.file_bytes,
                 .partition = file.partition,
                 .content = file.content,
                 .format = file.format,
                 .equality_ids = file.equality_ids,
                 .referenced_data_file = file.referenced_data_file,
                 .key_metadata = file.key_metadata,
                 .content_offset = file.content_offset,
                 .content_bytes = file.content_bytes};
  for (const ColumnMetrics& column : file.columns) {
    if (column.field_id == deleted_path_id) brief.columns.push_back(column);
  }
  return {std::move(brief), manifest.partition_spec_id, *entry.sequence_number,
          metadata_bytes(file), entry.snapshot_id.value_or(0)};
}

std::string partition_of(const LiveFile& live) {
  return fmt::format("{} {}", live.spec_id, sorting::key_of(live.file.partition));
}

void plan_scan(const SnapshotView& view, SnapshotView::Manifests manifests, KnownManifests known,
               const TaskQuery& query, const Call& call, Callback<ScanPlan> done) {
  std::make_shared<Planning>(view, std::move(manifests), std::move(known), query, call)
      ->run(std::move(done));
}

}  // namespace marquet::iceberg
