#include <algorithm>
#include <numeric>

#include "arrow/c_data/c_format.hpp"
#include "arrow/c_data/c_owner.hpp"
#include "arrow/c_data/foreign_rows.hpp"
#include "arrow/c_data/import.hpp"
#include "arrow/calendar.hpp"
#include "arrow/copying.hpp"
#include "arrow/integers.hpp"
#include "arrow/iso8601.hpp"
#include "arrow/layout.hpp"
#include "arrow/select.hpp"
#include "arrow/weight.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

Array import_array(const ForeignRows& rows, const ForeignType& foreign);

Buffer days_from_millis(const Array& array) {
  constexpr std::int64_t millis_per_day = seconds_per_day * 1000;
  BufferBuilder days;
  for (std::size_t row = 0; row < array.length; ++row) {
    const std::int64_t millis = array.is_null(row) ? 0 : array.values.as<std::int64_t>()[row];
    if (millis % millis_per_day != 0 || !std::in_range<std::int32_t>(millis / millis_per_day)) {
      fail(ErrorKind::invalid_argument, "the date64 value {} is no whole day in range", millis);
    }
    days.append_value(static_cast<std::int32_t>(millis / millis_per_day));
  }
  return days.finish();
}

Buffer full_intervals(const Array& array, Form form) {
  BufferBuilder intervals;
  const auto* parts = array.values.as<std::int32_t>();
  for (std::size_t row = 0; row < array.length; ++row) {
    intervals.append_value(
        form == Form::months
            ? MonthsDaysNanos{.months = parts[row]}
            : MonthsDaysNanos{.days = parts[2 * row],
                              .nanoseconds = parts[2 * row + 1] * nanos_per_unit(TimeUnit::milli)});
  }
  return intervals.finish();
}

std::optional<Buffer> native_values(const Array& array, const ForeignType& foreign) {
  switch (foreign.form) {
    case Form::seconds: {
      const TypeId id = foreign.width == 4 ? TypeId::int32 : TypeId::int64;
      return convert_integers({array.values.data(), id, array.length, validity_of(array)}, id,
                              1000);
    }
    case Form::date64: return days_from_millis(array);
    case Form::decimal: return resize_decimals(array, foreign.width, foreign.type.value_width());
    case Form::months:
    case Form::days_and_millis: return full_intervals(array, foreign.form);
    default: return array.values;
  }
}

void import_fixed(const ForeignRows& rows, const ForeignType& foreign, Array& array) {
  const TypeId id = foreign.type.id;
  const std::size_t widest = id == TypeId::decimal                              ? 16
                             : id == TypeId::fixed_binary || id == TypeId::uuid ? 1
                                                                                : 8;
  array.values = rows.items(1, foreign.width, std::clamp<std::size_t>(foreign.width, 1, widest));
  if (foreign.form != Form::native) rows.spend(array.length * foreign.type.value_width());
  auto values = native_values(array, foreign);
  if (!values) {
    fail(ErrorKind::invalid_argument, "a value is out of range for {}", to_string(foreign.type));
  }
  array.values = std::move(*values);
}

template <typename Offset>
Reach import_offsets_of(const ForeignRows& rows, Array& array) {
  array.offsets = rows.items(1, sizeof(Offset), sizeof(Offset), 1);
  const auto* from = array.offsets.as<Offset>();
  const bool is_shared = sizeof(Offset) == sizeof(std::int32_t) && from[0] == 0;
  if (!is_shared) rows.spend(array.length * sizeof(std::int32_t));
  // One pass, of only what the compiler can vectorise. A fault leaves the sign bit set.
  using Bits = std::make_unsigned_t<Offset>;
  const std::size_t length = array.length;
  const auto first = static_cast<Bits>(from[0]);
  Bits faults = first;
  const auto checked_end = [from, &faults](std::size_t row) {
    const auto end = static_cast<Bits>(from[row + 1]);
    faults |= end | (end - static_cast<Bits>(from[row]));
    return end;
  };
  BufferBuilder offsets;
  if (is_shared) {
    for (std::size_t row = 0; row < length; ++row) checked_end(row);
  } else {
    offsets.resize((length + 1) * sizeof(std::int32_t));
    auto* __restrict to = offsets.as<std::uint32_t>();
    to[0] = 0;
    for (std::size_t row = 0; row < length; ++row) {
      to[row + 1] = static_cast<std::uint32_t>(checked_end(row) - first);
    }
  }
  if (static_cast<Offset>(faults) < 0) refuse_array("its offsets are negative or descend");
  const Reach reach{first, static_cast<std::size_t>(from[length] - from[0])};
  checked_offset(reach.length);
  if (!is_shared) array.offsets = offsets.finish();
  return reach;
}

