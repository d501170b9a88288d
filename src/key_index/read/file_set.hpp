#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "key_index/read/lookup.hpp"

namespace marquet::key_index {

/// The live files of a dataset, which a lookup searches in time that goes with what it finds. Safe
/// from any thread.
class FileSet {
 public:
  explicit FileSet(std::vector<FileId> files);
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;

  const FileId& operator[](std::size_t file) const { return files_[file]; }

  /// The numbers of the files that it hits or does not cover, in order.
  std::vector<std::size_t> search(Lookup& lookup) const;

 private:
  using Uncovered = std::pair<std::string, std::vector<std::size_t>>;

  std::shared_ptr<const Uncovered> uncovered(Lookup& lookup) const;

  const std::vector<FileId> files_;
  std::unordered_multimap<std::string_view, std::size_t> by_name_;
  mutable ForkSafe<std::vector<std::shared_ptr<const Uncovered>>> recent_;
};

}  // namespace marquet::key_index
