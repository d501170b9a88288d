#include "write/column/slice_encoder.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "arrow/weight.hpp"
#include "write/column/categories.hpp"

namespace marquet::writing {
namespace {

/// Less work than this is not worth a task of its own.
constexpr std::size_t least_task_bytes = std::size_t{128} << 10;

/// Finds the rows in the finest pages that any column of a slice will get.
class FinestPages {
 public:
  FinestPages(const Rows& rows, const WritePlan& plan)
      : slice_(rows), column_(plan.columns.begin()) {
    std::vector<const Array*> arrays(rows.pieces.size());
    for (std::size_t field = 0; field < plan.schema.fields.size(); ++field) {
      for (std::size_t i = 0; i < arrays.size(); ++i)
        arrays[i] = &rows.pieces[i].batch->columns[field];
      visit(plan.schema.fields[field].type, arrays);
    }
  }

  std::size_t rows() const { return rows_; }

 private:
  void visit(const DataType& type, std::span<const Array* const> arrays) {
    if (type.id != TypeId::structure) {
      std::uint64_t weight = 0;
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        weight += weigh(*arrays[i], type, slice_.pieces[i].begin, slice_.pieces[i].end);
      }
      return note(type, static_cast<double>(weight) / static_cast<double>(slice_.extent.rows));
    }
    std::vector<const Array*> children(arrays.size());
    for (std::size_t child = 0; child < type.children.size(); ++child) {
      for (std::size_t i = 0; i < arrays.size(); ++i) children[i] = &arrays[i]->children[child];
      visit(type.children[child].type, children);
    }
  }

  /// The leaves of a list each count as the whole of it.
  void note(const DataType& type, double row_bytes) {
    if (!type.is_nested()) rows_ = std::min(rows_, (column_++)->pages.rows_for(row_bytes));
    for (const Field& child : type.children) note(child.type, row_bytes);
  }

  const Rows& slice_;
  std::vector<LeafPlan>::const_iterator column_;
  std::size_t rows_ = SIZE_MAX;
};

/// Splits pages into runs that are each worth a task.
std::vector<std::span<const PageCut>> split_into_tasks(const SlicePart::Input& input) {
  std::vector<std::span<const PageCut>> runs;
  const PageCut* first = input.pages.data();
  for (const PageCut& page : input.pages) {
    const std::size_t bytes =
        input.data.values.part(first->begin.value, page.end.value).plain_bytes();
    const bool is_cheap = page.encoding == Encoding::rle_dictionary;
    if (bytes < least_task_bytes * (is_cheap ? 4 : 1) && &page != &input.pages.back()) continue;
    runs.emplace_back(first, &page + 1);
    first = &page + 1;
  }
  return runs;
}

}  // namespace

/// One column of one slice.
struct SliceEncoder::Step {
  Slice* slice = nullptr;
  std::uint64_t turn = 0;
  std::size_t fine_rows = 0;
  std::size_t column = 0;
  std::shared_ptr<SlicePart::Input> input;
};

struct SliceEncoder::Column {
  explicit Column(const LeafPlan& plan) : chooser(plan), categories(plan) {}

  // For whichever step has the turn.
  EncodingChooser chooser;
  Categories categories;

  std::mutex mutex;
  std::uint64_t turn = 0;
  std::map<std::uint64_t, Step> early;  ///< Steps that were shredded before their turn.
};

SliceEncoder::SliceEncoder(const WritePlan& plan, TaskScheduler& tasks)
    : plan_(plan), tasks_(tasks) {
  for (const LeafPlan& column : plan.columns) columns_.push_back(std::make_unique<Column>(column));
}

SliceEncoder::~SliceEncoder() = default;

void SliceEncoder::start(Slice& slice) {
  const std::size_t count = columns_.size();
  slice.parts.resize(count);
  const Step step{&slice, slices_started_++, FinestPages(slice.rows, plan_).rows()};
  const std::size_t each = least_task_bytes / (slice.rows.extent.weight / count + 1024) + 1;
  for (std::size_t first = 0; first < count; first += each) {
    tasks_.post(slice.tasks, [this, step, first, end = std::min(first + each, count)]() mutable {
      for (std::size_t column = first; column < end; ++column) {
        shred_column({step.slice, step.turn, step.fine_rows, column});
      }
    });
  }
}

Schema SliceEncoder::written_schema() const {
  Schema schema = plan_.schema;
  for (const std::unique_ptr<Column>& column : columns_) column->categories.widen_index(schema);
  return schema;
}

void SliceEncoder::shred_column(Step step) {
  step.input = std::make_shared<SlicePart::Input>();
  step.input->data = shred(step.slice->rows.pieces, plan_.schema, plan_.columns[step.column]);
  Column& column = *columns_[step.column];
  {
    const std::lock_guard lock(column.mutex);
    if (column.turn != step.turn) {
      column.early.emplace(step.turn, step);
      return;
    }
  }
  plan_in_turn(std::move(step));
}

void SliceEncoder::plan_in_turn(Step step) {
  Slice& slice = *step.slice;
  Column& column = *columns_[step.column];
  slice.parts[step.column].progress = slice.chunks[step.column].plan(
      *step.input, {slice.rows.pieces, step.fine_rows, slice.is_last}, column.chooser);
  column.categories.add(slice.chunks[step.column].planned_entries());
  if (slice.parts[step.column].progress.direct_encoding) {
    column.categories.add(step.input->data.values);
  }

  std::unique_lock lock(column.mutex);
  auto next = column.early.extract(++column.turn);
  lock.unlock();
  if (next) {
    TaskScheduler::Group& group = next.mapped().slice->tasks;
    tasks_.post_next(group, [this, waiting = std::move(next.mapped())] { plan_in_turn(waiting); });
  }
  encode(step);
}

void SliceEncoder::encode(const Step& step) {
  const std::vector<std::span<const PageCut>> runs = split_into_tasks(*step.input);
  std::vector<EncodedPages>& results = step.slice->parts[step.column].encoded;
  results.resize(runs.size());
  for (std::size_t i = runs.size(); i-- > 0;) {
    auto task = [input = step.input, pages = runs[i], result = &results[i],
                 column = &plan_.columns[step.column],
                 codec = step.slice->parts[step.column].progress.codec] {
      *result = encode_data_pages(input->data, input->indices, pages, *column, codec);
    };
    i == 0 ? task() : tasks_.post_next(step.slice->tasks, std::move(task));
  }
}

}  // namespace marquet::writing
