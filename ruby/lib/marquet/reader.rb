# frozen_string_literal: true

module Parquet
  # One version of a file, or one listing of many, from `Parquet.open`. Safe from any thread, and
  # across `fork`.
  class Reader
    include Readable

    def initialize(source, **options)
      @opening = Opening.new(source, **options)
      @input = @opening.input
      @handle = @opening.open
      @closed = false
    end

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

    private

    def current_handle = @handle
  end
end
