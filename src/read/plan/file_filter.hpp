#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "filter/inner_test.hpp"
#include "marquet/filter.hpp"
#include "read/plan/mapping.hpp"

namespace marquet {

/// A predicate on a column as one file stores it.
struct ColumnTest {
  Predicate predicate;
  FieldPlan column;
  /// Whether it only prunes: it is what some value of a leaf must be for an inner test beside it to
  /// pass. Every row is taken to pass it.
  bool is_hint = false;

  /// The first that it reads.
  std::size_t leaf() const;

  /// Whether its leaf's statistics, Bloom filter and dictionary describe the tested values.
  bool on_leaf() const { return column.kind == FieldPlan::Kind::leaf; }
};

/// A filter bound to one file, with what is already decided folded away. Cheap to copy.
class FileFilter {
 public:
  using Kind = Filter::Kind;

  /// True or false if it is known for every row, otherwise nothing.
  using Verdict = std::function<std::optional<bool>(const ColumnTest&)>;

  FileFilter() = default;
  FileFilter(const Filter& filter, const Mapping& mapping);

  /// Keeps the rows that both keep.
  static FileFilter both(FileFilter left, FileFilter right) {
    return combine(Kind::all_of, {std::move(left), std::move(right)});
  }

  bool always() const noexcept { return kind_ == Kind::always; }
  bool never() const noexcept { return kind_ == Kind::never; }

  FileFilter simplified(const Verdict& verdict) const;
  void for_each_test(const std::function<void(const ColumnTest&)>& visit) const;

  /// The rows of `rows` that may match, given those that may pass each test.
  RowSelection may_match(const RowSelection& rows,
                         const std::function<RowSelection(const ColumnTest&)>& may_pass) const;

  /// The rows of `rows` that match. Each term of an AND decodes only what the ones before it kept.
  RowSelection apply(const DecodeInput& input, const RowSelection& rows) const;

 private:
  class Evaluator;
  explicit FileFilter(bool constant) : kind_(constant ? Kind::always : Kind::never) {}
  static FileFilter combine(Kind kind, std::vector<FileFilter> terms);
  explicit FileFilter(ColumnTest test)
      : kind_(Kind::predicate), test_(std::make_shared<const ColumnTest>(std::move(test))) {}
  static FileFilter hint(const Predicate& predicate, const FieldPlan& column, const Metadata& file);
  static FileFilter variant_hints(const Predicate& predicate, const FieldPlan& group,
                                  const Metadata& file);
  static FileFilter hints(const InnerTest& test, const FieldPlan& column, const Metadata& file);

  Kind kind_ = Kind::always;
  std::shared_ptr<const ColumnTest> test_;
  std::vector<FileFilter> terms_;
};

}  // namespace marquet
