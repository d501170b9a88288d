// What a writer promises its caller: the same bytes, clear refusals, and nothing half published.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "arrow/layout.hpp"
#include "base/fail.hpp"
#include "marquet/file.hpp"
#include "marquet/loop.hpp"
#include "support/errors.hpp"
#include "support/written_file.hpp"

namespace marquet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// Never runs a task, as if its only thread were the one that waits for the writer.
struct BusyExecutor final : Executor {
  void post(std::function<void()>) override {}
  std::size_t concurrency() const override { return 1; }
};

/// The default threads, asked for many tasks at once.
struct WideExecutor final : Executor {
  void post(std::function<void()> task) override { default_executor()->post(std::move(task)); }
  std::size_t concurrency() const override { return 16; }
};

struct SinkLog {
  std::uint64_t bytes = 0;
  std::uint64_t capacity = UINT64_MAX;
  bool fails_to_commit = false;
  bool committed = false;
  bool destroyed = false;
};

class LoggingSink final : public Sink {
 public:
  explicit LoggingSink(SinkLog& log) : log_(log) {}
  ~LoggingSink() override { log_.destroyed = true; }

  void write(Buffer bytes) override {
    EXPECT_EQ(std::this_thread::get_id(), owner_);
    if (log_.bytes + bytes.size() > log_.capacity) fail(ErrorKind::io, "the disk is full");
    log_.bytes += bytes.size();
  }
  std::uint64_t tell() const override { return log_.bytes; }
  void commit() override {
    if (log_.fails_to_commit) fail(ErrorKind::io, "cannot commit");
    log_.committed = true;
  }
  std::string version() const override { return "v7"; }

 private:
  SinkLog& log_;
  std::thread::id owner_ = std::this_thread::get_id();
};

struct CountingMemory final : MemoryResource {
  void* allocate(std::size_t size) override {
    if (live + size > limit) return nullptr;
    const std::size_t now = live += size;
    if (now > peak) peak = now;
    return operator new(size);
  }
  void deallocate(void* memory, std::size_t size) noexcept override {
    live -= size;
    operator delete(memory);
  }

  std::size_t limit = SIZE_MAX;
  std::atomic<std::size_t> live = 0;
  std::atomic<std::size_t> peak = 0;
};

Table numbers(std::size_t rows) {
  return flat_table("x int64", rows, [](std::size_t row, auto) { return row * row % 1009; });
}

Writer writer_to(SinkLog& log, const Schema& schema, WriteOptions options = {}) {
  return {std::make_unique<LoggingSink>(log), schema, std::move(options)};
}

WriteOptions random_options(std::mt19937_64& random, const Schema& schema) {
  WriteOptions options{.compression = random() % 2 == 0 ? Codec::zstd : Codec::none};
  const auto sometimes = [&](const char* name, std::uint64_t most) {
    if (random() % 3 == 0) options.set(name, std::to_string(random() % most + most / 20));
  };
  sometimes("row_group_bytes", 40'000);
  sometimes("row_group_rows", 1000);
  sometimes("row_group_buffer_bytes", 100'000);
  sometimes("page_bytes", 4000);
  sometimes("page_rows", 200);
  sometimes("dictionary_bytes", 2000);
  if (random() % 2 == 0) options.memory_bytes = 1 << 20;
  for (const Field& field : schema.fields) {
    if (!field.type.is_nested() && random() % 2 == 0) options.keys.push_back(field.name);
  }
  return options;
}

TEST(Writer, GivesTheSameBytesWhateverTheBatchesAndThreads) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Table table = random_table(random, 1 + random() % 2000);
    WriteOptions options = random_options(random, table.schema);
    const WrittenFile whole = write_table(table, options);
    EXPECT_EQ(whole.metadata.num_rows(), static_cast<std::int64_t>(table.batch.num_rows));

    options.runtime.executor = std::make_shared<BusyExecutor>();
    const auto small = [&] { return 1 + random() % 7; };
    EXPECT_TRUE(write_table(table, options, small).bytes.text() == whole.bytes.text());
    options.runtime.executor = std::make_shared<WideExecutor>();
    const auto large = [&] { return 1 + random() % 900; };
    EXPECT_TRUE(write_table(table, options, large).bytes.text() == whole.bytes.text());
  }
}

