# frozen_string_literal: true

module Parquet
  module Iceberg
    # The methods of `Table` that tidy and index it. Each changes no row, and is safe beside writers
    # and when killed. An age is seconds, an ActiveSupport::Duration or text such as "3d". A block
    # is told the rows so far, and the share of the work that is done.
    module Upkeep
      # Copies small files, and those with many deleted rows, into files of the target size.
      def rewrite_files(dry_run: nil, memory_bytes: nil, &progress)
        tidy(:rewrite_files, progress, dry_run:, memory_bytes:)
      end

      # Forgets old snapshots, and removes the files that only they used.
      def expire_snapshots(older_than: nil, dry_run: nil, memory_bytes: nil, &progress)
        tidy(:expire_snapshots, progress, older_than:, dry_run:, memory_bytes:)
      end

      # Removes old files that no snapshot names. The age must be longer than any write.
      def remove_orphans(older_than: nil, dry_run: nil, memory_bytes: nil, &progress)
        tidy(:remove_orphans, progress, older_than:, dry_run:, memory_bytes:)
      end

      # Those three, and the manifests and the key index.
      def maintain(keep_history: nil, orphan_age: nil, dry_run: nil, memory_bytes: nil, &progress)
        tidy(:maintain, progress, keep_history:, orphan_age:, dry_run:, memory_bytes:)
      end

      # Rewrites the small manifests. Nil if there are none to merge.
      def compact = Reports.snapshot(@native.compact(@input))

      # Counts the rows and files, and says whether upkeep is due.
      def facts = Options.struct(TableFacts, @native.facts(@input))

      # Makes the key index, or brings it up to date. Commits then keep it current.
      def index(**options, &progress)
        @native.index(*Indexing.arguments(@input, progress, **options))
      end

      def index_status = @native.index_status(@input)
      def drop_index = @native.drop_index(@input)

      private

      def tidy(step, progress, **options)
        report = @native.public_send(step, [@input, progress], Options.settings(options))
        Options.struct(UpkeepReport, report)
      end
    end
  end
end
