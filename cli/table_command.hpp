#pragma once

#include <memory>
#include <string>

#include "command.hpp"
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

/// A constant of this type in any file adds a subcommand. Help lists them by `rank`, after those
/// that create, append and read.
struct TableRegistration {
  TableRegistration(int rank, Command (*make)());
};

}  // namespace marquet::cli
