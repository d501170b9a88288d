#include "scan/ordered_rows.hpp"

#include <numeric>
#include <ranges>

#include "filter/predicate.hpp"
#include "scan/top_search.hpp"
#include "sort/dictionaries.hpp"
#include "sort/sorter.hpp"

namespace marquet {

namespace {

// About what a row of a top search holds.
constexpr std::uint64_t bytes_a_winner = 256;

/// The sorter, which works off the strand, on one thing at a time.
struct WideSorter {
  WideSorter(const Query& wide, const Order& order, const Runtime& runtime)
      : schema(wide.schema),
        // Rows come in the order of their numbers, and the sorter is stable.
        sorter(schema, {order.sort_keys().begin(), order.sort_keys().end() - 2},
               wide.options.read_ahead_bytes, runtime),
        dictionaries(schema) {}

  std::optional<Batch> next() {
    if (!sorted) sorted = sorter.finish();
    std::optional<Batch> batch = sorted->next();
    if (batch) dictionaries.restore(*batch);
    return batch;
  }

  const Schema schema;
  Sorter sorter;
  KeptDictionaries dictionaries;
  std::unique_ptr<BatchReader> sorted;
};

class OrderedRows final : public Stage<Batch> {
 public:
  explicit OrderedRows(RunContext run)
      : run_(std::move(run)),
        order_(*run_.query->ordering),
        left_(run_.query->options.limit.value_or(INT64_MAX)) {
    const Query& query = *run_.query;
    Query wide = query;
    wide.ordering = nullptr;
    wide.options.limit.reset();
    wide.options.read_ahead_bytes /= 2;
    if (order_.start())
      wide.filter = both_filters(order_.within(Order::End::first, *order_.start()), wide.filter);
    wide.columns = order_.columns();
    wide.schema = order_.schema();
    for (std::size_t at = 0; at < query.columns.size(); ++at) {
      const Field& field = query.schema.fields[at];
      const auto key = std::ranges::find(order_.columns(), query.columns[at]);
      const bool is_key = key != order_.columns().end() && !field.type.dictionary;
      places_.push_back(is_key ? static_cast<std::size_t>(key - order_.columns().begin())
                               : wide.columns.size());
      if (is_key) continue;
      wide.columns.push_back(query.columns[at]);
      wide.schema.fields.push_back({"", field.type, field.nullable});
    }
    wide_ = std::make_shared<const Query>(std::move(wide));
    sorter_ = std::make_shared<WideSorter>(*wide_, order_, run_.call.runtime());
  }

  void advance() override {
    if (state_ == State::unstarted) start();
    if (state_ == State::searching) {
      search_->advance();
      if (search_->finished()) search_->gave_up() ? sort_what_is_left() : read_winners();
    }
    if (state_ == State::filling) fill();
    if (state_ == State::draining && !is_sorter_busy_ && !ready_) drain();
  }

  std::optional<Batch> pop() override { return std::exchange(ready_, std::nullopt); }
  bool finished() const override { return state_ == State::ended && !ready_; }

 private:
  enum class State : std::uint8_t {
    unstarted,
    finding,    ///< The tasks are on their way.
    searching,  ///< For the winners. Passed over if every row is to be sorted.
    filling,    ///< The sorter gets wide rows.
    draining,   ///< It gives them back.
    ended,
  };

  void start() {
    if (left_ == 0) return end();
    state_ = State::finding;
    const std::optional<File>& file = wide_->dataset->single_file;
    const std::shared_ptr<Shortcut> shortcut = file ? file->handle()->shortcut : nullptr;
    if (!shortcut || shortcut->exists() || !is_lookup(wide_->filter)) return find();
    // Where looking costs a round, it goes on beside this read, for the sake of the next.
    const bool waits = shortcut->is_worth_waiting_for();
    shortcut->look(run_.call, [this, waits, resume = run_.resume](const std::optional<Error>&) {
      if (waits) resume([this] { find(); });
    });
    if (!waits) find();
  }

