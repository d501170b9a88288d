#pragma once

#include "scan/pipeline.hpp"
#include "scan/stretches.hpp"

namespace marquet {

// Finds the first rows of an order, reading only their keys and what the filter tests.
//
// It works in waves. Each takes the stretches whose bounds come first, as many as should hold the
// rows that are still lacking, takes apart those that are files or too long, and has a pipeline
// read them. Once it has enough rows, the last of them is a filter for the next wave, and rules out
// every stretch that starts after it. Waves grow quickly, so they are few, and no row is read
// twice.

/// The first of the key rows that it is given.
class FirstRows {
 public:
  /// Only rows whose bytes are past `after` count.
  FirstRows(const Order& order, std::size_t count, std::string after)
      : order_(order), count_(count), after_(std::move(after)) {}

  void add(const Batch& rows);

  /// In order.
  const Batch& rows();

  /// About what it holds at most, which is while it sorts.
  std::uint64_t memory_bytes() const { return 5 * key_bytes_; }

 private:
  const Order& order_;
  const std::size_t count_;
  const std::string after_;
  std::string last_;  // The bytes of the last row, once there are enough.
  std::vector<Batch> batches_;
  std::size_t unsorted_ = 0;
  std::uint64_t key_bytes_ = 0;
};

/// Only for use on a run's strand.
class TopSearch {
 public:
  /// The run's query reads the order's columns, and has no limit. `tasks` must outlive the search,
  /// which lets go of the files of those that it has done with. `is_filtered` says whether the
  /// query tests more than that rows are `after`.
  TopSearch(RunContext run, std::shared_ptr<const Order> order,
            std::vector<std::optional<FileTask>>& tasks, std::size_t count,
            std::optional<Place> after, bool is_filtered);

  void advance();
  bool finished() const { return state_ == State::finished; }

  /// Whether it ended because the keys outgrew the budget. The winners are then among the tasks
  /// that it has not let go of.
  bool gave_up() const { return gave_up_; }

  /// The key rows that it found, in order.
  const Batch& rows() { return found_.rows(); }

  std::string explanation() const;

 private:
  /// A wave goes through these in order, from `between_waves` and back.
  enum class State : std::uint8_t {
    between_waves,
    opening,  ///< Its files are being taken apart.
    opened,
    splitting,  ///< Its long row groups are.
    split,
    reading,
    finished,
  };

  void start_wave();
  void weed();
  void size_wave();
  std::vector<Stretch> take_front(bool with_files);
  void take_apart_those(Stretch::Kind kind, State meanwhile, State then);
  void read();
  void release_tasks();

  const RunContext run_;
  const std::shared_ptr<const Order> order_;
  std::vector<std::optional<FileTask>>& tasks_;
  const std::size_t count_;
  const std::optional<Place> after_;
  const bool is_filtered_;
  FirstRows found_;
  std::optional<Place> last_;  // Of `found_`, once it has enough.

  State state_ = State::between_waves;
  std::vector<Stretch> unread_;
  std::optional<Pipeline> pipeline_;
  double wave_rows_ = 0;  // A wave has at least this many rows, and stretches.
  std::size_t wave_stretches_ = 1;
  std::size_t waves_ = 0;
  bool gave_up_ = false;
  std::int64_t rows_read_ = 0;
  std::size_t files_opened_ = 0;
};

}  // namespace marquet
