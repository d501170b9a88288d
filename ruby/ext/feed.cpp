#include "feed.hpp"

#include <deque>

#include "classes.hpp"
#include "from_ruby.hpp"
#include "staging.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

/// Ruby touches it only while the job is paused or over.
class Passage final : public BatchReader {
 public:
  explicit Passage(Schema schema) : schema_(std::move(schema)) {}

  const Schema& schema() const override { return schema_; }

  std::optional<Batch> next() override {
    while (batches.empty() && !has_ended) pause_job();
    if (batches.empty()) return std::nullopt;
    Batch batch = std::move(batches.front());
    batches.pop_front();
    return batch;
  }

  std::deque<Batch> batches;
  bool has_ended = false;
  Reply reply;

 private:
  Schema schema_;
};

struct Feed {
  Feed(std::shared_ptr<Passage> shared, std::function<void()> work)
      : staging(shared->schema()), passage(std::move(shared)), job(std::move(work)) {}

  /// An operation may end without the rows, as for an idempotency key that it knows.
  void pass_on(VALUE hosts, bool is_last) {
    std::vector<Batch> batches = staging.take_batches(is_last);
    if (job.is_over()) return;
    std::ranges::move(batches, std::back_inserter(passage->batches));
    passage->has_ended = is_last;
    job.serve(hosts);
  }

  Staging staging;
  std::shared_ptr<Passage> passage;
  Job job;
};

VALUE feed_row(VALUE self, VALUE hosts, VALUE fields, VALUE row) {
  Feed& feed = Wrapped<Feed>::get(self);
  feed.staging.add_row(fields, row);
  if (feed.staging.has_full_batch()) feed.pass_on(hosts, false);
  return Qnil;
}

VALUE feed_columns(VALUE self, VALUE hosts, VALUE fields, VALUE columns) {
  Feed& feed = Wrapped<Feed>::get(self);
  GivenRows rows = feed.staging.given_columns(columns);
  for (long next = 0; next < rows.count;) {
    next = feed.staging.add_some(fields, rows, next);
    if (feed.staging.has_full_batch()) feed.pass_on(hosts, false);
  }
  RB_GC_GUARD(rows.values);
  return Qnil;
}

VALUE finish_feed(VALUE self, VALUE hosts) {
  Feed& feed = Wrapped<Feed>::get(self);
  feed.pass_on(hosts, true);
  if (!feed.passage->reply) throw Error(ErrorKind::closed, "the write failed earlier");
  return feed.passage->reply();
}

VALUE abort_feed(VALUE self) {
  Wrapped<Feed>::get(self).job.stop();
  return Qnil;
}

}  // namespace

VALUE start_feed(VALUE hosts, VALUE given, std::function<Reply(BatchReader&)> consume) {
  const auto passage = std::make_shared<Passage>(schema_of(option(given, "fields")));
  std::function<void()> work = [=] { passage->reply = consume(*passage); };
  if (const VALUE settings = option(given, "settings"); !NIL_P(settings)) {
    const auto options =
        options_of<InputOptions>(settings, {.text = {.schema = schema_of(option(given, "typed")),
                                                     .table_schema = passage->schema(),
                                                     .notice = tell_user},
                                            .open = {.notice = tell_user},
                                            .progress = progress_among(hosts)});
    work = [=, inputs = inputs_among(hosts)] {
      passage->reply = consume(*read_inputs(inputs, options));
    };
  }
  const VALUE self = Wrapped<Feed>::wrap(std::make_unique<Feed>(passage, std::move(work)));
  Wrapped<Feed>::get(self).job.serve(hosts);
  return self;
}

void define_feed(VALUE native) {
  Wrapped<Feed>::define_class(native, "Feed");
  const VALUE owner = Wrapped<Feed>::ruby_class;
  define<feed_row>(owner, "add_row");
  define<feed_columns>(owner, "add_columns");
  define<finish_feed>(owner, "finish");
  define<abort_feed>(owner, "abort");
}

}  // namespace marquet::ruby
