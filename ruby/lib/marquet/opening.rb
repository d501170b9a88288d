# frozen_string_literal: true

module Parquet
  # A source and the options for opening it, checked but not yet used.
  class Opening
    SETTINGS = %i[index_bytes tail_bytes int96_unit max_footer_bytes max_page_bytes max_nesting
                  timeout index_location table_version revalidate].freeze
    OPTIONS = [:storage, :cache, :metadata, :schema, *SETTINGS].freeze

    # What the extension reads through, and the options that it takes.
    attr_reader :input, :options

    # For the key index, which is of one path or URL.
    def self.one_path(source, options)
      raise ArgumentError, "an index is of one folder, glob or file" unless Location.path?(source)

      new(source, **options)
    end

    def self.input_for(source, storage)
      return source if source.is_a?(Location)

      missing = RangeSource::METHODS.reject { |method| source.respond_to?(method) }
      return RangeSource.new(source) if missing.empty?

      paths = source.is_a?(Array) ? source : [source]
      return Location.new(paths, storage) if paths.all? { |path| Location.path?(path) }
      return IOSource.new(source) if source.respond_to?(:read)

      raise Error, "a source is a path, a URL, an IO, or an object with byte_length and " \
                   "read_range: #{source.class} lacks #{missing.join(" and ")}"
    end

    def initialize(source, storage: nil, cache: nil, metadata: nil, schema: nil, **settings)
      raise ArgumentError, "cache: takes a Parquet::Cache" unless cache.nil? || cache.is_a?(Cache)

      @input = Opening.input_for(source, storage)
      @follows = !settings[:revalidate].nil?
      raise ArgumentError, "revalidate: needs a path or URL" if @follows && !@input.paths

      @options = { cache: cache&.send(:native), metadata:, meter: Native::Meter.create,
                   schema: schema && FieldParser.fields_of(schema),
                   settings: Native::Handle.check_open_settings(Options.settings(settings)) }
    end

    # Whether a thread of the library's own checks the source for changes.
    def follows? = @follows

    def open(**changes) = Native::Handle.open(input, @options.merge(changes))

    # A cursor for one read, which leaves alone the files that their folders rule out.
    def read(selection) = Native::Handle.read_once(input, @options, selection)

    # Yields a handle that fetches nothing ahead for later reads.
    def once
      handle = self.open(one_shot: true)
      yield handle
    ensure
      handle&.close
    end
  end
end