  void find() {
    TaskQuery told = for_finder(wide_);
    for (std::size_t key = 0; key < order_.size(); ++key) {
      if (const FieldPath* field = order_.field_of(key)) told.bounded.push_back(*field);
    }
    find_tasks(with_query(*wide_), told, [this](FoundTasks found) { use_tasks(std::move(found)); });
  }

  RunContext with_query(Query query) const {
    RunContext run = run_;
    run.query = std::make_shared<const Query>(std::move(query));
    return run;
  }

  /// The read of some of the wide columns.
  Query part_of_wide(std::size_t begin, std::size_t end) const {
    Query query = *wide_;
    const auto keep = [&](auto& all) {
      all.resize(end);
      all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(begin));
    };
    keep(query.columns);
    keep(query.schema.fields);
    return query;
  }

  void use_tasks(FoundTasks found) {
    for (FileTask& task : found.tasks) {
      task.number = std::ssize(identities_);
      identities_.push_back(identity_of(task, *wide_->dataset));
    }
    std::optional<Place> after = order_.start_among(identities_, tied_files_);
    if (after) after_ = order_.encode(*after);
    // Rows are numbered through every file, so then none may be passed over.
    if (wide_->rows ||
        std::cmp_greater(left_, run_.query->options.read_ahead_bytes / bytes_a_winner)) {
      pipeline_.emplace(with_query(*wide_), std::move(found));
      state_ = State::filling;
      return;
    }
    tasks_.assign(std::move_iterator(found.tasks.begin()), std::move_iterator(found.tasks.end()));
    // One more row tells whether the last lies inside a tie.
    search_.emplace(with_query(part_of_wide(0, order_.columns().size())), run_.query->ordering,
                    tasks_, static_cast<std::size_t>(left_) + 1, std::move(after),
                    run_.query->filter.kind() != Filter::Kind::always);
    state_ = State::searching;
  }

  void sort_what_is_left() {
    search_.reset();
    FoundTasks left{.call = after_every_round(run_.call)};
    for (std::optional<FileTask>& task : std::exchange(tasks_, {})) {
      if (task) left.tasks.push_back(std::move(*task));
    }
    pipeline_.emplace(with_query(*wide_), std::move(left));
    state_ = State::filling;
  }

  void read_winners() {
    after_.clear();
    const Batch& found = search_->rows();
    if (run_.explanation) run_.explanation->ordered(search_->explanation());
    if (found.num_rows == 0) return end();
    if (std::cmp_greater(found.num_rows, left_)) next_ = order_.place_of(found, found.num_rows - 1);
    const auto number_of = [&](std::uint32_t row) {
      return std::pair(found.columns[order_.size()].values.as<std::size_t>()[row],
                       found.columns[order_.size() + 1].values.as<std::int64_t>()[row]);
    };
    std::vector<std::uint32_t> rows(found.num_rows - (next_ ? 1 : 0));
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, number_of);
    winners_ = take(found, order_.schema(), rows);

    FoundTasks chosen{.call = after_every_round(run_.call)};
    for (const std::uint32_t winner : rows) {
      const auto [number, row] = number_of(winner);
      if (std::optional<FileTask> task = std::exchange(tasks_[number], std::nullopt)) {
        task->rows.emplace();
        task->load_deletes = nullptr;
        task->deletes_are_searched = false;
        chosen.tasks.push_back(std::move(*task));
      }
      chosen.tasks.back().rows->add({row, row + 1});
    }
    search_.reset();
    Query others = part_of_wide(order_.columns().size(), wide_->columns.size());
    others.filter = {};
    pipeline_.emplace(with_query(std::move(others)), std::move(chosen));
    state_ = State::filling;
  }

