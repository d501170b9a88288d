#include "iceberg/metadata/properties.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/types.hpp"

namespace marquet::iceberg {
namespace {

constexpr std::int64_t day_ms = 86'400'000;

bool is_on_by_default(const TableMetadata& metadata, const std::string& key) {
  return !metadata.properties.contains(key) || flag_property(metadata.properties, key);
}

/// Other engines do not know the property, so it keeps the name that a key had at first.
std::optional<FieldPath> find_key(const TableMetadata& metadata, std::string_view name) {
  for (const TableSchema& earlier : metadata.schemas) {
    const auto then = earlier.columns.find(name);
    if (!then) continue;
    auto now = find_field(metadata.current_schema().columns, *earlier.columns.at(*then).field_id);
    if (now) return now;
  }
  return std::nullopt;
}

}  // namespace

std::string text_property(const Properties& properties, const std::string& key,
                          const std::string& otherwise) {
  const auto found = properties.find(key);
  return found == properties.end() ? otherwise : found->second;
}

std::optional<std::int64_t> number_property(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  const std::string_view text = trim(found->second);
  std::int64_t number = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 0) {
    fail(ErrorKind::invalid_argument, "property {}: {} is not a whole number", quote(key),
         quote(text));
  }
  return number;
}

bool flag_property(const Properties& properties, const std::string& key) {
  return equal_ignoring_case(text_property(properties, key), "true");
}

std::vector<std::string> key_columns(const TableMetadata& metadata) {
  std::vector<std::string> keys;
  const std::string list = text_property(metadata.properties, keys_property);
  for (const std::string_view name : split(list, ',')) {
    const auto path = find_key(metadata, trim(name));
    if (!path) continue;
    std::string key = dotted_name(metadata.current_schema().columns, *path);
    if (std::ranges::count(keys, key) == 0) keys.push_back(std::move(key));
  }
  return keys;
}

MetricsMode parse_metrics_mode(const std::string& text) {
  const std::string mode = to_lower(trim(text));
  if (mode == "none" || mode == "counts") return {mode == "counts", false};
  if (mode == "full") return {};
  if (int length = 0; std::sscanf(mode.c_str(), "truncate(%9d)", &length) == 1 && length > 0) {
    return {.length = length};
  }
  fail(ErrorKind::invalid_argument, "unknown metrics mode {}", quote(text));
}

RetryPolicy retry_policy(const TableMetadata& metadata) {
  const Properties& properties = metadata.properties;
  return {number_property(properties, "commit.retry.num-retries").value_or(100),
          number_property(properties, "commit.status-check.num-retries").value_or(5),
          number_property(properties, "commit.retry.min-wait-ms").value_or(10),
          number_property(properties, "commit.retry.max-wait-ms").value_or(2000)};
}

std::int64_t metadata_log_length(const TableMetadata& metadata) {
  const auto length = number_property(metadata.properties, "write.metadata.previous-versions-max");
  return std::max<std::int64_t>(1, length.value_or(100));
}

RollingOptions manifest_targets(const TableMetadata& metadata) {
  RollingOptions options;
  if (const auto bytes =
          number_property(metadata.properties, "commit.manifest.target-size-bytes")) {
    options.target_bytes = static_cast<std::uint64_t>(*bytes);
  }
  return options;
}

AvroCodec manifest_codec(const TableMetadata& metadata) {
  return parse_avro_codec(
      text_property(metadata.properties, "write.avro.compression-codec", "gzip"));
}

std::optional<std::int64_t> manifests_to_merge(const TableMetadata& metadata) {
  if (!is_on_by_default(metadata, "commit.manifest-merge.enabled")) return std::nullopt;
  return number_property(metadata.properties, "commit.manifest.min-count-to-merge").value_or(100);
}

std::int64_t history_ms(const TableMetadata& metadata) {
  return number_property(metadata.properties, "history.expire.max-snapshot-age-ms")
      .value_or(5 * day_ms);
}

std::int64_t commit_memory_ms(const TableMetadata& metadata) {
  constexpr std::int64_t longest = 365'000 * day_ms;
  const auto beyond = number_property(metadata.properties, "marquet.idempotency.keep-ms");
  return std::min(history_ms(metadata), longest) + std::min(beyond.value_or(7 * day_ms), longest);
}

bool may_remove_files(const TableMetadata& metadata) {
  return is_on_by_default(metadata, "gc.enabled");
}

std::int64_t now_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace marquet::iceberg
