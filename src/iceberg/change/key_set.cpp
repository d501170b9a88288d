#include "iceberg/change/key_set.hpp"

#include <algorithm>
#include <unordered_map>

#include "arrow/layout.hpp"
#include "arrow/value_kinds.hpp"
#include "base/checked.hpp"
#include "base/fail.hpp"
#include "marquet/loop.hpp"
#include "sort/keys.hpp"

namespace marquet::iceberg {
namespace {

/// About what a key takes in a hash table, and a value in a filter, beyond their own bytes.
constexpr std::uint64_t bytes_a_key = 64;
constexpr std::uint64_t bytes_a_literal = 256;

/// The values that one column has in one part.
class KeyValuesSeen {
 public:
  /// `allowance` is what all lists together may still take.
  void add(Value value, std::uint64_t& allowance) {
    if (value.is_null() || is_nan(value)) {
      (value.is_null() ? has_null_ : has_nan_) = true;
      return;
    }
    if (!low_ || compare(value, *low_) < 0) low_ = value;
    if (!high_ || compare(value, *high_) > 0) high_ = value;
    if (!listed_ || (!listed_->empty() && listed_->back() == value)) return;
    const std::string* text = bytes_of(value);
    const std::uint64_t bytes = bytes_a_literal + (text == nullptr ? 0 : 4 * text->size());
    if (bytes > allowance) return listed_.reset();
    allowance -= bytes;
    listed_->push_back(std::move(value));
  }

  Expression test_of(const Column& column) {
    std::optional<Expression> test;
    const auto allow = [&](const Expression& more) { test = test ? *test || more : more; };
    if (low_) allow(listed_ ? column.in(std::move(*listed_)) : column.between(*low_, *high_));
    if (has_null_) allow(column.is_null());
    if (has_nan_) allow(column.is_nan());
    return *test;
  }

 private:
  std::optional<std::vector<Value>> listed_{std::in_place};
  std::optional<Value> low_;
  std::optional<Value> high_;
  bool has_null_ = false;
  bool has_nan_ = false;
};

}  // namespace

KeySet::KeySet(const Schema& table, std::vector<std::string> columns, std::uint64_t memory_bytes,
               const Runtime& runtime)
    : columns_(std::move(columns)), memory_bytes_(memory_bytes) {
  for (const std::string& name : columns_) {
    const DataType& type = table.at(paths_.emplace_back(table.resolve(name))).type;
    if (type.is_nested())
      fail(ErrorKind::invalid_argument, "column {} is nested, so it cannot be a key", quote(name));
    schema_.fields.push_back({std::to_string(order_.size()), type});
    order_.push_back({schema_.fields.back().name});
  }
  sorter_.emplace(schema_, order_, memory_bytes / 2, runtime);
}

void KeySet::add(const Batch& rows) {
  Batch keys{rows.num_rows};
  for (std::size_t at = 0; at < paths_.size(); ++at)
    keys.columns.push_back(column_at(rows, paths_[at], schema_.fields[at].type));
  sorter_->add(keys);
}

void KeySet::close() {
  const sorting::KeyEncoder encoder(schema_, order_);
  const std::unique_ptr<BatchReader> sorted = sorter_->finish();
  sorter_.reset();
  std::vector<KeyValuesSeen> seen(columns_.size());
  std::uint64_t allowance = memory_bytes_ / 2;
  std::uint64_t part_bytes = 0;
  const auto end_part = [&] {
    Expression filter = seen[0].test_of(Column(columns_[0]));
    for (std::size_t at = 1; at < seen.size(); ++at)
      filter = filter && seen[at].test_of(Column(columns_[at]));
    parts_.push_back({filter, file_ ? file_->size() : 0, last_part_.size()});
    seen.assign(columns_.size(), {});
    part_bytes = 0;
  };
  std::string previous;
  while (const std::optional<Batch> batch = sorted->next()) {
    InterruptScope::poll();
    const sorting::KeyBytes keys = encoder.encode(*batch);
    for (std::size_t row = 0; row < batch->num_rows; ++row) {
      if (keys[row] == previous) refuse_twin(*batch, row);
      previous = keys[row];
      if (part_bytes > memory_bytes_ / 2) {
        end_part();
        if (!file_) file_.emplace();
        file_->append(as_bytes(std::exchange(last_part_, {})));
      }
      const auto length = checked_cast<std::uint32_t>(previous.size(), "the length of a key");
      last_part_.append(reinterpret_cast<const char*>(&length), sizeof length).append(previous);
      part_bytes += bytes_a_key + length;
      for (std::size_t at = 0; at < seen.size(); ++at)
        seen[at].add(value_at(batch->columns[at], schema_.fields[at].type, row), allowance);
    }
  }
  if (part_bytes != 0) end_part();
}

void KeySet::refuse_twin(const Batch& keys, std::size_t row) const {
  std::string key;
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    const DataType& type = schema_.fields[at].type;
    key += fmt::format("{}{} = {}", at == 0 ? "" : ", ", printable(columns_[at]),
                       quote(to_string(value_at(keys.columns[at], type, row), type)));
  }
  fail(ErrorKind::invalid_argument, "the input has a key twice: {} (keep one row of each key)",
       key);
}

Expression KeySet::filter() const {
  Expression any = parts_.empty() ? !Expression() : parts_.front().filter;
  for (std::size_t at = 1; at < parts_.size(); ++at) any = any || parts_[at].filter;
  return any;
}

std::int64_t KeySet::for_each_part(
    const std::function<void(const Expression&, const Match&)>& search) const {
  const sorting::KeyEncoder encoder(schema_, order_);
  std::int64_t matched = 0;
  for (const Part& part : parts_) {
    const bool is_last = &part == &parts_.back();
    const Buffer stored = is_last ? Buffer() : file_->read(part.offset, part.length);
    std::unordered_map<std::string_view, bool> was_matched;
    for (std::string_view rest = is_last ? last_part_ : stored.text(); !rest.empty();) {
      const auto length = load<std::uint32_t>(rest.data());
      was_matched.emplace(rest.substr(sizeof length, length), false);
      rest.remove_prefix(sizeof length + length);
    }
    search(part.filter, [&](const Batch& batch) {
      const sorting::KeyBytes keys = encoder.encode(batch);
      std::vector<std::uint32_t> rows;
      for (std::uint32_t row = 0; row < batch.num_rows; ++row) {
        const auto found = was_matched.find(keys[row]);
        if (found == was_matched.end()) continue;
        rows.push_back(row);
        if (!std::exchange(found->second, true)) ++matched;
      }
      return rows;
    });
  }
  return matched;
}

}  // namespace marquet::iceberg
