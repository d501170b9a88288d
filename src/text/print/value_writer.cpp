#include "text/print/value_writer.hpp"

#include <charconv>
#include <cmath>

#include "arrow/iso8601.hpp"
#include "document/output.hpp"
#include "marquet/error.hpp"

namespace marquet::text {
namespace {

constexpr std::size_t longest_scalar = max_iso8601_length;

/// With a point or an exponent, so that it reads back as a float.
template <typename Float>
std::string_view float_text(Float number, char* space) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  const bool plain = number == 0 || (std::abs(number) >= 1e-5 && std::abs(number) < 1e15);
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(space, space + longest_scalar, number, format).ptr;
  if (plain && std::trunc(number) == number) {
    *end++ = '.';
    *end++ = '0';
  }
  return {space, end};
}

bool is_json_literal(const DataType& type, std::string_view text) {
  if (type.is_floating()) return text.back() >= '0' && text.back() <= '9';
  return type.is_integer() || type.id == TypeId::decimal || type.id == TypeId::boolean;
}

}  // namespace

std::string_view ValueWriter::scalar_text(const Array& array, const DataType& type,
                                          std::size_t row) {
  if (type.is_text()) return array.bytes_at(row);
  scalar_.reserve(longest_scalar);
  char* const space = scalar_.as<char>();
  const Buffer& values = array.values;
  switch (type.id) {
    case TypeId::int32:
      return {space, std::to_chars(space, space + 16, values.as<std::int32_t>()[row]).ptr};
    case TypeId::int64:
      return {space, std::to_chars(space, space + 24, values.as<std::int64_t>()[row]).ptr};
    case TypeId::float16:
      return float_text(static_cast<float>(*value_at(array, type, row).get<double>()), space);
    case TypeId::float32: return float_text(values.as<float>()[row], space);
    case TypeId::float64: return float_text(values.as<double>()[row], space);
    case TypeId::date: return {space, write_date(space, values.as<std::int32_t>()[row])};
    case TypeId::timestamp: {
      const Timestamp moment{values.as<std::int64_t>()[row], type.unit, !type.timezone.empty()};
      return {space, write_timestamp(space, moment)};
    }
    default:
      scalar_.clear();
      scalar_.append(to_string(value_at(array, type, row), type));
      return as_text(scalar_.span());
  }
}

std::string_view ValueWriter::text(const Array& array, const DataType& type, std::size_t row) {
  if (!type.is_nested()) return scalar_text(array, type, row);
  nested_.clear();
  append_json(array, type, row, nested_);
  return as_text(nested_.span());
}

void ValueWriter::append_json(const Array& array, const DataType& type, std::size_t row,
                              BufferBuilder& out) {
  if (array.is_null(row)) return out.append("null");
  if (type.is_decoded_variant)
    return marquet::append_json(DocumentNode(Variant::at(array, row)), out);
  if (type.id == TypeId::json) return append_embedded_json(array.bytes_at(row), out);
  if (type.id == TypeId::list || type.id == TypeId::map) return append_items(array, type, row, out);
  if (type.id != TypeId::structure) {
    const std::string_view text = scalar_text(array, type, row);
    return is_json_literal(type, text) ? out.append(text) : append_json_string(text, out);
  }
  out.append("{");
  for (std::size_t child = 0; child < type.children.size(); ++child) {
    if (child != 0) out.append(",");
    append_json_string(type.children[child].name, out);
    out.append(":");
    append_json(array.children[child], type.children[child].type, row, out);
  }
  out.append("}");
}

void ValueWriter::append_items(const Array& array, const DataType& type, std::size_t row,
                               BufferBuilder& out) {
  const bool is_map = type.id == TypeId::map;
  const Array& items = array.children[0];
  const DataType& item_type = type.children[0].type;
  const auto* bounds = array.offsets.as<std::uint32_t>() + row;
  out.append(is_map ? "{" : "[");
  for (std::size_t item = bounds[0]; item < bounds[1]; ++item) {
    if (item != bounds[0]) out.append(",");
    if (!is_map) {
      append_json(items, item_type, item, out);
      continue;
    }
    const DataType& key_type = item_type.children[0].type;
    ValueWriter nested_key;
    ValueWriter& keys = key_type.is_nested() ? nested_key : *this;
    append_json_string(keys.text(items.children[0], key_type, item), out);
    out.append(":");
    if (item_type.children.size() < 2) {
      out.append("null");
    } else {
      append_json(items.children[1], item_type.children[1].type, item, out);
    }
  }
  out.append(is_map ? "}" : "]");
}

// A file may call any text JSON. What is not must not break out of its place in the line.
void ValueWriter::append_embedded_json(std::string_view text, BufferBuilder& out) {
  if (!parser_) parser_.emplace();
  Result<const JsonValue*> parsed = attempt([&] { return &parser_->parse(text); });
  if (!parsed.ok()) return append_json_string(text, out);
  marquet::append_json(*parsed.value(), out);
}

}  // namespace marquet::text
