#include "key_index/read/index.hpp"

#include <algorithm>
#include <filesystem>

#include "base/archive.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "cache/flights.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/kept_bytes.hpp"
#include "read/open/handle.hpp"
#include "remote/http/object_version.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"
#include "storage/source.hpp"

namespace marquet::key_index {

namespace {

std::int64_t seconds_now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())
      .time_since_epoch()
      .count();
}

/// An entry is a time, and then the root's bytes. It has none if there was no root.
void remember_root(DiskCache& disk, const std::string& name, Result<Tail>& root) {
  const bool is_absent = !root.ok() && (root.error().kind() == ErrorKind::not_found ||
                                        root.error().kind() == ErrorKind::permission_denied);
  if (!root.ok() && !is_absent) return;
  failure_of([&] {
    BufferBuilder entry;
    Saver{entry}(seconds_now(), is_absent ? Buffer() : root.value().bytes);
    disk.put(name, entry.span());
  });
}

std::optional<Result<Tail>> recall_root(DiskCache& disk, const std::string& name) {
  constexpr std::int64_t trusted_seconds = 600;
  std::int64_t seen = 0;
  Buffer root;
  const std::optional<Buffer> entry = disk.find(name);
  if (!entry || failure_of([&] { Loader(entry->span(), "a cache's entry")(seen, root); }))
    return std::nullopt;
  if (std::abs(seconds_now() - seen) > trusted_seconds) return std::nullopt;
  if (root.empty()) return Error(ErrorKind::not_found, "it has no root");
  return Tail{root, root.size()};
}

}  // namespace

Home::Home(std::shared_ptr<Store> in_store, const std::string& location)
    : store(std::move(in_store)),
      folder(lasting_path(location.ends_with('/') ? location : location + '/')) {}

void Home::read_root(const Call& call, std::optional<Call::Clock::time_point> deadline,
                     Callback<Tail> done) const {
  auto source = attempt([&] { return store->open(folder + std::string(root_name), std::nullopt); });
  if (!source.ok()) return done(source.error());
  // On a disk, finding nothing is not a request.
  const bool is_remote = store_kind(folder) != StoreKind::local;
  if (is_remote) call.count_requests(1, 0);
  source.value()->read_tail(is_remote ? whole_object : largest_root,
                            deadline ? call.branch(deadline) : call,
                            [call, is_remote, done = std::move(done)](Result<Tail> tail) {
                              if (tail.ok())
                                call.count_requests(is_remote ? 0 : 1, tail.value().bytes.size());
                              done(std::move(tail));
                            });
}

std::shared_ptr<const Object> Home::open(const RunEntry& run,
                                         std::shared_ptr<const CacheTiers> tiers) const {
  const std::shared_ptr<Source> source = store->open(folder + run.name(), run.bytes());
  // A run's name is random, and so is that of no other in any store.
  return std::make_shared<const Object>(Object{.source = source,
                                               .key = fmt::format("{}{}", folder, run.name()),
                                               .size = run.bytes(),
                                               .tiers = std::move(tiers),
                                               .has_lasting_key = is_worth_remembering(*source)});
}

std::string lasting_path(const std::string& location) {
  return store_kind(location) == StoreKind::local ? local_path(location) : location;
}

bool is_listed_version(const std::string& opened, const std::string& listed) {
  return opened == listed || entity_tag_of(opened) == listed;
}

std::string location_beside(const std::string& data) {
  const std::optional<StoreKind> kind = store_kind(data);
  std::string path = kind == StoreKind::local
                         ? std::filesystem::path(lasting_path(data.empty() ? "." : data))
                               .lexically_normal()
                               .string()
                         : data;
  while (path.ends_with('/')) path.pop_back();
  const std::size_t slash = path.rfind('/');
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorKind::invalid_argument, "{}: {}, so its key index needs an index_location",
         shown_name(data), reason);
  };
  if (kind == StoreKind::web) refuse("it is on a web server");
  if (slash == std::string::npos || key_in_bucket(path) == "") refuse("it has no folder above it");
  // Other readers of the whole data set would take the index for one of its files.
  const std::size_t start = slash == 0 ? 0 : path.rfind('/', slash - 1);
  if (path.find('=', start) != std::string::npos) refuse("it lies in a partition");
  return fmt::format("{}/_marquet{}/", path.substr(0, slash), path.substr(slash));
}

Index::Index(Home home, OpenOptions options, std::string table_uuid, bool is_expected)
    : home_(std::move(home)),
      options_(std::move(options)),
      table_uuid_(std::move(table_uuid)),
      is_expected_(is_expected) {}

void Index::go_on_from(const Index& earlier) {
  const std::shared_ptr<const Edition> last = earlier.edition();
  if (earlier.home_.folder != home_.folder) return;
  is_told_ = earlier.is_told_.load();
  if (!last) return;
  // With their old sources, runs would keep that opening's credentials alive.
  Edition own{last->keys, last->landmarks};
  for (const std::shared_ptr<Run>& run : last->runs) {
    own.runs.push_back(std::make_shared<Run>(home_, run->entry, tiers_of(options_)));
    own.runs.back()->contents.store(run->contents.load());
    own.runs.back()->spent = run->spent.load();
  }
  edition_.store(std::make_shared<const Edition>(std::move(own)));
}

