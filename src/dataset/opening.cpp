#include "dataset/opening.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "arrow/names.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "dataset/indexed.hpp"
#include "dataset/schema_union.hpp"
#include "dataset/search.hpp"
#include "dataset/stray_file.hpp"
#include "dataset/tables.hpp"
#include "format/keys/footer_keys.hpp"
#include "read/open/handle.hpp"
#include "scan/task.hpp"
#include "storage/source.hpp"
#include "table/partitions.hpp"

namespace marquet {
namespace {

std::optional<std::size_t> column_named(const Schema& schema, const std::string& name) {
  return FieldFinder(schema.fields).position(name);
}

/// A file is known once it is open, or once it is wanted if a key index has its outline.
struct Found : FoundFile {
  std::shared_ptr<key_index::Index> index;
  bool is_wanted = false;
  std::optional<Metadata> outline;
  std::int64_t rows = 0;
  std::size_t row_groups = 0;
  std::optional<LazyFile> lazy;

  /// Null if it is not known.
  const Metadata* metadata() const {
    return file ? &file->metadata() : outline && is_wanted ? &*outline : nullptr;
  }
};

class LocationOpener : public std::enable_shared_from_this<LocationOpener> {
 public:
  LocationOpener(LocationOptions options, Call call, Callback<OpenedFiles> done)
      : options_(std::move(options)), call_(std::move(call)), done_(std::move(done)) {}

  void start(const std::vector<Location>& locations) {
    first_location_ = locations.front();
    if (options_.earlier) options_.open.artifacts = options_.earlier->artifacts;
    if (options_.open.schema) options_.always_dataset = true;
    if (locations.size() > 1 || options_.always_dataset) share_one_cache(options_.open);
    searches_.resize(locations.size());
    const auto self = shared_from_this();
    const auto join =
        std::make_shared<Join>(locations.size(), going_on(&LocationOpener::open_matching));
    for (std::size_t index = 0; index < locations.size(); ++index) {
      search(
          locations[index], options_.open, call_.next_round(),
          [self, join, index](Result<SearchResult> result) {
            join->arrive(failure_of([&] { self->searches_[index] = std::move(result).value(); }));
          },
          {.with_index = options_.with_indexes,
           .with_table = locations.size() == 1,
           .earlier = earlier_search(index)});
    }
  }

 private:
  EarlierSearch earlier_search(std::size_t location) const {
    if (!options_.earlier || location >= options_.earlier->searches.size()) return {};
    EarlierSearch earlier = options_.earlier->searches[location];
    if (!options_.keeps_stores) earlier.store = nullptr;
    return earlier;
  }

  Done going_on(void (LocationOpener::*step)()) {
    return then(call_, failing(done_), [self = shared_from_this(), step] { (*self.*step)(); });
  }

  void open_matching() {
    if (const std::optional<TableRoot>& table = searches_.front().table)
      return open_table(*table, first_location_->storage, options_, after_every_round(call_),
                        done_);
    if (!options_.open.table_version.empty())
      fail(ErrorKind::invalid_argument, "table_version is only for the root of a table");
    if (searches_.size() == 1 && searches_.front().named && !options_.always_dataset) {
      found_.push_back({std::move(searches_.front().files.front())});
      return open({true}, &LocationOpener::finish_file);
    }
    share_one_cache(options_.open);
    for (SearchResult& result : searches_) {
      if (result.index) result.index->share(artifacts_of(options_.open));
      for (FoundFile& file : result.files) add(std::move(file), result.index);
    }
    if (found_.size() > 1 && !options_.open.metadata.empty()) {
      fail(ErrorKind::invalid_argument, "saved metadata describes one file, and these are {}",
           found_.size());
    }
    if (options_.earlier) keep_unchanged(*options_.earlier);
    if (options_.keeps_stores) keep_unopened(*options_.earlier);
    std::vector<std::string_view> paths;
    for (const FoundFile& found : found_) paths.push_back(found.path);
    partitions_ = std::make_shared<const Partitions>(paths);
    if (found_.empty()) return finish_dataset();
    open_by_folders(&LocationOpener::take_recorded_types);
  }

  void open_by_folders(void (LocationOpener::*step)()) {
    std::vector<bool> wanted = partitions_->may_match(options_.where);
    // Even a read that matches nothing has a schema.
    if (std::find(wanted.begin(), wanted.end(), true) == wanted.end()) wanted.front() = true;
    open(wanted, step);
  }

