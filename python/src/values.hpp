#pragma once

#include <string>
#include <string_view>

#include "interpreter.hpp"
#include "marquet/value.hpp"

// Single values. `to_x` makes a C++ value of a Python one, and `from_x` the reverse. All need the
// GIL. `what` names the argument in an error.
namespace marquet::python {

// Bytes that are not UTF-8 pass as lone surrogates, as they do in Python's own file names.
std::string to_text(nb::handle text, std::string_view what);
nb::object from_text(std::string_view text);

std::int64_t to_integer(nb::handle number, std::string_view what);

/// Likewise, but refuses a negative number.
std::uint64_t to_count(nb::handle number, std::string_view what);

/// Shares `bytes`, and copies any other bytes-like object, which could change.
Buffer to_buffer(nb::handle bytes, std::string_view what);
nb::object from_bytes(std::string_view bytes);

bool has_iter(nb::handle value);

/// The items of any iterable but text, bytes or a dict.
nb::tuple items_of(nb::handle items, std::string_view what);

nb::dict from_key_values(const KeyValues& entries);

Value to_value(nb::handle value);

/// Makes Python values of one type that is not nested.
class ValueMaker {
 public:
  explicit ValueMaker(const DataType& type);

  /// Throws if Python's type has no such value, as for a year past 9999.
  nb::object operator()(const Value& value) const;

 private:
  nb::object from_binary(const std::string& bytes) const;
  nb::object from_timestamp(const Timestamp& timestamp) const;

  TypeId id_;
  nb::object class_;  // Of decimals and UUIDs.
  nb::object zone_;   // Of timestamps.
};

inline nb::object from_value(const Value& value, const DataType& type) {
  return ValueMaker(type)(value);
}

}  // namespace marquet::python
