#pragma once

#include "key_index/root.hpp"

namespace marquet::test {

/// The run that the fuzzer takes its input to be part of.
inline key_index::RunEntry fuzzed_run() {
  return {.rows = 1000,
          .lists = {8, 100},
          .blocks = {108, key_index::block_bytes},
          .maps = {4204, 1 << 20}};
}

}  // namespace marquet::test