TEST(Writer, WritesAgainWhatWasReadBackAsTheSameBytes) {
  for (std::uint64_t seed = 100; seed < 140; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Table table = random_table(random, 1 + random() % 1000);
    const WrittenFile file = write_table(table, random_options(random, table.schema));
    const auto again = std::make_shared<Buffer>();
    Writer writer(memory_sink(again), table.schema);
    writer.write(*File::open(memory_source(file.bytes)).read({}).start());
    writer.close();
    EXPECT_TRUE(again->text() == write_table(table).bytes.text());
  }
}

TEST(Writer, DoesNotReadABatchAfterTheCall) {
  for (const char* option : {"row_group_rows", "row_group_bytes", "sort_by"}) {
    const Table table = numbers(30'000);
    WriteOptions options{.memory_bytes = 1 << 20};
    options.set(option, option[0] == 's' ? "x" : "20000");
    const auto bytes = std::make_shared<Buffer>();
    Writer writer(memory_sink(bytes), table.schema, options);
    std::vector<std::uint8_t> reused(80'000);
    for (std::size_t at = 0; at < 240'000; at += reused.size()) {
      std::copy_n(table.batch.columns[0].values.data() + at, reused.size(), reused.begin());
      writer.write({10'000, {Array{.length = 10'000, .values = Buffer(reused, nullptr)}}});
      std::fill(reused.begin(), reused.end(), 0xEE);
    }
    writer.close();
    EXPECT_TRUE(bytes->text() == write_table(table, options).bytes.text()) << option;
  }
}

TEST(Writer, FlushesNoEmptyRowGroupAndTellsWhatItWrote) {
  const Table table = numbers(10);
  SinkLog log;
  Writer writer = writer_to(log, table.schema);
  writer.flush_row_group();
  writer.write(table.batch);
  writer.write(slice(table.batch, table.schema, 0, 0));
  writer.flush_row_group();
  writer.flush_row_group();
  const std::uint64_t after_first = writer.tell();
  writer.write(table.batch);
  EXPECT_EQ(writer.num_rows(), 20);
  EXPECT_FALSE(log.committed);

  const Metadata metadata = writer.close();
  ASSERT_EQ(metadata.row_groups().size(), 2U);
  EXPECT_EQ(metadata.row_groups()[1].first_row, 10);
  EXPECT_EQ(metadata.byte_range(1).offset, after_first);
  EXPECT_EQ(metadata.chunk(1, 0).statistics.max, Value(81));
  EXPECT_EQ(metadata.object_version(), "v7");
  EXPECT_THAT(metadata.created_by(),
              testing::MatchesRegex(R"(marquet version [0-9.]+ \(build .+\))"));
  EXPECT_TRUE(log.committed);
  EXPECT_EQ(writer.tell(), log.bytes);
  EXPECT_EQ(writer.close().file_bytes(), log.bytes);
  EXPECT_EQ(error_of([&] { writer.write(table.batch); }), "closed: sink: the writer was closed");
}

TEST(Writer, KeepsTheSchemaOfAFileWithNoRows) {
  const Table table = numbers(0);
  const Metadata metadata = write_table(table, {.keys = {"x"}, .metadata = {{"k", "v"}}}).metadata;
  EXPECT_TRUE(metadata.row_groups().empty());
  EXPECT_EQ(metadata.schema().fields, table.schema.fields);
  EXPECT_THAT(metadata.key_values(), testing::Contains(testing::Pair("k", "v")));
}

