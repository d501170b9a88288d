# frozen_string_literal: true

module Parquet
  # Somewhere that a file disagrees with itself or with the format. `column` is a leaf's index.
  Fault = Struct.new(:row_group, :column, :page, :message, keyword_init: true) do
    def to_s = message
  end

  # What `Parquet.verify` found, and how much it checked. It is not `complete` if it stopped at
  # `max_faults`.
  Verification = Struct.new(:faults, :complete, :rows, :row_groups, :pages, :checksums,
                            :page_indexes, :bloom_filters, :summary, keyword_init: true) do
    def ok? = faults.empty?
    def to_s = summary
  end
end
