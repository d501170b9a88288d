# frozen_string_literal: true

module Parquet
  # Checks of arguments. Each lets nil through.
  module Options
    LARGEST = (2**63) - 1
    ORDERS = %i[order_by sort_by].freeze
    DIRECTION = /\A\s*(asc|desc)?\s*(nulls\s+(first|last))?\s*\z/i

    module_function

    def count(name, value)
      return if value.nil?

      number = integer(value)
      return number if number.between?(1, LARGEST)

      raise ArgumentError, "#{name} must be from 1 to #{LARGEST}, not #{number}"
    end

    # Positions from 0. The library knows where they end.
    def positions(name, values)
      return if values.nil?

      Array(values).map do |value|
        position = integer(value)
        raise Error, "#{name} #{position} is out of range" unless position.between?(0, LARGEST)

        position
      end
    end

    def integer(value) = value.is_a?(String) ? Integer(value, 10) : Integer(value)

    def logger(logger)
      missing = %i[debug info warn error].reject { |level| logger.respond_to?(level) }
      return logger if logger.nil? || missing.empty?

      raise ArgumentError, "logger must respond to #{missing.join(", ")}"
    end

    # The pairs of text that the library sets options from. An Array gives a pair for each item, and
    # a Hash gives `name.key` for each key.
    def settings(options)
      options.flat_map do |name, value|
        case (value = ORDERS.include?(name) ? order_of(value) : value)
        when nil then []
        when Array then value.map { |item| [name.to_s, text(item)] }
        when Hash then value.map { |key, item| ["#{name}.#{text(key)}", text(item)] }
        else [[name.to_s, text(value)]]
        end
      end
    end

    # A target in bytes takes the place of the default limit on rows.
    def for_writing(row_group_target_bytes: nil, **options)
      return settings(options) if row_group_target_bytes.nil?

      settings({ row_group_buffer_bytes: row_group_target_bytes, row_group_rows: LARGEST,
                 **options.compact })
    end

    # A Hash is as ActiveRecord's `order` takes it: `{ ts: :desc }`.
    def order_of(keys)
      return keys.flat_map { order_of(_1) } if keys.is_a?(Array)
      return keys unless keys.is_a?(Hash)

      keys.map do |name, direction|
        next "#{quoted(name)} #{direction}" if DIRECTION.match?(direction.to_s)

        raise ArgumentError, "the direction of #{name} is :asc or :desc, not #{direction.inspect}"
      end
    end

    def quoted(name) = %("#{text(name).gsub('"', '""')}")

    # A Struct from the extension's Hash of its members.
    def struct(kind, members) = members && kind.new(**members.transform_keys(&:to_sym))

    def text(value)
      string = value.to_s
      string.encoding == Encoding::BINARY ? string : string.encode(Encoding::UTF_8)
    end
  end
end
