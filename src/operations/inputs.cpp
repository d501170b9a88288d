#include "operations/inputs.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "iceberg/metadata/types.hpp"
#include "operations/input_columns.hpp"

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

}  // namespace

class InputSet::Reader final : public BatchReader {
 public:
  explicit Reader(std::shared_ptr<InputSet> inputs)
      : inputs_(std::move(inputs)), schema_(inputs_->united_schema()) {}

  const Schema& schema() const override { return schema_; }

  std::optional<Batch> next() override {
    inputs_->has_begun_ = true;
    for (; index_ < inputs_->parts_.size(); ++index_, rows_ = nullptr, part_rows_ = 0) {
      const Part& part = inputs_->parts_[index_];
      if (!rows_) {
        rows_ = part.parquet ? part.parquet->start() : inputs_->text_->read(part.text_input);
        fitting_.emplace(rows_->schema(), schema_, inputs_->options_);
      }
      std::optional<Batch> batch = rows_->next();
      if (!batch) continue;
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
    return std::nullopt;
  }

 private:
  std::shared_ptr<InputSet> inputs_;
  Schema schema_;
  std::size_t index_ = 0;
  std::unique_ptr<BatchReader> rows_;
  std::optional<InputFitting> fitting_;
  double part_rows_ = 0;
};

InputSet::InputSet(const std::vector<Input>& inputs, InputOptions options,
                   text::TextTable::Extent extent, Scan::Purpose purpose)
    : options_(std::move(options)) {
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
  if (parts_.size() != 1 || options_.columns.items) purpose = Scan::Purpose::merge;
  for (Part& part : parts_) {
    if (part.parquet) part.parquet = part.parquet->with_pandas_index(purpose);
  }
  if (texts.empty()) return;
  TextOptions text_options = options_.text;
  text_options.allow_missing_columns |= texts.size() != parts_.size();
  if (options_.evolve && std::ranges::all_of(texts, &text::RawInput::repeatable))
    add_new_struct_fields(texts, text_options);
  text_ = std::make_shared<text::TextTable>(std::move(texts), std::move(text_options), extent);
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
