# frozen_string_literal: true

module Parquet
  # A file's metadata as a Hash, with each field's type in the words of the Parquet format.
  module Footer
    UNITS = { "ms" => "millis", "us" => "micros", "ns" => "nanos" }.freeze
    NAMED = { "string" => %w[UTF8 String], "json" => %w[JSON Json], "enum" => %w[ENUM Enum],
              "uuid" => %w[NONE Uuid], "date" => %w[DATE Date], "float16" => %w[NONE Float16],
              "list" => %w[LIST List], "map" => %w[MAP Map], "null" => %w[NONE Unknown],
              "interval" => %w[INTERVAL] }.freeze

    module_function

    def describe(native)
      native.describe.tap do |metadata|
        metadata["schema"]["fields"].each do |field|
          converted, logical = annotations(field)
          field["converted_type"] = converted || "NONE"
          field["logical_type"] = logical if logical
        end
      end
    end

    def annotations(field)
      return if field["physical_type"] == "INT96"

      case field["data_type"]
      when /\Adecimal/ then ["DECIMAL",
                             { "type" => "Decimal", **field.slice("scale", "precision") }]
      when /\A(?:(u)int(\d+)|()int(8|16))\z/ then integer(*Regexp.last_match.captures.compact)
      when /\A(time|timestamp)\((\w+)(,)?/ then time(*Regexp.last_match.captures)
      else
        converted, name = NAMED[field["data_type"][/\A\w+/]]
        [converted, name && { "type" => name }]
      end
    end

    # Here and for times of day, the parquet gem gives its flags as text.
    def integer(prefix, bits)
      ["#{prefix.upcase}INT_#{bits}",
       { "type" => "Integer", "bit_width" => bits.to_i, "is_signed" => prefix.empty?.to_s }]
    end

    def time(kind, symbol, zone)
      unit = UNITS.fetch(symbol)
      in_utc = !zone.nil?
      [("#{kind}_#{unit}".upcase unless unit == "nanos"),
       { "type" => kind.capitalize, "is_adjusted_to_utc" => kind == "time" ? in_utc.to_s : in_utc,
         "unit" => unit }]
    end
  end
end
