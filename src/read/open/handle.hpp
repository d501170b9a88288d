#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "marquet/file.hpp"
#include "read/fetch/artifacts.hpp"

namespace marquet {

// Opening. One suffix read gives an object's size, its version and usually its footer and page
// index; a longer footer takes a second round (opening.cpp). The result is a handle, which is tied
// to that version and never changes, but for what its memory keeps. Where a `Cache` remembers the
// tail, it is enough to learn that the version is the same, from a listing, a table or the store.

/// What one handle remembers between reads: artifacts within a budget, and which columns' indexes
/// it has fetched for all row groups. Safe from any thread, and across `fork`.
class HandleMemory final : public StoredArtifacts {
 public:
  explicit HandleMemory(std::uint64_t budget)
      : StoredArtifacts(std::make_shared<CacheStore>(budget, budget)) {}

  bool has_fetched_ahead(ArtifactKind kind, std::size_t column) const {
    const auto lock = lock_against_fork();
    return fetched_ahead_.contains({kind, column});
  }

  void note_fetched_ahead(ArtifactKind kind, std::size_t column) {
    const auto lock = lock_against_fork();
    fetched_ahead_.emplace(kind, column);
  }

  /// For a Bloom filter that was fetched whole, and whose blocks lie where its length says.
  void note_filter(std::uint64_t offset) {
    const auto lock = lock_against_fork();
    filter_misses_.try_emplace(offset, 0);
  }

  /// Says that a Bloom filter was not at hand, and gives how often that has been so since
  /// `note_filter`. 0 for one that was never noted.
  std::uint64_t miss_filter(std::uint64_t offset) {
    const auto lock = lock_against_fork();
    const auto noted = filter_misses_.find(offset);
    return noted == filter_misses_.end() ? 0 : ++noted->second;
  }

 private:
  std::map<std::uint64_t, std::uint64_t> filter_misses_;
  std::set<std::pair<ArtifactKind, std::size_t>> fetched_ahead_;
};

class Follower;
class Shortcut;

struct File::Handle {
  std::string name;
  std::shared_ptr<const Object> object;
  Metadata metadata;
  std::shared_ptr<RowGroupReader> reader;
  bool has_users_reader = false;
  std::shared_ptr<HandleMemory> memory;

  /// The caller's cache, or else `memory`.
  std::shared_ptr<ArtifactCache> artifacts;

  /// How many bytes of indexes a read may fetch for later reads.
  std::uint64_t ahead_bytes = 0;
  bool one_shot = false;
  bool from_saved_metadata = false;
  Runtime runtime;
  Stats opening;

  /// Where a file that is read alone may have a key index. May be null.
  std::shared_ptr<Shortcut> shortcut;
  /// Set if reads are to be of the newest version that it knows, and not of this one.
  std::shared_ptr<Follower> follower;
};

/// The cache that the options name for artifacts. May be null.
std::shared_ptr<ArtifactCache> artifacts_of(const OpenOptions& options);

/// Those of the caller's `Cache`. May be null.
std::shared_ptr<const CacheTiers> tiers_of(const OpenOptions& options);

/// A store for what one table handle keeps: a share of the caller's `Cache`, or else its own.
std::shared_ptr<CacheStore> store_of_table(const OpenOptions& options);

/// Makes `index_bytes` a budget for all that is opened with these options, and not for each file.
void share_one_cache(OpenOptions& options);

/// Whether the object still has a version that `is_lasting`, by one small conditional request.
void has_version(const std::shared_ptr<Source>& source, const std::string& version,
                 const Call& call, Callback<bool> done);

/// A handle from `outlined_file`, with no request. Unless it `is_versioned`, the metadata's version
/// only tells its contents apart in a cache, and is no condition of its reads.
File open_outlined(std::shared_ptr<Source> source, Metadata metadata, bool is_versioned,
                   const OpenOptions& options);

}  // namespace marquet
