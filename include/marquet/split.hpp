#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "marquet/file.hpp"
#include "marquet/remote.hpp"

namespace marquet {

/// The row groups that a split reads of one file.
struct SplitFile {
  std::string location;  ///< An absolute path, or a URL.
  std::vector<std::size_t> row_groups;
};

/// A share of a scan that any process can read: it lists no folder, and fetches no footer, manifest
/// or delete file. It is tied to the versions of its files, and holds no secret. Cheap to copy, and
/// safe from any thread.
class Split {
 public:
  /// From what `save` gave. Throws if that is damaged.
  explicit Split(Buffer saved);
  const Buffer& save() const noexcept { return saved_; }

  std::vector<SplitFile> files() const;

  /// The rows that pruning left. The filter may keep fewer.
  std::int64_t max_rows() const;

  /// About how many bytes a read fetches.
  std::uint64_t estimated_bytes() const;

  /// Makes no request. A run fails with `ErrorKind::changed` if a file was replaced after planning.
  Scan read(const StorageOptions& storage = {}, const OpenOptions& options = {}) const;

  /// Likewise through a given store, such as an Iceberg table's.
  Scan read_from(Store& store, const OpenOptions& options = {}) const;

 private:
  Buffer saved_;
};

struct SplitOptions {
  /// The most `estimated_bytes` in a split of several row groups. Each further file in a split
  /// counts as 1 MiB more.
  std::uint64_t target_bytes = std::uint64_t{128} << 20;
};

/// Prunes as a run would, and shares out the row groups that are left. The splits' rows, in order,
/// are the scan's. Blocks, and leaves its cost in `scan.stats()`. Refuses a `limit`, a `take`, a
/// source of the caller's own, and a URL with a user or query.
std::vector<Split> plan_splits(const Scan& scan, const SplitOptions& options = {});

}  // namespace marquet
