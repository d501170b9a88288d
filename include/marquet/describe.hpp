#pragma once

#include <functional>
#include <string>
#include <vector>

#include "marquet/convert.hpp"
#include "marquet/iceberg/table.hpp"

namespace marquet {

/// The files of a file, folder or glob, each opened apart: one that fails gives its error in its
/// place, and their columns need not agree. Throws if they cannot be listed. Blocks.
std::vector<Result<File>> open_each(const Location& location, const OpenOptions& options = {});

struct DescribeOptions {
  /// Whether to list every page, which fetches the whole file.
  bool pages = false;

  /// One JSON object for programs, in place of text for people.
  bool json = false;
  Runtime runtime;
};

/// A file's schema, columns, row groups, encodings and sizes; and for each column, what one lookup
/// by it would fetch and what would make that cheaper. It reads the page indexes of one row
/// group, and blocks. The result ends with a newline, and is safe to show in a terminal.
std::string describe(const File& file, const DescribeOptions& options = {});

/// Gives `show` the description of each Parquet file of `input`, or the error that it gave. Text,
/// which has no layout to describe, gets one summary. Throws if the files cannot be listed. Blocks.
void describe_each(const Input& input, const InputOptions& reading, const DescribeOptions& options,
                   const std::function<void(Result<std::string>)>& show);

/// One report on all the files of some folders, globs or files, or of a table's root: the files and
/// rows, the columns with their sizes, ranges and nulls, where the files' schemas differ, and what
/// indexes cover. Of Parquet it reads footers and no page. Text is read whole. Blocks.
std::string summarize(const std::vector<Input>& inputs, const InputOptions& reading = {},
                      const DescribeOptions& options = {});
std::string summarize(const iceberg::Table& table, const DescribeOptions& options = {});

}  // namespace marquet
