#include <optional>

#include "blocking.hpp"
#include "classes.hpp"
#include "from_ruby.hpp"
#include "staging.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

/// Empty once it is closed, aborted or has failed.
using OpenWriter = std::optional<Writer>;

struct Output {
  explicit Output(Schema schema) : staging(std::move(schema)) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // The collector holds up every Ruby thread, and giving up an upload takes a request.
  ~Output() {
    if (is_lent || *writer) dispose_apart(std::move(writer));
  }

  bool is_open() const { return !is_lent && *writer; }

  Staging staging;
  std::shared_ptr<OpenWriter> writer = std::make_shared<OpenWriter>();
  /// A job has the writer. It stays so if the fiber that waited for that was abandoned.
  bool is_lent = false;
  /// It holds a part of what was to be taken whole, so it can only abort.
  bool is_spoiled = false;
};

Output& output_of(VALUE self) {
  if (Wrapped<Output>::is_inherited(self)) {
    throw Error(ErrorKind::closed, "a writer that was opened before a fork belongs to the parent");
  }
  Output& output = Wrapped<Output>::get(self);
  if (!output.is_open()) throw Error(ErrorKind::closed, "the writer is closed");
  if (output.is_spoiled) {
    throw Error(ErrorKind::closed, "an earlier write stopped part of the way, so abort the writer");
  }
  return output;
}

/// Runs `work(writer)` as a job. Rows that were accepted are lost if that fails, so the file is
/// then given up.
template <typename Work>
auto with_writer(Output& output, VALUE host, Work work) {
  const auto take_back = [](Output* lender) { lender->is_lent = false; };
  const std::unique_ptr<Output, decltype(take_back)> loan(&output, take_back);
  output.is_lent = true;
  return run_blocking(host, [writer = output.writer, work = std::move(work)]() mutable {
    try {
      return work(*writer);
    } catch (...) {
      writer->reset();
      throw;
    }
  });
}

/// Hands the full batches to the writer, or `all` rows, and then runs `finally(writer)`.
template <typename Finally>
auto deliver(Output& output, VALUE host, bool all, Finally finally) {
  return with_writer(
      output, host,
      [batches = output.staging.take_batches(all), finally](OpenWriter& writer) mutable {
        for (Batch& batch : batches) writer->write(std::exchange(batch, {}));
        return finally(writer);
      });
}

void deliver(Output& output, VALUE host) {
  deliver(output, host, false, [](OpenWriter& /*writer*/) {});
}

/// A field in the form of an entry of `schema:`, with the types of its leaves as text.
VALUE definition_of(const Field& field) {
  const DataType& type = field.type;
  Record record;
  record.set_text("name", field.name).set("nullable", field.nullable ? Qtrue : Qfalse);
  if (type.id == TypeId::list) {
    record.set_text("type", "list").set("item", definition_of(type.children[0]));
  } else if (type.id == TypeId::map) {
    const std::vector<Field>& entry = type.children[0].type.children;
    record.set_text("type", "map").set("key", definition_of(entry[0]));
    record.set("value", definition_of(entry[1]));
  } else if (type.id == TypeId::structure) {
    const VALUE fields = make_array();
    for (const Field& child : type.children) push(fields, definition_of(child));
    record.set_text("type", "struct").set("fields", fields);
  } else {
    record.set_text("type", to_string(type));
  }
  return record.hash();
}

VALUE parse_field_type(VALUE /*class*/, VALUE text) {
  return definition_of({.type = parse_type(view_of(text))});
}

/// `target` is a `Parquet::Location` or a `Parquet::IOSink`.
VALUE open_writer(VALUE /*class*/, VALUE target, VALUE fields, VALUE settings, VALUE overwrite) {
  auto output = std::make_unique<Output>(schema_of(fields));
  const Schema schema = output->staging.schema();
  const auto options = options_of<WriteOptions>(settings);
  const CreateOptions creation{.overwrite = RTEST(overwrite)};
  const std::vector<Location> locations =
      NIL_P(call(target, "paths")) ? std::vector<Location>() : locations_of(target);
  const VALUE self = Wrapped<Output>::wrap(std::move(output));
  with_writer(Wrapped<Output>::get(self), target, [=](OpenWriter& writer) {
    writer.emplace(locations.empty() ? make_host_sink() : create(locations.front(), creation),
                   schema, options);
  });
  return self;
}

VALUE add_row(VALUE self, VALUE host, VALUE fields, VALUE row) {
  Output& output = output_of(self);
  output.staging.add_row(fields, row);
  if (output.staging.has_full_batch()) deliver(output, host);
  return Qnil;
}

/// With `check_first`, a bad row keeps out all and the writer stays usable. Otherwise it gives the
/// file up, as does an interrupt once a part of the rows is written.
void add_all(Output& output, VALUE host, VALUE fields, GivenRows rows, bool check_first) {
  Staging& staging = output.staging;
  long next = check_first ? staging.add_checking_all(fields, rows) : 0;
  try {
    while (next < rows.count || staging.has_full_batch()) {
      next = staging.add_some(fields, rows, next);
      if (staging.has_full_batch()) deliver(output, host);
    }
  } catch (...) {
    output.is_spoiled = true;
    throw;
  }
  RB_GC_GUARD(rows.values);
}

VALUE add_rows(VALUE self, VALUE host, VALUE fields, VALUE rows) {
  Output& output = output_of(self);
  add_all(output, host, fields, Staging::given_rows(rows), true);
  return Qnil;
}

VALUE add_columns(VALUE self, VALUE host, VALUE fields, VALUE columns, VALUE check_first) {
  Output& output = output_of(self);
  add_all(output, host, fields, output.staging.given_columns(columns), RTEST(check_first));
  return Qnil;
}

VALUE flush_row_group(VALUE self, VALUE host) {
  deliver(output_of(self), host, true, [](OpenWriter& writer) { writer->flush_row_group(); });
  return Qnil;
}

VALUE close_writer(VALUE self, VALUE host) {
  return wrap_metadata(deliver(output_of(self), host, true, [](OpenWriter& writer) {
    Metadata metadata = writer->close();
    writer.reset();
    return metadata;
  }));
}

VALUE is_open(VALUE self) {
  return truth(!Wrapped<Output>::is_inherited(self) && Wrapped<Output>::get(self).is_open());
}

VALUE abort_writer(VALUE self, VALUE host) {
  if (!RTEST(is_open(self))) return Qnil;
  Output& output = Wrapped<Output>::get(self);
  output.staging.take_batches(true);
  with_writer(output, host, [](OpenWriter& writer) { writer.reset(); });
  return Qnil;
}

VALUE num_rows(VALUE self) { return LONG2FIX(Wrapped<Output>::get(self).staging.rows_taken()); }

}  // namespace

void define_writer(VALUE native) {
  Wrapped<Output>::define_class(native, "Writer");
  const VALUE owner = Wrapped<Output>::ruby_class;
  define<open_writer>(rb_singleton_class(owner), "open");
  define<parse_field_type>(rb_singleton_class(owner), "parse_type");
  define<add_row>(owner, "add_row");
  define<add_rows>(owner, "add_rows");
  define<add_columns>(owner, "add_columns");
  define<flush_row_group>(owner, "flush_row_group");
  define<close_writer>(owner, "close");
  define<abort_writer>(owner, "abort");
  define<is_open>(owner, "open?");
  define<num_rows>(owner, "num_rows");
}

}  // namespace marquet::ruby
