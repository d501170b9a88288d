#include "document/output.hpp"

#include <bit>
#include <cmath>
#include <map>

#include "arrow/value_kinds.hpp"
#include "base/async/stop_scope.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "document/variant_encoding.hpp"

namespace marquet {

namespace {

void append_scalar_json(const DocumentNode::Scalar& scalar, BufferBuilder& out) {
  const auto& [value, type] = scalar;
  if (const auto* text = value.get<std::string>()) return append_json_string(*text, out);
  const auto* number = value.get<double>();
  if (number != nullptr && !std::isfinite(*number)) {
    return append_json_string(std::isnan(*number) ? "NaN"
                              : *number > 0       ? "Infinity"
                                                  : "-Infinity",
                              out);
  }
  const std::string text = to_string(value, *type);
  if (type->id > TypeId::decimal) return append_json_string(text, out);
  out.append(text);
  if (number != nullptr && text.find_first_of(".e") == text.npos) out.append(".0");
}

/// Encodes one variant at a time. Its numbers all take four bytes, so that a table can be written
/// before the values that it describes.
class VariantEncoder {
 public:
  void encode(const DocumentNode& node) {
    ids_.clear();
    names_.clear();
    value_.clear();
    add(node);

    metadata_.clear();
    metadata_.append_value(std::uint8_t{1 | 3 << 6});
    metadata_.append_value(counted(names_.size()));
    std::size_t end = 0;
    metadata_.append_value(counted(end));
    for (const std::string_view name : names_) metadata_.append_value(counted(end += name.size()));
    for (const std::string_view name : names_) metadata_.append(name);
  }

  std::string_view metadata() const { return as_text(metadata_.span()); }
  std::string_view value() const { return as_text(value_.span()); }

 private:
  static std::uint32_t counted(std::size_t number) {
    if (number > INT32_MAX) fail(ErrorKind::limit_exceeded, "a variant is larger than 2 GiB");
    return static_cast<std::uint32_t>(number);
  }

  void add_header(BasicType basic, auto more) {
    value_.append_value(
        static_cast<std::uint8_t>(static_cast<unsigned>(basic) | static_cast<unsigned>(more) << 2));
  }

  void add(const DocumentNode& node) {
    switch (node.kind()) {
      case DocumentNode::Kind::scalar: return add_scalar(node.scalar());
      case DocumentNode::Kind::array: {
        const std::vector<DocumentNode> items = node.items();
        add_header(BasicType::array, 0b111);
        value_.append_value(counted(items.size()));
        return add_values(items);
      }
      case DocumentNode::Kind::object: return add_object(node.members());
      default: return add_header(BasicType::primitive, Primitive::null);
    }
  }

  void add_object(const std::vector<DocumentNode::Member>& members) {
    add_header(BasicType::object, 0b11111);
    value_.append_value(counted(members.size()));
    std::vector<DocumentNode> values;
    for (const auto& [name, member] : members) {
      const auto [id, is_new] = ids_.try_emplace(name, counted(names_.size()));
      if (is_new) names_.push_back(name);
      value_.append_value(id->second);
      values.push_back(member);
    }
    add_values(values);
  }

  void add_values(const std::vector<DocumentNode>& values) {
    std::size_t slot = value_.size();
    value_.append_repeated(0, (values.size() + 1) * sizeof(std::uint32_t));
    const std::size_t start = value_.size();
    for (const DocumentNode& each : values) {
      add(each);
      slot += sizeof(std::uint32_t);
      store(value_.data() + slot, counted(value_.size() - start));
    }
  }

  void add_low_bytes(const auto& number, std::size_t width) {
    value_.append({reinterpret_cast<const std::uint8_t*>(&number), width});
  }

  void add_scalar(const DocumentNode::Scalar& scalar) {
    const auto& [value, type] = scalar;
    const Primitive primitive =
        value == Value(false) ? Primitive::no : primitive_for(*type).value();
    add_header(BasicType::primitive, primitive);
    if (const std::string* bytes = bytes_of(value)) {
      if (type->is_variable_length()) value_.append_value(counted(bytes->size()));
      value_.append(*bytes);
    } else if (const auto* decimal = value.get<Decimal>()) {
      value_.append_value(static_cast<std::uint8_t>(decimal->scale));
      add_low_bytes(decimal->words, primitive == Primitive::decimal4   ? 4
                                    : primitive == Primitive::decimal8 ? 8
                                                                       : 16);
    } else if (const auto* number = value.get<double>()) {
      primitive == Primitive::float32 ? value_.append_value(static_cast<float>(*number))
                                      : value_.append_value(*number);
    } else if (const auto* integer = value.get<std::int64_t>()) {
      add_low_bytes(*integer, type->value_width());
    } else if (const auto* date = value.get<Date>()) {
      value_.append_value(date->days);
    } else if (const auto* time = value.get<Time>()) {
      value_.append_value(time->nanoseconds / 1000);
    } else if (const auto* moment = value.get<Timestamp>()) {
      value_.append_value(moment->count);
    }
  }

  std::map<std::string_view, std::uint32_t> ids_;
  std::vector<std::string_view> names_;
  BufferBuilder metadata_;
  BufferBuilder value_;
};

}  // namespace

void append_json(const DocumentNode& node, BufferBuilder& out) {
  if (const JsonValue* json = node.json()) return append_json(*json, out);
  std::string_view separator;
  switch (node.kind()) {
    case DocumentNode::Kind::scalar: return append_scalar_json(node.scalar(), out);
    case DocumentNode::Kind::array:
      out.append("[");
      for (const DocumentNode& item : node.items()) {
        out.append(std::exchange(separator, ","));
        append_json(item, out);
      }
      return out.append("]");
    case DocumentNode::Kind::object:
      out.append("{");
      for (const auto& [name, member] : node.members()) {
        out.append(std::exchange(separator, ","));
        append_json_string(name, out);
        out.append(":");
        append_json(member, out);
      }
      return out.append("}");
    default: return out.append("null");
  }
}

Array pick_from_documents(const Array& array, const DataType& type, const DocumentPath& path,
                          const DataType& to) {
  Documents documents(array, type);
  ArrayBuilder picked(to);
  VariantEncoder encoder;
  BufferBuilder text;
  for (std::size_t row = 0; row < array.length; ++row) {
    StopScope::check_now_and_then();
    DocumentNode node = documents.at(row);
    for (const auto& step : path) node = node.at(step);
    if (node.kind() == DocumentNode::Kind::missing) {
      picked.append_null();
    } else if (to.id == TypeId::json) {
      text.clear();
      append_json(node, text);
      picked.append_bytes(as_text(text.span()));
    } else {
      encoder.encode(node);
      picked.child(0).append_bytes(encoder.metadata());
      picked.child(1).append_bytes(encoder.value());
      picked.end_nested();
    }
  }
  return picked.finish();
}

}  // namespace marquet
