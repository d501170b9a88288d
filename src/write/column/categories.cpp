#include "write/column/categories.hpp"

#include "arrow/dictionary.hpp"
#include "write/column/page_encoding.hpp"

namespace marquet::writing {
namespace {

/// More than any index of 16 bits can number.
constexpr std::size_t most_counted = (std::size_t{1} << 16) + 1;

bool has_narrow_indices(const DataType& type) {
  return type.dictionary && type.id != TypeId::null &&
         most_entries(type.dictionary->index) < most_counted;
}

}  // namespace

Categories::Categories(const LeafPlan& column) : column_(&column) {
  if (has_narrow_indices(column.leaf.type))
    hashes_ = std::make_unique<DictionaryBuilder>(sizeof(std::uint64_t), 0);
}

void Categories::add(const PhysicalValues& values) {
  if (!hashes_) return;
  const std::size_t before = hashes_->entries().count;
  if (values.count == 0 || before == most_counted) return;
  BufferBuilder hashes;
  append_hashes(values, hashes);
  BufferBuilder indices(values.count * sizeof(std::uint32_t));
  hashes_->intern({values.count, sizeof(std::uint64_t), hashes.data()},
                  most_counted * sizeof(std::uint64_t), indices.as<std::uint32_t>());
  is_merged_ = is_merged_ || (before != 0 && hashes_->entries().count != before);
}

void Categories::widen_index(Schema& schema) const {
  if (!hashes_) return;
  DataType* type = nullptr;
  for (const std::size_t place : column_->path) {
    type = &(type == nullptr ? schema.fields : type->children)[place].type;
  }
  // When pyarrow merges dictionaries, it wants the index type to hold their size too.
  const std::size_t entries = hashes_->entries().count + (is_merged_ ? 1 : 0);
  type->dictionary->index = index_for(entries, type->dictionary->index);
}

}  // namespace marquet::writing
