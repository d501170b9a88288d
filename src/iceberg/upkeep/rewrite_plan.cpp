#include "iceberg/upkeep/rewrite_plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "iceberg/write/data_files.hpp"

namespace marquet::iceberg {
namespace {

using Inputs = std::vector<RewritePlan::Input>;

double bytes_of_input(const RewritePlan::Input& input) {
  return static_cast<double>(input.live->file.file_bytes);
}

double bytes_of_all(const Inputs& inputs) {
  double bytes = 0;
  for (const RewritePlan::Input& input : inputs) bytes += bytes_of_input(input);
  return bytes;
}

/// Positions are loaded for as many files at a time as would fit if every row were deleted.
Inputs with_deleted_rows(const CandidateFiles& files, std::uint64_t memory_bytes) {
  Inputs inputs;
  for (const LiveFile& live : files.data()) inputs.push_back({&live});
  for (std::size_t begin = 0; begin < inputs.size() && !files.deletes().empty();) {
    std::vector<LiveFile> some;
    for (std::uint64_t rows = 0; begin + some.size() < inputs.size() && rows <= memory_bytes / 16;)
      rows += static_cast<std::uint64_t>(
          some.emplace_back(*inputs[begin + some.size()].live).file.record_count);
    for (const auto& deleted : files.deleted_rows(some)) {
      RewritePlan::Input& input = inputs[begin++];
      input.deleted_rows = deleted_among(deleted, input.live->file.record_count);
    }
  }
  return inputs;
}

/// Moves the files that are better left from the candidates of one partition to `left`.
void leave_the_settled(Inputs& candidates, Inputs& left, double target) {
  // Copying a large file to add a few rows to it would cost the same at every run.
  const auto largest = std::ranges::max_element(candidates, {}, bytes_of_input);
  const double bytes = bytes_of_input(*largest);
  if (largest->deleted_rows == 0 && bytes > target / 16 && bytes > 0.8 * bytes_of_all(candidates)) {
    left.push_back(*largest);
    candidates.erase(largest);
  }
  if (candidates.size() == 1 && candidates[0].deleted_rows == 0) {
    left.push_back(candidates[0]);
    candidates.clear();
  }
}

}  // namespace

RewritePlan::RewritePlan(const TableMetadata& table, const CandidateFiles& files,
                         const Rules& rules) {
  const double target = std::max(1.0, static_cast<double>(DataLayout(table, {}, {}).target_bytes));
  // A commit removes a path wherever it is listed, so one that is listed twice is left.
  std::unordered_map<std::string_view, int> listings;
  for (const LiveFile& live : files.data()) ++listings[live.file.path];
  std::map<std::string, Inputs> partitions;
  for (const Input& input : with_deleted_rows(files, rules.memory_bytes)) {
    const DataFile& file = input.live->file;
    const bool is_thinned =
        input.deleted_rows != 0 &&
        (rules.takes_every_delete || input.deleted_rows >= file.record_count / 10);
    const bool qualifies = (is_thinned || bytes_of_input(input) < 0.75 * target) &&
                           input.live->sequence_number <= rules.newest && listings[file.path] == 1;
    (qualifies ? partitions[partition_of(*input.live)] : left).push_back(input);
  }
  const double batch_bytes = std::max(8 * target, 0x1p28);
  double bytes = 0;
  for (auto& [key, candidates] : partitions) {
    leave_the_settled(candidates, left, target);
    outputs += static_cast<std::uint64_t>(std::ceil(bytes_of_all(candidates) / target));
    // A batch ends between partitions where it can.
    const double most = bytes < batch_bytes ? bytes + batch_bytes : 0;
    for (const Input& input : candidates) {
      if (bytes < most) ++first_batch;
      bytes += bytes_of_input(chosen.emplace_back(input));
    }
  }
}

std::vector<LiveFile> RewritePlan::needless_deletes(const CandidateFiles& files,
                                                    std::size_t count) const {
  // A delete file applies to the data file that it refers to or is bounded by, or in its partition.
  std::unordered_set<std::string> paths;
  std::unordered_set<std::string> partitions;
  for (const auto& staying : {std::span(chosen).subspan(count), std::span(left)}) {
    for (const Input& input : staying) {
      if (input.deleted_rows == 0) continue;
      paths.insert(input.live->file.path);
      partitions.insert(partition_of(*input.live));
    }
  }
  const auto may_apply = [&](const LiveFile& live) {
    const DataFile& file = live.file;
    // Equality deletes with no partition apply in all.
    if (file.content == FileContent::equality_deletes &&
        std::ranges::all_of(file.partition, &Value::is_null))
      return !paths.empty();
    if (file.referenced_data_file) return paths.contains(*file.referenced_data_file);
    return partitions.contains(partition_of(live)) ||
           (!file.columns.empty() && paths.contains(file.columns[0].lower_bound.value_or("")));
  };
  // One file may be listed for several partitions.
  std::unordered_set<std::string_view> needed;
  for (const LiveFile& live : files.deletes()) {
    if (may_apply(live)) needed.insert(live.file.path);
  }
  std::vector<LiveFile> needless;
  for (const LiveFile& live : files.deletes()) {
    if (!needed.contains(live.file.path)) needless.push_back(live);
  }
  return needless;
}

}  // namespace marquet::iceberg
