#include "format/footer.hpp"

#include <algorithm>
#include <limits>

#include "base/bits.hpp"
#include "base/checked.hpp"
#include "format/schema_reader.hpp"
#include "format/thrift_reader.hpp"

namespace marquet {
namespace {

[[noreturn]] void refuse_encryption() {
  fail(ErrorKind::unsupported, "the file is encrypted, and Parquet encryption is not supported");
}

void check_footer_limit(std::uint64_t length, const Limits& limits) {
  const std::uint64_t limit =
      std::min<std::uint64_t>(limits.max_footer_bytes, std::numeric_limits<std::uint32_t>::max());
  if (length > limit) {
    fail(ErrorKind::limit_exceeded,
         "the footer has {} bytes, and the limit is {} (raise max_footer_bytes)", length, limit);
  }
}

KeyValues read_key_values(ThriftReader& in) {
  KeyValues entries;
  for (std::size_t left = in.list(thrift::Type::structure); left > 0; --left) {
    std::optional<std::string_view> key;
    std::string_view value;
    for (thrift::FieldHeader field; in.next(field);) {
      switch (field.key()) {
        case thrift::binary(1): key = in.binary(); break;
        case thrift::binary(2): value = in.binary(); break;
        default: in.skip(field);
      }
    }
    if (!key) in.reject("has metadata with no key");
    entries.emplace_back(*key, value);
  }
  return entries;
}

std::vector<BoundsOrder> read_orders(ThriftReader& in) {
  std::vector<BoundsOrder> orders(in.list(thrift::Type::structure), BoundsOrder::unknown);
  for (BoundsOrder& order : orders) {
    for (thrift::FieldHeader field; in.next(field); in.skip(field)) {
      switch (field.key()) {
        case thrift::structure(1): order = BoundsOrder::type_defined; break;
        case thrift::structure(2): order = BoundsOrder::ieee_total; break;
        case thrift::structure(3): order = BoundsOrder::int96; break;
        default: order = BoundsOrder::unknown;
      }
    }
  }
  return orders;
}

std::vector<SortingColumn> read_sorting_columns(ThriftReader& in) {
  std::vector<SortingColumn> columns;
  for (std::size_t left = in.list(thrift::Type::structure); left > 0; --left) {
    SortingColumn& column = columns.emplace_back();
    for (thrift::FieldHeader field; in.next(field);) {
      switch (field.key()) {
        case thrift::i32(1): column.column = static_cast<std::size_t>(in.i32()); break;
        case thrift::boolean(2): column.descending = field.truth; break;
        case thrift::boolean(3): column.nulls_first = field.truth; break;
        default: in.skip(field);
      }
    }
  }
  return columns;
}

/// Reads all of a footer but its column chunks, of which it notes only where they are.
class FooterParser {
 public:
  FooterParser(Footer& footer, bool partial)
      : footer_(footer), in_(footer.thrift.span(), "the footer"), partial_(partial) {}

  void parse() {
    std::vector<SchemaElement> elements;
    for (thrift::FieldHeader field; in_.next(field);) {
      switch (field.key()) {
        case thrift::i32(1): footer_.format_version = in_.i32(); break;
        case thrift::list(2): elements = read_schema_elements(in_); break;
        case thrift::i64(3): footer_.claimed_rows = in_.i64(); break;
        case thrift::list(4): read_row_groups(); break;
        case thrift::list(5): footer_.key_values = read_key_values(in_); break;
        case thrift::binary(6): footer_.created_by = in_.binary(); break;
        case thrift::list(7): footer_.orders = read_orders(in_); break;
        case thrift::structure(8): refuse_encryption();
        default: in_.skip(field);
      }
    }
    if (elements.empty()) in_.reject("has no schema");
    if (footer_.row_group_list.length == 0) in_.reject("has no list of row groups");
    build_schema(elements, footer_);
    footer_.faults = WriterFaults::of(footer_.created_by);
    if (footer_.orders.size() != footer_.columns.size()) {
      footer_.orders.assign(footer_.columns.size(), BoundsOrder::undeclared);
    }
    for (RowGroupMetadata& group : footer_.row_groups) check_against_schema(group);
  }

