# frozen_string_literal: true

require "parquet"

# Two ways to find a record by choosing its row group. `where: ["id = ?", id]` does the same in one
# line, and goes on to choose pages.
module Lookups
  COLUMNS = %w[id output].freeze

  module_function

  # For a caller whose own index says which row group holds the record.
  def in_row_group(source, ordinal, id)
    Parquet.each_row(source, columns: COLUMNS, row_groups: [ordinal]).find { |row| row["id"] == id }
  end

  # For a caller that knows only the id.
  def by_statistics(source, id)
    Parquet.open(source) do |file|
      row_groups = candidates(file.metadata, id)
      file.each_row(columns: COLUMNS, row_groups:).find { |row| row["id"] == id }
    end
  end

  # A row group without bounds may hold anything.
  def candidates(metadata, id)
    column = metadata["schema"]["fields"].index { |field| field["name"] == "id" }
    metadata["row_groups"].filter_map do |group|
      min, max = group["statistics"][column].values_at("min_bytes", "max_bytes")
      group["ordinal"] if min.nil? || max.nil? || id.between?(min.unpack1("q<"), max.unpack1("q<"))
    end
  end
end
