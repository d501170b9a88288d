#include "operations/scan_tasks.hpp"

#include "marquet/loop.hpp"

namespace marquet {

ScanTasks tasks_of(const Dataset::State& dataset, const TaskQuery& query,
                   std::optional<std::chrono::milliseconds> timeout) {
  if (const std::optional<File>& file = dataset.single_file) {
    return {{{.file = LazyFile(*file), .num_rows = file->metadata().num_rows()}}};
  }
  FoundTasks found = wait_for<FoundTasks>(
      [finder = dataset.finder, query](const Call& call, Callback<FoundTasks> done) {
        finder->find(query, call, std::move(done));
      },
      {.runtime = dataset.options.runtime, .timeout = timeout});
  return {std::move(found.tasks), found.call.stats()};
}

}  // namespace marquet