 private:
  void read_row_groups() {
    if (footer_.row_group_list.length != 0) in_.reject("has two lists of row groups");
    const std::size_t start = in_.position();
    for (std::size_t left = in_.list(thrift::Type::structure); left > 0; --left) read_row_group();
    footer_.row_group_list = {start, in_.position() - start};
  }

  void read_row_group() {
    const std::size_t start = in_.position();
    const std::size_t first_chunk = footer_.chunk_offsets.size();
    RowGroupMetadata group{
        .ordinal = footer_.row_groups.size(), .first_row = footer_.num_rows, .num_rows = -1};
    for (thrift::FieldHeader field; in_.next(field);) {
      switch (field.key()) {
        case thrift::list(1): skim_chunks(); break;
        case thrift::i64(2):
          group.uncompressed_bytes =
              static_cast<std::uint64_t>(std::max<std::int64_t>(0, in_.i64()));
          break;
        case thrift::i64(3): group.num_rows = in_.i64(); break;
        case thrift::list(4): group.sorting_columns = read_sorting_columns(in_); break;
        default: in_.skip(field);
      }
    }
    if (group.num_rows < 0) {
      fail(ErrorKind::corrupt, "row group {} has no valid number of rows", group.ordinal);
    }
    footer_.num_rows = checked_add(footer_.num_rows, group.num_rows, "the number of rows");
    footer_.row_groups.push_back(std::move(group));
    footer_.row_group_places.push_back({{start, in_.position() - start}, first_chunk});
  }

  void skim_chunks() {
    for (std::size_t left = in_.list(thrift::Type::structure); left > 0; --left) {
      footer_.chunk_offsets.push_back(static_cast<std::uint32_t>(in_.position()));
      skimmer_.skip(in_);
    }
  }

  void check_against_schema(RowGroupMetadata& group) const {
    const auto& places = footer_.row_group_places;
    const std::size_t next = group.ordinal + 1;
    const std::size_t end =
        next < places.size() ? places[next].first_chunk : footer_.chunk_offsets.size();
    const std::size_t chunks = end - places[group.ordinal].first_chunk;
    const std::size_t columns = footer_.columns.size();
    group.described = chunks == columns;
    if (!group.described && !(partial_ && chunks == 0)) {
      fail(ErrorKind::corrupt, "row group {} has {} column chunks, but the schema has {} columns",
           group.ordinal, chunks, columns);
    }
    const auto is_unknown = [&](const SortingColumn& key) { return key.column >= columns; };
    if (std::any_of(group.sorting_columns.begin(), group.sorting_columns.end(), is_unknown)) {
      group.sorting_columns.clear();
    }
  }

