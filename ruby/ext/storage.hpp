#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "bridge.hpp"
#include "marquet/open.hpp"

// Ruby's inputs and outputs as the library's. What these make calls back through `with_host`, so
// the object that they were made from must be the host of each call that uses them.
namespace marquet::ruby {

/// From a `Parquet::Location`, `Parquet::RangeSource` or `Parquet::IOSource`.
std::vector<Location> locations_of(VALUE input);

/// Writes through the host's `write` and `commit`.
std::unique_ptr<Sink> make_host_sink();

/// Calls `set(name, value)` for each pair of Strings. What it refuses becomes an ArgumentError.
void apply_settings(VALUE pairs,
                    const std::function<void(std::string_view, std::string_view)>& set);

}  // namespace marquet::ruby
