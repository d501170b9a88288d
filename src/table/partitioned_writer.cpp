#include "table/partitioned_writer.hpp"

#include <algorithm>
#include <list>
#include <optional>

#include "arrow/layout.hpp"
#include "arrow/names.hpp"
#include "arrow/weight.hpp"
#include "marquet/loop.hpp"
#include "sort/dictionaries.hpp"
#include "sort/keys.hpp"
#include "sort/sorter.hpp"

namespace marquet {

namespace {

/// The rows of this many partitions go straight to their files. The rest are grouped by sorting.
constexpr std::size_t most_open_files = 4;

/// A writer's estimate is a guess until it has compressed about this much, and leaves out the Bloom
/// filters of its open row group. Both matter to a file that is no larger.
constexpr std::uint64_t small_file_bytes = 8 << 20;

/// Writes the rows of one partition to as many files as they need. What it is given must outlive
/// it.
class RollingWriter {
 public:
  RollingWriter(const FilesPlan& plan, std::vector<Value> partition, WrittenFiles& written)
      : plan_(plan), partition_(std::move(partition)), written_(written) {}

  /// `batch` has the stored columns.
  void write(const Batch& batch) {
    if (batch.num_rows == 0) return;
    if (!writer_) {
      location_ = plan_.new_location(partition_);
      writer_.emplace(written_.create(location_), plan_.stored, plan_.options);
      plain_bytes_ = 0;
      ratio_ = 1;
    }
    // Halves are written until one cannot overshoot by much, even if it does not compress.
    const std::uint64_t target = plan_.file_bytes;
    const std::uint64_t room = target - std::min(target, expected_bytes());
    const std::uint64_t bytes = plain_size(batch);
    if (batch.num_rows > 1 && bytes > std::max(room, target / 32)) {
      const std::size_t half = batch.num_rows / 2;
      write(slice(batch, plan_.stored, 0, half));
      return write(slice(batch, plan_.stored, half, batch.num_rows - half));
    }
    writer_->write(batch);
    plain_bytes_ += bytes;
    if (expected_bytes() < target) return;
    writer_->flush_row_group();  // Which makes the estimate all but exact.
    const std::uint64_t measured = writer_->estimated_bytes();
    if (measured >= target - target / 10) return close();
    ratio_ = static_cast<double>(measured) /
             static_cast<double>(std::max<std::uint64_t>(plain_bytes_, 1));
  }

  /// Publishes the open file, if there is one.
  void close() {
    if (!writer_) return;
    const Metadata footer = writer_->close();
    writer_.reset();
    plan_.on_file(location_, partition_, footer);
  }

 private:
  /// A dictionary does not count whole, since halving the rows would not make it smaller.
  std::uint64_t plain_size(const Batch& batch) const {
    return weigh(batch, plan_.stored, 0, batch.num_rows);
  }

  std::uint64_t expected_bytes() const {
    const std::uint64_t estimate = writer_->estimated_bytes();
    if (plan_.file_bytes > small_file_bytes) return estimate;
    return std::max(estimate,
                    static_cast<std::uint64_t>(static_cast<double>(plain_bytes_) * ratio_));
  }

  const FilesPlan& plan_;
  std::vector<Value> partition_;
  WrittenFiles& written_;
  std::string location_;
  std::optional<Writer> writer_;
  std::uint64_t plain_bytes_ = 0;  // Of the rows in the open file.
  double ratio_ = 1;               // Of the file to its rows, when last measured.
};

/// Computes the partition of each row. The plan must outlive it.
class Partitioner {
 public:
  explicit Partitioner(const FilesPlan& plan) : plan_(plan) {}

  std::vector<Value> partition_at(const Batch& batch, std::size_t row) const {
    std::vector<Value> partition;
    for (const PartitionSource& source : plan_.partition) {
      partition.push_back(value_of(source, batch, row));
    }
    return partition;
  }

  /// Each row's partition as a key, as binary.
  Array keys(const Batch& batch) const {
    BufferBuilder offsets;
    offsets.append_value<std::int32_t>(0);
    std::string bytes;
    for (std::size_t row = 0; row < batch.num_rows; ++row) {
      for (const PartitionSource& source : plan_.partition) {
        sorting::append_key(bytes, value_of(source, batch, row));
      }
      offsets.append_value(checked_offset(bytes.size()));
    }
    return {.length = batch.num_rows,
            .offsets = offsets.finish(),
            .values = Buffer::from_string(std::move(bytes))};
  }

 private:
  Value value_of(const PartitionSource& source, const Batch& batch, std::size_t row) const {
    const Array* array = nullptr;
    const DataType* type = nullptr;
    for (const std::size_t index : source.path) {
      type = &(array == nullptr ? plan_.schema.fields : type->children)[index].type;
      array = array == nullptr ? &batch.columns[index] : &array->children[index];
      if (array->is_null(row)) return {};
    }
    if (array == nullptr) return {};
    Value value = value_at(*array, *type, row);
    return source.transform ? source.transform(value) : value;
  }

