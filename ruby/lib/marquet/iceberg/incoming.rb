# frozen_string_literal: true

module Parquet
  module Iceberg
    # Brings rows, or a file of them, to one of the extension's writes into a table.
    class Incoming
      def initialize(table, location, evolve)
        @table = table
        @location = location
        @evolve = evolve
        @parsed = nil
      end

      # The block is given the hosts and a description of the rows, and starts the write. `schema`
      # has columns' own definitions, and every row must have the columns of `keys`.
      def write(data, keys, schema: nil, **options, &start)
        return write_inputs(data, Inputs.typed(schema), **options, &start) if Inputs.given?(data)
        raise ArgumentError, "unknown keyword: #{options.keys.first.inspect}" if options.any?
        if data.is_a?(Hash) || data.is_a?(Struct)
          raise TypeError, "expected rows, not one #{data.class}: put it in an Array"
        end

        write_rows(Rows.enumerable(data), FieldParser.any_fields_of(schema), keys, &start)
      end

      private

      def write_inputs(inputs, typed, input_storage: @location.storage, progress: nil, where: nil,
                       **options)
        hosts = Inputs.new(inputs, input_storage).hosts(@location, progress)
        settings = Options.settings({ **options, **Inputs.filter(where), evolve: @evolve })
        yield(hosts, { fields: fields_of(@table.schema, []), typed:, settings: }).finish(hosts)
      end

      def write_rows(rows, typed, keys)
        feed = nil
        pour(rows, typed) do |fields|
          feed = yield @location, { fields: }
          wanted = fields.select { |field| keys.any? { "#{_1}.".start_with?("#{field.name}.") } }
          ->(row) { feed.add_row(@location, fields, wanted.empty? ? row : keyed(row, wanted)) }
        end
        feed.finish(@location)
      ensure
        feed&.abort
      end

      def pour(rows, typed)
        fields = fields_of(@table.schema, typed)
        return Sample.new(known: fields).pour(rows) { yield fields_of(_1, typed) } if @evolve

        take = yield fields
        rows.each_entry { |row| take.call(row) }
      end

      # An appender's writes mostly meet the schema that the one before did.
      def fields_of(schema, typed)
        pairs, fields = @parsed
        fields = FieldParser.fields_of(schema, :table) unless pairs == schema.to_a
        @parsed = [schema.to_a, fields]
        return fields if typed.empty?

        own = typed.map { |field| Field.new(**field.to_h, strict: true) }
        [*fields, *own].to_h { [_1.name, _1] }.values
      end

      # A row that lacks a key would otherwise replace the rows whose key is null.
      def keyed(row, wanted)
        named = Rows.hash_of(row) or return row
        missing = wanted.find { !named.key?(_1.name) && !named.key?(_1.symbol) }
        missing ? raise(Error, "a row lacks the key column #{missing.name.inspect}") : named
      end
    end
  end
end
