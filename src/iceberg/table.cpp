#include "marquet/iceberg/table.hpp"

#include "base/fail.hpp"
#include "base/setters.hpp"
#include "filter/route.hpp"
#include "iceberg/change/alter.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/scan/snapshot_view.hpp"
#include "iceberg/write/commit.hpp"
#include "iceberg/write/data_files.hpp"
#include "marquet/option_values.hpp"
#include "scan/follower.hpp"
#include "table/json.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {
namespace {

const Field& plain_column(const Schema& schema, const std::string& name) {
  const Field& field = schema.at(schema.resolve(name));
  if (field.type.is_nested()) {
    fail(ErrorKind::invalid_argument, "column {} is nested, so it cannot be a key", quote(name));
  }
  return field;
}

TableDefinition define(const Schema& schema, const CreateTableOptions& options) {
  TableDefinition table{.schema = TableSchema::from(schema),
                        .properties = properties_to_keep(options.properties)};
  table.properties.erase(index_property);  // It can only be that of another table.
  const Schema& columns = table.schema.columns;
  table.spec = PartitionSpec::parse(options.partition_by, table.schema);
  if (!options.location.empty()) table.location = lasting_location(options.location);
  for (const SortKey& key : options.sort_by) {
    table.sort_order.id = 1;
    table.sort_order.fields.push_back(
        {*plain_column(columns, key.column).field_id, {}, key.descending, key.nulls_first});
  }
  for (const std::string& key : options.keys) {
    find_key(columns, key);
    if (key.find(',') != std::string::npos) {
      fail(ErrorKind::invalid_argument, "the key {} has a comma in its name", quote(key));
    }
    std::string& list = table.properties[keys_property];
    list += (list.empty() ? "" : ",") + key;
  }
  check_properties(TableMetadata::create(table));
  return table;
}

TableVersion create_or_load(Catalog& catalog, const TableName& name,
                            const TableDefinition& definition, bool may_exist) {
  if (!may_exist) return catalog.create(name, definition);
  // Loading comes first, since it needs no right to create.
  Result<TableVersion> version = attempt([&] { return catalog.load(name); });
  const auto failed_as = [&](ErrorKind kind) {
    return !version.ok() && version.error().kind() == kind;
  };
  if (failed_as(ErrorKind::not_found))
    version = attempt([&] { return catalog.create(name, definition); });
  return failed_as(ErrorKind::already_exists) ? catalog.load(name) : std::move(version).value();
}

}  // namespace

void CreateTableOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<CreateTableOptions> setters[] = {
      {"partition_by", [](auto& o, auto v) { o.partition_by.emplace_back(v); }},
      {"sort_by", [](auto& o, auto v) { o.sort_by.push_back(SortKey::parse(v)); }},
      {"keys", [](auto& o, auto v) { o.keys.emplace_back(v); }},
      {"location", [](auto& o, auto v) { o.location = v; }},
      {"if_not_exists", [](auto& o, auto v) { o.if_not_exists = parse_switch(v); }},
      {"properties.KEY", nullptr, [](auto& o, auto& key, auto v) { o.properties[key] = v; }},
  };
  OptionTable<CreateTableOptions>{setters}.set(*this, name, value);
}

void DataOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<DataOptions> setters[] = {
      {"sort_by", [](auto& o, auto v) { o.sort_by.push_back(SortKey::parse(v)); }},
      {"memory_bytes", [](auto& o, auto v) { o.memory_bytes = parse_size(v); }},
      {"evolve", [](auto& o, auto v) { o.evolve = parse_switch(v); }},
  };
  OptionTable<DataOptions>{setters}.set(*this, name, value);
}

void CommitOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<CommitOptions> setters[] = {
      {"idempotency_key", [](auto& o, auto v) { o.idempotency_key = v; }},
      {"summary.KEY", nullptr, [](auto& o, auto& key, auto v) { o.summary[key] = v; }},
  };
  OptionTable<CommitOptions>{setters}.set(*this, name, value);
}

Table::Table(std::shared_ptr<TableState> state)
    : state_(std::move(state)),
      follower_(Follower::start(
          state_->cache->options(),
          [state = state_] { return snapshot_dataset({state->version(), state->cache}).state(); },
          [state = state_] { state->cache->reload_root(state->refresh()); })) {}