  const FilesPlan& plan_;
};

/// Sends each row to the files of its partition, within a fixed amount of memory.
class PartitionedWriter {
 public:
  PartitionedWriter(FilesPlan& plan, WrittenFiles& written)
      : plan_(plan),
        written_(written),
        partitioner_(plan),
        stored_(plan.schema.fields, plan.stored.fields),
        keyed_schema_(plan.schema),
        dictionaries_(plan.schema),
        memory_bytes_(plan.options.memory_bytes) {
    std::string key_name = "partition";
    while (keyed_schema_.find(key_name)) key_name += '_';
    keyed_schema_.fields.push_back({key_name, {.id = TypeId::binary}, false});
    std::vector<SortKey> order;
    if (!plan.options.presorted) order = plan.options.sort_by;
    plan.options.presorted = !plan.options.sort_by.empty();
    open_limit_ = order.empty() ? most_open_files : 0;
    if (!plan.partition.empty() || order.empty()) order.insert(order.begin(), {key_name});
    sorter_.emplace(keyed_schema_, std::move(order), memory_bytes_ / 2, plan.options.runtime);
    if (!plan.partition.empty()) give_each_file(memory_bytes_ / 2 / most_open_files);
  }

  void write(Batch batch) {
    if (plan_.partition.empty() && open_limit_ != 0)
      return find_open("", batch, 0)->writer.write(batch);
    const Array keys = partitioner_.keys(batch);
    std::vector<std::uint32_t> others;
    for (std::uint32_t row = 0; row < batch.num_rows; ++row) {
      Open* open = find_open(keys.bytes_at(row), batch, row);
      (open == nullptr ? others : open->rows).push_back(row);
    }
    const Batch stored = stored_columns(batch);
    for (Open& open : open_)
      open.writer.write(pick(stored, plan_.stored, std::exchange(open.rows, {})));
    dictionaries_.note(batch);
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
    RollingWriter writer;
    std::vector<std::uint32_t> rows;
  };

  void give_each_file(std::uint64_t memory_bytes) {
    constexpr std::uint64_t least_for_a_writer = 1 << 20;
    plan_.options.memory_bytes = std::max(memory_bytes, least_for_a_writer);
  }

  static Batch pick(const Batch& batch, const Schema& schema,
                    const std::vector<std::uint32_t>& rows) {
    if (rows.empty()) return {};
    const bool is_run = rows.back() - rows.front() + 1 == rows.size();
    return is_run ? slice(batch, schema, rows.front(), rows.size()) : take(batch, schema, rows);
  }

  Batch stored_columns(const Batch& batch) const {
    Batch stored{.num_rows = batch.num_rows};
    for (const std::optional<std::size_t>& place : stored_.sources) {
      stored.columns.push_back(batch.columns[place.value()]);
    }
    return stored;
  }

  /// The writer for the partition of `row`, unless that would be one too many.
  Open* find_open(std::string_view key, const Batch& batch, std::size_t row) {
    for (Open& open : open_) {
      if (open.key == key) return &open;
    }
    if (open_.size() == open_limit_) return nullptr;
    open_.push_back({std::string(key), {plan_, partitioner_.partition_at(batch, row), written_}});
    return &open_.back();
  }

  void write_sorted(Batch batch) {
    const Array keys = std::move(batch.columns.back());
    batch.columns.pop_back();
    dictionaries_.restore(batch);
    const Batch stored = stored_columns(batch);
    for (std::size_t begin = 0, end = 0; begin < batch.num_rows; begin = end) {
      const std::string_view key = keys.bytes_at(begin);
      while (end < batch.num_rows && keys.bytes_at(end) == key) ++end;
      if (!open_.empty() && open_.front().key != key) close_open();
      find_open(key, batch, begin)->writer.write(slice(stored, plan_.stored, begin, end - begin));
      InterruptScope::poll();
    }
  }

  void close_open() {
    for (; !open_.empty(); open_.pop_front()) open_.front().writer.close();
  }

  FilesPlan& plan_;
  WrittenFiles& written_;
  const Partitioner partitioner_;
  const FieldPairs stored_;
  Schema keyed_schema_;  // The rows' columns, then the partition's key.
  KeptDictionaries dictionaries_;
  const std::uint64_t memory_bytes_;
  std::size_t open_limit_ = 0;
  std::list<Open> open_;
  std::optional<Sorter> sorter_;
};

}  // namespace

void for_each_fitted(BatchReader& batches, const Schema& schema, std::uint64_t piece_bytes,
                     const RowsHandler& visit, Fit demand) {
  // What is made from a huge batch is made a piece at a time.
  constexpr std::size_t piece_rows = std::size_t{1} << 16;
  piece_bytes = std::max<std::uint64_t>(piece_bytes, 1 << 18);
  const Schema& given = batches.schema();
  const Fitting fitting(given, schema, demand);
  while (const std::optional<Batch> batch = batches.next()) {
    for (std::size_t begin = 0, rows = 0; begin < batch->num_rows; begin += rows) {
      InterruptScope::poll();
      const Batch most = slice(*batch, given, begin, std::min(piece_rows, batch->num_rows - begin));
      rows = end_within(most, given, 0, piece_bytes, schema);
      visit(fitting.apply(slice(most, given, 0, rows)));
    }
  }
}

void write_partitioned(BatchReader& batches, Fit demand, FilesPlan plan, WrittenFiles& written,
                       const RowsHandler& inspect) {
  const MemoryScope memory(plan.options.runtime.memory);
  const std::uint64_t piece_bytes = plan.options.memory_bytes / 16;
  PartitionedWriter writer(plan, written);
  const auto write = [&](const Batch& batch) {
    if (inspect) inspect(batch);
    writer.write(batch);
  };
  for_each_fitted(batches, plan.schema, piece_bytes, write, demand);
  writer.close();
}

}  // namespace marquet
