# frozen_string_literal: true

module Parquet
  # Writes a file or folder from all of an Enumerable, for `Parquet.write_rows` and `write_columns`.
  class WholeFile
    # `sample_size:` and `string_cache:` tune estimates that this writer does not need.
    def initialize(batch_size: nil, flush_threshold: nil, logger: nil, **options)
      @schema = options[:schema] unless options[:schema] == []
      @allows_text_columns = options.key?(:schema)
      @batch_size = Options.count(:batch_size, batch_size) || 1000
      @logger = Options.logger(logger)
      @options = { row_group_buffer_bytes: Options.count(:flush_threshold, flush_threshold),
                   **options.except(:schema, :sample_size, :string_cache) }
      @writer = nil
    end

    def write_rows(rows)
      rows = Rows.enumerable(rows)
      write do
        next infer(rows) unless @schema
        next @writer.write_rows(rows) unless rows.is_a?(Array)

        rows.each_slice(@batch_size) { |slice| @writer.write_rows(slice) }
      end
    end

    def write_columns(batches)
      batches = Rows.enumerable(batches)
      write do
        batches.each_entry do |columns|
          (@writer || start(text_columns_for(columns))).send(:add_columns, columns,
                                                             check_first: false)
        end
      end
    end

    private

    def write
      start(@schema) if @schema
      yield
      raise Error, "a schema is needed when there are no rows" unless @writer

      @writer.close.tap { @logger&.info("parquet: wrote #{@writer.num_rows} rows") }
    ensure
      @writer&.abort
    end

    def infer(rows)
      sample = Sample.new(unnamed: ->(row) { text_columns_for(row) })
      sample.pour(rows) { |schema| start(FieldParser.fields_of(schema, :rows)).method(:add_row) }
    end

    def start(schema)
      @logger&.debug("parquet: writing")
      return @writer = FolderWriter.new(schema:, **@options) if FolderWriter.wanted?(@options)

      @writer = FileWriter.new(schema:, **@options.except(*FolderWriter::OPTIONS))
    end

    # What the parquet gem makes of `schema: nil`.
    def text_columns_for(part)
      raise TypeError, "expected an Array, not #{part.class}" unless part.is_a?(Array)
      raise Error, "give a schema: an Array has no names for its values" unless @allows_text_columns

      FieldParser.fields_of(part.each_index.map { |index| { "f#{index}" => "string" } })
    end
  end
end
