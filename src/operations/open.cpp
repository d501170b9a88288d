#include "marquet/open.hpp"

#include <algorithm>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/process.hpp"
#include "dataset/indexed.hpp"
#include "dataset/opening.hpp"
#include "dataset/tables.hpp"
#include "marquet/loop.hpp"
#include "read/open/handle.hpp"
#include "remote/stores.hpp"
#include "scan/follower.hpp"
#include "scan/query.hpp"
#include "storage/source.hpp"

namespace marquet {

namespace {

/// Some locations, as they were last opened.
struct Listed {
  std::vector<Location> locations;
  OpenOptions options;
  ForkSafe<std::shared_ptr<const OpenedFiles>> opened_files;
  std::atomic<std::uint64_t> refreshes = 0;  ///< How many have begun.
  std::uint64_t last_refresh = 0;            ///< The one that `opened_files` is of, under its lock.
};

}  // namespace

struct Listing::State {
  std::shared_ptr<Listed> listed;
  std::shared_ptr<Follower> follower;  ///< May be null.
};

namespace {

using std::chrono::milliseconds;

std::string name_of(const Location& location) {
  return location.source ? location.source->name() : shown_name(location.path);
}

OpenedFiles open_and_wait(const std::vector<Location>& locations, LocationOptions options) {
  options.with_indexes = true;
  try {
    return wait_for<OpenedFiles>(
        [&](const Call& call, Callback<OpenedFiles> done) {
          open_locations(locations, options, call, std::move(done));
        },
        {.runtime = options.open.runtime, .timeout = options.open.timeout});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::timeout || locations.size() != 1) throw;
    throw error.within(name_of(locations.front()));
  }
}

/// Of refreshes that overlap, the one that began last counts.
void refresh_listed(Listed& listed, bool keeps_stores) {
  const std::uint64_t number = ++listed.refreshes;
  auto fresh = std::make_shared<const OpenedFiles>(
      open_and_wait(listed.locations, {.open = listed.options,
                                       .always_dataset = true,
                                       .earlier = listed.opened_files.load(),
                                       .keeps_stores = keeps_stores}));
  listed.opened_files.store_if(std::move(fresh), [&](const auto& /*known*/, auto& /*next*/) {
    return std::exchange(listed.last_refresh, std::max(listed.last_refresh, number)) < number;
  });
}

bool is_unchanged(const Object& object, const OpenOptions& options) {
  return is_lasting(object.version) &&
         wait_for<bool>(
             [&](const Call& call, Callback<bool> done) {
               has_version(object.source, object.version, call, std::move(done));
             },
             {.runtime = options.runtime, .timeout = options.timeout});
}

File following_file(const File& file, const Location& location, OpenOptions options) {
  if (!options.revalidate) return file;
  options.metadata = {};
  const auto newest = std::make_shared<ForkSafe<File>>(file);
  File::Handle handle = *file.handle();
  handle.follower = Follower::start(
      options, [newest] { return as_dataset(newest->load()); },
      [newest, location, options] {
        const std::shared_ptr<const Object> object = newest->load().object();
        if (!is_unchanged(*object, options))
          newest->store(with_shortcut(File::open(object->source, options), location, options));
      });
  return File(std::make_shared<const File::Handle>(std::move(handle)));
}

/// The working folder may change before a later check.
std::vector<Location> to_follow(std::vector<Location> locations, const OpenOptions& options) {
  for (Location& location : locations) {
    if (!options.revalidate) break;
    if (location.source) fail(ErrorKind::invalid_argument, "revalidate needs a path or a URL");
    location.path = key_index::lasting_path(location.path);
  }
  return locations;
}

Opened opened_from(OpenedFiles opened_files, std::vector<Location> locations, OpenOptions options) {
  if (!opened_files.dataset)
    return following_file(opened_files.files.front(), locations.front(), std::move(options));
  const std::shared_ptr<Listed> listed(
      new Listed{std::move(locations), std::move(options),
                 std::make_shared<const OpenedFiles>(std::move(opened_files))});
  return Listing(std::make_shared<Listing::State>(
      listed,
      Follower::start(
          listed->options, [listed] { return listed->opened_files.load()->dataset->state(); },
          [listed] { refresh_listed(*listed, true); })));
}

Opened open_as(const std::vector<Location>& given, LocationOptions options) {
  const std::vector<Location> locations = to_follow(given, options.open);
  return opened_from(open_and_wait(locations, options), locations, options.open);
}

void open_as_async(std::vector<Location> given, const LocationOptions& options, const Call& call,
                   Callback<Opened> done) {
  Result<std::vector<Location>> locations =
      attempt([&] { return to_follow(std::move(given), options.open); });
  if (!locations.ok()) return done(locations.error());
  open_locations(locations.value(), options, call,
                 [locations = locations.value(), open = options.open,
                  done = std::move(done)](Result<OpenedFiles> opened_files) {
                   done(attempt([&] {
                     return opened_from(std::move(opened_files).value(), locations, open);
                   }));
                 });
}

std::vector<LazyFile> files_of_table(const Dataset& table) {
  const std::shared_ptr<const Dataset::State>& state = table.state();
  const FoundTasks found = wait_for<FoundTasks>(
      [state](const Call& call, Callback<FoundTasks> done) {
        state->finder->find({}, call, std::move(done));
      },
      {.runtime = state->options.runtime});
  std::vector<LazyFile> files;
  for (const FileTask& task : found.tasks) files.push_back(task.file);
  return files;
}

/// A read whose time limit began before its files were opened.
class OneShotRead {
 public:
  OneShotRead(const std::vector<Location>& locations, ReadOptions options, OpenOptions open_options)
      : locations_(locations),
        options_(std::move(options)),
        open_options_(std::move(open_options)) {
    open_options_.one_shot = true;
  }

