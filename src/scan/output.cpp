#include "scan/output.hpp"

#include <algorithm>
#include <deque>

#include "arrow/copying.hpp"
#include "arrow/weight.hpp"

namespace marquet {
namespace {

class OutputStage : public Stage<Batch> {
 public:
  OutputStage(std::unique_ptr<Stage<Batch>> input, const RunContext& run)
      : input_(std::move(input)), query_(run.query), call_(run.call) {}

  void advance() override { input_->advance(); }

 protected:
  const std::unique_ptr<Stage<Batch>> input_;
  const std::shared_ptr<const Query> query_;
  const Call call_;
};

/// Fails a `take` that lacks some of its rows, before its last batch is handed over.
class RowCheck final : public OutputStage {
 public:
  using OutputStage::OutputStage;

  void advance() override {
    input_->advance();
    if (!input_->finished() || rows_ == query_->exact_rows) return;
    fail(ErrorKind::invalid_argument, "{} of the rows asked for are not in the dataset",
         *query_->exact_rows - rows_);
  }

  std::optional<Batch> pop() override {
    std::optional<Batch> batch = input_->pop();
    if (batch) rows_ += static_cast<std::int64_t>(batch->num_rows);
    return batch;
  }

  bool finished() const override { return input_->finished(); }

 private:
  std::int64_t rows_ = 0;
};

/// Collects the rows of a `take`, and gives them in the order asked, within the memory budget.
class Reordering final : public OutputStage {
 public:
  using OutputStage::OutputStage;

  void advance() override {
    for (input_->advance(); std::optional<Batch> batch = input_->pop(); input_->advance()) {
      bytes_ += weigh(*batch, query_->schema, 0, batch->num_rows);
      starts_.push_back(starts_.back() + batch->num_rows);
      addresses_.push_back(&batches_.emplace_back(std::move(*batch)));
    }
  }

  std::optional<Batch> pop() override {
    if (!input_->finished() || finished()) return std::nullopt;
    std::span<const std::uint32_t> order = std::span(query_->order).subspan(given_);
    order = order.first(rows_that_fit(order));
    for (;; order = order.first(order.size() / 2)) {
      Result<Batch> batch = attempt([&] { return pick(order); });
      // A large budget may be more than a column's offsets allow.
      if (!batch.ok() && batch.error().kind() == ErrorKind::limit_exceeded && order.size() > 1)
        continue;
      given_ += order.size();
      if (finished()) batches_.clear();
      return std::move(batch).value();
    }
  }

  bool finished() const override { return given_ == query_->order.size(); }

 private:
  std::size_t rows_that_fit(std::span<const std::uint32_t> order) {
    const std::uint64_t limit = query_->options.read_ahead_bytes / 2;
    if (weights_.empty()) {
      if (bytes_ <= limit / most_repeats()) return order.size();
      for (const Batch& batch : batches_) {
        for (std::size_t row = 0; row < batch.num_rows; ++row) {
          weights_.push_back(weigh(batch, query_->schema, row, row + 1));
        }
      }
    }
    std::size_t rows = 0;
    std::uint64_t weight = 0;
    while (rows < order.size() && (weight += weights_[order[rows]]) <= limit) ++rows;
    return std::max<std::size_t>(rows, 1);
  }

  std::uint32_t most_repeats() const {
    if (query_->order.size() == starts_.back()) return 1;
    std::vector<std::uint32_t> repeats(starts_.back());
    for (const std::uint32_t row : query_->order) ++repeats[row];
    return std::ranges::max(repeats);
  }

  Batch pick(std::span<const std::uint32_t> order) const {
    std::vector<RowReference> rows;
    rows.reserve(order.size());
    for (const std::uint32_t row : order) {
      const auto start = std::ranges::upper_bound(starts_, std::size_t{row}) - 1;
      rows.push_back({static_cast<std::uint32_t>(start - starts_.begin()),
                      static_cast<std::uint32_t>(row - *start)});
    }
    return interleave(addresses_, query_->schema, rows);
  }

