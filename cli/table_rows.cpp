#include "table_rows.hpp"

namespace marquet::cli {
namespace {

using namespace iceberg;

class Rows {
 public:
  explicit Rows(std::string_view schema) : schema_(parse_schema(schema)) {
    for (const Field& field : schema_.fields) columns_.emplace_back(field.type);
  }

  void add(std::initializer_list<Value> row) {
    auto column = columns_.begin();
    for (const Value& value : row) (column++)->append(value);
  }

  std::unique_ptr<BatchReader> finish() {
    Batch batch{columns_[0].length()};
    for (ArrayBuilder& column : columns_) batch.columns.push_back(column.finish());
    return read_batches(schema_, {std::move(batch)});
  }

 private:
  Schema schema_;
  std::vector<ArrayBuilder> columns_;
};

Value or_null(std::optional<std::int64_t> number) { return number ? Value(*number) : Value(); }

Value summary_of(const Snapshot& snapshot, const char* key) {
  const auto found = snapshot.summary.find(key);
  return found == snapshot.summary.end() ? Value() : Value(found->second);
}

}  // namespace

std::unique_ptr<BatchReader> file_rows(const Table& table, const Expression& where,
                                       std::optional<std::int64_t> snapshot_id) {
  constexpr const char* contents[] = {"data", "position_deletes", "equality_deletes"};
  Rows rows(
      "path string, content string, partition string, rows int64, bytes int64, sequence_number "
      "int64");
  const auto add = [&](const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    std::string partition;
    for (const Value& value : file.partition) {
      partition += (&value == file.partition.data() ? "" : ", ") + to_string(value);
    }
    rows.add({file.path, contents[static_cast<std::size_t>(file.content)], partition,
              file.record_count, file.file_bytes, or_null(entry.sequence_number)});
  };
  table.for_each_file(add, where, snapshot_id);
  return rows.finish();
}

std::unique_ptr<BatchReader> history_rows(const TableMetadata& table) {
  Rows rows(
      "snapshot_id int64, parent_id int64, committed_at timestamp(ms, UTC), operation string, "
      "added_rows int64, total_rows int64, is_current boolean");
  for (const Snapshot& snapshot : table.snapshots) {
    rows.add({snapshot.id, or_null(snapshot.parent_id),
              Timestamp{snapshot.timestamp_ms, TimeUnit::milli, true},
              summary_of(snapshot, "operation"), summary_of(snapshot, "added-records"),
              summary_of(snapshot, "total-records"), snapshot.id == table.current_snapshot_id});
  }
  return rows.finish();
}

std::unique_ptr<BatchReader> name_rows(const std::vector<TableName>& names) {
  Rows rows("table string");
  for (const TableName& name : names) rows.add({to_string(name)});
  return rows.finish();
}

}  // namespace marquet::cli
