#include "scan/pipeline.hpp"

#include <algorithm>
#include <list>

#include "read/fetch/requests.hpp"

namespace marquet {
namespace {

constexpr std::uint64_t decoding_bytes_a_thread = std::uint64_t{16} << 20;
constexpr std::uint64_t first_bytes_under_a_limit = std::uint64_t{2} << 20;

// What a window costs besides its pages, so that very many small ones count too.
constexpr std::uint64_t bytes_a_chunk = 1024;
// Less than this, as stored, is decoded before another thread would be of use.
constexpr std::uint64_t most_bytes_on_caller = std::uint64_t{512} << 10;

// A scan that is refused memory with no more than this fails.
constexpr std::uint64_t least_budget_to_halve = std::uint64_t{64} << 10;

}  // namespace

class Pipeline::Rounds {
 public:
  void send() {
    for (PageRound& round : rounds_) round.send();
  }

  PageRound& after(const Window& window, const Call& call) {
    const std::shared_ptr<const File::Handle>& file = window.group().query->file;
    const std::uint64_t number = call.next_round().round();
    for (auto round = rounds_.rbegin(); round != rounds_.rend() && round->file() == file.get();
         ++round) {
      if (round->call().round() == number) return *round;
    }
    return rounds_.emplace_back(file, call);
  }

