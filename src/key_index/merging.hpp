#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "key_index/contents.hpp"
#include "key_index/run_writer.hpp"

namespace marquet::key_index {

// Runs merge without reading data: their entries are already in the order of their hashes. Rows
// only get other numbers in the new run, and never move to another file.

struct MergeInput {
  RunEntry run;
  std::shared_ptr<const Contents> contents;

  /// Gives bytes of the run, in the order asked. Blocks.
  std::function<std::vector<Buffer>(std::vector<ByteRange>)> read;

  /// The files and notes to leave out, by their numbers. Either may be empty for none.
  std::vector<bool> dead_files;
  std::vector<bool> dead_notes;
};

/// What `merge` and `verify` throw for an input that is damaged or gone.
struct BadRun : Error {
  BadRun(const Error& error, std::uint64_t id) : Error(error), run(id) {}
  std::uint64_t run;
};

/// Gives `out` all that the inputs hold, and what they repeat only once.
void merge(std::span<const MergeInput> inputs, std::uint64_t memory_bytes, RunWriter& out);

/// Reads all of a run.
void verify(const MergeInput& input, std::uint64_t memory_bytes);

/// Runs `work`, and throws what that finds wrong with a run as a `BadRun`.
void blaming(const RunEntry& run, const std::function<void()>& work);

}  // namespace marquet::key_index
