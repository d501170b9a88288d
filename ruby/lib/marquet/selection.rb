# frozen_string_literal: true

module Parquet
  # The options that choose columns and rows, in the form that the extension takes.
  module Selection
    module_function

    def of(columns: nil, where: nil, row_groups: nil, rows: nil, strict: nil, limit: nil,
           read_ahead_bytes: nil, timeout: nil, order_by: nil, after: nil, variants: nil)
      settings = { validate_utf8: strict != false, limit:, read_ahead_bytes:, timeout:,
                   order_by:, after:, variants: }
      { columns: columns && Array(columns).map { |name| Options.text(name) }.uniq,
        row_groups: Options.positions("row group", row_groups),
        rows: rows && [rows].flatten.map { |range| bounds(range) },
        settings: Native::Handle.check_read_settings(Options.settings(settings)),
        where: Conditions.of(where) }
    end

    def bounds(range)
      raise ArgumentError, "rows: takes a Range, or an Array of them" unless range.is_a?(Range)

      first, last = Options.positions("row", [range.begin || 0, range.end || Options::LARGEST])
      last += 1 unless range.exclude_end? || last == Options::LARGEST
      [first, [first, last].max]
    end
  end
end
