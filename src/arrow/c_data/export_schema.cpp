#include <algorithm>

#include "arrow/c_data/c_format.hpp"
#include "arrow/c_data/c_owner.hpp"
#include "arrow/c_data/geoarrow.hpp"
#include "arrow/value_text.hpp"
#include "arrow/variant_type.hpp"
#include "base/fail.hpp"
#include "marquet/arrow.hpp"

namespace marquet {
namespace {

struct SchemaParts {
  std::string format;
  std::string name;
  std::string metadata;
  std::int64_t flags = 0;
  std::vector<Owned<ArrowSchema>> children;
  std::vector<ArrowSchema*> child_pointers;
  Owned<ArrowSchema> dictionary;
};

Owned<ArrowSchema> publish(std::unique_ptr<SchemaParts> parts) {
  for (auto& child : parts->children) parts->child_pointers.push_back(&child.value);
  ArrowSchema& dictionary = parts->dictionary.value;
  ArrowSchema schema{.format = parts->format.c_str(),
                     .name = parts->name.c_str(),
                     .metadata = parts->metadata.empty() ? nullptr : parts->metadata.data(),
                     .flags = parts->flags,
                     .n_children = static_cast<std::int64_t>(parts->children.size()),
                     .children = parts->child_pointers.data(),
                     .dictionary = dictionary.release == nullptr ? nullptr : &dictionary,
                     .release = release_parts<SchemaParts>,
                     .private_data = parts.release()};
  return Owned(&schema);
}

std::string format_of(const DataType& type) {
  const char unit = unit_letters[static_cast<std::size_t>(type.unit)];
  switch (type.id) {
    case TypeId::decimal:
      return fmt::format("d:{},{}{}", type.precision, type.scale,
                         type.value_width() == 32 ? ",256" : "");
    case TypeId::time: return fmt::format("tt{}", unit);
    case TypeId::timestamp: return fmt::format("ts{}:{}", unit, type.timezone);
    case TypeId::duration: return fmt::format("tD{}", unit);
    case TypeId::fixed_binary:
    case TypeId::uuid: return fmt::format("w:{}", type.value_width());
    default: break;
  }
  const TypeId id = type.is_text() ? TypeId::string : type.id;
  for (const SimpleFormat& format : simple_formats) {
    if (format.id == id && format.layout == exported_layout(type)) return std::string(format.text);
  }
  return fmt::format("+w:{}", type.width);
}

std::string encode(const KeyValues& metadata) {
  if (metadata.empty()) return {};
  std::string encoded;
  const auto append_size = [&](std::size_t size) {
    if (size > INT32_MAX) fail(ErrorKind::limit_exceeded, "metadata of {} bytes is too big", size);
    const auto narrow = static_cast<std::int32_t>(size);
    encoded.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  };
  append_size(metadata.size());
  for (const auto& [key, value] : metadata) {
    append_size(key.size());
    encoded += key;
    append_size(value.size());
    encoded += value;
  }
  return encoded;
}

void put(KeyValues& metadata, std::string_view key, std::string_view value) {
  std::erase_if(metadata, [key](const auto& entry) { return entry.first == key; });
  metadata.emplace_back(key, value);
}

// An extension that the field's own metadata names is the more exact one.
void add_extension(KeyValues& metadata, const DataType& type, const KeyValues& schema_keys) {
  const std::optional<GeospatialType> geospatial = geospatial_type(type);
  const auto names_one = [](const auto& entry) { return entry.first == extension_name_key; };
  const std::string_view name = type.id == TypeId::uuid   ? uuid_extension
                                : type.id == TypeId::json ? json_extension
                                : is_variant(type)        ? variant_extension
                                : geospatial              ? geoarrow_extension
                                                          : "";
  if (name.empty()) return;
  if (std::any_of(metadata.begin(), metadata.end(), names_one)) return;
  put(metadata, extension_name_key, name);
  put(metadata, extension_metadata_key,
      geospatial ? geoarrow_metadata(*geospatial, schema_keys) : "");
}

Owned<ArrowSchema> export_dictionary_values(const DataType& type, const KeyValues& schema_keys) {
  auto parts = std::make_unique<SchemaParts>();
  parts->format = format_of(type);
  parts->flags = ARROW_FLAG_NULLABLE;
  KeyValues metadata;
  add_extension(metadata, type, schema_keys);
  parts->metadata = encode(metadata);
  return publish(std::move(parts));
}

Owned<ArrowSchema> export_field(const Field& field, const KeyValues& schema_keys) {
  const DataType& type = field.type;
  if (field.name.find('\0') != std::string::npos) {
    fail(ErrorKind::unsupported, "column {}: Arrow cannot pass on a name with a zero byte",
         quote(field.name));
  }
  auto parts = std::make_unique<SchemaParts>();
  parts->name = field.name;
  parts->flags = field.nullable || type.id == TypeId::null ? ARROW_FLAG_NULLABLE : 0;
  KeyValues metadata = field.metadata;
  if (field.field_id) put(metadata, field_id_key, std::to_string(*field.field_id));
  if (type.id == TypeId::enumeration) put(metadata, enumeration_key, "true");
  if (!type.annotation.empty()) put(metadata, annotation_key, to_hex(type.annotation));
  if (exported_as_dictionary(type)) {
    parts->format = format_of({.id = type.dictionary->index});
    parts->flags |= type.dictionary->ordered ? ARROW_FLAG_DICTIONARY_ORDERED : 0;
    export_dictionary_values(type, schema_keys).move_to(&parts->dictionary.value);
  } else {
    parts->format = format_of(type);
    add_extension(metadata, type, schema_keys);
  }
  parts->metadata = encode(metadata);
  for (const Field& child : type.children)
    parts->children.push_back(export_field(child, schema_keys));
  if (type.id == TypeId::map) {
    ArrowSchema& entries = parts->children[0].value;
    entries.flags &= ~ARROW_FLAG_NULLABLE;
    entries.children[0]->flags &= ~ARROW_FLAG_NULLABLE;
  }
  return publish(std::move(parts));
}

}  // namespace

void export_schema(const Schema& schema, ArrowSchema* out) {
  auto parts = std::make_unique<SchemaParts>();
  parts->format = "+s";
  parts->metadata = encode(schema.metadata);
  for (const Field& field : schema.fields) {
    parts->children.push_back(export_field(field, schema.metadata));
  }
  publish(std::move(parts)).move_to(out);
}

}  // namespace marquet
