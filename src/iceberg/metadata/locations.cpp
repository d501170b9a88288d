#include "iceberg/metadata/locations.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/properties.hpp"
#include "remote/http/url.hpp"
#include "remote/stores.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

std::string staged_prefix(const TableMetadata& metadata) {
  return fmt::format("staged-{:x}-", id_of_text(metadata.uuid));
}

}  // namespace

std::string plain_location(const std::string& location) {
  if (location.starts_with("file://localhost/")) return location.substr(location.find('/', 7));
  for (const std::string_view prefix : {"file://", "file:"}) {
    if (location.starts_with(prefix)) return location.substr(prefix.size());
  }
  return location.starts_with("s3n://") ? "s3" + location.substr(3) : location;
}

std::string absolute_location(const std::string& location) {
  if (location.starts_with('/') || location.starts_with("file:/") || !scheme_of(location).empty()) {
    return location;
  }
  std::array<char, PATH_MAX> folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr) {
    fail(ErrorKind::io, "{}: the current folder is unknown", quote(location));
  }
  return without_final_slash(folder.data()) + "/" + location;
}

std::string lasting_location(const std::string& location) {
  if (store_kind(location) == StoreKind::web) {
    const Url url = Url::parse(location);
    if (!url.user_info.empty() || !url.query.empty()) {
      fail(ErrorKind::invalid_argument, "{}: a table keeps no URL with a user or query",
           url.name());
    }
  }
  return absolute_location(location);
}

std::string canonical_location(const std::string& location) {
  std::string plain = plain_location(location);
  const std::string scheme = scheme_of(plain);
  if (scheme.empty()) {
    std::error_code failure;
    const std::filesystem::path real = std::filesystem::weakly_canonical(plain, failure);
    return failure ? plain : real.string();
  }
  const std::string rest = plain.substr(scheme.size());
  if (scheme == "file") return canonical_location(scheme + rest);
  // In a bucket, each dot and slash is part of the key.
  if (scheme == "s3n") return "s3" + rest;
  if (store_kind(plain) == StoreKind::bucket) return usual_spelling(plain);
  if (store_kind(plain) != StoreKind::web) return plain;
  const Url url = Url::parse(plain);
  return url.origin() + std::filesystem::path(percent_decode(url.path)).lexically_normal().string();
}

std::string_view file_name_of(std::string_view location) {
  return location.substr(location.rfind('/') + 1);
}

std::string folder_name(const std::string& name) {
  return name.starts_with('.') ? "%2E" + percent_encode(name.substr(1)) : percent_encode(name);
}

std::string staged_manifest_location(const TableMetadata& metadata) {
  return fmt::format("{}/{}{}-{}-m0.avro", metadata_folder(metadata), staged_prefix(metadata),
                     metadata.last_sequence_number, random_uuid());
}

std::optional<std::int64_t> staged_at(std::string_view location, const TableMetadata& metadata) {
  const std::string prefix = staged_prefix(metadata);
  const std::string_view name = file_name_of(location);
  if (!name.starts_with(prefix)) return std::nullopt;
  return parse_unsigned(split_once(name.substr(prefix.size()), '-').first);
}

std::string data_file_name(const std::string& append_uuid, std::uint64_t number) {
  return fmt::format("{}-{:05}.parquet", append_uuid, number);
}

bool is_own_data_file(std::string_view location, std::string_view folder) {
  constexpr std::string_view shape = "........-....-4...-....-............-";
  constexpr std::string_view extension = ".parquet";
  if (folder.empty() || !location.starts_with(folder) || !location.ends_with(extension))
    return false;
  location.remove_suffix(extension.size());
  const std::string_view name = file_name_of(location);
  const auto fits = [](char wanted, char found) { return wanted == '.' || wanted == found; };
  return name.size() >= shape.size() + 5 &&
         std::equal(shape.begin(), shape.end(), name.begin(), fits) &&
         parse_unsigned(name.substr(shape.size()));
}

std::string without_final_slash(std::string location) {
  while (location.ends_with('/')) location.pop_back();
  return location;
}

std::string data_folder(const TableMetadata& metadata) {
  return without_final_slash(text_property(metadata.properties, "write.data.path",
                                           without_final_slash(metadata.location) + "/data"));
}

std::string metadata_folder(const TableMetadata& metadata) {
  return without_final_slash(text_property(metadata.properties, "write.metadata.path",
                                           without_final_slash(metadata.location) + "/metadata"));
}

OwnFolders::OwnFolders(const TableMetadata& metadata) {
  const std::string root = without_final_slash(metadata.location);
  const std::string plain_root = canonical_location(root);
  for (const std::string& folder :
       {data_folder(metadata), metadata_folder(metadata), root + "/data", root + "/metadata"}) {
    // One that is all of the location, or more, may hold anything of the user's.
    std::string plain = canonical_location(folder);
    if (plain != plain_root && !lies_in(plain_root, plain)) folders_.push_back(std::move(plain));
  }
}

bool OwnFolders::hold(const std::string& location) const {
  const std::string plain = canonical_location(location);
  return std::ranges::any_of(folders_, [&](const auto& folder) { return lies_in(plain, folder); });
}

bool lies_in(std::string_view location, std::string_view folder) {
  if (!location.starts_with(folder) || !location.substr(folder.size()).starts_with('/'))
    return false;
  // They are part of a key, but some stores resolve them.
  return std::ranges::count(split(location.substr(folder.size()), '/'), "..") == 0;
}

}  // namespace marquet::iceberg
