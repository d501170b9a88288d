# frozen_string_literal: true

module Parquet
  # The options that choose columns and rows, in the form that the extension takes.
  module Selection
    module_function

    def of(columns: nil, where: nil, row_groups: nil, rows: nil, strict: nil, limit: nil,
           read_ahead_bytes: nil, timeout: nil, order_by: nil, after: nil, variants: nil)
      settings = { validate_utf8: strict != false, limit:, read_ahead_bytes:, timeout:,
                   order_by: order_of(order_by), after:, variants: }
      { columns: columns && Array(columns).map { |name| Options.text(name) }.uniq,
        row_groups: Options.positions("row group", row_groups),
        rows: rows && [rows].flatten.map { |range| bounds(range) },
        settings: Native::Handle.check_read_settings(Options.settings(settings)), **filter(where) }
    end

    # A Hash is as ActiveRecord's `order` takes it: `{ ts: :desc }`.
    def order_of(keys)
      return keys unless keys.is_a?(Hash)

      keys.map { |name, direction| %("#{name.to_s.gsub('"', '""')}" #{direction}) }
    end

    def filter(where)
      return {} if where.nil?

      text, *params = where
      unless text.is_a?(String)
        raise ArgumentError, "where: takes a String, or an Array of one and its parameters"
      end

      { where: Options.text(text), params: params.map { |param| values_of(param) } }
    end

    def values_of(param)
      (param.is_a?(Enumerable) ? param.to_a : [param]).map do |value|
        next value.name if value.is_a?(Symbol)
        next value if value.is_a?(String) || value.instance_of?(Date)

        value.is_a?(Rational) ? Coercions::EXACT.call(value) : zoned_time(value)
      end
    end

    # A Time keeps the offset that it was given with, which says what day it is.
    def zoned_time(value)
      time = Coercions.time_from(value)
      return time.getlocal(value.offset * Coercions::SECONDS_PER_DAY) if value.is_a?(DateTime)
      return time.getutc if value.is_a?(Date)

      time.is_a?(Time) && value.respond_to?(:utc_offset) ? time.getlocal(value.utc_offset) : time
    end

    def bounds(range)
      raise ArgumentError, "rows: takes a Range, or an Array of them" unless range.is_a?(Range)

      first, last = Options.positions("row", [range.begin || 0, range.end || Options::LARGEST])
      last += 1 unless range.exclude_end? || last == Options::LARGEST
      [first, [first, last].max]
    end
  end
end
