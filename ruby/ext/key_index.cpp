#include "marquet/key_index.hpp"

#include "blocking.hpp"
#include "classes.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

VALUE hash_of(const IndexStatus& status) {
  const VALUE keys = make_array();
  for (const std::string& key : status.keys) push(keys, make_text(key));
  return Record()
      .set_text("location", status.location)
      .set("keys", keys)
      .set_number("files", status.files)
      .set_number("files_unindexed", status.files_unindexed)
      .set_number("rows", status.rows)
      .set_number("runs", status.runs)
      .set_number("bytes", status.bytes)
      .hash();
}

/// `progress` is a Proc or nil, which the caller's frame keeps.
VALUE update_index(VALUE /*module*/, VALUE input, VALUE open_options, VALUE settings,
                   VALUE progress) {
  const OpenOptions open = open_options_of(open_options);
  const Location source = locations_of(input).at(0);
  IndexOptions options;
  apply_settings(settings, [&](auto name, auto value) { options.set(name, value); });
  if (!NIL_P(progress)) {
    options.progress = [&progress](const Progress& made) {
      with_host([&](VALUE /*host*/) {
        call(progress, "call", LL2NUM(made.rows),
             protect([&] { return DBL2NUM(made.fraction.value_or(0)); }));
      });
    };
  }
  IndexStatus status;
  run_blocking(input, [&] { status = index(source, options, open); });
  return hash_of(status);
}

VALUE status_of_index(VALUE /*module*/, VALUE input, VALUE open_options) {
  const OpenOptions open = open_options_of(open_options);
  const Location source = locations_of(input).at(0);
  IndexStatus status;
  run_blocking(input, [&] { status = index_status(source, open); });
  return hash_of(status);
}

VALUE remove_index(VALUE /*module*/, VALUE input, VALUE open_options) {
  const OpenOptions open = open_options_of(open_options);
  const Location source = locations_of(input).at(0);
  run_blocking(input, [&] { drop_index(source, open); });
  return Qnil;
}

}  // namespace

void define_key_index(VALUE native) {
  define<update_index>(rb_singleton_class(native), "index");
  define<status_of_index>(rb_singleton_class(native), "index_status");
  define<remove_index>(rb_singleton_class(native), "drop_index");
}

}  // namespace marquet::ruby
