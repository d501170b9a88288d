#include "key_index/read/file_set.hpp"

#include <algorithm>

namespace marquet::key_index {

FileSet::FileSet(std::vector<FileId> files) : files_(std::move(files)) {
  by_name_.reserve(files_.size());
  for (const FileId& file : files_) by_name_.emplace(file.name, by_name_.size());
}

std::shared_ptr<const FileSet::Uncovered> FileSet::uncovered(Lookup& lookup) const {
  constexpr std::size_t most_kept = 8;
  Uncovered found{lookup.coverage(), {}};
  std::vector<std::shared_ptr<const Uncovered>> recent = recent_.load();
  for (const std::shared_ptr<const Uncovered>& known : recent) {
    if (known->first == found.first) return known;
  }
  for (std::size_t file = 0; file < files_.size(); ++file) {
    if (!lookup.covers(files_[file])) found.second.push_back(file);
  }
  if (recent.size() == most_kept) recent.erase(recent.begin());
  const auto made = recent.emplace_back(std::make_shared<const Uncovered>(std::move(found)));
  recent_.store(std::move(recent));
  return made;
}

std::vector<std::size_t> FileSet::search(Lookup& lookup) const {
  std::vector<std::size_t> found = uncovered(lookup)->second;
  for (const FileId* hit : lookup.hits()) {
    for (auto [at, end] = by_name_.equal_range(hit->name); at != end; ++at) {
      if (lookup.may_match(files_[at->second])) found.push_back(at->second);
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace marquet::key_index
