#pragma once

#include <string_view>
#include <vector>

#include "document/json.hpp"
#include "text/infer/column_plan.hpp"

namespace marquet::text {

/// Appends JSON values to builders as their plans say. One thread at a time.
class JsonAppender {
 public:
  /// `nulls` are the strings that mean null.
  explicit JsonAppender(const std::vector<std::string>& nulls) : nulls_(nulls) {}

  /// Throws `ErrorKind::invalid_argument`, starting with the column, for a value that does not fit.
  void append(const JsonValue& value, const ColumnPlan& plan, std::string_view column,
              ArrayBuilder& out);

  /// Likewise for an object whose keys are columns.
  void append_row(const JsonValue& record, const ColumnPlan& rows, ArrayBuilder& out);

 private:
  void append_value(const JsonValue& value, const ColumnPlan& plan, ArrayBuilder& out);
  void append_scalar(const JsonValue& value, const ColumnPlan& plan, ArrayBuilder& out);
  void append_fields(const JsonValue& object, const ColumnPlan& plan, ArrayBuilder& out);
  void append_entries(const JsonValue& object, const ColumnPlan& plan, ArrayBuilder& out);
  std::string_view as_json(const JsonValue& value);
  [[noreturn]] void refuse(std::string_view cause) const;
  [[noreturn]] void refuse_value(const JsonValue& value, const ColumnPlan& plan);

  const std::vector<std::string>& nulls_;
  std::vector<std::string_view> path_;
  BufferBuilder json_;
};

bool is_null(const JsonValue& value, const std::vector<std::string>& nulls);

}  // namespace marquet::text
