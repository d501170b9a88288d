# frozen_string_literal: true

module Parquet
  # CSV, JSON Lines or Parquet to be read whole, for `Parquet.convert` and for tables.
  class Inputs
    # Whether `data` names inputs, and is not rows. An IO can do both.
    def self.given?(data) = Location.path?(data) || data.respond_to?(:read)

    def initialize(inputs, storage)
      @inputs = (inputs.is_a?(Array) ? inputs : [inputs]).map { Opening.input_for(_1, storage) }
    end

    # The objects that the extension calls, in the places where it expects them.
    def hosts(main, progress) = [main, progress, *@inputs]
  end
end
