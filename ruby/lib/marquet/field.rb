# frozen_string_literal: true

module Parquet
  # A field of a schema that is being written. The extension reads the members by their position.
  # `type` is in the library's words. `in_seconds` marks a timestamp that keeps only whole seconds,
  # and `strict` a field whose schema the caller did not give, which so must drop nothing.
  Field = Struct.new(:name, :symbol, :type, :nullable, :children, :in_seconds, :strict, :coercion,
                     :format, :rounding, keyword_init: true) do
    # `value` in a class that the extension takes for this type. What cannot be made so is given
    # back as it is, for the extension to refuse with its row and column.
    def coerce(value)
      coercion ? coercion.call(value) : value
    rescue TimeText::Mismatch => e
      e.message
    rescue ArgumentError, RangeError
      value
    end

    # What would let the field take a value that it has refused, or nil.
    def advice(value)
      case type
      when /\Adecimal\(\d+, (\d+)/
        exact = Coercions.rational(value) or return
        is_inexact = !rounding && exact.round(Regexp.last_match(1).to_i) != exact
        "give the field rounding: :half_up, or rounding: :down to cut it" if is_inexact
      when /\A(date|timestamp)/
        'give the field a format:, such as "%d/%m/%Y"' if value.is_a?(String) && !format
      when "null" then "its first rows were all nil: give a schema" if strict
      end
    end
  end
end
