#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <limits>
#include <string>

#include "arrow/geospatial_type.hpp"
#include "format/thrift_writer.hpp"

namespace marquet {

// A chunk's geospatial statistics are worked out from its values, so they stay true through a
// merge, sort or filter. Other programs skip rows on their word, so a box may be too large but
// never too small, and what is in doubt is left out.

/// The least and greatest of some numbers, of which NaN is not one.
struct GeoRange {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();

  bool is_empty() const { return min > max; }
  void add(double value) { add({value, value}); }
  void add(const GeoRange& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

/// The bounding box and the types of some geometries or geographies.
class GeoExtent {
 public:
  explicit GeoExtent(GeoEdges edges) : edges_(edges) {}

  /// Takes any bytes. If they are not ISO's WKB, nothing is known any more.
  void add(ByteSpan wkb);
  void merge(const GeoExtent& other);

  /// Parquet's `GeospatialStatistics` in Thrift, or empty if nothing is known.
  std::string to_thrift() const;

 private:
  class Walk;

  /// From point to collection, with neither Z nor M, then with Z, with M, and with both.
  static constexpr std::size_t kinds = 7;

  void add_x(double min, double max);
  GeoRange x_range() const;
  void write_box(ThriftWriter& out) const;

  GeoEdges edges_;
  bool is_valid_ = true;
  bool has_box_ = true;
  std::bitset<4 * kinds> types_;

  /// X below zero and from zero up, so that a geography's box can span the antimeridian.
  GeoRange west_;
  GeoRange east_;
  GeoRange y_;
  GeoRange z_;
  GeoRange m_;
};

}  // namespace marquet
