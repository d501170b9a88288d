
#include <algorithm>
#include <list>

#include "arrow/fit.hpp"
#include "arrow/layout.hpp"
#include "arrow/weight.hpp"
#include "base/fail.hpp"
#include "iceberg/metadata/transform.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/write/commit.hpp"
#include "iceberg/write/data_files.hpp"
#include "marquet/loop.hpp"
#include "sort/keys.hpp"
#include "sort/sorter.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

// The rows of this many partitions go straight to their files. The rest are grouped by sorting.
constexpr std::size_t most_open_files = 4;

/// Computes the partition of each row.
class Partitioner {
 public:
  Partitioner(const Schema& schema, const PartitionSpec& spec) {
    for (const PartitionField& field : spec.fields) {
      Source& source = sources_.emplace_back(Source{field.transform});
      if (field.transform.kind == Transform::Kind::always_null) continue;
      const auto path = find_field(schema, field.source_id);
      if (!path || !accepts(field.transform, schema.at(*path).type)) {
        fail(ErrorKind::unsupported, "partition field {} has an unknown transform or column",
             quote(field.name));
      }
      source.path = *path;
      source.type = schema.at(*path).type;
    }
  }

  std::vector<Value> partition_at(const Batch& batch, std::size_t row) const {
    std::vector<Value> partition;
    for (const Source& source : sources_) partition.push_back(source.at(batch, row));
    return partition;
  }

  /// Each row's partition as a key, as binary.
  Array keys(const Batch& batch) const {
    BufferBuilder offsets;
    offsets.append_value<std::int32_t>(0);
    std::string bytes;
    for (std::size_t row = 0; row < batch.num_rows; ++row) {
      for (const Source& source : sources_) sorting::append_key(bytes, source.at(batch, row));
      offsets.append_value(checked_offset(bytes.size()));
    }
    return {.length = batch.num_rows,
            .offsets = offsets.finish(),
            .values = Buffer::from_string(std::move(bytes))};
  }

 private:
  struct Source {
    Value at(const Batch& batch, std::size_t row) const {
      const Array* array = nullptr;
      for (const std::size_t index : path) {
        array = array == nullptr ? &batch.columns[index] : &array->children[index];
        if (array->is_null(row)) return {};
      }
      return array == nullptr ? Value() : transformed(transform, value_at(*array, type, row), type);
    }

    Transform transform;
    FieldPath path;  ///< Empty for a field that is always null.
    DataType type;
  };

  std::vector<Source> sources_;
};

/// Sends each row to the files of its partition, within a fixed amount of memory.
class PartitionedWriter {
 public:
  PartitionedWriter(DataLayout& layout, WrittenFiles& written, const DataFileHandler& on_file)
      : layout_(layout),
        written_(written),
        on_file_(on_file),
        partitioner_(layout.schema, layout.spec),
        keyed_schema_(layout.schema),
        memory_bytes_(layout.options.memory_bytes),
        open_limit_(layout.options.sort_by.empty() ? most_open_files : 0) {
    std::string key_name = "partition";
    while (keyed_schema_.find(key_name)) key_name += '_';
    keyed_schema_.fields.push_back({key_name, {.id = TypeId::binary}, false});
    std::vector<SortKey> order = layout.options.sort_by;
    if (!layout.spec.fields.empty() || order.empty()) order.insert(order.begin(), {key_name});
    sorter_.emplace(keyed_schema_, std::move(order), memory_bytes_ / 2, layout.options.runtime);
    if (!layout.spec.fields.empty()) give_each_file(memory_bytes_ / 2 / most_open_files);
  }

  void write(Batch batch) {
    if (layout_.spec.fields.empty() && open_limit_ != 0)
      return find_open("", batch, 0)->writer.write(batch);
    const Array keys = partitioner_.keys(batch);
    std::vector<std::uint32_t> others;
    for (std::uint32_t row = 0; row < batch.num_rows; ++row) {
      Open* open = find_open(keys.bytes_at(row), batch, row);
      (open == nullptr ? others : open->rows).push_back(row);
    }
    for (Open& open : open_)
      open.writer.write(pick(batch, layout_.schema, std::exchange(open.rows, {})));
    batch.columns.push_back(keys);
    sorter_->add(pick(batch, keyed_schema_, others));
  }

  void close() {
    close_open();
    give_each_file(memory_bytes_ / 2);
    open_limit_ = 1;
    const std::unique_ptr<BatchReader> sorted = sorter_->finish();
    while (std::optional<Batch> batch = sorted->next()) write_sorted(std::move(*batch));
    close_open();
  }

