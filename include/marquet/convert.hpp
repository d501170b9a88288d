#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "marquet/folder.hpp"
#include "marquet/open.hpp"
#include "marquet/progress.hpp"
#include "marquet/text.hpp"

namespace marquet {

/// A file, folder, glob or stream of Parquet, CSV or JSON Lines. The contents tell which.
using Input = std::variant<Location, std::shared_ptr<InputStream>>;

struct InputOptions {
  /// Its `schema` also casts the columns of Parquet inputs, and its `runtime` serves all inputs.
  TextOptions text;

  /// For Parquet inputs.
  OpenOptions open;

  /// The top-level columns to keep, in this order.
  Choice<std::string> columns;

  ProgressCallback progress;  ///< Told after each batch.

  /// Whether columns that `text.table_schema` lacks are read too, rather than refused.
  bool evolve = false;
  /// Keeps only the rows that match, as in `ReadOptions`. It may test columns that are not kept.
  std::string where;
  std::vector<Value> params;

  /// Adds one of `columns` or `params`, or sets `evolve`, `where` or an option of `TextOptions` or
  /// `OpenOptions`.
  void set(std::string_view name, std::string_view value);
};

/// The rows of all the inputs in order, with their columns united by name. Files of text are read
/// through once before this returns, so that the types suit every value.
std::unique_ptr<BatchReader> read_inputs(const std::vector<Input>& inputs,
                                         const InputOptions& options = {});

/// The same rows a few at a time, for inputs that may never end. From one stream of JSON Lines,
/// `use` gets each line as soon as it is whole, and the columns may differ from call to call.
void read_as_rows_come(const std::vector<Input>& inputs, const InputOptions& options,
                       const std::function<void(BatchReader&)>& use);

/// As `read_many`, of any inputs. Parquet is read in place, for the same requests. Text and streams
/// go through a temporary file, and so take every option of a read; with a `limit`, they are read
/// only as far as it needs. With `rows_to_take`, it is a `take`. Of `input`, only `text`, `open`
/// and `progress` count. Blocks.
Scan scan_inputs(const std::vector<Input>& inputs, const ReadOptions& options,
                 const InputOptions& input = {},
                 const std::optional<std::vector<std::int64_t>>& rows_to_take = std::nullopt);

/// Reads all of `rows`, and gives the first `limit` of them in the order of `options.sort_by`. What
/// does not fit in `options.memory_bytes` spills to disk. Blocks.
std::unique_ptr<BatchReader> sort_rows(BatchReader& rows, const WriteOptions& options,
                                       std::optional<std::int64_t> limit = std::nullopt);

/// Throws if a folder or glob among `inputs` finds `destination`, unless that is the only input
/// file. It is then an earlier output, whose rows would be doubled, or else a file that was not
/// meant to be replaced. An input that names it outright is allowed. Blocks.
void check_destination(const std::vector<Input>& inputs, const Location& destination,
                       const OpenOptions& options = {});

// Internal: not part of the interface.
/// Rows from pandas with their index as columns where it is data, and without one that `target`
/// does not expect. That may be null, for a file that takes any. `count` is -1 if it is not known.
std::unique_ptr<BatchReader> with_index_settled(
    std::unique_ptr<BatchReader> rows, std::int64_t count, const Schema* target, bool is_sorted,
    const std::function<void(const std::string&)>& notice);

struct ConvertOptions {
  InputOptions input;
  WriteOptions write;
  CreateOptions create;

  /// Sets `overwrite`, or the option of `InputOptions` or `WriteOptions` that is called `name`.
  void set(std::string_view name, std::string_view value);
};

/// Writes the rows of all the inputs to one Parquet file, or throws and leaves the destination as
/// it was. Types are inferred from the start of the text. If a later value does not fit, the work
/// starts again with types that suit all, or fails if an input is a stream. It calls
/// `check_destination`. Blocks.
Metadata convert(const std::vector<Input>& inputs, const Location& destination,
                 const ConvertOptions& options = {});

/// Likewise to a sink, which cannot start again: the inputs are read as by `read_inputs`.
Metadata convert(const std::vector<Input>& inputs, std::unique_ptr<Sink> destination,
                 const ConvertOptions& options = {});

/// As `convert`, to the files that `write_folder` makes. The folder may be its own input if that
/// replaces it, but not a part of one. Without `options.create.overwrite`, replacing is refused.
std::vector<WrittenFile> convert_to_folder(const std::vector<Input>& inputs, const Location& folder,
                                           const FolderOptions& layout,
                                           const ConvertOptions& options = {});

}  // namespace marquet
