#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "marquet/open.hpp"
#include "marquet/text.hpp"

namespace marquet {

/// A file, folder, glob or stream of Parquet, CSV or JSON Lines. The contents tell which.
using Input = std::variant<Location, std::shared_ptr<InputStream>>;

struct Progress {
  std::int64_t rows = 0;

  /// How much of the inputs has been read, from 0 to 1. Nothing if their size is unknown. It
  /// starts again if they have to be read again.
  std::optional<double> fraction;
};

struct InputOptions {
  /// Its `schema` also casts the columns of Parquet inputs, and its `runtime` serves all inputs.
  TextOptions text;

  /// For Parquet inputs.
  OpenOptions open;

  /// Called on the caller's thread after each batch. It may throw, to stop the work.
  std::function<void(const Progress&)> progress;
};

/// The rows of all the inputs in order, with their columns united by name. Files of text are read
/// through once before this returns, so that the types suit every value.
std::unique_ptr<BatchReader> read_inputs(const std::vector<Input>& inputs,
                                         const InputOptions& options = {});

struct ConvertOptions {
  InputOptions input;
  WriteOptions write;
  CreateOptions create;

  /// Sets `overwrite`, or the option of `TextOptions` or `WriteOptions` that is called `name`.
  void set(std::string_view name, std::string_view value);
};

/// Writes the rows of all the inputs to one Parquet file, or throws and leaves the destination as
/// it was. Types are inferred from the start of the text. If a later value does not fit, the work
/// starts again with types that suit all, or fails if an input is a stream. Blocks.
Metadata convert(const std::vector<Input>& inputs, const Location& destination,
                 const ConvertOptions& options = {});

/// Likewise to a sink, which cannot start again: the inputs are read as by `read_inputs`.
Metadata convert(const std::vector<Input>& inputs, std::unique_ptr<Sink> destination,
                 const ConvertOptions& options = {});

}  // namespace marquet
