#include "scan/task.hpp"

#include "base/fail.hpp"
#include "base/process.hpp"
#include "cache/flights.hpp"
#include "filter/predicate.hpp"
#include "scan/query.hpp"
#include "storage/posix.hpp"

#include <unordered_map>

namespace marquet {
namespace {

class ListedTasks final : public TaskFinder {
 public:
  explicit ListedTasks(std::vector<FileTask> tasks) : tasks_(std::move(tasks)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    done(attempt([&] {
      FoundTasks found{.call = call};
      for (const FileTask& task : tasks_) {
        if (task.may_match(query.filter)) found.tasks.push_back(task);
      }
      return found;
    }));
  }

 private:
  const std::vector<FileTask> tasks_;
};

class JoinedTasks final : public TaskFinder {
 public:
  explicit JoinedTasks(std::vector<std::shared_ptr<TaskFinder>> finders)
      : finders_(std::move(finders)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    using Part = std::optional<FoundTasks>;
    const auto join = std::make_shared<JoinOf<Part>>(
        finders_.size(), [call, done = std::move(done)](Result<std::vector<Part>> parts) {
          done(attempt([&] {
            FoundTasks all{.call = after_every_round(call)};
            for (Part& part : parts.value()) {
              std::ranges::move(part->tasks, std::back_inserter(all.tasks));
              if (!all.explanation.empty() && !part->explanation.empty()) all.explanation += '\n';
              all.explanation += part->explanation;
            }
            return all;
          }));
        });
    const Call first = call.next_round();
    for (std::size_t at = 0; at < finders_.size(); ++at) {
      finders_[at]->find(query, first.next_round(), [join, at](Result<FoundTasks> found) {
        join->arrive(at, attempt([&] { return Part(std::move(found).value()); }));
      });
    }
  }

 private:
  const std::vector<std::shared_ptr<TaskFinder>> finders_;
};

class NamedTasks final : public TaskFinder, public std::enable_shared_from_this<NamedTasks> {
 public:
  NamedTasks(std::shared_ptr<TaskFinder> all, std::map<std::string, RowSelection> rows)
      : all_(std::move(all)), rows_(std::move(rows)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    all_->find(query, call,
               [self = shared_from_this(), done = std::move(done)](Result<FoundTasks> found) {
                 done(attempt([&] {
                   found.value().tasks = self->choose(found.value().tasks);
                   return std::move(found).value();
                 }));
               });
  }

 private:
  std::vector<FileTask> choose(std::vector<FileTask>& tasks) const {
    std::unordered_map<std::string, FileTask*> by_name;
    for (FileTask& task : tasks) by_name.emplace(address_of(task.file.source().name()), &task);
    std::vector<FileTask> chosen;
    for (const auto& [name, rows] : rows_) {
      const auto task = by_name.find(name);
      if (task == by_name.end())
        fail(ErrorKind::invalid_argument, "the dataset has no file {}", quote(name));
      chosen.emplace_back(std::move(*task->second)).rows = rows;
    }
    return chosen;
  }

  const std::shared_ptr<TaskFinder> all_;
  const std::map<std::string, RowSelection> rows_;
};

/// A finder of the caller's own.
class AdaptedFinder final : public TaskFinder {
 public:
  explicit AdaptedFinder(std::shared_ptr<FileFinder> finder) : finder_(std::move(finder)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    // It may use the filter until it answers.
    const auto filter = std::make_shared<const Filter>(without_inner_tests(query.filter));
    finder_->find(*filter, call, [filter, done = std::move(done)](Result<FoundFiles> files) {
      done(attempt([&] {
        FoundTasks found{.call = files.value().call};
        for (DatasetFile& file : files.value().files) {
          found.tasks.push_back({.file = std::move(file.file),
                                 .constants = std::move(file.constants),
                                 .load_deletes = known_deletes(std::move(file.deleted_rows))});
        }
        return found;
      }));
    });
  }

