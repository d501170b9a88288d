#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include "iceberg/upkeep/job.hpp"

namespace marquet::iceberg {

/// Visits the files that snapshots name, reading each manifest list and manifest once however many
/// snapshots share it. Whatever cannot be read is an error. Blocks.
class SnapshotWalk {
 public:
  enum class Role : std::uint8_t { list, manifest, live, deleted };

  /// `file` is set for the last two roles.
  using Visitor = std::function<void(Role, const ObjectInfo&, const DataFile* file)>;

  explicit SnapshotWalk(UpkeepJob& job) : job_(&job) {}

  void run(const TableVersion& version, std::span<const Snapshot* const> snapshots,
           const Visitor& visit);

 private:
  std::vector<ManifestFile> new_manifests(const TableVersion& version,
                                          std::span<const Snapshot* const> snapshots,
                                          const Visitor& visit);

  UpkeepJob* job_;
  std::unordered_set<std::string> seen_;
};

/// The statistics files that other engines keep for the snapshots that pass `test`.
std::vector<ObjectInfo> statistics_files(const TableMetadata& table,
                                         const std::function<bool(std::int64_t)>& test);

/// The files that a table needs, under any spelling. It holds their hashes, so it may, very rarely,
/// claim one more.
class NeededFiles {
 public:
  explicit NeededFiles(UpkeepJob& job) : walk_(job) {}

  /// Adds those of `version`, but for what only the snapshots `leaving` need. If it throws, the
  /// object is of no more use.
  void add(const TableVersion& version, const std::set<std::int64_t>& leaving = {});

  bool has(const std::string& location) const;

  /// A walk that passes over the manifests of the needed snapshots.
  SnapshotWalk walk_of_the_rest() const { return walk_; }

 private:
  SnapshotWalk walk_;
  std::unordered_set<std::size_t> hashes_;
};

}  // namespace marquet::iceberg
