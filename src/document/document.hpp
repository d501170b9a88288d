#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "document/json.hpp"
#include "marquet/variant.hpp"

namespace marquet {

// Documents: the values of JSON and variant columns, whose shape differs from row to row. JSON
// text, an encoded variant and a shredded one are all read as the same nodes, so that following a
// path, testing a value and writing one out each exist once.

/// From a document's root: members' names, and items' numbers from 0.
using DocumentPath = std::vector<std::variant<std::string, std::size_t>>;

/// The arrays of one level of a variant, which has either or both.
struct Shredding {
  Shredding(const Array& array, const DataType& group_type);

  const Array* group = nullptr;
  const Array* value = nullptr;
  const Array* typed = nullptr;
  const DataType* type = nullptr;  ///< Of `typed`.
  /// A shredded object's members in the order of their names, or an array's one kind of item.
  std::vector<std::pair<std::string_view, Shredding>> inside;
};

/// A place in a document. It borrows from its `Documents`.
class DocumentNode {
 public:
  enum class Kind : std::uint8_t { missing, null, scalar, array, object };
  using Member = std::pair<std::string_view, DocumentNode>;

  struct Scalar {
    Value value;
    const DataType* type = nullptr;
  };

  DocumentNode() = default;  ///< Missing.
  explicit DocumentNode(const JsonValue& json) : place_(&json) {}
  explicit DocumentNode(Variant encoded) : place_(encoded) {}
  DocumentNode(const Shredding& level, std::size_t row, std::string_view metadata);

  Kind kind() const;
  Scalar scalar() const;
  std::vector<DocumentNode> items() const;
  /// In the order of their names. Of JSON's members with one name, the last counts.
  std::vector<Member> members() const;

  /// Missing where there is no such member or item.
  DocumentNode at(const DocumentPath::value_type& step) const;

  /// Null unless it is a part of JSON text.
  const JsonValue* json() const;

 private:
  struct Typed {
    const Shredding* level;
    std::size_t row;
    std::string_view metadata;

    /// What an object has besides its shredded members.
    std::optional<Variant> rest() const;
    const Shredding* shredded(std::string_view name) const;
  };

  DocumentNode member(std::string_view name) const;

  std::variant<std::monostate, const JsonValue*, Variant, Typed> place_;
};

/// The rows of a column of JSON text or of variants, which it borrows. One thread at a time.
class Documents {
 public:
  Documents(const Array& array, const DataType& type);

  /// It lasts until the next call. Missing for a null, and for text that is not JSON.
  DocumentNode at(std::size_t row);

 private:
  const Array& array_;
  std::optional<JsonParser> parser_;
  const Array* metadata_ = nullptr;
  std::optional<Shredding> shredding_;
};

/// A variant's storage, with the null type in place of each part that `path` does not need. With
/// `through_arrays`, a name is also looked for in each item of an array.
DataType needed_of_variant(DataType storage, const DocumentPath& path, bool through_arrays);

}  // namespace marquet
