#include "key_index/write/building.hpp"

#include <algorithm>

#include "arrow/layout.hpp"
#include "format/footer.hpp"
#include "key_index/hash_order.hpp"
#include "key_index/saved.hpp"
#include "key_index/write/page_walk.hpp"
#include "remote/http/digest.hpp"
#include "remote/stores.hpp"
#include "scan/query.hpp"
#include "storage/source.hpp"

namespace marquet::key_index {
namespace {

/// A file whose footer and pages' places have been read.
struct MappedFile {
  const FileToIndex* listed = nullptr;
  std::optional<File> file;  // Nothing if it has gone since it was listed.
  FileKind kind;
  std::vector<std::string> maps;
};

/// An entry for each value of a key, or for each different item of each of its lists.
std::vector<Entry> hash_rows(const Array& values, const KeyType& key, std::uint64_t first_row) {
  if (values.children.empty()) return hash_values(values, key.type, key.seed, first_row);
  std::vector<Entry> items = hash_rows(values.children.front(), key, 0);
  std::vector<Entry> entries;
  auto end = items.begin();
  for (std::size_t row = 0; row < values.length; ++row) {
    const auto begin =
        std::ranges::lower_bound(end, items.end(), offset_at(values, row), {}, &Entry::value);
    end =
        std::ranges::lower_bound(begin, items.end(), offset_at(values, row + 1), {}, &Entry::value);
    std::ranges::sort(begin, end, {}, &Entry::hash);
    for (auto item = begin; item != end && !values.is_null(row); ++item) {
      if (item == begin || item->hash != (item - 1)->hash)
        entries.push_back({item->hash, first_row + row});
    }
  }
  return entries;
}

class RunBuilder {
 public:
  RunBuilder(const Recipe& recipe, const IndexOptions& options)
      : recipe_(recipe),
        options_(options),
        out_(new_run(recipe.home)),
        order_(options.memory_bytes / 4 * 3, recipe.open.runtime) {}

  RunEntry build(std::span<const FileToIndex> files, std::vector<Note> notes) {
    for (const FileToIndex& file : files) total_bytes_ += static_cast<double>(file.id.bytes);
    for (std::size_t at_once = requests_at_once; !files.empty();) {
      const std::span<const FileToIndex> some = files.first(std::min(at_once, files.size()));
      files = files.subspan(some.size());
      std::vector<MappedFile> mapped = map_files(some);
      std::erase_if(mapped, [](const MappedFile& each) { return !each.file; });
      at_once = files_within_budget(mapped);
      add_files(mapped);
    }
    for (Note& note : notes) out_.add_note(std::move(note));
    add_sorted_hashes();
    RunEntry run = out_.finish();
    report(1);
    return run;
  }

 private:
  std::vector<MappedFile> map_files(std::span<const FileToIndex> files) const {
    // It may outlive an interrupted build.
    struct Work {
      Recipe recipe;
      std::vector<FileToIndex> files;
    };
    const auto work = std::make_shared<const Work>(Work{recipe_, {files.begin(), files.end()}});
    std::vector<MappedFile> mapped = wait_for_each<MappedFile>(
        files.size(), recipe_.open.runtime,
        [work](std::size_t at, const Call& call, const Callback<MappedFile>& done) {
          const FileToIndex& listed = work->files[at];
          OpenOptions options{.tail_bytes = work->recipe.open.tail_bytes,
                              .one_shot = true,
                              .int96_unit = work->recipe.open.int96_unit,
                              .limits = work->recipe.open.limits,
                              .runtime = call.runtime()};
          File::open_async(
              work->recipe.home.store->open(listed.location, listed.id.bytes), std::move(options),
              call, [work, &listed, call, done](Result<File> file) {
                then_here(failing(done),
                          [&] { map_file(work->recipe, listed, std::move(file), call, done); })({});
              });
        });
    for (std::size_t at = 0; at < files.size(); ++at) mapped[at].listed = &files[at];
    return mapped;
  }

  static void map_file(const Recipe& recipe, const FileToIndex& listed, Result<File> opened,
                       const Call& call, const Callback<MappedFile>& done) {
    if (recipe.is_versioned && !opened.ok() && opened.error().kind() == ErrorKind::not_found)
      return done(MappedFile());
    const File& file = opened.value();
    const Metadata& metadata = file.metadata();
    if (recipe.is_versioned && !is_listed_version(metadata.object_version(), listed.id.version))
      return done(MappedFile());
    if (metadata.file_bytes() != listed.id.bytes) return done(MappedFile());
    map_pages(file, call,
              [recipe_keys = recipe.keys, columns = recipe.columns, file,
               done](Result<std::vector<std::string>> maps) {
                done(attempt_on(file.name(), [&] {
                  MappedFile mapped{.file = file,
                                    .kind = FileKind::of(file.metadata()),
                                    .maps = std::move(maps).value()};
                  for (const Key& key : recipe_keys)
                    mapped.kind.keys.push_back(columns.find(file.metadata(), key));
                  return mapped;
                }));
              });
  }

