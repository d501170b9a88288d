#include "options.hpp"

#include <algorithm>
#include "marquet/cache.hpp"
#include "marquet/option_values.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

using Setter = std::function<void(std::string_view, std::string_view)>;

void set_value(const std::string& name, nb::handle value, const Setter& set) {
  PyObject* object = value.ptr();
  if (value.is_none()) return;
  if (PyBool_Check(object)) return set(name, object == Py_True ? "true" : "false");
  if (!PyUnicode_Check(object) && !PyLong_Check(object) && nb::hasattr(value, "total_seconds"))
    return set_value(name, call(value.attr("total_seconds")), set);
  if (PyBytes_Check(object)) return set(name, to_buffer(value, name).text());
  if (PyUnicode_Check(object) || PyNumber_Check(object) != 0 || nb::hasattr(value, "__fspath__")) {
    return set(name, to_text(nb::str(value), name));
  }
  refuse_type(name, "text or a number", value);
}

void set_keyword(const std::string& name, nb::handle value, const Setter& set) {
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    for (const nb::handle item : items_of(value, name)) set_value(name, item, set);
  } else if (nb::hasattr(value, "items")) {
    for (const nb::handle entry : items_of(call(value.attr("items")), name)) {
      const nb::object key = entry[0];
      const std::string text = PyBytes_Check(key.ptr()) ? std::string(to_buffer(key, name).text())
                                                        : to_text(key, "each key of " + name);
      set_value(name + '.' + text, entry[1], set);
    }
  } else {
    set_value(name, value, set);
  }
}

/// Reads keywords by name, and then refuses the others.
class OptionKeywords {
 public:
  explicit OptionKeywords(nb::dict given) : given_(std::move(given)) {
    constexpr std::size_t usual_options = 32;
    known_.reserve(usual_options);
    untaken_.reserve(given_.size());
    for (const auto [name, value] : given_)
      untaken_.emplace_back(to_text(name, "an option"), nb::borrow(value));
  }

  template <typename Target, typename Convert>
  void read(const char* name, Target& target, Convert&& convert) {
    if (const nb::object value = take(name); !value.is_none()) target = convert(value, name);
  }

  /// Leaves those that it takes to the options' own `set`.
  template <typename Options>
  void set(Options& options) {
    static const auto* const names = new std::vector<std::string>(Options::names());
    for (const std::string& name : *names) {
      if (name == listed_) continue;
      const nb::object value = take(name);
      if (value.is_none()) continue;
      set_value(name, value, [&](auto option, auto text) { options.set(option, text); });
    }
  }

  /// For an option that takes one value or a list of them. Call it before `set`.
  template <typename Options>
  void set_each(const char* name, Options& options) {
    set_keyword(name, take(name), [&](auto option, auto text) { options.set(option, text); });
    listed_ = name;
  }

  void refuse_others() const {
    if (untaken_.empty()) return;
    nb::list known;
    for (const std::string_view name : known_) known.append(from_text(name));
    call(imported("marquet._errors", "refuse_unknown"), given_, known);
  }

 private:
  using Keyword = std::pair<std::string, nb::object>;

  nb::object take(std::string_view name) {
    known_.push_back(name);
    const auto found = std::ranges::find(untaken_, name, &Keyword::first);
    if (found == untaken_.end()) return nb::none();
    nb::object value = std::move(found->second);
    untaken_.erase(found);
    return value;
  }

  nb::dict given_;
  std::vector<Keyword> untaken_;
  std::vector<std::string_view> known_;
  std::string_view listed_;
};

template <auto convert>
auto list_of(nb::handle items, std::string_view what) {
  std::vector<decltype(convert(items, what))> result;
  const std::string each = "each of " + std::string(what);
  for (const nb::handle item : items_of(items, what)) result.push_back(convert(item, each));
  return result;
}

std::vector<Value> to_parameter(nb::handle param, std::string_view what) {
  PyObject* object = param.ptr();
  const bool is_bytes =
      PyBytes_Check(object) || PyByteArray_Check(object) || PyMemoryView_Check(object);
  if (!has_iter(param) || PyUnicode_Check(object) || is_bytes) return {to_value(param)};
  std::vector<Value> values;
  for (const nb::handle item : items_of(param, what)) values.push_back(to_value(item));
  return values;
}

