#include "arrow/layout.hpp"
#include "arrow/scalar.hpp"
#include "arrow/value_kinds.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "marquet/batch.hpp"

namespace marquet {
namespace {

void put_bit(BufferBuilder& bitmap, std::size_t index, bool value) {
  if (index % 8 == 0) {
    bitmap.resize(index / 8);
    bitmap.append_value<std::uint8_t>(0);
  }
  set_bit(bitmap.data(), index, value);
}

}  // namespace

struct ArrayBuilder::State {
  explicit State(const DataType& of) : type(of), shape(shape_of(of)), width(of.value_width()) {
    for (const Field& field : type.children) children.emplace_back(field.type);
  }

  bool has_offsets() const { return shape == Shape::bytes || shape == Shape::list; }

  // Where the last whole value ends, among the bytes or in the child.
  std::size_t end() const { return length == 0 ? 0 : offsets.as<std::uint32_t>()[length]; }

  void add_offset(std::size_t offset) {
    const std::int32_t checked = checked_offset(offset);
    if (offsets.empty()) offsets.append_value<std::int32_t>(0);
    offsets.append_value(checked);
  }

  void add_row(bool valid) {
    put_bit(validity, length, valid);
    ++length;
  }

  void add_blank(bool valid) {
    if (shape == Shape::bits) put_bit(values, length, false);
    if (shape == Shape::fixed) values.append_repeated(0, width);
    if (has_offsets()) add_offset(end());
    for (std::size_t i = 0; shape == Shape::structure && i < children.size(); ++i) {
      const Field& field = type.children[i];
      children[i].state_->add_blank(!field.nullable && field.type.layout != Layout::fixed_size);
    }
    add_row(valid);
  }

  // The commonest values need no conversion.
  bool holds_as_is(const Value& value) const {
    if (const auto* number = value.get<std::int64_t>()) {
      return type.id == TypeId::int64 ||
             (type.id == TypeId::int32 && std::in_range<std::int32_t>(*number));
    }
    return (type.id == TypeId::float64 && value.get<double>() != nullptr) ||
           (type.id == TypeId::boolean && value.get<bool>() != nullptr);
  }

  void add_exact(const Value& value) {
    if (shape == Shape::bits) {
      put_bit(values, length, *value.get<bool>());
    } else {
      append_fixed(values, value, type);
    }
    add_row(true);
  }

  DataType type;
  Shape shape;
  std::size_t width;
  std::size_t length = 0;
  BufferBuilder validity;
  BufferBuilder offsets;
  BufferBuilder values;
  std::vector<ArrayBuilder> children;
};

ArrayBuilder::ArrayBuilder(const DataType& type) : state_(std::make_unique<State>(type)) {}
ArrayBuilder::ArrayBuilder(ArrayBuilder&&) noexcept = default;
ArrayBuilder& ArrayBuilder::operator=(ArrayBuilder&&) noexcept = default;
ArrayBuilder::~ArrayBuilder() = default;

const DataType& ArrayBuilder::type() const { return state_->type; }
std::size_t ArrayBuilder::length() const { return state_->length; }

std::size_t ArrayBuilder::byte_size() const {
  std::size_t total = state_->validity.size() + state_->offsets.size() + state_->values.size();
  for (const ArrayBuilder& part : state_->children) total += part.byte_size();
  return total;
}

void ArrayBuilder::append_null() {
  if (!state_->children.empty()) truncate(length());
  state_->add_blank(false);
}

void ArrayBuilder::append(const Value& value) {
  State& state = *state_;
  if (state.holds_as_is(value)) return state.add_exact(value);
  if (value.is_null()) return append_null();
  if (state.shape == Shape::bits || state.shape == Shape::fixed) {
    return state.add_exact(coerce(value, state.type));
  }
  const std::string* bytes = bytes_of(value);
  if (state.shape != Shape::bytes || bytes == nullptr) refuse_value(value, state.type);
  append_bytes(*bytes);
}

void ArrayBuilder::append_bytes(std::string_view bytes) {
  State& state = *state_;
  const TypeId id = state.type.id;
  if (state.type.is_text() && !is_utf8(bytes)) {
    fail(ErrorKind::invalid_argument, "{} is not valid UTF-8", quote(bytes));
  }
  if (state.shape == Shape::bytes) {
    state.add_offset(state.values.size() + bytes.size());
  } else if (id != TypeId::fixed_binary && id != TypeId::uuid && id != TypeId::interval) {
    refuse_value(Bytes{std::string(bytes)}, state.type);
  } else if (bytes.size() != state.width) {
    fail(ErrorKind::invalid_argument, "{} takes {} bytes, not {}", to_string(state.type),
         state.width, bytes.size());
  }
  state.values.append(bytes);
  state.add_row(true);
}

ArrayBuilder& ArrayBuilder::child(std::size_t index) {
  if (index >= state_->children.size()) {
    fail(ErrorKind::invalid_argument, "{} has no child {}", to_string(type()), index);
  }
  return state_->children[index];
}

void ArrayBuilder::end_nested() {
  State& state = *state_;
  if (state.shape == Shape::list) {
    const std::size_t items = state.children[0].length() - state.end();
    if (state.type.layout == Layout::fixed_size && !std::cmp_equal(items, state.type.width)) {
      fail(ErrorKind::invalid_argument, "the list takes {} items, not {}", state.type.width, items);
    }
    state.add_offset(state.children[0].length());
  } else if (state.shape != Shape::structure) {
    fail(ErrorKind::invalid_argument, "{} is not nested", to_string(state.type));
  }
  for (std::size_t i = 0; state.shape == Shape::structure && i < state.children.size(); ++i) {
    if (state.children[i].length() == state.length + 1) continue;
    fail(ErrorKind::invalid_argument, "the field {} needs exactly one value",
         quote(state.type.children[i].name));
  }
  state.add_row(true);
}

void ArrayBuilder::truncate(std::size_t length) {
  State& state = *state_;
  state.length = length = std::min(length, state.length);
  state.validity.resize(bitmap_bytes(length));
  if (state.has_offsets()) state.offsets.resize(length == 0 ? 0 : (length + 1) * 4);
  switch (state.shape) {
    case Shape::bits: return state.values.resize(bitmap_bytes(length));
    case Shape::fixed: return state.values.resize(length * state.width);
    case Shape::bytes: return state.values.resize(state.end());
    case Shape::list: return state.children[0].truncate(state.end());
    default:
      for (ArrayBuilder& field : state.children) field.truncate(length);
  }
}

Array ArrayBuilder::finish() {
  State& state = *state_;
  truncate(state.length);
  if (state.has_offsets() && state.length == 0) state.offsets.append_value<std::int32_t>(0);
  Array array{.length = std::exchange(state.length, 0),
              .offsets = state.offsets.finish(),
              .values = state.values.finish()};
  set_validity(array, state.validity.finish());
  for (ArrayBuilder& part : state.children) array.children.push_back(part.finish());
  return state.shape == Shape::null ? blanks(state.type, array.length) : array;
}

}  // namespace marquet
