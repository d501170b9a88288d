# frozen_string_literal: true

require "bigdecimal"
require "date"
require "fcntl"
require "json"
require "set"
require "stringio"
require "time" # Programs for the parquet gem count on Time.parse being there.

require "marquet/native"

require_relative "marquet/cache"
require_relative "marquet/coercions"
require_relative "marquet/conditions"
require_relative "marquet/error"
require_relative "marquet/field"
require_relative "marquet/field_parser"
require_relative "marquet/file_writer"
require_relative "marquet/folder_writer"
require_relative "marquet/footer"
require_relative "marquet/indexing"
require_relative "marquet/inputs"
require_relative "marquet/io_sink"
require_relative "marquet/io_source"
require_relative "marquet/json_text"
require_relative "marquet/leaf_types"
require_relative "marquet/location"
require_relative "marquet/model"
require_relative "marquet/one_shot"
require_relative "marquet/opening"
require_relative "marquet/options"
require_relative "marquet/query"
require_relative "marquet/range_source"
require_relative "marquet/readable"
require_relative "marquet/reader"
require_relative "marquet/rows"
require_relative "marquet/sample"
require_relative "marquet/schema"
require_relative "marquet/selection"
require_relative "marquet/time_text"
require_relative "marquet/turns"
require_relative "marquet/verification"
require_relative "marquet/whole_file"
require_relative "marquet/iceberg"

# Reads and writes Parquet on disk, on S3, over HTTP, and through any IO or source of byte ranges.
module Parquet
  VERSION = Native::VERSION

  private_constant :Coercions, :Conditions, :Field, :FieldParser, :FolderWriter, :Footer, :Indexing,
                   :Inputs, :IOSink, :IOSource, :JSONText, :LeafTypes, :Location, :Model, :Native,
                   :OneShot, :Opening, :Options, :Query, :RangeSource, :Rows, :Sample, :Selection,
                   :TimeText, :Turns, :WholeFile

  class << self
    # Keeps the file's footer and indexes, so that each later lookup takes one round trip. With a
    # block, closes the reader afterwards and gives the block's value.
    def open(source, **options)
      reader = Reader.new(source, **options)
      return reader unless block_given?

      begin
        yield reader
      ensure
        reader.close
      end
    end

    def metadata(source, **options)
      Opening.new(source, **options).once { |handle| Footer.describe(handle.metadata) }
    end

    def each_row(source, **options, &)
      read_once(:each_row, source, options, &)
    end

    def each_column(source, **options, &)
      read_once(:each_column, source, options, &)
    end

    # Runs a read, and says what each step ruled out and what each round fetched.
    def explain(source, **options) = read_once(:explain, source, options) { nil }

    # Decodes a whole file and checks it against itself. A block is told of progress, as by `index`.
    def verify(source, max_faults: nil, **options, &progress)
      raise ArgumentError, "verify takes one file" if source.is_a?(Array)

      opening = Opening.new(source, **options)
      found = Native.verify([opening.input, progress], Options.settings({ max_faults: }),
                            opening.options)
      faults = found["faults"].map { Options.struct(Fault, _1) }
      Options.struct(Verification, found.merge("faults" => faults))
    end

    # Writes the rows of CSV, JSON Lines or Parquet inputs to one file, and gives its metadata, or
    # to a folder, and gives its new files. `schema` has the types of the columns that it names. A
    # block is told of progress.
    def convert(inputs, write_to:, schema: nil, where: nil, storage: nil, input_storage: storage,
                **options, &progress)
      hosts = Inputs.new(inputs, input_storage).hosts(Location.target(write_to, storage), progress)
      typed = Inputs.typed(schema)
      layout = FolderWriter.layout(write_to, options) if FolderWriter.wanted?(options)
      settings = Options.for_writing(**options.except(*FolderWriter::OPTIONS),
                                     **Inputs.filter(where))
      written = Native.convert(hosts, typed, settings, layout)
      layout ? FolderWriter.files(written) : Footer.describe(written)
    end

    # Without `schema:`, the types are inferred from the rows. Any of `partition_by:`, `file_bytes:`
    # and `existing:` writes a folder, and gives its new files.
    def write_rows(rows, **options)
      WholeFile.new(**options).write_rows(rows)
    end

    def write_columns(batches, **options)
      WholeFile.new(**options).write_columns(batches)
    end

    # Makes the key index of a folder, glob or file, or brings it up to date. Reads find it by
    # themselves. A block is told the rows read so far, and the share of the work that is done.
    def index(source, **options, &progress)
      opening = Opening.one_path(source, options.slice(*Opening::OPTIONS))
      arguments = Indexing.arguments(opening.input, progress, **options.except(*Opening::OPTIONS))
      Native.index(*arguments, opening.options)
    end

    # Does one of the tasks that `distribute:` is given, in any process, and gives its result.
    def run_index_task(task, storage: nil) = Native.run_index_task(Location.new([], storage), task)

    def index_status(source, **options)
      opening = Opening.one_path(source, options)
      Native.index_status(opening.input, opening.options)
    end

    def drop_index(source, **options)
      opening = Opening.one_path(source, options)
      Native.drop_index(opening.input, opening.options)
    end

    # Gives back the freed memory that is kept for the next read or write.
    def release_unused_memory = Native.release_unused_memory

    private

    # Mistakes in the arguments are raised now, and the source is opened when rows are first wanted.
    def read_once(name, source, options, &block)
      opening = Opening.new(source, **options.slice(*Opening::OPTIONS))
      query = Query.new(**options.except(*Opening::OPTIONS), timeout: options[:timeout])
      handle = OneShot.new(opening, options[:logger])
      read = ->(receiver) { query.public_send(name, handle, opening.input, &receiver) }
      # The `inspect` of one from `enum_for` would show the secrets among the arguments.
      block ? read.call(block) : Enumerator.new(&read)
    end
  end
end
