#include "iceberg/write/commit_memory.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/updates.hpp"
#include "iceberg/write/summary.hpp"
#include "marquet/loop.hpp"
#include "remote/http/digest.hpp"
#include "table/objects.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

constexpr std::size_t most_property_bytes = 4096;
constexpr char end_of_mark_line = ';';

std::string mark_of(std::string_view kind, std::string_view text) {
  return sha256_hex(fmt::format("{} {}", kind, text)).substr(0, 24);
}

void add_mark_line(std::string& text, std::string_view mark, const Snapshot& commit) {
  text += fmt::format("{} {} {} {}{}", mark, commit.id, commit.sequence_number, commit.timestamp_ms,
                      end_of_mark_line);
}

/// The mark, or nothing for a line that is not one.
std::string_view read_mark_line(std::string_view line, Snapshot& commit) {
  auto [mark, rest] = split_once(line, ' ');
  for (std::int64_t* number : {&commit.id, &commit.sequence_number, &commit.timestamp_ms}) {
    const auto [digits, after] = split_once(rest, ' ');
    if (std::from_chars(digits.data(), digits.data() + digits.size(), *number).ec != std::errc())
      return {};
    rest = after;
  }
  return mark;
}

}  // namespace

std::string mark_of_key(std::string_view key) { return mark_of("key", key); }
std::string mark_of_manifest(std::string_view path) { return mark_of("manifest", path); }

std::vector<const Snapshot*> main_branch(const TableMetadata& table) {
  return Ancestry(table).from(table.current_snapshot_id);
}

CommitMemory::CommitMemory(TableState& table, TableVersion& version) {
  for (std::string missing;;) {
    table_ = version.metadata;
    latest_ = text_property(table_->properties, latest_marks_property);
    const std::string file = text_property(table_->properties, memory_file_property);
    if (file.empty()) return;
    if (file == missing) {
      // Another engine takes it for an orphan. Refusing would stop every later job.
      if (const auto& notice = table.cache->options().notice)
        notice(fmt::format("{} is gone, and with it the older idempotency keys", quote(file)));
      return;
    }
    try {
      older_ = wait_for<Buffer>([&](const Call& call, const Callback<Buffer>& done) {
        table.cache->read(version, file, 0, call, done);
      });
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) throw;
    }
    missing = file;
    version = table.refresh();
  }
}

void CommitMemory::for_each_line(std::string_view text, const LineVisitor& visit) const {
  const std::int64_t now = now_ms();
  const std::int64_t life = commit_memory_ms(*table_);
  const std::vector<const Snapshot*> branch = main_branch(*table_);
  std::unordered_set<std::int64_t> on_main;
  for (const Snapshot* snapshot : branch) on_main.insert(snapshot->id);
  // The branch shows a rollback by reaching back past a commit that it does not have.
  const std::int64_t reach = branch.empty() ? 0 : branch.back()->sequence_number;
  Snapshot commit;
  for (const std::string_view line : split(text, end_of_mark_line)) {
    const std::string_view mark = read_mark_line(line, commit);
    if (mark.empty()) continue;
    if (commit.sequence_number > reach && !on_main.contains(commit.id)) {
      visit(mark, commit, Standing::rolled_back);
    } else {
      visit(mark, commit, commit.timestamp_ms < now - life ? Standing::too_old : Standing::valid);
    }
  }
}

CommitMemory::Commits CommitMemory::recall(const std::set<std::string, std::less<>>& marks) const {
  Commits found;
  for (const std::string_view text : {older_.text(), std::string_view(latest_)}) {
    for_each_line(text, [&](std::string_view mark, const Snapshot& commit, Standing standing) {
      if (standing == Standing::valid && marks.contains(mark)) found[std::string(mark)] = commit;
    });
  }
  return found;
}

Properties CommitMemory::with(const Commits& commits, WrittenFiles& written) const {
  return stored(commits, false, written);
}

Properties CommitMemory::without_snapshots(const std::set<std::int64_t>& expiring,
                                           WrittenFiles& written) const {
  Commits unmarked;
  for (const Snapshot* snapshot : main_branch(*table_)) {
    const std::string key = text_property(snapshot->summary, idempotency_key);
    if (key.empty() || !expiring.contains(snapshot->id)) continue;
    unmarked[mark_of_key(key)] = {
        .id = snapshot->id, .sequence_number = snapshot->sequence_number, .timestamp_ms = now_ms()};
  }
  bool has_rollback = false;
  for (const std::string_view text : {older_.text(), std::string_view(latest_)}) {
    for_each_line(text, [&](std::string_view mark, const Snapshot&, Standing standing) {
      has_rollback |= standing == Standing::rolled_back;
      if (standing == Standing::valid) unmarked.erase(std::string(mark));
    });
  }
  if (commit_memory_ms(*table_) == 0 || (unmarked.empty() && !has_rollback)) return {};
  return stored(unmarked, has_rollback && !older_.empty(), written);
}

Properties CommitMemory::stored(const Commits& commits, bool rewrites_file,
                                WrittenFiles& written) const {
  const auto valid_lines = [&](std::string_view text) {
    std::string lines;
    for_each_line(text, [&](std::string_view mark, const Snapshot& commit, Standing standing) {
      if (standing == Standing::valid) add_mark_line(lines, mark, commit);
    });
    return lines;
  };
  std::string latest = valid_lines(latest_);
  for (const auto& [mark, commit] : commits) add_mark_line(latest, mark, commit);
  if (latest.size() <= most_property_bytes && !rewrites_file)
    return {{latest_marks_property, latest}};
  const std::string file =
      fmt::format("{}/marquet-commits-{}.txt", metadata_folder(*table_), random_uuid());
  put_text(written.create(file), valid_lines(older_.text()) + latest);
  return {{latest_marks_property, ""}, {memory_file_property, file}};
}

}  // namespace marquet::iceberg
