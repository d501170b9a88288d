#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "blocking.hpp"
#include "marquet/convert.hpp"
#include "marquet/open.hpp"
#include "marquet/progress.hpp"

// Ruby's inputs, outputs and blocks as the library's. What these make calls back through
// `with_host`, so each call that uses it must have the object that it was made from in that place
// among its hosts.
namespace marquet::ruby {

/// From a `Parquet::Location`.
StorageOptions storage_of(VALUE location, long host = main_host);

/// From a `Parquet::Location`, `Parquet::RangeSource` or `Parquet::IOSource`.
std::vector<Location> locations_of(VALUE input, long host = main_host);

/// From those of the hosts that follow the progress block.
std::vector<Input> inputs_among(VALUE hosts);

/// Writes through the host's `write` and `commit`.
std::unique_ptr<Sink> make_host_sink();

/// Null if `hosts` has no block for it.
ProgressCallback progress_among(VALUE hosts);

/// Warns, from any of the library's threads.
void tell_user(const std::string& notice);

/// Calls `set(name, value)` for each pair of Strings. What it refuses becomes an ArgumentError.
void apply_settings(VALUE pairs,
                    const std::function<void(std::string_view, std::string_view)>& set);

template <typename Options>
Options options_of(VALUE pairs, Options options = {}) {
  apply_settings(pairs, [&](auto name, auto value) { options.set(name, value); });
  return options;
}

}  // namespace marquet::ruby