  /// How many files like these may be open at once.
  std::size_t files_within_budget(std::span<const MappedFile> files) const {
    constexpr std::uint64_t most = 1024;
    std::uint64_t largest = 1;
    for (const MappedFile& each : files) {
      std::uint64_t bytes =
          each.file->object()->tail.size() + 2 * each.file->metadata().footer().memory_bytes();
      for (const std::string& map : each.maps) bytes += map.size();
      largest = std::max(largest, bytes);
    }
    return std::clamp<std::uint64_t>(options_.memory_bytes / 8 / largest, 1, most);
  }

  /// Files of one schema share a scan, which reads them side by side.
  void add_files(std::span<const MappedFile> files) {
    std::vector<std::vector<const MappedFile*>> groups;
    for (const MappedFile& each : files) {
      const auto group =
          std::ranges::find_if(groups, [&](const std::vector<const MappedFile*>& others) {
            return others.front()->kind.keys == each.kind.keys &&
                   others.front()->file->schema().fields == each.file->schema().fields;
          });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(&each);
    }
    for (const std::vector<const MappedFile*>& group : groups) add_alike(group);
  }

  void add_alike(std::span<const MappedFile* const> files) {
    const std::int64_t first_row = rows_;
    std::int64_t end_row = first_row;
    double bytes = 0;
    std::vector<FileTask> tasks;
    for (const MappedFile* each : files) {
      const Metadata& metadata = each->file->metadata();
      std::vector<std::int64_t> group_rows;
      for (const RowGroupMetadata& group : metadata.row_groups())
        group_rows.push_back(group.num_rows);
      const std::vector<std::string_view> maps(each->maps.begin(), each->maps.end());
      end_row = out_.add_file(each->listed->id, each->kind, std::move(group_rows), maps) +
                metadata.num_rows();
      bytes += static_cast<double>(metadata.file_bytes());
      tasks.push_back({LazyFile(*each->file)});
    }

    std::vector<HashedKey> keys = files.front()->kind.keys;
    std::erase_if(keys, [](const HashedKey& key) { return key.as.type.id == TypeId::null; });
    const double bytes_before = bytes_read_;
    const std::unique_ptr<ScanReader> reader =
        keys.empty() ? nullptr
                     : scan_of(files.front()->file->metadata(), keys, std::move(tasks)).start();
    for (std::optional<Batch> batch; reader && (batch = reader->next());) {
      for (std::size_t at = 0; at < keys.size(); ++at) add_hashes(batch->columns[at], keys[at].as);
      rows_ += static_cast<std::int64_t>(batch->num_rows);
      bytes_read_ = bytes_before + bytes * static_cast<double>(rows_ - first_row) /
                                       static_cast<double>(end_row - first_row);
      report(reading_share * bytes_read_ / total_bytes_);
    }
    rows_ = end_row;
    bytes_read_ = bytes_before + bytes;
  }

  /// By the keys' places, since a name may mean several columns.
  Scan scan_of(const Metadata& first, std::span<const HashedKey> keys,
               std::vector<FileTask> tasks) const {
    const auto dataset = std::make_shared<const Dataset::State>(
        std::make_shared<const Schema>(Schema{first.schema().fields}),
        listed_tasks(std::move(tasks)), DatasetOptions{.runtime = recipe_.open.runtime});
    Query query(dataset, {.columns = std::vector<std::string>(),
                          .validate_utf8 = false,
                          .batch_rows = batch_rows,
                          .read_ahead_bytes = options_.memory_bytes / 8});
    for (const HashedKey& key : keys) {
      const Route route =
          route_to_key(first.schema(), field_of_leaf(first, *key.leaf).value()).value();
      query.columns.push_back(column_at_end_of(route));
      query.schema.fields.push_back(
          {.type = route.followed(first.schema().at(route.column()).type, key.as.type)});
    }
    return Scan(std::make_shared<Scan::Plan>(std::move(query)));
  }

  void add_hashes(const Array& values, const KeyType& key) {
    const std::vector<Entry> entries = hash_rows(values, key, static_cast<std::uint64_t>(rows_));
    order_.add(entries);
    hashes_ += static_cast<double>(entries.size());
  }

  void add_sorted_hashes() {
    double added = 0;
    order_.finish([&](std::span<const Entry> entries) {
      out_.add_rows(entries);
      added += static_cast<double>(entries.size());
      report(reading_share + sorting_share * added / std::max(hashes_, 1.0));
    });
  }

