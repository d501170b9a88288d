# frozen_string_literal: true

module Parquet
  # A source that is opened for one read. As in the parquet gem, a column that it lacks is left out.
  class OneShot
    VIRTUAL_COLUMNS = %w[_file _row].freeze

    def initialize(opening, logger)
      @opening = opening
      @logger = logger
    end

    def read(selection)
      @opening.read(selection)
    rescue Error => e
      raise unless e.kind == :invalid_argument && selection[:columns]

      @opening.once do |handle|
        handle.read({ **selection, columns: selection[:columns].select { kept?(handle, _1) } })
      end
    end

    private

    def kept?(handle, name)
      return true if handle.column?(name) || VIRTUAL_COLUMNS.include?(name)

      @logger&.warn("parquet: there is no column #{name.inspect}, so it is left out")
      false
    end
  end
end
