# frozen_string_literal: true

require "tempfile"

module Parquet
  # Finds the schema of rows from the first of them, in one pass. The library decides the types.
  class Sample
    ROWS = Native::Inference::SAMPLE_ROWS

    # `known` are the fields of a table that may gain columns. Otherwise `unnamed` gives the schema
    # if the first row is an Array.
    def initialize(known: nil, unnamed: nil)
      @known = known
      @unnamed = unnamed
      @schema = nil
      @inference = Native::Inference.create(known || [])
      @declared = {}
      @count = 0
    end

    # Yields the schema once it is known. The block gives a Proc, which then gets every row.
    def pour(rows, &start)
      return pour_lazily(rows, &start) unless rows.is_a?(Array)

      (@known ? rows : rows.first(ROWS)).each { |row| note(row) unless @schema }
      take = start.call(schema)
      rows.each { |row| take.call(row) }
    end

    private

    def pour_lazily(rows, &start)
      shelf = Shelf.new
      take = nil
      rows.each_entry do |row|
        next take.call(row) if take

        shelf << (named = note(row))
        shelf.drain(&(take = start.call(schema))) if enough?(row, named)
      end
      shelf.drain(&start.call(schema)) unless take
    ensure
      shelf&.close
    end

    # Gives the row as a Hash, or as it is if it is an Array.
    def note(row)
      @count += 1
      @schema = @unnamed&.call(row) if @count == 1 && row.is_a?(Array)
      return row if row.is_a?(Array)

      named = Rows.hash_of(row)
      raise TypeError, "expected a row, such as a Hash, not #{row.class}" unless named

      types = @declared[row.class] ||= Model.types_of(row.class).compact
      @inference.add(named, (types unless types.empty?))
      named
    end

    # A record whose class gives the type of every attribute speaks for the rest.
    def enough?(row, named)
      types = @declared.fetch(row.class, {})
      @schema || @count == ROWS || (!types.empty? && named.each_key.all? { types.key?(_1) })
    end

    def schema
      raise Error, "a schema is needed when there are no rows" unless @known || @count.positive?

      @schema || @inference.schema
    end

    # Copies of rows, since an Enumerable may change what it has yielded. Those past a budget wait
    # in a temporary file.
    class Shelf
      HELD_BYTES = 16 << 20

      def initialize
        @entries = []
        @bytes = 0
        @file = nil
      end

      def <<(row)
        dump = dump_of(row) or return @entries << [copy(row)]

        @bytes += dump.bytesize
        @entries << (@bytes > HELD_BYTES ? file.write(dump) : dump)
      end

      def drain
        @file&.rewind
        while (entry = @entries.shift)
          dump = entry.is_a?(Integer) ? @file.read(entry) : entry
          yield dump.is_a?(Array) ? dump.first : Marshal.load(dump) # rubocop:disable Security/MarshalLoad
        end
        close
      end

      def close = @file&.close

      private

      def file = @file ||= Tempfile.create("parquet", binmode: true).tap { File.unlink(_1.path) }

      # Marshal refuses such things as a Hash with a default Proc, and a class with no name.
      def dump_of(row)
        Marshal.dump(row)
      rescue TypeError
        nil
      end

      def copy(value)
        return value if value.is_a?(Rows::JSONValue)

        case (plain = Rows.nested(value))
        when Hash then plain.transform_values { copy(_1) }
        when Array then plain.map { copy(_1) }
        when String then plain.dup
        else plain
        end
      end
    end
  end
end
