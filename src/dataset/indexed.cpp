#include "dataset/indexed.hpp"

#include "base/fail.hpp"
#include "cache/flights.hpp"
#include "key_index/read/file_set.hpp"
#include "read/open/handle.hpp"
#include "remote/http/url.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"
#include "storage/source.hpp"
#include "storage/stored_source.hpp"

namespace marquet {
namespace {

using key_index::Lookup;

class CheckedSource final : public StoredSource {
 public:
  /// `check` sees the first read's outcome, and may throw.
  CheckedSource(std::shared_ptr<Source> inner, std::function<void(Result<Tail>&)> check)
      : inner_(std::move(inner)), check_(std::move(check)) {}

  std::string name() const override { return inner_->name(); }
  std::string location() const override {
    return dynamic_cast<const StoredSource&>(*inner_).location();
  }
  CostModel cost() const override { return inner_->cost(); }
  std::string identity() const override { return inner_->identity(); }
  std::optional<std::uint64_t> known_size() const override { return inner_->known_size(); }
  std::uint64_t tail_bytes() const override { return inner_->tail_bytes(); }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    inner_->read_tail(length, call, [check = check_, done = std::move(done)](Result<Tail> tail) {
      done(attempt([&] {
        check(tail);
        return std::move(tail).value();
      }));
    });
  }

  void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
            RangeCallback done) override {
    inner_->read(std::move(ranges), version, call, std::move(done));
  }

 private:
  const std::shared_ptr<Source> inner_;
  const std::function<void(Result<Tail>&)> check_;
};

std::vector<key_index::FileId> take_ids(std::vector<ListedFile>& files) {
  std::vector<key_index::FileId> ids;
  ids.reserve(files.size());
  for (ListedFile& file : files) ids.push_back(std::move(file.id));
  return ids;
}

class IndexedFolder final : public TaskFinder, public std::enable_shared_from_this<IndexedFolder> {
 public:
  IndexedFolder(std::shared_ptr<key_index::Index> index,
                std::shared_ptr<const key_index::Columns> columns, std::vector<ListedFile> files,
                bool is_versioned)
      : is_versioned_(is_versioned),
        index_(std::move(index)),
        columns_(std::move(columns)),
        ids_(take_ids(files)),
        files_(std::move(files)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    Lookup::start(
        index_, columns_, query, call,
        [self = shared_from_this(), query, call, done](Result<std::shared_ptr<Lookup>> lookup) {
          then_here(failing(done), [&] {
            if (!lookup.value())
              return done(self->all_that_may_match(query, after_every_round(call)));
            lookup.value()->finish(self->search(*lookup.value(), query.filter),
                                   lookup.value()->call(), done);
          })({});
        });
  }

 private:
  FoundTasks all_that_may_match(const TaskQuery& query, const Call& call) const {
    FoundTasks found{.call = call};
    for (const ListedFile& file : files_) {
      if (file.task.may_match(query.filter)) found.tasks.push_back(file.task);
    }
    return found;
  }

  std::vector<key_index::LiveTask> search(Lookup& lookup, const Filter& filter) const {
    std::vector<key_index::LiveTask> tasks;
    for (const std::size_t at : ids_.search(lookup)) {
      if (!files_[at].task.may_match(filter)) continue;
      tasks.push_back({files_[at].task, ids_[at], [this, at](Metadata metadata) {
                         return open_outlined(files_[at].source, std::move(metadata), is_versioned_,
                                              index_->options());
                       }});
    }
    return tasks;
  }

  const bool is_versioned_;
  const std::shared_ptr<key_index::Index> index_;
  const std::shared_ptr<const key_index::Columns> columns_;
  const key_index::FileSet ids_;
  const std::vector<ListedFile> files_;
};

class FileShortcut final : public Shortcut, public std::enable_shared_from_this<FileShortcut> {
 public:
  FileShortcut(std::shared_ptr<const Object> file, Location location, OpenOptions options)
      : file_(std::move(file)), location_(std::move(location)), options_(std::move(options)) {
    // The working folder may change before the first look.
    if (!location_.path.starts_with('/')) location_.path = key_index::lasting_path(location_.path);
  }

  std::optional<bool> exists() const override {
    const std::optional<std::shared_ptr<key_index::Index>> index = index_.load();
    return index ? std::optional(*index != nullptr) : std::nullopt;
  }

  bool is_worth_waiting_for() const override {
    return is_root_at_hand_ || !options_.index_location.empty() ||
           store_kind(location_.path) == StoreKind::local;
  }

  void look(const Call& call, Done done) override {
    if (is_plainly_absent()) {
      settle(nullptr);
      return done({});
    }
    const auto self = shared_from_this();
    load_once(
        self, call, [self](const Call& shared, const Done& ended) { self->load(shared, ended); },
        std::move(done));
  }

