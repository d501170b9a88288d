#include "write/file/open_file.hpp"

#include "arrow/weight.hpp"

#include <algorithm>

namespace marquet::writing {
namespace {

/// Batches with less weight than this for each column are joined as they come.
constexpr std::uint64_t least_column_weight = 4096;

}  // namespace

OpenFile::OpenFile(const WritePlan& plan, const WriteOptions& options, Sink& sink)
    : plan_(plan), file_(plan, sink), row_groups_(plan, file_, options.runtime) {
  if (plan.row_group_by) changes_.emplace(plan.schema, plan.columns[*plan.row_group_by]);
  if (plan.sort_memory_bytes != 0) {
    sorter_.emplace(plan.schema, options.sort_by, plan.sort_memory_bytes, options.runtime);
  }
}

void OpenFile::add(Piece piece, bool may_be_alone) {
  if (sorter_) return add_to_sort(std::move(piece));
  // A batch may be mostly what its nulls hide, or entries of a dictionary that no row has.
  std::uint64_t bytes = 0;
  for (const Array& column : piece.batch->columns) bytes += column.byte_size();
  if (piece.is_borrowed && bytes / 2 > piece.weight) unweighed_bytes_ += bytes - piece.weight;

  // Copying less than a slice lets the caller go on while it is encoded.
  const bool copy = may_be_alone && piece.weight < plan_.slice_weight;
  if (changes_) {
    for (const std::size_t row : changes_->find(piece)) {
      Piece before = piece;
      before.end = piece.begin = row;
      before.weight = weigh(*piece.batch, plan_.schema, before.begin, row);
      piece.weight -= before.weight;
      if (before.begin != row) add_to_row_group(std::move(before), copy);
      row_groups_.seal();
    }
  }
  add_to_row_group(std::move(piece), copy);
  if (unweighed_bytes_ > plan_.slice_weight) release_borrowed();
}

void OpenFile::release_borrowed() {
  row_groups_.release_borrowed();
  unweighed_bytes_ = 0;
}

void OpenFile::add_to_row_group(Piece piece, bool copy) {
  const bool is_small =
      piece.weight < std::min(plan_.columns.size() * least_column_weight, plan_.slice_weight);
  row_groups_.add(std::move(piece), copy || is_small);
}

void OpenFile::add_to_sort(Piece piece) {
  weight_to_sort_ += piece.weight;
  if (piece.dictionaries) dictionaries_to_sort_ = piece.dictionaries;
  sorter_->add(slice(*piece.batch, plan_.schema, piece.begin, piece.end - piece.begin));
}

void OpenFile::add_sorted() {
  const std::unique_ptr<BatchReader> sorted = sorter_->finish();
  sorter_.reset();
  while (std::optional<Batch> batch = sorted->next()) {
    const std::size_t rows = batch->num_rows;
    if (rows == 0) continue;
    const std::uint64_t weight = weigh(*batch, plan_.schema, 0, rows);
    add({std::make_shared<const Batch>(std::move(*batch)), 0, rows, weight, dictionaries_to_sort_},
        false);
  }
}

void OpenFile::flush_row_group() {
  row_groups_.seal();
  row_groups_.drain();
}

std::uint64_t OpenFile::estimated_bytes() {
  return file_.estimated_bytes() + row_groups_.estimated_bytes(weight_to_sort_);
}

Metadata OpenFile::finish(const KeyValues& metadata) {
  if (sorter_) add_sorted();
  flush_row_group();
  return file_.finish(row_groups_.written_schema(), metadata);
}

}  // namespace marquet::writing