 private:
  struct Open {
    std::string key;
    RollingDataWriter writer;
    std::vector<std::uint32_t> rows;
  };

  void give_each_file(std::uint64_t memory_bytes) {
    constexpr std::uint64_t least_for_a_writer = 1 << 20;
    layout_.options.memory_bytes = std::max(memory_bytes, least_for_a_writer);
  }

  static Batch pick(const Batch& batch, const Schema& schema,
                    const std::vector<std::uint32_t>& rows) {
    if (rows.empty()) return {};
    const bool is_run = rows.back() - rows.front() + 1 == rows.size();
    return is_run ? slice(batch, schema, rows.front(), rows.size()) : take(batch, schema, rows);
  }

  /// The writer for the partition of `row`, unless that would be one too many.
  Open* find_open(std::string_view key, const Batch& batch, std::size_t row) {
    for (Open& open : open_) {
      if (open.key == key) return &open;
    }
    if (open_.size() == open_limit_) return nullptr;
    open_.push_back(
        {std::string(key), {layout_, partitioner_.partition_at(batch, row), written_, on_file_}});
    return &open_.back();
  }

  void write_sorted(Batch batch) {
    const Array keys = std::move(batch.columns.back());
    batch.columns.pop_back();
    for (std::size_t begin = 0, end = 0; begin < batch.num_rows; begin = end) {
      const std::string_view key = keys.bytes_at(begin);
      while (end < batch.num_rows && keys.bytes_at(end) == key) ++end;
      if (!open_.empty() && open_.front().key != key) close_open();
      find_open(key, batch, begin)->writer.write(slice(batch, layout_.schema, begin, end - begin));
      InterruptScope::poll();
    }
  }

  void close_open() {
    for (; !open_.empty(); open_.pop_front()) open_.front().writer.close();
  }

  DataLayout& layout_;
  WrittenFiles& written_;
  const DataFileHandler& on_file_;
  const Partitioner partitioner_;
  Schema keyed_schema_;  // The table's columns, then the partition's key.
  const std::uint64_t memory_bytes_;
  std::size_t open_limit_;
  std::list<Open> open_;
  std::optional<Sorter> sorter_;
};

}  // namespace

void for_each_fitted(BatchReader& batches, const Schema& schema, std::uint64_t piece_bytes,
                     const RowsHandler& visit) {
  // What is made from a huge batch is made a piece at a time.
  constexpr std::size_t piece_rows = std::size_t{1} << 16;
  piece_bytes = std::max<std::uint64_t>(piece_bytes, 1 << 18);
  const Schema& given = batches.schema();
  const Fitting fitting(given, schema, Fit::table);
  while (const std::optional<Batch> batch = batches.next()) {
    for (std::size_t begin = 0, rows = 0; begin < batch->num_rows; begin += rows) {
      InterruptScope::poll();
      const Batch most = slice(*batch, given, begin, std::min(piece_rows, batch->num_rows - begin));
      rows = end_within(most, given, 0, piece_bytes, schema);
      visit(fitting.apply(slice(most, given, 0, rows)));
    }
  }
}

void write_data_files(const TableMetadata& table, BatchReader& batches, const DataOptions& options,
                      const Runtime& runtime, WrittenFiles& written, const DataFileHandler& on_file,
                      const RowsHandler& inspect) {
  const MemoryScope memory(runtime.memory);
  DataLayout layout(table, options, runtime);
  PartitionedWriter writer(layout, written, on_file);
  for_each_fitted(batches, layout.schema, options.memory_bytes / 16, [&](const Batch& batch) {
    if (inspect) inspect(batch);
    writer.write(batch);
  });
  writer.close();
}

std::vector<ManifestFile> write_rows(const TableMetadata& table, BatchReader& batches,
                                     const DataOptions& options, const Runtime& runtime,
                                     std::optional<std::int64_t> snapshot_id, WrittenFiles& written,
                                     const RowsHandler& inspect) {
  RollingManifestWriter manifests =
      rolling_manifests(table, table.default_spec(), snapshot_id, written);
  write_data_files(
      table, batches, options, runtime, written, [&](const DataFile& file) { manifests.add(file); },
      inspect);
  return manifests.close();
}

Snapshot append_rows(TableState& table, const TableVersion& base, BatchReader& batches,
                     const DataOptions& data, const CommitOptions& options) {
  WrittenFiles written(base.store);
  return written.removed_on_failure([&] {
    PendingSnapshot pending{.id = random_id(), .options = options};
    pending.added = write_rows(*base.metadata, batches, data, table.cache->options().runtime,
                               pending.id, written);
    return commit_snapshot(table, pending, written);
  });
}

}  // namespace marquet::iceberg
