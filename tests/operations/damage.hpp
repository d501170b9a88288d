#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "marquet/file.hpp"

// What the damage test and the fuzzers share.
namespace marquet::test {

/// Small files from our writer that between them have every type, encoding, codec and index.
std::vector<Buffer> sample_files();

/// The same file, where each page's checksum has become a field that readers pass over.
std::string without_checksums(const Buffer& file);

/// Refuses to have more than 1 GiB out at once. It lives as long as the process.
MemoryResource& capped_memory();

struct Outcome {
  /// Those of opening, reading whole, reading parts, verifying and describing.
  std::vector<Error> errors;
  bool verified = false;  ///< Whether `verify` found no fault.
  bool read_whole = false;
};

/// Puts any bytes through all that reads a file, within `capped_memory`.
Outcome exercise(const Buffer& file);

}  // namespace marquet::test
