#include "format/geospatial/extent.hpp"

#include <array>
#include <cmath>
#include <optional>

#include "base/bits.hpp"
#include "format/geospatial/sphere.hpp"

namespace marquet {

/// Reads one value into an extent. Each step is false if the bytes are not WKB.
class GeoExtent::Walk {
 public:
  Walk(ByteSpan wkb, GeoExtent& extent) : rest_(wkb), extent_(extent) {}

  bool run() { return geometry(0) && rest_.empty(); }

 private:
  enum Kind : std::uint8_t { point = 1, line = 2, polygon = 3 };
  static constexpr int max_depth = 64;

  bool geometry(int depth) {
    if (rest_.size() < 5 || rest_[0] > 1 || depth > max_depth) return false;
    is_big_endian_ = take<std::uint8_t>() == 0;
    const auto code = take<std::uint32_t>();
    const std::uint32_t kind = code % 1000;
    const std::uint32_t axes = code / 1000;
    if (kind == 0 || kind > kinds || axes > 3) return false;
    if (depth == 0) extent_.types_.set(axes * kinds + kind - 1);
    has_z_ = (axes & 1) != 0;
    has_m_ = (axes & 2) != 0;
    if (kind == point) return path(1, false);

    const std::optional<std::uint32_t> count = take_count();
    if (!count) return false;
    if (kind == line) return path(*count, false);
    for (std::uint32_t part = 0; part < *count; ++part) {
      if (!(kind == polygon ? ring(part == 0) : geometry(depth + 1))) return false;
    }
    return true;
  }

  bool ring(bool is_outer) {
    const std::optional<std::uint32_t> count = take_count();
    return count && path(*count, is_outer);
  }

  bool path(std::size_t count, bool is_outer_ring) {
    const std::size_t axes = 2U + (has_z_ ? 1 : 0) + (has_m_ ? 1 : 0);
    if (count > rest_.size() / (axes * sizeof(double))) return false;
    const bool is_planar = extent_.edges_ == GeoEdges::planar;
    SphericalRing outer;
    LonLat last;
    for (std::size_t index = 0; index < count; ++index) {
      const LonLat vertex = take_vertex();
      if (is_planar || !extent_.has_box_) continue;
      if (std::abs(vertex.lon) > 180 || std::abs(vertex.lat) > 90) extent_.has_box_ = false;
      if (index != 0) add_edge(last, vertex);
      if (is_outer_ring) outer.add(vertex);
      last = vertex;
    }
    if (!outer.encloses_its_inside()) extent_.has_box_ = false;
    return true;
  }

  /// It joins the extent too.
  LonLat take_vertex() {
    const double x = take<double>();
    const double y = take<double>();
    extent_.add_x(x, x);
    extent_.y_.add(y);
    if (has_z_) extent_.z_.add(take<double>());
    if (has_m_) extent_.m_.add(take<double>());
    return {x, y};
  }

  void add_edge(LonLat from, LonLat to) {
    if (extent_.edges_ != GeoEdges::spherical ||
        std::isnan(from.lon + from.lat + to.lon + to.lat)) {
      extent_.has_box_ = false;
      return;
    }
    extent_.y_.add(latitudes_of_edge(from, to));
    const auto [low, high] = std::minmax(from.lon, to.lon);
    if (high - low <= 180) extent_.add_x(low, high);
    if (high - low >= 180) {
      extent_.add_x(-180, low);
      extent_.add_x(high, 180);
    }
  }

  /// The caller has checked that the bytes are there.
  template <typename Word>
  Word take() {
    std::array<std::uint8_t, sizeof(Word)> bytes;
    std::copy_n(rest_.begin(), bytes.size(), bytes.begin());
    rest_ = rest_.subspan(bytes.size());
    if (is_big_endian_) std::ranges::reverse(bytes);
    return load<Word>(bytes.data());
  }

  std::optional<std::uint32_t> take_count() {
    if (rest_.size() < sizeof(std::uint32_t)) return std::nullopt;
    return take<std::uint32_t>();
  }

  ByteSpan rest_;
  GeoExtent& extent_;

  // Of the innermost geometry. A collection has nothing after its parts.
  bool is_big_endian_ = false;
  bool has_z_ = false;
  bool has_m_ = false;
};

void GeoExtent::add(ByteSpan wkb) { is_valid_ = is_valid_ && Walk(wkb, *this).run(); }

void GeoExtent::merge(const GeoExtent& other) {
  is_valid_ = is_valid_ && other.is_valid_;
  has_box_ = has_box_ && other.has_box_;
  types_ |= other.types_;
  west_.add(other.west_);
  east_.add(other.east_);
  y_.add(other.y_);
  z_.add(other.z_);
  m_.add(other.m_);
}

void GeoExtent::add_x(double min, double max) {
  if (min < 0) west_.add({min, std::min(max, 0.0)});
  if (max >= 0) east_.add({std::max(min, 0.0), max});
}

/// Its min is above its max if it spans the antimeridian.
GeoRange GeoExtent::x_range() const {
  GeoRange all = west_;
  all.add(east_);
  if (edges_ == GeoEdges::planar) return all;
  if (y_.min == -90 || y_.max == 90) return {-180, 180};  // A pole lies at every longitude.
  if (west_.is_empty() || east_.is_empty()) return all;
  const bool is_shorter_across = east_.min - west_.max > 360 - (all.max - all.min);
  return is_shorter_across ? GeoRange{east_.min, west_.max} : all;
}

void GeoExtent::write_box(ThriftWriter& out) const {
  const auto write = [&](int id, const GeoRange& range) {
    out.float64(id, range.min);
    out.float64(id + 1, range.max);
  };
  write(1, x_range());
  write(3, y_);
  if (!z_.is_empty()) write(5, z_);
  if (!m_.is_empty()) write(7, m_);
}

std::string GeoExtent::to_thrift() const {
  if (!is_valid_ || types_.none()) return {};
  BufferBuilder bytes;
  ThriftWriter out(bytes);
  out.structure([&] {
    const bool has_x = !west_.is_empty() || !east_.is_empty();
    if (has_box_ && has_x && !y_.is_empty()) out.structure(1, [&] { write_box(out); });
    out.list(2, thrift::Type::i32, types_.count());
    for (std::size_t type = 0; type < types_.size(); ++type) {
      if (types_[type]) out.integer(static_cast<int>(type / kinds * 1000 + type % kinds + 1));
    }
  });
  return std::string(as_text(bytes.span()));
}

}  // namespace marquet
