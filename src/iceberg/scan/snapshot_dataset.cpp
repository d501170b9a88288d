#include <algorithm>

#include "base/async/join.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/scan/deletes.hpp"
#include "iceberg/scan/indexed_snapshot.hpp"
#include "iceberg/scan/snapshot_view.hpp"
#include "read/open/handle.hpp"
#include "scan/task.hpp"

namespace marquet::iceberg {
namespace {

bool has_nanoseconds(const std::vector<Field>& fields) {
  return std::ranges::any_of(fields, [](const Field& field) {
    return (field.type.id == TypeId::timestamp && field.type.unit == TimeUnit::nano) ||
           has_nanoseconds(field.type.children);
  });
}

/// What stands in for the columns that the files of one partition spec may lack.
class Constants {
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

FoundTasks tasks_of(const SnapshotView& view, const ScanPlan& plan, DeletesByFile deleted) {
  FoundTasks found{.call = plan.call.next_round()};
  // A lookup saves rounds by a long first read. A scan of many files would waste it.
  const std::uint64_t most_tail_bytes = plan.data.size() <= 4 ? 768 << 10 : 64 << 10;
  const TimeUnit int96_unit = int96_unit_of(view.schema());
  std::map<std::int32_t, Constants> constants;
  for (std::size_t index = 0; index < plan.data.size(); ++index) {
    const auto& [file, spec_id, sequence_number, metadata_bytes, added_by, bounds] =
        plan.data[index];
    check_readable(file);
    const auto spec =
        constants.try_emplace(spec_id, view.schema(), view.metadata().spec(spec_id)).first;
    const auto size = static_cast<std::uint64_t>(file.file_bytes);
    found.tasks.push_back(
        {.file = view.cache().data_file(*view.version().store, file.path, size, metadata_bytes,
                                        most_tail_bytes, int96_unit),
         .constants = spec->second.of(file),
         .load_deletes = known_deletes(std::move(deleted[index])),
         .bounds = bounds,
         .num_rows = file.record_count < 0 ? std::nullopt : std::optional(file.record_count)});
  }
  return found;
}

/// They borrow `view`.
std::vector<key_index::LiveTask> live_tasks(const SnapshotView& view, const ScanPlan& plan,
                                            std::vector<FileTask> tasks) {
  std::vector<key_index::LiveTask> live;
  for (FileTask& task : tasks) {
    const LiveFile& file = plan.data[live.size()];
    live.push_back({std::move(task), id_of(file), [&view, &file](Metadata metadata) {
                      std::shared_ptr<Source> source =
                          view.version().store->open(file.file.path, metadata.file_bytes());
                      return open_outlined(std::move(source), std::move(metadata), false,
                                           view.cache().options());
                    }});
  }
  return live;
}

class SnapshotFinder final : public TaskFinder {
 public:
  SnapshotFinder(SnapshotView view, std::shared_ptr<const key_index::Columns> columns)
      : view_(std::move(view)), columns_(std::move(columns)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    plan_with_index(
        view_, columns_, query, call, [view = view_, done](Result<IndexedPlan> planned) {
          then_here(failing(done), [&] {
            const auto plan = std::make_shared<const ScanPlan>(std::move(planned.value().plan));
            find_deleted_rows(
                view, plan,
                [view, plan, lookup = planned.value().lookup, done](Result<DeletesByFile> deleted) {
                  then_here(failing(done), [&] {
                    FoundTasks found = tasks_of(view, *plan, std::move(deleted).value());
                    if (!lookup) return done(std::move(found));
                    lookup->finish(live_tasks(view, *plan, std::move(found.tasks)), found.call,
                                   done);
                  })({});
                });
          })({});
        });
  }

 private:
  const SnapshotView view_;
  const std::shared_ptr<const key_index::Columns> columns_;
};

}  // namespace

TimeUnit int96_unit_of(const TableSchema& schema) {
  return has_nanoseconds(schema.columns.fields) ? TimeUnit::nano : TimeUnit::micro;
}

std::shared_ptr<const key_index::Columns> SnapshotView::columns() const {
  DatasetOptions options{.by_field_id = true, .runtime = cache_->options().runtime};
  const Properties& properties = metadata().properties;
  if (const auto mapping = properties.find(name_mapping_property); mapping != properties.end()) {
    options.name_mapping = parse_name_mapping(mapping->second);
  }
  return std::make_shared<const key_index::Columns>(
      std::shared_ptr<const Schema>(version_.metadata, &schema_->columns), std::move(options));
}

Dataset dataset_of_files(const SnapshotView& view, std::vector<LiveFile> files,
                         DeletesByFile left_out) {
  const ScanPlan plan{.data = std::move(files), .call = Call()};
  return dataset_of_tasks(view.schema().columns,
                          listed_tasks(tasks_of(view, plan, std::move(left_out)).tasks),
                          view.columns()->options);
}

Dataset snapshot_dataset(const SnapshotView& view) {
  const std::shared_ptr<const key_index::Columns> columns = view.columns();
  DatasetOptions options = columns->options;
  if (view.cache().options().one_shot) options.opening = view.version().stats;
  return dataset_of_tasks(view.schema().columns, std::make_shared<SnapshotFinder>(view, columns),
                          std::move(options));
}

}  // namespace marquet::iceberg
