#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "iceberg/write/table_state.hpp"

namespace marquet::iceberg {

// What a table remembers of commits whose snapshots are gone, so that a retried job adds nothing.
//
// A mark is the hash of an idempotency key, or of a staged manifest's path. The commit that it
// belongs to writes it into a table property, so it is there whoever expires the snapshot, and in a
// catalog that serves only one. A line holds a mark, and its snapshot's id, sequence number and
// time. The property has the latest few, and names one immutable file with the rest: the metadata
// does not grow with them. A commit that was rolled back is not remembered.

constexpr const char* latest_marks_property = "marquet.commits";
constexpr const char* memory_file_property = "marquet.commits.file";

std::string mark_of_key(std::string_view key);
std::string mark_of_manifest(std::string_view path);

/// The snapshots of the main branch that the table keeps, newest first.
std::vector<const Snapshot*> main_branch(const TableMetadata& table);

class CommitMemory {
 public:
  /// By mark. Each has only its id, sequence number and time.
  using Commits = std::map<std::string, Snapshot, std::less<>>;

  /// Blocks. If the file has been replaced since `version`, that moves to the newest.
  CommitMemory(TableState& table, TableVersion& version);

  Commits recall(const std::set<std::string, std::less<>>& marks) const;

  /// The properties to set so that `commits` are remembered too. It may write a file for them.
  Properties with(const Commits& commits, WrittenFiles& written) const;

  /// The properties to set, if any, as `expiring` leave the table. They may have keys that were
  /// never marked, or be the last sign of a rollback.
  Properties without_snapshots(const std::set<std::int64_t>& expiring, WrittenFiles& written) const;

 private:
  enum class Standing : std::uint8_t { valid, too_old, rolled_back };
  using LineVisitor = std::function<void(std::string_view mark, const Snapshot&, Standing)>;

  void for_each_line(std::string_view text, const LineVisitor& visit) const;
  Properties stored(const Commits& commits, bool rewrites_file, WrittenFiles& written) const;

  std::shared_ptr<const TableMetadata> table_;
  Buffer older_;
  std::string latest_;
};

}  // namespace marquet::iceberg
