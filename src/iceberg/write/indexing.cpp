#include "iceberg/write/indexing.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "filter/route.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/scan/indexed_snapshot.hpp"
#include "iceberg/write/metadata_commit.hpp"
#include "marquet/iceberg/table.hpp"
#include "remote/stores.hpp"
#include "table/json.hpp"

namespace marquet::iceberg {
namespace {

using key_index::FileToIndex;
using key_index::Note;
using key_index::Update;

Update update_of(const SnapshotView& view, const std::string& location,
                 const IndexOptions& options) {
  key_index::Recipe recipe{.home = {view.version().store, location},
                           .columns = *view.columns(),
                           .open = view.cache().options(),
                           .is_versioned = false};
  if (!recipe.open.int96_unit) recipe.open.int96_unit = int96_unit_of(view.schema());
  Update update(std::move(recipe), {identity_of(view.metadata()), view.metadata().location},
                options);

  follow_columns(update, view.schema().columns);
  return update;
}

/// Where the table's index lies or would lie. A table that was dropped may have left one there.
std::string choose_location(const SnapshotView& view, const IndexOptions& options) {
  if (!options.index_location.empty()) return lasting_location(options.index_location);
  std::string location = view.cache().index_location(view.metadata());
  if (!location.empty()) return location;
  location =
      without_final_slash(key_index::location_beside(plain_location(view.metadata().location)));
  return update_of(view, location, {}).is_anothers() ? location + '-' + view.metadata().uuid
                                                     : location;
}

bool is_plain_parquet(const DataFile& file) {
  return equal_ignoring_case(file.format, "parquet") && !file.key_metadata;
}

/// What some manifests list.
struct Listed {
  std::vector<FileToIndex> files;
  std::vector<Note> new_notes;

  void add(const std::vector<LiveFile>& live, std::optional<std::int64_t> added_by) {
    for (const LiveFile& each : live) {
      if (each.file.content != FileContent::data || !is_plain_parquet(each.file) ||
          each.added_by != added_by.value_or(each.added_by))
        continue;
      files.push_back({id_of(each), each.file.path});
    }
  }