void Index::load(const Call& call, Done done) {
  const auto self = shared_from_this();
  load_once(
      self, call,
      [self](const Call& shared, const Done& ended) { self->load_alone(shared, ended); },
      std::move(done));
}

bool Index::trust_disk_for(const Object& file) {
  DiskCache* const disk = disk_of(file);
  if (disk == nullptr) return false;
  name_on_disk_ = fmt::format("root {} {}", file.key, home_.folder);
  recalled_root_ = recall_root(*disk, name_on_disk_);
  return recalled_root_.has_value();
}

void Index::read_root(const Call& call, Callback<Tail> done) {
  // Trouble with an index that may not even exist must leave the read its time.
  const Call::Clock::time_point now = Call::Clock::now();
  constexpr auto patience = std::chrono::seconds(5);
  const auto deadline =
      now + std::min<Call::Clock::duration>(
                patience, (call.deadline().value_or(now + 3 * patience) - now) / 3);
  const auto limit = is_expected_ ? std::nullopt : std::optional(deadline);
  if (name_on_disk_.empty()) return home_.read_root(call, limit, std::move(done));
  if (recalled_root_) return done(*std::exchange(recalled_root_, std::nullopt));
  home_.read_root(call, limit, [self = shared_from_this(), call, done](Result<Tail> root) {
    call.post([=]() mutable {
      remember_root(*tiers_of(self->options_)->disk, self->name_on_disk_, root);
      done(std::move(root));
    });
  });
}

void Index::load_alone(const Call& call, Done done) {
  read_root(call, [self = shared_from_this(), call, done = std::move(done)](Result<Tail> tail) {
    then(call, done, [self, done, tail = std::move(tail)]() mutable {
      const std::optional<Error> error =
          failure_of([&] { self->adopt(load_root(tail.value().bytes.span())); });
      self->is_in_doubt_ =
          error && (error->kind() == ErrorKind::io || error->kind() == ErrorKind::timeout);
      if (error && !self->is_in_doubt_) self->edition_.store(nullptr);
      if (error && (tail.ok() || self->is_expected_))
        self->warn(fmt::format("cannot be used: {}", error->what()));
      done({});
    })({});
  });
}

void Index::adopt(Root root) {
  if (root.table_uuid != table_uuid_) {
    fail(ErrorKind::invalid_argument, "it is that of {}{}",
         root.table_uuid.empty() ? "" : "another table, at ", quote(root.source));
  }
  const std::shared_ptr<const Edition> last = edition();
  Edition next{std::move(root.keys), std::move(root.landmarks)};
  for (RunEntry& entry : root.runs) {
    const Buffer copy = std::exchange(entry.copy_of_contents, {});
    std::shared_ptr<Run>& run = next.runs.emplace_back();
    for (const std::shared_ptr<Run>& known :
         last ? std::span(last->runs) : std::span<const std::shared_ptr<Run>>()) {
      if (known->entry.id == entry.id) run = known;
    }
    if (run) continue;
    run = std::make_shared<Run>(home_, entry, tiers_of(options_));
    if (!copy.empty()) parse_contents(*run, copy.span());
  }
  edition_.store(std::make_shared<const Edition>(std::move(next)));
}

void Index::parse_contents(Run& run, ByteSpan piece) const {
  run.contents.store(
      std::make_shared<const Contents>(run.entry, piece, options_.limits, options_.int96_unit));
}

void Index::load_contents(const Call& call, Done done) {
  const std::shared_ptr<const Edition> known = edition();
  const auto load_one = [self = shared_from_this(), known, call](std::size_t at,
                                                                 const Done& ended) {
    const std::shared_ptr<Run>& run = known->runs[at];
    if (run->contents.load()) return ended({});
    fetch_all(run->object, {run->entry.contents}, call,
              [self, run, call, ended](Result<std::vector<Buffer>> bytes) {
                const auto error =
                    failure_of([&] { self->parse_contents(*run, bytes.value().front().span()); });
                // One that is gone may only have been merged, which a lookup finds out.
                if (error && error->kind() != ErrorKind::not_found && !call.cancelled())
                  self->warn(*run, *error);
                ended(failure_of([&] { call.check(); }));
              });
  };
  for_each(call, known ? known->runs.size() : 0, requests_at_once, load_one, std::move(done));
}

void Index::warn(std::string_view problem, bool an_update_mends_it) {
  if (!options_.notice || has_warning_.exchange(true)) return;
  const std::string advice =
      fmt::format(" (marquet {}index brings it up to date)",
                  table_uuid_.empty() || table_uuid_ == delta_owner ? "" : "table ");
  warning_.store(fmt::format("the key index at {} {}{}", shown_name(home_.folder), problem,
                             an_update_mends_it ? advice : ""));
}

void Index::warn(const Run& run, const Error& error) {
  warn(fmt::format("cannot be used in full: run {}: {}", run.entry.name(), error.what()), true);
}

void Index::tell(const Call& call, const std::function<void()>& next) {
  const std::string text = has_warning_ && !is_told_ ? warning_.load() : "";
  if (text.empty() || is_told_.exchange(true)) return next();
  call.post_to_caller([self = shared_from_this(), text, call, next] {
    if (!call.cancelled()) failure_of([&] { self->options_.notice(text); });
    call.post(next);
  });
}

}  // namespace marquet::key_index
