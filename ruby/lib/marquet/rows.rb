# frozen_string_literal: true

module Parquet
  # Rows and values that are not of the classes which the extension knows. It calls these.
  module Rows
    # The value of a model's JSON attribute, in which a String is a string and not JSON already.
    class JSONValue
      attr_reader :as_json

      def initialize(value)
        @as_json = value
      end

      def to_s = JSONText.of(as_json)
    end

    module_function

    def enumerable(data)
      return data if data.is_a?(Enumerable)
      return data.to_enum if data.respond_to?(:each)
      return data.to_a if data.respond_to?(:to_a) && !data.nil?

      raise TypeError, "expected an Enumerable, not #{data.class}"
    end

    # Nil unless its values have names. A Struct comes first, since a member may be `attributes`.
    def hash_of(row)
      return row if row.is_a?(Hash)
      return row.to_h if row.class.respond_to?(:members) && row.respond_to?(:to_h)

      Model.attributes_of(row) if row.respond_to?(:attributes)
    end

    # The Array or Hash that a value stands for in a list, map or struct, or else the value.
    def nested(value)
      return value.as_json if value.is_a?(JSONValue)

      value.is_a?(Set) ? value.to_a : hash_of(value) || value
    end

    # The narrowest type that holds a value, if it is a single one.
    def type_of(value)
      return "duration(us)" if value.respond_to?(:in_seconds)

      case value
      when JSONValue then "json"
      when BigDecimal then "decimal(38, #{[value.scale, 38].min})"
      when DateTime then type_of(value.to_time)
      when Date then "date"
      else "timestamp(#{(value.nsec % 1000).zero? ? "us" : "ns"}, UTC)" if value.is_a?(Time)
      end
    end

    # Why some key of `hash` is for none of `fields`.
    def fault_of_keys(hash, fields)
      known = fields.flat_map { [_1.name, _1.symbol] }.to_set
      stray = hash.keys.reject { known.include?(_1) }
      return "the schema has no field #{stray.first.inspect[0, 80]}" unless stray.empty?

      "#{fields.find { hash.key?(_1.name) && hash.key?(_1.symbol) }&.name.inspect} is given " \
        "twice, as a String and as a Symbol"
    end
  end
end
