#include <optional>

#include "blocking.hpp"
#include "classes.hpp"
#include "cursor.hpp"
#include "from_ruby.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

/// Empty once it is closed.
using Handle = std::optional<Opened>;

/// A copy, since another thread may close the handle whenever Ruby runs.
Opened opened_of(VALUE self) {
  const Handle& handle = Wrapped<Handle>::get(self);
  if (!handle) throw Error(ErrorKind::closed, "the reader is closed");
  return *handle;
}

/// Calls `use` with the `File` or the `Dataset`.
template <typename Use>
auto with_table(const Opened& opened, const Use& use) {
  const auto* file = std::get_if<File>(&opened);
  return file != nullptr ? use(*file) : use(std::get<Listing>(opened).dataset());
}

VALUE option(VALUE options, const char* name) {
  return protect([&] { return rb_hash_lookup(options, ID2SYM(rb_intern(name))); });
}

template <typename T, typename Convert>
Choice<T> choice_of(VALUE list, const Convert& convert) {
  if (NIL_P(list)) return {};
  std::vector<T> items;
  each_item(list, [&](VALUE item) { items.push_back(static_cast<T>(convert(item))); });
  return items;
}

Expression filter_of(VALUE where, VALUE params) {
  std::vector<std::vector<Value>> lists;
  each_item(params, [&](VALUE list) {
    std::vector<Value>& values = lists.emplace_back();
    each_item(list, [&](VALUE item) { values.push_back(parameter_of(item)); });
  });
  return Expression::parse_with_lists(view_of(where), lists);
}

template <typename Options>
void set_all(Options& options, VALUE settings) {
  apply_settings(settings, [&](auto name, auto value) { options.set(name, value); });
}

ReadOptions read_options_of(VALUE options) {
  const auto range_of = [](VALUE pair) {
    return RowRange{integer_of(rb_ary_entry(pair, 0)), integer_of(rb_ary_entry(pair, 1))};
  };
  // Ruby takes rows more slowly than they are decoded, so reading far ahead would only cost memory.
  ReadOptions read{.columns = choice_of<std::string>(option(options, "columns"), view_of),
                   .row_groups = choice_of<std::size_t>(option(options, "row_groups"), integer_of),
                   .rows = choice_of<RowRange>(option(options, "rows"), range_of),
                   .strings = Strings::plain,
                   .batch_rows = std::size_t{1} << 16,
                   .read_ahead_bytes = std::uint64_t{64} << 20};
  set_all(read, option(options, "settings"));
  read.batch_rows = std::max(read.batch_rows, read.batch_multiple);
  if (const VALUE where = option(options, "where"); !NIL_P(where)) {
    read.where = filter_of(where, option(options, "params"));
  }
  return read;
}

/// Raises what the settings would when they are used.
template <typename Options>
VALUE check_settings(VALUE /*class*/, VALUE settings) {
  Options options;
  set_all(options, settings);
  return settings;
}

VALUE read_once(VALUE /*class*/, VALUE input, VALUE open_options, VALUE read_options) {
  const OpenOptions open = open_options_of(open_options);
  const ReadOptions read = read_options_of(read_options);
  const std::vector<Location> locations = locations_of(input);
  std::optional<Scan> scan;
  run_blocking(input, [&] { scan = read_many(locations, read, open); });
  return make_cursor(std::move(scan).value());
}

VALUE open_handle(VALUE /*class*/, VALUE input, VALUE options) {
  const OpenOptions open = open_options_of(options);
  const std::vector<Location> locations = locations_of(input);
  auto handle = std::make_unique<Handle>();
  const VALUE given = option(options, "earlier");
  const Handle earlier = NIL_P(given) ? Handle() : Handle(opened_of(given));
  const auto* listing = earlier ? std::get_if<Listing>(&*earlier) : nullptr;
  run_blocking(input, [&] {
    handle->emplace(listing != nullptr ? listing->opened_again(locations, open, false)
                                       : open_any(locations, open));
  });
  return Wrapped<Handle>::wrap(std::move(handle));
}

VALUE start_read(VALUE self, VALUE options) {
  ReadOptions read = read_options_of(options);
  return make_cursor(
      with_table(opened_of(self), [&](const auto& table) { return table.read(std::move(read)); }));
}

VALUE start_take(VALUE self, VALUE numbers, VALUE options) {
  ReadOptions read = read_options_of(options);
  auto rows = choice_of<std::int64_t>(numbers, integer_of).items.value();
  return make_cursor(with_table(opened_of(self), [&](const auto& table) {
    return table.take(std::move(rows), std::move(read));
  }));
}

VALUE has_column(VALUE self, VALUE name) {
  const auto finds = [&](const auto& table) { return table.schema().find(view_of(name)); };
  return with_table(opened_of(self), finds) ? Qtrue : Qfalse;
}

VALUE metadata(VALUE self) {
  const Opened opened = opened_of(self);
  const auto* file = std::get_if<File>(&opened);
  if (file == nullptr) {
    throw Error(ErrorKind::invalid_argument, "only a single file has metadata: name one");
  }
  return wrap_metadata(file->metadata());
}

VALUE close_handle(VALUE self) {
  Wrapped<Handle>::get(self).reset();
  return Qnil;
}

}  // namespace

OpenOptions open_options_of(VALUE options) {
  OpenOptions open{
      .one_shot = RTEST(option(options, "one_shot")), .notice = [](const std::string& text) {
        with_host([&](VALUE /*host*/) { call(rb_mKernel, "warn", make_text("marquet: " + text)); });
      }};
  set_all(open, option(options, "settings"));
  if (const VALUE cache = option(options, "cache"); !NIL_P(cache)) {
    open.cache = WrappedCache::get(cache);
  }
  if (const VALUE blob = option(options, "metadata"); !NIL_P(blob)) {
    open.metadata = Buffer::copy_of(as_bytes(view_of(blob)));
  }
  return open;
}

void define_handle(VALUE native) {
  define_cursor(native);
  Wrapped<Handle>::define_class(native, "Handle");
  const VALUE owner = Wrapped<Handle>::ruby_class;
  define<open_handle>(rb_singleton_class(owner), "open");
  define<read_once>(rb_singleton_class(owner), "read_once");
  define<check_settings<OpenOptions>>(rb_singleton_class(owner), "check_open_settings");
  define<check_settings<ReadOptions>>(rb_singleton_class(owner), "check_read_settings");
  define<start_read>(owner, "read");
  define<start_take>(owner, "take");
  define<has_column>(owner, "column?");
  define<metadata>(owner, "metadata");
  define<close_handle>(owner, "close");
}

}  // namespace marquet::ruby
