#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "marquet/batch.hpp"

namespace marquet {

/// One value in Parquet's variant encoding. It borrows its bytes, and every method throws
/// `ErrorKind::corrupt` for damage that it meets. Cheap to copy.
class Variant {
 public:
  enum class Kind : std::uint8_t { scalar, array, object };

  Variant(std::string_view metadata, std::string_view value);

  /// A row that is not null, of an array whose type `is_decoded_variant`.
  static Variant at(const Array& array, std::size_t row);

  Kind kind() const noexcept;

  /// Of a scalar, which may be null. The type lasts as long as the program.
  const DataType& type() const;
  Value scalar() const;

  /// The number of an array's items or an object's members. Those are in the order of their names.
  std::size_t size() const;
  Variant item(std::size_t index) const;
  std::string_view name(std::size_t index) const;

  /// Nothing unless it is an object with a member of that name.
  std::optional<Variant> member(std::string_view wanted) const;

 private:
  std::string_view metadata_;
  std::string_view value_;  // It may go on past its end.
  std::uint32_t depth_ = 0;
};

}  // namespace marquet