  Footer& footer_;
  ThriftReader in_;
  bool partial_;
  StructSkimmer skimmer_;
};

std::shared_ptr<const Footer> parse(Buffer thrift, const FooterContext& context,
                                    std::uint64_t footer_bytes, bool partial) {
  check_footer_limit(thrift.size(), context.limits);
  constexpr std::uint64_t frame = parquet_magic.size() + footer_suffix_bytes;
  if (context.file_bytes < frame || footer_bytes > context.file_bytes - frame) {
    fail(ErrorKind::corrupt, "the footer is longer than the file");
  }
  auto footer = std::make_shared<Footer>();
  footer->thrift = std::move(thrift);
  footer->context = context;
  footer->footer_bytes = footer_bytes;
  FooterParser(*footer, partial).parse();
  return footer;
}

template <typename T>
std::size_t heap_bytes(const std::vector<T>& items) {
  return items.capacity() * sizeof(T);
}

std::size_t heap_bytes(const KeyValues& entries) {
  std::size_t bytes = entries.capacity() * sizeof(KeyValues::value_type);
  for (const auto& [key, value] : entries) bytes += key.size() + value.size();
  return bytes;
}

std::size_t heap_bytes(const std::vector<Field>& fields) {
  std::size_t bytes = fields.capacity() * sizeof(Field);
  for (const Field& field : fields) {
    // A leaf holds a second copy of the type.
    bytes += field.name.size() + 2 * (field.type.annotation.size() + field.type.timezone.size()) +
             heap_bytes(field.metadata) + heap_bytes(field.type.children);
  }
  return bytes;
}

}  // namespace

std::uint64_t footer_length(ByteSpan tail, std::uint64_t file_bytes, const Limits& limits) {
  if (file_bytes == 0) fail(ErrorKind::corrupt, "not a Parquet file: it is empty");
  const std::string_view text = as_text(tail);
  if (text.ends_with("PARE")) refuse_encryption();
  constexpr std::uint64_t frame = parquet_magic.size() + footer_suffix_bytes;
  if (!text.ends_with(parquet_magic) || file_bytes < frame || tail.size() < footer_suffix_bytes) {
    if (tail.size() != file_bytes) {
      fail(ErrorKind::corrupt, "not a Parquet file, or cut short: it does not end with PAR1");
    }
    if (text.starts_with(parquet_magic)) {
      fail(ErrorKind::corrupt, "the Parquet file is cut short: it has no footer");
    }
    fail(ErrorKind::corrupt, "not a Parquet file: it does not start and end with PAR1");
  }
  const std::uint64_t length = load<std::uint32_t>(tail.last(footer_suffix_bytes).data());
  if (length > file_bytes - frame) {
    fail(ErrorKind::corrupt, "the file is cut short or damaged: its footer claims {} bytes of {}",
         length, file_bytes);
  }
  check_footer_limit(length, limits);
  return length;
}

std::shared_ptr<const Footer> parse_footer(Buffer thrift, const FooterContext& context) {
  const std::uint64_t footer_bytes = thrift.size();
  return parse(std::move(thrift), context, footer_bytes, false);
}

std::shared_ptr<const Footer> parse_partial_footer(Buffer thrift, const FooterContext& context,
                                                   std::uint64_t footer_bytes) {
  return parse(std::move(thrift), context, footer_bytes, true);
}

std::shared_ptr<const Footer> with_int96_unit(
    std::optional<TimeUnit> unit,
    const std::function<std::shared_ptr<const Footer>(TimeUnit)>& parse_in) {
  const std::shared_ptr<const Footer> footer = parse_in(unit.value_or(TimeUnit::nano));
  const auto is_sparks = [](const auto& entry) {
    return entry.first.starts_with("org.apache.spark.");
  };
  const auto is_int96 = [](const LeafColumn& column) {
    return column.physical_type == PhysicalType::int96;
  };
  const bool micros = !unit && std::ranges::any_of(footer->key_values, is_sparks) &&
                      std::ranges::any_of(footer->columns, is_int96);
  return micros ? parse_in(TimeUnit::micro) : footer;
}

std::size_t Footer::memory_bytes() const {
  std::size_t bytes = sizeof(Footer) + thrift.size() + context.object_version.size() +
                      created_by.size() + heap_bytes(key_values) + heap_bytes(schema.fields) +
                      heap_bytes(schema.metadata) + heap_bytes(columns) + heap_bytes(orders) +
                      heap_bytes(field_leaves) + heap_bytes(row_groups) +
                      heap_bytes(row_group_places) + heap_bytes(chunk_offsets);
  for (const LeafColumn& column : columns)
    bytes += heap_bytes(column.path) + 2 * column.name.size();
  for (const RowGroupMetadata& group : row_groups) bytes += heap_bytes(group.sorting_columns);
  return bytes;
}

}  // namespace marquet
