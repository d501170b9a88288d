#include <algorithm>

#include "dataset/indexed.hpp"
#include "dataset/opening.hpp"
#include "dataset/search.hpp"
#include "dataset/tables.hpp"
#include "filter/route.hpp"
#include "iceberg/catalog/table_store.hpp"
#include "iceberg/write/indexing.hpp"
#include "key_index/write/update.hpp"
#include "marquet/key_index.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"

namespace marquet {
namespace {

// The key index of a folder, glob, file or Delta Lake table. A glob shares its folder's index, and
// leaves alone what that has of other files.

/// Where the data lies, as far as that is known before it is listed.
struct IndexedSource {
  IndexedSource(const Location& source, const OpenOptions& open_options,
                const std::string& index_location)
      : location(source), options(open_options) {
    if (source.source)
      fail(ErrorKind::invalid_argument, "{}: only a path or URL can have a key index",
           source.source->name());
    if (!index_location.empty()) options.index_location = index_location;
    folder = source.path;
    if (Glob::is_pattern(source.path) && store_kind(source.path) != StoreKind::web &&
        (store_kind(source.path) != StoreKind::local ||
         local_entry(source.path) != LocalEntry::folder)) {
      Result<SearchResult> found = attempt([&] { return list(); });
      if (!found.ok() || found.value().glob)
        folder = (found.ok() ? *found.value().glob : Glob::parse(source.path)).folder();
    }
  }

  SearchResult list() const {
    return wait_for<SearchResult>(
        [&](const Call& call, Callback<SearchResult> done) {
          search(location, options, call, std::move(done));
        },
        {.runtime = options.runtime, .timeout = options.timeout});
  }

  key_index::Home home() const {
    return index_home({folder, location.storage}, options.index_location);
  }

  /// Null unless it is a table.
  delta::SharedSnapshot read_table() const {
    if (folder != location.path || store_kind(folder) == StoreKind::web) return nullptr;
    const std::string root = Glob::everything_under(folder).folder();
    const std::shared_ptr<Store> store = store_for(root, location.storage);
    const CallOptions limits{.runtime = options.runtime, .timeout = options.timeout};
    const auto table = wait_for<std::optional<TableRoot>>(
        [&](const Call& call, const Callback<std::optional<TableRoot>>& done) {
          look_for_table(store, root, options.table_version.empty(), call, done);
        },
        limits);
    if (!table && !options.table_version.empty())
      fail(ErrorKind::invalid_argument, "table_version is only for the root of a table");
    if (!table) return nullptr;
    if (table->format != TableRoot::Format::delta)
      fail(ErrorKind::unsupported,
           "{}: an Iceberg table is indexed through its catalog, such as by marquet table index",
           shown_name(folder));
    return wait_for<delta::SharedSnapshot>(
        [&](const Call& call, const Callback<delta::SharedSnapshot>& done) {
          delta::read_snapshot(
              {iceberg::table_store({{"", location.storage}}), root, table->versions, options},
              call, done);
        },
        limits);
  }

  key_index::Update update(const IndexOptions& how, const delta::SharedSnapshot& table) const {
    const std::string source = shown_name(key_index::lasting_path(folder.empty() ? "." : folder));
    if (!table) return {{.home = home(), .open = options}, {.source = source}, how};
    const key_index::Home beside = index_home({folder, location.storage}, options.index_location,
                                              iceberg::table_store({{"", location.storage}}));
    key_index::Update update({beside, {}, *columns_of(table), for_delta(options), false},
                             {key_index::delta_owner, source}, how);
    iceberg::follow_columns(update, table->schema.columns);
    return update;
  }

  std::vector<key_index::FileToIndex> files_of(const SearchResult& found) const {
    if (found.named) return {{id_of_file(location.path, open_last(found)), location.path}};
    std::vector<key_index::FileToIndex> files;
    for (const FoundFile& file : found.files) {
      files.emplace_back(file.id, file.path).id.changed = change_time_of(file.path);
    }
    return files;
  }

  File open_last(const SearchResult& found) const {
    const FoundFile& last = found.files.back();
    return last.file ? *last.file : File::open(last.source, options);
  }

  /// Most often one footer shows that a key is a column. Otherwise all are asked.
  void check_keys(const std::vector<std::string>& keys, const SearchResult& found) const {
    if (keys.empty()) return;
    Schema schema = open_last(found).schema();
    if (!std::ranges::all_of(keys, [&](const std::string& key) {
          return !failure_of([&] { find_key(schema, key); });
        })) {
      const OpenedFiles all = wait_for<OpenedFiles>(
          [&](const Call& call, Callback<OpenedFiles> done) {
            open_locations({location},
                           {.open = options, .always_dataset = true, .with_indexes = true}, call,
                           std::move(done));
          },
          {.runtime = options.runtime});
      schema = all.dataset->schema();
    }
    for (const std::string& key : keys) {
      find_key(schema, key);
      if (found.files.back().path.find('/' + key + '=') == std::string::npos) continue;
      fail(ErrorKind::invalid_argument,
           "column {} names folders, so reads find it with no key index", quote(key));
    }
  }

