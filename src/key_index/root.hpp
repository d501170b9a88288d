#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "key_index/blocks.hpp"
#include "key_index/hashes.hpp"
#include "marquet/byte_range.hpp"

namespace marquet::key_index {

// The key index states facts about immutable files, and never about which files count:
//
//   rows = candidates in files that are covered and live + an ordinary read of the other live files
//
// The whole filter is then tested on those rows. So an index that is stale, damaged or gone costs
// time and never a row. It is a folder of immutable runs, and a small root that names them and is
// swapped by a conditional write. docs/key-index.md has the format.

inline constexpr std::uint32_t format_version = 1;
inline constexpr std::string_view root_name = "root.mqk";
inline constexpr std::uint64_t largest_root = std::uint64_t{64} << 20;

/// A type that some of a run's files store a key as.
struct KeyType {
  std::uint64_t seed = 0;
  DataType type;

  bool operator==(const KeyType&) const = default;
};

/// A run, as the root describes it. Its sections lie end to end, in the order here.
struct RunEntry {
  std::uint64_t id = 0;
  std::string version;  ///< Of its object, when that was last known to be sound.
  std::int64_t rows = 0;
  std::vector<KeyType> types;
  BlockShape shape;

  ByteRange lists;
  ByteRange blocks;
  ByteRange maps;
  ByteRange contents;

  /// The bytes of `contents`, where the root has room for them: that saves a folder a round.
  Buffer copy_of_contents;

  std::uint64_t bytes() const { return contents.end(); }
  std::string name() const;
};

struct Root {
  std::string table_uuid;  ///< Empty unless it is a table's.
  std::string source;      ///< Where the data lay at the last update, for messages.
  std::vector<Key> keys;
  std::vector<RunEntry> runs;          ///< The largest first.
  std::vector<std::string> landmarks;  ///< For `ListOptions::landmarks`.
};

Buffer save_root(const Root& root);

/// Throws `ErrorKind::unsupported` for another format, and `ErrorKind::corrupt` for damage.
Root load_root(ByteSpan bytes);

/// Whether a file in the index's folder is named as a run is.
bool is_run_name(std::string_view name);

/// The saved form of an entry, for a process that built its run.
Buffer save_entry(const RunEntry& entry);
RunEntry load_entry(ByteSpan bytes);

}  // namespace marquet::key_index
