#include "scan/file_queue.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "read/fetch/fetch.hpp"

namespace marquet {
namespace {

constexpr std::size_t most_files_at_once = 256;

/// The first rows of a dataset are most likely in its first file.
bool wants_first_rows(const Query& query) {
  return query.options.limit && query.filter.kind() == Filter::Kind::always;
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

}  // namespace

std::uint64_t bytes_a_file(const Filter& filter) {
  constexpr std::uint64_t few = 64;
  const std::uint64_t tests = count_tests(filter);
  return tests <= few ? 0 : tests * (sizeof(ColumnTest) + 2 * sizeof(FileFilter));
}

FileQueue::FileQueue(RunContext run)
    : run_(std::move(run)),
      is_lookup_(is_lookup(run_.query->filter)),
      most_files_(files_within_budget(*run_.query)),
      files_at_once_(wants_first_rows(*run_.query) ? 1 : most_files_) {}

void FileQueue::advance() {
  if (search_ == Search::unstarted) find();
  while (past_listed_ < std::min(files_.size(), files_at_once_)) open(files_[past_listed_++]);
  while (past_opened_ < past_listed_ && files_[past_opened_]->state == Entry::State::opened) {
    plan(files_[past_opened_++]);
  }
}

void FileQueue::reach_further() { files_at_once_ = std::min(files_at_once_ * 2, most_files_); }

std::optional<PlannedFile> FileQueue::pop() {
  if (files_.empty() || files_.front()->state != Entry::State::planned) return std::nullopt;
  PlannedFile file = std::move(files_.front()->result);
  files_.pop_front();
  --past_listed_;
  --past_opened_;
  return file;
}

void FileQueue::find() {
  search_ = Search::running;
  const Dataset::State& dataset = *run_.query->dataset;
  const std::optional<File>& file = dataset.single_file;
  Shortcut* const shortcut = file && is_lookup_ ? file->handle()->shortcut.get() : nullptr;
  if (file && (shortcut == nullptr || shortcut->exists() != true))
    return add({{{LazyFile(*file)}}, run_.call});

  const auto on_found = [this, resume = run_.resume, query = run_.query,
                         before = run_.call.stats()](Result<FoundTasks> found) {
    resume([this, before, found = std::move(found)]() mutable {
      if (run_.explanation)
        run_.explanation->found(found.value().explanation, before, run_.call.stats());
      add(std::move(found).value());
    });
  };
  if (file) return shortcut->find(*file, for_finder(run_.query), run_.call, on_found);
  dataset.finder->find(for_finder(run_.query), run_.call, on_found);
}

void FileQueue::add(FoundTasks found) {
  const std::optional<RowSelection>& rows = run_.query->rows;
  const auto is_counted = [](const FileTask& task) { return task.num_rows.has_value(); };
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
  search_ = Search::ended;
}

void FileQueue::open(const std::shared_ptr<Entry>& entry) {
  entry->state = Entry::State::opening;
  const FileTask& task = entry->result.task;
  const Call call = entry->result.call;
  if (is_lookup_ && !task.is_indexed) call.count(&Stats::files_unindexed);
  const auto opened = [entry, resume = run_.resume](std::optional<Error> error) {
    resume([entry, error = std::move(error)] {
      if (error) throw Error(*error);
      const File& file = *entry->file;
      Call& own = entry->result.call;
      const bool fetched = own.next_round().round() != own.round();
      own =
          own.continuing({.rounds = fetched ? std::max<std::uint64_t>(file.stats().rounds, 1) : 0});
      own.count(&Stats::file_bytes, file.metadata().file_bytes());
      own.count(&Stats::row_groups_total, file.metadata().row_groups().size());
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
  next_row_ = checked_add(first_row, num_rows, "the number of rows");
  const auto handle = run_.explanation ? run_.explanation->watch(*file.handle()) : file.handle();
  // Until it resumes, the entry is this job's alone.
  entry->result.call.post([this, entry, handle, first_row, query = run_.query, probes = probes_,
                           resume = run_.resume] {
    PlannedFile& planned = entry->result;
    std::shared_ptr<Planner> planner;
    std::vector<ByteRange> wanted;
    const std::optional<Error> error = failure_of([&] {
      const StopScope stoppable(planned.call);
      planned.call.check();
      FileQuery own = query->for_file(handle, planned.task, first_row);
      own.deleted_rows = std::move(entry->deleted);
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
    });
  });
}

/// Takes the planner's result if it has one, and fetches what it asked for.
void FileQueue::drive(const std::shared_ptr<Entry>& entry, const std::shared_ptr<Planner>& planner,
                      std::vector<ByteRange> wanted) {
  PlannedFile& planned = entry->result;
  const std::shared_ptr<const File::Handle> handle = planned.query->file;
  if (run_.on_search && planner->has_to_search()) run_.on_search();
  const bool only_ahead = planner->done();
  if (only_ahead) {
    planned.groups = planner->take_groups();
    if (run_.explanation) run_.explanation->planned(*handle, planner->pruning(), planned.groups);
    entry->state = Entry::State::planned;
    if (wanted.empty()) return;
    ++fetching_ahead_;
  }
  const Call round = planned.call.next_round();
  if (!only_ahead) planned.call = round;
  const auto on_bytes = [=, this, resume = run_.resume](Result<std::vector<Buffer>> bytes) {
    Result<std::vector<ByteRange>> more = attempt([&] {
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
  fetch_all(handle->object, std::move(wanted), round, on_bytes);
}

}  // namespace marquet