  /// As the type that a footer records, a column may let the filter into more folders.
  void take_recorded_types() {
    for (const Found& known : found_) {
      const Metadata* file = known.metadata();
      auto typed = file != nullptr ? partitions_->with_recorded_types(file->schema().metadata)
                                   : std::nullopt;
      if (!typed) continue;
      partitions_ = std::make_shared<const Partitions>(std::move(*typed));
      const Call later = after_every_round(call_);
      for (Found& found : found_) {
        if (found.metadata() == nullptr) found.call = later;
      }
      return open_by_folders(&LocationOpener::open_rest_if_needed);
    }
    open_rest_if_needed();
  }

  void add(FoundFile file, const std::shared_ptr<key_index::Index>& index) {
    Found& found = found_.emplace_back(Found{std::move(file), index});
    if (found.id.version.empty() || (!index && options_.open.one_shot)) return;
    found.id.changed = change_time_of(found.path);
    if (!index) return;
    found.call = after_every_round(call_);
    for (const std::shared_ptr<key_index::Run>& run : index->edition()->runs) {
      const std::shared_ptr<const key_index::Contents> contents = run->contents.load();
      const std::vector<std::size_t> numbers =
          contents ? contents->find(found.id) : std::vector<std::size_t>();
      if (numbers.empty()) continue;
      const key_index::IndexedFile& indexed = contents->files[numbers.front()];
      found.outline = contents->outline(indexed.kind);
      found.rows = contents->rows_of(numbers.front()).size();
      found.row_groups = indexed.group_rows.size();
      return;
    }
  }

  /// A file that a key index stands in for may have been opened since.
  void keep_unopened(const OpenedFiles& earlier) {
    std::unordered_map<std::string_view, std::size_t> places;
    for (std::size_t at = 0; at < earlier.versions.size(); ++at)
      places.emplace(earlier.versions[at].location, at);
    for (Found& found : found_) {
      const auto place = found.outline ? places.find(found.source->name()) : places.end();
      if (place == places.end() || found.id.changed != 0) continue;
      const ObjectVersion& known = earlier.versions[place->second];
      if (known.size == found.id.bytes && known.version == found.id.version)
        found.lazy = earlier.members[place->second];
    }
  }

  OpenOptions options_for(const Found& found) const {
    OpenOptions options = options_.open;
    options.schema.reset();
    options.listed_version = found.id.version;
    return options;
  }

  void keep_unchanged(const OpenedFiles& earlier) {
    std::unordered_map<std::string_view, std::size_t> places;
    for (std::size_t at = 0; at < earlier.files.size(); ++at)
      places.emplace(earlier.files[at].name(), at);
    for (Found& found : found_) {
      const auto place = places.find(found.source->name());
      if (found.file || found.outline || found.id.version.empty() || place == places.end())
        continue;
      const File& file = earlier.files[place->second];
      if (file.metadata().file_bytes() != found.id.bytes ||
          earlier.change_times[place->second] != found.id.changed ||
          file.object()->source->identity() != found.source->identity() ||
          !key_index::is_listed_version(file.metadata().object_version(), found.id.version)) {
        continue;
      }
      // With its old source, it would keep that listing's connections and credentials alive.
      Object object = *file.object();
      object.source = found.source;
      File::Handle handle = *file.handle();
      handle.object = std::make_shared<const Object>(std::move(object));
      found.file = File(std::make_shared<const File::Handle>(std::move(handle)));
    }
  }

  /// Whether a partition column's values are those of the folders. They are not if every file in
  /// such a folder stores the column itself. One open file that does not settles it, which lets a
  /// read that leaves files unopened agree with one that opens them all.
  bool folders_count(std::size_t column) const {
    const std::string& name = partitions_->schema().fields[column].name;
    for (std::size_t index = 0; index < found_.size(); ++index) {
      const Metadata* file = found_[index].metadata();
      if (file != nullptr && partitions_->has_folder(index, column) &&
          !column_named(file->schema(), name)) {
        return true;
      }
    }
    return false;
  }

  void open_rest_if_needed() {
    find_columns_by_folder();
    if (by_folder_.size() == partitions_->schema().fields.size()) return finish_dataset();
    const Call later = after_every_round(call_);
    for (FoundFile& found : found_) found.call = later;
    open(std::vector<bool>(found_.size(), true), &LocationOpener::finish_with_all);
  }

  void finish_with_all() {
    find_columns_by_folder();
    finish_dataset();
  }

  void find_columns_by_folder() {
    by_folder_.clear();
    for (std::size_t column = 0; column < partitions_->schema().fields.size(); ++column) {
      const std::optional<Schema>& given = options_.open.schema;
      if (given && !column_named(*given, partitions_->schema().fields[column].name)) continue;
      if (folders_count(column)) by_folder_.push_back(column);
    }
  }

