#pragma once

#include <optional>
#include <vector>

#include "marquet/batch.hpp"

namespace marquet {

/// Tells whether a value of one type means the same as a value of another.
class Equality {
 public:
  /// Nothing if the types have no values in common, such as text and numbers. They must outlive it.
  static std::optional<Equality> of(const DataType& left, const DataType& right);

  /// The arrays have no dictionaries.
  bool operator()(const Array& left, std::size_t left_row, const Array& right,
                  std::size_t right_row) const;

 private:
  enum class Method : std::uint8_t { nulls, bytes, bits, values, items, fields };

  Equality(const DataType& left, const DataType& right, Method method)
      : left_(&left), right_(&right), method_(method) {}

  static std::optional<Equality> of_structs(const DataType& left, const DataType& right,
                                            bool by_position);
  bool same_items(const Array& left, std::size_t left_row, const Array& right,
                  std::size_t right_row) const;
  bool same_fields(const Array& left, std::size_t left_row, const Array& right,
                   std::size_t right_row) const;

  const DataType* left_;
  const DataType* right_;
  Method method_;
  std::vector<Equality> children_;
  /// For each of a struct's `children_`, its places on the two sides.
  std::vector<std::pair<std::size_t, std::size_t>> places_;
};

}  // namespace marquet
