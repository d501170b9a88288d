#include "delta/actions.hpp"

#include <algorithm>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/url.hpp"
#include "text/print/value_writer.hpp"

namespace marquet::delta {

namespace {

using Kind = JsonValue::Kind;

const JsonValue& of_kind(const JsonValue* value, Kind kind, std::string_view name) {
  if (value == nullptr || value->kind != kind)
    fail(ErrorKind::corrupt, "{} is missing or of the wrong type", quote(name));
  return *value;
}

std::string text_in(const JsonValue& object, std::string_view name) {
  return std::string(of_kind(member_of(object, name), Kind::string, name).text);
}

std::int64_t count_of(const JsonValue& object, std::string_view name) {
  const auto number = parse_unsigned(of_kind(member_of(object, name), Kind::number, name).text);
  if (!number || *number > INT64_MAX) fail(ErrorKind::corrupt, "{} is not a count", quote(name));
  return static_cast<std::int64_t>(*number);
}

/// None if the member is absent.
std::vector<std::string> texts_of(const JsonValue& object, std::string_view name) {
  std::vector<std::string> texts;
  if (const JsonValue* list = member_of(object, name)) {
    for (const JsonValue& item : of_kind(list, Kind::array, name))
      texts.emplace_back(of_kind(&item, Kind::string, name).text);
  }
  return texts;
}

Definition definition_of(const JsonValue& action) {
  Definition definition{
      text_in(of_kind(member_of(action, "format"), Kind::object, "format"), "provider"),
      // Delta Live Tables give the schema only in a later commit.
      member_of(action, "schemaString") != nullptr ? text_in(action, "schemaString") : "",
      texts_of(action, "partitionColumns")};
  constexpr std::string_view mode = "delta.columnMapping.mode";
  const JsonValue* settings = member_of(action, "configuration");
  if (settings != nullptr && member_of(*settings, mode) != nullptr)
    definition.column_mapping = to_lower(text_in(*settings, mode));
  return definition;
}

FileAction identity_of(const JsonValue& action) {
  FileAction file{percent_decode(text_in(action, "path"))};
  if (const JsonValue* vector = member_of(action, "deletionVector")) {
    file.vector = {text_in(*vector, "storageType"), text_in(*vector, "pathOrInlineDv"),
                   std::nullopt, count_of(*vector, "sizeInBytes"),
                   count_of(*vector, "cardinality")};
    if (member_of(*vector, "offset") != nullptr) file.vector->offset = count_of(*vector, "offset");
  }
  return file;
}

FileAction added_by(const JsonValue& action) {
  FileAction file = identity_of(action);
  file.bytes = count_of(action, "size");
  failure_of([&] { file.modified = count_of(action, "modificationTime"); });
  if (const JsonValue* values = member_of(action, "partitionValues")) {
    for (const JsonValue& value : of_kind(values, Kind::object, "partitionValues"))
      file.partition.emplace_back(
          value.key, value.kind == Kind::null ? "" : of_kind(&value, Kind::string, value.key).text);
  }
  if (const JsonValue* text = member_of(action, "stats")) {
    file.statistics = text->text;
  } else if (const JsonValue* parsed = member_of(action, "stats_parsed")) {
    BufferBuilder json;
    append_json(*parsed, json);
    file.statistics = as_text(json.span());
  }
  return file;
}

void add_action(Actions& actions, std::string_view name, const JsonValue& action) try {
  if (action.kind == Kind::null) return;
  if (name == "add") actions.added.push_back(added_by(action));
  if (name == "remove") actions.removed.push_back(identity_of(action));
  if (name == "sidecar") actions.sidecars.push_back(identity_of(action).path);
  if (name == "metaData") actions.definition = definition_of(action);
  if (name == "protocol")
    actions.protocol = {count_of(action, "minReaderVersion"), texts_of(action, "readerFeatures")};
} catch (const Error& error) {
  throw error.within("action " + quote(name));
}

}  // namespace

bool FileAction::has_vector_of(const FileAction& other) const {
  if (!vector || !other.vector) return !vector && !other.vector;
  return vector->storage == other.vector->storage && vector->text == other.vector->text &&
         vector->offset == other.vector->offset;
}

void Actions::add_lines(std::string_view json_lines) {
  JsonParser parser;
  for (std::size_t number = 1; !json_lines.empty(); ++number) {
    const auto [line, rest] = split_once(json_lines, '\n');
    json_lines = rest;
    if (trim(line).empty()) continue;
    try {
      const JsonValue& actions = parser.parse(line);
      if (actions.kind != Kind::object) fail(ErrorKind::corrupt, "it is not an action");
      for (const JsonValue& action : actions) add_action(*this, action.key, action);
    } catch (const Error& error) {
      fail(ErrorKind::corrupt, "line {}: {}", number, error.what());
    }
  }
}

// Through JSON, so that one reader serves both forms.
void Actions::add_rows(const Batch& batch, const Schema& schema) {
  text::ValueWriter writer;
  JsonParser parser;
  for (std::size_t at = 0; at < schema.fields.size(); ++at) {
    const Field& field = schema.fields[at];
    for (std::size_t row = 0; row < batch.num_rows; ++row) {
      if (!batch.columns[at].is_null(row))
        add_action(*this, field.name,
                   parser.parse(writer.text(batch.columns[at], field.type, row)));
    }
  }
}

std::vector<std::string> action_columns(const Schema& checkpoint) {
  std::vector<std::string> names = {"add", "metaData", "protocol", "sidecar"};
  std::erase_if(names, [&](const std::string& name) {
    const auto field = std::ranges::find(checkpoint.fields, name, &Field::name);
    return field == checkpoint.fields.end() || field->type.id != TypeId::structure;
  });
  if (names.empty()) fail(ErrorKind::corrupt, "it has no column of actions");
  return names;
}

const JsonValue* member_of(const JsonValue& object, std::string_view name) {
  if (object.kind != Kind::object) return nullptr;
  for (const JsonValue& member : object) {
    if (member.key == name) return member.kind == Kind::null ? nullptr : &member;
  }
  return nullptr;
}

}  // namespace marquet::delta
