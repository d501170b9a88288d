# frozen_string_literal: true

module Parquet
  # How a column takes values that are not of its own class. Each is a lambda, or makes one.
  module Coercions
    SECONDS_PER_DAY = 86_400
    NANOSECONDS = 1_000_000_000
    EPOCH = Date.new(1970)

    # Such as 01/02/2024 or 03-04-05, for which Date._parse would guess an order.
    UNORDERED_DATE = %r{(?<![\d:./-])\d{1,2}[./-]\d{1,2}[./-]\d}

    TEXT = :to_s.to_proc

    FLOAT = lambda do |value|
      next value unless value.is_a?(Numeric) && value.real?

      number = value.to_f
      number.infinite? && value.finite? ? value : number
    end

    # A Float is taken by its digits, so that 0.1 suits a decimal.
    EXACT = lambda do |value|
      next value.to_s if value.is_a?(Float)
      next value unless value.is_a?(Rational)

      decimal = BigDecimal(value, 76)
      decimal.to_r == value ? decimal : value
    end

    module_function

    def date(format)
      lambda do |value|
        next value.respond_to?(:to_date) ? value.to_date : value unless value.is_a?(String)

        Date.new(*parse(value, format).values_at(:year, :mon, :mday), Date::GREGORIAN)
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

    def since_midnight(time) = (((time.hour * 60) + time.min) * 60) + time.sec + time.subsec

    def time_from(value)
      return Time.at((value - EPOCH) * SECONDS_PER_DAY) if value.is_a?(Date)

      value.respond_to?(:to_time) ? value.to_time : value
    end

    # With no offset, text is a local time for a column with a zone, and is otherwise not shifted.
    def time_from_text(text, format, zoned)
      parts = { hour: 0, min: 0, sec: 0, sec_fraction: 0 }.merge(parse(text, format))
      clock = [*parts.values_at(:year, :mon, :mday, :hour, :min),
               parts[:sec] + parts[:sec_fraction]]
      return Time.utc(*clock) - parts[:offset] if parts[:offset]

      zoned ? Time.local(*clock) : Time.utc(*clock)
    end

    # Date.parse would take what is missing from today, and Time.parse would read 30 February.
    def parse(text, format)
      raise ArgumentError if format.nil? && text.match?(UNORDERED_DATE)

      parts = format ? parse_in_format(text, format) : Date._parse(text)
      day = parts.values_at(:year, :mon, :mday)
      raise ArgumentError unless day.all? && Date.valid_date?(*day, Date::GREGORIAN)
      raise ArgumentError if parts[:zone] && !parts[:offset]

      parts
    end

    # A format may give the day in many ways, such as by its week.
    def parse_in_format(text, format)
      parts = Date._parse(DateTime.strptime(text, format, Date::GREGORIAN).iso8601(9))
      has_offset = Date._strptime(text, format).slice(:offset, :seconds).any?
      has_offset ? parts : parts.except(:offset, :zone)
    end
  end
end