  void open(const std::vector<bool>& wanted, void (LocationOpener::*step)()) {
    const auto join = std::make_shared<Join>(found_.size(), going_on(step));
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      Found& found = found_[index];
      found.is_wanted = wanted[index];
      if (found.metadata() != nullptr || !found.is_wanted) {
        join->arrive();
        continue;
      }
      File::open_async(found.source, options_for(found), found.call.next_round(),
                       [self = shared_from_this(), &found, join](Result<File> file) {
                         if (!file.ok()) return join->arrive(self->explained(file.error(), found));
                         found.file = std::move(file).value();
                         join->arrive();
                       });
    }
  }

  Error explained(const Error& error, const Found& stray) const {
    if (error.kind() != ErrorKind::corrupt) return error;
    std::vector<std::string_view> paths;
    for (const Found& found : found_) paths.push_back(found.path);
    const std::string folder = stray.path.substr(0, stray.path.size() - stray.id.name.size());
    return with_pattern_to_use(error, searches_.size() == 1 ? first_location_->path : folder,
                               stray.path, paths);
  }

  /// What opening it cost includes the search for it, and the retries of both.
  void finish_file() {
    File::Handle handle = *found_.front().file->handle();
    Stats stats = call_.stats();
    stats.file_bytes = handle.opening.file_bytes;
    stats.row_groups_total = handle.opening.row_groups_total;
    handle.opening = stats;
    const File file(std::make_shared<const File::Handle>(std::move(handle)));
    done_(OpenedFiles{
        .files = {options_.with_indexes ? with_shortcut(file, *first_location_, options_.open)
                                        : file},
        .stats = stats});
  }

  void finish_dataset() {
    OpenedFiles opened_files{.artifacts = options_.open.artifacts, .stats = call_.stats()};
    std::vector<std::size_t> opened;
    for (std::size_t index = 0; index < found_.size(); ++index) {
      Found& found = found_[index];
      if (found.metadata() == nullptr) continue;
      opened.push_back(index);
      if (found.file) {
        const Metadata& metadata = found.file->metadata();
        found.id.bytes = metadata.file_bytes();
        found.id.version = metadata.object_version();
        found.rows = metadata.num_rows();
        found.row_groups = metadata.row_groups().size();
        opened_files.files.push_back(*found.file);
        opened_files.change_times.push_back(found.id.changed);
      }
      if (!found.lazy) {
        found.lazy = found.file
                         ? LazyFile(*found.file)
                         : LazyFile(at_version(found.source, found.id.version), options_for(found));
      }
      opened_files.members.push_back(*found.lazy);
      opened_files.versions.push_back({found.source->name(), found.id.bytes, found.id.version});
      opened_files.stats.file_bytes += found.id.bytes;
      opened_files.stats.row_groups_total += found.row_groups;
    }
    for (const SearchResult& each : searches_)
      opened_files.searches.push_back({each.store, each.index});
    opened_files.pruned = opened.size() < found_.size();

    DatasetOptions options{.runtime = options_.open.runtime};
    if (options_.open.one_shot) options.opening = opened_files.stats;
    if (options_.apart) {
      for (const std::size_t index : opened) {
        opened_files.apart.push_back(dataset_of({index}, options));
      }
    } else {
      opened_files.dataset = dataset_of(opened, options);
    }
    done_(std::move(opened_files));
  }

  /// The columns that a file gives, if they are not just those that it stores: it gains a pandas
  /// index that would be lost, and loses what its folders overrule.
  std::optional<Schema> changed_schema(std::size_t index) const {
    const Metadata& metadata = *found_[index].metadata();
    std::optional<Schema> changed;
    for (const RangeIndex& range : named_range_indexes(metadata.schema(), found_[index].rows)) {
      changed = with_index_column(changed.value_or(metadata.schema()), range);
    }
    for (const std::size_t column : by_folder_) {
      const std::string& name = partitions_->schema().fields[column].name;
      if (!partitions_->has_folder(index, column) || !column_named(metadata.schema(), name))
        continue;
      if (!changed) changed = metadata.schema();
      std::erase_if(changed->fields, [&](const Field& field) { return field.name == name; });
    }
    return changed;
  }

  Dataset dataset_of(const std::vector<std::size_t>& indexes, const DatasetOptions& options) const {
    Dataset::State state{.options = options, .constants_win = true};
    if (options_.open.schema) {
      state.schema = std::make_shared<const Schema>(*options_.open.schema);
    } else {
      unite_schemas(indexes, state);
    }
    state.finder = indexes.empty() ? listed_tasks({}) : finder_of(indexes, state.schema);
    return Dataset(std::make_shared<const Dataset::State>(std::move(state)));
  }

