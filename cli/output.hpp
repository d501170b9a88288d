#pragma once

#include <optional>
#include <string>

#include "command.hpp"
#include "marquet/convert.hpp"
#include "marquet/explore.hpp"

namespace marquet::cli {

/// Where rows go and in what form, and what is said about the cost of reading them.
class RowOutput {
 public:
  /// They set this object.
  Flags flags();
  /// `--tail`, `--sample` and `--count-by`, which are for scans alone.
  Flags choice_flags();

  /// Call it with the options of the read, before `deliver`. Where the read `can_order` its rows,
  /// it is given the sort.
  void prepare(ReadOptions& options, const WriteOptions& write = {}, bool can_order = true);

  /// `-` for standard output.
  const std::string& path() const { return path_; }

  /// `storage` and `write` apply if the rows go to a file of their own.
  void deliver(const Scan& scan, const StorageOptions& storage, const WriteOptions& write = {});
  void deliver(BatchReader& rows, const StorageOptions& storage, const WriteOptions& write = {});

 private:
  enum class StatsFormat : std::uint8_t { none, text, json };

  void settle_format();
  void prepare_choice(ReadOptions& options, const WriteOptions& write);
  void set_format(const std::string& format);
  void set_stats(const std::string& format);

  PrintOptions print_;
  bool has_format_ = false;
  bool parquet_ = false;
  std::optional<std::size_t> cell_width_;
  std::string path_ = "-";
  CreateOptions create_;
  bool is_sorted_ = false;
  bool cursor_ = false;
  bool count_ = false;
  std::optional<std::int64_t> tail_;
  std::optional<std::int64_t> sample_;
  std::optional<std::uint64_t> seed_;
  std::vector<std::string> count_by_;
  CountOptions counting_;
  bool explain_ = false;
  StatsFormat stats_ = StatsFormat::none;
};

/// Standard output, for Parquet. A terminal is refused.
std::unique_ptr<Sink> binary_output();

}  // namespace marquet::cli
