#pragma once

#include "bridge.hpp"
#include "marquet/iceberg/table.hpp"

namespace marquet::ruby {

// What tables tell, as Hashes with the members of the Structs in `Parquet::Iceberg`.

/// Nil for none.
VALUE to_ruby(const iceberg::Snapshot* snapshot);
VALUE to_ruby(const iceberg::Snapshot& snapshot);
VALUE to_ruby(const iceberg::ChangeReport& report);
VALUE to_ruby(const iceberg::UpkeepReport& report);
VALUE to_ruby(const iceberg::TableFacts& facts);

/// Its name, location, properties and so on.
VALUE to_ruby(const iceberg::Table& table);

}  // namespace marquet::ruby
