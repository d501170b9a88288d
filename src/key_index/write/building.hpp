#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "key_index/columns.hpp"
#include "key_index/read/index.hpp"
#include "key_index/run_writer.hpp"
#include "marquet/key_index.hpp"

namespace marquet::key_index {

// From files to a run. Files are opened and mapped a few hundred at a time, their keys are read by
// an ordinary scan, and the hashes go through the sorter.

struct FileToIndex {
  FileId id;
  std::string location;
};

/// All that building needs to know besides the files.
struct Recipe {
  Home home;
  std::vector<Key> keys;
  Columns columns;
  OpenOptions open;

  /// Whether a file's version is its store's. One that no longer has it is then passed over.
  bool is_versioned = true;
};

/// A writer for a run with a new name.
RunWriter new_run(const Home& home);

/// Writes runs that no root names yet, here or by `IndexOptions::distribute`. Each is given to
/// `built` as soon as it is known to exist. Blocks.
void build_runs(const Recipe& recipe, std::span<const FileToIndex> files, std::vector<Note> notes,
                const IndexOptions& options, const std::function<void(RunEntry)>& built);

}  // namespace marquet::key_index
