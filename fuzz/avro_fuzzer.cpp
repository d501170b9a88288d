// Any bytes as an Avro file, a manifest and a manifest list: each is read or refused with an error.
#include <cstddef>
#include <cstdint>

#include "marquet/iceberg/manifest.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  using namespace marquet::iceberg;
  const Buffer file = Buffer::copy_of({data, size});
  const auto tolerate_errors = [](const auto& read) {
    try {
      read();
    } catch (const Error&) {
    }
  };
  tolerate_errors([&] {
    AvroReader reader(file);
    for (int records = 0; records < 100 && reader.next(); ++records) {
    }
  });
  tolerate_errors([&] {
    ManifestReader reader(file);
    for (ManifestEntry entry; reader.next(entry);) {
    }
  });
  tolerate_errors([&] { read_manifest_list(file); });
  return 0;
}
