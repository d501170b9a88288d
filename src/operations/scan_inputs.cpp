#include <algorithm>

#include "base/fail.hpp"
#include "dataset/stray_file.hpp"
#include "marquet/convert.hpp"
#include "operations/inputs.hpp"
#include "operations/spool.hpp"

namespace marquet {

namespace {

class SpoolSink final : public Sink {
 public:
  explicit SpoolSink(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}
  void write(Buffer bytes) override { spool_->append(bytes); }
  std::uint64_t tell() const override { return spool_->byte_length(); }
  void commit() override {}
  std::string name() const override { return "a temporary file"; }

 private:
  std::shared_ptr<Spool> spool_;
};

using RowsToTake = std::optional<std::vector<std::int64_t>>;

Scan scan_in_place(const std::vector<Input>& inputs, const ReadOptions& options, OpenOptions open,
                   const RowsToTake& rows) {
  std::vector<Location> locations;
  for (const Input& input : inputs) locations.push_back(std::get<Location>(input));
  if (!rows) return read_many(locations, options, open);
  open.one_shot = true;
  const Opened opened = open_any(locations, open);
  if (const auto* file = std::get_if<File>(&opened)) return file->take(*rows, options);
  return std::get<Listing>(opened).dataset().take(*rows, options);
}

bool names_column(const ReadOptions& options, std::string_view name) {
  return (options.columns.items && std::ranges::count(*options.columns.items, name) != 0) ||
         std::ranges::count(options.order_by, name, &SortKey::column) != 0;
}

Scan scan_through_copy(const std::vector<Input>& inputs, ReadOptions options,
                       const InputOptions& given, const RowsToTake& rows) {
  InputOptions input{.text = given.text, .open = given.open, .progress = given.progress};
  // Rows may be left out of the copy only if nothing counts on their numbers.
  const auto* where = std::get_if<std::string>(&options.where);
  const bool may_leave_out = where != nullptr && !rows && !options.rows.items &&
                             !options.row_groups.items && !names_column(options, "_row");
  if (may_leave_out) {
    input.where = *where;
    input.params = options.params;
  }
  const bool may_stop = may_leave_out && options.order_by.empty();
  const Spooled copy = spool_inputs(inputs, input, may_stop ? options.limit : std::nullopt);
  if (copy.is_copy && options.row_groups.items) {
    fail(ErrorKind::invalid_argument, "{}: only a file of Parquet has row groups",
         copy.file.name());
  }
  if (copy.parts > 1 && !copy.file.schema().find("_file") && names_column(options, "_file")) {
    fail(ErrorKind::invalid_argument, "_file is not known for several inputs of text");
  }
  if (copy.is_copy && may_leave_out) {
    options.where = std::string();
    options.params.clear();
  }
  return rows ? copy.file.take(*rows, options) : copy.file.read(options);
}

}  // namespace

Spooled spool_inputs(const std::vector<Input>& inputs, const InputOptions& options,
                     std::optional<std::int64_t> limit) {
  const auto opened = std::make_shared<InputSet>(inputs, options, text::TextTable::Extent::quick,
                                                 Scan::Purpose::copy);
  if (const std::optional<File> file = opened->lone_file()) return {*file, false};
  const std::shared_ptr<Spool> copy = write_or_widen(*opened, [&](BatchReader& rows) {
    auto spool = std::make_shared<Spool>();
    Writer writer(
        std::make_unique<SpoolSink>(spool), rows.schema(),
        {.compression = Codec::snappy, .memory_bytes = 64 << 20, .runtime = options.text.runtime});
    while (writer.num_rows() < limit.value_or(INT64_MAX)) {
      const std::optional<Batch> batch = rows.next();
      if (!batch) break;
      writer.write(*batch);
    }
    writer.close();
    return spool;
  });
  return {File::open(copy->source(opened->name()), {.runtime = options.text.runtime}), true,
          opened->size()};
}

Scan scan_inputs(const std::vector<Input>& inputs, const ReadOptions& options,
                 const InputOptions& input, const RowsToTake& rows_to_take) {
  const auto is_converted = [&](const Input& one) { return calls_for_conversion(one, input.text); };
  if (std::ranges::none_of(inputs, is_converted)) {
    Result<Scan> scan =
        attempt([&] { return scan_in_place(inputs, options, input.open, rows_to_take); });
    if (scan.ok() || !may_be_text(scan.error())) return std::move(scan).value();
  }
  return scan_through_copy(inputs, options, input, rows_to_take);
}

}  // namespace marquet
