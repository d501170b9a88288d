#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "iceberg/scan/snapshot_view.hpp"

namespace marquet::iceberg {

/// The files that one commit adds, to be told from those that a table has under any spelling.
class NewFiles {
 public:
  /// A file that the table has already.
  struct Repeat {
    std::string path;  ///< As the table spells it.
    std::int64_t snapshot_id = 0;
  };

  /// Throws if it was added before.
  void add(const DataFile& file);

  std::size_t size() const noexcept { return identities_.size(); }

  /// Those that `manifests` list, each once. It passes over a manifest in which an earlier call
  /// found none, so a commit's retry reads only what is new. If there are none, it is a conflict
  /// if new position deletes name a data file that has left the table, since its rows would stay.
  std::vector<Repeat> find_in(const SnapshotView& view, const std::vector<ManifestFile>& manifests);

 private:
  void check_delete_targets(const SnapshotView& view);

  std::unordered_set<std::string> identities_;
  // Following links is slow, so it is done only for a file with one of these sizes or names.
  std::unordered_set<std::int64_t> sizes_;
  std::unordered_set<std::size_t> name_hashes_;
  std::unordered_set<std::string> cleared_manifests_;
  std::vector<std::string> unread_deletes_;
  std::unordered_set<std::string> delete_targets_;
};

[[noreturn]] void refuse_repeat(const NewFiles::Repeat& repeat);

}  // namespace marquet::iceberg
