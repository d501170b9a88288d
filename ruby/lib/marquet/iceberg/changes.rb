# frozen_string_literal: true

module Parquet
  module Iceberg
    # The methods of `Table` that change its rows and columns. Each is one commit, which is retried
    # when another writer comes first.
    #
    # `data` is what `Parquet.write_rows` takes, or a path, URL or IO that is read as by
    # `Parquet.convert`. With an `idempotency_key:` that a snapshot already has, nothing changes.
    module Changes
      DATA_OPTIONS = %i[sort_by memory_bytes evolve].freeze
      COMMIT_OPTIONS = %i[idempotency_key summary].freeze
      private_constant :DATA_OPTIONS, :COMMIT_OPTIONS

      def append(data, **options) = Reports.snapshot(write(:append, data, options))

      # Appends rows in place of those that are equal in the columns `on`, which by default are the
      # schema's identifier fields.
      def upsert(data, on: nil, **options)
        Reports.change(write(:upsert, data, options, on: Array(on).map { Options.text(_1) }))
      end

      # Replaces all rows, or those that match. The new rows must match too.
      def overwrite(data, **options)
        where = Conditions.demanded(options[:where]) if options.key?(:where)
        Reports.change(write(:overwrite, data, options.except(:where), where:))
      end

      def delete(where:, memory_bytes: nil, idempotency_key: nil, summary: nil)
        options = { memory_bytes:, idempotency_key:, summary: }
        Reports.change(@native.delete(@input, change(options, where: Conditions.demanded(where))))
      end

      # Registers Parquet files where they are. Each must lie in one partition.
      def add_files(paths, idempotency_key: nil, summary: nil)
        paths = [paths].flatten.map { File.path(_1) }
        Reports.snapshot(@native.add_files(@input, paths, change({ idempotency_key:, summary: })))
      end

      # Changes columns and properties, and rewrites no file. `add` and `widen` are schemas. A
      # property that is nil is removed.
      def alter(add: nil, rename: nil, drop: nil, widen: nil, properties: nil)
        kept = properties.to_h.compact
        settings = Options.settings({ rename:, drop:, properties: kept,
                                      remove_properties: properties.to_h.keys - kept.keys })
        @native.alter(@input, *[add, widen].map { FieldParser.any_fields_of(_1) }, settings)
        self
      end

      # For a stream of small writes. With a block, closes it after that has run.
      def appender(max_delay: nil, max_bytes: nil, max_rows: nil, **options)
        limits = Options.settings({ max_delay:, max_bytes:, max_rows: })
        native = @native.appender(@input, limits, Options.settings(options))
        appender = Appender.new(native, incoming(options), @input)
        return appender unless block_given?

        begin
          yield appender
        ensure
          appender.close
        end
      end

      private

      def write(kind, data, options, on: [], where: nil)
        how = change(options, on:, where:)
        refresh if options[:evolve] # The rows would bring back a column that was dropped.
        rest = options.except(*DATA_OPTIONS, *COMMIT_OPTIONS)
        incoming(options).write(data, on, **rest) do |hosts, rows|
          @native.public_send(kind, hosts, rows, how)
        end
      end

      def incoming(options) = Incoming.new(self, @input, options[:evolve])

      # The text of anything else may be the same for two keys, or differ for one.
      def check_key(key)
        return if key.nil? || key.instance_of?(Date)
        return if (key in String | Symbol | Integer) && !key.to_s.empty?

        raise ArgumentError, "idempotency_key: takes text that is not empty, an Integer or a " \
                             "Date, not #{key.inspect[0, 80]}"
      end

      def change(options, on: [], where: nil)
        check_key(options[:idempotency_key])
        { data: Options.settings(options.slice(*DATA_OPTIONS)),
          commit: Options.settings(options.slice(*COMMIT_OPTIONS)), on:, where: }
      end
    end
  end
end
