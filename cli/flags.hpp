#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "marquet/convert.hpp"

// The flags that several commands share. Each sets its argument, which must outlive it.
namespace marquet::cli {

/// `--storage NAME=VALUE`.
Flags storage_flags(StorageOptions& options);
void set_storage(StorageOptions& options, const std::string& setting);

/// The limits on a Parquet file that is read, and the place of a key index, whose notices are said.
Flags open_flags(OpenOptions& options);

/// `--where` and `--param`.
Flags filter_flags(std::string& where, std::vector<Value>& params);
/// Columns, filter, rows, limit and memory.
Flags selection_flags(ReadOptions& options);

/// How CSV and JSON are read.
Flags text_flags(TextOptions& options);
/// Which columns of the inputs are kept, and how CSV, JSON and Parquet are read.
Flags input_flags(InputOptions& options);

/// How Parquet is written.
Flags write_flags(WriteOptions& options);

Flag overwrite_flag(CreateOptions& options);
Flag switch_flag(const std::string& names, const std::string& help, bool& value);

/// Puts `flags` under a heading in the help.
Flags in_group(const std::string& group, Flags flags);

/// What follows the last dot, in lower case.
std::string extension_of(const std::string& path);

/// Reports a failure of `work`, and returns whether there was none.
bool or_say_why(const std::function<void()>& work);

/// Visits the files that `operands` stand for. A failure is reported and the rest go on. Returns
/// whether there was none.
bool for_each_file(const Operands& operands, const StorageOptions& storage,
                   const OpenOptions& options, const std::function<void(const File&)>& visit);

/// `-` is standard input.
std::vector<Input> to_inputs(std::span<const std::string> operands, const StorageOptions& storage);

}  // namespace marquet::cli
