#include "delta/log.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "table/json.hpp"

namespace marquet::delta {

namespace {

using Objects = std::vector<ObjectVersion>;

constexpr std::size_t version_digits = 20;

struct LogName {
  std::int64_t version = 0;
  bool is_commit = false;
  /// Of a checkpoint: how many files it has, and what tells it from others of its version.
  std::uint64_t parts = 1;
  std::string_view family;
};

/// Nothing for checksums, compacted commits and what is half written.
std::optional<LogName> parse_name(std::string_view location) {
  const std::string_view name = location.substr(location.rfind('/') + 1);
  const std::vector<std::string_view> words = split(name, '.');
  const std::optional<std::uint64_t> number = parse_unsigned(words.front());
  if (words.size() < 2 || words.front().size() != version_digits || !number || *number >= INT64_MAX)
    return std::nullopt;
  const auto version = static_cast<std::int64_t>(*number);
  const bool is_json = words.back() == "json";
  if (words.size() == 2 && is_json) return LogName{version, true};
  if (words[1] != "checkpoint" || (words.back() != "parquet" && !(is_json && words.size() == 4)))
    return std::nullopt;
  if (words.size() <= 4) return LogName{.version = version, .family = name};
  const std::uint64_t part = parse_unsigned(words[2]).value_or(0);
  const std::uint64_t parts = parse_unsigned(words[3]).value_or(0);
  if (words.size() != 5 || part == 0 || part > parts) return std::nullopt;
  return LogName{version, false, parts, words[3]};
}

/// Versions have no gaps, so a hundred at a time can be listed by the start of their names.
class LogListing : public std::enable_shared_from_this<LogListing> {
 public:
  LogListing(std::shared_ptr<Store> store, const std::string& root, Callback<Objects> done)
      : store_(std::move(store)), folder_(root + std::string(log_folder)), done_(std::move(done)) {}

  /// With `may_skip`, a listing that turns out long is given up if there is a hint.
  void list_all(bool may_skip, const Call& call) {
    const auto self = shared_from_this();
    ListOptions options{.recursive = false};
    if (may_skip) {
      options.landmarks = [self, call](const Callback<std::vector<std::string>>& go_on) {
        self->read_hint(call.next_round(), go_on);
      };
    }
    store_->list_versions(folder_, options, call, [self, call](Result<FoundVersions> listed) {
      if (const auto hint = std::exchange(self->hint_, std::nullopt))
        return self->list_hundred(*hint / 100, after_every_round(call));
      self->done_(attempt([&] { return std::move(listed.value().objects); }));
    });
  }

 private:
  void read_hint(const Call& call, const Callback<std::vector<std::string>>& go_on) {
    read_object(store_->open(folder_ + "_last_checkpoint", std::nullopt), call,
                [self = shared_from_this(), go_on](Result<Buffer> text) {
                  failure_of([&] {
                    self->hint_ = long_member(parse_json(text.value().text()), "version");
                  });
                  if (self->hint_)
                    return go_on(Error(ErrorKind::cancelled, "the listing was given up"));
                  go_on(std::vector<std::string>());
                });
  }

  void list_hundred(std::int64_t hundred, const Call& call) {
    const auto go_on = [self = shared_from_this(), hundred](FoundVersions listed) {
      const bool is_full = std::ranges::any_of(listed.objects, [](const ObjectVersion& object) {
        return version_of(object.location).value_or(0) % 100 == 99;
      });
      std::ranges::move(listed.objects, std::back_inserter(self->objects_));
      if (is_full) return self->list_hundred(hundred + 1, listed.call.next_round());
      // The hint may name a checkpoint that is gone.
      if (failure_of([&] { segment_of(self->objects_, std::nullopt); }))
        return self->list_all(false, listed.call.next_round());
      self->done_(std::move(self->objects_));
    };
    store_->list_versions(folder_, {.prefix = fmt::format("{:018}", hundred), .recursive = false},
                          call, then<FoundVersions>(call, failing(done_), go_on));
  }

  const std::shared_ptr<Store> store_;
  const std::string folder_;
  const Callback<Objects> done_;
  std::optional<std::int64_t> hint_;
  Objects objects_;
};

}  // namespace

std::optional<std::int64_t> version_of(std::string_view location) {
  const std::optional<LogName> name = parse_name(location);
  return name ? std::optional(name->version) : std::nullopt;
}

void list_log(const std::shared_ptr<Store>& store, const std::string& root, bool only_newest,
              const Call& call, const Callback<Objects>& done) {
  std::make_shared<LogListing>(store, root, done)->list_all(only_newest, call);
}

Segment segment_of(std::span<const ObjectVersion> log, std::optional<std::int64_t> version) {
  std::map<std::int64_t, const ObjectVersion*> commits;
  std::map<std::pair<std::int64_t, std::string_view>, Objects> checkpoints;
  Segment segment;
  std::int64_t start = -1;
  std::int64_t newest = -1;
  for (const ObjectVersion& object : log) {
    const std::optional<LogName> name = parse_name(object.location);
    if (!name || (!name->is_commit && object.size == 0)) continue;
    newest = std::max(newest, name->version);
    if (name->version > version.value_or(INT64_MAX)) continue;
    if (name->is_commit) {
      commits.emplace(name->version, &object);
      continue;
    }
    Objects& parts = checkpoints[{name->version, name->family}];
    parts.push_back(object);
    if (parts.size() != name->parts || name->version <= start) continue;
    start = name->version;
    segment.checkpoint = parts;
  }
  if (newest < 0) fail(ErrorKind::not_found, "its log has no commit");
  segment.version = version.value_or(newest);
  if (segment.version > newest)
    fail(ErrorKind::not_found, "it has no version {} (the newest is {})", segment.version, newest);
  for (std::int64_t next = start + 1; next <= segment.version; ++next) {
    const auto commit = commits.find(next);
    if (commit == commits.end()) {
      fail(version ? ErrorKind::not_found : ErrorKind::corrupt,
           "its log no longer has commit {}, which version {} needs", next, segment.version);
    }
    segment.commits.push_back(*commit->second);
  }
  return segment;
}

}  // namespace marquet::delta
