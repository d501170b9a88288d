#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "marquet/iceberg/catalog.hpp"

namespace marquet::iceberg {

// A table's versions as numbered files in its metadata folder, with no server to say which is
// current: `v1.metadata.json` and on, and `version-hint.text`, which holds a number.
//
// A commit creates the next number, on condition that it is free, and then moves the hint there, on
// condition that nobody else has. The newest version is the highest that a listing shows. What must
// stay true:
//
//   - The hint never falls below the newest version that it has named, and only versions below it
//     are removed. So a writer that finds the hint at or below its own number, after creating that,
//     is the first to have had the number.
//   - Any other writer may have been paused, and won a number that was used and freed. It looks in
//     the newest version's log, where each entry has a digest of the file that it means.
//   - Numbers go on through a drop, which is a version of its own that is never removed. So a
//     handle of the old table cannot commit to a new one.

/// Every method blocks.
class VersionFolder {
 public:
  struct Hint {
    std::uint64_t number = 0;            ///< 0 if it holds none.
    std::optional<std::string> version;  ///< Of the object, if there is one.
  };

  struct Survey {
    Hint hint;
    std::map<std::uint64_t, ObjectVersion> versions;
    Stats stats;

    std::uint64_t newest() const { return versions.empty() ? 0 : versions.rbegin()->first; }
    bool has_table() const { return !versions.empty() && !is_drop(versions.rbegin()->second); }
  };

  VersionFolder(std::shared_ptr<Store> store, const std::string& table_location);

  /// The number of a file that is named as a version, or else 0.
  static std::uint64_t number_of(std::string_view location);
  static bool is_drop(const ObjectVersion& version);

  /// In one round.
  Survey survey() const;

  /// Nothing if there is no table. `seen` is what it went by.
  std::optional<TableVersion> load(Survey& seen) const;

  /// Makes the hint name the newest version, unless another writer has moved it since.
  void mend_hint(const Survey& seen) const;

  // These are conflicts if another version has come since. Errors are as `Catalog::commit` has
  // them.
  TableVersion create(const Survey& seen, TableMetadata metadata) const;
  TableVersion commit(const TableVersion& base, const TableUpdate& update) const;
  void drop(const Survey& seen) const;

  /// Throws `ErrorKind::unsupported` unless the store refuses writes whose condition is false.
  void check_conditions() const;

 private:
  std::string location_of(std::uint64_t number) const;
  std::string hint_location() const;
  Hint read_hint() const;
  Hint hint_before(const TableVersion& base) const;
  bool move_hint(const Hint& from, std::uint64_t number) const;
  void publish(Hint hint, std::uint64_t number, const std::string& text) const;
  bool is_in_history(std::uint64_t number, const std::string& text) const;

  std::shared_ptr<Store> store_;
  std::string folder_;
};

}  // namespace marquet::iceberg