// Gives `array` offsets that start at 0, and returns what they refer to.
Reach import_offsets(const ForeignRows& rows, const DataType& type, Array& array) {
  if (type.layout == Layout::large) return import_offsets_of<std::int64_t>(rows, array);
  if (type.layout != Layout::fixed_size) return import_offsets_of<std::int32_t>(rows, array);
  const auto width = static_cast<std::size_t>(type.width);
  checked_offset(array.length);
  checked_offset(array.length * width);
  rows.spend(array.length * sizeof(std::int32_t));
  BufferBuilder offsets((array.length + 1) * sizeof(std::int32_t));
  for (std::size_t i = 0; i <= array.length; ++i) {
    offsets.as<std::int32_t>()[i] = static_cast<std::int32_t>(i * width);
  }
  array.offsets = offsets.finish();
  return {rows.start() * width, array.length * width};
}

// Gives `array` offsets for values of the sizes given. Nulls take no room.
template <typename SizeOf>
std::size_t offsets_from_sizes(const ForeignRows& rows, Array& array, SizeOf&& size_of) {
  rows.spend(array.length * sizeof(std::int32_t));
  BufferBuilder offsets((array.length + 1) * sizeof(std::int32_t));
  auto* to = offsets.as<std::int32_t>();
  std::uint64_t total = 0;
  to[0] = 0;
  for (std::size_t row = 0; row < array.length && total <= INT32_MAX; ++row) {
    const std::int64_t size = array.is_null(row) ? 0 : size_of(row);
    if (size < 0) refuse_array("a view has a negative size");
    total += static_cast<std::uint64_t>(size);
    to[row + 1] = static_cast<std::int32_t>(total);
  }
  array.offsets = offsets.finish();
  rows.spend(total);
  return static_cast<std::size_t>(checked_offset(total));
}

std::vector<Buffer> viewed_buffers(const ForeignRows& rows) {
  if (rows.buffer_count() < 3) refuse_array("a buffer is missing");
  const std::size_t count = rows.buffer_count() - 3;
  const Buffer sizes = rows.bytes(count + 2, 0, count * sizeof(std::int64_t), sizeof(std::int64_t));
  std::vector<Buffer> buffers;
  for (const std::int64_t size : std::span(sizes.as<std::int64_t>(), count)) {
    if (size < 0) refuse_array("a buffer has a negative size");
    buffers.push_back(rows.bytes(buffers.size() + 2, 0, static_cast<std::size_t>(size)));
  }
  return buffers;
}

void import_views(const ForeignRows& rows, Array& array) {
  const Buffer view_bytes = rows.items(1, sizeof(ByteView), alignof(ByteView));
  const auto* views = view_bytes.as<ByteView>();
  const std::vector<Buffer> buffers = viewed_buffers(rows);
  BufferBuilder values(
      offsets_from_sizes(rows, array, [=](std::size_t row) { return views[row].length; }));
  const auto* offsets = array.offsets.as<std::uint32_t>();
  for (std::size_t row = 0; row < array.length; ++row) {
    const std::size_t size = offsets[row + 1] - offsets[row];
    std::uint8_t* to = values.data() + offsets[row];
    if (size <= ByteView::inline_bytes) {
      std::memcpy(to, view_bytes.data() + row * sizeof(ByteView) + offsetof(ByteView, prefix),
                  ByteView::inline_bytes);
      continue;
    }
    const std::size_t buffer = static_cast<std::uint32_t>(views[row].buffer);
    const std::size_t begin = static_cast<std::uint32_t>(views[row].offset);
    if (buffer >= buffers.size() || begin + size > buffers[buffer].size()) {
      refuse_array("a view is outside its buffer");
    }
    copy_value(buffers[buffer], begin, size, to);
  }
  array.values = values.finish();
}

