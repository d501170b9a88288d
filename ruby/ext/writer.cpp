#include <optional>

#include "blocking.hpp"
#include "classes.hpp"
#include "from_ruby.hpp"
#include "staging.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

struct Output {
  Staging staging;
  std::optional<Writer> writer;  ///< Empty once it is closed, aborted or has failed.
};

Output& output_of(VALUE self) {
  if (Wrapped<Output>::is_inherited(self)) {
    throw Error(ErrorKind::closed, "a writer that was opened before a fork belongs to the parent");
  }
  Output& output = Wrapped<Output>::get(self);
  if (!output.writer) throw Error(ErrorKind::closed, "the writer is closed");
  return output;
}

/// Hands the staged rows to the writer, then runs `finally` if it is set. Rows that were accepted
/// are lost if that fails, so the file is then given up.
void deliver(Output& output, VALUE host, const std::function<void(Writer&)>& finally = nullptr) {
  run_blocking(host, [&] {
    try {
      for (Batch& batch : output.staging.take_batches(finally != nullptr)) {
        output.writer->write(std::exchange(batch, {}));
      }
      if (finally) finally(*output.writer);
    } catch (...) {
      output.writer.reset();
      throw;
    }
  });
}

/// `target` is a `Parquet::Location` or a `Parquet::IOSink`.
VALUE open_writer(VALUE /*class*/, VALUE target, VALUE fields, VALUE settings, VALUE overwrite) {
  auto output = std::make_unique<Output>(Output{Staging(schema_of(fields))});
  WriteOptions options;
  apply_settings(settings,
                 [&](std::string_view name, std::string_view value) { options.set(name, value); });
  const std::vector<Location> locations =
      NIL_P(call(target, "paths")) ? std::vector<Location>() : locations_of(target);
  run_blocking(target, [&] {
    auto sink = locations.empty() ? make_host_sink()
                                  : create(locations.front(), {.overwrite = RTEST(overwrite)});
    output->writer.emplace(std::move(sink), output->staging.schema(), std::move(options));
  });
  return Wrapped<Output>::wrap(std::move(output));
}

template <void (Staging::*add)(VALUE, VALUE)>
VALUE stage(VALUE self, VALUE host, VALUE fields, VALUE values) {
  Output& output = output_of(self);
  (output.staging.*add)(fields, values);
  if (output.staging.has_full_batch()) deliver(output, host);
  return Qnil;
}

VALUE flush_row_group(VALUE self, VALUE host) {
  deliver(output_of(self), host, [](Writer& writer) { writer.flush_row_group(); });
  return Qnil;
}

VALUE close_writer(VALUE self, VALUE host) {
  Output& output = output_of(self);
  std::optional<Metadata> metadata;
  deliver(output, host, [&](Writer& writer) { metadata = writer.close(); });
  output.writer.reset();
  return wrap_metadata(std::move(*metadata));
}

VALUE is_open(VALUE self) {
  return !Wrapped<Output>::is_inherited(self) && Wrapped<Output>::get(self).writer ? Qtrue : Qfalse;
}

VALUE abort_writer(VALUE self, VALUE host) {
  if (!RTEST(is_open(self))) return Qnil;
  Output& output = output_of(self);
  run_blocking(host, [&] {
    output.writer.reset();
    output.staging.take_batches(true);
  });
  return Qnil;
}

VALUE num_rows(VALUE self) { return LONG2FIX(Wrapped<Output>::get(self).staging.rows_taken()); }

}  // namespace

void define_writer(VALUE native) {
  Wrapped<Output>::define_class(native, "Writer");
  const VALUE owner = Wrapped<Output>::ruby_class;
  define<open_writer>(rb_singleton_class(owner), "open");
  define<stage<&Staging::add_row>>(owner, "add_row");
  define<stage<&Staging::add_rows>>(owner, "add_rows");
  define<stage<&Staging::add_columns>>(owner, "add_columns");
  define<flush_row_group>(owner, "flush_row_group");
  define<close_writer>(owner, "close");
  define<abort_writer>(owner, "abort");
  define<is_open>(owner, "open?");
  define<num_rows>(owner, "num_rows");
}

}  // namespace marquet::ruby
