#include "marquet/filter.hpp"

#include <algorithm>
#include <map>

#include "arrow/names.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "filter/predicate.hpp"

namespace marquet {
namespace {

using Kind = Filter::Kind;
using Node = Expression::Node;

struct ResolvedColumn {
  FieldPath path;
  const DataType* type = nullptr;
};

/// A filter whose predicates can still be merged.
struct Term {
  Kind kind = Kind::always;
  const ResolvedColumn* column = nullptr;
  Accepted accepted;
  std::vector<Term> children;
};

Term term_for(const ResolvedColumn& column, Accepted accepted) {
  const ValueSet& set = accepted.values;
  const bool has_nans = column.type->is_floating();
  if (accepted.far) return {Kind::predicate, &column, std::move(accepted)};
  if (set.intervals.empty() && !set.has_null && !(has_nans && set.has_nan)) return {Kind::never};
  if (set.is_unbounded() && set.has_null && (!has_nans || set.has_nan)) return {Kind::always};
  return {Kind::predicate, &column, std::move(accepted)};
}

/// Leaves one predicate for each column, in the place of its first. Patterns and far times stay
/// apart.
std::vector<Term> merge_predicates(std::vector<Term> terms, Kind connective) {
  std::vector<Term> merged;
  std::map<const ResolvedColumn*, std::size_t> places;
  std::map<std::size_t, std::vector<ValueSet>> later_sets;
  for (Term& term : terms) {
    if (term.kind == Kind::predicate && !term.accepted.pattern && !term.accepted.far) {
      const auto [place, is_first] = places.try_emplace(term.column, merged.size());
      if (!is_first) {
        later_sets[place->second].push_back(std::move(term.accepted.values));
        continue;
      }
    }
    merged.push_back(std::move(term));
  }
  for (auto& [place, sets] : later_sets) {
    Term& term = merged[place];
    sets.insert(sets.begin(), std::move(term.accepted.values));
    const auto combine = connective == Kind::all_of ? intersection_of : union_of;
    term = term_for(*term.column, {combine(std::move(sets))});
  }
  return merged;
}

Term join(std::vector<Term> terms, Kind connective) {
  const Kind neutral = connective == Kind::all_of ? Kind::always : Kind::never;
  const Kind decisive = connective == Kind::all_of ? Kind::never : Kind::always;
  Term joined{connective};
  for (Term& term : merge_predicates(std::move(terms), connective)) {
    if (term.kind == decisive) return {decisive};
    if (term.kind != neutral) joined.children.push_back(std::move(term));
  }
  if (joined.children.empty()) return {neutral};
  if (joined.children.size() == 1) return std::move(joined.children.front());
  return joined;
}

}  // namespace

struct FilterBuilder {
  const Schema& schema;
  std::map<ColumnPath, const ResolvedColumn*> by_name;
  std::map<FieldPath, ResolvedColumn> by_place;
  FieldFinder fields{schema.fields};

  /// Where `node` gives `outcome`. NOT swaps the outcome and never takes the other rows, since for
  /// some of those the node is unknown.
  Term rows_giving(bool outcome, const Node& node) {
    if (const auto* constant = std::get_if<Constant>(&node.content)) {
      return {constant->truth == outcome ? Kind::always : Kind::never};
    }
    if (const auto* test = std::get_if<ColumnCondition>(&node.content))
      return solve(outcome, *test);
    if (node.is(Connective::negation)) return rows_giving(!outcome, *node.operands.front());

    const Kind connective =
        node.is(Connective::conjunction) == outcome ? Kind::all_of : Kind::any_of;
    std::vector<Term> terms;
    for (const Node* operand : node.chain()) {
      Term term = rows_giving(outcome, *operand);
      if (term.kind == connective) {
        for (Term& child : term.children) terms.push_back(std::move(child));
      } else {
        terms.push_back(std::move(term));
      }
    }
    return join(std::move(terms), connective);
  }

  Term solve(bool outcome, const ColumnCondition& test) {
    const ResolvedColumn& column = resolve(test.column);
    try {
      return term_for(column, values_giving(outcome, test, *column.type));
    } catch (const Error& error) {
      throw error.within("filter, column " + quote(dotted(test.column)));
    }
  }

  const ResolvedColumn& resolve(const ColumnPath& names) {
    const ResolvedColumn*& column = by_name[names];
    if (column == nullptr) {
      const FieldPath path = fields.resolve(names);
      column =
          &by_place.try_emplace(path, ResolvedColumn{path, &schema.at(path).type}).first->second;
    }
    return *column;
  }

  static Filter finish(Term term) {
    Filter filter;
    filter.kind_ = term.kind;
    if (term.kind == Kind::predicate) {
      filter.predicate_ =
          make_predicate(term.column->path, *term.column->type, std::move(term.accepted));
    }
    for (Term& child : term.children) filter.children_.push_back(finish(std::move(child)));
    return filter;
  }
};

Filter::Filter(const Expression& expression, const Schema& schema) {
  FilterBuilder builder{schema};
  *this = FilterBuilder::finish(builder.rows_giving(true, expression.node()));
}

const Predicate& Filter::predicate() const {
  if (!predicate_) fail(ErrorKind::invalid_argument, "this filter is not a single predicate");
  return *predicate_;
}

bool Filter::may_match(const std::function<bool(const Predicate&)>& predicate_may_match) const {
  const auto child_may_match = [&](const Filter& child) {
    return child.may_match(predicate_may_match);
  };
  switch (kind_) {
    case Kind::always: return true;
    case Kind::never: return false;
    case Kind::predicate: return predicate_may_match(predicate());
    case Kind::all_of: return std::all_of(children_.begin(), children_.end(), child_may_match);
    case Kind::any_of: break;
  }
  return std::any_of(children_.begin(), children_.end(), child_may_match);
}

}  // namespace marquet