// For the copy of the values that `picks` name, where `slots` is not null.
void spend_on_picks(const ForeignRows& rows, const Array& values, const DataType& type,
                    const Array& slots, const std::uint32_t* picks) {
  if (shape_of(values, type) != Shape::bytes && !type.is_nested()) {
    return rows.spend(slots.length * width_of(values, type));
  }
  std::uint64_t bytes = slots.null_count * least_weight(type);
  for_each_valid_run(slots, 0, slots.length, [&](std::size_t begin, std::size_t end) {
    for (std::size_t stop = begin; begin < end; begin = stop) {
      while (stop < end && picks[stop] == picks[begin]) ++stop;
      bytes += (stop - begin) * weigh(values, type, picks[begin], picks[begin] + std::size_t{1});
    }
  });
  rows.spend(bytes);
}

// For views with much between them, which is then not imported.
Array import_scattered_items(const ForeignRows& child, const ForeignType& item, Integers starts,
                             const Array& list) {
  std::vector<Array> parts;
  for (std::size_t row = 0; row < list.length; ++row) {
    const std::size_t size = offset_at(list, row + 1) - offset_at(list, row);
    if (size == 0) continue;
    parts.push_back(import_array(child.part(static_cast<std::size_t>(starts[row]), size), item));
    child.spend(sizeof(Array) + weigh(parts.back(), item.type, 0, size));
  }
  return concatenate(parts, item.type);
}

void import_list_views(const ForeignRows& rows, const ForeignType& foreign, Array& array) {
  const bool large = foreign.type.layout == Layout::large;
  const Buffer start_bytes = rows.items(1, large ? 8 : 4, 1);
  const Buffer size_bytes = rows.items(2, large ? 8 : 4, 1);
  const Integers starts{start_bytes.data(), large ? TypeId::int64 : TypeId::int32};
  const Integers sizes{size_bytes.data(), starts.id};
  const std::size_t count = offsets_from_sizes(rows, array, [&](auto row) { return sizes[row]; });
  const auto* offsets = array.offsets.as<std::uint32_t>();
  const ForeignRows child = rows.child(0);
  std::size_t low = child.length();
  std::size_t high = 0;
  for (std::size_t row = 0; row < array.length; ++row) {
    if (offsets[row] == offsets[row + 1]) continue;
    if (starts[row] < 0) refuse_array("a view has a negative offset");
    low = std::min(low, static_cast<std::size_t>(starts[row]));
    high = std::max(high, static_cast<std::size_t>(starts[row]) + offsets[row + 1] - offsets[row]);
  }
  const ForeignRows viewed = child.part(low, count == 0 ? 0 : high - low);
  const ForeignType& item = foreign.children[0];
  if (viewed.length() / 4 > count) {
    array.children.push_back(import_scattered_items(child, item, starts, array));
    return;
  }
  checked_offset(viewed.length());
  rows.spend(count * sizeof(std::uint32_t));
  std::vector<std::uint32_t> items(count);
  for (std::size_t row = 0; row < array.length; ++row) {
    std::iota(items.begin() + offsets[row], items.begin() + offsets[row + 1],
              static_cast<std::uint32_t>(static_cast<std::size_t>(starts[row]) - low));
  }
  const Array values = import_array(viewed, item);
  spend_on_picks(rows, values, item.type, {.length = count}, items.data());
  array.children.push_back(take(values, item.type, items));
}

// Moves the nulls of `values` into `indices`.
Array with_values(const ForeignRows& rows, Array indices, std::shared_ptr<const Array> given,
                  const DataType& type) {
  if (!type.dictionary) {
    spend_on_picks(rows, *given, type, indices, indices.values.as<std::uint32_t>());
    return look_up(*given, type, indices);
  }
  if (given->null_count == 0 && !given->dictionary) {
    indices.dictionary = std::move(given);
    return indices;
  }
  Array values = without_dictionaries(*given, type);
  if (values.null_count != 0) {
    std::vector<std::uint32_t> ranks(values.length + 1);
    for (std::size_t i = 0; i < values.length; ++i)
      ranks[i + 1] = ranks[i] + (values.is_null(i) ? 0 : 1);
    const auto* from = indices.values.as<std::uint32_t>();
    BufferBuilder renumbered(indices.length * sizeof(std::uint32_t));
    set_validity(indices, make_bitmap(indices.length, [&](std::size_t row) {
                   const bool valid = !indices.is_null(row) && !values.is_null(from[row]);
                   renumbered.as<std::uint32_t>()[row] = valid ? ranks[from[row]] : 0;
                   return valid;
                 }));
    indices.values = renumbered.finish();
    values = select(values, type, values.validity.data());
  }
  indices.dictionary = std::make_shared<const Array>(std::move(values));
  return indices;
}