  void check_place(const SearchResult& found) const {
    if (!found.glob || options.index_location.empty()) return;
    const std::string root = home().folder + std::string(key_index::root_name);
    const std::string data =
        key_index::lasting_path(found.glob->folder().empty() ? "./" : found.glob->folder());
    if (root.starts_with(data) && found.glob->matches(root.substr(data.size()))) {
      fail(ErrorKind::invalid_argument,
           "{}: reads would take an index there for data (give an index_location outside the "
           "folder)",
           printable(options.index_location));
    }
  }

  Location location;
  OpenOptions options;
  std::string folder;  ///< Or the file.
};

/// S3 lists 1,000 objects a page, which leaves room for some new ones between two of these.
std::vector<std::string> landmarks_of(std::span<const key_index::FileToIndex> files) {
  constexpr std::size_t step = 900;
  std::vector<std::string> names;
  for (std::size_t at = step; at < files.size(); at += step) names.push_back(files[at].id.name);
  return names;
}

std::vector<key_index::FileToIndex> files_of(const delta::Snapshot& table) {
  std::vector<key_index::FileToIndex> files;
  for (const auto& file : table.files)
    files.push_back({id_of(*file), table.location_of(file->path)});
  return files;
}

IndexStatus index_table(const IndexedSource& data, const delta::SharedSnapshot& table,
                        const IndexOptions& options) {
  const Schema& columns = table->schema.columns;
  std::vector<key_index::Key> keys;
  for (const std::string& name : options.keys) {
    const FieldPath path = find_key(columns, name).path;
    if (std::ranges::count(table->schema.partitions, path.front()) != 0)
      fail(ErrorKind::invalid_argument,
           "the table is partitioned by {}, so reads find it with no key index", quote(name));
    keys.push_back({name, columns.at(path).field_id});
  }
  return key_index::until_settled(
      [&] { return data.update(options, table); },
      [&](key_index::Update& update) {
        update.set_keys(keys);
        update.survey(true);
        // Whatever the root has was committed before this version.
        const delta::SharedSnapshot now = data.read_table();
        std::vector<key_index::FileToIndex> files = files_of(now ? *now : *table);
        const std::vector<key_index::FileToIndex> lacking = update.lacking(files);
        update.check_owner(!data.options.index_location.empty() && lacking.size() == files.size());
        update.drop_the_rest(key_index::DeadEntries::thinned, [&](std::string_view /*name*/) {
          return data.options.table_version.empty();
        });
        update.publish(lacking, {});
        return files;
      });
}

}  // namespace

IndexStatus index(const Location& source, const IndexOptions& options,
                  const OpenOptions& open_options) {
  const IndexedSource data(source, open_options, options.index_location);
  if (const delta::SharedSnapshot table = data.read_table())
    return index_table(data, table, options);
  return key_index::until_settled(
      [&] { return data.update(options, nullptr); },
      [&](key_index::Update& update) {
        std::vector<key_index::Key> keys;
        std::vector<std::string> new_keys;
        for (const std::string& name : options.keys) {
          keys.push_back({name});
          if (std::ranges::count(update.root().keys, name, &key_index::Key::name) == 0)
            new_keys.push_back(name);
        }
        update.set_keys(keys);
        update.survey(true);
        const SearchResult found = data.list();
        data.check_keys(new_keys, found);
        data.check_place(found);
        std::vector<key_index::FileToIndex> files = data.files_of(found);
        const std::vector<key_index::FileToIndex> lacking = update.lacking(files);
        update.check_owner(!data.options.index_location.empty() && lacking.size() == files.size());

        update.drop_the_rest(key_index::DeadEntries::thinned, [&](std::string_view name) {
          return found.named ? name == files.front().id.name : found.glob->matches(name);
        });
        if (!Glob::is_pattern(source.path) || update.root().landmarks.empty())
          update.set_landmarks(landmarks_of(files));
        update.publish(lacking, {});
        return files;
      });
}

IndexStatus index_status(const Location& source, const OpenOptions& open_options) {
  const IndexedSource data(source, open_options, "");
  const delta::SharedSnapshot table = data.read_table();
  return data.update({}, table).status(table ? files_of(*table) : data.files_of(data.list()));
}

void drop_index(const Location& source, const OpenOptions& open_options) {
  const IndexedSource data(source, open_options, "");

  // One of a later format can be dropped too, and one from before a folder became a Delta Lake
  // table.
  const std::optional<Error> error = failure_of([&] {
    const key_index::Update update = data.update({}, nullptr);
    if (update.root().table_uuid != key_index::delta_owner) update.check_owner(false);
  });
  if (error && error->kind() != ErrorKind::unsupported) throw Error(*error);
  key_index::drop(data.home());
}

}  // namespace marquet
