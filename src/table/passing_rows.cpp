#include "table/passing_rows.hpp"

#include <algorithm>

#include "arrow/layout.hpp"
#include "base/bits.hpp"

namespace marquet {

Array column_at(const Batch& batch, const FieldPath& path, const DataType& type) {
  std::vector<const Array*> chain{&batch.columns[path.front()]};
  for (const std::size_t index : std::span(path).subspan(1))
    chain.push_back(&chain.back()->children[index]);
  Array values = without_dictionaries(*chain.back(), type);
  if (chain.size() == 1) return values;
  set_validity(values, make_bitmap(values.length, [&](std::size_t row) {
                 return std::ranges::none_of(chain, [row](auto* one) { return one->is_null(row); });
               }));
  return values;
}

Buffer passing_rows(const Filter& filter, const Batch& batch) {
  if (filter.kind() == Filter::Kind::predicate) {
    const Predicate& predicate = filter.predicate();
    return predicate.evaluate(column_at(batch, predicate.column(), predicate.type()));
  }
  std::vector<Buffer> parts;
  for (const Filter& child : filter.children()) parts.push_back(passing_rows(child, batch));
  const bool needs_all =
      filter.kind() == Filter::Kind::all_of || filter.kind() == Filter::Kind::always;
  return make_bitmap(batch.num_rows, [&](std::size_t row) {
    const auto passes = [row](const Buffer& part) { return get_bit(part.data(), row); };
    return needs_all ? std::ranges::all_of(parts, passes) : std::ranges::any_of(parts, passes);
  });
}

}  // namespace marquet