  void report(double fraction) const {
    InterruptScope::poll();
    if (options_.progress) options_.progress({rows_, fraction});
  }

  static constexpr std::size_t batch_rows = 65536;

  // Of the time that a build takes. The rest goes to writing.
  static constexpr double reading_share = 0.6;
  static constexpr double sorting_share = 0.3;

  const Recipe& recipe_;
  const IndexOptions& options_;
  RunWriter out_;
  HashOrder order_;
  std::int64_t rows_ = 0;
  double hashes_ = 0;
  double bytes_read_ = 0;
  double total_bytes_ = 0;
};

}  // namespace

/// What `run_index_task` is given.
struct Task {
  std::string index_location;
  std::vector<Key> keys;
  std::optional<Schema> schema;
  std::vector<std::pair<std::int32_t, std::vector<std::string>>> name_mapping;
  std::optional<TimeUnit> int96_unit;
  bool is_versioned = true;
  std::uint64_t memory_bytes = 0;
  bool by_stored_name = false;
  std::vector<FileToIndex> files;
};

void describe(auto& archive, FileToIndex& file) { archive(file.id, file.location); }

void describe(auto& archive, Task& task) {
  archive(task.index_location, task.keys, task.schema, task.name_mapping, task.int96_unit);
  archive(task.is_versioned, task.memory_bytes, task.by_stored_name, task.files);
}

namespace {

constexpr std::string_view task_magic = "MQKT";

std::vector<Buffer> tasks_for(const Recipe& recipe, std::span<const FileToIndex> files,
                              const IndexOptions& options) {
  constexpr std::uint64_t bytes_worth_a_file = std::uint64_t{1} << 20;
  const auto& mapping = recipe.columns.options.name_mapping;
  Task task{recipe.home.folder,
            recipe.keys,
            recipe.columns.schema ? std::optional(*recipe.columns.schema) : std::nullopt,
            {mapping.begin(), mapping.end()},
            recipe.open.int96_unit,
            recipe.is_versioned,
            options.memory_bytes,
            recipe.columns.options.by_stored_name};
  std::vector<Buffer> tasks;
  std::uint64_t bytes = 0;
  for (const FileToIndex& file : files) {
    if (store_kind(file.location) == StoreKind::web) {
      fail(ErrorKind::unsupported, "{}: a task keeps no URL of a web server",
           shown_name(file.location));
    }
    task.files.push_back({file.id, lasting_path(file.location)});
    bytes += std::max(file.id.bytes, bytes_worth_a_file);
    if (bytes < options.task_bytes && &file != &files.back()) continue;
    tasks.push_back(save_blob(task_magic, task));
    task.files.clear();
    bytes = 0;
  }
  return tasks;
}

}  // namespace

RunWriter new_run(const Home& home) {
  const RunEntry named{.id = load<std::uint64_t>(random_bytes(sizeof(std::uint64_t)).data())};
  return {named.id, home.store->create(home.folder + named.name(), {})};
}

void build_runs(const Recipe& recipe, std::span<const FileToIndex> files, std::vector<Note> notes,
                const IndexOptions& options, const std::function<void(RunEntry)>& built) {
  if (options.distribute && !files.empty()) {
    for (const Buffer& result :
         options.distribute(tasks_for(recipe, std::exchange(files, {}), options)))
      built(load_entry(result.span()));
  }
  // The contents of a run have a limit.
  constexpr std::size_t most_files = 250'000;
  while (!files.empty() || !notes.empty()) {
    const std::span<const FileToIndex> some = files.first(std::min(files.size(), most_files));
    files = files.subspan(some.size());
    built(RunBuilder(recipe, options).build(some, std::exchange(notes, {})));
  }
}

}  // namespace marquet::key_index

namespace marquet {

Buffer run_index_task(const Buffer& task, const StorageOptions& storage) {
  return run_index_task(task, routing_store({{"", storage}}));
}

Buffer run_index_task(const Buffer& task, const std::shared_ptr<Store>& store) {
  using namespace key_index;
  Task given = load_blob<Task>(task_magic, task.span(), "the task");
  Recipe recipe{{store, given.index_location},
                std::move(given.keys),
                {},
                {.int96_unit = given.int96_unit},
                given.is_versioned};
  if (given.schema) {
    recipe.columns.schema = std::make_shared<const Schema>(std::move(*given.schema));
    recipe.columns.options = {
        .by_field_id = !given.by_stored_name,
        .name_mapping = {given.name_mapping.begin(), given.name_mapping.end()},
        .by_stored_name = given.by_stored_name};
  }
  const IndexOptions options{.memory_bytes = given.memory_bytes};
  return save_entry(RunBuilder(recipe, options).build(given.files, {}));
}

}  // namespace marquet
