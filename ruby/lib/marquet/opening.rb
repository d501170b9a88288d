# frozen_string_literal: true

module Parquet
  # A source and the options for opening it, checked but not yet used.
  class Opening
    OPTIONS = %i[storage cache metadata tail_bytes int96_unit timeout].freeze

    # What the extension reads through.
    attr_reader :input

    def initialize(source, storage: nil, cache: nil, metadata: nil, tail_bytes: nil,
                   int96_unit: nil, timeout: nil)
      raise ArgumentError, "cache: takes a Parquet::Cache" unless cache.nil? || cache.is_a?(Cache)

      @input = input_for(source, storage)
      @options = { cache: cache&.send(:native), metadata:, int96_unit: int96_unit&.to_s,
                   tail_bytes: Options.count(:tail_bytes, tail_bytes),
                   timeout: Options.seconds(timeout) }
    end

    def open(one_shot:) = Native::Handle.open(input, @options.merge(one_shot:))

    # Yields a handle that fetches nothing ahead for later reads.
    def once
      handle = self.open(one_shot: true)
      yield handle
    ensure
      handle&.close
    end

    private

    def input_for(source, storage)
      missing = RangeSource::METHODS.reject { |method| source.respond_to?(method) }
      return RangeSource.new(source) if missing.empty?

      paths = source.is_a?(Array) ? source : [source]
      return Location.new(paths, storage) if paths.all? { |path| Location.path?(path) }
      return IOSource.new(source) if source.respond_to?(:read)

      raise Error, "a source is a path, a URL, an IO, or an object with byte_length and " \
                   "read_range: #{source.class} lacks #{missing.join(" and ")}"
    end
  end
end
