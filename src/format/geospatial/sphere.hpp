#pragma once

#include "format/geospatial/extent.hpp"

// Edges that are the shorter arc of a great circle.
namespace marquet {

/// In degrees.
struct LonLat {
  double lon = 0;
  double lat = 0;
};

/// Latitudes that enclose the edge, which may bulge past its ends toward a pole. One that comes
/// within rounding of a pole reaches it.
GeoRange latitudes_of_edge(LonLat from, LonLat to);

/// Follows a polygon's outer ring, to tell whether a box round it holds the polygon too.
///
/// A ring cuts the sphere in two. Some programs take the smaller part for the inside, and others
/// the part on the left. They agree, on a part with no pole in it, if the ring runs
/// counterclockwise within less than half of the longitudes.
class SphericalRing {
 public:
  void add(LonLat vertex);
  bool encloses_its_inside() const;

 private:
  LonLat first_;
  LonLat last_;
  double eastward_ = 0;  ///< Degrees since the first vertex.
  GeoRange reach_;       ///< Of `eastward_`.
  double area_ = 0;      ///< Half of it, and negative if clockwise.
};

}  // namespace marquet