  std::deque<Batch> batches_;
  std::vector<const Batch*> addresses_;
  std::vector<std::size_t> starts_ = {0};  // Each batch's first row, and then the number of rows.
  std::uint64_t bytes_ = 0;
  std::vector<std::uint64_t> weights_;  // Of each row, once they may not all fit one batch.
  std::size_t given_ = 0;
};

/// Gives batches of at most `batch_rows`, each a multiple of `batch_multiple`. They are slices,
/// except for one that is joined where a batch of the input ends out of step.
class Batching final : public OutputStage {
 public:
  using OutputStage::OutputStage;

  std::optional<Batch> pop() override {
    std::optional<Batch> batch = next();
    if (batch) call_.count(&Stats::rows, batch->num_rows);
    return batch;
  }

  bool finished() const override { return input_->finished() && left() == 0 && short_.empty(); }

 private:
  std::size_t left() const { return current_.num_rows - offset_; }

  std::optional<Batch> next() {
    const std::size_t multiple = query_->options.batch_multiple;
    while (short_rows_ < multiple) {
      if (left() == 0) {
        if (!short_.empty()) input_->advance();
        std::optional<Batch> more = input_->pop();
        if (!more) return input_->finished() && !short_.empty() ? std::optional(join()) : more;
        current_ = std::move(*more);
        offset_ = 0;
      }
      if (short_.empty() && left() >= multiple) {
        const bool is_unlimited = current_.columns.empty();
        const std::size_t most =
            is_unlimited ? left() : std::min(left(), query_->options.batch_rows);
        const std::size_t rows = std::max(exportable(most), multiple);
        return cut(rows - rows % multiple);
      }
      short_rows_ += short_.emplace_back(cut(std::min(left(), multiple - short_rows_))).num_rows;
    }
    return join();
  }

  /// How many of the next `rows` keep to the budget once their null lists of a fixed size have been
  /// given items, as Arrow wants.
  std::size_t exportable(std::size_t rows) const {
    const std::uint64_t limit =
        std::max<std::uint64_t>(query_->options.read_ahead_bytes / 4, 1 << 20);
    const auto bytes = [&](std::size_t begin, std::size_t end) {
      return fixed_list_bytes(current_, query_->schema, begin, end);
    };
    if (bytes(offset_, offset_ + rows) <= limit) return rows;
    return end_within(offset_, offset_ + rows, limit, bytes) - offset_;
  }

  Batch cut(std::size_t rows) {
    if (rows == current_.num_rows) return std::exchange(current_, {});
    Batch part = slice(current_, query_->schema, offset_, rows);
    offset_ += rows;
    if (left() == 0) std::tie(current_, offset_) = std::pair(Batch(), 0);
    return part;
  }

  Batch join() {
    for (std::size_t count = short_.size();; count /= 2) {
      const std::span parts(short_.data(), count);
      Result<Batch> joined = attempt([&] { return concatenate(parts, query_->schema); });
      if (!joined.ok() && joined.error().kind() == ErrorKind::limit_exceeded && count > 1) continue;
      short_rows_ -= joined.value().num_rows;
      short_.erase(short_.begin(), short_.begin() + static_cast<std::ptrdiff_t>(count));
      return std::move(joined).value();
    }
  }

  Batch current_;
  std::size_t offset_ = 0;
  std::vector<Batch> short_;  // Rows that wait to be joined with those after them.
  std::size_t short_rows_ = 0;
};

}  // namespace

std::unique_ptr<Stage<Batch>> with_output_stages(std::unique_ptr<Stage<Batch>> rows,
                                                 const RunContext& run) {
  if (run.query->exact_rows) rows = std::make_unique<RowCheck>(std::move(rows), run);
  if (!run.query->order.empty()) rows = std::make_unique<Reordering>(std::move(rows), run);
  return std::make_unique<Batching>(std::move(rows), run);
}

}  // namespace marquet
