#include "read/plan/file_filter.hpp"

#include <map>

#include "arrow/variant_type.hpp"
#include "base/bits.hpp"
#include "filter/predicate.hpp"

namespace marquet {

/// Gives a bit for each selected row, decoding each column once.
class FileFilter::Evaluator {
 public:
  Evaluator(const DecodeInput& input, const RowSelection& rows) : input_(input), rows_(rows) {}

  BufferBuilder bits(const FileFilter& filter) {
    if (filter.test_) return bits(*filter.test_);
    BufferBuilder all = bits(filter.terms_.front());
    for (const FileFilter& term : std::span(filter.terms_).subspan(1)) {
      const BufferBuilder more = bits(term);
      std::uint8_t* const out = all.data();
      const ByteSpan in = more.span();
      if (filter.kind_ == Kind::all_of) {
        for (std::size_t at = 0; at < in.size(); ++at) out[at] &= in[at];
      } else {
        for (std::size_t at = 0; at < in.size(); ++at) out[at] |= in[at];
      }
    }
    return all;
  }

 private:
  BufferBuilder bits(const ColumnTest& test) {
    BufferBuilder matches;
    matches.append_repeated(test.is_hint ? 0xFF : 0,
                            bitmap_bytes(static_cast<std::size_t>(rows_.count())));
    if (test.is_hint) return matches;
    std::size_t row = 0;
    for (const Array& part : decoded(test)) {
      const bool fewer_rows_than_entries = part.dictionary && part.length < part.dictionary->length;
      const Buffer some = test.predicate.evaluate(
          fewer_rows_than_entries ? without_dictionaries(part, test.column.type) : part);
      copy_bits(some.data(), 0, matches.data(), row, part.length);
      row += part.length;
    }
    return matches;
  }

  /// Tests inside one column may each need other parts of it.
  const std::vector<Array>& decoded(const ColumnTest& test) {
    auto& forms = columns_[test.predicate.column()];
    for (const auto& [type, parts] : forms) {
      if (*type == test.column.type) return parts;
    }
    return forms.emplace_back(&test.column.type, decode_column(test.column, input_, rows_)).second;
  }

