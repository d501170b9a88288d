# frozen_string_literal: true

module Parquet
  module Iceberg
    # `sqlite:///catalog.db`, the URL of a REST catalog, or a warehouse's folder or URL. Safe from
    # any thread.
    class Catalog
      # `properties` are Iceberg's own, such as `token` and `credential`.
      def initialize(uri, name: nil, warehouse: nil, storage: nil, properties: nil)
        @location = Location.new([uri], storage)
        settings = Options.settings({ name:, warehouse:, properties: })
        @native = Native::Catalog.connect(@location, @location.paths.first, settings)
      end

      # Creates `namespace.table`, and the namespace if there is none. The other options are those
      # of `Parquet.open`.
      def create_table(name, schema:, partition_by: nil, sort_by: nil, keys: nil, properties: nil,
                       location: nil, if_not_exists: nil, **options)
        settings = Options.settings({ partition_by:, sort_by:, keys:, properties:, location:,
                                      if_not_exists: })
        fields = FieldParser.fields_of(schema)
        table(options) { @native.create(@location, Options.text(name), fields, settings, _1) }
      end

      def load_table(name, **options)
        table(options) { @native.load(@location, Options.text(name), _1) }
      end

      # The full names of a namespace's tables.
      def list_tables(namespace) = @native.list(@location, Options.text(namespace))

      # Forgets a table, and leaves its files. With `purge`, a REST catalog removes them too.
      def drop_table(name, purge: false)
        raise ArgumentError, "purge: takes true or false" unless [true, false].include?(purge)

        @native.drop(@location, Options.text(name), purge)
      end

      # It holds secrets.
      def inspect = "#<#{self.class}>"

      private

      def table(options)
        raise ArgumentError, "storage: goes to the catalog" if options.key?(:storage)

        opening = Opening.new(@location, **options)
        Table.new(yield(opening.options), opening)
      end
    end
  end
end
