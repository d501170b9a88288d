# frozen_string_literal: true

module Parquet
  module Iceberg
    # One commit of a table. `summary` has its `operation`, and counts such as `added-records`.
    Snapshot = Struct.new(:id, :parent_id, :sequence_number, :timestamp_ms, :summary,
                          keyword_init: true) do
      def time = Time.at(0, timestamp_ms, :millisecond, in: "UTC")
    end

    # What a delete, an upsert or an overwrite did. `snapshot` is nil if nothing changed.
    ChangeReport = Struct.new(:snapshot, :rows_inserted, :rows_updated, :rows_deleted,
                              keyword_init: true)

    # What upkeep did, or would do in a dry run.
    UpkeepReport = Struct.new(:dry_run, :files_rewritten, :files_written, :delete_files_dropped,
                              :manifests_rewritten, :snapshots_expired, :files_removed,
                              :orphans_removed, :bytes_removed, :removed, :refs_expired,
                              :held_by_refs, :originals, :notes, :summary, keyword_init: true) do
      def to_s = summary
    end

    # The state of a table's current snapshot. `upkeep_due` says why `maintain` is, if it is.
    TableFacts = Struct.new(:rows, :data_files, :data_bytes, :delete_files, :manifests, :snapshots,
                            :upkeep_due, keyword_init: true)

    # Those Structs from the extension's Hashes.
    module Reports
      module_function

      def snapshot(members) = Options.struct(Snapshot, members)

      def change(members)
        Options.struct(ChangeReport, members.merge("snapshot" => snapshot(members["snapshot"])))
      end
    end
  end
end
