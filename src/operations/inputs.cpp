#include "operations/inputs.hpp"

#include <algorithm>

#include "arrow/names.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "filter/relax.hpp"
#include "format/keys/footer_keys.hpp"
#include "iceberg/metadata/types.hpp"
#include "operations/input_columns.hpp"
#include "scan/query.hpp"
#include "table/passing_rows.hpp"

namespace marquet {
namespace {

using text::ByteStream;

class WatchedBytes final : public ByteStream {
 public:
  WatchedBytes(std::unique_ptr<ByteStream> stream, std::function<void(std::uint64_t)> watcher)
      : stream_(std::move(stream)), watcher_(std::move(watcher)) {}

  Buffer next() override {
    Buffer bytes = stream_->next();
    watcher_(count_ += bytes.size());
    return bytes;
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  std::function<void(std::uint64_t)> watcher_;
  std::uint64_t count_ = 0;
};

/// Text is parsed as a table's types, so a struct must have its new fields before that. They take a
/// survey of their own, in which the nested columns are left to be inferred.
void add_new_struct_fields(const std::vector<text::RawInput>& texts, TextOptions& options) {
  std::vector<Field>& columns = options.table_schema.fields;
  TextOptions flat = options;
  flat.notice = nullptr;
  if (std::erase_if(flat.table_schema.fields, [](auto& field) { return field.type.is_nested(); }) ==
      0)
    return;
  const std::size_t count = columns.size();
  const auto survey =
      std::make_shared<text::TextTable>(texts, flat, text::TextTable::Extent::thorough);
  iceberg::add_missing_fields(columns, survey->schema().fields);
  columns.resize(count);
}

/// The same read without the columns that `wanted` lacks, which are then not fetched.
Scan with_columns_of(const Scan& scan, const Schema& wanted) {
  const Query& whole = *Scan::Plan::of(scan).query;
  Query query = whole.without_columns();
  FieldFinder finder(wanted.fields);
  for (std::size_t at = 0; at < whole.columns.size(); ++at) {
    if (!finder.position(whole.schema.fields[at].name)) continue;
    query.columns.push_back(whole.columns[at]);
    query.schema.fields.push_back(whole.schema.fields[at]);
  }
  return Scan(std::make_shared<Scan::Plan>(std::move(query)));
}

Batch rows_that_pass(const Filter& filter, const Batch& batch, const Schema& schema) {
  const Buffer passes = passing_rows(filter, batch);
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < batch.num_rows; ++row) {
    if (get_bit(passes.data(), row)) rows.push_back(row);
  }
  return take(batch, schema, rows);
}

}  // namespace

class InputSet::Reader final : public BatchReader {
 public:
  explicit Reader(std::shared_ptr<InputSet> inputs)
      : inputs_(std::move(inputs)), united_(inputs_->united_schema()), schema_(united_) {
    if (inputs_->options_.where.empty()) return;
    if (!std::ranges::all_of(inputs_->parts_, &Part::is_filtered))
      filter_ = Filter(inputs_->where_, united_);
    schema_.fields.resize(schema_.fields.size() - inputs_->tested_only_);
    schema_.metadata = derived_keys(united_, schema_.fields, RowChange::choice);
  }

  const Schema& schema() const override { return schema_; }

  std::optional<Batch> next() override {
    inputs_->has_begun_ = true;
    while (index_ < inputs_->parts_.size()) {
      std::optional<Batch> batch = next_of_part();
      if (!batch) {
        ++index_;
        rows_ = nullptr;
        part_rows_ = 0;
        continue;
      }
      if (!inputs_->parts_[index_].is_filtered && filter_.kind() != Filter::Kind::always) {
        batch = rows_that_pass(filter_, *batch, united_);
      }
      batch->columns.resize(schema_.fields.size());
      if (batch->num_rows != 0) return batch;
    }
    return std::nullopt;
  }

 private:
  std::optional<Batch> next_of_part() {
    const Part& part = inputs_->parts_[index_];
    if (!rows_) {
      rows_ = part.parquet ? with_columns_of(*part.parquet, united_).start()
                           : inputs_->text_->read(part.text_input);
      fitting_.emplace(rows_->schema(), united_, inputs_->options_);
    }
    std::optional<Batch> batch = rows_->next();
    if (!batch) return batch;
    inputs_->rows_ += static_cast<std::int64_t>(batch->num_rows);
    part_rows_ += static_cast<double>(batch->num_rows);
    if (part.parquet) inputs_->share_ = part_rows_ / static_cast<double>(part.rows);
    inputs_->report(index_);
    try {
      return fitting_->apply(std::move(*batch));
    } catch (const Error& error) {
      throw error.within(part.name);
    }
  }

