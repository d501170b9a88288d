#include "format/schema_writer.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/schema_reader.hpp"
#include "format/thrift_writer.hpp"
#include "marquet/limits.hpp"

namespace marquet {
namespace {

using Kind = LogicalType::Kind;

/// A schema as a file lists it, with the standard shapes of list and map. It borrows the schema.
class Flattener {
 public:
  explicit Flattener(const Schema& schema) {
    elements.push_back({.name = "schema", .child_count = count_of(schema.fields)});
    try {
      for (const Field& field : schema.fields) add(field, field.name, {});
    } catch (const Error& error) {
      throw Error(error.kind() == ErrorKind::corrupt ? ErrorKind::invalid_argument : error.kind(),
                  error.what())
          .within("column " + quote(dotted(path_)));
    }
  }

  std::vector<SchemaElement> elements;
  std::vector<LeafColumn> leaves;

 private:
  struct Levels {
    std::uint8_t definition = 0;
    std::uint8_t repetition = 0;
  };

  static std::int32_t count_of(const std::vector<Field>& fields) {
    return static_cast<std::int32_t>(fields.size());
  }

  /// Adds an element and puts it on the path, for the caller to take off.
  Levels enter(const SchemaElement& element, Levels levels) {
    if (path_.size() >= Limits{}.max_nesting) {
      fail(ErrorKind::limit_exceeded, "it is nested more than {} deep", Limits{}.max_nesting);
    }
    path_.emplace_back(element.name);
    if (!is_utf8(element.name)) fail(ErrorKind::invalid_argument, "its name is not UTF-8");
    elements.push_back(element);
    if (element.repetition != Repetition::required) ++levels.definition;
    if (element.repetition == Repetition::repeated) ++levels.repetition;
    return levels;
  }

  void add(const Field& field, std::string_view name, Levels levels) {
    levels = enter({.name = name,
                    .repetition = field.nullable ? Repetition::optional : Repetition::required,
                    .field_id = field.field_id},
                   levels);
    switch (field.type.id) {
      case TypeId::list: add_list(field.type, levels); break;
      case TypeId::map: add_map(field.type, levels); break;
      case TypeId::structure: add_struct(field.type, levels); break;
      default: add_leaf(field, levels);
    }
    path_.pop_back();
  }

  Levels enter_repeated(Kind kind, std::string_view name, std::int32_t child_count, Levels levels) {
    elements.back().child_count = 1;
    elements.back().type.logical.kind = kind;
    return enter({.name = name, .repetition = Repetition::repeated, .child_count = child_count},
                 levels);
  }

  void add_list(const DataType& type, Levels levels) {
    if (type.children.size() != 1)
      fail(ErrorKind::invalid_argument, "a list needs one element type");
    add(type.children[0], "element", enter_repeated(Kind::list, "list", 1, levels));
    path_.pop_back();
  }

  void add_map(const DataType& type, Levels levels) {
    if (type.children.size() != 1 || type.children[0].nullable ||
        type.children[0].type.children.size() != 2) {
      fail(ErrorKind::invalid_argument, "a map needs required entries of a key and a value");
    }
    levels = enter_repeated(Kind::map, "key_value", 2, levels);
    add(type.children[0].type.children[0], "key", levels);
    add(type.children[0].type.children[1], "value", levels);
    path_.pop_back();
  }

  void add_struct(const DataType& type, Levels levels) {
    if (type.children.empty()) {
      fail(ErrorKind::invalid_argument, "Parquet cannot hold a struct with no fields");
    }
    elements.back().child_count = count_of(type.children);
    if (!type.annotation.empty()) elements.back().type.logical = read_annotation(type.annotation);
    for (const Field& child : type.children) add(child, child.name, levels);
  }

  void add_leaf(const Field& field, Levels levels) {
    if (field.type.id == TypeId::null && !field.nullable) {
      fail(ErrorKind::invalid_argument, "a field of the null type must be nullable");
    }
    const StoredType stored = store_as(field.type);
    elements.back().has_type = true;
    elements.back().type = stored;
    leaves.push_back({.path = path_,
                      .name = dotted(path_),
                      .type = field.type,
                      .field_id = field.field_id,
                      .physical_type = stored.physical,
                      .type_length = stored.length,
                      .max_definition_level = levels.definition,
                      .max_repetition_level = levels.repetition});
  }

  std::vector<std::string> path_;
};

void write_element(const SchemaElement& element, bool is_root, ThriftWriter& out) {
  const LogicalType& logical = element.type.logical;
  if (element.has_type) out.code(1, element.type.physical);
  if (element.type.length > 0) out.i32(2, element.type.length);
  if (!is_root) out.code(3, element.repetition);
  out.binary(4, element.name);
  if (!element.has_type) out.i32(5, element.child_count);
  if (const auto converted = logical.to_converted()) out.i32(6, *converted);
  if (logical.kind == Kind::decimal) {
    out.i32(7, logical.scale);
    out.i32(8, logical.precision);
  }
  if (element.field_id) out.i32(9, *element.field_id);
  if (const std::string encoded = logical.to_thrift(); !encoded.empty()) {
    out.header(10, thrift::Type::structure);
    out.encoded(as_bytes(encoded));
  }
}

}  // namespace

std::vector<LeafColumn> leaf_columns(const Schema& schema) { return Flattener(schema).leaves; }

void write_schema_elements(const Schema& schema, ThriftWriter& out) {
  const std::vector<SchemaElement> elements = Flattener(schema).elements;
  out.list(thrift::Type::structure, elements.size());
  for (const SchemaElement& element : elements) {
    out.structure([&] { write_element(element, &element == elements.data(), out); });
  }
}

}  // namespace marquet
