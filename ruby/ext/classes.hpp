#pragma once

#include <memory>

#include "bridge.hpp"
#include "marquet/cache.hpp"
#include "marquet/file.hpp"
#include "marquet/metadata.hpp"

// The classes under `Parquet::Native`. The Ruby in lib/ is their only caller: it checks the
// options, and keeps two threads from using one cursor or writer at once.
namespace marquet::ruby {

void define_cache(VALUE native);
void define_handle(VALUE native);
void define_key_index(VALUE native);
void define_metadata(VALUE native);
void define_writer(VALUE native);

using WrappedCache = Wrapped<std::shared_ptr<Cache>>;

VALUE wrap_metadata(Metadata metadata);

/// From the Hash of a `Parquet::Opening`.
OpenOptions open_options_of(VALUE options);

}  // namespace marquet::ruby