std::vector<RowRange> to_row_ranges(nb::handle rows, std::string_view what) {
  std::vector<RowRange> ranges;
  for (const nb::handle pair : call(imported("marquet._values", "row_ranges"), rows)) {
    ranges.push_back({to_integer(pair[0], what), to_integer(pair[1], what)});
  }
  return ranges;
}

struct NativeCache {
  std::shared_ptr<Cache> cache;
  CacheOptions options;
};

NativeCache make_cache(nb::handle memory_bytes, nb::handle directory, nb::handle disk_bytes) {
  CacheOptions options;
  const Setter set = [&](auto name, auto value) { options.set(name, value); };
  set_value("memory_bytes", memory_bytes, set);
  set_value("disk_bytes", disk_bytes, set);
  if (!directory.is_none())
    set_value("directory", call(imported("marquet._sources", "folder_of"), directory), set);
  return {blocking([&] { return std::make_shared<Cache>(options); }), options};
}

nb::object directory_of(const NativeCache& self) {
  return self.options.directory.empty() ? nb::none() : from_text(self.options.directory);
}

nb::object disk_bytes_of(const NativeCache& self) {
  return self.options.disk_bytes ? nb::object(nb::int_(*self.options.disk_bytes)) : nb::none();
}

struct NativeMeter {
  std::shared_ptr<Meter> meter = std::make_shared<Meter>([](const std::string& line) {
    with_gil([&] { call(imported("marquet._errors", "log_request"), from_text(line)); });
  });
};

nb::dict metrics_of(const NativeMeter& self) {
  const Metrics now = self.meter->metrics();
  nb::dict buckets;
  for (std::size_t at = 0; at < now.requests_within.size(); ++at)
    buckets[nb::float_(Metrics::bucket_seconds[at])] = now.requests_within[at];
  nb::dict times;
  times["buckets"] = buckets;
  times["sum"] = now.request_seconds;
  times["count"] = now.requests_within.back();
  nb::dict metrics = from_stats(now.totals);
  metrics["request_seconds"] = times;
  return metrics;
}

nb::dict cache_stats(const NativeCache& self) {
  const CacheStats stats = blocking([&] { return self.cache->stats(); });
  nb::dict counters;
  counters["hits"] = stats.hits;
  counters["misses"] = stats.misses;
  counters["evictions"] = stats.evictions;
  counters["entries"] = stats.entries;
  counters["bytes"] = stats.bytes;
  if (self.options.directory.empty()) return counters;
  counters["disk_hits"] = stats.disk_hits;
  counters["disk_bytes"] = stats.disk_bytes;
  return counters;
}

const Registration options_registration([](nb::module_& module) {
  module.def(
      "release_unused_memory", [] { blocking([] { release_unused_memory(); }); },
      "Give back the freed memory that is kept for the next read or write.");
  module.def("is_secret_storage_option",
             [](nb::handle name) { return StorageOptions::is_secret(to_text(name, "a name")); });
  module.def("parse_list", [](nb::handle text, bool keep_quotes) {
    nb::list items;
    for (const std::string& item : parse_list(to_text(text, "a list"), keep_quotes))
      items.append(from_text(item));
    return items;
  });

  nb::class_<NativeCache>(
      module, "Cache",
      "Decompressed pages, footers and indexes of any number of files, within "
      "`memory_bytes`. With a `directory`, up to `disk_bytes` of what was fetched is kept there "
      "too, for any process. Threads may share it. It pickles with no entries in memory.")
      .def(
          "__init__",
          [](NativeCache* self, nb::handle memory_bytes, nb::handle directory,
             nb::handle disk_bytes) {
            new (self) NativeCache(make_cache(memory_bytes, directory, disk_bytes));
          },
          nb::arg("memory_bytes") = CacheOptions{}.memory_bytes, nb::arg("directory") = nb::none(),
          nb::arg("disk_bytes") = nb::none())
      .def_prop_ro("memory_bytes",
                   [](const NativeCache& self) { return self.options.memory_bytes; })
      .def_prop_ro("directory", directory_of)
      .def_prop_ro("disk_bytes", disk_bytes_of)
      .def_prop_ro("stats", cache_stats, "The hits, misses, evictions, entries and bytes.")
      .def(
          "clear", [](NativeCache& self) { blocking([&] { self.cache->clear(); }); },
          "Drop every entry.")
      .def("__reduce__",
           [](const NativeCache& self) {
             return nb::make_tuple(nb::type<NativeCache>(),
                                   nb::make_tuple(self.options.memory_bytes, directory_of(self),
                                                  disk_bytes_of(self)));
           })
      .def("__repr__", [](const NativeCache& self) {
        return nb::str("<Cache of {} bytes, {}>")
            .format(self.options.memory_bytes, cache_stats(self));
      });
  nb::class_<NativeMeter>(module, "Meter")
      .def(nb::init<>())
      .def("metrics", metrics_of)
      .def("__reduce__",
           [](const NativeMeter&) { return nb::make_tuple(nb::type<NativeMeter>(), nb::tuple()); });
});

