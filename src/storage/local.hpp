#pragma once

#include "marquet/storage.hpp"

// The parts of the local store. `path` is absolute, and `name` is what messages call it.
namespace marquet {

std::shared_ptr<Source> local_source(std::string path, std::string name,
                                     std::optional<std::uint64_t> size);

/// With `replaces`, as `Store::replace`.
std::unique_ptr<Sink> local_sink(const std::string& path, std::string name, CreateOptions options,
                                 std::optional<std::string> replaces = std::nullopt);

enum class LocalEntry { none, folder, other };

/// What is at a path or `file:` URL.
LocalEntry local_entry(const std::string& location);

/// When the inode there last changed, in nanoseconds, which no program can set. 0 if there is none.
std::int64_t local_change_time(const std::string& location);

/// The absolute path that a path or `file:` URL means.
std::string local_path(std::string_view location);

}  // namespace marquet
