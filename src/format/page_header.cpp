#include "format/page_header.hpp"

#include "format/thrift_reader.hpp"
#include "format/thrift_writer.hpp"

namespace marquet {
namespace {

std::uint32_t read_size(ThriftReader& in) {
  const std::int32_t size = in.i32();
  if (size < 0) in.reject("has a negative size or count");
  return static_cast<std::uint32_t>(size);
}

void read_data_header(ThriftReader& in, PageHeader& header) {
  for (thrift::FieldHeader field; in.next(field);) {
    switch (field.key()) {
      case thrift::i32(1): header.value_count = read_size(in); break;
      case thrift::i32(2): header.encoding = in.code<Encoding>(); break;
      case thrift::i32(3): header.definition_level_encoding = in.code<Encoding>(); break;
      case thrift::i32(4): header.repetition_level_encoding = in.code<Encoding>(); break;
      default: in.skip(field);
    }
  }
}

void read_dictionary_header(ThriftReader& in, PageHeader& header) {
  for (thrift::FieldHeader field; in.next(field);) {
    switch (field.key()) {
      case thrift::i32(1): header.value_count = read_size(in); break;
      case thrift::i32(2): header.encoding = in.code<Encoding>(); break;
      default: in.skip(field);
    }
  }
}

void read_data_v2_header(ThriftReader& in, PageHeader& header) {
  for (thrift::FieldHeader field; in.next(field);) {
    switch (field.key()) {
      case thrift::i32(1): header.value_count = read_size(in); break;
      case thrift::i32(2): header.null_count = read_size(in); break;
      case thrift::i32(3): header.num_rows = read_size(in); break;
      case thrift::i32(4): header.encoding = in.code<Encoding>(); break;
      case thrift::i32(5): header.definition_level_bytes = read_size(in); break;
      case thrift::i32(6): header.repetition_level_bytes = read_size(in); break;
      case thrift::boolean(7): header.is_compressed = field.truth; break;
      default: in.skip(field);
    }
  }
}

/// The field of the header that holds what is particular to a type of page, or 0.
int details_field(PageType type) {
  switch (type) {
    case PageType::data: return 5;
    case PageType::dictionary: return 7;
    case PageType::data_v2: return 8;
    default: return 0;
  }
}

void check_data_v2_header(const ThriftReader& in, const PageHeader& header) {
  const std::uint32_t levels = header.definition_level_bytes + header.repetition_level_bytes;
  if (levels > header.compressed_bytes || levels > header.uncompressed_bytes) {
    in.reject("has levels that are longer than the page");
  }
  if (header.null_count > header.value_count) in.reject("has more nulls than values");
}

}  // namespace

ParsedPageHeader parse_page_header(ByteSpan bytes) {
  ThriftReader in(bytes, "the page header");
  PageHeader header;
  unsigned basics = 0;
  int details = 0;
  for (thrift::FieldHeader field; in.next(field);) {
    switch (field.key()) {
      case thrift::i32(1): header.type = in.code<PageType>(); break;
      case thrift::i32(2): header.uncompressed_bytes = read_size(in); break;
      case thrift::i32(3): header.compressed_bytes = read_size(in); break;
      case thrift::i32(4): header.crc = static_cast<std::uint32_t>(in.i64()); continue;
      case thrift::structure(5): read_data_header(in, header); break;
      case thrift::structure(7): read_dictionary_header(in, header); break;
      case thrift::structure(8): read_data_v2_header(in, header); break;
      default: in.skip(field); continue;
    }
    if (field.type != thrift::Type::structure) {
      basics |= 1U << (field.id - 1);
    } else if (std::exchange(details, field.id) != 0) {
      in.reject("is of two types of page");
    }
  }
  if (basics != 0b111) in.reject("lacks its type or sizes");
  if (details != details_field(header.type)) in.reject("does not suit its type of page");
  if (header.type == PageType::data_v2) check_data_v2_header(in, header);
  return {header, in.position()};
}

void write_page_header(const PageHeader& header, BufferBuilder& out) {
  ThriftWriter writer(out);
  writer.structure([&] {
    writer.code(1, header.type);
    writer.i32(2, header.uncompressed_bytes);
    writer.i32(3, header.compressed_bytes);
    if (header.crc) writer.i32(4, static_cast<std::int32_t>(*header.crc));
    writer.structure(details_field(header.type), [&] {
      writer.i32(1, header.value_count);
      if (header.type == PageType::data_v2) {
        writer.i32(2, header.null_count);
        writer.i32(3, header.num_rows);
        writer.code(4, header.encoding);
        writer.i32(5, header.definition_level_bytes);
        writer.i32(6, header.repetition_level_bytes);
        writer.boolean(7, header.is_compressed);
        return;
      }
      writer.code(2, header.encoding);
      if (header.type == PageType::data) {
        writer.code(3, header.definition_level_encoding);
        writer.code(4, header.repetition_level_encoding);
      }
    });
  });
}

}  // namespace marquet
