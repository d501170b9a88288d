#include <algorithm>
#include <limits>

#include "marquet/convert.hpp"
#include "sort/dictionaries.hpp"
#include "sort/sorter.hpp"

namespace marquet {
namespace {

class SortedRows final : public BatchReader {
 public:
  SortedRows(BatchReader& rows, const WriteOptions& options, std::uint64_t limit)
      : schema_(rows.schema()), left_(limit) {
    // A writer that takes the rows needs the other half.
    Sorter sorter(rows.schema(), options.sort_by, options.memory_bytes / 2, options.runtime);
    while (const std::optional<Batch> batch = left_ != 0 ? rows.next() : std::nullopt) {
      sorter.add(*batch);
      dictionaries_.note(*batch);
    }
    sorted_ = sorter.finish();
  }

  const Schema& schema() const override { return schema_; }

  std::optional<Batch> next() override {
    std::optional<Batch> batch = left_ != 0 ? sorted_->next() : std::nullopt;
    if (!batch) return batch;
    if (batch->num_rows > left_) batch = slice(*batch, schema(), 0, left_);
    left_ -= batch->num_rows;
    dictionaries_.restore(*batch);
    return batch;
  }

 private:
  const Schema schema_;
  KeptDictionaries dictionaries_{schema_};
  std::unique_ptr<BatchReader> sorted_;
  std::uint64_t left_;
};

}  // namespace

std::unique_ptr<BatchReader> sort_rows(BatchReader& rows, const WriteOptions& options,
                                       std::optional<std::int64_t> limit) {
  const std::int64_t most = limit.value_or(std::numeric_limits<std::int64_t>::max());
  return std::make_unique<SortedRows>(rows, options, std::max<std::int64_t>(most, 0));
}

}  // namespace marquet
