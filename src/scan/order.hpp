#pragma once

#include <compare>

#include "scan/cursor.hpp"
#include "scan/query.hpp"
#include "sort/keys.hpp"

namespace marquet {

// The order of a read with `order_by`: its keys, and then the task's number and the row's, so that
// no two rows tie. Rows are compared as the sorter's bytes. What is only known by its bounds, such
// as a file or a page, is compared as places, which agree with those bytes.

/// A row's place in an order, or a bound on the places of some rows.
struct Place {
  struct Part {
    enum class Rank : std::uint8_t { before_all, first_null, value, last_null, after_all };
    Rank rank = Rank::before_all;
    Value value;
  };

  std::vector<Part> keys;
  std::int64_t task = 0;
  std::int64_t row = 0;
};

/// What a cursor knows a task's file by, in any process.
struct TaskIdentity {
  std::uint64_t file = 0;  ///< As in `Cursor::Tie`.
  std::uint32_t mark = 0;  ///< A hash of that and of the file's version.
};

TaskIdentity identity_of(const FileTask& task, const Dataset::State& dataset);

/// Immutable.
class Order {
 public:
  enum class End : std::uint8_t { first, last };

  /// Throws for a key that is unknown or has no order, and for a cursor of another read.
  Order(const Schema& stored, const ReadOptions& options, const Expression& where);

  std::size_t size() const noexcept { return schema_.fields.size() - 2; }

  /// The columns of *key rows*: the keys, and then the two numbers.
  const std::vector<OutputColumn>& columns() const noexcept { return columns_; }
  const Schema& schema() const noexcept { return schema_; }
  const std::vector<SortKey>& sort_keys() const noexcept { return sort_keys_; }

  /// The field whose statistics describe a key, if there is one.
  const FieldPath* field_of(std::size_t key) const;

  // These take a batch that starts with those columns.
  sorting::KeyBytes encode(const Batch& rows) const;
  Place place_of(const Batch& rows, std::size_t row) const;
  /// The numbers of its rows whose `keys` are past `after`, and before `before` unless that is
  /// empty.
  static std::vector<std::uint32_t> between(const sorting::KeyBytes& keys, std::string_view after,
                                            std::string_view before);

  /// The bytes of a row at that place.
  std::string encode(const Place& row) const;

  /// No row that `known` describes, with an entry for each key, lies beyond the result.
  Place bound(End end, std::span<const Statistics> known, std::int64_t task,
              std::int64_t row) const;

  /// Whether a bound on first places rules out any value of the first key.
  static bool is_bounded(const Place& first);

  std::weak_ordering compare(const Place& left, const Place& right) const;
  std::weak_ordering compare_keys(const Place& left, const Place& right) const;

  /// Keeps at least the rows that lie on that side of `row`: before it, if it is the last.
  Filter within(End end, const Place& row) const;

  /// Where `ReadOptions::after` lies, as far as its keys tell: past every row that has them.
  const std::optional<Place>& start() const noexcept { return start_; }
  /// Likewise, and exactly, with the files that it has given tied rows of. Throws if it lies inside
  /// a tie, and one of those is not among `tasks`.
  std::optional<Place> start_among(std::span<const TaskIdentity> tasks,
                                   std::vector<std::uint32_t>& tied_files) const;

  /// `next` is the row after `last`, if there is one.
  std::string cursor(const Place& last, const std::optional<Place>& next,
                     std::span<const TaskIdentity> tasks,
                     std::span<const std::uint32_t> tied_files) const;

 private:
  Place::Part part_of(std::size_t key, Value value) const;

  std::vector<OutputColumn> columns_;
  Schema schema_;
  std::vector<SortKey> sort_keys_;
  std::optional<sorting::KeyEncoder> encoder_;
  std::uint32_t read_ = 0;
  std::optional<Place> start_;
  Cursor after_;
};

}  // namespace marquet
