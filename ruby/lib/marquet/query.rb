# frozen_string_literal: true

module Parquet
  # Some rows of an order, and the cursor after them, which is nil if there are none.
  Page = Struct.new(:rows, :cursor)

  # One read: what it selects, and the shape that it gives it in.
  class Query
    # Few enough that other threads get their turn, and that most objects die young.
    CELLS_PER_STEP = 4096

    def initialize(result_type: nil, batch_size: nil, logger: nil, stats: nil, **selection)
      unless ["", "hash", "array"].include?(result_type.to_s)
        raise ArgumentError, "result_type must be :hash or :array, not #{result_type.inspect}"
      end

      @as_hashes = result_type.to_s != "array"
      @batch_size = Options.count(:batch_size, batch_size) || 1024
      @logger = Options.logger(logger)
      @stats = stats
      @limited = selection.values_at(:limit, :after).any?
      @selection = Selection.of(**selection)
    end

    def each_row(handle, input, &)
      run(handle.read(@selection)) { |cursor| yield_rows(cursor, input, &) }
    end

    def each_column(handle, input)
      settings = [*@selection[:settings], ["batch_multiple", @batch_size.to_s]]
      run(handle.read(@selection.merge(settings:))) do |cursor|
        names = cursor.names
        columns = cursor.next_columns(input, @batch_size)
        columns ||= names.map { [] } if wants_every_row? # A file without rows still has columns.
        while columns
          yield @as_hashes ? names.zip(columns).to_h : columns
          columns = cursor.next_columns(input, @batch_size)
        end
      end
    end

    def take(handle, input, places)
      rows = []
      run(start_taking(handle, places)) do |cursor|
        yield_rows(cursor, input) { |row| rows << row }
      end
      rows
    end

    def page(handle, input)
      rows = []
      run(handle.read(@selection)) do |cursor|
        yield_rows(cursor, input) { |row| rows << row }
        Page.new(rows, cursor.position)
      end
    end

    def count(handle, input) = run(handle.read(@selection)) { |cursor| cursor.count(input) }

    def explain(handle, input)
      settings = [*@selection[:settings], %w[explain true]]
      run(handle.read(@selection.merge(settings:))) { |cursor| cursor.explain(input) }
    end

    private

    def start_taking(handle, places)
      return handle.take(Options.positions("row", places), @selection) if places.none?(Array)
      unless places.all? { _1 in [String, Integer] }
        raise ArgumentError, "take needs row numbers, or else pairs of _file and _row"
      end

      handle.take_at(places, @selection)
    end

    def wants_every_row? = !@limited && @selection.values_at(:where, :row_groups, :rows).none?

    def run(cursor)
      @logger&.debug("parquet: reading #{cursor.names.size} columns")
      yield cursor
    ensure
      counters = cursor.close(@stats || @logger)
      @stats&.replace(counters)
      @logger&.info("parquet: read #{counters.map { |pair| pair.join("=") }.join(" ")}")
    end

    def yield_rows(cursor, input, &)
      step = [CELLS_PER_STEP / [cursor.names.size, 1].max, 1].max
      while (rows = cursor.next_rows(input, step, @as_hashes))
        rows.each(&)
      end
    end
  end
end
