#include <algorithm>

#include "base/async/join.hpp"
#include "iceberg/metadata/schema_json.hpp"

#include "iceberg/scan/deletes.hpp"
#include "iceberg/scan/indexed_snapshot.hpp"
#include "iceberg/scan/snapshot_view.hpp"
#include "iceberg/scan/task_maker.hpp"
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

/// Each has its place in the plan as its `number`, and no deletes yet.
std::vector<FileTask> tasks_of(const SnapshotView& view, std::span<const LiveFile> files) {
  TaskMaker maker(view, view.schema(), files.size());
  std::vector<FileTask> tasks;
  for (const LiveFile& live : files) {
    const std::int64_t number = std::ssize(tasks);
    tasks.emplace_back(maker.task_of(live)).number = number;
  }
  return tasks;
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
        view_, columns_, query, call,
        [view = view_, filter = query.filter, done](Result<IndexedPlan> planned) {
          then_here(failing(done), [&] {
            const auto plan = std::make_shared<const ScanPlan>(std::move(planned.value().plan));
            const auto deletes = std::make_shared<Deletes>(view, plan);
            const Callback<FoundTasks> with_deletes = [deletes, filter,
                                                       done](Result<FoundTasks> found) {
              done(attempt([&] {
                for (FileTask& task : found.value().tasks) {
                  const auto file = static_cast<std::size_t>(task.number);
                  task.load_deletes = deletes->loader(file, filter, task.rows);
                  task.deletes_are_searched = deletes->are_searched(file);
                }
                return std::move(found).value();
              }));
            };
            deletes->load(then_here(failing(done), [=, lookup = planned.value().lookup] {
              std::vector<FileTask> tasks = tasks_of(view, plan->data);
              if (!lookup) return with_deletes(FoundTasks{std::move(tasks), deletes->next_call()});
              lookup->finish(live_tasks(view, *plan, std::move(tasks)), deletes->next_call(),
                             with_deletes);
            }));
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

Dataset dataset_of_files(const SnapshotView& view, const std::vector<LiveFile>& files,
                         DeletesByFile left_out) {
  std::vector<FileTask> tasks = tasks_of(view, files);
  for (std::size_t at = 0; at < tasks.size(); ++at)
    tasks[at].load_deletes = known_deletes(std::move(left_out[at]));
  return dataset_of_tasks(view.schema().columns, listed_tasks(std::move(tasks)),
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
