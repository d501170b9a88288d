#include "format/geospatial/sphere.hpp"

#include <cmath>
#include <numbers>

namespace marquet {
namespace {

constexpr double radians_per_degree = std::numbers::pi / 180;

/// About a centimetre, and more than rounding can move the top of an edge.
constexpr double margin_degrees = 1e-7;

struct Vector3 {
  double x, y, z;
};

Vector3 unit_vector(LonLat point) {
  const double lon = point.lon * radians_per_degree;
  const double lat = point.lat * radians_per_degree;
  return {std::cos(lat) * std::cos(lon), std::cos(lat) * std::sin(lon), std::sin(lat)};
}

Vector3 operator+(Vector3 a, Vector3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vector3 operator-(Vector3 a, Vector3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
double dot(Vector3 a, Vector3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

Vector3 cross(Vector3 a, Vector3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace

GeoRange latitudes_of_edge(LonLat from, LonLat to) {
  const Vector3 a = unit_vector(from);
  const Vector3 b = unit_vector(to);
  // Between ends that are nearly opposite, the edge might run anywhere.
  if (dot(a + b, a + b) < 1e-6) return {-90, 90};

  GeoRange range{std::min(from.lat, to.lat), std::max(from.lat, to.lat)};
  // This is twice a × b, and keeps its digits when the two are close.
  const Vector3 normal = cross(a + b, b - a);
  const double climb_at_a = cross(normal, a).z;
  const double climb_at_b = cross(normal, b).z;
  const double top =
      std::atan2(std::hypot(normal.x, normal.y), std::abs(normal.z)) / radians_per_degree;
  if (climb_at_a > 0 && climb_at_b < 0) range.add(top);
  if (climb_at_a < 0 && climb_at_b > 0) range.add(-top);
  return {std::max(range.min - margin_degrees, -90.0), std::min(range.max + margin_degrees, 90.0)};
}

void SphericalRing::add(LonLat vertex) {
  if (reach_.is_empty()) first_ = last_ = vertex;
  eastward_ += std::remainder(vertex.lon - last_.lon, 360);
  reach_.add(eastward_);
  // The triangle that this edge makes with the first vertex, by Van Oosterom and Strackee.
  const Vector3 a = unit_vector(first_);
  const Vector3 b = unit_vector(last_);
  const Vector3 c = unit_vector(vertex);
  area_ += std::atan2(dot(a, cross(b - a, c - a)), 1 + dot(a, b) + dot(b, c) + dot(c, a));
  last_ = vertex;
}

bool SphericalRing::encloses_its_inside() const {
  if (reach_.is_empty()) return true;
  const bool is_closed = first_.lon == last_.lon && first_.lat == last_.lat;
  return is_closed && reach_.max - reach_.min < 180 && area_ > 0;
}

}  // namespace marquet
