#include "format/outline.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "format/chunk_reader.hpp"
#include "format/footer.hpp"
#include "format/thrift_reader.hpp"
#include "format/thrift_writer.hpp"

namespace marquet {
namespace {

constexpr char only_nulls_mark = 1;
constexpr char long_integers_mark = 2;

/// A footer's Thrift with no rows and no row groups.
std::string stripped(const Footer& footer, bool keeps_key_values) {
  ThriftReader in(footer.thrift.span(), "the footer");
  BufferBuilder bytes;
  ThriftWriter out(bytes);
  std::size_t copied = 0;
  for (thrift::FieldHeader field; in.next(field);) {
    out.encoded(in.since(std::exchange(copied, in.position())));
    in.skip(field);
    if (field.key() == thrift::i64(3)) {
      out.integer(0);
    } else if (field.key() == thrift::list(4) ||
               (field.key() == thrift::list(5) && !keeps_key_values)) {
      out.list(thrift::Type::structure, 0);
    } else {
      continue;
    }
    copied = in.position();
  }
  out.encoded(in.since(copied));
  return std::string(as_text(bytes.span()));
}

}  // namespace

bool holds_only_nulls(const Metadata& file, std::size_t leaf) {
  if (const std::string& marks = file.footer().marks; !marks.empty())
    return (marks[leaf] & only_nulls_mark) != 0;
  return std::ranges::all_of(file.row_groups(), [&](const RowGroupMetadata& group) {
    if (!group.described || group.num_rows == 0) return true;
    const ChunkMetadata chunk = usable_chunk(file, group.ordinal, leaf);
    return chunk.statistics.null_count == chunk.value_count;
  });
}

bool has_long_integers(const Metadata& file, std::size_t leaf) {
  if (const std::string& marks = file.footer().marks; !marks.empty())
    return (marks[leaf] & long_integers_mark) != 0;
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  return file.columns()[leaf].type.is_integer() &&
         std::ranges::any_of(file.row_groups(), [&](const RowGroupMetadata& group) {
           const Statistics known = usable_chunk(file, group.ordinal, leaf).statistics;
           return (known.min && compare(*known.min, -exact) < 0) ||
                  (known.max && compare(*known.max, exact) > 0);
         });
}

Outline outline_of(const Metadata& file) {
  Outline outline{.thrift = stripped(file.footer(), true), .has_rows = file.num_rows() != 0};
  for (std::size_t leaf = 0; leaf < file.columns().size(); ++leaf) {
    outline.marks += static_cast<char>((holds_only_nulls(file, leaf) ? only_nulls_mark : 0) |
                                       (has_long_integers(file, leaf) ? long_integers_mark : 0));
  }
  return outline;
}

std::string bare_outline_of(const Metadata& file) { return stripped(file.footer(), false); }

Metadata parse_outline(const Outline& outline, const Limits& limits,
                       std::optional<TimeUnit> int96_unit) {
  const Buffer thrift = Buffer::from_string(outline.thrift);
  auto footer = std::make_shared<Footer>(*with_int96_unit(int96_unit, [&](TimeUnit unit) {
    return parse_footer(thrift, {.file_bytes = INT64_MAX, .limits = limits, .int96_unit = unit});
  }));
  if (!footer->row_groups.empty() || outline.marks.size() != footer->columns.size()) {
    fail(ErrorKind::corrupt, "the outline of a footer is damaged");
  }
  footer->marks = outline.marks;
  footer->num_rows = outline.has_rows ? 1 : 0;
  return Metadata(std::move(footer));
}

Metadata outlined_file(const Metadata& outline, std::span<const std::int64_t> group_rows,
                       std::uint64_t file_bytes, std::string object_version) {
  auto footer = std::make_shared<Footer>(outline.footer());
  footer->context.file_bytes = file_bytes;
  footer->context.object_version = std::move(object_version);
  footer->num_rows = 0;
  for (const std::int64_t rows : group_rows) {
    footer->row_groups.push_back({.ordinal = footer->row_groups.size(),
                                  .first_row = footer->num_rows,
                                  .num_rows = rows,
                                  .described = false});
    footer->num_rows = checked_add(footer->num_rows, rows, "the number of rows");
  }
  return Metadata(std::move(footer));
}

}  // namespace marquet