  void fill() {
    pipeline_->advance();
    if (is_sorter_busy_) return;
    std::optional<Batch> batch = pipeline_->pop();
    if (!batch) {
      if (pipeline_->finished()) state_ = State::draining;
      return;
    }
    pipeline_->advance();
    if (winners_) {
      const Batch keys = slice(*winners_, order_.schema(), winners_read_, batch->num_rows);
      winners_read_ += batch->num_rows;
      batch->columns.insert(batch->columns.begin(), keys.columns.begin(), keys.columns.end());
    }
    ask_sorter(
        [rows = std::move(*batch), order = run_.query->ordering, after = after_](WideSorter& wide) {
          wide.dictionaries.note(rows);
          wide.sorter.add(after.empty() ? rows
                                        : take(rows, wide.schema,
                                               Order::between(order->encode(rows), after, "")));
          return std::optional<Batch>();
        });
  }

  void drain() {
    ask_sorter([](WideSorter& wide) { return wide.next(); });
  }

  void ask_sorter(std::function<std::optional<Batch>(WideSorter&)> job) {
    is_sorter_busy_ = true;
    run_.call.post(
        [this, job = std::move(job), sorter = sorter_, call = run_.call, resume = run_.resume] {
          Result<std::optional<Batch>> result = attempt([&] {
            const StopScope stoppable(call);
            call.check();
            return job(*sorter);
          });
          resume([this, result = std::move(result)]() mutable {
            is_sorter_busy_ = false;
            const std::optional<Batch> sorted = std::move(result).value();
            if (state_ == State::draining) sorted ? give(*sorted) : end();
          });
        });
  }

  void give(const Batch& sorted) {
    const std::size_t rows =
        std::min<std::size_t>(sorted.num_rows, static_cast<std::size_t>(left_));
    left_ -= static_cast<std::int64_t>(rows);
    if (rows < sorted.num_rows) next_ = order_.place_of(sorted, rows);
    if (rows != 0) {
      note_last(sorted, rows);
      const Batch wanted = slice(sorted, wide_->schema, 0, rows);
      ready_.emplace(rows);
      for (const std::size_t place : places_) ready_->columns.push_back(wanted.columns[place]);
    }
    if (left_ == 0 && next_) end();
  }

  /// Keeps the last of the first `rows`, and the files of the rows that tie with it.
  void note_last(const Batch& sorted, std::size_t rows) {
    Place last = order_.place_of(sorted, rows - 1);
    const std::optional<Place>& before = last_ ? last_ : order_.start();
    if (!before || order_.compare_keys(*before, last) != 0) tied_files_.clear();
    const auto numbers = std::views::iota(std::size_t{0}, rows);
    const auto tied = std::ranges::partition_point(numbers, [&](std::size_t row) {
      return order_.compare_keys(order_.place_of(sorted, row), last) != 0;
    });
    for (std::size_t row = *tied; row < rows; ++row) {
      const std::uint32_t mark =
          identities_[sorted.columns[order_.size()].values.as<std::size_t>()[row]].mark;
      if (tied_files_.empty() || tied_files_.back() != mark) tied_files_.push_back(mark);
    }
    last_ = std::move(last);
  }

  void end() {
    run_.runs->cursor.store(last_ ? order_.cursor(*last_, next_, identities_, tied_files_) : "");
    state_ = State::ended;
  }

  const RunContext run_;
  const Order& order_;
  std::shared_ptr<const Query> wide_;
  std::vector<std::size_t> places_;  // Of the read's columns, among the wide ones.
  State state_ = State::unstarted;

  std::vector<TaskIdentity> identities_;
  std::vector<std::uint32_t> tied_files_;  // As in `Cursor`, but all of them.
  std::vector<std::optional<FileTask>> tasks_;
  std::optional<TopSearch> search_;
  std::optional<Batch> winners_;  // Their key rows, in the order of their numbers.
  std::size_t winners_read_ = 0;
  std::string
      after_;  // The bytes of the cursor's row, where no search has left out those before it.

  std::optional<Pipeline> pipeline_;
  std::shared_ptr<WideSorter> sorter_;
  bool is_sorter_busy_ = false;
  std::optional<Batch> ready_;
  std::int64_t left_;
  std::optional<Place> last_;
  std::optional<Place> next_;
};

}  // namespace

std::unique_ptr<Stage<Batch>> ordered_rows(const RunContext& run) {
  return std::make_unique<OrderedRows>(run);
}

}  // namespace marquet
