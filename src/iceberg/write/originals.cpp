#include "iceberg/write/originals.hpp"

#include <algorithm>
#include <cctype>

#include "base/fail.hpp"
#include "iceberg/metadata/locations.hpp"
#include "storage/source.hpp"
#include "table/json.hpp"
#include "table/objects.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

constexpr const char* originals_prefix = "marquet-originals-";

/// Not `write.metadata.path`, which may change.
std::string folder_of_originals(const TableVersion& table) {
  return without_final_slash(table.metadata->location) + "/metadata";
}

}  // namespace

bool has_foreign_name(std::string_view location) {
  constexpr std::string_view uuid = "........-....-....-....-............";
  const std::string_view name = file_name_of(location);
  const auto fits = [](unsigned char found, char wanted) {
    return wanted == '-' ? found == '-' : std::isxdigit(found) != 0;
  };
  // Spark's plain files have a UUID too.
  return name.starts_with("part-") || std::ranges::search(name, uuid, fits).empty();
}

bool lists_originals(std::string_view location) {
  return file_name_of(location).starts_with(originals_prefix);
}

void record_originals(const TableVersion& table, std::span<const std::string> locations) {
  if (locations.empty()) return;
  Json list;
  for (const std::string& location : locations) list["originals"].push_back(location);
  const std::string location =
      fmt::format("{}/{}{}.json", folder_of_originals(table), originals_prefix, random_uuid());
  put_text(table.store->create(location, {}), dump_json(list));
}

void protect_originals(const TableVersion& table, std::vector<std::string> locations) {
  const OwnFolders own(*table.metadata);
  std::erase_if(locations, [&](const std::string& location) { return !own.hold(location); });
  record_originals(table, locations);
}

std::set<std::string> recorded_originals(const TableVersion& table) {
  std::set<std::string> originals;
  const ListOptions only{.prefix = originals_prefix, .recursive = false};
  for (const ObjectVersion& file : list_objects(*table.store, folder_of_originals(table), only)) {
    if (!lists_originals(file.location)) continue;
    const Buffer bytes = fetch_object(*table.store, file.location);
    const Json list = attempt_on(file.location, [&] { return parse_json(bytes.text()); }).value();
    for (const Json& path : array_member(list, "originals"))
      originals.insert(canonical_location(text_of(path, "originals")));
  }
  return originals;
}

}  // namespace marquet::iceberg
