#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "marquet/iceberg/manifest.hpp"
#include "marquet/iceberg/table_metadata.hpp"

// What a table's or a catalog's properties ask for. A value that makes no sense is an error.
namespace marquet::iceberg {

constexpr const char* keys_property = "marquet.keys";

std::string text_property(const Properties& properties, const std::string& key,
                          const std::string& otherwise = {});

/// A whole number that is not negative.
std::optional<std::int64_t> number_property(const Properties& properties, const std::string& key);
bool flag_property(const Properties& properties, const std::string& key);

/// Those of the table's keys that are still its columns, by the names that they have now.
std::vector<std::string> key_columns(const TableMetadata& metadata);

/// How a commit tries again.
struct RetryPolicy {
  std::int64_t conflicts = 0;
  std::int64_t faults = 0;
  std::int64_t wait_ms = 0;
  std::int64_t max_wait_ms = 0;
};

/// What a manifest keeps of a column, beyond its size.
struct MetricsMode {
  bool counts = true;
  bool bounds = true;
  std::optional<std::int32_t> length;  ///< That bounds are cut to.
};

MetricsMode parse_metrics_mode(const std::string& text);

RetryPolicy retry_policy(const TableMetadata& metadata);
std::int64_t metadata_log_length(const TableMetadata& metadata);
RollingOptions manifest_targets(const TableMetadata& metadata);
AvroCodec manifest_codec(const TableMetadata& metadata);

/// How many small manifests make a commit merge them. Nothing if it never does.
std::optional<std::int64_t> manifests_to_merge(const TableMetadata& metadata);

/// For how long snapshots are kept, unless a branch or the caller says otherwise.
std::int64_t history_ms(const TableMetadata& metadata);

/// For how long after its commit an idempotency key or a staged manifest is known.
std::int64_t commit_memory_ms(const TableMetadata& metadata);

/// Whether any file that the table has used may be removed.
bool may_remove_files(const TableMetadata& metadata);

std::int64_t now_ms();

}  // namespace marquet::iceberg
