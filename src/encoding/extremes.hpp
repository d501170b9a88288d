#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace marquet {

/// The least and the greatest of `count` values, which need not be aligned. There must be one.
template <typename T>
std::pair<T, T> extremes(const std::uint8_t* values, std::size_t count) = delete;
template <>
std::pair<std::int32_t, std::int32_t> extremes(const std::uint8_t* values, std::size_t count);
template <>
std::pair<std::int64_t, std::int64_t> extremes(const std::uint8_t* values, std::size_t count);

}  // namespace marquet