 private:
  const std::shared_ptr<FileFinder> finder_;
};

/// Whether every row passes or none does, if the task's bounds tell.
std::optional<bool> judge(const FileTask& task, const Predicate& predicate) {
  for (const auto& [path, known] : task.bounds) {
    if (path != predicate.column()) continue;
    if (known.min && known.min == known.max && known.null_count == 0 && known.nan_count == 0)
      return predicate.matches(*known.min);
    if (!predicate.may_match(known)) return false;
    if (predicate.must_match(known)) return true;
  }
  return std::nullopt;
}

}  // namespace

struct LazyFile::State {
  std::shared_ptr<Source> source;
  OpenOptions options;
  ForkSafe<std::optional<File>> file;
};

LazyFile::LazyFile(std::shared_ptr<Source> source, OpenOptions options)
    : state_(std::make_shared<State>(std::move(source), std::move(options))) {}

LazyFile::LazyFile(File file)
    : state_(std::make_shared<State>(nullptr, OpenOptions(), std::optional(std::move(file)))) {}

void LazyFile::open(const Call& call, Callback<File> done) const {
  if (const std::optional<File> file = state_->file.load()) return done(*file);
  const auto open = [state = state_](const Call& shared, const Callback<File>& land) {
    if (const std::optional<File> file = state->file.load()) return land(*file);
    File::open_async(state->source, state->options, shared, [state, land](Result<File> opened) {
      const auto is_first = [](const auto& kept, auto&) { return !kept; };
      if (opened.ok()) state->file.store_if(opened.value(), is_first);
      land(std::move(opened));
    });
  };
  load_once<File>(state_, {}, call, open, std::move(done));
}

const Source& LazyFile::source() const {
  return state_->source ? *state_->source : *state_->file.load()->object()->source;
}

bool FileTask::may_match(const Filter& filter) const {
  return filter.may_match(
      [&](const Predicate& predicate) { return judge(*this, predicate).value_or(true); });
}

// A filter has no NOT, so both questions go through AND and OR alike.
bool FileTask::must_match(const Filter& filter) const {
  return filter.may_match(
      [&](const Predicate& predicate) { return judge(*this, predicate).value_or(false); });
}

Statistics statistics_of_constant(const Value& value) {
  if (value.is_null()) return {.null_count = 1, .nan_count = 0, .value_count = 1};
  if (compare(value, value) != 0) return {.null_count = 0, .nan_count = 1, .value_count = 1};
  return {.min = value, .max = value, .null_count = 0, .nan_count = 0};
}

LoadDeletes known_deletes(DeletedRows rows) {
  if (!rows) return nullptr;
  return [rows = std::move(rows)](const Call&, const Callback<DeletedRows>& done) { done(rows); };
}

bool is_lookup(const Filter& filter) {
  return !filter.may_match([](const Predicate& predicate) {
    const Predicate* of_key = test_of_key(predicate);
    return of_key == nullptr || !of_key->points();
  });
}

void add_tested_columns(const Filter& filter, std::vector<FieldPath>& columns) {
  if (filter.kind() == Filter::Kind::predicate) columns.push_back(filter.predicate().column());
  for (const Filter& child : filter.children()) add_tested_columns(child, columns);
}

std::shared_ptr<TaskFinder> listed_tasks(std::vector<FileTask> tasks) {
  return std::make_shared<ListedTasks>(std::move(tasks));
}

std::shared_ptr<TaskFinder> joined_tasks(std::vector<std::shared_ptr<TaskFinder>> finders) {
  return finders.size() == 1 ? finders.front() : std::make_shared<JoinedTasks>(std::move(finders));
}

std::shared_ptr<TaskFinder> tasks_by_name(std::shared_ptr<TaskFinder> all,
                                          std::map<std::string, RowSelection> rows) {
  return std::make_shared<NamedTasks>(std::move(all), std::move(rows));
}

Dataset dataset_of_tasks(Schema schema, std::shared_ptr<TaskFinder> finder,
                         DatasetOptions options) {
  return Dataset(std::make_shared<const Dataset::State>(
      std::make_shared<const Schema>(std::move(schema)), std::move(finder), std::move(options)));
}

Dataset::Dataset(Schema schema, std::shared_ptr<FileFinder> finder, DatasetOptions options)
    : Dataset(dataset_of_tasks(std::move(schema),
                               std::make_shared<AdaptedFinder>(std::move(finder)),
                               std::move(options))) {}

const Schema& Dataset::schema() const { return *state_->schema; }

std::string address_of(const std::string& file) {
  return file.find("://") == file.npos ? absolute_path(file) : file;
}

}  // namespace marquet
