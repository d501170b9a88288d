#include "dataset/search.hpp"

#include <algorithm>
#include <deque>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "dataset/glob.hpp"
#include "dataset/indexed.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

enum class Meaning { file, unopened_file, folder, pattern };

/// What a path may mean, in the order to try.
std::deque<Meaning> meanings_of(const std::string& path, bool may_be_empty) {
  const std::optional<StoreKind> kind = store_kind(path);
  if (kind == StoreKind::web) return {Meaning::unopened_file};
  if (kind == StoreKind::bucket) {
    // Opening one that is malformed says what is wrong with it.
    const std::optional<std::string> found = key_in_bucket(path);
    if (!found) return {Meaning::file};
    const std::string& key = *found;
    std::deque<Meaning> meanings = {Meaning::folder};
    if (!key.empty() && !key.ends_with('/')) meanings.push_front(Meaning::file);
    if (!Glob::is_pattern(key)) return meanings;
    // With a star it is most likely a pattern, and the listing shows if it is a name after all.
    const bool likely = key.find('*') != std::string::npos;
    meanings.insert(likely ? meanings.begin() : meanings.end(), Meaning::pattern);
    return meanings;
  }
  const LocalEntry entry = local_entry(path);
  if (entry == LocalEntry::folder) return {Meaning::folder};
  if (entry == LocalEntry::none && Glob::is_pattern(path)) return {Meaning::pattern};
  return {entry == LocalEntry::none && may_be_empty ? Meaning::folder : Meaning::unopened_file};
}

using Paths = std::vector<std::string>;
using Landmarks = decltype(ListOptions::landmarks);

