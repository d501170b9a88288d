#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "marquet/storage.hpp"

namespace marquet::delta {

// Which files of a Delta Lake table's log make up a version: the newest whole checkpoint at or
// below it, and every commit from there on. The listing is the truth, and `_last_checkpoint` only
// says where a long one may start.

inline constexpr std::string_view log_folder = "_delta_log/";

/// The version of a commit or checkpoint, by the name of its file.
std::optional<std::int64_t> version_of(std::string_view location);

/// Lists the log of the table at `root`, which ends in a slash. It is empty if that is no table.
/// With `only_newest`, it may leave out what the newest version does not need. Never blocks.
void list_log(const std::shared_ptr<Store>& store, const std::string& root, bool only_newest,
              const Call& call, const Callback<std::vector<ObjectVersion>>& done);

struct Segment {
  std::vector<ObjectVersion> checkpoint;  ///< Its parts. May be none.
  std::vector<ObjectVersion> commits;     ///< Oldest first.
  std::int64_t version = 0;
};

/// For `version`, or else the newest. Throws if `log` lacks what that needs.
Segment segment_of(std::span<const ObjectVersion> log, std::optional<std::int64_t> version);

}  // namespace marquet::delta
