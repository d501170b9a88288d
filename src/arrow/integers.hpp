#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "marquet/batch.hpp"

namespace marquet {

/// A run of integers, which need not be aligned.
struct Integers {
  const void* data = nullptr;
  TypeId id = TypeId::int64;
  std::size_t count = 0;

  /// Those whose bit is not set are taken to be 0. Null if all count.
  const std::uint8_t* validity = nullptr;

  /// The largest unsigned values come back negative.
  std::int64_t operator[](std::size_t index) const noexcept;
};

/// Each value times `factor`, as integers of type `to`. Nothing if one does not fit.
std::optional<Buffer> convert_integers(Integers from, TypeId to, std::int64_t factor = 1);

/// Little-endian two's complement values at another width. Nothing if one that is not null does not
/// fit.
std::optional<Buffer> resize_decimals(const Array& array, std::size_t from, std::size_t to);

}  // namespace marquet
