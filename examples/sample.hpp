#pragma once

#include <marquet/scan.hpp>
#include <marquet/writer.hpp>
#include <memory>
#include <string>

/// Writes 100,000 rows of an `id` and a `message`, laid out for lookups by `id`.
inline void write_sample(std::unique_ptr<marquet::Sink> sink) {
  constexpr int rows = 100'000;
  const marquet::Schema schema = marquet::parse_schema("id int64, message string");
  marquet::ArrayBuilder ids(schema.fields[0].type);
  marquet::ArrayBuilder messages(schema.fields[1].type);
  for (int id = 0; id < rows; ++id) {
    ids.append(id);
    messages.append("event " + std::to_string(id));
  }
  marquet::Writer writer(std::move(sink), schema, {.keys = {"id"}});
  writer.write({.num_rows = rows, .columns = {ids.finish(), messages.finish()}});
  writer.close();
}

inline marquet::Buffer sample_bytes() {
  const auto bytes = std::make_shared<marquet::Buffer>();
  write_sample(marquet::memory_sink(bytes));
  return *bytes;
}

inline marquet::ReadOptions message_with_id(int id) {
  return {.columns = {"message"}, .where = "id = ?", .params = {id}};
}

inline std::string first_message(const marquet::Batch& batch) {
  return std::string(batch.columns[0].bytes_at(0));
}
