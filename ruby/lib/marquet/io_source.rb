# frozen_string_literal: true

require "tempfile"

module Parquet
  # An IO, read from its start. One that cannot seek, such as a pipe, is first copied to a file.
  class IOSource
    attr_reader :name

    def initialize(io)
      @io = io
      @name = (io.path if io.respond_to?(:path)).then { |path| (path || io.class).to_s.scrub }
    end

    def paths = nil
    def local? = true
    def concurrency = 1

    def byte_length
      Turns.take(@io) do
        @io = copy_to_file unless seekable?
        @io.seek(0, IO::SEEK_END)
        @io.pos
      end
    end

    def read_ranges(ranges)
      ranges.map do |offset, length|
        bytes = Turns.take(@io) { read(offset, length) }
        next bytes if bytes.is_a?(String) && bytes.bytesize == length

        raise Error.new("#{name}: it ends before byte #{offset + length}", :io)
      end
    end

    private

    def seekable?
      @io.respond_to?(:seek) && @io.respond_to?(:pos) && @io.pos
    rescue Errno::ESPIPE
      false
    end

    def copy_to_file
      file = Tempfile.create("parquet", binmode: true)
      File.unlink(file.path)
      IO.copy_stream(@io, file)
      file
    end

    # A forked child shares a file's position with its parent, and `pread` does without it.
    def read(offset, length)
      return @io.seek(offset).then { @io.read(length) } unless @io.is_a?(File)

      bytes = @io.pread(length, offset)
      bytes << @io.pread(length - bytes.bytesize,
                         offset + bytes.bytesize) while bytes.bytesize < length
      bytes
    rescue EOFError
      nil
    end
  end
end
