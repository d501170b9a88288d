#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "marquet/remote.hpp"

namespace marquet {

// From a location to its store. One table (stores.cpp) lists the URL schemes, and what lies above
// asks it what a location is like and never looks at a scheme itself.

enum class StoreKind : std::uint8_t {
  local,
  web,     ///< Can only be read, has no folders, and a URL's user or query may be a secret.
  bucket,  ///< Has objects by key, where a key may be a folder's name too.
};

/// Nothing for an unknown scheme.
std::optional<StoreKind> store_kind(std::string_view location);

/// What follows its bucket, container or repository. Nothing if it is in none, or is malformed.
std::optional<std::string> key_in_bucket(std::string_view location);

/// The same for every scheme and host that name one bucket. Any other location stays as it is.
std::string usual_spelling(const std::string& location);

/// An Azure URL may leave its account to the options, so two `usual_spelling`s that differ only in
/// that may be one object. This makes them equal.
std::string without_account(std::string spelled);

/// What a message may show of it.
std::string shown_name(const std::string& location);

/// A store for locations of every scheme. Each gets the options of the longest key that it starts
/// with, so there must be an empty key. `respell`, if given, makes it one that `store_for` takes.
std::shared_ptr<Store> routing_store(std::map<std::string, StorageOptions> by_prefix,
                                     std::string (*respell)(const std::string&) = nullptr);

}  // namespace marquet
