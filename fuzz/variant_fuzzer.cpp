// Any bytes as a variant: the length of its metadata, that, and its value. What decodes must encode
// again to a variant with the same JSON.
#include <algorithm>
#include <cstdlib>

#include "arrow/variant_type.hpp"
#include "document/output.hpp"
#include "marquet/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  if (size == 0) return 0;
  const std::string_view bytes = as_text({data + 1, size - 1});
  const std::size_t metadata_bytes = std::min<std::size_t>(data[0], bytes.size());
  const DataType variant = unshredded_variant();
  ArrayBuilder builder(variant);
  builder.child(0).append_bytes(bytes.substr(0, metadata_bytes));
  builder.child(1).append_bytes(bytes.substr(metadata_bytes));
  builder.end_nested();
  const Array given = builder.finish();

  const auto json_of = [&](const Array& array) {
    const DataType json{TypeId::json};
    return value_at(pick_from_documents(array, variant, {}, json), json, 0);
  };
  Value json;
  try {
    pick_from_documents(given, variant, {"a", std::size_t{0}}, variant);
    json = json_of(given);
  } catch (const Error&) {
    return 0;
  }
  if (json_of(pick_from_documents(given, variant, {}, variant)) != json) std::abort();
  return 0;
}
