// Keeps a job from reading its own earlier output.

#include <algorithm>
#include <filesystem>

#include "base/fail.hpp"
#include "dataset/glob.hpp"
#include "dataset/search.hpp"
#include "marquet/convert.hpp"
#include "marquet/loop.hpp"
#include "operations/inputs.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"
#include "storage/stored_source.hpp"

namespace marquet {
namespace {

/// The same for every spelling of one object. Empty for a local file that does not exist.
std::string object_named_by(const Source& source) {
  const auto* stored = dynamic_cast<const StoredSource*>(&source);
  if (stored == nullptr || !source.identity().starts_with("file:")) return source.identity();
  std::error_code missing;
  return std::filesystem::canonical(stored->location(), missing);
}

/// The same for every spelling of one path or URL.
std::string place_named_by(const std::string& location) {
  if (store_kind(location) != StoreKind::local) return without_account(usual_spelling(location));
  std::error_code unreadable;
  return std::filesystem::weakly_canonical(local_path(location), unreadable);
}

/// Whether it takes a listing to tell that `input` does not find `destination`.
bool may_find(const std::string& input, const std::string& destination) {
  const std::optional<StoreKind> kind = store_kind(input);
  if (kind != store_kind(destination) || kind == StoreKind::web) return false;
  if (kind == StoreKind::local) {
    const LocalEntry entry = local_entry(input);
    return entry == LocalEntry::folder || (entry == LocalEntry::none && Glob::is_pattern(input));
  }

  const Glob glob = Glob::is_pattern(input) ? Glob::parse(input) : Glob::everything_under(input);
  return place_named_by(destination).starts_with(place_named_by(glob.folder()));
}

/// None if the search fails, which reading the input will report.
SearchResult files_found_by(const Location& input, const OpenOptions& options) {
  try {
    return wait_for<SearchResult>(
        [input, options](const Call& call, Callback<SearchResult> done) {
          search(input, options, call, std::move(done));
        },
        {.runtime = options.runtime, .timeout = options.timeout});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::external ||
        error.retryable())
      throw;
    return {};
  }
}

}  // namespace

void check_destination(const std::vector<Input>& inputs, const Location& destination,
                       const OpenOptions& options) {
  if (destination.source || !store_kind(destination.path)) return;
  for (const Input& input : inputs) {
    const auto* location = std::get_if<Location>(&input);
    if (location == nullptr || location->source || !may_find(location->path, destination.path))
      continue;
    const auto target =
        store_for(destination.path, destination.storage)->open(destination.path, {});
    const std::string object = object_named_by(*target);
    if (object.empty()) return;
    const SearchResult found = files_found_by(*location, options);
    if (found.named || (inputs.size() == 1 && found.files.size() == 1)) continue;
    const auto is_target = [&](const FoundFile& file) {
      return object_named_by(*file.source) == object;
    };
    if (std::ranges::none_of(found.files, is_target)) continue;
    fail(ErrorKind::invalid_argument,
         "{}: it is also an input, as one of the files of {} (write somewhere else, or remove it "
         "first if it is an earlier output)",
         target->name(), shown_name(location->path));
  }
}

void check_folder_destination(const std::vector<Input>& inputs, const Location& folder,
                              Existing existing, const OpenOptions& options) {
  if (existing == Existing::refuse || folder.source || !store_kind(folder.path)) return;
  std::string root = place_named_by(folder.path);
  if (!root.ends_with('/')) root += '/';
  const auto is_inside = [&](const FoundFile& file) {
    return place_named_by(file.path).starts_with(root);
  };
  for (const Input& input : inputs) {
    const auto* location = std::get_if<Location>(&input);
    if (location == nullptr || location->source || !may_find(location->path, folder.path + '/'))
      continue;
    const SearchResult found = files_found_by(*location, options);
    if (found.named || std::ranges::none_of(found.files, is_inside)) continue;
    if (existing == Existing::replace && std::ranges::all_of(found.files, is_inside)) continue;
    fail(ErrorKind::invalid_argument,
         "{}: its files are also among those of the input {}, so their rows would be doubled "
         "(write somewhere else)",
         shown_name(folder.path), shown_name(location->path));
  }
}

}  // namespace marquet
