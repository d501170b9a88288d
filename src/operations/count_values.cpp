// Counting values in bounded memory. Each batch is tallied alone, the partial counts are sorted by
// value and added up, and the sums are sorted by count. With few values the sorts have little to
// do.

#include <array>
#include <unordered_map>

#include "base/fail.hpp"
#include "marquet/convert.hpp"
#include "marquet/explore.hpp"
#include "sort/keys.hpp"
#include "sort/sorter.hpp"

namespace marquet {

namespace {

/// The distinct rows of a batch: the first of each, and how many there are.
struct Tally {
  std::vector<std::uint32_t> firsts;
  std::vector<std::int64_t> counts;

  void add(std::uint32_t row, std::size_t group, std::int64_t count = 1) {
    if (group == firsts.size()) {
      firsts.push_back(row);
      counts.push_back(0);
    }
    counts[group] += count;
  }

  Batch rows_of(const Batch& batch, const Schema& schema) const {
    Batch rows = without_dictionaries(take(batch, schema, firsts), schema);
    BufferBuilder values;
    for (const std::int64_t count : counts) values.append_value(count);
    rows.columns.push_back({.length = counts.size(), .values = values.finish()});
    return rows;
  }
};

/// Entries that repeat in the dictionary stay apart, until the partial counts are merged.
Tally tally_indices(const Array& column) {
  constexpr std::uint32_t unseen = UINT32_MAX;
  const std::size_t null_slot = column.dictionary->length;
  std::vector<std::uint32_t> groups(null_slot + 1, unseen);
  Tally tally;
  for (std::uint32_t row = 0; row < column.length; ++row) {
    std::uint32_t& group =
        groups[column.is_null(row) ? null_slot : column.values.as<std::uint32_t>()[row]];
    if (group == unseen) group = static_cast<std::uint32_t>(tally.firsts.size());
    tally.add(row, group);
  }
  return tally;
}

Tally tally_keys(const sorting::KeyBytes& keys, std::size_t rows) {
  std::unordered_map<std::string_view, std::size_t> groups;
  Tally tally;
  for (std::uint32_t row = 0; row < rows; ++row) {
    tally.add(row, groups.try_emplace(keys[row], groups.size()).first->second);
  }
  return tally;
}

/// Adds up the partial counts of equal values, which come sorted by value.
class MergedCounts final : public BatchReader {
 public:
  MergedCounts(std::unique_ptr<BatchReader> sorted, const Schema& values,
               const sorting::KeyEncoder& encoder)
      : sorted_(std::move(sorted)), values_(values), encoder_(encoder) {}

  const Schema& schema() const override { return sorted_->schema(); }

  std::optional<Batch> next() override {
    std::optional<Batch> batch = sorted_->next();
    if (!batch) return std::exchange(last_, std::nullopt);
    if (last_) batch = concatenate(std::array{*last_, *batch}, schema());
    const Array partial = std::move(batch->columns.back());
    batch->columns.pop_back();
    const sorting::KeyBytes keys = encoder_.encode(*batch);
    Tally tally;
    for (std::uint32_t row = 0; row < batch->num_rows; ++row) {
      const bool goes_on = row != 0 && keys[row] == keys[row - 1];
      tally.add(row, tally.firsts.size() - (goes_on ? 1 : 0),
                partial.values.as<std::int64_t>()[row]);
    }
    const Batch merged = tally.rows_of(*batch, values_);
    last_ = slice(merged, schema(), merged.num_rows - 1, 1);
    return slice(merged, schema(), 0, merged.num_rows - 1);
  }

 private:
  const std::unique_ptr<BatchReader> sorted_;
  const Schema& values_;
  const sorting::KeyEncoder& encoder_;
  std::optional<Batch> last_;  // Its value may go on in the next batch.
};

}  // namespace

std::unique_ptr<BatchReader> count_values(BatchReader& rows, const CountOptions& options) {
  const MemoryScope memory(options.runtime.memory);
  const Schema values{rows.schema().fields};
  std::vector<SortKey> order;
  for (const auto& field : values.fields) {
    if (field.type.is_nested() || field.type.id == TypeId::interval ||
        !field.type.annotation.empty()) {
      fail(ErrorKind::invalid_argument, "cannot count by {}, whose type is {}", quote(field.name),
           to_string(field.type));
    }
    order.push_back({field.name});
  }
  if (order.empty()) fail(ErrorKind::invalid_argument, "there is no column to count by");
  Schema counted = values;
  std::string count_name = "count";
  while (counted.find(count_name)) count_name += '_';
  counted.fields.push_back({count_name, {TypeId::int64}, false});
  for (Field& field : counted.fields) field.type.dictionary.reset();

  const sorting::KeyEncoder encoder(values, order);
  Sorter partial_counts(counted, order, options.memory_bytes / 2, options.runtime);
  while (const std::optional<Batch> batch = rows.next()) {
    const Array& first = batch->columns.front();
    const bool by_indices =
        order.size() == 1 && first.dictionary && first.dictionary->length <= first.length;
    const Tally tally =
        by_indices
            ? tally_indices(first)
            : tally_keys(encoder.encode(without_dictionaries(*batch, values)), batch->num_rows);
    partial_counts.add(tally.rows_of(*batch, values));
  }
  MergedCounts merged(partial_counts.finish(), values, encoder);
  return sort_rows(merged,
                   {.sort_by = {{count_name, true}},
                    .memory_bytes = options.memory_bytes,
                    .runtime = options.runtime},
                   options.limit);
}

}  // namespace marquet
