#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/upkeep/retention.hpp"
#include "iceberg/upkeep/rewrite_plan.hpp"
#include "iceberg/write/indexing.hpp"
#include "iceberg/write/manifest_merge.hpp"

namespace marquet::iceberg {
namespace {

// Below these, upkeep would save a read next to nothing.
constexpr std::size_t many_files = 10;
constexpr std::size_t many_manifests = 30;

void add_file_facts(const TableMetadata& table, const CandidateFiles& files, TableFacts& facts) {
  const RewritePlan plan(table, files,
                         {table.last_sequence_number, false, UpkeepOptions().memory_bytes});
  std::int64_t rows = 0;
  std::int64_t dead_rows = 0;
  for (const auto& [live, deleted] : plan.left) rows += live->file.record_count - deleted;
  for (const auto& [live, deleted] : plan.chosen) {
    rows += live->file.record_count - deleted;
    dead_rows += deleted;
  }
  facts.rows = rows;
  const std::size_t deletes = plan.needless_deletes(files, plan.chosen.size()).size();
  if (plan.chosen.size() >= plan.outputs + many_files) {
    facts.upkeep_due.push_back(
        fmt::format("{} small files would fit in {}", plan.chosen.size(), plan.outputs));
  }
  if (deletes >= many_files || dead_rows > rows / 10) {
    facts.upkeep_due.push_back(fmt::format(
        "reads pass over {} in {}", counted(static_cast<std::uint64_t>(dead_rows), "deleted row"),
        counted(deletes, "delete file")));
  }
}

}  // namespace

TableFacts inspect(const Table& table) {
  const SnapshotView view(table.version(), std::make_shared<TableCache>(OpenOptions()));
  const TableMetadata& metadata = view.metadata();
  const CandidateFiles files(view, Filter());
  const SnapshotView::Manifests manifests = view.manifests();
  TableFacts facts{.data_files = files.data().size(),
                   .delete_files = files.deletes().size(),
                   .manifests = manifests->size(),
                   .snapshots = metadata.snapshots.size()};
  for (const LiveFile& live : files.data())
    facts.data_bytes += static_cast<std::uint64_t>(live.file.file_bytes);
  try {
    add_file_facts(metadata, files, facts);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
  }
  const auto small = std::ranges::count_if(*manifests, [&](const ManifestFile& manifest) {
    return is_small_manifest(metadata, manifest);
  });
  if (std::cmp_greater_equal(small, many_manifests))
    facts.upkeep_due.push_back(fmt::format("{} manifests are small", small));
  const std::size_t old = Retention(metadata, history_ms(metadata), now_ms()).expired.size();
  if (old != 0 && may_remove_files(metadata))
    facts.upkeep_due.push_back(counted(old, "snapshot") + " can expire");
  const std::uint64_t unindexed = has_index(metadata) ? table.index_status().files_unindexed : 0;
  if (unindexed != 0)
    facts.upkeep_due.push_back("the key index lacks " + counted(unindexed, "file"));
  return facts;
}

}  // namespace marquet::iceberg
