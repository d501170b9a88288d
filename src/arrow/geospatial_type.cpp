#include "arrow/geospatial_type.hpp"

// Thrift's reader lies above this folder, and these two annotations have just one compact form.
namespace marquet {
namespace {

constexpr std::string_view geometry_member = "\x0C\x22";   // The 17th of `LogicalType`.
constexpr std::string_view geography_member = "\x0C\x24";  // The 18th.
constexpr std::string_view crs_field = "\x18";
constexpr std::string_view edges_field_after_crs = "\x15";
constexpr std::string_view edges_field_alone = "\x25";
constexpr std::string_view two_struct_ends{"\0\0", 2};

bool take_prefix(std::string_view& bytes, std::string_view prefix) {
  if (!bytes.starts_with(prefix)) return false;
  bytes.remove_prefix(prefix.size());
  return true;
}

/// `SIZE_MAX` if it is cut short or too long.
std::size_t take_varint(std::string_view& bytes) {
  std::size_t number = 0;
  for (unsigned shift = 0; shift < 32 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::size_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  return SIZE_MAX;
}

}  // namespace

DataType annotated_binary(const GeospatialType& shapes) {
  std::string bytes(shapes.edges == GeoEdges::planar ? geometry_member : geography_member);
  if (!shapes.crs.empty()) {
    bytes += crs_field;
    std::size_t length = shapes.crs.size();
    for (; length >= 0x80; length >>= 7) bytes += static_cast<char>(length | 0x80);
    bytes += static_cast<char>(length);
    bytes += shapes.crs;
  }
  if (shapes.edges != GeoEdges::planar && shapes.edges != GeoEdges::spherical) {
    bytes += shapes.crs.empty() ? edges_field_alone : edges_field_after_crs;
    bytes += static_cast<char>(2 * static_cast<int>(shapes.edges));
  }
  return {.id = TypeId::binary, .annotation = bytes.append(two_struct_ends)};
}

std::optional<GeospatialType> geospatial_type(const DataType& type) {
  if (type.id != TypeId::binary) return std::nullopt;
  std::string_view rest = type.annotation;
  const bool is_geography = take_prefix(rest, geography_member);
  if (!is_geography && !take_prefix(rest, geometry_member)) return std::nullopt;

  GeospatialType found{.edges = is_geography ? GeoEdges::spherical : GeoEdges::planar};
  const bool has_crs = take_prefix(rest, crs_field);
  if (has_crs) {
    const std::size_t length = take_varint(rest);
    if (length > rest.size()) return std::nullopt;
    found.crs = rest.substr(0, length);
    rest.remove_prefix(length);
  }
  if (is_geography && take_prefix(rest, has_crs ? edges_field_after_crs : edges_field_alone)) {
    const std::size_t zigzag = take_varint(rest);
    if (zigzag % 2 != 0 || zigzag / 2 >= static_cast<std::size_t>(GeoEdges::planar)) {
      return std::nullopt;
    }
    found.edges = static_cast<GeoEdges>(zigzag / 2);
  }
  return rest == two_struct_ends ? std::optional(found) : std::nullopt;
}

}  // namespace marquet
