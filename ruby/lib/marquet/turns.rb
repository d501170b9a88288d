# frozen_string_literal: true

module Parquet
  # Makes threads take turns with a caller's object, whichever readers they came through. An object
  # is known here only while a thread is using it or waiting for it.
  module Turns
    Line = Struct.new(:lock, :users)

    @guard = Mutex.new
    @lines = {}.compare_by_identity

    class << self
      def take(object, &)
        line = nil
        uninterrupted { (line = @lines[object] ||= Line.new(Mutex.new, 0)).users += 1 }
        line.lock.synchronize(&)
      ensure
        uninterrupted { @lines.delete(object) if line && (line.users -= 1).zero? }
      end

      private

      def uninterrupted(&block)
        Thread.handle_interrupt(Object => :never) { @guard.synchronize(&block) }
      end
    end
  end
end
