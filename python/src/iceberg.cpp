// `Table` is bound as itself.

#include "iceberg_values.hpp"
#include "marquet/iceberg/table.hpp"
#include "marquet/option_values.hpp"
#include "options.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

using namespace iceberg;

struct NativeCatalog {
  std::shared_ptr<Catalog> catalog;
};

TableName to_table_name(nb::handle name) {
  return TableName::parse(to_text(name, "the table's name"));
}

NativeCatalog connect(nb::handle uri, nb::handle name, nb::handle warehouse, nb::handle storage,
                      nb::handle properties) {
  const std::string text = to_text(uri, "uri");
  const CatalogOptions options{to_text(name, "name"), to_text(warehouse, "warehouse"),
                               to_storage_options(storage), to_properties(properties)};
  return {blocking([&] { return open_catalog(text, options); })};
}

Table create_table(const NativeCatalog& self, nb::handle name, const nb::dict& given,
                   const nb::dict& layout, const nb::dict& open_keywords) {
  const TableName table = to_table_name(name);
  const Schema schema = to_schema(given["schema"]);
  const auto definition = to_options<CreateTableOptions>(
      layout, {.partition_by = to_texts(given["partition_by"], "partition_by"),
               .properties = to_properties(given["properties"]),
               .location = to_text(given["location"], "location")});
  const OpenOptions options = to_open_options(open_keywords);
  return blocking([&] { return Table::create(self.catalog, table, schema, definition, options); });
}

Table load_table(const NativeCatalog& self, nb::handle name, const nb::dict& open_keywords) {
  const TableName table = to_table_name(name);
  const OpenOptions options = to_open_options(open_keywords);
  return blocking([&] { return Table::load(self.catalog, table, options); });
}

nb::list list_tables(const NativeCatalog& self, nb::handle name) {
  const Namespace space = parse_namespace(to_text(name, "the namespace"));
  nb::list names;
  for (const TableName& table : blocking([&] { return self.catalog->list(space); })) {
    names.append(from_text(to_string(table)));
  }
  return names;
}

void drop_table(const NativeCatalog& self, nb::handle name) {
  const TableName table = to_table_name(name);
  blocking([&] { self.catalog->drop(table); });
}

void purge_table(const NativeCatalog& self, nb::handle name) {
  const TableName table = to_table_name(name);
  blocking([&] { self.catalog->purge(table); });
}

CommitOptions to_commit_options(const nb::dict& given) {
  return {to_text(given["idempotency_key"], "idempotency_key"), to_properties(given["summary"])};
}

Expression to_where(const nb::dict& keywords) {
  return std::get<Expression>(to_read_options(keywords).where);
}

nb::object from_report(const ChangeReport& report) {
  return call(imported("marquet._iceberg_values", "ChangeReport"),
              report.snapshot ? from_snapshot(*report.snapshot) : nb::none(),
              nb::int_(report.rows_inserted), nb::int_(report.rows_updated),
              nb::int_(report.rows_deleted));
}

nb::dict describe_table(const Table& table) {
  const TableVersion version = table.version();
  const TableMetadata& metadata = *version.metadata;
  nb::dict facts;
  facts["name"] = from_text(to_string(table.name()));
  facts["location"] = from_text(metadata.location);
  facts["metadata_location"] = from_text(version.metadata_location);
  facts["properties"] = from_properties(metadata.properties);
  facts["stats"] = from_stats(version.stats);
  const Snapshot* current = metadata.current_snapshot();
  facts["current_snapshot"] = current == nullptr ? nb::none() : from_snapshot(*current);
  nb::list terms;
  for (const std::string& term : metadata.default_spec().terms(metadata.current_schema())) {
    terms.append(from_text(term));
  }
  facts["partition_by"] = terms;
  nb::dict refs;
  for (const auto& [name, id] : metadata.refs) refs[from_text(name)] = id;
  facts["refs"] = refs;
  return facts;
}

nb::list snapshots(const Table& table) {
  const TableVersion version = table.version();
  nb::list list;
  for (const Snapshot& snapshot : version.metadata->snapshots) list.append(from_snapshot(snapshot));
  return list;
}