  const DecodeInput& input_;
  const RowSelection& rows_;
  std::map<FieldPath, std::vector<std::pair<const DataType*, std::vector<Array>>>> columns_;
};

std::size_t ColumnTest::leaf() const {
  if (column.leaf) return *column.leaf;
  std::vector<std::size_t> leaves;
  column.add_leaves(leaves);
  return leaves.front();
}

FileFilter::FileFilter(const Filter& filter, const Mapping& mapping) : kind_(filter.kind()) {
  if (kind_ == Kind::all_of || kind_ == Kind::any_of) {
    std::vector<FileFilter> terms;
    for (const Filter& child : filter.children()) terms.emplace_back(child, mapping);
    *this = combine(kind_, std::move(terms));
  }
  if (filter.kind() != Kind::predicate) return;

  const Predicate& predicate = filter.predicate();
  const InnerTest* inner = inner_test(predicate);
  FieldPlan column = inner != nullptr ? mapping.filter_column(inner->route, inner->is_any)
                                      : mapping.filter_column(predicate.column());
  if (column.kind == FieldPlan::Kind::constant) {
    const bool is_struct = !column.children.empty() && inner == nullptr;
    *this = FileFilter(is_struct ? !predicate.matches_null() : predicate.matches(column.constant));
    return;
  }
  if (inner != nullptr) {
    FileFilter pruning = hints(*inner, column, mapping.file());
    *this = both(std::move(pruning),
                 FileFilter(ColumnTest{predicate.for_stored_type(column.type), column}));
    return;
  }
  const bool as_stored = predicate.type().is_nested() || predicate.type() == column.type;
  test_ = std::make_shared<const ColumnTest>(ColumnTest{
      as_stored ? predicate : predicate.for_stored_type(column.type), std::move(column)});
}

FileFilter FileFilter::hint(const Predicate& predicate, const FieldPlan& column,
                            const Metadata& file) {
  if (column.kind != FieldPlan::Kind::leaf) return {};
  // A leaf with no values may have any type, which the predicate need not suit.
  Result<Predicate> stored =
      attempt([&] { return predicate.for_stored_type(file.columns()[*column.leaf].type); });
  return stored.ok() ? FileFilter(ColumnTest{stored.value(), column, true}) : FileFilter();
}

/// A value that passes is in a typed leaf, or else in one of the encoded ones.
FileFilter FileFilter::variant_hints(const Predicate& predicate, const FieldPlan& group,
                                     const Metadata& file) {
  static const Predicate& is_set =
      *new Predicate(make_predicate({}, {TypeId::binary}, Accepted{{{Interval()}}}));
  std::vector<FileFilter> places;
  for (std::size_t at = 0; at < group.children.size(); ++at) {
    const FieldPlan& part = group.children[at];
    const std::string& name = group.type.children[at].name;
    if (!part.reads_file()) continue;
    if (name == variant_value_name) places.push_back(hint(is_set, part, file));
    if (name != variant_typed_name) continue;
    if (part.children.empty()) places.push_back(hint(predicate, part, file));
    for (const FieldPlan& inner : part.children)
      places.push_back(variant_hints(predicate, inner, file));
  }
  return combine(Kind::any_of, std::move(places));
}

FileFilter FileFilter::hints(const InnerTest& test, const FieldPlan& column, const Metadata& file) {
  if (!test.needs_value()) return {};
  std::vector<FileFilter> all;
  const FieldPlan* end = &column;
  for (const std::size_t position : test.route.below_column()) {
    if (end->kind != FieldPlan::Kind::list && end->kind != FieldPlan::Kind::structure) return {};
    const bool is_map = end->type.id == TypeId::map;
    end = &end->children[position];
    if (is_map) all.push_back(hint(test.route.keys[all.size()], end->children.front(), file));
  }
  if (!test.route.inside) {
    all.push_back(hint(test.values, *end, file));
  } else if (end->kind == FieldPlan::Kind::structure) {
    all.push_back(variant_hints(test.values, *end, file));
  }
  return combine(Kind::all_of, std::move(all));
}

FileFilter FileFilter::combine(Kind kind, std::vector<FileFilter> terms) {
  const bool neutral = kind == Kind::all_of;
  FileFilter combined;
  combined.kind_ = kind;
  for (FileFilter& term : terms) {
    if (neutral ? term.never() : term.always()) return FileFilter(!neutral);
    if (!term.always() && !term.never()) combined.terms_.push_back(std::move(term));
  }
  if (combined.terms_.empty()) return FileFilter(neutral);
  if (combined.terms_.size() == 1) return std::move(combined.terms_.front());
  return combined;
}

FileFilter FileFilter::simplified(const Verdict& verdict) const {
  if (test_) {
    const std::optional<bool> known = verdict(*test_);
    return known ? FileFilter(*known) : *this;
  }
  if (terms_.empty()) return *this;
  std::vector<FileFilter> terms;
  for (const FileFilter& term : terms_) {
    terms.push_back(term.simplified(verdict));
    if (kind_ == Kind::all_of && terms.back().never()) break;
  }
  return combine(kind_, std::move(terms));
}

void FileFilter::for_each_test(const std::function<void(const ColumnTest&)>& visit) const {
  if (test_) visit(*test_);
  for (const FileFilter& term : terms_) term.for_each_test(visit);
}

RowSelection FileFilter::may_match(
    const RowSelection& rows,
    const std::function<RowSelection(const ColumnTest&)>& may_pass) const {
  if (test_) return rows.intersect(may_pass(*test_));
  const bool narrowing = kind_ == Kind::always || kind_ == Kind::all_of;
  RowSelection result = narrowing ? rows : RowSelection();
  for (const FileFilter& term : terms_) {
    result =
        narrowing ? term.may_match(result, may_pass) : result.unite(term.may_match(rows, may_pass));
  }
  return result;
}

RowSelection FileFilter::apply(const DecodeInput& input, const RowSelection& rows) const {
  if (never() || rows.empty()) return {};
  if (test_ && test_->is_hint) return rows;
  if (test_ || kind_ == Kind::any_of) return rows.refine(Evaluator(input, rows).bits(*this).data());
  RowSelection kept = rows;
  for (const FileFilter& term : terms_) kept = term.apply(input, kept);
  return kept;
}

}  // namespace marquet
