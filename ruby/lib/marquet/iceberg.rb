# frozen_string_literal: true

require_relative "iceberg/appender"
require_relative "iceberg/catalog"
require_relative "iceberg/changes"
require_relative "iceberg/incoming"
require_relative "iceberg/reports"
require_relative "iceberg/upkeep"
require_relative "iceberg/table"

module Parquet
  # Iceberg catalogs and tables.
  module Iceberg
    private_constant :Incoming, :Reports

    # A read-only table, from the path or URL of a `*.metadata.json` file.
    def self.open_table(metadata_file, storage: nil, **options)
      Catalog.new(metadata_file, storage:).load_table("file.table", **options)
    end
  end
end
