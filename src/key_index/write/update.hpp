#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "key_index/merging.hpp"
#include "key_index/write/building.hpp"

namespace marquet::key_index {

// Changing an index. New runs are written under new names, and then one conditional write of the
// root makes them count. An update that loses that race does its change again on the winner's root,
// so all succeed, and one that is killed leaves only runs that nobody names. Runs are removed once
// a root without them has landed: a reader that still knows them reads the root again.
//
// An update reads the root before it learns which files are live, and calls dead only what that
// root had. So it never drops what a later update has added.

/// What becomes of the entries of files that are no longer live.
enum class DeadEntries : std::uint8_t {
  thinned,  ///< They go once they are a quarter of their run.
  erased,   ///< None is left in any stored object.
};

/// Whose index it is.
struct Owner {
  std::string table_uuid;  ///< Empty for a folder or file.
  std::string source;
};

/// Every method blocks.
class Update {
 public:
  /// Reads the root. Throws if that is of a later format.
  Update(Recipe recipe, Owner owner, IndexOptions options);

  /// Whether there is a sound root, and whether that is another owner's.
  bool exists() const noexcept { return is_sound_; }
  bool is_anothers() const;

  /// Throws if it is. With `by_source`, also if it was made of data in another place.
  void check_owner(bool by_source) const;

  const Root& root() const noexcept { return root_; }
  const Recipe& recipe() const noexcept { return recipe_; }

  /// They take the place of those that it has with the same seeds, or with `only` of all.
  void set_keys(const std::vector<Key>& more, bool only = false);

  /// Loads what the runs say, and passes over those that are damaged or gone. With `check`, it
  /// reads in full those whose objects have changed.
  void survey(bool check);

  // These need `survey`.

  /// Those of the live files that no run has by every key.
  std::vector<FileToIndex> lacking(std::span<const FileToIndex> files);
  const Note* find_note(const std::string& name);

  /// Marks as dead all that `lacking` and `find_note` have not found, and whose name `is_in_view`.
  void drop_the_rest(DeadEntries dead, const std::function<bool(std::string_view)>& is_in_view);

  /// Drops those notes in the runs that are merged anyway.
  void drop_notes_where(std::function<bool(const Note&)> is_dead) {
    is_dead_note_ = std::move(is_dead);
  }

  /// Lets a few small runs gather, which cost a lookup no round, so that most commits merge
  /// nothing.
  void merge_lazily() { merges_lazily_ = true; }

  void set_landmarks(std::vector<std::string> landmarks) { landmarks_ = std::move(landmarks); }

  /// Indexes the files, merges what is due, and swaps the root.
  void publish(std::span<const FileToIndex> files, std::vector<Note> notes);

  /// Whether, after `publish`, a run turned out to be damaged, or another update added a key or got
  /// in
  /// the way of a merge. A new update can then do more.
  bool has_left_work() const;

  /// Of the index as it last saw it, among these live files.
  IndexStatus status(std::span<const FileToIndex> files);

 private:
  struct Known {
    MergeInput input;
    std::map<std::size_t, bool> current_kinds;
    std::vector<bool> used_files;
    std::vector<bool> used_notes;
    bool is_due = false;  // For a merge, whatever its size.
  };

  void read_root();
  std::optional<std::int64_t> covers(const FileId& id);
  Known& known(const RunEntry& run);

  std::vector<RunEntry> next_runs();
  void merge_what_is_due(std::vector<RunEntry>& runs);
  bool swap_root(std::vector<RunEntry> runs);
  void copy_contents_into(std::vector<RunEntry>& runs);
  void remove_runs(const std::set<std::uint64_t>& ids) const;

  Recipe recipe_;
  const Owner owner_;
  const IndexOptions options_;

  Root root_;
  std::optional<std::string> root_version_;  // Nothing if there is no root.
  bool is_sound_ = false;

  std::map<std::uint64_t, Known> known_;
  std::map<std::string, std::pair<Known*, std::size_t>> notes_;
  std::vector<ObjectVersion> listed_;
  std::function<bool(const Note&)> is_dead_note_;
  std::optional<std::vector<std::string>> landmarks_;

  std::vector<RunEntry> built_;  // From files.
  std::vector<RunEntry> merged_;
  std::set<std::uint64_t> replaced_;  // By `merged_`.
  std::set<std::uint64_t> broken_;
  std::set<std::uint64_t> written_;
  bool has_lost_coverage_ = false;
  bool merges_lazily_ = false;
};

/// Has `bring_up_to_date` work on a new update, and again while that leaves work. It returns the
/// live files.
IndexStatus until_settled(const std::function<Update()>& begin,
                          const std::function<std::vector<FileToIndex>(Update&)>& bring_up_to_date);

/// Removes the root and then every run. Blocks.
void drop(const Home& home);

}  // namespace marquet::key_index
