#include "iceberg/catalog/version_folder.hpp"

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/updates.hpp"
#include "storage/source.hpp"
#include "table/objects.hpp"
#include "table/unique.hpp"
#include "table/waiting.hpp"
#include "table/written_files.hpp"

namespace marquet::iceberg {
namespace {

using Hint = VersionFolder::Hint;

/// No table's metadata is this short, so a listing tells a drop by its size.
constexpr std::string_view drop_text = R"({"dropped":true})";
constexpr const char* digest_key = "marquet-digest";

Error lost_race() { return {ErrorKind::conflict, "another writer committed first", true}; }

bool was_refused(const std::optional<Error>& error) {
  return error &&
         (error->kind() == ErrorKind::already_exists || error->kind() == ErrorKind::conflict);
}

/// Makes a conditional write that does no harm if it is sent twice, and tells whether it was taken.
/// Servers close the connection after a refusal, which can leave the next one's answer unclear.
bool is_taken(const std::function<std::unique_ptr<Sink>()>& open, const std::string& text) {
  for (int tries = 1;; ++tries) {
    const std::optional<Error> error = failure_of([&] { put_text(open(), text); });
    if (!error || was_refused(error)) return !error;
    if (error->kind() != ErrorKind::io || tries == 4) throw Error(*error);
  }
}

void fetch_hint(const std::shared_ptr<Source>& source, const Call& call, Callback<Hint> done) {
  source->read_tail(whole_object, call, [source, call, done = std::move(done)](Result<Tail> tail) {
    call.count_requests(1, tail.ok() ? tail.value().bytes.size() : 0);
    if (tail.ok()) {
      const Tail& found = tail.value();
      return done(Hint{parse_unsigned(trim(found.bytes.text())).value_or(0), found.version});
    }
    if (tail.error().kind() == ErrorKind::not_found) return done(Hint{});
    done(tail.error().within(source->name()));
  });
}

/// The very object that was listed, and not one that has taken its freed number since.
Buffer fetch_listed(Store& store, const ObjectVersion& listed) {
  const std::shared_ptr<Source> source = store.open(listed.location, listed.size);
  const auto start = [&](const Call& call, const Callback<Buffer>& done) {
    source->read({{0, listed.size}}, listed.version, call,
                 [source, done](std::size_t, Result<Buffer> bytes) { done(std::move(bytes)); });
  };
  const CallOptions limit{.timeout = TimeLimit::left()};
  return attempt_on(source->name(), [&] { return wait_for<Buffer>(start, limit); }).value();
}

}  // namespace

VersionFolder::VersionFolder(std::shared_ptr<Store> store, const std::string& table_location)
    : store_(std::move(store)), folder_(table_location + "/metadata") {}

std::uint64_t VersionFolder::number_of(std::string_view location) {
  const auto [stem, ending] = split_once(file_name_of(location), '.');
  const bool fits =
      stem.starts_with('v') &&
      (ending == "metadata.json" || ending == "gz.metadata.json" || ending == "metadata.json.gz");
  return fits ? parse_unsigned(stem.substr(1)).value_or(0) : 0;
}

bool VersionFolder::is_drop(const ObjectVersion& version) {
  return version.size == drop_text.size();
}

std::string VersionFolder::location_of(std::uint64_t number) const {
  return fmt::format("{}/v{}.metadata.json", folder_, number);
}

std::string VersionFolder::hint_location() const {
  return fmt::format("{}/{}", folder_, version_hint_name);
}

Hint VersionFolder::read_hint() const {
  const auto start = [&](const Call& call, Callback<Hint> done) {
    fetch_hint(store_->open(hint_location(), std::nullopt), call, std::move(done));
  };
  return wait_for<Hint>(start, {.timeout = TimeLimit::left()});
}

VersionFolder::Survey VersionFolder::survey() const {
  const auto start = [&](const Call& call, const Callback<Survey>& done) {
    const auto seen = std::make_shared<Survey>();
    const auto both = std::make_shared<Join>(2, then_here(failing(done), [seen, call, done] {
                                               seen->stats = call.stats();
                                               done(std::move(*seen));
                                             }));
    fetch_hint(store_->open(hint_location(), std::nullopt), call, [seen, both](Result<Hint> hint) {
      both->arrive(failure_of([&] { seen->hint = hint.value(); }));
    });
    const auto keep = [seen, both](Result<FoundVersions> found) {
      both->arrive(failure_of([&] {
        for (ObjectVersion& object : found.value().objects) {
          if (const auto number = number_of(object.location)) seen->versions[number] = object;
        }
      }));
    };
    store_->list_versions(folder_, {.prefix = "v", .recursive = false}, call, keep);
  };
  // A hint that is ahead of the listing has just moved, or else is wrong and stays so.
  std::uint64_t ahead = 0;
  for (int doubts = 0;; ++doubts) {
    Survey seen = wait_for<Survey>(start, {.timeout = TimeLimit::left()});
    if (std::exchange(ahead, seen.hint.number) != seen.hint.number) doubts = 0;
    if (seen.hint.number <= seen.newest() || doubts == 2) return seen;
  }
}

std::optional<TableVersion> VersionFolder::load(Survey& seen) const {
  for (std::uint64_t missed = 0;; missed = seen.newest()) {
    seen = survey();
    if (!seen.has_table()) return std::nullopt;
    const ObjectVersion& newest = seen.versions.rbegin()->second;
    try {
      TableVersion version = parse_version(store_, newest.location, fetch_listed(*store_, newest));
      version.stats = seen.stats;
      version.stats.bytes_fetched += newest.size;
      ++version.stats.requests;
      ++version.stats.rounds;
      return version;
    } catch (const Error& error) {
      const bool is_gone =
          error.kind() == ErrorKind::not_found || error.kind() == ErrorKind::changed;
      if (!is_gone || missed == seen.newest()) throw;
    }
  }
}

bool VersionFolder::move_hint(const Hint& from, std::uint64_t number) const {
  const auto open = [&] {
    return from.version ? store_->replace(hint_location(), *from.version)
                        : store_->create(hint_location(), {.overwrite = false});
  };
  return is_taken(open, std::to_string(number));  // Some readers fail on a line break after it.
}

void VersionFolder::mend_hint(const Survey& seen) const {
  if (seen.newest() != 0 && seen.hint.number != seen.newest()) move_hint(seen.hint, seen.newest());
}

bool VersionFolder::is_in_history(std::uint64_t number, const std::string& text) const {
  Survey seen;
  if (const std::optional<TableVersion> newest = load(seen)) {
    if (seen.newest() == number) return true;
    const Json document = parse_json(newest->metadata->json);
    for (const Json& entry : array_member(document, "metadata-log")) {
      const std::optional<std::int64_t> digest = optional_long(entry, digest_key);
      if (digest && number_of(text_member(entry, "metadata-file")) == number)
        return digest == id_of_text(text);
    }
  }
  fail(ErrorKind::io, "the table's log no longer reaches back to it");
}

void VersionFolder::publish(Hint hint, std::uint64_t number, const std::string& text) const {
  const std::string location = location_of(number);
  const std::optional<Error> refusal =
      failure_of([&] { put_text(store_->create(location, {.overwrite = false}), text); });
  if (was_refused(refusal)) throw lost_race();
  if (refusal) throw Error(*refusal);
  try {
    while (!move_hint(hint, number)) {
      const Hint stale = std::exchange(hint, read_hint());
      if (hint.version == stale.version) fail(ErrorKind::io, "the store refuses to move the hint");
      if (hint.number >= number) break;
    }
    if (hint.number <= number || is_in_history(number, text)) return;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::external) throw;
    // Whatever its kind, it must not pass for a refusal.
    throw Error(ErrorKind::io, error.within("confirming " + quote(location)).what(), true);
  }
  // The number is below the hint and in no history, so upkeep removes it if this fails.
  failure_of([&] { store_->remove(location); });
  throw Unchanged(lost_race());
}

