#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// Names that no other process picks, the child of a `fork` included.
namespace marquet::iceberg {

std::string random_bytes(std::size_t count);
std::string random_uuid();

/// Positive, as a snapshot's id should be.
std::int64_t random_id();

}  // namespace marquet::iceberg
