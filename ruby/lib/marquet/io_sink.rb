# frozen_string_literal: true

module Parquet
  # An IO that is written as each row group is sealed, and left open.
  class IOSink
    def initialize(io)
      @io = io
      io.binmode if io.respond_to?(:binmode)
    end

    def paths = nil
    def write(bytes) = @io.write(bytes)

    def commit
      @io.flush if @io.respond_to?(:flush)
    end
  end
end
