#include "cursor.hpp"

#include <algorithm>

#include "blocking.hpp"
#include "to_ruby.hpp"

namespace marquet::ruby {
namespace {

class Cursor {
 public:
  explicit Cursor(Scan scan) : schema_(scan.schema()), scan_(std::move(scan)) {}
  ~Cursor() { hold({}); }

  const Schema& schema() const { return schema_; }
  const Batch& batch() const { return part_; }
  const Scan& scan() const { return scan_.value(); }

  /// Up to `most` rows of `batch()`, and none at the end. Only they are taken out of dictionaries,
  /// since a whole batch could grow to any size.
  Rows advance(VALUE host, std::size_t most) {
    if (next_row_ == batch_.num_rows) fetch(host);
    const std::size_t count = std::min(most, batch_.num_rows - next_row_);
    if (count != 0) part_ = without_dictionaries(slice(batch_, schema_, next_row_, count), schema_);
    next_row_ += count;
    return {0, count};
  }

  Stats close() {
    const Stats stats = reader_ ? reader_->stats() : scan().stats();
    reader_.reset();
    scan_.reset();
    hold({});
    return stats;
  }

 private:
  void fetch(VALUE host) {
    hold({});
    if (has_ended_) return;
    if (!reader_) reader_ = scan().start();
    // Another thread may close the cursor meanwhile.
    const std::shared_ptr<ScanReader> reader = reader_;
    std::optional<Batch> next = try_here([&] { return reader->try_to_get_ready(); })
                                    ? reader->next()
                                    : run_blocking(host, [reader] { return reader->next(); });
    has_ended_ = !next;
    hold(std::move(next).value_or(Batch()));
  }

  /// The collector is told of the memory, so that it comes for abandoned enumerators in good time.
  void hold(Batch batch) {
    ssize_t bytes = 0;
    for (const Array& column : batch.columns) bytes += static_cast<ssize_t>(column.byte_size());
    rb_gc_adjust_memory_usage(bytes - std::exchange(held_bytes_, bytes));
    batch_ = std::move(batch);
    part_ = {};
    next_row_ = 0;
  }

  Schema schema_;
  std::optional<Scan> scan_;
  std::shared_ptr<ScanReader> reader_;
  Batch batch_;
  Batch part_;
  std::size_t next_row_ = 0;
  bool has_ended_ = false;
  ssize_t held_bytes_ = 0;
};

Cursor& cursor_of(VALUE self) {
  if (Wrapped<Cursor>::is_inherited(self)) {
    throw Error(ErrorKind::closed, "a read that began before a fork cannot go on in the child");
  }
  return Wrapped<Cursor>::get(self);
}

VALUE names(VALUE self) {
  const VALUE list = make_array();
  for (const Field& field : cursor_of(self).schema().fields) push(list, make_text(field.name));
  return list;
}

VALUE next_rows(VALUE self, VALUE host, VALUE most, VALUE as_hashes) {
  Cursor& cursor = cursor_of(self);
  const Rows rows = cursor.advance(host, static_cast<std::size_t>(integer_of(most)));
  if (rows.size() == 0) return Qnil;
  return rows_to_ruby(cursor.batch(), cursor.schema(), rows, RTEST(as_hashes));
}

VALUE next_columns(VALUE self, VALUE host, VALUE most) {
  Cursor& cursor = cursor_of(self);
  const Rows rows = cursor.advance(host, static_cast<std::size_t>(integer_of(most)));
  if (rows.size() == 0) return Qnil;
  return columns_to_ruby(cursor.batch(), cursor.schema(), rows);
}

VALUE count(VALUE self, VALUE host) {
  return make_number(run_blocking(host, [scan = cursor_of(self).scan()] { return scan.count(); }));
}

/// Runs the read, and drops its rows.
VALUE explain(VALUE self, VALUE host) {
  return make_text(run_blocking(host, [scan = cursor_of(self).scan()] {
    for (const auto reader = scan.start(); reader->next();) continue;
    return scan.explain();
  }));
}

VALUE position(VALUE self) {
  const std::optional<std::string> cursor = cursor_of(self).scan().cursor();
  return cursor ? make_text(*cursor) : Qnil;
}

/// Gives the counters if they are wanted, since a lookup would notice the cost of their Hash.
VALUE close(VALUE self, VALUE wants_counters) {
  const Stats stats = Wrapped<Cursor>::is_inherited(self) ? Stats{} : cursor_of(self).close();
  return RTEST(wants_counters) ? to_ruby(stats) : Qnil;
}

}  // namespace

VALUE make_cursor(Scan scan) {
  for (const std::string& note : scan.notes())
    call(rb_mKernel, "warn", make_text("marquet: " + note));
  return Wrapped<Cursor>::wrap(std::make_unique<Cursor>(std::move(scan)));
}

void define_cursor(VALUE native) {
  Wrapped<Cursor>::define_class(native, "Cursor");
  const VALUE owner = Wrapped<Cursor>::ruby_class;
  define<names>(owner, "names");
  define<next_rows>(owner, "next_rows");
  define<next_columns>(owner, "next_columns");
  define<count>(owner, "count");
  define<explain>(owner, "explain");
  define<position>(owner, "position");
  define<close>(owner, "close");
}

}  // namespace marquet::ruby
