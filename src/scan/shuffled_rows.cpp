#include "scan/shuffled_rows.hpp"

#include "arrow/copying.hpp"
#include "arrow/weight.hpp"
#include "scan/pipeline.hpp"
#include "scan/shuffle_plan.hpp"

namespace marquet {

namespace {

/// Rows that are mixed in memory.
class RowPool {
 public:
  RowPool(const Schema& schema, std::uint64_t most_bytes)
      : schema_(schema), most_bytes_(most_bytes) {}

  /// Takes the first rows of `batch`, up to `most` and while there is room, and says how many. That
  /// depends on their values alone, and not on how they came in batches.
  std::size_t add(const Batch& batch, std::size_t most) {
    const auto weigh_rows = [&](std::size_t begin, std::size_t end) {
      return weigh(batch, schema_, begin, end) + bytes_a_pooled_row * (end - begin);
    };
    std::size_t rows = std::min({batch.num_rows, most, std::size_t{UINT32_MAX}});
    if (const std::uint64_t bytes = weigh_rows(0, rows); bytes_ + bytes <= most_bytes_) {
      bytes_ += bytes;
    } else {
      is_full_ = true;
      for (rows = 0; (bytes_ += weigh_rows(rows, rows + 1)) <= most_bytes_;) ++rows;
      if (order_.empty()) rows = std::max<std::size_t>(rows, 1);
    }
    const auto number = static_cast<std::uint32_t>(batches_.size());
    for (std::uint32_t row = 0; row < rows; ++row) order_.push_back({number, row});
    addresses_.push_back(&batches_.emplace_back(batch));
    return rows;
  }

  bool is_full() const { return is_full_; }
  void mix(Dice dice) { dice.shuffle(order_); }
  std::size_t left() const { return order_.size() - given_; }
  void pass_over(std::size_t rows) { given_ += rows; }

  Batch take(std::size_t rows) {
    return interleave(addresses_, schema_,
                      std::span(order_).subspan(std::exchange(given_, given_ + rows), rows));
  }

 private:
  const Schema& schema_;
  const std::uint64_t most_bytes_;
  std::deque<Batch> batches_;
  std::vector<const Batch*> addresses_;
  std::vector<RowReference> order_;
  std::uint64_t bytes_ = 0;
  std::size_t given_ = 0;
  bool is_full_ = false;
};

class ShuffledRows final : public Stage<Batch> {
 public:
  explicit ShuffledRows(RunContext run)
      : run_(std::move(run)),
        options_(run_.query->shuffle.value()),
        pool_bytes_(run_.query->options.read_ahead_bytes / 2),
        batch_(static_cast<std::int64_t>(options_.start_batch)) {
    Query footers = run_.query->without_columns();
    footers.needs_footers = true;
    files_.emplace(with_query(std::move(footers)));
  }

  void advance() override {
    if (files_) survey();
    if (!pipeline_ || finished()) return;
    pipeline_->advance();
    while (!ready_ && (is_mixed_ || fill())) draw();
  }

  std::optional<Batch> pop() override {
    if (!ready_) return std::nullopt;
    ++batch_;
    run_.call.count(&Stats::rows, ready_->num_rows);
    return std::exchange(ready_, std::nullopt);
  }

  bool finished() const override { return pipeline_ && batch_ == share_.batches; }

 private:
  RunContext with_query(Query query) const {
    RunContext run = run_;
    run.query = std::make_shared<const Query>(std::move(query));
    return run;
  }

