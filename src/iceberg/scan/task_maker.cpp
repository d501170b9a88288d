#include "iceberg/scan/task_maker.hpp"

#include <algorithm>

#include "iceberg/metadata/types.hpp"
#include "iceberg/scan/deletes.hpp"

namespace marquet::iceberg {

/// What stands in for the columns that the files of one partition spec may lack.
class TaskMaker::Constants {
 public:
  Constants(const TableSchema& schema, const PartitionSpec& spec) {
    for (std::size_t index = 0; index < spec.fields.size(); ++index) {
      const PartitionField& field = spec.fields[index];
      if (field.transform.kind != Transform::Kind::identity) continue;
      if (auto path = find_field(schema.columns, field.source_id))
        identities_.emplace_back(*path, index);
    }
    FieldPath path;
    if (!schema.initial_defaults.empty()) add_defaults(schema, schema.columns.fields, path);
  }

  std::vector<std::pair<FieldPath, Value>> of(const DataFile& file) const {
    std::vector<std::pair<FieldPath, Value>> constants = defaults_;
    for (const auto& [path, index] : identities_)
      constants.emplace_back(path, file.partition[index]);
    return constants;
  }

 private:
  void add_defaults(const TableSchema& schema, const std::vector<Field>& fields, FieldPath& path) {
    for (std::size_t index = 0; index < fields.size(); ++index) {
      const Field& field = fields[index];
      path.push_back(index);
      const std::size_t before = defaults_.size();
      add_defaults(schema, field.type.children, path);
      if (!leads_to_identity(path)) {
        const auto own = schema.initial_defaults.find(field.field_id.value_or(-1));
        if (own != schema.initial_defaults.end()) {
          defaults_.emplace_back(path, own->second);
        } else if (field.nullable && defaults_.size() != before) {
          defaults_.emplace_back(path, Value());  // Its fields' defaults do not make it present.
        }
      }
      path.pop_back();
    }
  }

  bool leads_to_identity(const FieldPath& path) const {
    return std::ranges::any_of(identities_, [&](const auto& identity) {
      return std::ranges::mismatch(path, identity.first).in1 == path.end();
    });
  }

  std::vector<std::pair<FieldPath, std::size_t>> identities_;
  std::vector<std::pair<FieldPath, Value>> defaults_;
};

TaskMaker::TaskMaker(const SnapshotView& view, const TableSchema& schema, std::size_t count)
    : view_(view),
      schema_(schema),
      // A lookup saves rounds by a long first read. A scan of many files would waste it.
      most_tail_bytes_(count <= 4 ? 768 << 10 : 64 << 10),
      int96_unit_(int96_unit_of(view.schema())) {}

FileTask TaskMaker::task_of(const LiveFile& live) {
  const DataFile& file = live.file;
  check_readable(file);
  std::shared_ptr<const Constants>& constants = constants_[live.spec_id];
  if (!constants)
    constants = std::make_shared<const Constants>(schema_, view_.metadata().spec(live.spec_id));
  return {.file = view_.cache().data_file(view_.version(), file, live.added_by, live.metadata_bytes,
                                          most_tail_bytes_, int96_unit_),
          .constants = constants->of(file),
          .bounds = live.bounds,
          .num_rows = file.record_count < 0 ? std::nullopt : std::optional(file.record_count)};
}

}  // namespace marquet::iceberg
