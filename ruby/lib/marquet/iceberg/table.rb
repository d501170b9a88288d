# frozen_string_literal: true

module Parquet
  module Iceberg
    # One snapshot of a table, from `Table#at`. It reads as a `Reader` does, oldest commit first.
    class TableView
      include Readable

      def initialize(native, opening, snapshot_id = nil, name = nil)
        @native = native
        @opening = opening
        @input = opening.input
        @snapshot_id = snapshot_id
        @name = name
      end

      def inspect = "#<#{self.class} #{@native.describe["name"]}>"

      private

      def current_handle = @native.handle(@snapshot_id, @name)
    end

    # A table, from a `Catalog`. It stays on its snapshot until `refresh`, `revalidate:` or a commit
    # of its own. Safe from any thread, and across `fork`.
    class Table < TableView
      include Changes
      include Upkeep

      def name = @native.describe["name"]
      def location = @native.describe["location"]
      def metadata_location = @native.describe["metadata_location"]
      def properties = @native.describe["properties"]
      def partition_by = @native.describe["partition_by"]

      # The snapshot id of each branch and tag.
      def refs = @native.describe["refs"]

      def current_snapshot = Reports.snapshot(@native.describe["current_snapshot"])

      # Every snapshot that the table keeps, oldest first.
      def history = @native.history.map { Reports.snapshot(_1) }

      # Moves to the newest snapshot. Reads that are under way keep theirs.
      def refresh
        @native.refresh(@input)
        self
      end

      # An earlier snapshot, with the schema that it had: by itself or its id, by the name of a
      # branch or tag, or the one that was current at a Time. A branch has the current schema.
      def at(point)
        name = point.to_s if point in String | Symbol
        TableView.new(@native, @opening, snapshot_id_of(point), name).tap(&:schema)
      end

      private

      def snapshot_id_of(point)
        return point.id if point.is_a?(Snapshot)
        return point if point.is_a?(Integer)

        given = point.is_a?(Symbol) ? point.name : point
        given = Coercions.time_from(given) unless given.is_a?(String)
        return @native.find_snapshot(@input, given) if given in String | Time

        raise ArgumentError, "at takes a snapshot, its id, a name or a Time, not #{point.class}"
      end
    end
  end
end
