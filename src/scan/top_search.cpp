#include "scan/top_search.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "filter/predicate.hpp"

namespace marquet {

namespace {

// Each file of a wave holds its footer until the wave ends.
constexpr std::size_t most_files_a_wave = 1024;
constexpr double most_growth = 16;
constexpr std::uint64_t least_budget = 1 << 20;

std::uint64_t bytes_of_rows(const sorting::KeyBytes& keys, std::span<const std::uint32_t> rows) {
  std::uint64_t bytes = 0;
  for (const std::uint32_t row : rows) bytes += keys[row].size();
  return bytes;
}

/// Sorts the numbers of the first `count` rows, and drops the others.
void keep_first(std::vector<std::uint32_t>& rows, const sorting::KeyBytes& keys,
                std::size_t count) {
  const auto bytes = [&](std::uint32_t row) { return keys[row]; };
  if (rows.size() > count) {
    std::ranges::nth_element(rows, rows.begin() + static_cast<std::ptrdiff_t>(count), {}, bytes);
    rows.resize(count);
  }
  std::ranges::sort(rows, {}, bytes);
}

}  // namespace

void FirstRows::add(const Batch& rows) {
  const sorting::KeyBytes keys = order_.encode(rows);
  std::vector<std::uint32_t> kept = Order::between(keys, after_, last_);
  if (kept.empty()) return;
  keep_first(kept, keys, count_);
  batches_.push_back(take(rows, order_.schema(), kept));
  unsorted_ += kept.size();
  key_bytes_ += bytes_of_rows(keys, kept);
  if (unsorted_ >= count_) this->rows();
}

const Batch& FirstRows::rows() {
  if (batches_.empty()) batches_.emplace_back();
  if (std::exchange(unsorted_, 0) == 0) return batches_.front();
  std::erase_if(batches_, [](const Batch& batch) { return batch.num_rows == 0; });
  const Batch all = concatenate(batches_, order_.schema());
  const sorting::KeyBytes keys = order_.encode(all);
  std::vector<std::uint32_t> kept(all.num_rows);
  std::iota(kept.begin(), kept.end(), 0);
  keep_first(kept, keys, count_);
  if (kept.size() == count_) last_ = keys[kept.back()];
  batches_ = {take(all, order_.schema(), kept)};
  key_bytes_ = bytes_of_rows(keys, kept);
  return batches_.front();
}

TopSearch::TopSearch(RunContext run, std::shared_ptr<const Order> order,
                     std::vector<std::optional<FileTask>>& tasks, std::size_t count,
                     std::optional<Place> after, bool is_filtered)
    : run_(std::move(run)),
      order_(std::move(order)),
      tasks_(tasks),
      count_(count),
      after_(std::move(after)),
      is_filtered_(is_filtered),
      found_(*order_, count, after_ ? order_->encode(*after_) : "") {
  for (const std::optional<FileTask>& task : tasks_)
    unread_.push_back(stretch_of_file(*order_, *task));
}

void TopSearch::advance() {
  while (true) {
    switch (state_) {
      case State::between_waves: start_wave(); break;
      case State::opened:
        take_apart_those(Stretch::Kind::row_group, State::splitting, State::split);
        break;
      case State::split: read(); break;
      case State::reading:
        for (pipeline_->advance(); const std::optional<Batch> batch = pipeline_->pop();
             pipeline_->advance()) {
          if (!gave_up_) found_.add(*batch);
          gave_up_ =
              found_.memory_bytes() > std::max(run_.query->options.read_ahead_bytes, least_budget);
        }
        if (!pipeline_->finished()) return;
        pipeline_.reset();
        state_ = State::between_waves;
        break;
      case State::opening:
      case State::splitting:
      case State::finished: return;
    }
  }
}

void TopSearch::start_wave() {
  if (gave_up_) {
    state_ = State::finished;
    return;
  }
  if (rows().num_rows == count_) last_ = order_->place_of(rows(), count_ - 1);
  weed();
  release_tasks();
  if (unread_.empty()) {
    state_ = State::finished;
    return;
  }
  size_wave();
  take_apart_those(Stretch::Kind::file, State::opening, State::opened);
}

/// Drops the stretches that cannot have one of the rows, and puts the others in order.
void TopSearch::weed() {
  std::erase_if(unread_, [this](const Stretch& each) {
    return (after_ && order_->compare(each.last, *after_) <= 0) ||
           (last_ && order_->compare(each.first, *last_) > 0);
  });
  std::ranges::sort(unread_, [this](const Stretch& left, const Stretch& right) {
    return order_->compare(left.first, right.first) < 0;
  });
}

void TopSearch::size_wave() {
  const auto found = static_cast<double>(rows().num_rows);
  const auto read = static_cast<double>(rows_read_);
  const double lacking = static_cast<double>(count_) - found;
  if (++waves_ == 1 || rows_read_ == 0) {
    // What share of the rows pass a filter is not known yet, and this wave is to find that out.
    wave_rows_ = std::max(lacking * (is_filtered_ ? 64 : 1), wave_rows_ * most_growth);
  } else if (lacking == 0) {
    // The bounds overlap, so whatever is left may have to be read.
    wave_rows_ = read * most_growth;
    wave_stretches_ = std::max<std::size_t>(wave_stretches_ * 4, 16);
  } else {
    // Matches come by chance, and each wave that falls short allows more for that.
    const double margin = static_cast<double>(waves_ - 1) * std::sqrt(lacking);
    wave_rows_ = read * std::min((lacking + margin) / std::max(found, 0.5), most_growth);
  }
}

/// Takes the stretches of one wave out of `unread_`, which is in order.
std::vector<Stretch> TopSearch::take_front(bool with_files) {
  std::vector<Stretch> front;
  std::vector<Stretch> rest;
  double rows = 0;
  std::size_t files = 0;
  for (Stretch& each : unread_) {
    const bool is_file = each.kind == Stretch::Kind::file;
    // Nothing can be said of the first rows while a file with no bounds is unopened.
    const bool is_unbounded = is_file && !Order::is_bounded(each.first);
    const bool has_room = rows < wave_rows_ || front.size() < wave_stretches_ || is_unbounded;
    const bool is_taken = has_room && (!is_file || (with_files && files++ < most_files_a_wave));
    if (is_taken) rows += static_cast<double>(each.count);
    (is_taken ? front : rest).push_back(std::move(each));
  }
  unread_ = std::move(rest);
  return front;
}

void TopSearch::take_apart_those(Stretch::Kind kind, State meanwhile, State then) {
  struct Work {
    std::vector<std::pair<Stretch, FileTask>> wholes;
    std::vector<std::vector<Stretch>> parts;
  };
  const auto work = std::make_shared<Work>();
  for (Stretch& each : take_front(kind == Stretch::Kind::file)) {
    // Once there is a last row, it is a filter that rules out pages as well as this could.
    const bool is_worth_it =
        kind == Stretch::Kind::file || (!last_ && static_cast<double>(each.count) > 2 * wave_rows_);
    if (each.kind != kind || !is_worth_it) {
      unread_.push_back(std::move(each));
      continue;
    }
    FileTask& task = *tasks_[each.task()];
    work->wholes.emplace_back(std::move(each), task);
    files_opened_ += std::exchange(task.is_counted, true) ? 0 : 1;
  }
  work->parts.resize(work->wholes.size());
  if (work->wholes.empty()) {
    weed();
    state_ = then;
    return;
  }
  state_ = meanwhile;
  const Call call = after_every_round(run_.call);
  const auto step = [work, call, order = order_, keys = run_.query, explanation = run_.explanation](
                        std::size_t at, const Done& done) {
    take_apart(work->wholes[at].first, work->wholes[at].second, order, keys, explanation,
               call.next_round(), [work, at, done](Result<std::vector<Stretch>> parts) {
                 done(failure_of([&] { work->parts[at] = std::move(parts).value(); }));
               });
  };
  for_each(call, work->wholes.size(), most_files_a_wave, step,
           [this, work, then, resume = run_.resume](const std::optional<Error>& error) {
             resume([this, work, then, error] {
               if (error) throw Error(*error);
               for (std::vector<Stretch>& parts : work->parts)
                 std::ranges::move(parts, std::back_inserter(unread_));
               weed();
               state_ = then;
             });
           });
}

void TopSearch::read() {
  std::map<std::size_t, std::vector<RowRange>> ranges;
  for (const Stretch& each : take_front(false)) {
    ranges[each.task()].push_back(each.rows);
    rows_read_ += each.count;
  }
  FoundTasks found{.call = after_every_round(run_.call)};
  for (auto& [number, own] : ranges) {
    FileTask& task = found.tasks.emplace_back(*tasks_[number]);
    files_opened_ += std::exchange(tasks_[number]->is_counted, true) ? 0 : 1;
    const RowSelection rows = RowSelection::from_ranges(std::move(own));
    task.rows = task.rows ? task.rows->intersect(rows) : rows;
  }
  RunContext wave = run_;
  if (last_) {
    Query tightened = *run_.query;
    tightened.filter =
        both_filters(order_->within(Order::End::last, *last_), std::move(tightened.filter));
    wave.query = std::make_shared<const Query>(std::move(tightened));
  }
  pipeline_.emplace(wave, std::move(found));
  state_ = State::reading;
}

void TopSearch::release_tasks() {
  std::vector<bool> is_needed(tasks_.size());
  for (const Stretch& each : unread_) is_needed[each.task()] = true;
  for (std::size_t row = 0; row < rows().num_rows; ++row) {
    is_needed[rows().columns[order_->size()].values.as<std::size_t>()[row]] = true;
  }
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (!is_needed[task]) tasks_[task].reset();
  }
}

std::string TopSearch::explanation() const {
  return fmt::format("order_by looked at {} of {}, and at most {} there, in {}", files_opened_,
                     counted(tasks_.size(), "file"),
                     counted(static_cast<std::uint64_t>(rows_read_), "row"),
                     counted(waves_, "wave"));
}

}  // namespace marquet
