#include "filter/inner_test.hpp"

#include <algorithm>

#include "arrow/layout.hpp"
#include "base/async/stop_scope.hpp"
#include "filter/predicate.hpp"

namespace marquet {

namespace {

/// Tests one document at a time. Each type that it meets gets an ordinary predicate.
class DocumentTester {
 public:
  explicit DocumentTester(const InnerTest& test) : test_(test) {}

  bool passes(const DocumentNode& node, std::span<const DocumentPath::value_type> path,
              bool is_item) {
    using NodeKind = DocumentNode::Kind;
    const NodeKind kind = node.kind();
    if (test_.is_any && kind == NodeKind::array &&
        (path.empty() || std::holds_alternative<std::string>(path.front()))) {
      const auto item_passes = [&](const DocumentNode& item) { return passes(item, path, true); };
      return test_.needs_all ? std::ranges::all_of(node.items(), item_passes)
                             : std::ranges::any_of(node.items(), item_passes);
    }
    if (!path.empty()) return passes(node.at(path.front()), path.subspan(1), is_item);
    if (test_.is_any && !is_item) return false;
    if (kind == NodeKind::array || kind == NodeKind::object) return test_.passes_nested;
    if (kind != NodeKind::scalar) return test_.values.matches_null();
    const DocumentNode::Scalar scalar = node.scalar();
    return for_type(scalar.type).matches(scalar.value);
  }

 private:
  const Predicate& for_type(const DataType* type) {
    for (const auto& [known, predicate] : predicates_) {
      if (known == type) return predicate;
    }
    return predicates_.emplace_back(type, test_.values.for_stored_type(*type)).second;
  }

  const InnerTest& test_;
  std::vector<std::pair<const DataType*, Predicate>> predicates_;
};

/// From a bit for each of the innermost items, to one for each of `lists`.
Buffer of_whole_lists(const Array& lists, bool needs_all) {
  if (lists.children.empty()) return lists.values;
  const Buffer items = of_whole_lists(lists.children[0], needs_all);
  return make_bitmap(lists.length, [&](std::size_t row) {
    if (lists.is_null(row)) return false;
    for (std::size_t item = offset_at(lists, row); item < offset_at(lists, row + 1); ++item) {
      if (get_bit(items.data(), item) != needs_all) return !needs_all;
    }
    return needs_all;
  });
}

}  // namespace

Buffer InnerTest::evaluate(const Array& column, const DataType& type) const {
  const auto test_values = [this](const Array& end, const DataType& end_type) {
    if (!route.inside) return Array{.length = end.length, .values = values.evaluate(end)};
    Documents documents(end, end_type);
    DocumentTester tester(*this);
    return Array{.length = end.length, .values = make_bitmap(end.length, [&](std::size_t row) {
                                         StopScope::check_now_and_then();
                                         return tester.passes(documents.at(row), *route.inside,
                                                              route.lists != 0);
                                       })};
  };
  return of_whole_lists(route.follow(column, type, test_values), needs_all);
}

Predicate inner_predicate(bool outcome, const ColumnCondition& condition, Route route,
                          const Schema& schema) {
  const DataType& type = schema.at(route.path).type;
  const bool is_null_test = std::holds_alternative<IsNull>(condition.test);
  const Predicate values =
      route.inside ? make_predicate(route.path, {}, values_of_any_type(outcome, condition))
                   : make_predicate(route.path, type, values_giving(outcome, condition, type));
  const FieldPath column = route.column();
  const bool passes_nested = route.inside && is_null_test && !outcome;
  return make_predicate(
      column, schema.at(column).type,
      std::make_shared<const InnerTest>(InnerTest{std::move(route), values, condition.is_any,
                                                  condition.is_any && !outcome, passes_nested}));
}

const Predicate* test_of_key(const Predicate& predicate) {
  const InnerTest* inner = inner_test(predicate);
  if (inner == nullptr) return &predicate;
  return inner->needs_value() && inner->route.keys.empty() && !inner->route.inside ? &inner->values
                                                                                   : nullptr;
}

}  // namespace marquet
