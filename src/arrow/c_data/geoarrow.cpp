#include "arrow/c_data/geoarrow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace marquet {
namespace {

/// In the order of `GeoEdges`.

/// PROJJSON goes in as the object that it is, and anything else as a string.
std::string crs_json(std::string_view crs) {
  using nlohmann::json;
  // The parser would take a zero byte for the end.
  if (trim(crs).starts_with('{') && crs.find('\0') == crs.npos && json::accept(crs)) {
    return std::string(crs);
  }
  return json(crs).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string crs_members(std::string_view crs, const KeyValues& schema_keys) {
  const auto typed = [](std::string_view text, std::string_view kind) {
    return fmt::format(R"("crs":{},"crs_type":"{}")", crs_json(text), kind);
  };
  // To GeoArrow, no CRS would mean that it is unknown.
  if (crs.empty()) return typed("OGC:CRS84", "authority_code");
  const auto [scheme, name] = split_once(crs, ':');
  if (scheme == "srid") return typed(name, "srid");
  if (scheme == "projjson") {
    const auto entry = std::ranges::find(schema_keys, name, &KeyValues::value_type::first);
    if (entry != schema_keys.end()) return typed(entry->second, "projjson");
  }
  return R"("crs":)" + crs_json(crs);
}

}  // namespace

std::string geoarrow_metadata(const GeospatialType& type, const KeyValues& schema_keys) {
  std::string members = crs_members(type.crs, schema_keys);
  if (type.edges != GeoEdges::planar) {
    members +=
        fmt::format(R"(,"edges":"{}")", geo_edge_names[static_cast<std::size_t>(type.edges)]);
  }
  return "{" + members + "}";
}

}  // namespace marquet