 private:
  std::list<PageRound> rounds_;
};

Pipeline::Pipeline(const RunContext& run, std::optional<FoundTasks> tasks)
    : query_(run.query),
      call_(run.call),
      explanation_(run.explanation),
      resume_(run.resume),
      files_(run, std::move(tasks)),
      filter_bytes_(bytes_a_file(query_->filter)),
      rows_wanted_(query_->options.limit.value_or(INT64_MAX)),
      budget_(query_->options.read_ahead_bytes) {}

void Pipeline::advance() {
  if (is_backing_off_) {
    if (under_way_ != 0 || (!outputs_.empty() && outputs_.front()->batches)) return;
    go_back();
  }
  Rounds rounds;
  const std::optional<Error> error = failure_of([&] {
    while (gather(rounds) || decode() || admit(rounds)) {
    }
  });
  rounds.send();  // Even after an error, since a window lives until its slots have been answered.
  if (error) throw Error(*error);
  if (rows_wanted_ == 0) return;
  // Until each window has been filtered, those alone may meet the limit.
  if (!file_ && gathering_ == windows_.size()) files_.reach_further();
  files_.advance();
}

void Pipeline::give_count(std::int64_t rows) {
  rows = std::min(rows, rows_wanted_);
  if (rows == 0) return;
  rows_wanted_ -= rows;
  outputs_.emplace_back(std::make_shared<Output>())->batches = {
      Batch{static_cast<std::size_t>(rows)}};
}

/// Null if there is none yet.
std::shared_ptr<Window> Pipeline::next_window() {
  if (unadmitted_.empty() && !unread_.empty()) {
    cut_windows(std::move(unread_.front().query), std::move(unread_.front().plan),
                after_every_round(call_));
    unread_.pop_front();
  }
  while (unadmitted_.empty() && (file_ || (file_ = files_.pop()))) {
    if (next_group_ == file_->groups.size()) {
      give_count(file_->counted_rows);
      file_.reset();
      next_group_ = 0;
      starts_file_ = true;
      continue;
    }
    cut_windows(file_->query, std::move(file_->groups[next_group_++]), file_->call);
  }
  return unadmitted_.empty() ? nullptr : unadmitted_.front();
}

void Pipeline::cut_windows(std::shared_ptr<const FileQuery> query, GroupPlan plan,
                           const Call& call) {
  if (query->memory_bytes > budget_) {
    auto smaller = std::make_shared<FileQuery>(*query);
    smaller->memory_bytes = budget_;
    query = std::move(smaller);
  }
  const auto group = std::make_shared<OpenGroup>(std::move(query), std::move(plan));
  for (auto& window : Window::cut(group, call)) unadmitted_.push_back(std::move(window));
}

void Pipeline::fail_or_back_off(const Error& error) {
  const bool was_refused =
      error.kind() == ErrorKind::out_of_memory && call_.runtime().memory != nullptr;
  if (!was_refused || budget_ <= least_budget_to_halve) throw Error(error);
  is_backing_off_ = true;
}

void Pipeline::go_back() {
  std::deque<Unread> unread;
  const OpenGroup* last = nullptr;
  const auto note = [&](const OpenGroup& group, std::int64_t first_row) {
    if (std::exchange(last, &group) == &group) return;
    GroupPlan& plan = unread.emplace_back(group.query, group.plan).plan;
    plan.rows = plan.rows.slice({first_row, plan.extent.size()});
  };
  for (const auto& output : outputs_) {
    if (output->group) note(*output->group, output->first_row);
  }
  for (const auto& admitted : windows_) {
    const Window& window = *admitted->window;
    if (!admitted->pieces.empty())
      note(window.group(), admitted->pieces.front().rows.extent().begin);
    else if (admitted->step != Step::gathered && !window.rows().empty())
      note(window.group(), window.rows().extent().begin);
  }
  for (const auto& window : unadmitted_) {
    if (!window->rows().empty()) note(window->group(), window->rows().extent().begin);
  }
  unread_.insert(unread_.begin(), std::move_iterator(unread.begin()),
                 std::move_iterator(unread.end()));

  std::erase_if(outputs_, [](const auto& output) { return output->group != nullptr; });
  rows_wanted_ = query_->options.limit.value_or(INT64_MAX) - rows_given_;
  for (const auto& count : outputs_)
    rows_wanted_ -= static_cast<std::int64_t>(count->batches->front().num_rows);
  windows_.clear();
  unadmitted_.clear();
  budget_ = std::max(std::min(budget_ / 2, held_ + decoded_), budget_ / 8);
  gathering_ = unstarted_ = 0;
  held_ = decoded_ = 0;
  is_backing_off_ = false;
}

/// Half the budget is for fetched pages, and `divisor` gives a step its share of that.
bool Pipeline::has_room(const Window& window, std::uint64_t bytes, std::uint64_t divisor) const {
  std::uint64_t room = budget_ / 2 / divisor;
  // Reading far ahead of the decoders gains a local file nothing.
  if (is_local(window.group().file().object->source->cost())) {
    room = std::min(room, decoding_bytes_a_thread * call_.runtime().executor->concurrency());
  }
  // The first matches may be anywhere, so a read with a limit reaches further the longer it has
  // looked.
  if (query_->options.limit && !window.group().plan.filter.always()) {
    room = std::min(room, first_bytes_under_a_limit + released_);
  }
  return held_ + bytes <= room;
}

void Pipeline::hold(std::uint64_t bytes) {
  held_ += bytes;
  if (held_ + released_ > most_bytes_on_caller) call_.keep_on_caller(false);
}

Done Pipeline::step_ends(const std::shared_ptr<Admitted>& admitted, Step step) {
  ++under_way_;
  return
      [this, weak = std::weak_ptr(admitted), step, resume = resume_](std::optional<Error> error) {
        resume([this, weak, step, error = std::move(error)] {
          --under_way_;
          const std::shared_ptr<Admitted> waiting = weak.lock();
          if (!waiting) return;
          if (error) return fail_or_back_off(*error);
          waiting->step = step;
          for (Piece& piece : waiting->window->take_pieces())
            waiting->pieces.push_back(std::move(piece));
        });
      };
}

bool Pipeline::admit(Rounds& rounds) {
  const std::shared_ptr<Window> window = rows_wanted_ > 0 ? next_window() : nullptr;
  if (!window) return false;
  const GroupPlan& plan = window->group().plan;
  const bool filters = !plan.filter.always();
  // With nothing to test, a window has no step of its own before `gather`.
  if (!filters && gathering_ < windows_.size()) return false;
  const std::uint64_t bytes = bytes_a_chunk * (plan.chunks.size() + 1) +
                              (filters ? window->filter_bytes() : 0) +
                              (starts_file_ ? filter_bytes_ : 0);
  if (!windows_.empty() && !has_room(*window, bytes, plan.filter_first ? 2 : 1)) {
    waited_for_room_ = true;
    return false;
  }
  unadmitted_.pop_front();
  starts_file_ = false;
  const auto admitted =
      windows_.emplace_back(std::make_shared<Admitted>(window, Step::filtered, bytes));
  hold(bytes);
  if (filters) {
    admitted->step = Step::filtering;
    admitted->rows_before_filter = window->rows().count();
    window->filter(rounds.after(*window, waited_for(*window)), step_ends(admitted, Step::filtered));
  }
  return true;
}

bool Pipeline::gather(Rounds& rounds) {
  if (gathering_ == windows_.size() || windows_[gathering_]->step != Step::filtered) return false;
  const std::shared_ptr<Admitted> admitted = windows_[gathering_];
  Window& window = *admitted->window;
  const std::int64_t matches = window.rows().count();
  window.keep_first(rows_wanted_);
  const std::uint64_t bytes = window.gather_bytes();
  if (gathering_ != 0 && bytes != 0 && !has_room(window, bytes, 1)) {
    waited_for_room_ = admitted->waited_for_room = true;
    return false;
  }
  if (explanation_ && admitted->rows_before_filter != 0)
    explanation_->filtered(admitted->rows_before_filter, matches);
  ++gathering_;
  admitted->held += bytes;
  hold(bytes);
  admitted->step = Step::gathering;
  rows_wanted_ -= window.rows().count();
  const bool first_step = admitted->rows_before_filter == 0;
  const Call& after = first_step || admitted->waited_for_room ? waited_for(window) : window.call();
  window.gather(rounds.after(window, after), step_ends(admitted, Step::gathered));
  // Once the limit is met, the windows behind this one are of no use.
  if (rows_wanted_ == 0) windows_.resize(gathering_);
  return true;
}

/// Requests that had to wait for room belong to the round after those that made it.
const Call& Pipeline::waited_for(const Window& window) const {
  const bool later = waited_for_room_ && last_released_ &&
                     last_released_->next_round().round() > window.call().next_round().round();
  return later ? *last_released_ : window.call();
}

bool Pipeline::decode() {
  if (unstarted_ != 0) {
    const auto is_unstarted = [](const auto& output) { return output->unstarted.has_value(); };
    const std::shared_ptr<Output> output = *std::ranges::find_if(outputs_, is_unstarted);
    if (output != outputs_.front() && !has_room_to_decode(*output->unstarted)) return false;
    --unstarted_;
    start_decoding(output, *std::exchange(output->unstarted, std::nullopt));
    return true;
  }
  if (windows_.empty() || windows_.front()->step != Step::gathered) return false;
  Admitted& admitted = *windows_.front();
  if (admitted.pieces.empty()) {
    held_ -= admitted.held;
    released_ += admitted.held;
    last_released_ = admitted.window->call();
    windows_.pop_front();
    --gathering_;
    return true;
  }
  if (!outputs_.empty() && !has_room_to_decode(admitted.pieces.front())) return false;
  const std::shared_ptr<Output> output = outputs_.emplace_back(output_for(admitted.pieces.front()));
  start_decoding(output, std::move(admitted.pieces.front()));
  admitted.pieces.pop_front();
  return true;
}

bool Pipeline::has_room_to_decode(const Piece& piece) const {
  return decoded_ + piece.bytes <= budget_ / 2 &&
         outputs_.size() - unstarted_ < 4 * call_.runtime().executor->concurrency();
}

std::shared_ptr<Pipeline::Output> Pipeline::output_for(const Piece& piece) {
  return std::make_shared<Output>(
      Output{.group = piece.group, .first_row = piece.rows.extent().begin});
}

void Pipeline::start_decoding(const std::shared_ptr<Output>& output, Piece piece) {
  output->bytes = piece.bytes;
  decoded_ += piece.bytes;
  if (decoded_ > 2 * most_bytes_on_caller) call_.keep_on_caller(false);
  ++under_way_;
  decode_piece(std::move(piece), call_,
               [this, output, resume = resume_](Result<DecodedPiece> decoded) {
                 resume([this, output, decoded = std::move(decoded)]() mutable {
                   --under_way_;
                   decoded.ok() ? receive(output, std::move(decoded).value())
                                : fail_or_back_off(decoded.error());
                 });
               });
}

void Pipeline::receive(const std::shared_ptr<Output>& output, DecodedPiece decoded) {
  decoded_ = decoded_ - std::exchange(output->bytes, decoded.bytes) + decoded.bytes;
  if (decoded.smaller.empty()) {
    output->batches.emplace(std::move_iterator(decoded.batches.begin()),
                            std::move_iterator(decoded.batches.end()));
    return;
  }
  auto place = outputs_.erase(std::ranges::find(outputs_, output));
  for (Piece& piece : decoded.smaller) {
    place = outputs_.insert(place, output_for(piece));
    (*place++)->unstarted = std::move(piece);
    ++unstarted_;
  }
}

std::optional<Batch> Pipeline::pop() {
  if (outputs_.empty() || !outputs_.front()->batches) return std::nullopt;
  Output& output = *outputs_.front();
  Batch batch = std::move(output.batches->front());
  output.batches->pop_front();
  rows_given_ += static_cast<std::int64_t>(batch.num_rows);
  if (output.batches->empty()) {
    decoded_ -= output.bytes;
    outputs_.pop_front();
  }
  return batch;
}

bool Pipeline::finished() const {
  const bool is_exhausted = files_.finished() && !file_ && unread_.empty() && unadmitted_.empty();
  return (rows_wanted_ == 0 || is_exhausted) && !files_.busy() && windows_.empty() &&
         outputs_.empty();
}

}  // namespace marquet
