#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "marquet/convert.hpp"
#include "operations/input_parts.hpp"
#include "text/read/text_table.hpp"

namespace marquet {

// Conversions. Inputs are opened as parts (input_parts.hpp), their columns are united
// (input_columns.hpp), and their rows are read in order. Types of text are first guessed from a
// sample; if a later value does not fit, `widen` surveys all of it and the work starts again.

/// The inputs of a conversion, opened. It must be held by a `shared_ptr`. One thread at a time.
class InputSet : public std::enable_shared_from_this<InputSet> {
 public:
  /// `purpose` is that of a lone input: several are always merged.
  InputSet(const std::vector<Input>& inputs, InputOptions options, text::TextTable::Extent extent,
           Scan::Purpose purpose);

  /// The rows of them all. Call it again only after `widen`.
  std::unique_ptr<BatchReader> read();

  /// As `TextTable::widen`.
  bool widen();

  /// Whether a batch has been asked for.
  bool has_begun() const { return has_begun_; }
  /// Whether `widen` may find columns, and not just change their types.
  bool may_have_more_columns() const { return text_ && text_->facts().may_have_more_keys; }

  /// The one file that they are, if that is Parquet whose types stay as they are.
  std::optional<File> lone_file() const;
  std::size_t size() const { return parts_.size(); }
  /// What messages call them all.
  std::string name() const;

 private:
  class Reader;

  struct Part : InputPart {
    std::size_t text_input = 0;
    std::uint64_t bytes_before = 0;
    bool is_filtered = false;  ///< Whether `parquet` has the filter already.
  };

  text::RawInput watched(std::size_t index);
  void hand_down_filter();
  void add_tested_columns();

  Schema united_schema();
  void report(std::size_t index) const;

  InputOptions options_;
  Expression where_;
  /// How many of the last `options_.columns` are there only for the filter.
  std::size_t tested_only_ = 0;
  std::vector<Part> parts_;

  std::shared_ptr<text::TextTable> text_;
  std::set<std::string> told_;
  std::uint64_t total_bytes_ = 0;
  bool size_is_known_ = true;
  bool has_begun_ = false;
  std::int64_t rows_ = 0;
  double share_ = 0;  // Of the part being read.
};

/// Throws if one of `inputs` would bring the files that `folder` has into it a second time.
void check_folder_destination(const std::vector<Input>& inputs, const Location& folder,
                              Existing existing, const OpenOptions& options);

/// Some inputs as one file.
struct Spooled {
  File file;
  /// False if it is their own one file of Parquet, to which no option has been applied.
  bool is_copy = true;
  std::size_t parts = 1;
};

/// Copies the rows to a temporary file, and stops soon after the first `limit`. Blocks.
Spooled spool_inputs(const std::vector<Input>& inputs, const InputOptions& options,
                     std::optional<std::int64_t> limit = std::nullopt);

/// Gives `write` the rows with the types that a sample suggests, and if one does not fit, once more
/// with types that suit all. A `write` that throws must leave nothing behind.
template <typename Write>
auto write_or_widen(InputSet& inputs, const Write& write) {
  bool has_schema = false;
  try {
    const std::unique_ptr<BatchReader> rows = inputs.read();
    has_schema = true;
    return write(*rows);
  } catch (const Error& error) {
    const bool options_are_wrong =
        has_schema && !inputs.has_begun() && !inputs.may_have_more_columns();
    if (error.kind() != ErrorKind::invalid_argument || options_are_wrong || !inputs.widen()) throw;
  }
  return write(*inputs.read());
}

}  // namespace marquet
