// Catalogs, tables and appenders. The main host of every call is the catalog's `Parquet::Location`.
// A job gets its own copy of a table, which shares the version with the rest.

#include "classes.hpp"
#include "feed.hpp"
#include "from_ruby.hpp"
#include "iceberg_values.hpp"
#include "marquet/option_values.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

using iceberg::Table;
using iceberg::TableName;
using WrappedCatalog = Wrapped<std::shared_ptr<iceberg::Catalog>>;
using WrappedAppender = Wrapped<std::shared_ptr<iceberg::Appender>>;

template <typename T>
VALUE wrap_copy(T object) {
  return Wrapped<T>::wrap(std::make_unique<T>(std::move(object)));
}

/// Runs `work(copy)` as a job, on a copy of the `T` behind `self`.
template <typename T, typename Work>
auto with_copy(VALUE self, VALUE hosts, Work work) {
  return run_blocking(hosts, [copy = Wrapped<T>::get(self), work]() mutable { return work(copy); });
}

// Catalogs.

VALUE connect_catalog(VALUE /*class*/, VALUE host, VALUE given_uri, VALUE settings) {
  const std::string uri(view_of(given_uri));
  const auto options = options_of<iceberg::CatalogOptions>(settings, {.storage = storage_of(host)});
  return wrap_copy(run_blocking(host, [=] { return iceberg::open_catalog(uri, options); }));
}

VALUE create_table(VALUE self, VALUE host, VALUE given_name, VALUE fields, VALUE settings,
                   VALUE open_options) {
  const TableName name = TableName::parse(view_of(given_name));
  const Schema schema = schema_of(fields);
  const auto definition = options_of<iceberg::CreateTableOptions>(settings);
  const OpenOptions open = open_options_of(open_options);
  const auto catalog = WrappedCatalog::get(self);
  return wrap_copy(
      run_blocking(host, [=] { return Table::create(catalog, name, schema, definition, open); }));
}

VALUE load_table(VALUE self, VALUE host, VALUE given_name, VALUE open_options) {
  const TableName name = TableName::parse(view_of(given_name));
  const OpenOptions open = open_options_of(open_options);
  const auto catalog = WrappedCatalog::get(self);
  return wrap_copy(run_blocking(host, [=] { return Table::load(catalog, name, open); }));
}

VALUE list_tables(VALUE self, VALUE host, VALUE given_space) {
  const iceberg::Namespace space = iceberg::parse_namespace(view_of(given_space));
  const auto catalog = WrappedCatalog::get(self);
  const VALUE names = make_array();
  for (const TableName& name : run_blocking(host, [=] { return catalog->list(space); })) {
    push(names, make_text(to_string(name)));
  }
  return names;
}

VALUE drop_table(VALUE self, VALUE host, VALUE given_name, VALUE purge) {
  const TableName name = TableName::parse(view_of(given_name));
  const auto catalog = WrappedCatalog::get(self);
  const bool purges = purge == Qtrue;
  run_blocking(host, [=] { purges ? catalog->purge(name) : catalog->drop(name); });
  return Qnil;
}

// Reading a table.

VALUE describe_table(VALUE self) { return to_ruby(Wrapped<Table>::get(self)); }

VALUE table_history(VALUE self) {
  const auto metadata = Wrapped<Table>::get(self).version().metadata;
  const VALUE list = make_array();
  for (const iceberg::Snapshot& snapshot : metadata->snapshots) push(list, to_ruby(snapshot));
  return list;
}

/// `name` is nil, or the branch or tag that the id was found by.
VALUE table_handle(VALUE self, VALUE snapshot_id, VALUE name) {
  const auto id = NIL_P(snapshot_id) ? std::nullopt : std::optional(integer_of(snapshot_id));
  const Table& table = Wrapped<Table>::get(self);
  if (NIL_P(name)) return wrap_dataset(table.dataset(id));
  return wrap_dataset(
      table.dataset(id, table.version().metadata->schema_named(std::string(view_of(name)))));
}