  /// With `added_by`, it takes only that snapshot's files.
  void read(const SnapshotView& view, std::span<const ManifestFile> manifests,
            std::optional<std::int64_t> added_by) {
    view.for_each_manifest(manifests, [&](const ManifestFile& manifest, Buffer bytes) {
      std::vector<LiveFile> live;
      view.for_each_entry(manifest, std::move(bytes),
                          [&](const ManifestFile&, const ManifestEntry& entry) {
                            live.push_back(live_file_of(entry, manifest));
                          });
      add(live, added_by);
      if (std::ranges::all_of(live, fits_note)) {
        new_notes.push_back({note_name(manifest), save_note(live)});
      }
    });
  }
};

/// The snapshot's files, from notes where the index has them.
Listed list_snapshot(const SnapshotView& view, Update& update) {
  Listed listed;
  std::vector<ManifestFile> unnoted;
  const SnapshotView::Manifests manifests = view.manifests();
  for (const ManifestFile& manifest : *manifests) {
    const Note* note = update.find_note(note_name(manifest));
    note != nullptr ? listed.add(load_note(note->body), std::nullopt) : unnoted.push_back(manifest);
  }
  listed.read(view, unnoted, std::nullopt);
  return listed;
}

void name_index(TableState& table, const std::string& location) {
  commit_update(table, [&](const TableMetadata& metadata) -> std::optional<TableUpdate> {
    if (text_property(metadata.properties, index_property) == location) return std::nullopt;
    const Json change =
        location.empty()
            ? Json{{"action", "remove-properties"}, {"removals", Json::array({index_property})}}
            : Json{{"action", "set-properties"}, {"updates", {{index_property, location}}}};
    return TableUpdate{.updates = Json::array({change}).dump()};
  });
}

void add_snapshot(TableState& table, const Snapshot& snapshot) {
  const SnapshotView view(table.version(), table.cache);
  const std::string location = view.cache().index_location(view.metadata());
  Update update = update_of(view, location, {});
  update.check_owner(false);
  if (!update.exists())
    fail(ErrorKind::not_found, "{}: its root is missing or damaged", shown_name(location));

  const SnapshotView::Manifests manifests =
      SnapshotView(view.version(), table.cache, snapshot.id).manifests();
  std::vector<ManifestFile> added;
  std::set<std::string> live;
  for (const ManifestFile& manifest : *manifests) {
    live.insert(note_name(manifest));
    if (manifest.added_snapshot_id == snapshot.id) added.push_back(manifest);
  }
  Listed listed;
  listed.read(view, added, snapshot.id);
  // A later commit's notes may be there already.
  update.drop_notes_where([&](const Note& note) {
    return !live.contains(note.name) && noted_sequence_number(note.name) < snapshot.sequence_number;
  });
  update.merge_lazily();
  update.publish(listed.files, std::move(listed.new_notes));
}

}  // namespace

void follow_columns(Update& update, const Schema& columns) {
  std::vector<key_index::Key> keys;
  for (const key_index::Key& key : update.root().keys) {
    if (!key.field_id && !failure_of([&] { find_key(columns, key.name); })) keys.push_back(key);
    if (const auto path = find_field(columns, key.field_id.value_or(-1), true))
      keys.push_back({name_of_key(columns, *path), key.field_id});
  }
  update.set_keys(keys, true);
}

bool has_index(const TableMetadata& table) { return table.properties.contains(index_property); }

void index_commit(TableState& table, const Snapshot& snapshot) {
  if (!has_index(*table.version().metadata)) return;
  const std::optional<Error> error = failure_of([&] { add_snapshot(table, snapshot); });
  table.cache->forget_root();
  if (!error) return;
  const std::string outcome =
      fmt::format("snapshot {} was committed, but is not in the key index", snapshot.id);
  // An interrupt must still stop the caller.
  if (error->kind() == ErrorKind::cancelled || error->kind() == ErrorKind::external)
    throw error->within(outcome);
  if (const auto& notice = table.cache->options().notice)
    notice(fmt::format("{}: {} (marquet table index mends it)", outcome, error->what()));
}

IndexStatus update_index(TableState& table, const IndexOptions& options, DeadEntries dead) {
  const SnapshotView view(table.refresh(), table.cache);
  const std::string location = choose_location(view, options);
  for (const std::string& own : {data_folder(view.metadata()), metadata_folder(view.metadata())}) {
    if (!(plain_location(location) + '/').starts_with(plain_location(own) + '/')) continue;
    fail(ErrorKind::invalid_argument,
         "{}: upkeep would take an index there for orphans (give another index_location)",
         shown_name(location));
  }
  const std::optional<Error> read_only = failure_of([&] { table.writable_version(); });
  const bool can_name = !read_only;
  if (!can_name && options.index_location.empty() &&
      view.cache().index_location(view.metadata()).empty()) {
    fail(ErrorKind::unsupported, "{}, so its key index needs an index_location",
         table.catalog->is_read_only() ? "the table is read-only" : read_only->what());
  }

  const IndexStatus status = key_index::until_settled(
      [&] { return update_of(view, location, options); },
      [&](Update& update) {
        update.check_owner(false);
        const Schema& columns = view.schema().columns;
        std::vector<key_index::Key> keys;
        for (const std::string& name : options.keys.empty() && update.recipe().keys.empty()
                                           ? key_columns(view.metadata())
                                           : options.keys) {
          keys.push_back({name, columns.at(find_key(columns, name).path).field_id});
        }
        update.set_keys(keys);
        update.survey(true);

        // Whatever the root has was committed before this version.
        Listed listed = list_snapshot({table.refresh(), table.cache}, update);
        const std::vector<FileToIndex> lacking = update.lacking(listed.files);
        update.drop_the_rest(dead, [](std::string_view /*name*/) { return true; });
        update.publish(lacking, std::move(listed.new_notes));
        return std::move(listed.files);
      });
  const TableVersion indexed = table.version();
  if (can_name) name_index(table, location);
  // Commits that came before it was named have not added to it.
  if (table.version().metadata->current_snapshot_id != indexed.metadata->current_snapshot_id &&
      !has_index(*indexed.metadata)) {
    return update_index(table, options, dead);
  }
  table.cache->forget_root();
  return status;
}

IndexStatus Table::index(const IndexOptions& options) {
  return update_index(*state_, options, DeadEntries::thinned);
}

IndexStatus Table::index_status() const {
  const SnapshotView view(version(), state_->cache);
  Update update = update_of(view, choose_location(view, {}), {});
  update.survey(false);
  return update.status(list_snapshot(view, update).files);
}

void Table::drop_index() { remove_index(*state_); }

bool has_lost_its_keys(TableState& table) {
  const SnapshotView view(table.refresh(), table.cache);
  const Update update = update_of(view, choose_location(view, {}), {});
  return update.recipe().keys.empty() && !update.root().keys.empty();
}

void remove_index(TableState& table) {
  const SnapshotView view(table.refresh(), table.cache);
  const std::string location = choose_location(view, {});
  // A copy of a table's properties may name the index of the original.
  Result<bool> is_anothers = attempt([&] { return update_of(view, location, {}).is_anothers(); });
  if (!is_anothers.ok() && is_anothers.error().kind() != ErrorKind::unsupported)
    throw Error(is_anothers.error());
  if (has_index(view.metadata())) name_index(table, "");
  if (!is_anothers.ok() || !is_anothers.value()) key_index::drop({view.version().store, location});
}

}  // namespace marquet::iceberg