TableVersion VersionFolder::create(const Survey& seen, TableMetadata metadata) const {
  publish(seen.hint, seen.newest() + 1, metadata.json);
  return {location_of(seen.newest() + 1),
          std::make_shared<const TableMetadata>(std::move(metadata)), store_};
}

void VersionFolder::drop(const Survey& seen) const {
  publish(seen.hint, seen.newest() + 1, std::string(drop_text));
}

/// Most writers that have fallen behind learn it here, and never try a number that was freed.
Hint VersionFolder::hint_before(const TableVersion& base) const {
  const std::uint64_t number = number_of(base.metadata_location);
  Hint hint = read_hint();
  if (hint.number == number) return hint;
  if (hint.number < number) {
    Survey seen;
    const std::optional<TableVersion> newest = load(seen);
    if (newest && newest->metadata->json == base.metadata->json) return seen.hint;
  }
  throw lost_race();
}

TableVersion VersionFolder::commit(const TableVersion& base, const TableUpdate& update) const {
  Result<Hint> hint = attempt([&] { return hint_before(base); });
  if (!hint.ok()) throw Unchanged(hint.error());
  Json document = updated_document(*base.metadata, update, base.metadata_location);
  document["metadata-log"].back()[digest_key] = id_of_text(base.metadata->json);
  const std::uint64_t number = number_of(base.metadata_location) + 1;
  const auto next =
      std::make_shared<const TableMetadata>(from_document(document, dump_json(document)));
  publish(hint.value(), number, next->json);
  return {location_of(number), next, store_};
}

void VersionFolder::check_conditions() const {
  const std::string probe = fmt::format("{}/probe-{}", folder_, random_uuid());
  const auto check = [&](const char* condition, const auto& open) {
    if (!is_taken(open, "again")) return;
    fail(ErrorKind::unsupported,
         "{}: the store does not enforce {}, so commits could be lost (use a SQLite or REST "
         "catalog)",
         printable(folder_), condition);
  };
  WrittenFiles written(store_);
  written.removed_on_failure([&] {
    put_text(written.create(probe), "first");
    check("If-Match", [&] { return store_->replace(probe, '"' + std::string(32, '0') + '"'); });
    check("If-None-Match", [&] { return store_->create(probe, {.overwrite = false}); });
  });
  written.remove();
}

}  // namespace marquet::iceberg