Dataset dataset(const Table& table, nb::handle snapshot_id, nb::handle schema_id) {
  return table.dataset(to_optional_integer(snapshot_id, "snapshot_id"),
                       to_optional_integer(schema_id, "schema_id"));
}

nb::object schema_named(const Table& table, nb::handle name) {
  const std::optional<std::int32_t> id =
      table.version().metadata->schema_named(to_text(name, "a name"));
  return id ? nb::object(nb::int_(*id)) : nb::none();
}

nb::list manifests(const Table& table, nb::handle snapshot_id) {
  const auto id = to_optional_integer(snapshot_id, "snapshot_id");
  return from_manifest_files(blocking([&] { return table.manifests(id); }));
}

nb::list files(const Table& table, nb::handle snapshot_id, const nb::dict& keywords) {
  const auto id = to_optional_integer(snapshot_id, "snapshot_id");
  const Expression where = to_where(keywords);
  std::vector<DataFile> found;
  blocking([&] {
    table.for_each_file([&](const ManifestEntry& entry) { found.push_back(entry.file); }, where,
                        id);
  });
  nb::list list;
  for (DataFile& file : found) list.append(std::move(file));
  return list;
}

nb::object append(Table& table, nb::handle data, const nb::dict& keywords, const nb::dict& commit) {
  const DataOptions options = to_options<DataOptions>(keywords);
  const CommitOptions commit_options = to_commit_options(commit);
  const std::unique_ptr<BatchReader> batches = to_reader(data);
  return from_snapshot(blocking([&] { return table.append(*batches, options, commit_options); }));
}

nb::object delete_rows(Table& table, const nb::dict& filter, const nb::dict& keywords,
                       const nb::dict& commit) {
  const Expression where = to_where(filter);
  const DataOptions options = to_options<DataOptions>(keywords);
  const CommitOptions commit_options = to_commit_options(commit);
  return from_report(blocking([&] { return table.delete_rows(where, options, commit_options); }));
}

nb::object upsert(Table& table, nb::handle data, nb::handle on, const nb::dict& keywords,
                  const nb::dict& commit) {
  const std::vector<std::string> key = to_texts(on, "on");
  const DataOptions options = to_options<DataOptions>(keywords);
  const CommitOptions commit_options = to_commit_options(commit);
  const std::unique_ptr<BatchReader> batches = to_reader(data);
  return from_report(
      blocking([&] { return table.upsert(*batches, key, options, commit_options); }));
}

nb::object overwrite(Table& table, nb::handle data, const nb::dict& filter,
                     const nb::dict& keywords, const nb::dict& commit) {
  const Expression where = to_where(filter);
  const DataOptions options = to_options<DataOptions>(keywords);
  const CommitOptions commit_options = to_commit_options(commit);
  const std::unique_ptr<BatchReader> batches = to_reader(data);
  return from_report(
      blocking([&] { return table.overwrite(*batches, where, options, commit_options); }));
}

void alter(Table& table, nb::handle add, nb::handle widen, const nb::dict& keywords) {
  auto alteration = to_options<Alteration>(keywords, {.add = to_schema(add).fields});
  for (const Field& field : to_schema(widen).fields) alteration.widen[field.name] = field.type;
  blocking([&] { table.alter(alteration); });
}

std::int64_t snapshot_at(const Table& table, nb::handle time) {
  const std::string text = to_text(time, "the time");
  Result<Value> instant =
      attempt([&] { return parse_value(text, DataType::timestamp(TimeUnit::micro, "UTC")); });
  if (!instant.ok()) {
    const auto metadata = table.version().metadata;
    Result<std::int64_t> named = attempt([&] { return metadata->snapshot_named(text); });
    if (named.ok()) return named.value();
    throw Error(instant.error().kind(),
                std::string(instant.error().what()) + ", nor a branch or tag of the table");
  }
  const Value& parsed = instant.value();
  return blocking([&] { return table.snapshot_at(*parsed.get<Timestamp>()); });
}