  void find(const File& file, const TaskQuery& query, const Call& call,
            Callback<FoundTasks> done) override {
    const auto columns = std::make_shared<const key_index::Columns>(
        std::shared_ptr<const Schema>(file.handle(), &file.schema()));
    Lookup::start(*index_.load(), columns, query, call,
                  [file, id = id_of_file(location_.path, file), call,
                   done](Result<std::shared_ptr<Lookup>> lookup) {
                    then_here(failing(done), [&] {
                      if (!lookup.value())
                        return done(FoundTasks{{{LazyFile(file)}}, after_every_round(call)});
                      lookup.value()->finish(
                          {{{LazyFile(file)}, id, [file](const Metadata&) { return file; }}},
                          lookup.value()->call(), done);
                    })({});
                  });
  }

 private:
  void load(const Call& call, const Done& done) {
    const std::shared_ptr<key_index::Index> index =
        exists() ? nullptr : index_of(location_, nullptr, with_cache());
    if (!index) {
      settle(nullptr);
      return done({});
    }
    if (options_.index_location.empty()) is_root_at_hand_ = index->trust_disk_for(*file_);
    index->load(call, then_here(done, [self = shared_from_this(), index, call, done] {
                  self->settle(index->edition() ? index : nullptr);
                  index->tell(call, [done] { done({}); });
                }));
  }

  /// Of reads that look at once, the first to end decides.
  void settle(std::shared_ptr<key_index::Index> index) {
    index_.store_if(std::move(index), [](const auto& known, auto& /*next*/) { return !known; });
  }

  /// Most local files have no index, and a lookup in one takes little longer than failing to open
  /// it.
  bool is_plainly_absent() const {
    if (!options_.index_location.empty() || !location_.path.starts_with('/')) return false;
    return local_entry(location_.path.substr(0, location_.path.rfind('/')) + "/_marquet") ==
           LocalEntry::none;
  }

  OpenOptions with_cache() const {
    OpenOptions options = options_;
    share_one_cache(options);
    return options;
  }

  const std::shared_ptr<const Object> file_;
  Location location_;
  const OpenOptions options_;
  ForkSafe<std::optional<std::shared_ptr<key_index::Index>>> index_;
  std::atomic<bool> is_root_at_hand_ = false;
};

}  // namespace

key_index::Home index_home(const Location& data, const std::string& index_location,
                           std::shared_ptr<Store> data_store) {
  const std::string place =
      index_location.empty() ? key_index::location_beside(data.path) : index_location;
  return {data_store && index_location.empty() ? std::move(data_store)
                                               : routing_store({{"", data.storage}}),
          place};
}

std::shared_ptr<key_index::Index> index_of(const Location& data, std::shared_ptr<Store> data_store,
                                           const OpenOptions& options) {
  Result<key_index::Home> home =
      attempt([&] { return index_home(data, options.index_location, std::move(data_store)); });
  if (!home.ok()) return nullptr;
  return std::make_shared<key_index::Index>(std::move(home).value(), options, "",
                                            !options.index_location.empty());
}

std::int64_t change_time_of(const std::string& location) {
  return store_kind(location) == StoreKind::local ? local_change_time(location) : 0;
}

key_index::FileId id_of_file(const std::string& location, const File& file) {
  const std::string path =
      store_kind(location) == StoreKind::web ? Url::parse(location).path : location;
  return {path.substr(path.rfind('/') + 1), file.metadata().file_bytes(),
          file.metadata().object_version(), change_time_of(location)};
}

File with_shortcut(const File& file, const Location& location, const OpenOptions& options) {
  const bool looks_unasked =
      options.metadata.empty() && store_kind(location.path) != StoreKind::web;
  if (location.source || (options.index_location.empty() && !looks_unasked) ||
      file.metadata().object_version().empty())
    return file;
  File::Handle handle = *file.handle();
  handle.shortcut = std::make_shared<FileShortcut>(file.object(), location, options);
  return File(std::make_shared<const File::Handle>(std::move(handle)));
}

std::shared_ptr<Source> at_version(std::shared_ptr<Source> source, std::string version) {
  return std::make_shared<CheckedSource>(
      std::move(source), [version = std::move(version)](Result<Tail>& tail) {
        const bool is_gone = !tail.ok() && tail.error().kind() == ErrorKind::not_found;
        if (is_gone || !key_index::is_listed_version(tail.value().version, version)) fail_changed();
      });
}

std::shared_ptr<Source> at_size(std::shared_ptr<Source> source, std::uint64_t bytes) {
  return std::make_shared<CheckedSource>(std::move(source), [bytes](Result<Tail>& tail) {
    if (tail.value().object_bytes == bytes) return;
    fail(ErrorKind::corrupt, "it has {} bytes and its table says {}, so it was replaced",
         tail.value().object_bytes, bytes);
  });
}

std::shared_ptr<TaskFinder> indexed_tasks(std::shared_ptr<key_index::Index> index,
                                          std::shared_ptr<const key_index::Columns> columns,
                                          std::vector<ListedFile> files, bool is_versioned) {
  return std::make_shared<IndexedFolder>(std::move(index), std::move(columns), std::move(files),
                                         is_versioned);
}

}  // namespace marquet
