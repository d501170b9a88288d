#include "scan/file_queue.hpp"

#include <algorithm>

#include "base/checked.hpp"

namespace marquet {
namespace {

constexpr std::size_t most_files_at_once = 256;
constexpr std::size_t most_files_on_caller = 2;

/// The first rows of a dataset are most likely in its first file, and the first matches in a few.
std::size_t first_reach(const Query& query) {
  if (!query.options.limit) return SIZE_MAX;
  return query.filter.kind() == Filter::Kind::always ? 1 : 4;
}

std::uint64_t count_tests(const Filter& filter) {
  std::uint64_t tests = filter.kind() == Filter::Kind::predicate ? 1 : 0;
  for (const Filter& child : filter.children()) tests += count_tests(child);
  return tests;
}

std::size_t files_within_budget(const Query& query) {
  const std::uint64_t bytes = bytes_a_file(query.filter);
  if (bytes == 0) return most_files_at_once;
  return std::clamp<std::uint64_t>(query.options.read_ahead_bytes / 4 / bytes, 2,
                                   most_files_at_once);
}

/// From numbers that pass over the deleted rows to those that count them.
RowSelection among_all(const RowSelection& live, std::span<const std::int64_t> deleted) {
  RowSelection rows;
  std::int64_t passed = 0;
  for (const RowRange range : live.ranges()) {
    for (std::int64_t row = range.begin; row < range.end; ++row) {
      while (passed < std::ssize(deleted) &&
             deleted[static_cast<std::size_t>(passed)] <= row + passed)
        ++passed;
      rows.add({row + passed, row + passed + 1});
    }
  }
  return rows;
}

bool has_shortcut(const Query& query) {
  const std::shared_ptr<Shortcut>& shortcut = query.dataset->single_file->handle()->shortcut;
  return shortcut && is_lookup(query.filter) && shortcut->exists() == true;
}

}  // namespace

std::uint64_t bytes_a_file(const Filter& filter) {
  constexpr std::uint64_t few = 64;
  const std::uint64_t tests = count_tests(filter);
  return tests <= few ? 0 : tests * (sizeof(ColumnTest) + 2 * sizeof(FileFilter));
}

void find_tasks(const RunContext& run, const TaskQuery& query,
                const std::function<void(FoundTasks)>& use) {
  const Dataset::State& dataset = *run.query->dataset;
  const auto on_found = [use, run, before = run.call.stats()](Result<FoundTasks> found) {
    run.resume([use, run, before, found = std::move(found)]() mutable {
      if (run.explanation)
        run.explanation->found(found.value().explanation, before, run.call.stats());
      use(std::move(found).value());
    });
  };
  const std::optional<File>& file = dataset.single_file;
  if (!file) return dataset.finder->find(query, run.call, on_found);
  if (has_shortcut(*run.query))
    return file->handle()->shortcut->find(*file, query, run.call, on_found);
  use({{{LazyFile(*file)}}, run.call});
}

void count_file(const Call& call, const FileTask& task, const File& file, bool is_lookup) {
  if (task.is_counted) return;
  if (is_lookup && !task.is_indexed) call.count(&Stats::files_unindexed);
  call.count(&Stats::file_bytes, file.metadata().file_bytes());
  call.count(&Stats::row_groups_total, file.metadata().row_groups().size());
}

FileQueue::FileQueue(RunContext run, std::optional<FoundTasks> tasks)
    : run_(std::move(run)),
      is_lookup_(is_lookup(run_.query->filter)),
      most_files_(files_within_budget(*run_.query)),
      reach_(first_reach(*run_.query)),
      allowed_(reach_) {
  if (tasks) add(std::move(*tasks));
}

void FileQueue::advance() {
  if (search_ == Search::unstarted) {
    search_ = Search::running;
    const bool asks = !run_.query->dataset->single_file || has_shortcut(*run_.query);
    find_tasks(run_, asks ? for_finder(run_.query) : TaskQuery(),
               [this](FoundTasks found) { add(std::move(found)); });
  }
  for (; allowed_ != 0 && past_listed_ < std::min(files_.size(), most_files_); --allowed_)
    open(files_[past_listed_++]);
  plan_opened();
}

void FileQueue::plan_opened() {
  for (; past_opened_ < past_listed_ && files_[past_opened_]->state != Entry::State::opening;
       ++past_opened_) {
    if (files_[past_opened_]->state == Entry::State::opened) plan(files_[past_opened_]);
  }
}

void FileQueue::reach_further() {
  if (allowed_ != 0 || past_listed_ != 0) return;
  reach_ *= 8;
  allowed_ = reach_ < most_files_ ? reach_ : SIZE_MAX;
}

std::optional<PlannedFile> FileQueue::pop() {
  if (past_opened_ == 0 || files_.front()->state != Entry::State::planned) return std::nullopt;
  // The files in flight share a round, so it is their savings together that must repay one more.
  const bool searches =
      std::ranges::any_of(files_.front()->result.groups,
                          [](const GroupPlan& group) { return group.saved_by_keys > 0; });
  if (searches && saved_by_keys_ <= 1 && unplanned_ != 0) return std::nullopt;
  PlannedFile file = std::move(files_.front()->result);
  const std::optional<Pruning> pruning = files_.front()->pruning;
  files_.pop_front();
  --past_listed_;
  --past_opened_;
  for (GroupPlan& group : file.groups) {
    if (group.saved_by_keys == 0 || saved_by_keys_ <= 1 || run_.query->dataset->single_file)
      continue;
    group.filter_first = group.known_dictionaries_first = true;
  }
  if (run_.explanation && pruning)
    run_.explanation->planned(*file.query->file, *pruning, file.groups);
  return file;
}

void FileQueue::add(FoundTasks found) {
  const std::optional<RowSelection>& rows = run_.query->rows;
  const auto is_counted = [this](const FileTask& task) {
    return task.num_rows && !(run_.query->numbers_live_rows && task.load_deletes);
  };
  const bool is_numbered = rows && std::ranges::all_of(found.tasks, is_counted);
  std::int64_t end = 0;
  for (FileTask& task : found.tasks) {
    std::optional<std::int64_t> first_row;
    if (is_numbered) {
      first_row = std::exchange(end, checked_add(end, *task.num_rows, "the number of rows"));
      if (!rows->overlaps({*first_row, end})) continue;
    }
    files_.push_back(std::make_shared<Entry>(
        Entry{.result = {.task = std::move(task), .call = found.call.next_round()},
              .first_row = first_row}));
  }
  if (files_.size() > most_files_on_caller) run_.call.keep_on_caller(false);
  search_ = Search::ended;
}

/// Whether the task itself tells how many of its rows count, but for those that are deleted.
bool FileQueue::count_unopened(const std::shared_ptr<Entry>& entry) {
  const Query& query = *run_.query;
  const FileTask& task = entry->result.task;
  if (!query.only_counts() || query.rows || !task.num_rows || task.rows ||
      !task.must_match(query.filter))
    return false;
  const auto count = [this, entry](const DeletedRows& deleted) {
    const std::int64_t rows = *entry->result.task.num_rows;
    entry->result.counted_rows = rows - deleted_among(deleted, rows);
    entry->state = Entry::State::planned;
    --unplanned_;
    plan_opened();
  };
  const auto loaded = [count, resume = run_.resume](Result<DeletedRows> rows) {
    resume([count, rows = std::move(rows)]() mutable { count(rows.value()); });
  };
  task.load_deletes ? task.load_deletes(entry->result.call, loaded) : loaded(DeletedRows());
  return true;
}

void FileQueue::open(const std::shared_ptr<Entry>& entry) {
  entry->state = Entry::State::opening;
  ++unplanned_;
  if (count_unopened(entry)) return;
  const FileTask& task = entry->result.task;
  const Call call = entry->result.call;

  const auto opened = [this, entry, resume = run_.resume](std::optional<Error> error) {
    resume([this, entry, error = std::move(error)] {
      if (error) throw Error(*error);
      const File& file = *entry->file;
      Call& own = entry->result.call;
      const bool fetched = own.next_round().round() != own.round();
      own =
          own.continuing({.rounds = fetched ? std::max<std::uint64_t>(file.stats().rounds, 1) : 0});
      if (entry->result.task.deletes_are_searched) own = after_every_round(own);
      count_file(own, entry->result.task, file, is_lookup_);
      entry->state = Entry::State::opened;
    });
  };
  // Each part fills a member of its own, which the strand reads only once both have come.
  const auto join = std::make_shared<Join>(task.load_deletes ? 2 : 1, opened);
  task.file.open(call, [entry, join](Result<File> file) {
    join->arrive(failure_of([&] { entry->file = std::move(file).value(); }));
  });
  if (!task.load_deletes) return;
  task.load_deletes(call, [entry, join](Result<DeletedRows> rows) {
    join->arrive(failure_of([&] { entry->deleted = std::move(rows).value(); }));
  });
}

void FileQueue::plan(const std::shared_ptr<Entry>& entry) {
  entry->state = Entry::State::planning;
  const File& file = *entry->file;
  const std::int64_t num_rows = file.metadata().num_rows();
  if (entry->first_row && num_rows != entry->result.task.num_rows) {
    fail(ErrorKind::corrupt, "{}: it has {} rows, but is listed with {}", file.name(), num_rows,
         *entry->result.task.num_rows);
  }
  const std::int64_t first_row = entry->first_row.value_or(next_row_);
  const std::int64_t numbered =
      num_rows - (run_.query->numbers_live_rows ? deleted_among(entry->deleted, num_rows) : 0);
  next_row_ = checked_add(first_row, numbered, "the number of rows");
  const auto handle = run_.explanation ? run_.explanation->watch(*file.handle()) : file.handle();
  if (handle->has_users_reader) run_.call.keep_on_caller(false);
  // Until it resumes, the entry is this job's alone.
  entry->result.call.post([this, entry, handle, first_row, numbered, query = run_.query,
                           probes = probes_, resume = run_.resume] {
    PlannedFile& planned = entry->result;
    std::shared_ptr<Planner> planner;
    std::vector<IndexRange> wanted;
    const std::optional<Error> error = failure_of([&] {
      const StopScope stoppable(planned.call);
      planned.call.check();
      FileQuery own = query->for_file(handle, planned.task, first_row);
      own.deleted_rows = std::move(entry->deleted);
      if (query->numbers_live_rows && own.deleted_rows)
        own.rows = among_all(own.rows->slice({0, numbered}), *own.deleted_rows);
      planned.query = std::make_shared<const FileQuery>(std::move(own));
      if (planned.task.ready_groups) {
        planned.groups = plan_ready_groups(*planned.query, *planned.task.ready_groups);
        return;
      }
      planner = std::make_shared<Planner>(planned.query, handle->object->source->cost(), probes);
      wanted = planner->advance();
    });
    resume([this, entry, handle, error, planner, wanted] {
      if (error) throw error->within(handle->name);
      if (planner) return drive(entry, planner, wanted);
      if (run_.explanation) run_.explanation->mapped(*handle, entry->result.groups);
      entry->state = Entry::State::planned;
      --unplanned_;
    });
  });
}

void FileQueue::take_groups(Entry& entry, Planner& planner) {
  PlannedFile& planned = entry.result;
  planned.groups = planner.take_groups();
  for (const GroupPlan& group : planned.groups) saved_by_keys_ += group.saved_by_keys;
  entry.pruning = planner.pruning();
  entry.state = Entry::State::planned;
  --unplanned_;
}

/// Takes the planner's result if it has one, and fetches what it asked for.
void FileQueue::drive(const std::shared_ptr<Entry>& entry, const std::shared_ptr<Planner>& planner,
                      std::vector<IndexRange> wanted) {
  PlannedFile& planned = entry->result;
  const std::shared_ptr<const File::Handle> handle = planned.query->file;
  if (run_.on_search && planner->has_to_search() &&
      !run_.on_search([=, this] { drive(entry, planner, wanted); })) {
    return;
  }
  const bool only_ahead = planner->done();
  if (only_ahead) {
    take_groups(*entry, *planner);
    if (wanted.empty()) return;
    ++fetching_ahead_;
  }
  const Call round = planned.call.next_round();
  if (!only_ahead) planned.call = round;
  const auto on_bytes = [=, this, resume = run_.resume](Result<std::vector<Buffer>> bytes) {
    Result<std::vector<IndexRange>> more = attempt([&] {
      const StopScope stoppable(round);
      planner->supply(bytes.value());
      return planner->advance();
    });
    resume([=, this, more = std::move(more)]() mutable {
      // This read has what it needs, and a later one will ask again for what did not come.
      if (only_ahead) {
        --fetching_ahead_;
        return;
      }
      if (!more.ok()) throw more.error().within(handle->name);
      drive(entry, planner, std::move(more).value());
    });
  };
  fetch_indexes(handle, std::move(wanted), round, on_bytes);
}

}  // namespace marquet
