#include "dataset/table_root.hpp"

#include <algorithm>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "delta/log.hpp"
#include "iceberg/metadata/locations.hpp"
#include "storage/local.hpp"

namespace marquet {

namespace {

using Objects = std::vector<ObjectVersion>;

constexpr std::string_view iceberg_folder = "metadata/";

std::string hint_of(const std::string& folder) {
  return fmt::format("{}{}{}", folder, iceberg_folder, iceberg::version_hint_name);
}

Objects directly_in(const std::string& folder, std::span<const ObjectVersion> objects) {
  Objects found;
  for (const ObjectVersion& object : objects) {
    if (object.location.starts_with(folder) &&
        object.location.find('/', folder.size()) == std::string::npos)
      found.push_back(object);
  }
  return found;
}

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::optional<TableRoot> table_among(const std::string& folder,
                                     std::span<const ObjectVersion> objects) {
  Objects log = directly_in(folder + std::string(delta::log_folder), objects);
  if (std::ranges::any_of(log, [](const ObjectVersion& object) {
        return delta::version_of(object.location).has_value();
      }))
    return TableRoot{TableRoot::Format::delta, folder, std::move(log)};
  if (std::ranges::count(objects, hint_of(folder), &ObjectVersion::location) == 0)
    return std::nullopt;
  return TableRoot{TableRoot::Format::iceberg, folder,
                   directly_in(folder + std::string(iceberg_folder), objects)};
}

bool may_be_local_table(const std::string& folder) {
  return local_entry(folder + std::string(delta::log_folder)) == LocalEntry::folder ||
         local_entry(hint_of(folder)) != LocalEntry::none;
}

void look_for_table(const std::shared_ptr<Store>& store, const std::string& folder,
                    bool only_newest, const Call& call,
                    const std::function<void(std::optional<TableRoot>)>& done) {
  const auto join =
      std::make_shared<JoinOf<Objects>>(2, [folder, done](Result<std::vector<Objects>> both) {
        if (!both.ok()) return done(std::nullopt);
        std::optional<TableRoot> table = table_among(folder, both.value()[0]);
        done(table ? std::move(table) : table_among(folder, both.value()[1]));
      });
  delta::list_log(store, folder, only_newest, call,
                  [join](Result<Objects> log) { join->arrive(0, std::move(log)); });
  store->list_versions(folder + std::string(iceberg_folder), {.prefix = "v", .recursive = false},
                       call, [join](Result<FoundVersions> listed) {
                         join->arrive(1,
                                      attempt([&] { return std::move(listed.value().objects); }));
                       });
}

std::optional<std::string_view> table_with_file(std::string_view path) {
  const std::string_view name = last_name(path);
  const std::string_view folder = name == path ? "" : last_name(path.substr(0, path.rfind('/')));
  if (folder == "_delta_log") return "a Delta Lake";
  if (folder == ".hoodie" || name.starts_with(".hoodie_partition_metadata")) return "a Hudi";
  if (folder == "metadata" && name.find(".metadata.json") != name.npos) return "an Iceberg";
  if (folder == "snapshot" && name.starts_with("snapshot-") && parse_unsigned(name.substr(9))) {
    return "a Paimon";
  }
  return std::nullopt;
}

void refuse_table_file(const std::string& folder, std::string_view path) {
  const std::optional<std::string_view> table = table_with_file(path);
  if (!table) return;
  const std::string_view advice =
      table->ends_with("Iceberg") ? "open it as a table, such as by marquet table read; "
      : table->ends_with("Lake")  ? "read its root, and nothing else with it; "
                                  : "";
  fail(ErrorKind::unsupported,
       "it holds {} table, whose files include rows that were deleted or replaced ({}to read them "
       "all the same, give the pattern {})",
       *table, advice, quote(folder + "**/*.parquet"));
}

bool is_folder_of_log(std::string_view path) {
  return last_name(path) == "_delta_log" || last_name(path) == ".hoodie";
}

}  // namespace marquet
