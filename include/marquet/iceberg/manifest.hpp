#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "marquet/iceberg/avro.hpp"
#include "marquet/iceberg/partition.hpp"

namespace marquet::iceberg {

enum class FileContent : std::uint8_t { data = 0, position_deletes = 1, equality_deletes = 2 };
enum class EntryStatus : std::uint8_t { existing = 0, added = 1, deleted = 2 };
enum class ManifestContent : std::uint8_t { data = 0, deletes = 1 };

/// What is known of one column of one file. Bounds are in the form of `encode_value`.
struct ColumnMetrics {
  std::int32_t field_id = 0;
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> value_count;  ///< Nulls and NaNs included.
  std::optional<std::int64_t> null_count;
  std::optional<std::int64_t> nan_count;
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;
  bool operator==(const ColumnMetrics&) const = default;
};

struct DataFile {
  std::string path;
  std::int64_t record_count = 0;
  std::int64_t file_bytes = 0;
  std::vector<Value> partition;  ///< A value for each field of the manifest's partition spec.
  std::vector<ColumnMetrics> columns;
  std::vector<std::int64_t> split_offsets;
  std::optional<std::int32_t> sort_order_id;
  FileContent content = FileContent::data;
  std::string format = "PARQUET";
  std::vector<std::int32_t> equality_ids;  ///< Required of equality deletes.
  std::optional<std::string> referenced_data_file;
  std::optional<std::string> key_metadata;

  /// Where a deletion vector lies in its file. Manifests of format version 2 have neither.
  std::optional<std::int64_t> content_offset;
  std::optional<std::int64_t> content_bytes;

  bool operator==(const DataFile&) const = default;
};

/// An added entry inherits what it leaves absent from the commit. The others must have both
/// sequence numbers, and an existing one the id of the snapshot that added it.
struct ManifestEntry {
  EntryStatus status = EntryStatus::added;
  std::optional<std::int64_t> snapshot_id;
  std::optional<std::int64_t> sequence_number;
  std::optional<std::int64_t> file_sequence_number;
  DataFile file;
  bool operator==(const ManifestEntry&) const = default;
};

/// The values that one partition field has in one manifest.
struct PartitionSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;
  bool operator==(const PartitionSummary&) const = default;
};

/// A manifest as a manifest list describes it.
struct ManifestFile {
  std::string path;
  std::int64_t length = 0;
  std::int32_t partition_spec_id = 0;
  ManifestContent content = ManifestContent::data;

  // The commit fills in what is absent.
  std::optional<std::int64_t> sequence_number;
  std::optional<std::int64_t> min_sequence_number;  ///< Of the entries that are not deleted.
  std::optional<std::int64_t> added_snapshot_id;

  // Absent only in lists of format version 1.
  std::optional<std::int64_t> added_files;
  std::optional<std::int64_t> existing_files;
  std::optional<std::int64_t> deleted_files;
  std::optional<std::int64_t> added_rows;
  std::optional<std::int64_t> existing_rows;
  std::optional<std::int64_t> deleted_rows;

  std::vector<PartitionSummary> partitions;  ///< One for each partition field, or none.
  std::optional<std::string> key_metadata;

  /// The size of the added files, for the snapshot's summary. A list does not keep it.
  std::optional<std::int64_t> added_file_bytes;
  bool operator==(const ManifestFile&) const = default;
};

struct ManifestOptions {
  std::string path;  ///< Where readers will find what the sink receives.
  TableSchema schema;
  PartitionSpec spec;

  /// The snapshot that will add the manifest. If absent, the commit chooses it.
  std::optional<std::int64_t> snapshot_id;
  ManifestContent content = ManifestContent::data;
  AvroCodec compression = AvroCodec::deflate;
};

/// Writes one manifest of format version 2. Only `close` publishes it. An entry that is wrong is
/// rejected whole, and the writer stays usable. One thread at a time.
class ManifestWriter {
 public:
  ManifestWriter(std::unique_ptr<Sink> sink, ManifestOptions options);
  ManifestWriter(ManifestWriter&&) noexcept;
  ManifestWriter& operator=(ManifestWriter&&) noexcept;
  ~ManifestWriter();

  /// Writes an added entry.
  void add(const DataFile& file);

  /// Writes an entry of any status. Added and deleted ones get the manifest's snapshot id.
  void write(const ManifestEntry& entry);

  /// An estimate while a block is pending, and exact after `close`.
  std::uint64_t length() const;

  /// Whether the file is now at least `bytes` long. It ends blocks early near that length, so when
  /// it is asked after each entry it turns true within 3% and one entry of it, whatever the data.
  bool has_reached(std::uint64_t bytes);

  /// A second call returns the same.
  ManifestFile close();
  void abort() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A manifest is closed by the first of these that it reaches.
struct RollingOptions {
  std::uint64_t target_bytes = std::uint64_t{8} << 20;
  std::optional<std::int64_t> target_entries;
  std::optional<std::int64_t> target_rows;  ///< The sum of its entries' record counts.
};

/// Spreads entries over as many manifests as they need, none of them empty. After any failure the
/// open manifest is given up and every call throws. One thread at a time.
class RollingManifestWriter {
 public:
  /// Called only when there is an entry for the manifest.
  using Factory = std::function<std::shared_ptr<ManifestWriter>()>;

  explicit RollingManifestWriter(Factory factory, RollingOptions options = {});
  RollingManifestWriter(RollingManifestWriter&&) noexcept;
  RollingManifestWriter& operator=(RollingManifestWriter&&) noexcept;
  ~RollingManifestWriter();

  void add(const DataFile& file);
  void write(const ManifestEntry& entry);

  /// The manifests that are whole and published so far, also after a failure.
  const std::vector<ManifestFile>& manifests() const noexcept;

  /// Closes the last manifest and returns them all. A second call returns the same.
  const std::vector<ManifestFile>& close();
  void abort() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads a manifest of format version 1 to 3, finding its fields by id. One thread at a time.
class ManifestReader {
 public:
  /// Entries inherit from `listed`. Partition values are read as `partition_type`, which by default
  /// comes from the manifest's own header.
  explicit ManifestReader(Buffer bytes, const ManifestFile& listed = {},
                          std::optional<std::vector<Field>> partition_type = std::nullopt);
  ManifestReader(ManifestReader&&) noexcept;
  ManifestReader& operator=(ManifestReader&&) noexcept;
  ~ManifestReader();

  /// Overwrites `entry`, reusing its memory. False at the end.
  bool next(ManifestEntry& entry);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads the file that `Snapshot::manifest_list` names.
std::vector<ManifestFile> read_manifest_list(Buffer bytes);

}  // namespace marquet::iceberg