/// `point` is a Time, or the name of a branch or tag.
VALUE find_snapshot(VALUE self, VALUE host, VALUE point) {
  const Value given = parameter_of(point);
  return make_number(with_copy<Table>(self, host, [=](Table& table) {
    const auto* time = given.get<Timestamp>();
    return time != nullptr ? table.snapshot_at(*time)
                           : table.version().metadata->snapshot_named(to_string(given));
  }));
}

/// A method with no arguments.
template <auto method>
VALUE run_method(VALUE self, VALUE host) {
  const auto work = [](Table& table) { return std::invoke(method, table); };
  if constexpr (std::is_void_v<decltype(work(std::declval<Table&>()))>) {
    with_copy<Table>(self, host, work);
    return Qnil;
  } else {
    return to_ruby(with_copy<Table>(self, host, work));
  }
}

// Changing a table.

struct Change {
  iceberg::DataOptions data;
  iceberg::CommitOptions commit;
  Expression where;
  std::vector<std::string> on;
};

Change change_of(VALUE given) {
  return {options_of<iceberg::DataOptions>(option(given, "data")),
          options_of<iceberg::CommitOptions>(option(given, "commit")),
          filter_of(option(given, "where")), texts_of(option(given, "on"))};
}

iceberg::Snapshot do_append(Table& table, BatchReader& rows, const Change& change) {
  return table.append(rows, change.data, change.commit);
}

iceberg::ChangeReport do_upsert(Table& table, BatchReader& rows, const Change& change) {
  return table.upsert(rows, change.on, change.data, change.commit);
}

iceberg::ChangeReport do_overwrite(Table& table, BatchReader& rows, const Change& change) {
  return table.overwrite(rows, change.where, change.data, change.commit);
}

template <auto write>
VALUE feed_table(VALUE self, VALUE hosts, VALUE given_rows, VALUE given_change) {
  auto consume = [table = Wrapped<Table>::get(self),
                  change = change_of(given_change)](BatchReader& rows) mutable -> Reply {
    return [result = write(table, rows, change)] { return to_ruby(result); };
  };
  return start_feed(hosts, given_rows, std::move(consume));
}

VALUE delete_from_table(VALUE self, VALUE host, VALUE given) {
  return to_ruby(with_copy<Table>(self, host, [change = change_of(given)](Table& table) {
    return table.delete_rows(change.where, change.data, change.commit);
  }));
}

VALUE add_table_files(VALUE self, VALUE host, VALUE given_paths, VALUE given) {
  const std::vector<std::string> paths = texts_of(given_paths);
  const Change change = change_of(given);
  return to_ruby(with_copy<Table>(
      self, host, [=](Table& table) { return table.add_files(paths, change.commit); }));
}

VALUE alter_table(VALUE self, VALUE host, VALUE added, VALUE widened, VALUE settings) {
  auto alteration = options_of<iceberg::Alteration>(settings, {.add = schema_of(added).fields});
  for (const Field& field : schema_of(widened).fields) alteration.widen[field.name] = field.type;
  with_copy<Table>(self, host, [=](Table& table) { table.alter(alteration); });
  return Qnil;
}

// Upkeep.

VALUE compact_table(VALUE self, VALUE host) {
  const auto snapshot = with_copy<Table>(self, host, [](Table& table) { return table.compact(); });
  return snapshot ? to_ruby(*snapshot) : Qnil;
}

VALUE index_table(VALUE self, VALUE hosts, VALUE settings) {
  const IndexOptions options = index_options_of(hosts, settings);
  return to_ruby(with_copy<Table>(self, hosts, [=](Table& table) { return table.index(options); }));
}

template <auto step>
VALUE run_upkeep(VALUE self, VALUE hosts, VALUE settings) {
  const auto options =
      options_of<iceberg::UpkeepOptions>(settings, {.progress = progress_among(hosts)});
  return to_ruby(
      with_copy<Table>(self, hosts, [=](Table& table) { return (table.*step)(options); }));
}

