#include "iceberg/write/table_state.hpp"

#include <tuple>

#include "base/fail.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/types.hpp"
#include "table/unique.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {

TableState::TableState(std::shared_ptr<Catalog> owner, TableName table, TableVersion version,
                       OpenOptions options)
    : catalog(std::move(owner)),
      name(std::move(table)),
      cache(std::make_shared<TableCache>(std::move(options))),
      position_({std::move(version)}) {
  if (!cache->options().table_version.empty())
    fail(ErrorKind::invalid_argument,
         "table_version is for a table's root (give a snapshot to the read)");
  if (cache->options().schema)
    fail(ErrorKind::invalid_argument, "schema is for a folder, and a table has its own");
}

TableVersion TableState::version() const { return position_.load().version; }

TableVersion TableState::writable_version() const {
  if (catalog->is_read_only())
    fail(ErrorKind::unsupported,
         "the table is read-only (open it through a catalog that can be written)");
  TableVersion current = version();
  const TableMetadata& metadata = *current.metadata;
  if (metadata.format_version != 2) {
    fail(ErrorKind::unsupported, "the table {} has format version {}, and only 2 can be written",
         quote(to_string(name)), metadata.format_version);
  }
  if (metadata.properties.contains("encryption.key-id")) {
    fail(ErrorKind::unsupported, "the table {}: encryption is not supported",
         quote(to_string(name)));
  }
  return current;
}

TableVersion TableState::refresh() {
  return move_to([&] {
    TableVersion loaded = catalog->load(name);
    const TableVersion known = version();
    if (!known.metadata->uuid.empty() && loaded.metadata->uuid != known.metadata->uuid) {
      fail(ErrorKind::changed, "the table {} was dropped and made again", quote(to_string(name)));
    }
    // What lookups have made of a version is kept by its address.
    if (cache->options().revalidate && loaded.metadata->json == known.metadata->json)
      loaded.metadata = known.metadata;
    return loaded;
  });
}

TableVersion TableState::move_to(const std::function<TableVersion()>& ask) {
  const std::uint64_t moves_before = position_.load().moves;
  const TimeLimit limit(cache->options().timeout);
  TableVersion answer = ask();
  position_.store_if({answer}, [&](const Position& current, Position& next) {
    const auto age = [](const Position& position) {
      const TableMetadata& metadata = *position.version.metadata;
      return std::tie(metadata.last_updated_ms, metadata.last_sequence_number);
    };
    next.moves = current.moves + 1;
    return current.moves == moves_before || age(next) >= age(current);
  });
  return answer;
}

ManifestOptions new_manifest_options(const TableMetadata& table, const PartitionSpec& spec,
                                     std::optional<std::int64_t> snapshot_id) {
  return {.path = fmt::format("{}/{}-m0.avro", metadata_folder(table), random_uuid()),
          .schema = schema_for(table, spec),
          .spec = spec,
          .snapshot_id = snapshot_id,
          .compression = manifest_codec(table)};
}

RollingManifestWriter rolling_manifests(const TableMetadata& table, const PartitionSpec& spec,
                                        std::optional<std::int64_t> snapshot_id,
                                        WrittenFiles& written, ManifestContent content) {
  const auto factory = [&table, &spec, snapshot_id, &written, content] {
    ManifestOptions options = new_manifest_options(table, spec, snapshot_id);
    options.content = content;
    if (!snapshot_id) options.path = staged_manifest_location(table);
    return std::make_shared<ManifestWriter>(written.create(options.path), options);
  };
  return RollingManifestWriter(factory, manifest_targets(table));
}

}  // namespace marquet::iceberg
