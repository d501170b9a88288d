#pragma once

#include <cstddef>
#include <cstdint>

// Between values and their differences. All arithmetic wraps, and the values, which have the type
// of `previous`, need not be aligned.
namespace marquet {

// These write the running sums of `least + deltas[i]`, starting from `previous`, and return the
// last.

std::uint32_t sum_deltas(const std::uint32_t* deltas, std::size_t count, std::uint32_t least,
                         std::uint32_t previous, std::uint8_t* values);
std::uint64_t sum_deltas(const std::uint32_t* deltas, std::size_t count, std::uint64_t least,
                         std::uint64_t previous, std::uint8_t* values);

// These write the `count` differences between `count + 1` values, less the least of them as a
// signed number, and return that.

std::int32_t take_deltas(const std::uint8_t* values, std::size_t count, std::uint32_t* deltas);
std::int64_t take_deltas(const std::uint8_t* values, std::size_t count, std::uint64_t* deltas);

}  // namespace marquet