  Scan plan() const {
    const Expression where = expression_of(options_);  // A malformed one costs no request.
    // Rows are numbered through every file.
    const OpenedFiles opened_files = open_files(options_.rows.items ? Expression() : where);
    try {
      return plan_on(opened_files);
    } catch (const Error& error) {
      if (!opened_files.pruned || error.kind() != ErrorKind::invalid_argument) throw;
    }
    return plan_on(open_files({}));  // A column that it names may be only in the other files.
  }

 private:
  OpenedFiles open_files(const Expression& where) const {
    LocationOptions options{.open = open_options_, .where = where};
    if (const auto left = time_left()) {
      options.open.timeout = std::min(*left, options.open.timeout.value_or(*left));
    }
    return open_and_wait(locations_, options);
  }

  Scan plan_on(const OpenedFiles& opened_files) const {
    ReadOptions options = options_;
    options.timeout = time_left();
    return opened_files.dataset ? opened_files.dataset->read(std::move(options))
                                : opened_files.files.front().read(std::move(options));
  }

  std::optional<milliseconds> time_left() const {
    if (!options_.timeout) return std::nullopt;
    const auto spent = std::chrono::floor<milliseconds>(Call::Clock::now() - start_);
    return std::max(*options_.timeout, spent) - spent;
  }

  const std::vector<Location>& locations_;
  const ReadOptions options_;
  OpenOptions open_options_;
  const Call::Clock::time_point start_ = Call::Clock::now();
};

}  // namespace

Listing::Listing(std::shared_ptr<State> state) : state_(std::move(state)) {}

Dataset Listing::dataset() const {
  return state_->follower ? Dataset(state_->follower->rows())
                          : *state_->listed->opened_files.load()->dataset;
}

std::vector<File> Listing::files() const {
  const std::shared_ptr<const OpenedFiles> listed = state_->listed->opened_files.load();
  if (!listed->table && listed->files.size() == listed->members.size()) return listed->files;
  const auto members = std::make_shared<const std::vector<LazyFile>>(
      listed->table ? files_of_table(*listed->dataset) : listed->members);
  using Open = std::optional<File>;
  std::vector<File> files;
  for (Open& file :
       wait_for_each<Open>(members->size(), state_->listed->options.runtime,
                           [members](std::size_t at, const Call& call, const Callback<Open>& done) {
                             (*members)[at].open(call, [done](Result<File> opened) {
                               done(attempt([&] { return Open(opened.value()); }));
                             });
                           })) {
    files.push_back(std::move(*file));
  }
  return files;
}

std::vector<ObjectVersion> Listing::versions() const {
  return state_->listed->opened_files.load()->versions;
}

std::optional<std::string> Listing::table_version() const {
  const std::shared_ptr<const OpenedTable> table = state_->listed->opened_files.load()->table;
  return table ? std::optional(table->version) : std::nullopt;
}

Stats Listing::stats() const { return state_->listed->opened_files.load()->stats; }

Listing Listing::current() const {
  const Listed& listed = *state_->listed;
  return Listing(std::make_shared<State>(std::shared_ptr<Listed>(
      new Listed{listed.locations, listed.options, listed.opened_files.load()})));
}

void Listing::refresh() { refresh_listed(*state_->listed, false); }

Opened Listing::opened_again(const std::vector<Location>& locations, const OpenOptions& options,
                             bool as_dataset) const {
  return open_as(locations, {.open = options,
                             .always_dataset = as_dataset,
                             .earlier = state_->listed->opened_files.load()});
}

File open(const Location& given, const OpenOptions& options) {
  const Location location = to_follow({given}, options).front();
  if (location.source) return File::open(location.source, options);
  const File file =
      File::open(store_for(location.path, location.storage)->open(location.path, {}), options);
  return following_file(with_shortcut(file, location, options), location, options);
}

Listing open_dataset(const std::vector<Location>& locations, const OpenOptions& options) {
  return std::get<Listing>(open_as(locations, {.open = options, .always_dataset = true}));
}

Opened open_any(const std::vector<Location>& locations, const OpenOptions& options) {
  return open_as(locations, {.open = options});
}

void open_any_async(std::vector<Location> locations, OpenOptions options, const Call& call,
                    Callback<Opened> done) {
  open_as_async(std::move(locations), {.open = std::move(options), .with_indexes = true}, call,
                std::move(done));
}

void open_dataset_async(std::vector<Location> locations, OpenOptions options, const Call& call,
                        Callback<Listing> done) {
  open_as_async(std::move(locations),
                {.open = std::move(options), .always_dataset = true, .with_indexes = true}, call,
                [done = std::move(done)](Result<Opened> opened) {
                  done(attempt([&] { return std::get<Listing>(std::move(opened).value()); }));
                });
}

Scan read(const Location& location, ReadOptions options, OpenOptions open_options) {
  return read_many({location}, std::move(options), std::move(open_options));
}

Scan read_many(const std::vector<Location>& locations, ReadOptions options,
               OpenOptions open_options) {
  return OneShotRead(locations, std::move(options), std::move(open_options)).plan();
}

std::unique_ptr<Sink> create(const Location& location, CreateOptions options) {
  if (location.source) throw Error(ErrorKind::invalid_argument, "a source cannot be written to");
  return store_for(location.path, location.storage)->create(location.path, options);
}

}  // namespace marquet
