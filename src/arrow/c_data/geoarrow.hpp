#pragma once

#include <string>
#include <string_view>

#include "arrow/geospatial_type.hpp"

namespace marquet {

inline constexpr std::string_view geoarrow_extension = "geoarrow.wkb";

/// The extension's metadata, a JSON object. A CRS may refer to one of `schema_keys`.
std::string geoarrow_metadata(const GeospatialType& type, const KeyValues& schema_keys);

}  // namespace marquet
