# frozen_string_literal: true

module Parquet
  # CSV, JSON Lines or Parquet to be read whole, for `Parquet.convert` and for tables.
  class Inputs
    # Whether `data` names inputs, and is not rows. An IO can do both.
    def self.given?(data) = Location.path?(data) || data.respond_to?(:read)

    # The fields of `schema:`. The library reads the values, so Ruby cannot coerce them.
    def self.typed(schema)
      FieldParser.any_fields_of(schema).each { refuse_coercions(_1) }
    end

    def self.refuse_coercions(field)
      field.children.each { refuse_coercions(_1) }
      return unless field.rounding || (field.format && field.type != "uuid")

      raise ArgumentError, "the field #{field.name.inspect} has format: or rounding:, which " \
                           "are for rows from Ruby, not for a file (that takes date_order:)"
    end
    private_class_method :refuse_coercions

    # `where:` as the option of an input, which is text alone. Text cannot say that a Time means
    # its own day, or is cut to its column's unit.
    def self.filter(where)
      conditions = Conditions.of(where) or return {}
      if conditions[:params].flatten.any?(Time)
        raise ArgumentError, "an input's where: cannot take a Time: give it as text"
      end

      { where: Native::Handle.filter_text(conditions) }
    end

    def initialize(inputs, storage)
      @inputs = (inputs.is_a?(Array) ? inputs : [inputs]).map { Opening.input_for(_1, storage) }
    end

    # The objects that the extension calls, in the places where it expects them.
    def hosts(main, progress) = [main, progress, *@inputs]
  end
end