class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(const Location& location, OpenOptions options, SearchOptions how,
         Callback<SearchResult> done)
      : path_(location.path),
        storage_(location.storage),
        how_(std::move(how)),
        store_(how_.earlier.store ? how_.earlier.store : store_for(path_, location.storage)),
        meanings_(meanings_of(path_, options.schema.has_value())),
        options_(std::move(options)),
        done_(std::move(done)) {}

  void try_next(const Call& call) {
    const Meaning meaning = meanings_.front();
    meanings_.pop_front();
    if (meaning == Meaning::pattern) return list(Glob::parse(path_), meaning, call);
    if (meaning == Meaning::folder) {
      const Glob glob = Glob::everything_under(path_);
      if (!how_.with_table || store_kind(path_) != StoreKind::local ||
          !may_be_local_table(glob.folder()))
        return list(glob, meaning, call);
      return look_for_table(
          store_, glob.folder(), false, call,
          [self = shared_from_this(), glob, call](std::optional<TableRoot> table) {
            table ? self->done_(SearchResult{.table = std::move(table)})
                  : self->list(glob, Meaning::folder, call);
          });
    }
    Result<std::shared_ptr<Source>> source = attempt([&] { return store_->open(path_, {}); });
    if (!source.ok()) return done_(source.error());
    const bool has_folders = store_kind(path_) != StoreKind::web;
    FoundFile found{has_folders ? path_ : "", source.value(), std::nullopt, call};
    if (meaning == Meaning::unopened_file) return done_(SearchResult{{std::move(found)}, true});
    File::open_async(source.value(), options_, call,
                     [self = shared_from_this(), found](Result<File> file) mutable {
                       if (!file.ok()) return self->give_up_file(file.error(), found);
                       found.file = std::move(file).value();
                       self->done_(SearchResult{{std::move(found)}, true});
                     });
  }

 private:
  void list(const Glob& glob, Meaning meaning, const Call& call) {
    ListOptions options = glob.list_options();
    if (meaning == Meaning::folder) {
      options.enter = [may_match = options.enter](std::string_view folder) {
        return is_folder_of_log(folder) || may_match(folder);
      };
    }
    const std::shared_ptr<key_index::Index> index =
        how_.with_index ? index_of({glob.folder(), storage_}, store_, options_) : nullptr;
    if (index && how_.earlier.index) index->go_on_from(*how_.earlier.index);
    const bool may_be_table = how_.with_table && meaning == Meaning::folder;

    const auto listing = std::make_shared<std::optional<Result<FoundVersions>>>();
    const auto join = std::make_shared<Join>(
        index ? 2 : 1, then_here(failing(done_), [=, self = shared_from_this()] {
          Result<FoundVersions>& listed = **listing;
          std::optional<TableRoot> table = std::move(self->table_);
          if (!table && may_be_table && listed.ok())
            table = table_among(glob.folder(), listed.value().objects);
          if (table) return self->done_(SearchResult{.table = std::move(table)});
          Result<SearchResult> found =
              attempt([&] { return self->choose(glob, listed.value(), meaning); });
          if (!found.ok())
            return self->give_up_meaning(found.error(), listed.ok() ? listed.value().call : call);
          if (!index) return self->done_(std::move(found));
          if (index->edition()) found.value().index = index;
          index->tell(call,
                      [self, found = std::make_shared<SearchResult>(std::move(found).value())] {
                        self->done_(std::move(*found));
                      });
        }));
    if (index)
      options.landmarks = load_index(
          index, call, [join](std::optional<Error> error) { join->arrive(std::move(error)); });
    if (may_be_table)
      options.landmarks = unless_table(glob.folder(), call, std::move(options.landmarks));
    store_->list_versions(glob.folder(), options, call,
                          [listing, join](Result<FoundVersions> listed) {
                            listing->emplace(std::move(listed));
                            join->arrive();
                          });
  }

  /// A store asks for landmarks only once a listing turns out long. Unless an index has some, and
  /// so is that of a plain folder, this then looks for a table, and ends the listing if it finds
  /// one.
  Landmarks unless_table(const std::string& folder, const Call& call, Landmarks of_index) {
    return [self = shared_from_this(), folder, call,
            of_index = std::move(of_index)](const Callback<Paths>& give) {
      const auto look = [=](Result<Paths> paths) {
        if (!paths.ok() || !paths.value().empty()) return give(std::move(paths));
        look_for_table(self->store_, folder, self->options_.table_version.empty(),
                       call.next_round(), [self, give](std::optional<TableRoot> table) {
                         self->table_ = std::move(table);
                         self->table_ ? give(Error(ErrorKind::cancelled, "it is a table"))
                                      : give(Paths());
                       });
      };
      of_index ? of_index(look) : look(Paths());
    };
  }

  /// Returns what gives the root's landmarks, once that has come.
  static Landmarks load_index(const std::shared_ptr<key_index::Index>& index, const Call& call,
                              const Done& done) {
    const auto answer = std::make_shared<Callback<std::vector<std::string>>>();
    const auto asked_and_loaded =
        std::make_shared<Join>(2, [index, answer](const std::optional<Error>& /*error*/) {
          const auto edition = index->edition();
          std::exchange(*answer,
                        nullptr)(edition ? edition->landmarks : std::vector<std::string>());
        });
    index->load(call, [=](std::optional<Error> error) {
      asked_and_loaded->arrive();
      then_here(done, [&] { index->load_contents(call.next_round(), done); })(std::move(error));
    });
    return [answer, asked_and_loaded](Callback<std::vector<std::string>> give) {
      *answer = std::move(give);
      asked_and_loaded->arrive();
    };
  }

  SearchResult choose(const Glob& glob, const FoundVersions& listed, Meaning meaning) const {
    SearchResult result{.glob = glob, .store = store_};
    for (const ObjectVersion& object : listed.objects) {
      const bool named = object.location == path_;
      const std::string_view below = std::string_view(object.location).substr(glob.folder().size());
      try {
        if (meaning == Meaning::folder) refuse_table_file(glob.folder(), below);
      } catch (const Error& error) {
        throw error.within(printable(path_));
      }
      // Jobs that had no rows leave empty files, and some tools mark a folder with one.
      if (object.size == 0 || (!named && !glob.matches(below))) continue;
      FoundFile found{object.location,
                      store_->open(object.location, object.size),
                      std::nullopt,
                      listed.call.next_round(),
                      {std::string(below), object.size, object.version}};
      if (named) return {{std::move(found)}, true};
      result.files.push_back(std::move(found));
    }
    if (result.files.empty() && !options_.schema) {
      fail(ErrorKind::not_found, "{}: {}", printable(path_),
           meaning == Meaning::folder ? "the folder has no files" : "no file matches");
    }
    return result;
  }

  /// An empty object is no Parquet file, but may mark a folder of its name.
  void give_up_file(const Error& error, const FoundFile& found) {
    if (error.kind() != ErrorKind::corrupt) return give_up_meaning(error, found.call);
    const Call call = found.call.next_round();
    call.count_requests(1, 0);
    found.source->read_tail(1, call, [self = shared_from_this(), error, call](Result<Tail> tail) {
      if (!tail.ok() || tail.value().object_bytes != 0) return self->done_(error);
      self->try_other_meaning(error, call);
    });
  }

  /// A store denies a read of a missing object to a user who may not list all of the bucket.
  void give_up_meaning(const Error& error, const Call& call) {
    if (error.kind() != ErrorKind::not_found && error.kind() != ErrorKind::permission_denied) {
      return done_(error);
    }
    try_other_meaning(error, call);
  }

  void try_other_meaning(const Error& error, const Call& call) {
    if (!first_error_) first_error_ = error;
    if (meanings_.empty()) return done_(*first_error_);
    try_next(call.next_round());
  }

  const std::string path_;
  const StorageOptions storage_;
  const SearchOptions how_;
  const std::shared_ptr<Store> store_;
  std::deque<Meaning> meanings_;
  const OpenOptions options_;
  const Callback<SearchResult> done_;
  std::optional<Error> first_error_;
  std::optional<TableRoot> table_;
};

}  // namespace

Location::Location(std::string path_or_url, StorageOptions options)
    : path(std::move(path_or_url)), storage(std::move(options)) {}

Location::Location(const char* path_or_url) : path(path_or_url) {}

void search(const Location& location, const OpenOptions& options, const Call& call,
            Callback<SearchResult> done, SearchOptions how) {
  if (location.source) return done(SearchResult{{{"", location.source, std::nullopt, call}}, true});
  auto made =
      attempt([&] { return std::make_shared<Search>(location, options, std::move(how), done); });
  if (!made.ok()) return done(made.error());
  made.value()->try_next(call);
}

}  // namespace marquet
