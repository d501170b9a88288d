#include "marquet/batch.hpp"

#include "arrow/layout.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

// The type is not at hand, but the buffers tell the shape, and their sizes the width.
std::size_t bytes_in(const Array& array, std::size_t begin, std::size_t count) noexcept {
  if (count == 0) return 0;
  std::size_t total = array.validity.empty() ? 0 : bitmap_bytes(count);
  if (array.dictionary) {
    return total + count * sizeof(std::uint32_t) + array.dictionary->byte_size();
  }
  if (!array.offsets.empty()) {
    const auto* offsets = array.offsets.as<std::int32_t>() + begin;
    total += (count + 1) * sizeof(std::int32_t);
    begin = static_cast<std::size_t>(offsets[0]);
    count = static_cast<std::size_t>(offsets[count] - offsets[0]);
    if (array.children.empty()) total += count;
  } else if (!array.values.empty()) {
    const std::size_t width = array.values.size() / array.length;
    total += width == 0 ? bitmap_bytes(count) : count * width;
  }
  for (const Array& child : array.children) total += bytes_in(child, begin, count);
  return total;
}

void check_slice(std::size_t offset, std::size_t length, std::size_t available) {
  if (offset > available || length > available - offset) {
    fail(ErrorKind::invalid_argument, "{} rows from row {} are not among {} rows", length, offset,
         available);
  }
}

std::vector<Array> slice_each(std::span<const Array> arrays, std::span<const Field> fields,
                              std::size_t offset, std::size_t length) {
  std::vector<Array> slices;
  slices.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    slices.push_back(slice(arrays[i], fields[i].type, offset, length));
  }
  return slices;
}

class MemoryReader final : public BatchReader {
 public:
  MemoryReader(Schema schema, std::vector<Batch> batches)
      : schema_(std::move(schema)), batches_(std::move(batches)) {}

  const Schema& schema() const override { return schema_; }

  std::optional<Batch> next() override {
    if (position_ == batches_.size()) return std::nullopt;
    return std::move(batches_[position_++]);
  }

 private:
  Schema schema_;
  std::vector<Batch> batches_;
  std::size_t position_ = 0;
};

}  // namespace

std::size_t Array::byte_size() const noexcept { return bytes_in(*this, 0, length); }

std::unique_ptr<BatchReader> read_batches(Schema schema, std::vector<Batch> batches) {
  return std::make_unique<MemoryReader>(std::move(schema), std::move(batches));
}

Array slice(const Array& array, const DataType& type, std::size_t offset, std::size_t length) {
  check_slice(offset, length, array.length);
  if (length == array.length) return array;
  Array result{.length = length, .dictionary = array.dictionary};
  switch (shape_of(array, type)) {
    case Shape::null: return blanks(type, length);
    case Shape::bits: result.values = slice_bits(array.values, offset, length); break;
    case Shape::fixed: {
      const std::size_t width = width_of(array, type);
      result.values = array.values.slice(offset * width, length * width);
      break;
    }
    case Shape::bytes:
    case Shape::list:
      result.offsets =
          array.offsets.slice(offset * sizeof(std::int32_t), (length + 1) * sizeof(std::int32_t));
      result.values = array.values;
      result.children = array.children;
      break;
    case Shape::structure:
      result.children = slice_each(array.children, type.children, offset, length);
      break;
  }
  if (array.null_count != 0) set_validity(result, slice_bits(array.validity, offset, length));
  return result;
}

Batch slice(const Batch& batch, const Schema& schema, std::size_t offset, std::size_t length) {
  check_slice(offset, length, batch.num_rows);
  return {length, slice_each(batch.columns, schema.fields, offset, length)};
}

}  // namespace marquet