TEST(Writer, EstimatesTheSizeOfTheFile) {
  const Table table = numbers(200'000);
  SinkLog log;
  Writer writer = writer_to(log, table.schema, {.memory_bytes = 4 << 20});
  writer.write(table.batch);
  const auto estimate = static_cast<double>(writer.estimated_bytes());
  EXPECT_NEAR(estimate / static_cast<double>(writer.close().file_bytes()), 1, 0.2);
  EXPECT_EQ(writer.estimated_bytes(), log.bytes);
}

TEST(Writer, HoldsNoMoreMemoryAsRowsGoOnAndSendsBytesBeforeTheEnd) {
  std::mt19937_64 random(1);
  const Table constant = flat_table("x string", 10'000, [](auto, auto) { return "same"; });
  const Table noise =
      flat_table("x binary", 1000, [&](auto, auto) { return Bytes{random_bytes(random, 200)}; });
  for (const Table* table : {&constant, &noise}) {
    CountingMemory memory;
    SinkLog log;
    WriteOptions options{.memory_bytes = 8 << 20, .runtime = {.memory = &memory}};
    if (table == &noise)
      options = {.compression = Codec::none,
                 .dictionary_bytes = 1,
                 .memory_bytes = 8 << 20,
                 .runtime = options.runtime};
    Writer writer = writer_to(log, table->schema, options);
    for (int i = 0; i < 250; ++i) writer.write(table->batch);
    const std::uint64_t sent = log.bytes;
    EXPECT_GT(sent, writer.close().byte_range(0).end());
    EXPECT_LT(memory.peak, options.memory_bytes);
  }
}

TEST(Writer, MatchesAReadersColumnsByNameAndCastsThem) {
  const Table given = flat_table("b int8, a string", 2, [](std::size_t row, std::size_t column) {
    return column == 0 ? Value(static_cast<int>(row) - 1) : Value("text");
  });
  const auto write_as = [&](const char* schema) {
    SinkLog log;
    Writer writer = writer_to(log, parse_schema(schema));
    writer.write(*read_batches(given.schema, {given.batch}));
    return writer.close();
  };
  EXPECT_EQ(write_as("a string, b int64").chunk(0, 1).statistics.min, Value(-1));
  EXPECT_THAT(error_of([&] { write_as("a string, b uint8"); }), HasSubstr("column \"b\""));
  EXPECT_THAT(error_of([&] { write_as("a string"); }), HasSubstr("column \"b\" that the file's"));
  EXPECT_THAT(error_of([&] { write_as("a string, c int8"); }), HasSubstr("no column \"c\""));
}

Array unchecked_text(const std::vector<std::string>& values) {
  std::vector<Value> bytes;
  for (const std::string& value : values) bytes.emplace_back(Bytes{value});
  return column_of("binary", bytes).batch.columns[0];
}

TEST(Validation, RejectsABatchWholeAndGoesOn) {
  const Table good = flat_table("a int32, b string", 2, [](std::size_t row, std::size_t column) {
    return column == 0 ? Value(row) : Value("é");
  });
  const auto bytes = std::make_shared<Buffer>();
  Writer writer(memory_sink(bytes), good.schema);
  writer.write(slice(good.batch, good.schema, 0, 1));
  // Together the two values are valid, and neither is alone.
  const Batch bad{2, {good.batch.columns[0], unchecked_text({"\xC3", "\xA9"})}};
  EXPECT_EQ(error_of([&] { writer.write(bad); }),
            "invalid_argument: row 1, column \"b\": text is not valid UTF-8");
  writer.write(slice(good.batch, good.schema, 1, 1));
  writer.close();
  EXPECT_TRUE(bytes->text() == write_table(good).bytes.text());
}

TEST(Validation, NamesThePlaceAndTheCause) {
  const auto refusal = [](const Field& field, const Array& array) {
    return error_of([&] { write_table({Schema{{field}}, {array.length, {array}}}); });
  };
  const auto field = [](const char* type, bool nullable = true) {
    return Field{"x", parse_type(type), nullable};
  };
  const Array ints = column_of("int32", {1, {}, 3}).batch.columns[0];
  EXPECT_EQ(refusal(field("int32", false), ints),
            "invalid_argument: row 1, column \"x\": a required value is null");
  for (const auto& [wide, narrow] :
       {std::pair{"decimal(9, 0)", "decimal(2, 0)"}, {"decimal(70, 0)", "decimal(39, 0)"}}) {
    const DataType type = parse_type(narrow);
    const std::string nines(static_cast<std::size_t>(type.precision), '9');
    const Table digits = column_of(wide, {"-" + nines, "-1" + std::string(nines.size(), '0')});
    EXPECT_THAT(refusal(field(narrow), digits.batch.columns[0]),
                HasSubstr("row 1, column \"x\": the value has too many digits for decimal("));
  }

  Array lists = lists_of({{{1}}, {{2, {}}}, {{{}, 4}}}).batch.columns[0];
  const Field strict{"x", DataType::list({"item", parse_type("int32"), false})};
  EXPECT_THAT(refusal(strict, lists), HasSubstr("row 1, column \"x.item\": a required value"));
  set_validity(lists, make_bitmap(3, [](std::size_t row) { return row != 1; }));
  EXPECT_THAT(refusal(strict, lists), HasSubstr("row 2, column \"x.item\""));
  set_validity(lists, make_bitmap(3, [](std::size_t row) { return row == 0; }));
  EXPECT_EQ(refusal(strict, lists), "no error");

  Array coded = column_of("int32", {0, 1}).batch.columns[0];
  coded.dictionary = std::make_shared<Array>(unchecked_text({"a", "\xFF"}));
  EXPECT_THAT(refusal(field("string"), coded), HasSubstr("dictionary entry 1: text is not valid"));
}

TEST(Validation, RefusesArraysThatAreNotOfTheirType) {
  const Array ints = column_of("int32", {0, 5, 3}).batch.columns[0];
  Array coded = ints;
  coded.dictionary = std::make_shared<Array>(unchecked_text({"a"}));
  const std::vector<std::tuple<const char*, Batch, const char*>> cases = {
      {"x int64", {3, {ints}}, "not of type int64: too few values"},
      {"x string", {3, {ints}}, "too few offsets"},
      {"x list<int32>", {3, {ints}}, "wrong number of children"},
      {"x string", {2, {Array{2, 0, {}, ints.values, ints.values}}}, "offsets out of range"},
      {"x int32", {3, {Array{3, 1, {}, {}, ints.values}}}, "validity bitmap is too short"},
      {"x string", {3, {coded}}, "an index is outside the dictionary"},
      {"x int32", {4, {ints}}, "column \"x\" has 3 rows, and the batch has 4"},
      {"x int32, y int32", {3, {ints}}, "the batch has 1 columns, and the schema has 2"},
  };
  for (const auto& test : cases) {
    SinkLog log;
    Writer writer = writer_to(log, parse_schema(std::get<0>(test)));
    EXPECT_THAT(error_of([&] { writer.write(std::get<1>(test)); }), HasSubstr(std::get<2>(test)));
  }
}

TEST(Options, AreReadFromText) {
  for (const auto& [text, bytes] : {std::pair{"4MiB", 4U << 20},
                                    {"1.5 kB", 1500U},
                                    {"64k", 65'536U},
                                    {"123", 123U},
                                    {"2gb", 2'000'000'000U}}) {
    WriteOptions options;
    options.set("row_group_bytes", text);
    EXPECT_EQ(options.row_group_bytes, bytes);
  }
  WriteOptions options;
  options.set("keys", "a");
  options.set("keys", "b,c");
  options.set("compression_level.s.t", "-3");
  options.set("metadata.owner", "me");
  EXPECT_THAT(options.keys, ElementsAre("a", "b,c"));
  EXPECT_EQ(options.columns.at("s.t").compression_level, -3);
  EXPECT_THAT(options.metadata, ElementsAre(testing::Pair("owner", "me")));
}

TEST(Options, AreRefusedWithTheirCause) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"page_byts", "1", "no write option \"page_byts\" (did you mean \"page_bytes\"?)"},
      {"page_bytes", "4 apples", "option \"page_bytes\": \"4 apples\" is not a size"},
      {"page_bytes", "-1", "is not a size"},
      {"page_bytes", "99999999TB", "is not a size"},
      {"row_group_rows", "0", "must be at least 1"},
      {"memory_bytes", "4096", "at least 1 MiB"},
      {"compression", "lzo", "no compression \"lzo\""},
      {"compression_level", "99", "99"},
      {"keys", "nmae", "keys: no column \"nmae\""},
      {"keys", "user", "column \"user\" is struct<"},
      {"row_group_by", "tags", "row_group_by: column \"tags\""},
      {"column_encoding.name", "delta_binary_packed",
       "BYTE_ARRAY values cannot be encoded as DELTA_BIN"},
  };
  for (const auto& test : cases) {
    const std::string error = error_of([&] {
      WriteOptions options;
      options.set(test[0], test[1]);
      SinkLog log;
      writer_to(log, parse_schema("name string, tags list<string>, user struct<id: int64>"),
                options);
    });
    EXPECT_THAT(error, HasSubstr(test[2]));
  }
}

TEST(Failure, PublishesNothingWhenTheWriterIsDroppedOrAborted) {
  const Table table = numbers(50'000);
  for (const bool aborts : {false, true}) {
    SinkLog log;
    {
      Writer writer = writer_to(log, table.schema, {.row_group_rows = 1000});
      writer.write(table.batch);
      if (aborts) {
        writer.abort();
        EXPECT_TRUE(log.destroyed);
        EXPECT_EQ(error_of([&] { writer.close(); }), "closed: sink: the writer was aborted");
      }
    }
    EXPECT_TRUE(log.bytes > 0 && log.destroyed && !log.committed);
  }
}

TEST(Failure, OfTheSinkFailsEveryLaterCall) {
  const Table table = numbers(5000);
  const WriteOptions options{.row_group_rows = 100};
  const std::uint64_t size = write_table(table, options).bytes.size();
  for (SinkLog log :
       {SinkLog{.capacity = 1000}, {.capacity = size - 1}, {.fails_to_commit = true}}) {
    Writer writer = writer_to(log, table.schema, options);
    const std::string first = error_of([&] {
      writer.write(table.batch);
      writer.close();
    });
    EXPECT_THAT(first, StartsWith("io: "));
    EXPECT_TRUE(log.destroyed && !log.committed);
    const std::string later = "closed: the writer failed earlier: " + first.substr(4);
    EXPECT_EQ(error_of([&] { writer.write(table.batch); }), later);
    EXPECT_EQ(error_of([&] { writer.flush_row_group(); }), later);
    EXPECT_EQ(error_of([&] { writer.close(); }), later);
  }
}

TEST(Failure, OfMemoryIsAnErrorAndFreesEverything) {
  const Table table = numbers(100'000);
  for (const std::size_t limit : {1000U, 100'000U, 1'000'000U}) {
    CountingMemory memory;
    memory.limit = limit;
    EXPECT_THAT(error_of([&] { write_table(table, {.runtime = {.memory = &memory}}); }),
                StartsWith("out_of_memory"));
    EXPECT_EQ(memory.live, 0U);
  }
}

TEST(Failure, ByAnInterruptPublishesNothing) {
  const Table table = numbers(1000);
  SinkLog log;
  Writer writer = writer_to(log, table.schema);
  writer.write(table.batch);
  const InterruptScope scope([] { fail(ErrorKind::cancelled, "interrupted"); });
  std::this_thread::sleep_for(std::chrono::milliseconds(60));
  EXPECT_EQ(error_of([&] { writer.close(); }), "cancelled: interrupted");
  EXPECT_TRUE(log.destroyed && !log.committed);
}

TEST(Fork, LeavesTheSinkToTheParent) {
  const Table table = numbers(50'000);
  SinkLog log;
  std::optional<Writer> writer = writer_to(log, table.schema, {.row_group_rows = 1000});
  writer->write(table.batch);
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused = error_of([&] { writer->close(); }).starts_with("closed");
    writer.reset();
    _exit(is_refused && !log.destroyed && !log.committed ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(writer->close().num_rows(), 50'000);
}

}  // namespace
}  // namespace marquet::test
