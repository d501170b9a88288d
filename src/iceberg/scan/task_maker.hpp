#pragma once

#include <map>
#include <memory>

#include "iceberg/scan/planning.hpp"

namespace marquet::iceberg {

/// Turns a snapshot's files into tasks that read them in `schema`, with no deletes. It borrows its
/// arguments. One thread at a time.
class TaskMaker {
 public:
  /// `count` is how many files the read has in all.
  TaskMaker(const SnapshotView& view, const TableSchema& schema, std::size_t count);

  /// Throws unless the file is plain Parquet.
  FileTask task_of(const LiveFile& live);

 private:
  class Constants;

  const SnapshotView& view_;
  const TableSchema& schema_;
  const std::uint64_t most_tail_bytes_;
  const TimeUnit int96_unit_;
  std::map<std::int32_t, std::shared_ptr<const Constants>> constants_;  // By spec.
};

}  // namespace marquet::iceberg
