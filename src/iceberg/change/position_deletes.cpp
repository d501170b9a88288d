#include "iceberg/change/position_deletes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "sort/keys.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

/// A read loads the whole of a delete file, so one takes no further target once it has this many.
constexpr std::size_t enough_positions = std::size_t{1} << 20;

/// `targets` are of one partition, in the order of their paths.
DataFile write_delete_file(const std::string& location, std::span<const Target* const> targets,
                           const Runtime& runtime, WrittenFiles& written) {
  constexpr std::size_t batch_rows = std::size_t{1} << 14;
  const Schema schema{{{"file_path", {TypeId::string}, false, deleted_path_id},
                       {"pos", {TypeId::int64}, false, deleted_position_id}}};
  Writer writer(written.create(location), schema, {.runtime = runtime});
  ArrayBuilder paths(schema.fields[0].type);
  ArrayBuilder positions(schema.fields[1].type);
  const auto flush = [&] {
    writer.write(Batch{paths.length(), {paths.finish(), positions.finish()}});
  };
  for (const Target* target : targets) {
    for (const std::int64_t row : target->rows) {
      if (paths.length() == batch_rows) flush();
      paths.append_bytes(target->file.file.path);
      positions.append(row);
    }
  }
  flush();
  const Metadata footer = writer.close();
  const DataFile& first = targets.front()->file.file;
  return {.path = location,
          .record_count = footer.num_rows(),
          .file_bytes = static_cast<std::int64_t>(footer.file_bytes()),
          .partition = first.partition,
          .columns = {{.field_id = deleted_path_id,
                       .value_count = footer.num_rows(),
                       .null_count = 0,
                       .lower_bound = first.path,
                       .upper_bound = targets.back()->file.file.path}},
          .content = FileContent::position_deletes,
          .referenced_data_file = targets.size() == 1 ? std::optional(first.path) : std::nullopt};
}

}  // namespace

std::vector<ManifestFile> write_position_deletes(const TableMetadata& table,
                                                 std::vector<const Target*> targets,
                                                 std::int64_t snapshot_id, const Runtime& runtime,
                                                 WrittenFiles& written) {
  const bool is_by_file =
      equal_ignoring_case(text_property(table.properties, "write.delete.granularity"), "file");
  std::ranges::sort(targets, {}, [](auto* target) -> auto& { return target->file.file.path; });
  std::map<std::int32_t, std::map<std::string, std::vector<const Target*>>> by_spec;
  for (const Target* target : targets)
    by_spec[target->file.spec_id][sorting::key_of(target->file.file.partition)].push_back(target);

  const std::string uuid = random_uuid();
  std::uint64_t files = 0;
  std::vector<ManifestFile> all;
  for (const auto& [spec_id, partitions] : by_spec) {
    RollingManifestWriter manifests = rolling_manifests(table, table.spec(spec_id), snapshot_id,
                                                        written, ManifestContent::deletes);
    for (const auto& [partition, members] : partitions) {
      for (std::span<const Target* const> rest = members; !rest.empty();) {
        std::size_t count = 1;
        for (std::size_t rows = rest[0]->rows.size();
             !is_by_file && count < rest.size() && rows < enough_positions; ++count) {
          rows += rest[count]->rows.size();
        }
        const std::string location = data_folder(table) + "/" + data_file_name(uuid, files++);
        manifests.add(write_delete_file(location, rest.first(count), runtime, written));
        rest = rest.subspan(count);
      }
    }
    for (const ManifestFile& manifest : manifests.close()) all.push_back(manifest);
  }
  return all;
}

}  // namespace marquet::iceberg
