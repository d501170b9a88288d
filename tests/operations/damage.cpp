#include "operations/damage.hpp"

#include <atomic>
#include <cstdlib>
#include <random>

#include "format/thrift_reader.hpp"
#include "marquet/arrow.hpp"
#include "marquet/describe.hpp"
#include "marquet/verify.hpp"
#include "marquet/writer.hpp"

namespace marquet::test {
namespace {

constexpr std::int64_t sample_rows = 90;

Value sample_value(const DataType& type, std::int64_t number) {
  switch (type.id) {
    case TypeId::boolean: return number % 3 == 0;
    case TypeId::date: return Date{static_cast<std::int32_t>(number)};
    case TypeId::time: return Time{number * 1'000'000};
    case TypeId::timestamp: return Timestamp{number, type.unit, true};
    case TypeId::duration: return Duration{number, type.unit};
    case TypeId::uuid: return Bytes{std::string(16, static_cast<char>(number))};
    case TypeId::binary: return Bytes{std::string(static_cast<std::size_t>(number % 9), '\xFE')};
    case TypeId::string: return "é word " + std::to_string(number);
    default: return number;
  }
}

void append_sample(ArrayBuilder& builder, const Field& field, std::mt19937& random) {
  const DataType& type = field.type;
  if (type.id == TypeId::null || (field.nullable && random() % 5 == 0))
    return builder.append_null();
  if (!type.is_nested())
    return builder.append(sample_value(type, static_cast<std::int64_t>(random() % 20)));
  for (std::size_t child = 0; child < type.children.size(); ++child) {
    for (std::size_t left = type.id == TypeId::structure ? 1 : random() % 4; left > 0; --left) {
      append_sample(builder.child(child), type.children[child], random);
    }
  }
  builder.end_nested();
}

/// The first column is `id`, which counts the rows.
Buffer write_sample(const std::string& fields, const KeyValues& settings) {
  Schema schema = parse_schema("id int64 not null, " + fields);
  if (const auto path = schema.find("coded"))
    schema.fields[path->front()].type.dictionary.emplace();
  std::mt19937 random(1);
  Batch batch{.num_rows = sample_rows};
  for (const Field& field : schema.fields) {
    ArrayBuilder builder(field.type);
    for (std::int64_t row = 0; row < sample_rows; ++row) {
      field.name == "id" ? builder.append(row) : append_sample(builder, field, random);
    }
    batch.columns.push_back(builder.finish());
  }
  WriteOptions options{.compression = Codec::none, .row_group_rows = 60, .page_rows = 25};
  for (const auto& [name, value] : settings) options.set(name, value);
  const auto file = std::make_shared<Buffer>();
  Writer writer(memory_sink(file), schema, options);
  writer.write(batch);
  writer.close();
  return *file;
}

class CappedMemory final : public MemoryResource {
 public:
  void* allocate(std::size_t size) override {
    constexpr std::size_t cap = std::size_t{1} << 30;
    if (size > cap) return nullptr;
    if (used_.fetch_add(size) + size <= cap) return std::malloc(size);
    used_ -= size;
    return nullptr;
  }
  void deallocate(void* memory, std::size_t size) noexcept override {
    used_ -= size;
    std::free(memory);
  }

