#include "dataset/tables.hpp"

#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "dataset/indexed.hpp"
#include "delta/tasks.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/catalog/table_store.hpp"
#include "iceberg/catalog/version_folder.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/scan/snapshot_view.hpp"
#include "read/open/handle.hpp"
#include "remote/stores.hpp"
#include "scan/query.hpp"
#include "storage/source.hpp"

namespace marquet {

namespace {

// An Iceberg table's version is its snapshot's id. If the columns have changed since that snapshot,
// a colon and the schema's id follow.

std::string version_of(const iceberg::SnapshotView& view) {
  const iceberg::Snapshot* snapshot = view.snapshot();
  if (snapshot == nullptr) return {};
  const std::int32_t schema = view.schema().id;
  return snapshot->schema_id.value_or(schema) == schema
             ? std::to_string(snapshot->id)
             : fmt::format("{}:{}", snapshot->id, schema);
}

std::pair<std::optional<std::int64_t>, std::optional<std::int32_t>> snapshot_and_schema(
    const iceberg::TableMetadata& metadata, const std::string& version) {
  if (version.empty()) return {};
  const auto [snapshot, suffix] = split_once(version, ':');
  const std::optional<std::uint64_t> schema = parse_unsigned(suffix);
  if (!schema || *schema > INT32_MAX || metadata.refs.contains(version))
    return {metadata.snapshot_named(version), metadata.schema_named(version)};
  return {metadata.snapshot_named(std::string(snapshot)), static_cast<std::int32_t>(*schema)};
}

class TableOpener : public std::enable_shared_from_this<TableOpener> {
 public:
  TableOpener(TableRoot root, const StorageOptions& storage, const LocationOptions& options,
              Call call, Callback<OpenedFiles> done)
      : root_(std::move(root)),
        storage_(storage),
        store_(options.keeps_stores && options.earlier->table
                   ? options.earlier->table->store
                   : iceberg::table_store({{"", storage}})),
        options_(options.open),
        earlier_(options.earlier && options.earlier->table ? *options.earlier->table
                                                           : OpenedTable()),
        call_(std::move(call)),
        done_(std::move(done)) {
    if (!options_.metadata.empty())
      fail(ErrorKind::invalid_argument, "saved metadata describes one file, and this is a table");
    options_.schema.reset();
    share_one_cache(options_);
  }

  void open_delta() {
    options_ = for_delta(options_);
    const auto self = shared_from_this();
    Result<key_index::Home> home = attempt(
        [&] { return index_home({root_.folder, storage_}, options_.index_location, store_); });
    const auto index = home.ok() ? std::make_shared<key_index::Index>(
                                       home.value(), options_, key_index::delta_owner,
                                       !options_.index_location.empty())
                                 : nullptr;
    if (index && earlier_.delta_index) index->go_on_from(*earlier_.delta_index);
    const auto snapshot = std::make_shared<delta::SharedSnapshot>();
    const auto join =
        std::make_shared<Join>(index ? 2 : 1, then(call_, failing(done_), [=] {
                                 OpenedFiles opened = self->dataset_of(
                                     *snapshot, index && index->edition() ? index : nullptr);
                                 if (!index) return self->done_(std::move(opened));
                                 index->tell(self->call_, [self, opened] { self->done_(opened); });
                               }));
    if (index)
      index->load(call_, [join](std::optional<Error> error) { join->arrive(std::move(error)); });
    delta::read_snapshot({store_, root_.folder, root_.versions, options_, earlier_.delta}, call_,
                         [snapshot, join](Result<delta::SharedSnapshot> read) {
                           join->arrive(failure_of([&] { *snapshot = read.value(); }));
                         });
  }

  /// The hint may be behind, so the highest number counts. Some writers give it a file's name.
  void open_iceberg() {
    using iceberg::VersionFolder;
    const auto number = [](const ObjectVersion& object) {
      return VersionFolder::number_of(object.location);
    };
    const ObjectVersion& newest = *std::ranges::max_element(root_.versions, {}, number);
    if (number(newest) != 0) {
      if (VersionFolder::is_drop(newest))
        fail(ErrorKind::not_found, "{}: the table was dropped", shown_name(root_.folder));
      listed_version_ = newest.version;
      const std::optional<iceberg::TableVersion>& known = earlier_.iceberg_version;
      if (!known || known->metadata_location != newest.location || !is_lasting(newest.version) ||
          earlier_.listed_version != newest.version)
        return read_iceberg(newest.location, call_);
      earlier_.iceberg->forget_root();
      return use_iceberg({newest.location, known->metadata, store_});
    }
    const std::string folder = root_.folder + "metadata/";
    read_object(store_->open(folder + std::string(iceberg::version_hint_name), std::nullopt), call_,
                then<Buffer>(call_, failing(done_),
                             [self = shared_from_this(), folder](const Buffer& hint) {
                               const std::string name(iceberg::file_name_of(trim(hint.text())));
                               self->read_iceberg(
                                   folder + (parse_unsigned(name) ? "v" : "") + name +
                                       (name.ends_with(".metadata.json") ? "" : ".metadata.json"),
                                   self->call_.next_round());
                             }));
  }

