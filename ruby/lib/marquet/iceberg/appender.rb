# frozen_string_literal: true

module Parquet
  module Iceberg
    # Takes rows from any thread, and commits them by size or age: see `Table#appender`. After a
    # commit has failed, every call raises its error. One that is still open is closed at exit.
    class Appender
      # The process that each open one belongs to.
      OPEN = {}.compare_by_identity
      private_constant :OPEN

      at_exit do
        OPEN.to_a.each do |appender, process|
          appender.close if process == Process.pid
        rescue Error => e
          warn "marquet: #{e.message}"
        end
      end

      def initialize(native, incoming, location)
        @native = native
        @incoming = incoming
        @location = location
        OPEN[self] = Process.pid
      end

      # Copies what `Table#append` takes, and gives the `durable_rows` at which it is committed.
      # Rows that do not suit the table are refused here, and the appender stays usable.
      def write(data, **options)
        @location.renew_credentials
        @incoming.write(data, [], **options) { |hosts, rows| @native.write(hosts, rows) }
      end

      # The number of rows that have been committed.
      def durable_rows = @native.durable_rows

      # Waits until that many rows are durable, without hastening their commit.
      def wait(rows, timeout: nil) = @native.wait(host, rows, Options.settings({ timeout: }))

      # Commits the rows so far, and waits until they are durable.
      def flush = @native.flush(host)

      # Flushes, and takes no more rows.
      def close
        OPEN.delete(self)
        @native.close(host)
      end

      def inspect = "#<#{self.class}>"

      private

      def host = @location.tap(&:renew_credentials)
    end
  end
end
