#pragma once

#include <cstdint>

#include "marquet/batch.hpp"

namespace marquet {

/// The rows whose bit is set in `mask`, which has `array.length` bits. Free when all are set.
Array select(const Array& array, const DataType& type, const std::uint8_t* mask);

}  // namespace marquet
