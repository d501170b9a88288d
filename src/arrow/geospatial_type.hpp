#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "marquet/schema.hpp"

namespace marquet {

/// The path between two vertices. All but `planar` are a geography's, in Parquet's order.
enum class GeoEdges : std::uint8_t { spherical, vincenty, thomas, andoyer, karney, planar };

inline constexpr std::array geo_edge_names{"spherical", "vincenty", "thomas", "andoyer", "karney"};

/// A geometry or geography: binary values in WKB, with Parquet's annotation.
struct GeospatialType {
  std::string_view crs;  ///< Empty for longitude and latitude on WGS 84.
  GeoEdges edges = GeoEdges::planar;
};

DataType annotated_binary(const GeospatialType& shapes);

/// It borrows the annotation. Nothing for another type, or if the annotation says more than is
/// known here, since that may change what the coordinates mean.
std::optional<GeospatialType> geospatial_type(const DataType& type);

}  // namespace marquet
