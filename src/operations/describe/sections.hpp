#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "marquet/text.hpp"

namespace marquet {

// What descriptions for people are made of.

/// One table of the description. A heading that starts with `#` is of a column of integers.
class Section {
 public:
  Section(std::string title, std::initializer_list<std::string_view> headings)
      : title_(std::move(title)) {
    for (const std::string_view heading : headings) {
      const bool numeric = heading.starts_with('#');
      schema_.fields.push_back({std::string(heading.substr(numeric ? 1 : 0)),
                                {numeric ? TypeId::int64 : TypeId::string}});
      columns_.emplace_back(schema_.fields.back().type);
    }
  }

  void add(std::initializer_list<Value> row) {
    auto column = columns_.begin();
    for (const Value& cell : row) {
      const auto* text = cell.get<std::string>();
      (column++)->append(text != nullptr ? printable(*text) : cell);
    }
  }

  /// Empty if it has no rows.
  std::string finish(std::size_t cell_width = 72) {
    Batch batch{.num_rows = columns_[0].length()};
    if (batch.num_rows == 0) return {};
    for (ArrayBuilder& column : columns_) batch.columns.push_back(column.finish());
    const auto table = std::make_shared<Buffer>();
    const std::unique_ptr<Sink> sink = memory_sink(table);
    print(*read_batches(schema_, {std::move(batch)}), *sink, {.cell_width = cell_width});
    sink->commit();
    return fmt::format("\n{}\n{}", title_, table->text());
  }

 private:
  std::string title_;
  Schema schema_;
  std::vector<ArrayBuilder> columns_;
};

inline std::string size_text(std::uint64_t bytes) {
  return fmt::format("{:>8}", format_bytes(bytes));
}

template <typename T>
std::string if_known(const std::optional<T>& number) {
  return number ? std::to_string(*number) : "";
}

inline std::string bound_text(const std::optional<Value>& bound, const DataType& type) {
  constexpr std::size_t longest = 32;
  if (!bound) return {};
  const std::string text = to_string(*bound, type);
  if (text.size() <= longest) return text;
  return text.substr(0, valid_utf8_length(text.substr(0, longest - 1))) + "…";
}

}  // namespace marquet
