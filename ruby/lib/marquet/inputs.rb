# frozen_string_literal: true

module Parquet
  # CSV, JSON Lines or Parquet to be read whole, for `Parquet.convert` and for tables.
  class Inputs
    QUOTED_OR_MARK = /'[^']*'|"[^"]*"|`[^`]*`|\?/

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

    # `where:` as the options of an input, whose parameters are all text. Other values are spelled
    # out in the filter, so that they keep their kind.
    def self.filter(where)
      conditions = Conditions.of(where) or return {}
      lists = conditions[:params].dup
      params = []
      text = conditions[:text].gsub(QUOTED_OR_MARK) do |found|
        next found unless found == "?"
        raise ArgumentError, "where: has too few parameters" if lists.empty?

        lists.shift.map { |value| literal(value) || "?".tap { params << value } }.join(", ")
      end
      raise ArgumentError, "where: has too many parameters" unless lists.empty?

      { where: text, params: }
    end

    # Nil for a value that goes as text.
    def self.literal(value)
      case value
      when nil then "NULL"
      when true, false, Integer then value.to_s
      when Float, BigDecimal then value.to_s if value.finite?
      when String, Date then nil
      else raise ArgumentError, "an input's where: cannot take a #{value.class}: give it as text"
      end
    end
    private_class_method :refuse_coercions, :literal

    def initialize(inputs, storage)
      @inputs = (inputs.is_a?(Array) ? inputs : [inputs]).map { Opening.input_for(_1, storage) }
    end

    # The objects that the extension calls, in the places where it expects them.
    def hosts(main, progress) = [main, progress, *@inputs]
  end
end