// Appenders.

VALUE start_appender(VALUE self, VALUE host, VALUE limits, VALUE settings) {
  const auto options = options_of<iceberg::AppenderOptions>(limits);
  const auto data = options_of<iceberg::DataOptions>(settings);
  return wrap_copy(with_copy<Table>(self, host, [=](Table& table) {
    return std::make_shared<iceberg::Appender>(table.appender(options, data));
  }));
}

VALUE feed_appender(VALUE self, VALUE hosts, VALUE given_rows) {
  return start_feed(hosts, given_rows,
                    [appender = WrappedAppender::get(self)](BatchReader& rows) -> Reply {
                      return [count = appender->write(rows)] { return make_number(count); };
                    });
}

VALUE durable_rows(VALUE self) { return make_number(WrappedAppender::get(self)->durable_rows()); }

VALUE wait_for_rows(VALUE self, VALUE host, VALUE rows, VALUE settings) {
  const std::int64_t count = integer_of(rows);
  std::optional<std::chrono::milliseconds> timeout;
  apply_settings(settings, [&](auto /*name*/, auto value) { timeout = parse_seconds(value); });
  const auto appender = WrappedAppender::get(self);
  run_blocking(host, [=] { appender->wait(count, timeout); });
  return Qnil;
}

template <auto method>
VALUE drain_appender(VALUE self, VALUE host) {
  run_blocking(host, [appender = WrappedAppender::get(self)] { std::invoke(method, *appender); });
  return Qnil;
}

void define_table(VALUE native) {
  Wrapped<Table>::define_class(native, "Table");
  const VALUE owner = Wrapped<Table>::ruby_class;
  define<describe_table>(owner, "describe");
  define<table_history>(owner, "history");
  define<table_handle>(owner, "handle");
  define<find_snapshot>(owner, "find_snapshot");
  define<run_method<&Table::refresh>>(owner, "refresh");
  define<feed_table<do_append>>(owner, "append");
  define<feed_table<do_upsert>>(owner, "upsert");
  define<feed_table<do_overwrite>>(owner, "overwrite");
  define<delete_from_table>(owner, "delete");
  define<add_table_files>(owner, "add_files");
  define<alter_table>(owner, "alter");
  define<start_appender>(owner, "appender");
  define<compact_table>(owner, "compact");
  define<index_table>(owner, "index");
  define<run_method<&Table::index_status>>(owner, "index_status");
  define<run_method<&Table::drop_index>>(owner, "drop_index");
  define<run_method<&iceberg::inspect>>(owner, "facts");
  define<run_upkeep<&Table::rewrite_files>>(owner, "rewrite_files");
  define<run_upkeep<&Table::expire_snapshots>>(owner, "expire_snapshots");
  define<run_upkeep<&Table::remove_orphans>>(owner, "remove_orphans");
  define<run_upkeep<&Table::maintain>>(owner, "maintain");
}

}  // namespace

void define_iceberg(VALUE native) {
  WrappedCatalog::define_class(native, "Catalog");
  define<connect_catalog>(rb_singleton_class(WrappedCatalog::ruby_class), "connect");
  define<create_table>(WrappedCatalog::ruby_class, "create");
  define<load_table>(WrappedCatalog::ruby_class, "load");
  define<list_tables>(WrappedCatalog::ruby_class, "list");
  define<drop_table>(WrappedCatalog::ruby_class, "drop");

  define_table(native);

  WrappedAppender::define_class(native, "Appender");
  define<feed_appender>(WrappedAppender::ruby_class, "write");
  define<durable_rows>(WrappedAppender::ruby_class, "durable_rows");
  define<wait_for_rows>(WrappedAppender::ruby_class, "wait");
  define<drain_appender<&iceberg::Appender::flush>>(WrappedAppender::ruby_class, "flush");
  define<drain_appender<&iceberg::Appender::close>>(WrappedAppender::ruby_class, "close");
}

}  // namespace marquet::ruby
