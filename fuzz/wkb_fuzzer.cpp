// Any bytes as a geometry and a geography. Merging an extent with itself must change nothing.
#include <cstdlib>

#include "format/geospatial/extent.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  for (const GeoEdges edges : {GeoEdges::planar, GeoEdges::spherical, GeoEdges::karney}) {
    GeoExtent extent(edges);
    extent.add({data, size});
    GeoExtent twice = extent;
    twice.merge(extent);
    if (twice.to_thrift() != extent.to_thrift()) std::abort();
  }
  return 0;
}
