# frozen_string_literal: true

module Parquet
  # Decompressed pages, footers and indexes of any number of files, under one budget. Give it to
  # reads as `cache:`. Safe from any thread, and across `fork`.
  class Cache
    # With a `directory`, up to `disk_bytes` of what was fetched is kept there too, for any process.
    def initialize(memory_bytes: nil, directory: nil, disk_bytes: nil)
      directory = directory.to_s.empty? ? nil : File.expand_path(directory)
      @native = Native::Cache.create(Options.settings({ memory_bytes:, directory:, disk_bytes: }))
    end

    # "hits", "misses", "evictions", "entries", "bytes", "disk_hits" and "disk_bytes".
    def stats = @native.stats

    def clear = @native.clear

    private

    attr_reader :native
  end
end
