#include "options.hpp"

#include "marquet/cache.hpp"
#include "marquet/option_values.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

using Setter = std::function<void(std::string_view, std::string_view)>;

void set_value(const std::string& name, nb::handle value, const Setter& set) {
  PyObject* object = value.ptr();
  if (value.is_none()) return;
  if (PyBool_Check(object)) return set(name, object == Py_True ? "true" : "false");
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
  explicit OptionKeywords(nb::dict given) : given_(std::move(given)) {}

  template <typename Target, typename Convert>
  void read(const char* name, Target& target, Convert&& convert) {
    if (const nb::handle value = take(name); !value.is_none()) target = convert(value, name);
  }

  /// Leaves those that it takes to the options' own `set`.
  template <typename Options>
  void set(Options& options) {
    static const auto* const names = new std::vector<std::string>(Options::names());
    for (const std::string& name : *names) {
      if (name == listed_) continue;
      const nb::handle value = take(name.c_str());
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
    if (found_ != given_.size())
      call(imported("marquet._errors", "refuse_unknown"), given_, known_);
  }

 private:
  nb::handle take(const char* name) {
    known_.append(name);
    const nb::handle value = PyDict_GetItemString(given_.ptr(), name);
    if (!value.is_valid()) return Py_None;
    ++found_;
    return value;
  }

  nb::dict given_;
  nb::list known_;
  std::string_view listed_;
  std::size_t found_ = 0;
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
  if (Py_TYPE(object)->tp_iter == nullptr || PyUnicode_Check(object) || is_bytes)
    return {to_value(param)};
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
  std::uint64_t memory_bytes;
};

nb::dict cache_stats(const NativeCache& self) {
  const CacheStats stats = blocking([&] { return self.cache->stats(); });
  nb::dict counters;
  counters["hits"] = stats.hits;
  counters["misses"] = stats.misses;
  counters["evictions"] = stats.evictions;
  counters["entries"] = stats.entries;
  counters["bytes"] = stats.bytes;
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

  nb::class_<NativeCache>(module, "Cache",
                          "Decompressed pages, footers and indexes of any number of files, within "
                          "`memory_bytes`. Threads may share it. It pickles as an empty one.")
      .def(
          "__init__",
          [](NativeCache* self, nb::handle memory_bytes) {
            CacheOptions options;
            set_value("memory_bytes", memory_bytes,
                      [&](auto name, auto size) { options.set(name, size); });
            new (self) NativeCache{std::make_shared<Cache>(options), options.memory_bytes};
          },
          nb::arg("memory_bytes") = CacheOptions{}.memory_bytes)
      .def_ro("memory_bytes", &NativeCache::memory_bytes)
      .def_prop_ro("stats", cache_stats, "The hits, misses, evictions, entries and bytes.")
      .def(
          "clear", [](NativeCache& self) { blocking([&] { self.cache->clear(); }); },
          "Drop every entry.")
      .def("__reduce__",
           [](const NativeCache& self) {
             return nb::make_tuple(nb::type<NativeCache>(), nb::make_tuple(self.memory_bytes));
           })
      .def("__repr__", [](const NativeCache& self) {
        return nb::str("<Cache of {} bytes, {}>").format(self.memory_bytes, cache_stats(self));
      });
});

std::shared_ptr<Cache> to_cache(nb::handle cache, std::string_view what) {
  if (!nb::isinstance<NativeCache>(cache)) refuse_type(what, "a marquet.Cache", cache);
  return nb::cast<const NativeCache&>(cache).cache;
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
  given.set(options);
  given.refuse_others();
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
