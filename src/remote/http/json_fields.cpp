#include "remote/http/json_fields.hpp"

#include <simdjson.h>

#include "document/json.hpp"
#include "marquet/buffer.hpp"

namespace marquet {

struct JsonFields::Node {
  std::shared_ptr<const simdjson::dom::parser> owner;
  simdjson::dom::element element;
};

JsonFields::JsonFields(std::string_view json) {
  const auto parser = std::make_shared<simdjson::dom::parser>();
  simdjson::dom::element root;
  if (parser->parse(simdjson::padded_string(json)).get(root) == simdjson::SUCCESS) {
    node_ = std::make_shared<Node>(Node{parser, root});
  }
}

bool JsonFields::is_array() const { return node_ && node_->element.is_array(); }

std::string JsonFields::operator[](std::string_view path) const {
  const JsonFields field = part(path);
  if (!field) return {};
  std::string_view text;
  if (field.node_->element.get(text) == simdjson::SUCCESS) return std::string(text);
  std::uint64_t number = 0;
  return field.node_->element.get(number) == simdjson::SUCCESS ? std::to_string(number) : "";
}

JsonFields JsonFields::part(std::string_view path) const {
  JsonFields found;
  simdjson::dom::element element;
  const std::string pointer = std::string("/").append(path);
  if (node_ && node_->element.at_pointer(pointer).get(element) == simdjson::SUCCESS) {
    found.node_ = std::make_shared<Node>(Node{node_->owner, element});
  }
  return found;
}

std::vector<JsonFields> JsonFields::items() const {
  std::vector<JsonFields> items;
  simdjson::dom::array array;
  if (!node_ || node_->element.get(array) != simdjson::SUCCESS) return items;
  for (const simdjson::dom::element element : array) {
    items.push_back(JsonFields());
    items.back().node_ = std::make_shared<Node>(Node{node_->owner, element});
  }
  return items;
}

std::vector<std::string> JsonFields::texts() const {
  std::vector<std::string> texts;
  for (const JsonFields& item : items()) {
    std::string_view text;
    if (item.node_->element.get(text) == simdjson::SUCCESS) texts.emplace_back(text);
  }
  return texts;
}

KeyValues JsonFields::strings() const {
  KeyValues members;
  simdjson::dom::object object;
  if (!node_ || node_->element.get(object) != simdjson::SUCCESS) return members;
  for (const simdjson::dom::key_value_pair member : object) {
    std::string_view text;
    if (member.value.get(text) == simdjson::SUCCESS) members.emplace_back(member.key, text);
  }
  return members;
}

std::string json_string(std::string_view text) {
  BufferBuilder out;
  append_json_string(text, out);
  return std::string(out.finish().text());
}

std::string json_members(const KeyValues& members) {
  std::string text;
  for (const auto& [name, value] : members) {
    text.append(text.empty() ? "" : ",").append(json_string(name)) += ':';
    text += json_string(value);
  }
  return text;
}

}  // namespace marquet
