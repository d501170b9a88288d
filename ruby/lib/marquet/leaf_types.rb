# frozen_string_literal: true

module Parquet
  # The names that a schema may give a type that is not nested.
  module LeafTypes
    PLAIN = {
      "boolean" => ["boolean"], "bool" => ["boolean"],
      "binary" => ["binary"], "uuid" => ["uuid"], "null" => ["null"],
      "json" => ["json", Coercions::JSON_TEXT], "interval" => ["interval", Coercions::INTERVAL],
      **%w[string enum].to_h { |name| [name, [name, Coercions::TEXT]] },
      **%w[int uint].product([8, 16, 32, 64]).map(&:join)
                    .to_h { |name| [name, [name, Coercions::EXACT]] },
      **{ "float16" => 16, "float" => 32, "float32" => 32, "double" => 64, "float64" => 64 }
            .transform_values { |bits| ["float#{bits}", Coercions::FLOAT] }
    }.freeze

    # The library's name for each unit, and how many make a second. Parquet has no timestamps or
    # times in seconds, so those are kept as milliseconds.
    UNITS = { "second" => ["ms", 1000], "millis" => ["ms", 1000], "micros" => ["us", 1_000_000],
              "nanos" => ["ns", 1_000_000_000] }.freeze

    module_function

    # The library's name for the type, and its coercion if it has one.
    def find(name, options)
      return PLAIN.fetch("uuid") if options[:format].to_s == "uuid"

      PLAIN[name] || sized(name, options) || temporal(name, options) ||
        spelled_out(name, options) || raise(Error, "unknown type #{name.inspect}")
    end

    def sized(name, options)
      case name
      when /\Adecimal(128|256)?(?:\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\))?\z/
        bits, precision, scale = Regexp.last_match.captures
        precision ||= options[:precision] || (bits == "256" ? 76 : 38)
        scale ||= options[:scale] || 0
        ["decimal(#{precision}, #{scale})", Coercions.decimal(scale.to_s.to_i, options[:rounding])]
      when /\Afixed_(?:len_byte_array|binary)(\(\d+\))\z/
        ["fixed_binary#{Regexp.last_match(1)}"]
      end
    end

    def temporal(name, options)
      return ["date", Coercions.date(options[:format])] if %w[date date32].include?(name)
      return timestamp("millis", options) if %w[timestamp date64].include?(name)

      kind, unit = name.split("_", 2)
      return unless UNITS.key?(unit)

      symbol, per_second = UNITS.fetch(unit)
      case kind
      when "timestamp" then timestamp(unit, options)
      when "time" then ["time(#{symbol})", Coercions.time_of_day(per_second)] if unit != "second"
      when "duration" then ["duration(#{symbol})", Coercions.duration(per_second)]
      end
    end

    # As `data_type` has it, where the name alone says whether there is a zone.
    def spelled_out(name, options)
      kind, symbol, zone = /\A(timestamp|time|duration)\((s|[mun]s)(,.+)?\)\z/.match(name)&.captures
      return unless kind

      per_second = 1000**%w[s ms us ns].index(symbol)
      case kind
      when "time" then [name, Coercions.time_of_day(per_second)]
      when "duration" then [name, Coercions.duration(per_second)]
      else [name, Coercions.timestamp(options[:format], zoned: zone, whole_seconds: false)]
      end
    end

    def timestamp(unit, options)
      zoned = options.fetch(:has_timezone) { options[:timezone] }
      ["timestamp(#{UNITS.fetch(unit).first}#{", UTC" if zoned})",
       Coercions.timestamp(options[:format], zoned:, whole_seconds: unit == "second")]
    end
  end
end
