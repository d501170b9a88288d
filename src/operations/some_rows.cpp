// The last rows of a scan, and a sample of them. Both first settle where their rows are: from the
// files' row counts if every row counts, and otherwise by a scan that gives only the places of the
// rows that pass the filter and are not deleted. Then they read those places and nothing else.

#include <algorithm>
#include <deque>
#include <random>
#include <set>

#include "base/checked.hpp"
#include "base/fail.hpp"
#include "format/keys/footer_keys.hpp"
#include "marquet/explore.hpp"
#include "operations/scan_tasks.hpp"
#include "table/unique.hpp"

namespace marquet {

namespace {

/// A row, by its task and its number in that task's file.
using RowPlace = std::pair<std::size_t, std::int64_t>;

struct Stretch {
  std::size_t task = 0;
  RowRange rows;
};

void add_row(std::deque<Stretch>& stretches, RowPlace place) {
  const auto [task, row] = place;
  if (stretches.empty() || stretches.back().task != task || stretches.back().rows.end != row) {
    stretches.push_back({task, {row, row}});
  }
  ++stretches.back().rows.end;
}

/// The files of a scan, of which any stretches can be searched for its rows, or read.
class RowSearch {
 public:
  RowSearch(const Scan& scan, std::string_view what, std::int64_t count)
      : query_(Scan::Plan::of(scan).query),
        cost_(query_->dataset->options.opening.value_or(Stats())) {
    const ReadOptions& options = query_->options;
    if (count < 0) fail(ErrorKind::invalid_argument, "{} cannot have {} rows", what, count);
    if (query_->rows || options.row_groups.items || options.limit || !options.after.empty()) {
      fail(ErrorKind::invalid_argument,
           "{} does not go with take, rows, row_groups, limit or after", what);
    }
    ScanTasks found = tasks_of(*query_->dataset, {.filter = query_->filter}, options.timeout);
    tasks_ = std::move(found.tasks);
    for (std::size_t at = 0; at < tasks_.size(); ++at)
      tasks_[at].number = static_cast<std::int64_t>(at);
    add_cost(found.cost);
  }

  const std::vector<FileTask>& tasks() const { return tasks_; }
  bool has_filter() const { return query_->filter.kind() != Filter::Kind::always; }

  /// Whether each file is known to count whole, so that rows can be picked unseen.
  bool all_rows_count() const {
    return std::ranges::all_of(tasks_, [&](const FileTask& task) {
      return task.num_rows && !task.rows && !task.load_deletes && task.must_match(query_->filter);
    });
  }

  /// Visits the rows of the scan that lie in `stretches`, in order.
  template <typename Visit>
  void search(const std::deque<Stretch>& stretches, const Visit& visit) {
    Query query = within(stretches).without_columns();
    query.options.explain = false;
    query.columns = {{OutputColumn::Origin::task_number}, {OutputColumn::Origin::row_number}};
    query.schema = {{{"task", {TypeId::int64}, false}, {"row", {TypeId::int64}, false}}};
    const Scan scan(std::make_shared<Scan::Plan>(std::move(query)));
    for (const auto reader = scan.start(); const std::optional<Batch> batch = reader->next();) {
      const auto* task = batch->columns[0].values.as<std::int64_t>();
      const auto* row = batch->columns[1].values.as<std::int64_t>();
      for (std::size_t at = 0; at < batch->num_rows; ++at) visit(RowPlace(task[at], row[at]));
    }
    add_cost(scan.stats());
  }

  /// The scan of `stretches`, all of whose rows are known to count.
  Scan read(const std::deque<Stretch>& stretches) {
    for (FileTask& task : tasks_) task.load_deletes = nullptr;
    Query query = within(stretches, cost_);
    query.filter = Filter();
    return Scan(std::make_shared<Scan::Plan>(std::move(query)));
  }

 private:
  Query within(const std::deque<Stretch>& stretches,
               std::optional<Stats> opening = std::nullopt) const {
    Dataset::State dataset = *query_->dataset;
    dataset.options.opening = opening;
    std::vector<FileTask> tasks;
    for (auto stretch = stretches.begin(); stretch != stretches.end();) {
      const std::size_t number = stretch->task;
      RowSelection rows;
      for (; stretch != stretches.end() && stretch->task == number; ++stretch)
        rows.add(stretch->rows);
      FileTask& task = tasks.emplace_back(tasks_[number]);
      task.rows = task.rows ? task.rows->intersect(rows) : std::move(rows);
    }
    Query query = *query_;
    if (dataset.single_file) {
      query.rows = tasks.empty() ? RowSelection() : *tasks.front().rows;
    } else {
      dataset.finder = listed_tasks(std::move(tasks));
    }
    query.dataset = std::make_shared<const Dataset::State>(std::move(dataset));
    query.schema.metadata = derived_keys(query.schema, query.schema.fields, RowChange::choice);
    return query;
  }

  void add_cost(const Stats& step) {
    for (const Stats::Counter counter : {&Stats::requests, &Stats::rounds, &Stats::bytes_fetched,
                                         &Stats::cache_hits, &Stats::retries, &Stats::hedges}) {
      cost_.*counter += step.*counter;
    }
  }

