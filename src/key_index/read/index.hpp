#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async/join.hpp"
#include "base/process.hpp"
#include "key_index/contents.hpp"
#include "marquet/file.hpp"

namespace marquet::key_index {

// An index as one handle knows it. Nothing here fails a read but its own cancellation: what cannot
// be loaded is left out, and the handle's `notice` is told once.

/// In place of a UUID, for every table of Delta Lake. Its files have unique names and never change,
/// so an index need not know one such table from another.
inline constexpr const char* delta_owner = "delta";

/// Where an index lies.
struct Home {
  std::shared_ptr<Store> store;
  std::string folder;  ///< Ends in a slash.

  Home(std::shared_ptr<Store> in_store, const std::string& location);

  /// The whole root, as a store gives a tail. Counts the request.
  void read_root(const Call& call, std::optional<Call::Clock::time_point> deadline,
                 Callback<Tail> done) const;

  /// For `fetch`. Its reads have no condition, since their checksums show any change.
  std::shared_ptr<const Object> open(const RunEntry& run,
                                     std::shared_ptr<const CacheTiers> tiers = nullptr) const;
};

/// A local path from the root, so that it means the same later and elsewhere. A URL stays as it is.
std::string lasting_path(const std::string& location);

/// Whether the version that an object was opened at is the one that a listing gave.
bool is_listed_version(const std::string& opened, const std::string& listed);

/// `PARENT/_marquet/NAME/` for a folder or file. Throws, with the reason, if it has no such place.
std::string location_beside(const std::string& data);

/// One run, with what is known of it. Safe from any thread.
struct Run {
  Run(const Home& home, const RunEntry& run, std::shared_ptr<const CacheTiers> tiers = nullptr)
      : entry(run), object(home.open(run, std::move(tiers))) {}

  const RunEntry entry;
  const std::shared_ptr<const Object> object;
  ForkSafe<std::shared_ptr<const Contents>> contents;  ///< Null until they are loaded.

  /// What reading it in pieces has cost so far, in bytes, and what of that went to page maps.
  std::atomic<std::int64_t> spent = 0;
  std::atomic<std::uint64_t> spent_on_maps = 0;
};

/// What one root says.
struct Edition {
  std::vector<Key> keys;
  std::vector<std::string> landmarks;
  std::vector<std::shared_ptr<Run>> runs;
};

/// Safe from any thread.
class Index : public std::enable_shared_from_this<Index> {
 public:
  /// `table_uuid` is empty for a folder or file. Unless the index `is_expected`, a root that is
  /// missing or out of reach only means that there is none.
  Index(Home home, OpenOptions options, std::string table_uuid, bool is_expected);

  const Home& home() const noexcept { return home_; }
  const OpenOptions& options() const noexcept { return options_; }

  /// Gives it the cache of its files. Only before it is shared between threads.
  void share(std::shared_ptr<ArtifactCache> cache) { options_.artifacts = std::move(cache); }

  /// Lets the first `load` trust what any process has lately left on disk for this version of its
  /// one file, and says whether there is such a thing. A stale root only costs time. Likewise only
  /// before it is shared.
  bool trust_disk_for(const Object& file);

  /// Starts from what `earlier` has loaded and told, if that lies in the same place. Likewise only
  /// before it is shared.
  void go_on_from(const Index& earlier);

  /// Reads the root. It fails only if `call` has ended. After a fault that may pass, it keeps what
  /// it had.
  void load(const Call& call, Done done);

  /// Whether the last `load` met such a fault.
  bool is_in_doubt() const noexcept { return is_in_doubt_; }

  /// As the last `load` found it. Null if there was none that can be used.
  std::shared_ptr<const Edition> edition() const { return edition_.load(); }

  /// Likewise loads the runs' contents, for those that the root did not bring.
  void load_contents(const Call& call, Done done);
  void parse_contents(Run& run, ByteSpan piece) const;

  /// Only the first is ever told.
  void warn(std::string_view problem, bool an_update_mends_it = false);
  void warn(const Run& run, const Error& error);

  /// Tells what is untold, where the caller's code may run, and then goes on.
  void tell(const Call& call, const std::function<void()>& next);

 private:
  void load_alone(const Call& call, Done done);
  void read_root(const Call& call, Callback<Tail> done);
  void adopt(Root root);

  const Home home_;
  OpenOptions options_;
  const std::string table_uuid_;
  const bool is_expected_;
  std::string name_on_disk_;                   // Of the root. Empty if it is not kept there.
  std::optional<Result<Tail>> recalled_root_;  // Until the first load.
  ForkSafe<std::shared_ptr<const Edition>> edition_;
  ForkSafe<std::string> warning_;
  std::atomic<bool> is_in_doubt_ = false;
  std::atomic<bool> has_warning_ = false;
  std::atomic<bool> is_told_ = false;
};

}  // namespace marquet::key_index