 private:
  void read_iceberg(const std::string& location, const Call& call) {
    read_object(
        store_->open(location, std::nullopt), call,
        then<Buffer>(call, failing(done_),
                     [self = shared_from_this(), location](const Buffer& file) {
                       self->use_iceberg(iceberg::parse_version(self->store_, location, file));
                     }));
  }

  void use_iceberg(iceberg::TableVersion version) {
    version.stats = call_.stats();
    const auto [id, schema_id] = snapshot_and_schema(*version.metadata, options_.table_version);
    const bool is_same_table =
        earlier_.iceberg_version && iceberg::identity_of(*earlier_.iceberg_version->metadata) ==
                                        iceberg::identity_of(*version.metadata);
    OpenedTable table{.iceberg = is_same_table ? earlier_.iceberg
                                               : std::make_shared<iceberg::TableCache>(options_),
                      .iceberg_version = version,
                      .listed_version = listed_version_};
    const iceberg::SnapshotView view(std::move(version), table.iceberg, id, schema_id);
    table.version = version_of(view);
    done_(opened(iceberg::snapshot_dataset(view), std::move(table)));
  }

  LazyFile delta_file(const std::shared_ptr<Source>& source, const delta::FileAction& file) const {
    OpenOptions options = options_;
    options.table_mark = fmt::format("{} {}", file.modified, file.bytes);
    return {at_size(source, static_cast<std::uint64_t>(file.bytes)), std::move(options)};
  }

  OpenedFiles dataset_of(const delta::SharedSnapshot& snapshot,
                         const std::shared_ptr<key_index::Index>& index) const {
    OpenedTable table{.version = std::to_string(snapshot->version),
                      .delta_index = index,
                      .delta = snapshot,
                      .vectors = earlier_.vectors ? earlier_.vectors : store_of_table(options_)};
    std::unordered_map<const delta::FileAction*, const LazyFile*> kept;
    for (std::size_t at = 0; at < earlier_.files.size(); ++at)
      kept.emplace(earlier_.delta->files[at].get(), &earlier_.files[at]);
    std::vector<FileTask> plain;
    std::vector<ListedFile> listed;
    for (const std::shared_ptr<const delta::FileAction>& file : snapshot->files) {
      const std::shared_ptr<Source> source =
          store_->open(snapshot->location_of(file->path), static_cast<std::uint64_t>(file->bytes));
      const auto known = kept.find(file.get());
      table.files.push_back(known == kept.end() ? delta_file(source, *file) : *known->second);
      FileTask task = delta::task_of(*snapshot, table.files.size() - 1, table.files.back(), store_,
                                     table.vectors);
      index ? listed.push_back({std::move(task), id_of(*file), source})
            : plain.push_back(std::move(task));
    }
    const std::shared_ptr<const key_index::Columns> columns = columns_of(snapshot);
    Dataset::State state{.schema = columns->schema,
                         .finder = delta::pruned_by_statistics(
                             index ? indexed_tasks(index, columns, std::move(listed), false)
                                   : listed_tasks(std::move(plain)),
                             snapshot),
                         .options = columns->options,
                         .constants_win = true};
    state.options.runtime = options_.runtime;
    if (options_.one_shot) state.options.opening = cost();
    return opened(Dataset(std::make_shared<const Dataset::State>(std::move(state))),
                  std::move(table));
  }

  /// Without what checkpoints would add to the counts of data.
  Stats cost() const {
    Stats stats = call_.stats();
    stats.file_bytes = stats.row_groups_total = 0;
    return stats;
  }

  OpenedFiles opened(Dataset dataset, OpenedTable table) const {
    table.store = store_;
    return {.artifacts = options_.artifacts,
            .dataset = std::move(dataset),
            .stats = cost(),
            .table = std::make_shared<const OpenedTable>(std::move(table))};
  }

  const TableRoot root_;
  const StorageOptions storage_;
  const std::shared_ptr<Store> store_;
  OpenOptions options_;
  const OpenedTable earlier_;
  const Call call_;
  const Callback<OpenedFiles> done_;
  std::string listed_version_;  // Of the metadata file.
};

}  // namespace

void open_table(const TableRoot& root, const StorageOptions& storage,
                const LocationOptions& options, const Call& call,
                const Callback<OpenedFiles>& done) {
  then_here(failing(done), [&] {
    const auto opener = std::make_shared<TableOpener>(root, storage, options, call, done);
    root.format == TableRoot::Format::delta ? opener->open_delta() : opener->open_iceberg();
  })({});
}

key_index::FileId id_of(const delta::FileAction& file) {
  return {file.path, static_cast<std::uint64_t>(file.bytes), std::to_string(file.modified)};
}

std::shared_ptr<const key_index::Columns> columns_of(const delta::SharedSnapshot& snapshot) {
  const delta::TableSchema& schema = snapshot->schema;
  return std::make_shared<const key_index::Columns>(
      std::shared_ptr<const Schema>(snapshot, &schema.columns), schema.options, schema.partitions);
}

OpenOptions for_delta(OpenOptions options) {
  if (!options.int96_unit) options.int96_unit = TimeUnit::micro;
  return options;
}

}  // namespace marquet
