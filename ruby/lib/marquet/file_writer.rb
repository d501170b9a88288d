# frozen_string_literal: true

module Parquet
  # Writes one file, a batch at a time. Only `close` publishes it at a path or URL. Threads may
  # share a writer, or pass it on.
  class FileWriter
    # With a block, closes the writer if the block runs to its end, and otherwise aborts it.
    def self.open(**options)
      writer = new(**options)
      return writer unless block_given?

      begin
        yield(writer).tap { writer.close unless writer.aborted? }
      ensure
        writer.abort
      end
    end

    # Takes the library's write options too, such as `keys:`, `compression:` and `row_group_bytes:`.
    def initialize(schema:, write_to:, storage: nil, overwrite: true, **options)
      @fields = FieldParser.fields_of(schema).freeze
      @target = Location.target(write_to, storage)
      @lock = Mutex.new
      @native = Native::Writer.open(@target, @fields, Options.for_writing(**options), overwrite)
      @metadata = nil
      @aborted = false
    end

    # A row is an Array of a value for each column, a Hash, a Struct or Data, or has `attributes`.
    # An Array of rows is taken whole or not at all. Any other Enumerable is taken a row at a time,
    # and what came before a bad row is kept.
    def write_rows(rows)
      is_lazy = rows.is_a?(Enumerable) && !rows.is_a?(Array)
      # A closed writer raises here, whether or not a row comes.
      @lock.synchronize { @native.add_rows(@target, @fields, is_lazy ? [] : rows) }
      return self unless is_lazy

      rows.each_entry { |row| add_row(row) }
      self
    end

    # One batch, as an Array of values for each column. It is taken whole or not at all.
    def write_columns(columns) = add_columns(columns, check_first: true)

    # Seals the current row group, if it has a row.
    def flush_row_group
      @lock.synchronize { @native.flush_row_group(@target) }
      self
    end

    # Writes the footer and publishes the file. Raises if the writer was aborted or has failed.
    def close
      @lock.synchronize { @metadata ||= @native.close(@target) }
      nil
    end

    # Gives the file up. Does nothing after `close`.
    def abort
      @lock.synchronize do
        @aborted = true if @native.open?
        @native.abort(@target)
      end
    end

    def closed? = @lock.synchronize { !@native.open? }
    def aborted? = @aborted

    # The rows accepted so far.
    def num_rows = @native.num_rows

    # After `close`, what `Parquet.metadata` would give.
    def metadata = Footer.describe(final_metadata)

    # After `close`, what `Reader#save_metadata` would give.
    def save_metadata(row_groups: nil)
      final_metadata.save(Options.positions("row group", row_groups))
    end

    def inspect = "#<#{self.class} #{num_rows} rows>"

    private

    def add_row(row) = @lock.synchronize { @native.add_row(@target, @fields, row) }

    # Without `check_first` a large batch is converted only once, but a bad value spoils the file.
    def add_columns(columns, check_first:)
      @lock.synchronize { @native.add_columns(@target, @fields, columns, check_first) }
      self
    end

    def final_metadata = @metadata || raise(Error, "a file has no metadata until it is closed")
  end
end