Appender appender(Table& table, const nb::dict& limits, const nb::dict& keywords) {
  const auto options = to_options<AppenderOptions>(limits);
  const auto data = to_options<DataOptions>(keywords);
  return blocking([&] { return table.appender(options, data); });
}

std::int64_t write_to_appender(Appender& self, nb::handle data) {
  const std::unique_ptr<BatchReader> batches = to_reader(data);
  return blocking([&] { return self.write(*batches); });
}

void wait_for_appender(Appender& self, nb::handle rows, nb::handle timeout) {
  const std::int64_t count = to_integer(rows, "rows");
  std::optional<std::chrono::milliseconds> limit;
  if (!timeout.is_none()) limit = parse_seconds(to_text(nb::str(timeout), "timeout"));
  blocking([&] { self.wait(count, limit); });
}

nb::list stage(const Table& table, nb::handle data, const nb::dict& keywords) {
  const DataOptions options = to_options<DataOptions>(keywords);
  const std::unique_ptr<BatchReader> batches = to_reader(data);
  return from_manifest_files(blocking([&] { return table.stage(*batches, options); }));
}

nb::object commit_staged(Table& table, nb::handle given, const nb::dict& commit) {
  std::vector<ManifestFile> staged;
  for (const nb::handle manifest : items_of(given, "manifests"))
    staged.push_back(to_manifest_file(manifest));
  const CommitOptions options = to_commit_options(commit);
  return from_snapshot(blocking([&] { return table.commit(staged, options); }));
}

nb::object add_files(Table& table, nb::handle given, const nb::dict& commit) {
  const std::vector<std::string> paths = to_texts(given, "each path");
  const CommitOptions options = to_commit_options(commit);
  return from_snapshot(blocking([&] { return table.add_files(paths, options); }));
}

nb::object compact(Table& table) {
  const std::optional<Snapshot> snapshot = blocking([&] { return table.compact(); });
  return snapshot ? from_snapshot(*snapshot) : nb::none();
}

nb::object new_manifest(const Table& table, nb::handle name) {
  const ManifestContent content = to_manifest_content(name);
  return from_manifest_writer(blocking([&] { return table.new_manifest(content); }));
}

const Registration iceberg_registration([](nb::module_&) {
  nb::module_ module = iceberg_module();
  const auto any = nb::arg().none();
  module.def("connect", connect, any, any, any, any, any);
  module.def("is_secret_property", [](nb::handle key) {
    return CatalogOptions::is_secret("properties." + to_text(key, "a property"));
  });
  nb::class_<NativeCatalog>(module, "Catalog")
      .def("create", create_table, any, any, any, any)
      .def("load", load_table, any, any)
      .def("list", list_tables, any)
      .def("drop", drop_table, any)
      .def("purge", purge_table, any);

  nb::class_<Appender>(module, "Appender")
      .def("write", write_to_appender, any)
      .def("durable_rows",
           [](Appender& self) { return blocking([&] { return self.durable_rows(); }); })
      .def("wait", wait_for_appender, any, any)
      .def("flush", [](Appender& self) { blocking([&] { self.flush(); }); })
      .def("close", [](Appender& self) { blocking([&] { self.close(); }); });
  nb::class_<Table>(module, "Table")
      .def("describe", describe_table)
      .def("snapshots", snapshots)
      .def("refresh", [](Table& table) { blocking([&] { table.refresh(); }); })
      .def("dataset", dataset, any, any)
      .def("schema_named", schema_named)
      .def("manifests", manifests, any)
      .def("files", files, any, any)
      .def("append", append, any, any, any)
      .def("appender", appender, any, any)
      .def("delete", delete_rows, any, any, any)
      .def("upsert", upsert, any, any, any, any)
      .def("overwrite", overwrite, any, any, any, any)
      .def("alter", alter, any, any, any)
      .def("snapshot_at", snapshot_at, any)
      .def("stage", stage, any, any)
      .def("commit", commit_staged, any, any)
      .def("add_files", add_files, any, any)
      .def("compact", compact)
      .def("new_manifest", new_manifest, any);
});

}  // namespace
}  // namespace marquet::python
