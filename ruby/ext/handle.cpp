#include <optional>

#include "blocking.hpp"
#include "classes.hpp"
#include "cursor.hpp"
#include "from_ruby.hpp"
#include "marquet/rows.hpp"
#include "storage.hpp"
#include "to_ruby.hpp"

namespace marquet::ruby {
namespace {

using Readable = std::variant<File, Listing, Dataset>;

/// Empty once it is closed.
using Handle = std::optional<Readable>;

/// A copy, since another thread may close the handle whenever Ruby runs.
Readable opened_of(VALUE self) {
  const Handle& handle = Wrapped<Handle>::get(self);
  if (!handle) throw Error(ErrorKind::closed, "the reader is closed");
  return *handle;
}

/// Calls `use` with the `File` or the `Dataset`.
template <typename Use>
auto with_table(const Readable& opened, const Use& use) {
  if (const auto* file = std::get_if<File>(&opened)) return use(*file);
  const auto* listing = std::get_if<Listing>(&opened);
  return use(listing != nullptr ? listing->dataset() : std::get<Dataset>(opened));
}

template <typename T, typename Convert>
Choice<T> choice_of(VALUE list, const Convert& convert) {
  if (NIL_P(list)) return {};
  std::vector<T> items;
  each_item(list, [&](VALUE item) { items.push_back(static_cast<T>(convert(item))); });
  return items;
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
  read = options_of(option(options, "settings"), std::move(read));
  read.batch_rows = std::max(read.batch_rows, read.batch_multiple);
  read.where = filter_of(option(options, "where"));
  return read;
}

/// Raises what the settings would when they are used.
template <typename Options>
VALUE check_settings(VALUE /*class*/, VALUE settings) {
  options_of<Options>(settings);
  return settings;
}

VALUE read_once(VALUE /*class*/, VALUE input, VALUE open_options, VALUE read_options) {
  const OpenOptions open = open_options_of(open_options);
  const ReadOptions read = read_options_of(read_options);
  const std::vector<Location> locations = locations_of(input);
  return make_cursor(run_blocking(input, [=] { return read_many(locations, read, open); }));
}

VALUE open_handle(VALUE /*class*/, VALUE input, VALUE options) {
  const OpenOptions open = open_options_of(options);
  const std::vector<Location> locations = locations_of(input);

  const VALUE given = option(options, "earlier");
  const Handle earlier = NIL_P(given) ? Handle() : Handle(opened_of(given));
  Opened opened = run_blocking(input, [=] {
    const auto* listing = earlier ? std::get_if<Listing>(&*earlier) : nullptr;
    return listing != nullptr ? listing->opened_again(locations, open, false)
                              : open_any(locations, open);
  });
  const auto hold = [](auto& table) { return std::make_unique<Handle>(std::move(table)); };
  return Wrapped<Handle>::wrap(std::visit(hold, opened));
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

VALUE start_take_at(VALUE self, VALUE pairs, VALUE options) {
  ReadOptions read = read_options_of(options);
  std::vector<RowAddress> rows;
  each_item(pairs, [&](VALUE pair) {
    rows.push_back(
        {std::string(view_of(rb_ary_entry(pair, 0))), integer_of(rb_ary_entry(pair, 1))});
  });
  return make_cursor(with_table(opened_of(self), [&](const auto& table) {
    return table.take_at(std::move(rows), std::move(read));
  }));
}

VALUE has_column(VALUE self, VALUE name) {
  const auto finds = [&](const auto& table) { return table.schema().find(view_of(name)); };
  return with_table(opened_of(self), finds) ? Qtrue : Qfalse;
}

VALUE columns_of_handle(VALUE self) {
  const Readable opened = opened_of(self);
  if (const auto* file = std::get_if<File>(&opened)) return to_ruby(file->current().schema());
  return with_table(opened, [](const auto& table) { return to_ruby(table.schema()); });
}

VALUE metadata(VALUE self) {
  const Readable opened = opened_of(self);
  const auto* file = std::get_if<File>(&opened);
  if (file == nullptr) {
    throw Error(ErrorKind::invalid_argument, "only a single file has metadata: name one");
  }
  return wrap_metadata(file->current().metadata());
}

VALUE close_handle(VALUE self) {
  Wrapped<Handle>::get(self).reset();
  return Qnil;
}

VALUE filter_text(VALUE /*owner*/, VALUE conditions) {
  return make_text(to_string(filter_of(conditions)));
}

}  // namespace

OpenOptions open_options_of(VALUE options) {
  auto open = options_of<OpenOptions>(
      option(options, "settings"),
      {.one_shot = RTEST(option(options, "one_shot")), .notice = tell_user});
  if (const VALUE cache = option(options, "cache"); !NIL_P(cache)) {
    open.cache = WrappedCache::get(cache);
  }
  open.runtime.meter = WrappedMeter::get(option(options, "meter"));
  if (const VALUE fields = option(options, "schema"); !NIL_P(fields))
    open.schema = schema_of(fields);
  if (const VALUE blob = option(options, "metadata"); !NIL_P(blob)) {
    open.metadata = Buffer::copy_of(as_bytes(view_of(blob)));
  }
  return open;
}

Expression filter_of(VALUE conditions) {
  if (NIL_P(conditions)) return {};
  std::vector<std::vector<Value>> lists;
  each_item(option(conditions, "params"), [&](VALUE list) {
    std::vector<Value>& values = lists.emplace_back();
    each_item(list, [&](VALUE item) { values.push_back(parameter_of(item)); });
  });
  Expression where = Expression::parse_with_lists(view_of(option(conditions, "text")), lists);
  if (!RTEST(option(conditions, "as_written"))) return where;
  const VALUE offset = option(conditions, "utc_offset");
  return NIL_P(offset) ? with_times_as_written(where)
                       : with_times_as_written(where, std::chrono::seconds(integer_of(offset)));
}

VALUE wrap_dataset(Dataset dataset) {
  return Wrapped<Handle>::wrap(std::make_unique<Handle>(std::move(dataset)));
}

void define_handle(VALUE native) {
  define_cursor(native);
  Wrapped<Handle>::define_class(native, "Handle");
  const VALUE owner = Wrapped<Handle>::ruby_class;
  define<open_handle>(rb_singleton_class(owner), "open");
  define<read_once>(rb_singleton_class(owner), "read_once");
  define<check_settings<OpenOptions>>(rb_singleton_class(owner), "check_open_settings");
  define<check_settings<ReadOptions>>(rb_singleton_class(owner), "check_read_settings");
  define<filter_text>(rb_singleton_class(owner), "filter_text");
  define<start_read>(owner, "read");
  define<start_take>(owner, "take");
  define<start_take_at>(owner, "take_at");
  define<has_column>(owner, "column?");
  define<columns_of_handle>(owner, "schema");
  define<metadata>(owner, "metadata");
  define<close_handle>(owner, "close");
}

}  // namespace marquet::ruby