  std::shared_ptr<InputSet> inputs_;
  const Schema united_;
  Schema schema_;  // Without the columns that are only tested.
  Filter filter_;
  std::size_t index_ = 0;
  std::unique_ptr<BatchReader> rows_;
  std::optional<InputFitting> fitting_;
  double part_rows_ = 0;
};

InputSet::InputSet(const std::vector<Input>& inputs, InputOptions options,
                   text::TextTable::Extent extent, Scan::Purpose purpose)
    : options_(std::move(options)), where_(Expression::parse(options_.where, options_.params)) {
  if (inputs.empty()) fail(ErrorKind::invalid_argument, "there is no input");
  if (options_.columns.items && options_.columns.items->empty()) {
    fail(ErrorKind::invalid_argument, "columns must name at least one");
  }
  const Runtime& runtime = options_.text.runtime;
  if (runtime.executor || runtime.memory != nullptr) options_.open.runtime = runtime;
  std::vector<text::RawInput> texts;
  Schema partition_types = options_.text.schema;
  for (const Field& field : options_.text.table_schema.fields)
    partition_types.fields.push_back(field);
  for (InputPart& opened : open_parts(inputs, options_.open, partition_types)) {
    const Part& part = parts_.emplace_back(Part{std::move(opened), texts.size(), total_bytes_});
    total_bytes_ += part.bytes.value_or(0);
    size_is_known_ &= part.bytes.has_value();
    if (!part.parquet) texts.push_back(watched(parts_.size() - 1));
  }
  hand_down_filter();
  if (parts_.size() != 1 || options_.columns.items) purpose = Scan::Purpose::merge;
  for (Part& part : parts_) {
    if (part.parquet) part.parquet = part.parquet->with_pandas_index(purpose);
  }
  if (texts.empty()) {
    add_tested_columns();
    return;
  }
  TextOptions text_options = options_.text;
  text_options.allow_missing_columns |= texts.size() != parts_.size();
  if (options_.evolve && std::ranges::all_of(texts, &text::RawInput::repeatable))
    add_new_struct_fields(texts, text_options);
  text_ = std::make_shared<text::TextTable>(std::move(texts), std::move(text_options), extent);
  // A key that the filter tests may come only late in the text.
  if (!options_.where.empty() && options_.columns.items && may_have_more_columns()) {
    if (!attempt([&] { return Filter(where_, text_->schema()); }).ok()) text_->widen();
  }
  add_tested_columns();
}

/// Parquet is filtered by its own scan, which skips pages. That is unless its columns are to get
/// other types first, or it lacks one that another input may have.
void InputSet::hand_down_filter() {
  if (options_.where.empty() || !options_.text.schema.fields.empty()) return;
  for (Part& part : parts_) {
    if (!part.parquet) continue;
    const Query& whole = *Scan::Plan::of(*part.parquet).query;
    ReadOptions options = whole.options;
    options.where = where_;
    Result<Query> filtered = attempt([&] { return Query(whole.dataset, options); });
    part.is_filtered = filtered.ok();
    if (filtered.ok())
      part.parquet = Scan(std::make_shared<Scan::Plan>(std::move(filtered).value()));
  }
}

void InputSet::add_tested_columns() {
  if (!options_.columns.items || std::ranges::all_of(parts_, &Part::is_filtered)) return;
  std::vector<std::string>& names = *options_.columns.items;
  const Schema of_text = text_ ? text_->schema() : Schema();
  const auto exists = [&](const std::string& name) {
    return std::ranges::any_of(parts_, [&](const Part& part) {
      return FieldFinder((part.parquet ? part.parquet->schema() : of_text).fields)
          .position(name)
          .has_value();
    });
  };
  replace_conditions(where_, [&](const ColumnCondition& condition) {
    const std::string whole = dotted(condition.column);
    const std::string& name = exists(whole) ? whole : condition.column.front();
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
      ++tested_only_;
    }
    return Expression();
  });
}

std::optional<File> InputSet::lone_file() const {
  if (parts_.size() != 1 || !parts_.front().parquet || !options_.text.schema.fields.empty())
    return std::nullopt;
  return Scan::Plan::of(*parts_.front().parquet).query->dataset->single_file;
}

std::string InputSet::name() const {
  const std::string& first = parts_.front().name;
  return parts_.size() == 1 ? first : fmt::format("{} and {} more", first, parts_.size() - 1);
}

/// The text of a part, with its progress reported.
text::RawInput InputSet::watched(std::size_t index) {
  const auto watcher = [this, index](std::uint64_t count) {
    const auto size =
        static_cast<double>(std::max<std::uint64_t>(1, parts_[index].bytes.value_or(0)));
    share_ = static_cast<double>(count) / size;
    if (rows_ == 0) report(index);
  };
  text::RawInput input = std::move(parts_[index].text);
  input.open = [open = std::move(input.open), watcher] {
    return std::make_unique<WatchedBytes>(open(), watcher);
  };
  return input;
}

Schema InputSet::united_schema() {
  std::vector<InputSchema> schemas;
  const Schema of_text = text_ ? text_->schema() : Schema();
  for (const Part& part : parts_) {
    schemas.push_back({part.name, part.parquet ? &part.parquet->schema() : &of_text, part.files});
  }
  return unite_inputs(schemas, options_, [&](const std::string& notice) {
    if (options_.text.notice && told_.insert(notice).second) options_.text.notice(notice);
  });
}

void InputSet::report(std::size_t index) const {
  if (!options_.progress) return;
  Progress progress{.rows = rows_};
  if (size_is_known_ && total_bytes_ != 0) {
    const Part& part = parts_[index];
    progress.fraction = (part.bytes_before + std::min(share_, 1.0) * *part.bytes) / total_bytes_;
  }
  options_.progress(progress);
}

std::unique_ptr<BatchReader> InputSet::read() {
  return std::make_unique<Reader>(shared_from_this());
}

bool InputSet::widen() {
  rows_ = 0;
  return text_ && text_->widen();
}

}  // namespace marquet
