#pragma once

#include <memory>

#include "bridge.hpp"
#include "marquet/cache.hpp"
#include "marquet/dataset.hpp"
#include "marquet/file.hpp"
#include "marquet/key_index.hpp"
#include "marquet/metadata.hpp"

// The classes under `Parquet::Native`. The Ruby in lib/ is their only caller: it checks the
// options, and keeps two threads from using one cursor or writer at once.
namespace marquet::ruby {

void define_cache(VALUE native);
void define_credentials(VALUE native);
void define_feed(VALUE native);
void define_handle(VALUE native);
void define_iceberg(VALUE native);
void define_inference(VALUE native);
void define_job(VALUE native);
void define_key_index(VALUE native);
void define_metadata(VALUE native);
void define_operations(VALUE native);
void define_writer(VALUE native);

using WrappedCache = Wrapped<std::shared_ptr<Cache>>;
using WrappedMeter = Wrapped<std::shared_ptr<Meter>>;

VALUE wrap_metadata(Metadata metadata);

/// A `Native::Handle` that reads `dataset`.
VALUE wrap_dataset(Dataset dataset);

/// From the Hash of a `Parquet::Opening`.
OpenOptions open_options_of(VALUE options);

/// From the Hash of `Parquet::Conditions.of`, or nil for every row.
Expression filter_of(VALUE conditions);

/// From the settings and hosts of a `Parquet::Indexing`.
IndexOptions index_options_of(VALUE hosts, VALUE settings);
VALUE to_ruby(const IndexStatus& status);

}  // namespace marquet::ruby