// For a dictionary that is too big for one array: takes only the part that the indices span.
Array with_spanned_values(Array indices, const ForeignRows& values, const ForeignType& foreign) {
  const auto* from = indices.values.as<std::uint32_t>();
  auto low = static_cast<std::uint32_t>(values.length());
  std::uint32_t end = 0;
  for (std::size_t row = 0; row < indices.length; ++row) {
    if (indices.is_null(row)) continue;
    low = std::min(low, from[row]);
    end = std::max(end, from[row] + 1);
  }
  BufferBuilder shifted(indices.length * sizeof(std::uint32_t));
  for (std::size_t row = 0; row < indices.length; ++row) {
    shifted.as<std::uint32_t>()[row] = from[row] - low;
  }
  indices.values = shifted.finish();
  const ForeignRows spanned = values.part(low, end == 0 ? 0 : end - low);
  return with_values(values, std::move(indices),
                     std::make_shared<const Array>(import_array(spanned, foreign.children[0])),
                     foreign.type);
}

// Null if it is too big for one array. Fewer rows would not make it smaller, so it has no budget.
std::shared_ptr<const Array> whole_dictionary(const ForeignRows& values,
                                              const ForeignType& foreign) {
  ForeignBatch& batch = values.batch();
  const auto known = batch.dictionaries.find(values.array());
  if (known != batch.dictionaries.end()) return known->second;
  const CopyBudget budget = std::exchange(batch.budget, {});
  Result<Array> whole = attempt([&] { return import_array(values, foreign); });
  batch.budget = budget;
  const bool is_too_big = !whole.ok() && whole.error().kind() == ErrorKind::limit_exceeded;
  return batch.dictionaries[values.array()] =
             is_too_big ? nullptr : std::make_shared<const Array>(std::move(whole).value());
}

Array import_dictionary(const ForeignRows& rows, const ForeignType& foreign) {
  Array indices = rows.nulls();
  const ForeignRows values = rows.dictionary();
  checked_offset(values.length());
  std::optional<Buffer> numbers = rows.items(1, foreign.width, foreign.width);
  if (foreign.width != sizeof(std::uint32_t) || indices.null_count != 0) {
    rows.spend(rows.length() * sizeof(std::uint32_t));
    numbers = convert_integers(
        {numbers->data(), foreign.index, rows.length(), validity_of(indices)}, TypeId::uint32);
  }
  std::uint32_t last = numbers ? 0 : UINT32_MAX;
  for (std::size_t row = 0; numbers && row < rows.length(); ++row) {
    last = std::max(last, numbers->as<std::uint32_t>()[row]);
  }
  if (last >= values.length() && indices.null_count < indices.length) {
    refuse_array("an index is outside the dictionary");
  }
  indices.values = std::move(*numbers);
  std::shared_ptr<const Array> whole = whole_dictionary(values, foreign.children[0]);
  if (!whole) return with_spanned_values(std::move(indices), values, foreign);
  return with_values(rows, std::move(indices), std::move(whole), foreign.type);
}

Array import_runs(const ForeignRows& rows, const ForeignType& foreign) {
  checked_offset(rows.length());
  const ForeignRows runs = rows.child(0);
  const Buffer end_bytes = runs.items(1, foreign.width, 1);
  const Integers ends{end_bytes.data(), foreign.index};
  const auto start = static_cast<std::int64_t>(rows.start());
  std::size_t first = 0;
  for (std::size_t after = runs.length(); first < after;) {
    const std::size_t middle = std::midpoint(first, after);
    if (ends[middle] <= start) {
      first = middle + 1;
    } else {
      after = middle;
    }
  }
  rows.spend(rows.length() * sizeof(std::uint32_t));
  std::vector<std::uint32_t> run_of_row;
  run_of_row.reserve(rows.length());
  std::uint32_t count = 0;
  for (; run_of_row.size() < rows.length(); ++count) {
    const std::int64_t end = first + count < runs.length() ? ends[first + count] : 0;
    if (std::cmp_less_equal(end, rows.start() + run_of_row.size())) {
      refuse_array("its run ends do not rise to its length");
    }
    run_of_row.resize(std::min(rows.length(), static_cast<std::size_t>(end - start)), count);
  }
  const Array values = import_array(rows.child(1).part(first, count), foreign.children[0]);
  spend_on_picks(rows, values, foreign.type, {.length = rows.length()}, run_of_row.data());
  return take(values, foreign.type, run_of_row);
}

