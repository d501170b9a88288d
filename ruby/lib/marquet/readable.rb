# frozen_string_literal: true

module Parquet
  # The reads that a reader and a table share. The class gives `current_handle`, and sets
  # `@opening` and its `@input`.
  module Readable
    def each_row(**options, &block)
      query = Query.new(**options)
      block ? query.each_row(handle, @input, &block) : enum_for(:each_row, **options)
    end

    def each_column(**options, &block)
      query = Query.new(**options)
      block ? query.each_column(handle, @input, &block) : enum_for(:each_column, **options)
    end

    # The rows with these numbers, or these pairs of `_file` and `_row`, in this order, repeats
    # included.
    def take(places, **options) = Query.new(**options).take(handle, @input, Array(places))

    # The first `limit` rows by `order_by`, with the cursor that `after:` takes for the next ones.
    def page(order_by:, limit:, **options)
      Query.new(order_by:, limit:, **options).page(handle, @input)
    end

    # Reads only what the filter needs.
    def count(**options) = Query.new(**options).count(handle, @input)

    # Runs the read, and says what each step ruled out and what each round fetched.
    def explain(**options) = Query.new(**options).explain(handle, @input)

    # Each column's type by its name, as `schema:` takes them.
    def schema = handle.schema

    # The totals of the counters of all that it has done, and a histogram "request_seconds".
    def metrics = @opening.options[:meter].metrics

    private

    def handle
      @input.renew_credentials if @opening.follows?
      current_handle
    end
  end
end