Table Table::load(std::shared_ptr<Catalog> catalog, TableName name, OpenOptions options) {
  const TimeLimit limit(options.timeout);
  TableVersion version = catalog->load(name);
  return Table(std::make_shared<TableState>(std::move(catalog), std::move(name), std::move(version),
                                            std::move(options)));
}

Table Table::create(std::shared_ptr<Catalog> catalog, TableName name, const Schema& schema,
                    const CreateTableOptions& definition, OpenOptions options) {
  const TimeLimit limit(options.timeout);
  TableVersion version =
      create_or_load(*catalog, name, define(schema, definition), definition.if_not_exists);
  return Table(std::make_shared<TableState>(std::move(catalog), std::move(name), std::move(version),
                                            std::move(options)));
}

const TableName& Table::name() const { return state_->name; }

TableVersion Table::version() const { return state_->version(); }

void Table::refresh() {
  state_->refresh();
  state_->cache->forget_root();
}

Dataset Table::dataset(std::optional<std::int64_t> snapshot_id) const {
  return dataset(snapshot_id, std::nullopt);
}

Dataset Table::dataset(std::optional<std::int64_t> snapshot_id,
                       std::optional<std::int32_t> schema_id) const {
  if (follower_ && !snapshot_id && !schema_id) return Dataset(follower_->rows());
  return snapshot_dataset({version(), state_->cache, snapshot_id, schema_id});
}

std::int64_t Table::snapshot_at(const Timestamp& time) const {
  const TableVersion current = version();
  const Json document = parse_json(current.metadata->json);
  // The log follows the main branch through rollbacks, which the snapshots' own times do not.
  std::optional<std::int64_t> id;
  for (const Json& entry : array_member(document, "snapshot-log")) {
    const Timestamp since{long_member(entry, "timestamp-ms"), TimeUnit::milli, time.utc};
    if (compare(since, time) <= 0) id = long_member(entry, "snapshot-id");
  }
  if (id && current.metadata->find_snapshot(*id) != nullptr) return *id;
  fail(ErrorKind::not_found,
       "the table keeps no snapshot of {} (its history has those that it does)",
       to_string(Value(time)));
}

std::vector<ManifestFile> Table::manifests(std::optional<std::int64_t> snapshot_id) const {
  return *SnapshotView(version(), state_->cache, snapshot_id).manifests();
}

void Table::for_each_file(const std::function<void(const ManifestEntry&)>& visit,
                          const Expression& where, std::optional<std::int64_t> snapshot_id) const {
  const SnapshotView view(version(), state_->cache, snapshot_id);
  const Filter filter(where, view.schema().columns);
  std::vector<ManifestFile> chosen = *view.manifests();
  const auto pruners = view.pruners(filter, chosen);
  std::erase_if(chosen, [&](const ManifestFile& manifest) {
    return !pruners.at(manifest.partition_spec_id).may_match(manifest);
  });
  view.for_each_entry(chosen, [&](const ManifestFile& manifest, const ManifestEntry& entry) {
    const Pruner& pruner = pruners.at(manifest.partition_spec_id);
    if (pruner.may_match(entry.file.partition, pruner.statistics_of(entry.file))) visit(entry);
  });
}

Snapshot Table::append(BatchReader& batches, const DataOptions& data,
                       const CommitOptions& options) {
  if (const auto repeat = find_repeat(*state_, options)) return *repeat;
  IncomingRows rows(*state_, batches, data);
  return append_rows(*state_, rows.version(), rows, data, options);
}

std::vector<ManifestFile> Table::stage(BatchReader& batches, const DataOptions& data) const {
  IncomingRows rows(*state_, batches, data);
  WrittenFiles written(rows.version().store);
  return written.removed_on_failure([&] {
    return write_rows(*rows.version().metadata, rows, data, state_->cache->options().runtime,
                      std::nullopt, written);
  });
}

ManifestWriter Table::new_manifest(ManifestContent content) const {
  const TableVersion base = state_->writable_version();
  ManifestOptions options =
      new_manifest_options(*base.metadata, base.metadata->default_spec(), std::nullopt);
  options.content = content;
  return {base.store->create(options.path, {}), options};
}

}  // namespace marquet::iceberg
