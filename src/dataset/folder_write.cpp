#include "dataset/folder_write.hpp"

#include "base/fail.hpp"
#include "dataset/glob.hpp"
#include "dataset/table_root.hpp"
#include "marquet/loop.hpp"
#include "marquet/open.hpp"

namespace marquet {

std::vector<ObjectInfo> visible_files(Store& store, const std::string& folder,
                                      bool refuses_tables) {
  const Glob glob = Glob::everything_under(folder);
  ListOptions options = glob.list_options();
  options.enter = [may_match = options.enter](std::string_view below) {
    return is_folder_of_log(below) || may_match(below);
  };
  FoundObjects listed = wait_for<FoundObjects>([&](const Call& call, Callback<FoundObjects> done) {
    store.list(glob.folder(), options, call, std::move(done));
  });
  std::erase_if(listed.objects, [&](const ObjectInfo& object) {
    const std::string_view below = std::string_view(object.location).substr(glob.folder().size());
    if (const auto table = refuses_tables ? table_with_file(below) : std::nullopt)
      fail(ErrorKind::already_exists,
           "{}: it holds {} table, which an overwrite would destroy and added files would not join",
           printable(folder), *table);
    return !glob.matches(below);
  });
  return std::move(listed.objects);
}

void check_replaceable(const std::vector<ObjectInfo>& files) {
  for (const auto& [location, size] : files) {
    if (size == 0 || location.ends_with(parquet_ending)) continue;
    fail(ErrorKind::already_exists,
         "{}: an overwrite removes only files named *.parquet, so this one would still be read "
         "(remove it first)",
         printable(location));
  }
}

namespace {

void remove_files(const FolderWrite& job, bool own) {
  if (job.ending.empty()) fail(ErrorKind::invalid_argument, "a job's files need an ending");
  const std::shared_ptr<Store> store = store_for(job.folder.path, job.folder.storage);
  for (const auto& [location, size] : visible_files(*store, job.folder.path, !own)) {
    if (location.ends_with(parquet_ending) && location.ends_with(job.ending) == own) {
      store->remove(location);
    }
  }
}

}  // namespace

void FolderWrite::check_replaceable() const {
  marquet::check_replaceable(
      visible_files(*store_for(folder.path, folder.storage), folder.path, true));
}

void FolderWrite::remove_others() const { remove_files(*this, false); }
void FolderWrite::remove_own() const { remove_files(*this, true); }

}  // namespace marquet