 private:
  std::atomic<std::size_t> used_ = 0;
};

/// Passes the rows through Arrow's interface and copies them, as a consumer would, so that the
/// sanitizers see an array that lies about its buffers.
void drain(const Scan& scan) {
  const auto reader = scan.start();
  while (const std::optional<Batch> batch = reader->next()) {
    constexpr std::size_t most_rows = 1000;
    const Batch part = slice(*batch, scan.schema(), 0, std::min(batch->num_rows, most_rows));
    const Batch parts[] = {part, part};
    ArrowArray exported;
    export_batch(concatenate(parts, scan.schema()), scan.schema(), &exported);
    exported.release(&exported);
  }
}

}  // namespace

std::vector<Buffer> sample_files() {
  const std::string mixed = "s string, f float64, l list<int32>";
  std::vector<Buffer> files{
      write_sample("s string, coded string, b boolean, small int8, n null, u uuid",
                   {{"keys", "s"}}),
      write_sample("h float16, d decimal(5, 2), w decimal(30, 2), x decimal(60, 0), day date, "
                   "t time(ms), at timestamp(ns, UTC), wait duration(s)",
                   {}),
      write_sample("l list<struct<a: int64, b: list<string>>>, m map<string, float32>, "
                   "t struct<x: boolean, y: struct<z: binary>>",
                   {}),
      write_sample("s string, t string, i int32, f float64, u uuid, b boolean",
                   {{"column_encoding.id", "delta_binary_packed"},
                    {"column_encoding.s", "delta_byte_array"},
                    {"column_encoding.t", "delta_length_byte_array"},
                    {"column_encoding.i", "delta_binary_packed"},
                    {"column_encoding.f", "byte_stream_split"},
                    {"column_encoding.u", "delta_byte_array"},
                    {"column_encoding.b", "rle"}}),
      write_sample(mixed, {{"column_encoding.id", "plain"},
                           {"column_encoding.s", "plain"},
                           {"column_encoding.f", "dictionary"}}),
  };
  for (const char* codec : {"snappy", "gzip", "brotli", "zstd", "lz4"}) {
    files.push_back(write_sample(mixed, {{"compression", codec}, {"keys", "s"}}));
  }
  return files;
}

std::string without_checksums(const Buffer& file) {
  std::string bytes(file.text());
  const Metadata metadata = File::open(memory_source(file)).metadata();
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    const ByteRange range = metadata.byte_range(group.ordinal);
    for (const Page& page : split_pages(file.slice(range.offset, range.length), range.offset,
                                        Codec::none, {}, Call())) {
      ThriftReader in(file.span().subspan(page.range.offset), "a page header");
      for (thrift::FieldHeader field; in.next(field); in.skip(field)) {
        // From a 32-bit to a 64-bit integer, which has the same bytes but is not the checksum.
        if (field.key() == thrift::i32(4)) ++bytes[page.range.offset + in.position() - 1];
      }
    }
  }
  return bytes;
}

MemoryResource& capped_memory() {
  static auto* const memory = new CappedMemory;
  return *memory;
}

Outcome exercise(const Buffer& file) {
  // A few bytes can rightly stand for billions of equal rows, and take as long to read.
  constexpr std::int64_t most_values = 100'000;
  const Runtime runtime{.memory = &capped_memory()};
  const MemoryScope scope(runtime.memory);
  Outcome outcome;
  const auto step = [&](const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      outcome.errors.push_back(error);
      return false;
    }
  };
  std::optional<File> opened;
  if (!step([&] { opened = File::open(memory_source(file), {.runtime = runtime}); }))
    return outcome;

  outcome.read_whole = step([&] { drain(opened->read({.limit = most_values})); });
  step([&] {
    drain(opened->read({.rows = {{3, 9}, {40, 41}, {58, 77}}, .strings = Strings::dictionary}));
  });
  for (const char* where : {"id = 31 or id > 80", "s = 'é word 7'"}) {
    step([&] { drain(opened->read({.where = where, .rows = {{0, most_values}}})); });
  }
  step([&] {
    describe(*opened, {.pages = true, .json = file.size() % 2 == 0, .runtime = runtime});
  });
  step([&] {
    const Metadata& metadata = opened->metadata();
    for (const RowGroupMetadata& group : metadata.row_groups()) {
      for (std::size_t column = 0; column < metadata.columns().size(); ++column) {
        auto chunk = attempt([&] { return metadata.chunk(group.ordinal, column); });
        if (chunk.ok() && chunk.value().value_count > most_values) return;
      }
    }
    outcome.verified = verify(*opened, {.runtime = runtime}).ok();
  });
  return outcome;
}

}  // namespace marquet::test
