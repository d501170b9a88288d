#pragma once

#include <memory>
#include <string>

#include "command.hpp"
#include "marquet/convert.hpp"
#include "marquet/iceberg/table.hpp"

namespace marquet::cli {

// What the subcommands of `marquet table` share.

/// How one of them reaches its table.
struct TableAccess {
  TableAccess();

  std::string uri;
  iceberg::CatalogOptions catalog_options;
  OpenOptions open;
  bool quiet = false;

  std::shared_ptr<iceberg::Catalog> catalog() const;

  /// The table that the first operand names.
  iceberg::Table load(const Operands& operands) const;

  /// Those of the catalog and of storage.
  Flags flags();
  Flag quiet_flag();
};

/// What those that write rows share besides.
struct TableWriting : TableAccess {
  InputOptions input;
  iceberg::DataOptions data;
  iceberg::CommitOptions commit;

  /// Those that the operands after the first name. It sets `input` for them.
  std::vector<Input> inputs(const Operands& operands);

  /// Likewise, to be read as the types of `table`.
  std::vector<Input> inputs_for(const iceberg::Table& table, const Operands& operands);

  /// Calls `write` with the rows of those, and shows its progress.
  void with_rows(const iceberg::Table& table, const Operands& operands,
                 const std::function<void(BatchReader&)>& write);

  Flags data_flags();
  Flag memory_flag();
  Flags commit_flags();
};

/// A constant of this type in any file adds a subcommand. Help lists them by `rank`, after those
/// that create, append and read.
struct TableRegistration {
  TableRegistration(int rank, Command (*make)());
};

}  // namespace marquet::cli
