#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "marquet/expression.hpp"
#include "marquet/schema.hpp"

namespace marquet {

// For front ends whose data is a language's own values: the types that those get, and finding them
// again.

/// What the values so far say of a type. A front end walks its values and tells of each kind that
/// it meets, and the rules are all here:
///
/// - Integers of several widths are `int64`, or `uint64` if one is and none is negative.
/// - Integers among floats are `float64`, and among decimals are decimals.
/// - A decimal has 38 digits and the largest scale. A time has the finest unit, and is in UTC if
///   one had a zone.
/// - A struct has every field that came, in the order in which they first did.
/// - Any other mixture is an error.
///
/// It keeps no value. One thread at a time.
class TypeInference {
 public:
  /// How many rows a front end shows it before it takes the schema.
  static constexpr std::size_t sample_rows = 65536;

  /// One value, or several of a kind.
  struct Seen {
    TypeId kind = TypeId::null;
    TimeUnit unit = TimeUnit::second;  ///< The coarsest that holds it.
    bool has_zone = false;
    bool is_negative = false;
    std::int64_t scale = 0;
  };

  /// Of rows, each column of which is a `field`. Those of `known` come first, and are declared.
  explicit TypeInference(const Schema& known = {});
  TypeInference(TypeInference&&) noexcept;
  TypeInference& operator=(TypeInference&&) noexcept;
  ~TypeInference();

  void add(const Seen& seen);
  /// Tells of a value whose class no type stands for.
  void add_untyped(std::string class_name);
  /// The type to have if nothing but null comes.
  void suggest(DataType type);
  /// The type to have whatever comes, though its structs may gain fields. The first one counts.
  void declare(const Field& field);

  bool is_declared() const;
  /// Whether no value can change it, so that none need be looked at.
  bool is_settled() const;

  /// What is inside its lists or structs, which lives as long as this does. They throw past a
  /// depth of 64.
  TypeInference& items();
  TypeInference& field(std::string_view name);

  // These throw, naming the column, if no type holds all that has come.
  TypeId kind() const;
  DataType type() const;
  Schema schema() const { return {type().children}; }

 private:
  struct State;
  TypeInference(std::string column, int depth);
  Field as_field(std::string name) const;

  std::unique_ptr<State> state_;
};

/// The key of a field's metadata which says that its timestamps were rounded down to seconds.
/// Parquet has no such unit.
inline constexpr std::string_view whole_seconds_key = "marquet.type.whole_seconds";

/// `where`, with each timestamp in it meaning what its column would hold after a write that rounds
/// down. Beside a time of day it means its clock reading at `utc_offset`, and without that is an
/// error. The filter's text does not keep this.
Expression with_times_as_written(const Expression& where,
                                 std::optional<std::chrono::seconds> utc_offset = std::nullopt);

}  // namespace marquet
