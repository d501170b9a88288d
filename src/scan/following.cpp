#include "scan/following.hpp"

#include <algorithm>

#include "scan/follower.hpp"

namespace marquet {

namespace {

/// Whether rows with the columns `fresh` can be handed over as if they had those `promised`.
bool keeps_promise(const Schema& fresh, const Schema& promised) {
  return std::ranges::equal(fresh.fields, promised.fields,
                            [](const Field& now, const Field& before) {
                              return now.name == before.name && now.type == before.type &&
                                     (before.nullable || !now.nullable);
                            });
}

class Following final : public Stage<Batch> {
 public:
  Following(RunContext run, Driver<Batch>::MakeStages* make) : run_(std::move(run)), make_(make) {}

  void advance() override {
    if (tries_ == 0)
      run_.query->dataset->follower->is_in_doubt() ? check() : begin(run_.query, ++tries_);
    if (stages_) guarded([&] { stages_->advance(); });
  }

  std::optional<Batch> pop() override {
    std::optional<Batch> batch;
    if (stages_) guarded([&] { batch = stages_->pop(); });
    has_given_ = has_given_ || batch;
    return batch;
  }

  bool finished() const override { return stages_ && stages_->finished(); }

 private:
  void begin(std::shared_ptr<const Query> query, int number) {
    RunContext own = run_;
    own.query = std::move(query);
    own.call = call_.emplace(after_every_round(run_.call).branch());
    own.resume = Resume([this, number, resume = run_.resume](std::function<void()> event) {
      resume([this, number, event = std::move(event)] {
        if (number == tries_) guarded(event);
      });
    });
    stages_ = make_(own);
  }

  void guarded(const std::function<void()>& step) {
    // A file that a table lacks for good is missing again at once. Only a busy writer wins often.
    constexpr int most_tries_if_missing = 3;
    constexpr int most_tries_if_replaced = 10;
    const std::optional<Error> error = failure_of(step);
    if (!error) return;
    const int most_tries = error->kind() == ErrorKind::changed     ? most_tries_if_replaced
                           : error->kind() == ErrorKind::not_found ? most_tries_if_missing
                                                                   : 0;
    if (has_given_ || tries_ >= most_tries) throw Error(*error);
    call_->cancel();
    stages_.reset();
    check();
  }

  void check() {
    run_.query->dataset->follower->check(
        [this, number = ++tries_, resume = run_.resume](const std::optional<Error>& error) {
          resume([this, number, error] {
            if (error) throw Error(*error);
            begin(planned_again(), number);
          });
        });
  }

  /// The consumer has been told the columns already, so any that were added are left out.
  std::shared_ptr<const Query> planned_again() const {
    const Query& first = *run_.query;
    const Follower::Rows rows = first.dataset->follower->rows();
    Query query = first.plan_again(rows, {});
    if (!keeps_promise(query.schema, first.schema) && !first.options.columns.items) {
      std::vector<std::string> names;
      for (const Field& field : first.dataset->schema->fields) names.push_back(field.name);
      Result<Query> same = attempt([&] { return first.plan_again(rows, std::move(names)); });
      if (same.ok()) query = std::move(same).value();
    }
    if (!keeps_promise(query.schema, first.schema))
      fail(ErrorKind::changed,
           "the data was replaced by some with other columns (make the read again)");
    return std::make_shared<const Query>(std::move(query));
  }

  const RunContext run_;
  Driver<Batch>::MakeStages* const make_;
  int tries_ = 0;                         // The events of earlier ones are dropped.
  std::optional<Call> call_;              // Of the latest.
  std::unique_ptr<Stage<Batch>> stages_;  // Null during a check.
  bool has_given_ = false;
};

}  // namespace

std::unique_ptr<Stage<Batch>> following(const RunContext& run, Driver<Batch>::MakeStages* make) {
  return std::make_unique<Following>(run, make);
}

}  // namespace marquet
