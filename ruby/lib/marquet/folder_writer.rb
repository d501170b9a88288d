# frozen_string_literal: true

module Parquet
  # One of the files that a write has put in a folder.
  WrittenFile = Struct.new(:location, :num_rows, :file_bytes, keyword_init: true)

  # Writes a Hive-style folder, for `WholeFile`, which uses it as it does a `FileWriter`.
  class FolderWriter
    OPTIONS = %i[partition_by file_bytes existing].freeze

    # Whether these options make the destination a folder.
    def self.wanted?(options) = options.slice(*OPTIONS).compact.any?

    # The extension's settings for the folder.
    def self.layout(write_to, options)
      raise ArgumentError, "a folder needs a path or URL" unless Location.path?(write_to)
      if options[:existing].to_s == "replace" && options[:overwrite] == false
        raise ArgumentError, "existing: :replace cannot go with overwrite: false"
      end

      Options.settings(options.slice(*OPTIONS))
    end

    def self.files(written) = written.map { Options.struct(WrittenFile, _1) }

    def initialize(schema:, write_to:, storage: nil, **options)
      layout = FolderWriter.layout(write_to, options)
      @fields = FieldParser.fields_of(schema)
      @target = Location.new([write_to], storage)
      @feed = Native.write_folder(@target, { fields: @fields }, layout,
                                  Options.for_writing(**options.except(:overwrite, *OPTIONS)))
      @files = []
    end

    def write_rows(rows) = rows.each_entry { |row| add_row(row) }
    def close = @files = FolderWriter.files(@feed.finish(@target))
    def abort = @feed.abort
    def num_rows = @files.sum(&:num_rows)

    private

    def add_row(row) = @feed.add_row(@target, @fields, row)
    def add_columns(columns, **) = @feed.add_columns(@target, @fields, columns)
  end
end