  void survey() {
    for (files_->advance(); std::optional<PlannedFile> planned = files_->pop(); files_->advance()) {
      const std::shared_ptr<const File::Handle>& file = planned->query->file;
      const FileQuery query = run_.query->for_file(file, planned->task, 0);
      for (const GroupPlan& group : planned->groups)
        groups_.emplace_back(tasks_.size(), file->metadata, group, query.output_leaves);
      tasks_.push_back({.file = planned->task.file,
                        .constants = std::move(planned->task.constants),
                        .is_counted = true});
    }
    if (!files_->finished()) return;
    files_.reset();
    // The sizes of rows are guesses, so a pool is planned with room to spare.
    share_ = plan_share(std::exchange(groups_, {}), options_, pool_bytes_ / 4 * 3);
    FoundTasks parts{.call = after_every_round(run_.call)};
    for (Share::Pool& pool : share_.pools) {
      for (Share::Part& part : std::exchange(pool.parts, {}))
        parts.tasks.emplace_back(tasks_[part.file]).rows = std::move(part.rows);
    }
    tasks_.clear();
    Query reading = *run_.query;
    reading.options.read_ahead_bytes /= 2;
    pipeline_.emplace(with_query(std::move(reading)), std::move(parts));
  }

  /// Says whether the pool is ready. One whose rows weigh more than was guessed is mixed in parts.
  bool fill() {
    const Schema& schema = run_.query->schema;
    if (!pool_) pool_.emplace(schema, pool_bytes_);
    Share::Pool& planned = share_.pools.at(next_pool_);
    while (planned.rows != 0 && !pool_->is_full()) {
      if (unpooled_.num_rows == 0) {
        std::optional<Batch> more = pipeline_->pop();
        if (!more && pipeline_->finished())
          fail(ErrorKind::corrupt, "the files have fewer rows than their footers say");
        if (!more) return false;
        unpooled_ = std::move(*more);
        pipeline_->advance();
      }
      const std::size_t rows = pool_->add(unpooled_, static_cast<std::size_t>(planned.rows));
      planned.rows -= static_cast<std::int64_t>(rows);
      unpooled_ = rows == unpooled_.num_rows
                      ? Batch()
                      : slice(unpooled_, schema, rows, unpooled_.num_rows - rows);
    }
    pool_->mix(
        Dice(options_, {options_.rank, planned.number, static_cast<std::uint64_t>(planned.rows)}));
    if (planned.rows == 0) ++next_pool_;
    const std::size_t given = std::min(pool_->left(), static_cast<std::size_t>(share_.rows_given));
    pool_->pass_over(given);
    share_.rows_given -= static_cast<std::int64_t>(given);
    return is_mixed_ = true;
  }

  /// A batch may start in one pool and end in another.
  void draw() {
    const auto wanted =
        static_cast<std::size_t>(share_.rows_before(batch_ + 1) - share_.rows_before(batch_));
    if (const std::size_t rows = std::min(wanted - drawn_rows_, pool_->left()); rows != 0)
      drawn_rows_ += drawn_.emplace_back(pool_->take(rows)).num_rows;
    if (pool_->left() == 0) {
      pool_.reset();
      is_mixed_ = false;
    }
    if (drawn_rows_ < wanted) return;
    ready_ =
        drawn_.size() == 1 ? std::move(drawn_.front()) : concatenate(drawn_, run_.query->schema);
    drawn_.clear();
    drawn_rows_ = 0;
  }

  const RunContext run_;
  const ShuffleOptions options_;
  const std::uint64_t pool_bytes_;

  // Until every file has been seen.
  std::optional<FileQueue> files_;
  std::vector<FileTask> tasks_;
  std::vector<GroupToShuffle> groups_;

  Share share_;  // Each pool's rows are counted down as they come.
  std::optional<Pipeline> pipeline_;
  Batch unpooled_;
  std::size_t next_pool_ = 0;
  std::optional<RowPool> pool_;
  bool is_mixed_ = false;
  std::int64_t batch_;  // The number of the next to give.
  std::vector<Batch> drawn_;
  std::size_t drawn_rows_ = 0;
  std::optional<Batch> ready_;
};

}  // namespace

std::unique_ptr<Stage<Batch>> shuffled_rows(const RunContext& run) {
  return std::make_unique<ShuffledRows>(run);
}

}  // namespace marquet
