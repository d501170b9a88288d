#include "iceberg/write/summary.hpp"

#include "base/checked.hpp"
#include "iceberg/metadata/properties.hpp"

namespace marquet::iceberg {
namespace {

using Count = std::optional<std::int64_t> ManifestFile::*;

/// Nothing if any manifest of this content lacks the count.
std::optional<std::int64_t> sum(const std::vector<ManifestFile>& manifests, ManifestContent content,
                                std::initializer_list<Count> counts) {
  std::int64_t total = 0;
  for (const ManifestFile& manifest : manifests) {
    for (const Count count : counts) {
      if (manifest.content != content) continue;
      if (!(manifest.*count)) return std::nullopt;
      total = checked_add(total, *(manifest.*count), "a total");
    }
  }
  return total;
}

}  // namespace

Properties summarize(const PendingSnapshot& pending, const Removed& removed,
                     const std::vector<ManifestFile>& all, const Snapshot* parent) {
  using enum ManifestContent;
  using M = ManifestFile;
  Properties summary = pending.options.summary;
  const auto set = [&](const char* key, std::optional<std::int64_t> count) {
    if (count) summary[key] = std::to_string(*count);
  };
  const auto carry = [&](const char* key, std::optional<std::int64_t> added) {
    auto before =
        attempt([&] { return parent == nullptr ? 0 : number_property(parent->summary, key); });
    if (added && before.ok() && before.value()) set(key, checked_add(*before.value(), *added, key));
  };
  const auto data_files = sum(pending.added, data, {&M::added_files});
  const auto delete_files = sum(pending.added, deletes, {&M::added_files});
  const auto data_bytes = sum(pending.added, data, {&M::added_file_bytes});
  const auto delete_bytes = sum(pending.added, deletes, {&M::added_file_bytes});
  std::optional<std::int64_t> bytes;
  if (data_bytes && delete_bytes) bytes = checked_add(*data_bytes, *delete_bytes, "a total");
  constexpr std::string_view operations[] = {"append", "replace", "overwrite", "delete"};
  summary["operation"] = operations[static_cast<std::size_t>(pending.operation)];
  if (pending.replaced.empty()) {
    set("added-data-files", data_files);
    set("added-records", sum(pending.added, data, {&M::added_rows}));
  } else {
    set("manifests-created", std::ssize(pending.added));
    set("manifests-replaced", std::ssize(pending.replaced));
  }
  set("total-data-files", sum(all, data, {&M::added_files, &M::existing_files}));
  set("total-delete-files", sum(all, deletes, {&M::added_files, &M::existing_files}));
  set("total-records", sum(all, data, {&M::added_rows, &M::existing_rows}));
  if (delete_files != 0) set("added-delete-files", delete_files);
  if (pending.replaced.empty()) set("added-files-size", bytes);
  if (bytes) carry("total-files-size", *bytes - removed.bytes);
  const auto delete_rows = sum(all, deletes, {&M::added_rows, &M::existing_rows});
  const bool adds_no_equality = delete_files == 0 || summary.contains(added_positions_key);
  const bool had_no_equality =
      parent == nullptr || text_property(parent->summary, "total-equality-deletes") == "0";
  if (delete_rows == 0 || (adds_no_equality && had_no_equality)) {
    set("total-position-deletes", delete_rows);
    set("total-equality-deletes", 0);
  } else if (delete_files == 0 && removed.delete_files == 0) {
    carry("total-position-deletes", 0);
    carry("total-equality-deletes", 0);
  }
  if (!pending.removed.empty()) {
    set("deleted-data-files", removed.data_files);
    set("removed-delete-files", removed.delete_files);
    set("deleted-records", removed.rows);
    set("removed-files-size", removed.bytes);
  }
  if (!pending.options.idempotency_key.empty())
    summary[idempotency_key] = pending.options.idempotency_key;
  return summary;
}

}  // namespace marquet::iceberg
