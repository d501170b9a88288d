# frozen_string_literal: true

module Parquet
  # How a column takes values that are not of its own class. Each is a lambda, or makes one.
  module Coercions
    SECONDS_PER_DAY = 86_400
    NANOSECONDS = 1_000_000_000
    EPOCH = Date.new(1970)

    TEXT = :to_s.to_proc

    # A String is JSON already.
    JSON_TEXT = ->(value) { value.is_a?(String) ? value : JSONText.of(value) }

    # From the Hash that reading gives, by way of ISO 8601.
    INTERVAL = lambda do |value|
      parts = value.is_a?(Hash) ? value.transform_keys(&:to_s) : {}
      months, days, nanoseconds = parts.values_at("months", "days", "nanoseconds")
      next value unless [months, days, nanoseconds].all?(Integer)

      "P#{months}M#{days}DT#{BigDecimal("#{nanoseconds}e-9").to_s("F")}S"
    end

    FLOAT = lambda do |value|
      next value unless value.is_a?(Numeric) && value.real?

      value.finite? && value.abs > Float::MAX ? value : value.to_f
    end

    # A Float is taken by its digits, so that 0.1 suits a decimal.
    EXACT = lambda do |value|
      next value.to_s if value.is_a?(Float)
      next value unless value.is_a?(Rational)

      decimal = BigDecimal(value, 76)
      decimal.to_r == value ? decimal : value
    end

    DECIMAL_TEXT = /\A\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?\s*\z/i
    ROUNDINGS = %i[half_up half_even half_down up down ceiling floor truncate banker].freeze

    module_function

    # For text whose type the caller did not choose. A table keeps JSON as text.
    def only_text(takes_json:)
      lambda do |value|
        next value.to_s if value.is_a?(Symbol) || value.is_a?(Rows::JSONValue)

        takes_json && (value.is_a?(Hash) || value.is_a?(Array)) ? JSONText.of(value) : value
      end
    end

    def decimal(scale, rounding)
      return EXACT if rounding.nil?

      mode = ROUNDINGS.find { _1.name == rounding.to_s }
      raise Error, "rounding: takes #{ROUNDINGS.join(", ")}, not #{rounding.inspect}" unless mode

      ->(value) { (exact = rational(value)) ? rounded(exact, scale, mode) : value }
    end

    # One more digit rounds as all the rest would, if it is 0 or 5 only when nothing follows it.
    def rounded(exact, scale, mode)
      scaled = exact * (10**(scale + 1))
      digits = scaled.truncate
      digits += scaled <=> 0 if scaled != digits && (digits % 5).zero?
      BigDecimal("#{digits}e-#{scale + 1}").round(scale, mode)
    end

    # A finite number, or its text, exactly. A Float counts by its digits. Nil for anything else.
    def rational(value)
      case value
      when Integer, Rational then value.to_r
      when BigDecimal then value.to_r if value.finite? && value.exponent.abs < 1000
      when Float, String
        text = value.to_s
        rational(BigDecimal(text.sub(/\.(?!\d)/, ""))) if DECIMAL_TEXT.match?(text.b)
      end
    end

    def date(format)
      lambda do |value|
        next value.respond_to?(:to_date) ? value.to_date : value unless value.is_a?(String)

        Date.new(*TimeText.parse(value, format).values_at(:year, :mon, :mday), Date::GREGORIAN)
      end
    end

    def timestamp(format, zoned:, whole_seconds:)
      lambda do |value|
        time = value.is_a?(String) ? time_from_text(value, format, zoned) : time_from(value)
        whole_seconds && time.is_a?(Time) ? time.floor : time
      end
    end

    # To nanoseconds, from a Time or from a count of the column's unit.
    def time_of_day(per_second)
      lambda do |value|
        count = value.respond_to?(:subsec) ? (since_midnight(value) * per_second).floor : value
        next count unless count.is_a?(Integer)
        next count.to_s unless count.between?(0, (SECONDS_PER_DAY * per_second) - 1)

        count * (NANOSECONDS / per_second)
      end
    end

    # To a count of the column's unit, from seconds.
    def duration(per_second)
      lambda do |value|
        next value unless value.is_a?(Numeric) && value.finite?

        count = (EXACT.call(value).to_r * per_second).floor
        count.bit_length < 64 ? count : "#{value} seconds"
      end
    end

    # An ActiveSupport::Duration in ISO 8601, which is how a filter takes one.
    def duration_text(duration)
      nanoseconds = (EXACT.call(duration.value).to_r * NANOSECONDS).floor
      "#{"-" if nanoseconds.negative?}PT#{BigDecimal("#{nanoseconds.abs}e-9").to_s("F")}S"
    end

    def since_midnight(time) = (((time.hour * 60) + time.min) * 60) + time.sec + time.subsec

    def time_from(value)
      return Time.at((value - EPOCH) * SECONDS_PER_DAY) if value.is_a?(Date)
      return value.utc if value.respond_to?(:time_zone) && value.is_a?(Time)

      value.respond_to?(:to_time) ? value.to_time : value
    end

    # With no offset, text is a local time for a column with a zone, and is otherwise not shifted.
    def time_from_text(text, format, zoned)
      parts = { hour: 0, min: 0, sec: 0, sec_fraction: 0 }.merge(TimeText.parse(text, format))
      clock = [*parts.values_at(:year, :mon, :mday, :hour, :min),
               parts[:sec] + parts[:sec_fraction]]
      return Time.utc(*clock) - parts[:offset] if parts[:offset]

      zoned ? Time.local(*clock) : Time.utc(*clock)
    end
  end
end
