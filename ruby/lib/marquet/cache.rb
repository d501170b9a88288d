# frozen_string_literal: true

module Parquet
  # Decompressed pages, footers and indexes of any number of files, under one budget. Give it to
  # reads as `cache:`. Safe from any thread, and across `fork`.
  class Cache
    def initialize(memory_bytes: nil)
      @native = Native::Cache.create(Options.settings({ memory_bytes: }))
    end

    # "hits", "misses", "evictions", "entries" and "bytes".
    def stats = @native.stats

    def clear = @native.clear

    private

    attr_reader :native
  end
end
