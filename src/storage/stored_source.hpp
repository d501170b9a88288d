#pragma once

#include <string>

#include "marquet/storage.hpp"

namespace marquet {

/// A source that came from a store, so that another process may open it too.
class StoredSource : public Source {
 public:
  /// What `Store::open` takes, from any working folder. Empty if that might hold a secret.
  virtual std::string location() const = 0;
};

}  // namespace marquet
