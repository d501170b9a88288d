#include "marquet/open.hpp"

#include <algorithm>

#include "base/async/join.hpp"
#include "base/process.hpp"
#include "dataset/indexed.hpp"
#include "dataset/opening.hpp"
#include "dataset/tables.hpp"
#include "marquet/loop.hpp"
#include "remote/stores.hpp"
#include "scan/query.hpp"
#include "storage/source.hpp"

namespace marquet {

struct Listing::State {
  std::vector<Location> locations;
  OpenOptions options;
  ForkSafe<std::shared_ptr<const OpenedFiles>> opened_files;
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

Opened opened_from(OpenedFiles opened_files, std::vector<Location> locations, OpenOptions options) {
  if (!opened_files.dataset) return opened_files.files.front();
  return Listing(std::shared_ptr<Listing::State>(
      new Listing::State{std::move(locations), std::move(options),
                         std::make_shared<const OpenedFiles>(std::move(opened_files))}));
}

std::vector<LazyFile> files_of_table(const Dataset& table) {
  const std::shared_ptr<const Dataset::State> state = Scan::Plan::of(table.read()).query->dataset;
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

Dataset Listing::dataset() const { return *state_->opened_files.load()->dataset; }

std::vector<File> Listing::files() const {
  const std::shared_ptr<const OpenedFiles> listed = state_->opened_files.load();
  if (!listed->table && listed->files.size() == listed->members.size()) return listed->files;
  const auto members = std::make_shared<const std::vector<LazyFile>>(
      listed->table ? files_of_table(*listed->dataset) : listed->members);
  using Open = std::optional<File>;
  std::vector<File> files;
  for (Open& file :
       wait_for_each<Open>(members->size(), state_->options.runtime,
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
  return state_->opened_files.load()->versions;
}

std::optional<std::string> Listing::table_version() const {
  const std::shared_ptr<const OpenedTable> table = state_->opened_files.load()->table;
  return table ? std::optional(table->version) : std::nullopt;
}

Stats Listing::stats() const { return state_->opened_files.load()->stats; }

void Listing::refresh() {
  auto fresh = std::make_shared<const OpenedFiles>(open_and_wait(
      state_->locations,
      {.open = state_->options, .always_dataset = true, .earlier = state_->opened_files.load()}));
  state_->opened_files.store(std::move(fresh));
}

Opened Listing::opened_again(const std::vector<Location>& locations, const OpenOptions& options,
                             bool as_dataset) const {
  return opened_from(open_and_wait(locations, {.open = options,
                                               .always_dataset = as_dataset,
                                               .earlier = state_->opened_files.load()}),
                     locations, options);
}

File open(const Location& location, const OpenOptions& options) {
  if (location.source) return File::open(location.source, options);
  return with_shortcut(
      File::open(store_for(location.path, location.storage)->open(location.path, {}), options),
      location, options);
}

Listing open_dataset(const std::vector<Location>& locations, const OpenOptions& options) {
  OpenedFiles opened_files = open_and_wait(locations, {.open = options, .always_dataset = true});
  return std::get<Listing>(opened_from(std::move(opened_files), locations, options));
}

Opened open_any(const std::vector<Location>& locations, const OpenOptions& options) {
  return opened_from(open_and_wait(locations, {.open = options}), locations, options);
}

void open_any_async(std::vector<Location> locations, OpenOptions options, const Call& call,
                    Callback<Opened> done) {
  open_locations(locations, {.open = options, .with_indexes = true}, call,
                 [locations, options, done = std::move(done)](Result<OpenedFiles> opened_files) {
                   done(attempt([&] {
                     return opened_from(std::move(opened_files).value(), locations, options);
                   }));
                 });
}

void open_dataset_async(std::vector<Location> locations, OpenOptions options, const Call& call,
                        Callback<Listing> done) {
  open_locations(locations, {.open = options, .always_dataset = true, .with_indexes = true}, call,
                 [locations, options, done = std::move(done)](Result<OpenedFiles> opened_files) {
                   done(attempt([&] {
                     return std::get<Listing>(
                         opened_from(std::move(opened_files).value(), locations, options));
                   }));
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
