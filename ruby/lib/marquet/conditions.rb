# frozen_string_literal: true

module Parquet
  # Each form of `where:`, as text in the library's language and a list of values for each `?`.
  module Conditions
    QUOTED_OR_NAMED = /'[^']*'|"[^"]*"|`[^`]*`|:([[:alpha:]_][[:word:]]*)/

    module_function

    def of(where)
      return if where.nil?
      return from_hash(where) if where.is_a?(Hash)

      text, *params = where
      unless text.is_a?(String)
        raise ArgumentError, "where: takes a Hash, a String, or an Array of a String and parameters"
      end

      text = Options.text(text)
      text, params = by_position(text, params.first) if params in [Hash]
      { text:, params: params.map { |param| values_of(param) } }
    end

    # For a change of rows, where an empty filter is more likely a mistake than every row. A Range
    # with no ends is empty too.
    def demanded(where)
      conditions = of(where)
      return conditions if conditions && conditions[:text].match?(/\S/)

      raise ArgumentError, 'where: is blank ("true" matches every row)'
    end

    def by_position(text, named)
      params = []
      marked = text.gsub(QUOTED_OR_NAMED) do |found|
        name = Regexp.last_match(1) or next found
        key = [name.to_sym, name].find { named.key?(_1) }
        raise ArgumentError, "where: has no value for :#{name}" unless key

        params << named[key]
        "?"
      end
      [marked, params]
    end

    def from_hash(hash)
      params = []
      tests = hash.map { |name, value| test(Options.quoted(name), [], value, params) }
      lists = params.map { |param| values_of(param).map { within_reach(_1) } }
      offsets = lists.flatten.grep(Time).map(&:utc_offset).uniq
      { text: (tests - ["true"]).join(" AND "), params: lists, as_written: offsets.any?,
        utc_offset: (offsets.first if offsets.one?) }
    end

    # No column has nanoseconds as far out as the `end_of_day` of 9999-12-31.
    def within_reach(value)
      is_far = value.is_a?(Time) && (value.to_r * Coercions::NANOSECONDS).floor.bit_length > 63
      is_far ? value.floor(6) : value
    end

    # `keys` lead from the column to what is tested. Adds a list to `params` for each `?` it gives.
    def test(column, keys, value, params)
      operand = -> { column + ("[?]" * keys.size).tap { params.concat(keys) } }
      case value
      when Hash
        tests = value.map { |key, inner| test(column, [*keys, key], inner, params) }
        tests.empty? ? "false" : tests.join(" AND ")
      when Range then within(operand, value, params)
      else any_of(operand, choices(value), params)
      end
    end

    # As in a subquery, a null that a relation selects matches nothing.
    def choices(value)
      return Model.selected(value).compact if Model.relation?(value)

      value.is_a?(Enumerable) ? value.to_a.flatten : [value]
    end

    def any_of(operand, values, params)
      ranges, points = values.compact.partition { _1.is_a?(Range) }
      tests = ranges.map { |range| within(operand, range, params) }
      tests << "#{operand.call} IS NULL" if values.any?(&:nil?)
      return "(#{tests.join(" OR ")})" if points.empty? && tests.any?

      tests << "#{operand.call} IN (?)"
      params << points
      "(#{tests.join(" OR ")})"
    end

    def within(operand, range, params)
      ends = [[">=", range.begin, -1], [range.exclude_end? ? "<" : "<=", range.end, 1]]
      tests = ends.filter_map do |comparison, bound, side|
        next if bound.nil? || (bound.respond_to?(:infinite?) && bound.infinite? == side)

        "#{operand.call} #{comparison} ?".tap { params << [bound] }
      end
      tests.empty? ? "true" : tests.join(" AND ")
    end

    def values_of(param)
      param = Model.selected(param) if Model.relation?(param)
      (param.is_a?(Enumerable) ? param.to_a : [param]).map { value_of(Model.id_or_self(_1)) }
    end

    def value_of(value)
      return value if value.is_a?(String) || value.instance_of?(Date)
      return value.name if value.is_a?(Symbol)
      return Coercions.duration_text(value) if value.respond_to?(:in_seconds)

      value.is_a?(Rational) ? Coercions::EXACT.call(value) : zoned_time(value)
    end

    # A Time keeps the offset that it was given with, which says what day it is.
    def zoned_time(value)
      time = Coercions.time_from(value)
      return time.getlocal(value.offset * Coercions::SECONDS_PER_DAY) if value.is_a?(DateTime)
      return time.getutc if value.is_a?(Date)

      time.is_a?(Time) && value.respond_to?(:utc_offset) ? time.getlocal(value.utc_offset) : time
    end
  end
end
