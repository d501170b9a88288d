#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "marquet/storage.hpp"

// Whole objects of a store, for callers that block. A `TimeLimit` applies to reads and listings.
namespace marquet {

/// With versions and times, if the store can tell them.
std::vector<ObjectVersion> list_objects(Store& store, const std::string& folder,
                                        const ListOptions& options = {});

Buffer fetch_object(Store& store, const std::string& location);

/// Writes `text` as all of the sink's object, and publishes it.
void put_text(const std::unique_ptr<Sink>& sink, std::string text);

/// Which of `locations` exist, by a short read of each.
std::vector<bool> objects_exist(Store& store, std::span<const std::string> locations);

/// Several at a time and in no order. It stops at the first failure, and throws that.
void remove_objects(Store& store, std::span<const std::string> locations);

}  // namespace marquet
