# frozen_string_literal: true

module Parquet
  # A caller's object with `byte_length` and `read_range`, as the extension uses it.
  class RangeSource
    METHODS = %i[byte_length read_range].freeze
    MAX_CONCURRENCY = 256

    attr_reader :name, :concurrency

    def initialize(source)
      @source = source
      @name = source.class.name || "source"
      allowed = source.concurrency if source.respond_to?(:concurrency)
      @concurrency = [Options.count(:concurrency, allowed) || 1, MAX_CONCURRENCY].min
    end

    def paths = nil
    def local? = false

    def byte_length
      length = in_turn { @source.byte_length }
      return length if length.is_a?(Integer) && length.between?(0, Options::LARGEST)

      raise Error.new("#{name}: byte_length gave #{length.inspect[0, 40]}, not a size", :io)
    end

    # At most `concurrency` pairs of an offset and a length.
    def read_ranges(ranges)
      return [read_range(*ranges.first)] if ranges.one?

      threads = []
      ranges.each { |range| threads << start_reading(range) }
      threads.map(&:value).each { |reply| raise reply if reply.is_a?(Exception) }
    ensure
      threads&.each(&:kill)&.each(&:join)
    end

    private

    def in_turn(&) = concurrency > 1 ? yield : Turns.take(@source, &)

    # Its exception is its value, so that `Thread.abort_on_exception` does not see it.
    def start_reading(range)
      Thread.new do
        read_range(*range)
      rescue Exception => e # rubocop:disable Lint/RescueException
        e
      end
    end

    # A copy is made in turn, since a source may use one buffer for every reply.
    def read_range(offset, length)
      reply = in_turn { @source.read_range(offset, length).then { _1.is_a?(String) ? _1.b : _1 } }
      return reply if reply.is_a?(String) && reply.bytesize == length

      found = reply.is_a?(String) ? "#{reply.bytesize} bytes" : "a #{reply.class}, not a String"
      raise Error.new("#{name}: read_range(#{offset}, #{length}) gave #{found}", :io)
    end
  end
end
