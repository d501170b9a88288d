#include "format/footer.hpp"

#include <gmock/gmock.h>

#include <random>

#include "format/arrow_schema.hpp"
#include "format/base64.hpp"
#include "format/footer_writer.hpp"
#include "format/page_header.hpp"
#include "format/schema_writer.hpp"
#include "format/thrift_reader.hpp"
#include "format/thrift_writer.hpp"
#include "support/errors.hpp"

namespace marquet {
namespace {

using test::error_of;
using testing::HasSubstr;

constexpr std::uint64_t file_bytes = 1 << 30;

Metadata parse(const Buffer& tail) {
  const std::uint64_t length = footer_length(tail.span(), file_bytes, {});
  return Metadata(parse_footer(tail.slice(0, length), {file_bytes, "v1"}));
}

/// Row groups of 1,000 rows and more, each with one chunk of 100 bytes.
std::vector<RowGroupRecord> row_groups(std::size_t count) {
  std::vector<RowGroupRecord> groups(count);
  for (std::size_t index = 0; index < count; ++index) {
    const auto rows = static_cast<std::int64_t>(1000 + index % 7);
    groups[index] = {.num_rows = rows,
                     .chunks = {{.range = {4 + 100 * index, 100}, .value_count = rows}}};
  }
  return groups;
}

void write_random_struct(std::mt19937& random, ThriftWriter& out, int depth = 0) {
  const auto rarely = [&] { return random() % 40 == 0; };
  out.structure([&] {
    out.i64(1, random() % (rarely() ? 1'000'000 : 60));
    if (rarely()) out.boolean(2, random() % 2 == 0);
    out.binary(rarely() ? 300 : 3,
               std::string(rarely() ? random() % 600 : 8, static_cast<char>(random())));
    const std::size_t count = depth == 2 ? 0 : rarely() ? 2 : 1;
    out.list(301, thrift::Type::structure, count);
    for (std::size_t index = 0; index < count; ++index) write_random_struct(random, out, depth + 1);
  });
}

TEST(Thrift, SkimmingEndsEachStructWhereItWasWrittenToEnd) {
  std::mt19937 random(1);
  BufferBuilder bytes;
  ThriftWriter out(bytes);
  std::vector<std::size_t> ends;
  for (int index = 0; index < 5000; ++index) {
    write_random_struct(random, out);
    ends.push_back(bytes.size());
  }
  ThriftReader in(bytes.span(), "it");
  StructSkimmer skimmer;
  for (const std::size_t end : ends) {
    skimmer.skip(in);
    ASSERT_EQ(in.position(), end);
  }
}

TEST(Thrift, RefusesWhatIsCutShortOrEndless) {
  const auto skip = [](const std::string& bytes) {
    return error_of([&] { ThriftReader(as_bytes(bytes), "it").skip_struct(); });
  };
  EXPECT_EQ(skip("\x18\x05"
                 "abc"),
            "corrupt: it is cut short");
  EXPECT_EQ(skip("\x19\xF1\xFF\xFF\xFF\xFF\x0F"), "corrupt: it is cut short");
  EXPECT_EQ(skip(std::string(100'000, '\x1C')), "corrupt: it is nested too deeply");
  EXPECT_EQ(skip(std::string(100'000, '\x19')), "corrupt: it is nested too deeply");
  EXPECT_EQ(skip("\x1E"), "corrupt: it has a value of an unknown type");
}

TEST(FooterLength, SaysWhyAFileIsNotParquet) {
  const auto problem = [](std::string_view tail, std::uint64_t size, Limits limits = {}) {
    return error_of([&] { footer_length(as_bytes(tail), size, limits); });
  };
  using namespace std::string_view_literals;
  EXPECT_THAT(problem("", 0), HasSubstr("it is empty"));
  EXPECT_THAT(problem("a,b\n1,2\n", 8), HasSubstr("not a Parquet file"));
  EXPECT_THAT(problem("PAR1 and some pages", 19), HasSubstr("Parquet file is cut short"));
  EXPECT_THAT(problem("PAR1", 4), HasSubstr("Parquet file is cut short"));
  EXPECT_THAT(problem("\1\0\0\0PARE"sv, 100), HasSubstr("unsupported: the file is encrypted"));
  EXPECT_THAT(problem("\x59\0\0\0PAR1"sv, 100), HasSubstr("claims 89 bytes of 100"));
  EXPECT_THAT(problem("\x58\0\0\0PAR1"sv, 100), "no error");
  EXPECT_THAT(problem("\x58\0\0\0PAR1"sv, 100, {.max_footer_bytes = 87}),
              HasSubstr("the limit is 87"));
}

Schema rich_schema() {
  Schema schema = parse_schema(
      "b boolean, i int8, u uint64, h float16, d decimal(9, 2), w decimal(76, 5), day date, "
      "t time(ms), at timestamp(ns, UTC), wait duration(s), gap interval, s string, j json, "
      "id uuid, raw binary, l list<struct<a: int32, b: list<string>>>, m map<string, float64>");
  schema.metadata = {{"owner", "me"}};
  schema.fields[0].nullable = false;
  schema.fields[1].field_id = 7;
  schema.fields[2].metadata = {{"unit", "B"}};
  schema.fields[8].type.timezone = "Europe/Paris";
  schema.fields[11].type.dictionary = {TypeId::uint8, true};
  schema.fields[14].type.layout = Layout::view;
  schema.fields[15].type.layout = Layout::large;
  return schema;
}

TEST(Schema, ComesBackFromAFooterWithTheLeavesThatTheWriterUsed) {
  const Schema schema = rich_schema();
  const Metadata metadata = parse(write_footer(schema, {}, {}));
  EXPECT_EQ(metadata.schema(), schema);
  const std::vector<LeafColumn> leaves = leaf_columns(schema);
  ASSERT_EQ(metadata.columns().size(), leaves.size());
  for (std::size_t index = 0; index < leaves.size(); ++index) {
    const auto parts = [](const LeafColumn& leaf) {
      return std::tie(leaf.path, leaf.type, leaf.physical_type, leaf.type_length,
                      leaf.max_definition_level, leaf.max_repetition_level);
    };
    EXPECT_TRUE(parts(metadata.columns()[index]) == parts(leaves[index])) << leaves[index].name;
  }
  EXPECT_EQ(leaves[16].name, "l.list.element.b.list.element");
  EXPECT_EQ(leaves[16].max_definition_level, 6);
  EXPECT_EQ(leaves[16].max_repetition_level, 2);
  EXPECT_EQ(metadata.leaves({15}), (std::pair<std::size_t, std::size_t>{15, 17}));
  EXPECT_EQ(metadata.leaves({16, 0, 1}), (std::pair<std::size_t, std::size_t>{18, 19}));
}

TEST(Schema, NamesTheFieldThatParquetCannotHold) {
  const auto problem = [](DataType type, bool nullable = true) {
    const Field inner{.name = "x", .type = std::move(type), .nullable = nullable};
    return error_of([&] { leaf_columns({{{"s", DataType::structure({inner})}}}); });
  };
  EXPECT_THAT(problem(DataType::structure({})),
              HasSubstr("column \"s.x\": Parquet cannot hold a struct"));
  EXPECT_THAT(problem(DataType::decimal(5, -2)), HasSubstr("cannot hold decimal(5, -2)"));
  EXPECT_THAT(problem({TypeId::fixed_binary}), HasSubstr("cannot hold"));
  EXPECT_THAT(problem({TypeId::null}, false), HasSubstr("must be nullable"));
  EXPECT_THAT(problem({.id = TypeId::binary, .annotation = "\x1C"}),
              HasSubstr("annotation is cut short"));
}

TEST(Schema, NestingPastTheLimitIsRefused) {
  const Buffer tail = write_footer(parse_schema("a list<list<int32>>"), {}, {});
  const auto open = [&](std::uint32_t nesting) {
    const Buffer thrift = tail.slice(0, tail.size() - footer_suffix_bytes);
    return error_of([&] { parse_footer(thrift, {file_bytes, "", {.max_nesting = nesting}}); });
  };
  EXPECT_EQ(open(5), "no error");
  EXPECT_THAT(open(4), HasSubstr("nested more than 4 deep"));
}

TEST(ArrowSchema, OneOfOtherFieldsOrCutShortChangesNothing) {
  Schema zoned = parse_schema("a timestamp(us, UTC), b int64");
  const Schema plain = zoned;
  zoned.fields[0].type.timezone = "Asia/Tokyo";
  zoned.fields[1].type = {TypeId::duration};
  const auto applied = [&](const std::string& encoded) {
    Schema schema = plain;
    apply_arrow_schema(encoded, schema);
    return schema;
  };
  const std::string encoded = encode_arrow_schema(zoned.fields, {});
  EXPECT_EQ(applied(encoded), zoned);
  for (std::size_t length = 0; length < encoded.size(); ++length) {
    EXPECT_THAT(applied(encoded.substr(0, length)), testing::AnyOf(plain, zoned));
  }
  zoned.fields[1].name = "c";
  EXPECT_EQ(applied(encode_arrow_schema(zoned.fields, {})), plain);
}

TEST(Base64, FollowsTheStandardsExamples) {
  for (const auto& [bytes, text] :
       KeyValues{{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foobar", "Zm9vYmFy"}}) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
  }
  EXPECT_EQ(from_base64("Zm9v!mFy"), std::nullopt);
}

TEST(Chunk, OutsideTheFileIsRefusedWithItsPlace) {
  std::vector<RowGroupRecord> groups = row_groups(3);
  groups[1].chunks[0].range.length = file_bytes;
  groups[2].chunks[0].offset_index = {file_bytes - 20, 10};
  const Metadata metadata = parse(write_footer(parse_schema("a int64"), groups, {}));
  EXPECT_EQ(metadata.chunk(0, 0).range, (ByteRange{4, 100}));
  EXPECT_THAT(error_of([&] { metadata.chunk(1, 0); }),
              HasSubstr("row group 1, column \"a\": the chunk ("));
  EXPECT_THAT(error_of([&] { metadata.chunk(2, 0); }), HasSubstr("its offset index ("));
  EXPECT_THAT(error_of([&] { metadata.chunk(3, 0); }), HasSubstr("no row group 3"));
}

TEST(SavedMetadata, OfOneRowGroupIsSmallAndKeepsItsPlaceInTheFile) {
  const Metadata whole = parse(write_footer(parse_schema("a int64"), row_groups(2000), {}));
  const Buffer blob = whole.save(std::vector<std::size_t>{1500});
  EXPECT_LT(blob.size(), whole.row_groups().size());  // Under a byte for each that is left out.

  const Metadata part(load_saved_footer(blob, {}, TimeUnit::nano));
  EXPECT_EQ(part.object_version(), "v1");
  EXPECT_EQ(part.file_bytes(), file_bytes);
  EXPECT_EQ(part.footer_bytes(), whole.footer_bytes());
  EXPECT_EQ(part.num_rows(), whole.num_rows());
  EXPECT_EQ(part.row_groups()[1500].first_row, whole.row_groups()[1500].first_row);
  EXPECT_EQ(part.byte_range(1500), (ByteRange{150'004, 100}));
  EXPECT_FALSE(part.row_groups()[1499].described);
  EXPECT_THAT(error_of([&] { part.chunk(1499, 0); }), HasSubstr("leaves out row group 1499"));

  const Metadata again(load_saved_footer(whole.save(), {}, TimeUnit::nano));
  EXPECT_EQ(again.chunk(1499, 0).range, whole.chunk(1499, 0).range);
}

TEST(SavedMetadata, WithAnyByteChangedOrMissingIsRefused) {
  const Buffer blob = parse(write_footer(parse_schema("a int64"), row_groups(2), {})).save();
  const auto load = [](std::string bytes) {
    return error_of([&] { load_saved_footer(Buffer::from_string(bytes), {}, TimeUnit::nano); });
  };
  for (std::size_t at = 0; at < blob.size(); ++at) {
    std::string changed(blob.text());
    changed[at] ^= 1;
    EXPECT_NE(load(changed), "no error");
    EXPECT_NE(load(std::string(blob.text().substr(0, at))), "no error");
  }
}

TEST(PageHeader, MustAgreeWithItself) {
  const auto problem = [](const PageHeader& header) {
    BufferBuilder bytes;
    write_page_header(header, bytes);
    return error_of([&] { EXPECT_EQ(parse_page_header(bytes.span()).size, bytes.size()); });
  };
  PageHeader header{
      .type = PageType::data_v2, .compressed_bytes = 9, .uncompressed_bytes = 20, .value_count = 3};
  header.definition_level_bytes = 9;
  EXPECT_EQ(problem(header), "no error");
  header.null_count = 4;
  EXPECT_THAT(problem(header), HasSubstr("more nulls than values"));
  header.repetition_level_bytes = 1;
  EXPECT_THAT(problem(header), HasSubstr("longer than the page"));
}

}  // namespace
}  // namespace marquet