  const std::shared_ptr<const Query> query_;
  std::vector<FileTask> tasks_;
  Stats cost_;
};

/// Past the end of any file.
constexpr std::int64_t unknown_end = std::int64_t{1} << 60;

/// Cuts the files into windows, from their end backwards.
class Backwards {
 public:
  explicit Backwards(const std::vector<FileTask>& tasks) : tasks_(tasks), task_(tasks.size()) {}

  /// The next `rows` of them. A file of unknown length comes whole. Empty at the start.
  std::deque<Stretch> next(std::int64_t rows) {
    std::deque<Stretch> window;
    while (rows > 0 && (end_ != 0 || task_ != 0)) {
      if (end_ == 0) end_ = tasks_[--task_].num_rows.value_or(unknown_end);
      const std::int64_t taken = end_ == unknown_end ? end_ : std::min(rows, end_);
      if (taken != 0) window.push_front({task_, {end_ - taken, end_}});
      end_ -= taken;
      rows -= taken;
    }
    return window;
  }

 private:
  const std::vector<FileTask>& tasks_;
  std::size_t task_;
  std::int64_t end_ = 0;  // Of the rows of `task_` that are left.
};

/// The standard's distributions differ between libraries, and a seed should not.
std::uint64_t draw_below(std::mt19937_64& random, std::uint64_t bound) {
  const std::uint64_t uneven = -bound % bound;
  std::uint64_t drawn = random();
  while (drawn < uneven) drawn = random();
  return drawn % bound;
}

/// Floyd's algorithm, on the rows' numbers through all the files.
std::vector<RowPlace> draw_by_number(const std::vector<FileTask>& tasks, std::int64_t total,
                                     std::int64_t count, std::mt19937_64& random) {
  std::set<std::int64_t> numbers;
  for (std::int64_t last = total - count; last < total; ++last) {
    const auto drawn = static_cast<std::int64_t>(draw_below(random, last + 1));
    if (!numbers.insert(drawn).second) numbers.insert(last);
  }
  std::vector<RowPlace> places;
  std::size_t task = 0;
  std::int64_t first = 0;
  for (const std::int64_t number : numbers) {
    while (number - first >= tasks[task].num_rows.value()) first += tasks[task++].num_rows.value();
    places.emplace_back(task, number - first);
  }
  return places;
}

/// A reservoir, over the rows that a search finds.
std::vector<RowPlace> draw_by_search(RowSearch& search, const std::deque<Stretch>& all,
                                     std::size_t count, std::mt19937_64& random) {
  std::vector<RowPlace> places;
  std::uint64_t seen = 0;
  search.search(all, [&](RowPlace place) {
    if (++seen <= count) return places.push_back(place);
    if (const std::uint64_t slot = draw_below(random, seen); slot < count) places[slot] = place;
  });
  std::ranges::sort(places);
  return places;
}

}  // namespace

Scan last_rows(const Scan& scan, std::int64_t count) {
  if (Scan::Plan::of(scan).query->ordering) {
    fail(ErrorKind::invalid_argument,
         "a tail does not go with order_by (reverse the order, and give a limit)");
  }
  RowSearch search(scan, "a tail", count);
  Backwards files(search.tasks());
  if (search.all_rows_count()) return search.read(files.next(count));
  // Each window is eight times the last, so even a search of everything takes few rounds.
  constexpr std::int64_t about_a_page = 8192;
  std::int64_t reach = search.has_filter() ? std::max(count, about_a_page) : count;
  std::deque<Stretch> last;
  for (std::deque<Stretch> window; count != 0 && !(window = files.next(reach)).empty();) {
    std::deque<Stretch> found;
    std::int64_t held = 0;
    search.search(window, [&](RowPlace place) {
      add_row(found, place);
      if (held < count) {
        ++held;
      } else if (RowRange& oldest = found.front().rows; ++oldest.begin == oldest.end) {
        found.pop_front();
      }
    });
    last.insert(last.begin(), found.begin(), found.end());
    count -= held;
    reach = std::min(reach, unknown_end / 8) * 8;
  }
  return search.read(last);
}

Scan sample_rows(const Scan& scan, std::int64_t count, std::optional<std::uint64_t> seed) {
  RowSearch search(scan, "a sample", count);
  if (count == 0) return search.read({});
  std::deque<Stretch> all;
  for (const FileTask& task : search.tasks()) {
    if (task.num_rows != 0)
      all.push_back(
          {static_cast<std::size_t>(task.number), {0, task.num_rows.value_or(unknown_end)}});
  }
  std::mt19937_64 random(seed ? *seed : random_id());
  std::vector<RowPlace> places;
  if (search.all_rows_count()) {
    std::int64_t total = 0;
    for (const Stretch& file : all) total = checked_add(total, file.rows.end, "the number of rows");
    if (count >= total) return search.read(all);
    places = draw_by_number(search.tasks(), total, count, random);
  } else {
    places = draw_by_search(search, all, count, random);
  }
  std::deque<Stretch> chosen;
  for (const RowPlace& place : places) add_row(chosen, place);
  return search.read(chosen);
}

}  // namespace marquet
