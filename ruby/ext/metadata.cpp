#include "classes.hpp"
#include "to_ruby.hpp"

namespace marquet::ruby {
namespace {

/// `Parquet::Footer` adds the logical and converted types, from `data_type`.
VALUE describe_field(const Metadata& metadata, std::size_t index) {
  const Field& field = metadata.schema().fields[index];
  const bool is_decimal = field.type.id == TypeId::decimal;
  Record record;
  record.set_text("name", field.name)
      .set_text("type", field.type.is_nested() ? "group" : "primitive");
  if (!field.type.is_nested()) {
    const LeafColumn& leaf = metadata.columns()[metadata.leaves({index}).first];
    const bool has_length = leaf.physical_type == PhysicalType::fixed_len_byte_array;
    record.set_text("physical_type", to_string(leaf.physical_type))
        .set_number("type_length", has_length ? leaf.type_length : -1)
        .set_number("scale", is_decimal ? field.type.scale : -1)
        .set_number("precision", is_decimal ? field.type.precision : -1);
  }
  return record.set_text("repetition", field.nullable ? "OPTIONAL" : "REQUIRED")
      .set_text("data_type", to_string(field.type))
      .hash();
}

void set_range(Record& record, const std::string& name, const std::optional<ByteRange>& range) {
  if (!range) return;
  record.set_number(name + "_offset", range->offset);
  if (range->length != 0) record.set_number(name + "_length", range->length);
}

void set_encodings(Record& record, const ChunkMetadata& chunk) {
  const VALUE encodings = make_array();
  for (const Encoding encoding : chunk.encodings) push(encodings, make_text(to_string(encoding)));
  record.set("encodings", encodings);
  if (chunk.encoding_counts.empty()) return;
  const VALUE counts = make_array();
  for (const EncodingCount& count : chunk.encoding_counts) {
    push(counts, Record()
                     .set_text("page_type", to_string(count.page_type))
                     .set_text("encoding", to_string(count.encoding))
                     .set_number("count", count.count)
                     .hash());
  }
  record.set("page_encoding_stats", counts);
}

VALUE describe_chunk(const ChunkMetadata& chunk, const LeafColumn& leaf) {
  Record record;
  record.set_text("column_path", leaf.name)
      .set("file_path", Qnil)
      .set_number("file_offset", chunk.range.offset)
      .set_number("num_values", chunk.value_count)
      .set_text("compression", to_string(chunk.codec))
      .set_number("total_compressed_size", chunk.range.length)
      .set_number("total_uncompressed_size", chunk.uncompressed_bytes)
      .set_number("data_page_offset", chunk.data_page_offset);
  if (chunk.dictionary_page_offset) {
    record.set_number("dictionary_page_offset", *chunk.dictionary_page_offset);
  }
  set_range(record, "bloom_filter", chunk.bloom_filter);
  set_range(record, "offset_index", chunk.offset_index);
  set_range(record, "column_index", chunk.column_index);
  set_encodings(record, chunk);
  const Statistics& known = chunk.statistics;
  if (known.min || known.max || known.null_count) {
    record.set("statistics", Record()
                                 .set("min_is_exact", truth(known.min_is_exact))
                                 .set("max_is_exact", truth(known.max_is_exact))
                                 .hash());
  }
  return record.hash();
}

/// A bound that was cut short need not be a value of its type.
VALUE describe_bound(const std::optional<Value>& bound, const DataType& type) {
  return bound && exactly_as(*bound, type) ? to_ruby(*bound, type) : Qnil;
}

VALUE describe_statistics(const ChunkMetadata& chunk, const DataType& type) {
  const Statistics& known = chunk.statistics;
  Record record;
  record.set("min_bytes", chunk.min_bytes ? make_binary(*chunk.min_bytes) : Qnil)
      .set("max_bytes", chunk.max_bytes ? make_binary(*chunk.max_bytes) : Qnil)
      .set("min", describe_bound(known.min, type))
      .set("max", describe_bound(known.max, type))
      .set("min_is_exact", truth(known.min_is_exact))
      .set("max_is_exact", truth(known.max_is_exact))
      .set("null_count", Qnil);
  if (known.null_count) record.set_number("null_count", *known.null_count);
  return record.hash();
}

VALUE describe_row_group(const Metadata& metadata, const RowGroupMetadata& group) {
  const VALUE columns = make_array();
  const VALUE statistics = make_array();
  std::uint64_t compressed_bytes = 0;
  const std::vector<Field>& fields = metadata.schema().fields;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const DataType& type = fields[index].type;
    if (type.is_nested()) push(statistics, Qnil);
    const auto [first, end] = metadata.leaves({index});
    for (std::size_t leaf = first; leaf < end; ++leaf) {
      const ChunkMetadata chunk = metadata.chunk(group.ordinal, leaf);
      compressed_bytes += chunk.range.length;
      push(columns, describe_chunk(chunk, metadata.columns()[leaf]));
      if (!type.is_nested()) push(statistics, describe_statistics(chunk, type));
    }
  }
  return Record()
      .set_number("ordinal", group.ordinal)
      .set_number("first_row", group.first_row)
      .set_number("num_rows", group.num_rows)
      .set_number("num_columns", metadata.columns().size())
      .set_number("total_byte_size", group.uncompressed_bytes)
      .set_number("compressed_size", compressed_bytes)
      .set_number("file_offset", metadata.byte_range(group.ordinal).offset)
      .set("columns", columns)
      .set("statistics", statistics)
      .hash();
}

VALUE describe_key_values(const KeyValues& entries) {
  if (entries.empty()) return Qnil;
  const VALUE list = make_array();
  for (const auto& [key, value] : entries) {
    push(list, Record().set_text("key", key).set_text("value", value).hash());
  }
  return list;
}

VALUE describe(VALUE self) {
  const Metadata& metadata = Wrapped<Metadata>::get(self);
  const VALUE fields = make_array();
  for (std::size_t index = 0; index < metadata.schema().fields.size(); ++index) {
    push(fields, describe_field(metadata, index));
  }
  const VALUE groups = make_array();
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    check_interrupts();
    if (group.described) push(groups, describe_row_group(metadata, group));
  }
  return Record()
      .set_number("num_rows", metadata.num_rows())
      .set("created_by", metadata.created_by().empty() ? Qnil : make_text(metadata.created_by()))
      .set("key_value_metadata", describe_key_values(metadata.key_values()))
      .set("schema", Record().set_text("name", "schema").set("fields", fields).hash())
      .set("row_groups", groups)
      .hash();
}

VALUE save(VALUE self, VALUE ordinals) {
  const Metadata& metadata = Wrapped<Metadata>::get(self);
  if (NIL_P(ordinals)) return make_binary(metadata.save().text());
  std::vector<std::size_t> chosen;
  each_item(ordinals, [&](VALUE ordinal) {
    chosen.push_back(static_cast<std::size_t>(integer_of(ordinal)));
  });
  return make_binary(metadata.save(chosen).text());
}

}  // namespace

VALUE wrap_metadata(Metadata metadata) {
  return Wrapped<Metadata>::wrap(std::make_unique<Metadata>(std::move(metadata)));
}

void define_metadata(VALUE native) {
  Wrapped<Metadata>::define_class(native, "Metadata");
  define<describe>(Wrapped<Metadata>::ruby_class, "describe");
  define<save>(Wrapped<Metadata>::ruby_class, "save");
}

}  // namespace marquet::ruby