  void unite_schemas(const std::vector<std::size_t>& indexes, Dataset::State& state) const {
    std::deque<Schema> changed;
    std::vector<Member> members;
    std::vector<const Schema*> schemas;
    for (const std::size_t index : indexes) {
      const Metadata& file = *found_[index].metadata();
      std::optional<Schema> own = changed_schema(index);
      // The outline may be that of a file with another number of rows. Uniting drops that anyway.
      if (indexes.size() == 1 && !found_[index].file) {
        if (!own) own = file.schema();
        own->metadata = without_row_count(*own);
      }
      schemas.push_back(own ? &changed.emplace_back(std::move(*own)) : &file.schema());
      members.push_back({found_[index].source.get(), &file, schemas.back()});
    }

    Schema schema{unite_columns(members, state.doubts)};
    std::vector<std::size_t> as_folders_have_them;
    for (const std::size_t column : by_folder_) {
      Field field = partitions_->schema().fields[column];
      if (const auto place = column_named(schema, field.name)) {
        schema.fields[*place].nullable = true;
      } else if (const auto given = column_named(options_.partition_types, field.name)) {
        field.type = options_.partition_types.fields[*given].type;
        schema.fields.push_back(std::move(field));
      } else {
        as_folders_have_them.push_back(column);
        schema.fields.push_back(std::move(field));
      }
    }
    doubt_spellings(schema.fields, members, state.doubts);
    schema.metadata = merged_keys(schemas, schema.fields);
    forget_partition_record(schema.metadata);

    state.schema = std::make_shared<const Schema>(std::move(schema));
    state.interpret = [partitions = partitions_, as_folders_have_them](const Expression& where) {
      return partitions->interpret(where, as_folders_have_them);
    };
  }

  /// Each key index has a finder for its own files.
  std::shared_ptr<TaskFinder> finder_of(std::span<const std::size_t> indexes,
                                        const std::shared_ptr<const Schema>& schema) const {
    const auto columns = std::make_shared<key_index::Columns>(schema);
    for (const std::size_t column : by_folder_) {
      columns->overruled.push_back(
          column_named(*schema, partitions_->schema().fields[column].name).value());
    }
    std::vector<std::shared_ptr<TaskFinder>> finders;
    while (!indexes.empty()) {
      const std::shared_ptr<key_index::Index>& index = found_[indexes.front()].index;
      std::vector<FileTask> plain;
      std::vector<ListedFile> listed;
      for (; !indexes.empty() && found_[indexes.front()].index == index;
           indexes = indexes.subspan(1)) {
        const Found& found = found_[indexes.front()];
        FileTask task = with_partitions(indexes.front(), *schema);
        index ? listed.push_back({std::move(task), found.id, found.source, found.outline})
              : plain.push_back(std::move(task));
      }
      finders.push_back(index ? indexed_tasks(index, columns, std::move(listed))
                              : listed_tasks(std::move(plain)));
    }
    return joined_tasks(std::move(finders));
  }

  FileTask with_partitions(std::size_t index, const Schema& schema) const {
    const Found& found = found_[index];
    FileTask result{.file = *found.lazy, .num_rows = found.rows, .version = found.id.version};
    for (const std::size_t column : by_folder_) {
      if (!partitions_->has_folder(index, column)) continue;
      const std::string& name = partitions_->schema().fields[column].name;
      const std::size_t place = column_named(schema, name).value();
      try {
        Value value = partitions_->value(index, column, schema.fields[place].type);
        result.bounds.emplace_back(FieldPath{place}, statistics_of_constant(value));
        result.constants.emplace_back(FieldPath{place}, std::move(value));
      } catch (const Error& error) {
        throw error.within(fmt::format("{}: folder {}", found.source->name(), quote(name)));
      }
    }
    return result;
  }

  LocationOptions options_;
  const Call call_;
  const Callback<OpenedFiles> done_;
  std::vector<SearchResult> searches_;
  std::optional<Location> first_location_;
  std::vector<Found> found_;
  std::shared_ptr<const Partitions> partitions_;
  std::vector<std::size_t> by_folder_;  // The partition columns for which `folders_count`.
};

}  // namespace

void open_locations(const std::vector<Location>& locations, LocationOptions options,
                    const Call& call, Callback<OpenedFiles> done) {
  if (locations.empty())
    return done(Error(ErrorKind::invalid_argument, "there is nothing to open"));
  const auto by_path = [](const Location& location) { return !location.source; };
  if (!options.open.tail_bytes && std::count_if(locations.begin(), locations.end(), by_path) > 1) {
    options.open.tail_bytes = short_tail_bytes(std::nullopt);
  }
  std::make_shared<LocationOpener>(std::move(options), call, std::move(done))->start(locations);
}

}  // namespace marquet
