#include "scan/looking.hpp"

#include "read/fetch/kept_bytes.hpp"
#include "scan/pipeline.hpp"

namespace marquet {
namespace {

class Looking final : public Stage<Batch> {
 public:
  Looking(RunContext run, std::shared_ptr<Shortcut> shortcut)
      : run_(std::move(run)), shortcut_(std::move(shortcut)) {
    RunContext ordinary = run_;
    ordinary.call = ordinary_;
    ordinary.on_search = [this](std::function<void()> go_on) {
      look();
      if (!holds_back()) return true;
      held_search_ = std::move(go_on);
      return false;
    };
    ordinary.resume = Resume([this, resume = run_.resume](std::function<void()> event) {
      resume([this, event = std::move(event)] {
        if (state_ != State::replaced) event();
      });
    });
    pipeline_ = std::make_unique<Pipeline>(ordinary);
  }

  void advance() override {
    if (!holds_back()) pipeline_->advance();
  }

  std::optional<Batch> pop() override {
    // A read that has all it needs at hand would wait for the look alone. With a disk it waits all
    // the same, so that the next process goes the same way and finds its bytes there.
    if (state_ == State::looking && !holds_back() && !has_disk_ &&
        run_.call.stats().requests == requests_at_look_) {
      state_ = State::kept;
    }
    if (state_ == State::looking) return std::nullopt;
    return pipeline_->pop();
  }

  bool finished() const override { return state_ != State::looking && pipeline_->finished(); }

 private:
  enum class State : std::uint8_t {
    ordinary,  ///< The planner has not had to search so far.
    looking,   ///< The look is under way.
    kept,      ///< The ordinary read goes on to its end.
    replaced,  ///< The shortcut's read has taken its place.
  };

  bool holds_back() const { return state_ == State::looking && shortcut_->is_worth_waiting_for(); }

  void look() {
    if (state_ != State::ordinary) return;
    state_ = State::looking;
    const Call round = after_every_round(run_.call);
    shortcut_->look(round, [this, round, resume = run_.resume](const std::optional<Error>& error) {
      resume([this, round, error] {
        if (error) throw Error(*error);
        if (state_ != State::looking) return;
        state_ = shortcut_->exists() == true ? State::replaced : State::kept;
        const std::function<void()> search = std::exchange(held_search_, nullptr);
        if (state_ == State::replaced) return replace(round.next_round());
        if (search) search();
      });
    });
    requests_at_look_ = run_.call.stats().requests;
  }

  void replace(const Call& call) {
    ordinary_.cancel();
    // The file is about to be counted again.
    const Stats counted = call.stats();
    for (const Stats::Counter counter :
         {&Stats::file_bytes, &Stats::row_groups_total, &Stats::files_unindexed}) {
      call.count(counter, -(counted.*counter));
    }
    RunContext other = run_;
    other.call = call;
    pipeline_ = std::make_unique<Pipeline>(other);
  }

  const RunContext run_;
  const std::shared_ptr<Shortcut> shortcut_;
  const Call ordinary_ = run_.call.branch();
  const bool has_disk_ = disk_of(*run_.query->dataset->single_file->object()) != nullptr;
  State state_ = State::ordinary;
  std::uint64_t requests_at_look_ = 0;
  std::function<void()> held_search_;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace

std::unique_ptr<Stage<Batch>> pipeline_for(const RunContext& run) {
  const std::optional<File>& file = run.query->dataset->single_file;
  const std::shared_ptr<Shortcut> shortcut = file ? file->handle()->shortcut : nullptr;
  if (shortcut && !shortcut->exists() && !run.query->rows && is_lookup(run.query->filter)) {
    return std::make_unique<Looking>(run, shortcut);
  }
  return std::make_unique<Pipeline>(run);
}

}  // namespace marquet
