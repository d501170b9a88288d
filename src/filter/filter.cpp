#include "marquet/filter.hpp"

#include <algorithm>
#include <map>

#include "arrow/names.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "filter/as_written.hpp"
#include "filter/inner_test.hpp"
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
  std::optional<Predicate> inner;  ///< In place of `column` and `accepted`.
};

Term term_for(const ResolvedColumn& column, Accepted accepted) {
  const ValueSet& set = accepted.values;
  const bool has_nans = column.type->is_floating();
  if (accepted.far) return {Kind::predicate, &column, std::move(accepted)};
  if (set.intervals.empty() && !set.has_null && !(has_nans && set.has_nan)) return {Kind::never};
  if (set.is_unbounded() && set.has_null && (!has_nans || set.has_nan)) return {Kind::always};
  return {Kind::predicate, &column, std::move(accepted)};
}

/// Leaves one predicate for each column, in the place of its first. Patterns, far times and inner
/// tests stay apart.
std::vector<Term> merge_predicates(std::vector<Term> terms, Kind connective) {
  std::vector<Term> merged;
  std::map<const ResolvedColumn*, std::size_t> places;
  std::map<std::size_t, std::vector<ValueSet>> later_sets;
  for (Term& term : terms) {
    if (term.kind == Kind::predicate && !term.inner && !term.accepted.pattern &&
        !term.accepted.far) {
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

  Term solve(bool outcome, const ColumnCondition& given) {
    Route route = find_route(schema, fields, given);
    const Field& field = schema.at(route.path);
    const DataType& type = field.type;
    const auto rounded =
        given.as_written ? std::optional(with_times_of(field, given)) : std::nullopt;
    const ColumnCondition& test = rounded ? *rounded : given;
    // A column with no type may stand for lists.
    if (test.is_any && route.lists == 0 && !route.inside) return {Kind::never};
    try {
      if (!route.is_plain())
        return {.kind = Kind::predicate,
                .inner = inner_predicate(outcome, test, std::move(route), schema)};
      const ResolvedColumn& column =
          by_place.try_emplace(route.path, ResolvedColumn{route.path, &type}).first->second;
      return term_for(column, values_giving(outcome, test, type));
    } catch (const Error& error) {
      throw error.within("filter, column " +
                         quote(test.is_dotted() ? dotted(test.column) : operand_text(test)));
    }
  }

  static Filter of(Kind kind, std::vector<Filter> children,
                   std::optional<Predicate> predicate = {}) {
    Filter filter;
    filter.kind_ = kind;
    filter.children_ = std::move(children);
    filter.predicate_ = std::move(predicate);
    return filter;
  }

  static Filter finish(Term term) {
    Filter filter;
    filter.kind_ = term.kind;
    if (term.kind == Kind::predicate) {
      filter.predicate_ = term.inner ? *term.inner
                                     : make_predicate(term.column->path, *term.column->type,
                                                      std::move(term.accepted));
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

Filter filter_of(Predicate predicate) {
  return FilterBuilder::of(Kind::predicate, {}, std::move(predicate));
}

Filter both_filters(Filter left, Filter right) {
  if (left.kind() == Kind::always || right.kind() == Kind::never) return right;
  if (right.kind() == Kind::always || left.kind() == Kind::never) return left;
  return FilterBuilder::of(Kind::all_of, {std::move(left), std::move(right)});
}

Filter without_inner_tests(const Filter& filter) {
  if (filter.children().empty()) {
    return filter.kind() == Kind::predicate && inner_test(filter.predicate()) != nullptr ? Filter()
                                                                                         : filter;
  }
  std::vector<Filter> children;
  for (const Filter& child : filter.children()) {
    Filter relaxed = without_inner_tests(child);
    if (relaxed.kind() != Kind::always) {
      children.push_back(std::move(relaxed));
    } else if (filter.kind() == Kind::any_of) {
      return {};
    }
  }
  if (children.size() < 2) return children.empty() ? Filter() : children.front();
  return FilterBuilder::of(filter.kind(), std::move(children));
}

}  // namespace marquet
