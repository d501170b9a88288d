#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "filter/matcher.hpp"

namespace marquet {

/// Remembers which entries of the latest dictionaries match, so that the batches of a column chunk
/// share one test of its dictionary. Any thread.
class DictionaryMatchers {
 public:
  /// A matcher of indices into `dictionary`. `entries` is the same in every call.
  std::shared_ptr<const Matcher> get(const std::shared_ptr<const Array>& dictionary,
                                     const Matcher& entries);

 private:
  struct Known {
    std::weak_ptr<const Array> dictionary;
    std::shared_ptr<const Matcher> indices;
  };

  std::mutex mutex_;
  std::vector<Known> known_;  ///< The newest last.
};

}  // namespace marquet