void import_list(const ForeignRows& rows, const ForeignType& foreign, Array& array) {
  if (foreign.form == Form::list_view) return import_list_views(rows, foreign, array);
  const Reach reach = import_offsets(rows, foreign.type, array);
  const ForeignRows items = rows.child(0).part(reach.begin, reach.length);
  array.children.push_back(import_array(items, foreign.children[0]));
}

void import_bytes(const ForeignRows& rows, const DataType& type, Array& array) {
  if (type.layout == Layout::view) return import_views(rows, array);
  const Reach reach = import_offsets(rows, type, array);
  array.values = rows.bytes(2, reach.begin, reach.length);
}

Array import_field(const ForeignRows& parent, std::size_t index, const ForeignType& foreign) {
  return import_array(parent.child(index).part(parent.start(), parent.length()), foreign);
}

Array import_array(const ForeignRows& rows, const ForeignType& foreign) {
  const DataType& type = foreign.type;
  if (rows.length() == 0 || type.id == TypeId::null) return blanks(type, rows.length());
  if (foreign.form == Form::dictionary) return import_dictionary(rows, foreign);
  if (foreign.form == Form::run_ends) return import_runs(rows, foreign);
  Array array = rows.nulls();
  switch (shape_of(type)) {
    case Shape::bits: array.values = rows.bits(1); break;
    case Shape::fixed: import_fixed(rows, foreign, array); break;
    case Shape::bytes: import_bytes(rows, type, array); break;
    case Shape::list: import_list(rows, foreign, array); break;
    default:
      for (std::size_t i = 0; i < foreign.children.size(); ++i) {
        array.children.push_back(import_field(rows, i, foreign.children[i]));
      }
  }
  return array;
}

// Nothing if there are several rows, and they are too many for one array or for the budget.
std::optional<Batch> import_rows(const ForeignRows& rows, const ForeignSchema& foreign) {
  Batch batch{.num_rows = rows.length()};
  try {
    for (std::size_t i = 0; i < foreign.columns.size(); ++i) {
      batch.columns.push_back(import_field(rows, i, foreign.columns[i]));
    }
  } catch (const CopyBudget::Passed&) {
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::limit_exceeded && rows.length() > 1) return std::nullopt;
    throw error.at({.column = std::string(foreign.schema.fields[batch.columns.size()].name)});
  }
  return batch;
}

ForeignRows take_over(ArrowArray* array, ForeignBatch& batch) {
  const auto owner = std::make_shared<const Owned<ArrowArray>>(Owned(array));
  batch.owner = owner;
  return {&owner->value, batch};
}

}  // namespace

ForeignParts::ForeignParts(ArrowArray* array, const ForeignSchema& schema,
                           std::uint64_t most_copied)
    : schema_(&schema),
      most_copied_(most_copied),
      batch_(std::make_shared<ForeignBatch>()),
      rows_(take_over(array, *batch_)),
      step_(rows_.length()) {
  if (!std::cmp_equal(rows_.array()->n_children, schema.columns.size())) {
    refuse_array("it does not have the columns of its schema");
  }
  if (rows_.nulls().null_count != 0) refuse_array("a whole row is null");
}

Batch ForeignParts::next() {
  CopyBudget& budget = batch_->budget;
  for (;;) {
    const std::size_t count = std::min(step_, rows_.length() - given_);
    budget = {count > 1 ? most_copied_ : UINT64_MAX};
    std::optional<Batch> part = import_rows(rows_.part(given_, count), *schema_);
    // The next try aims below the limit, as rows differ. One that failed has not seen them all.
    const double scale =
        0.75 * static_cast<double>(most_copied_) / static_cast<double>(budget.spent + 1);
    step_ = std::max<std::size_t>(
        1, static_cast<std::size_t>(static_cast<double>(count) * std::min(scale, part ? 4 : 0.5)));
    if (!part) continue;
    has_begun_ = true;
    given_ += count;
    return std::move(*part);
  }
}

std::vector<Batch> import_batches(ArrowArray* array, const ArrowSchema& schema) {
  Owned owned(array);
  const ForeignSchema foreign = read_foreign_schema(schema);
  std::vector<Batch> batches;
  for (ForeignParts parts(&owned.value, foreign, UINT64_MAX); parts.has_next();) {
    batches.push_back(parts.next());
  }
  return batches;
}

}  // namespace marquet
