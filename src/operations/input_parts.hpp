#pragma once

#include <optional>
#include <string>
#include <vector>

#include "marquet/convert.hpp"
#include "text/read/text_table.hpp"

namespace marquet {

/// One stretch of a conversion's rows: Parquet, from one file or many, or else one input of text.
struct InputPart {
  std::string name;
  std::optional<Scan> parquet;
  text::RawInput text;
  std::optional<std::uint64_t> bytes;  ///< Nothing for a stream of text, or a table.
  std::int64_t rows = 0;               ///< Of Parquet.
  std::vector<File> files;             ///< Those that `parquet` reads.
};

/// Finds what each input is by its contents, and opens the Parquet among them. Blocks.
std::vector<InputPart> open_parts(const std::vector<Input>& inputs, const OpenOptions& options,
                                  const Schema& partition_types);

/// Whether it is plain, before any request, that `input` cannot just be opened as Parquet: it is a
/// stream, has the name of text, or is to get other types.
bool calls_for_conversion(const Input& input, const TextOptions& options);

}  // namespace marquet