std::shared_ptr<Cache> to_cache(nb::handle cache, std::string_view what) {
  if (!nb::isinstance<NativeCache>(cache)) refuse_type(what, "a marquet.Cache", cache);
  return nb::cast<const NativeCache&>(cache).cache;
}

std::shared_ptr<Meter> to_meter(nb::handle meter, std::string_view what) {
  if (!nb::isinstance<NativeMeter>(meter)) refuse_type(what, "a meter", meter);
  return nb::cast<const NativeMeter&>(meter).meter;
}

Credentials ask_for_credentials(nb::handle callback) {
  const nb::object given = call(imported("marquet._sources", "ask_for_credentials"), callback);
  Credentials credentials{.access_key_id = to_text(given[0], "access_key_id"),
                          .secret_access_key = to_text(given[1], "secret_access_key"),
                          .session_token = to_text(given[2], "session_token")};
  if (!given[3].is_none()) {
    credentials.expires =
        std::chrono::sys_seconds(std::chrono::seconds(to_integer(given[3], "expires")));
  }
  return credentials;
}

}  // namespace

ReadOptions to_read_options(const nb::dict& keywords) {
  ReadOptions options;
  OptionKeywords given(keywords);
  given.read("columns", options.columns.items, list_of<to_text>);
  std::string where;
  std::vector<std::vector<Value>> params;
  given.read("where", where, to_text);
  given.read("params", params, list_of<to_parameter>);
  given.read("row_groups", options.row_groups.items, list_of<to_count>);
  given.read("rows", options.rows.items, to_row_ranges);
  given.set_each("order_by", options);
  given.set(options);
  given.refuse_others();
  // A long filter takes long enough to keep other threads, and Ctrl-C, waiting.
  options.where = blocking([&] { return Expression::parse_with_lists(where, params); });
  return options;
}

OpenOptions to_open_options(const nb::dict& keywords) {
  OpenOptions options{.notice = [](const std::string& text) {
    with_gil([&] { call(imported("marquet._errors", "log_notice"), from_text(text)); });
  }};
  OptionKeywords given(keywords);
  given.read("cache", options.cache, to_cache);
  given.read("metadata", options.metadata, to_buffer);
  given.read("schema", options.schema,
             [](nb::handle schema, std::string_view) { return to_schema(schema); });
  given.read("_meter", options.runtime.meter, to_meter);
  given.set(options);
  given.refuse_others();
  if (!options.runtime.meter) options.runtime.meter = NativeMeter().meter;  // For its log.
  return options;
}

StorageOptions to_storage_options(nb::handle storage) {
  StorageOptions options;
  if (storage.is_none()) return options;
  if (!nb::hasattr(storage, "items")) refuse_type("storage", "a dict", storage);
  for (const nb::handle entry : items_of(call(storage.attr("items")), "storage")) {
    const std::string name = to_text(entry[0], "each key of storage");
    const nb::object value = entry[1];
    if (name != "credentials") {
      set_keyword(name == "headers" ? "header" : name, value,
                  [&](auto option, auto text) { options.set(option, text); });
    } else if (PyCallable_Check(value.ptr()) != 0) {
      options.credentials = [callback = Reference(value)] {
        return with_gil([&] { return ask_for_credentials(callback.get()); });
      };
    } else if (!value.is_none()) {
      refuse_type(name, "callable", value);
    }
  }
  return options;
}

void for_each_setting(const nb::dict& keywords, const Setter& set) {
  for (const auto [name, value] : keywords) set_keyword(to_text(name, "an option"), value, set);
}

nb::dict from_stats(const Stats& stats) {
  nb::dict counters;
  for (const auto& [name, counter] : Stats::counters()) counters[from_text(name)] = stats.*counter;
  return counters;
}

}  // namespace marquet::python
