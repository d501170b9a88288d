# frozen_string_literal: true

module Parquet
  # One version of a file, or one listing of many, from `Parquet.open`. Safe from any thread, and
  # across `fork`.
  class Reader
    def initialize(source, **options)
      @opening = Opening.new(source, **options)
      @input = @opening.input
      @handle = @opening.open
      @closed = false
    end

    def each_row(**options, &block)
      query = Query.new(**options)
      block ? query.each_row(@handle, @input, &block) : enum_for(:each_row, **options)
    end

    def each_column(**options, &block)
      query = Query.new(**options)
      block ? query.each_column(@handle, @input, &block) : enum_for(:each_column, **options)
    end

    # The rows with these numbers, in this order, repeats included.
    def take(numbers, **options) = Query.new(**options).take(@handle, @input, Array(numbers))

    # The first `limit` rows by `order_by`, with the cursor that `after:` takes for the next ones.
    def page(order_by:, limit:, **options)
      Query.new(order_by:, limit:, **options).page(@handle, @input)
    end

    # Reads only what the filter needs.
    def count(**options) = Query.new(**options).count(@handle, @input)

    def metadata = Footer.describe(@handle.metadata)

    # Bytes for `metadata:`, with which another process opens the file without a request.
    def save_metadata(row_groups: nil)
      @handle.metadata.save(Options.positions("row group", row_groups))
    end

    # Moves to the version of the file that is there now, or lists a folder or glob again. Reads
    # that are under way keep theirs.
    def refresh
      raise Error.new("the reader is closed", :closed) if @closed

      @handle = @opening.open(metadata: nil, earlier: @handle)
      @handle.close if @closed
      self
    end

    # Reads that are under way go on to their end.
    def close
      @closed = true
      @handle.close
    end

    def inspect = "#<#{self.class}>"
  end
end
