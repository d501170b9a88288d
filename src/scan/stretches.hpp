#pragma once

#include "scan/order.hpp"

namespace marquet {

// What an ordered read knows of the rows that it has not read: stretches of them, each with bounds
// on their places. A file's come from its task, a row group's from the footer, and a page's from
// the page index. So a stretch is taken apart, at the price of a request, only when its turn comes.

struct Stretch {
  enum class Kind : std::uint8_t {
    file,       ///< It has not been opened.
    row_group,  ///< The page index may tell its pages apart.
    rows,       ///< Nothing more can be known of it without reading it.
  };

  Kind kind = Kind::file;
  Place first;
  Place last;
  RowRange rows;           ///< Counted from the start of the file.
  std::int64_t count = 0;  ///< How many of those may be read. 0 if that is unknown.
  std::size_t row_group = 0;

  std::size_t task() const { return static_cast<std::size_t>(first.task); }
};

Stretch stretch_of_file(const Order& order, const FileTask& task);

/// The stretches inside a file or a row group, without those that statistics rule out. `keys` reads
/// the order's columns. It counts a file that it opens.
void take_apart(const Stretch& whole, const FileTask& task,
                const std::shared_ptr<const Order>& order, const std::shared_ptr<const Query>& keys,
                const std::shared_ptr<Explanation>& explanation, const Call& call,
                const Callback<std::vector<Stretch>>& done);

}  // namespace marquet
