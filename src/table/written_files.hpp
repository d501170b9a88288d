#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "marquet/storage.hpp"

namespace marquet {

// A table's files are written under unique names before any commit names them. They may be removed
// only while it is certain that no commit does: when in doubt, they are kept.

/// The files that one operation has made, and that no snapshot uses yet.
class WrittenFiles {
 public:
  explicit WrittenFiles(std::shared_ptr<Store> store, std::vector<std::string> locations = {})
      : store_(std::move(store)), locations_(std::move(locations)) {}

  /// `location` must be unique, so that a request that is sent twice can harm nothing.
  std::unique_ptr<Sink> create(const std::string& location) {
    locations_.push_back(location);
    return store_->create(location, {});
  }

  /// Says that the files so far, or the one named, are or may be in use.
  void keep() noexcept { locations_.clear(); }
  void keep(const std::string& location) { std::erase(locations_, location); }

  const std::vector<std::string>& locations() const noexcept { return locations_; }

  /// Stops at the first that cannot be removed: what is left is only wasted space.
  void remove();

  /// Likewise, but after an interrupt or a timeout it waits only briefly for each.
  void remove_after(const Error& failure);

  template <typename Work>
  auto removed_on_failure(const Work& work) {
    try {
      return work();
    } catch (...) {
      remove_after(Error::current());
      throw;
    }
  }

 private:
  std::shared_ptr<Store> store_;
  std::vector<std::string> locations_;
};

}  // namespace marquet
