# frozen_string_literal: true

# The gem's side of ruby_rows.py. Prints one line of JSON.

require "json"
require "parquet"

SCHEMA = [{ "date" => "timestamp_micros" }, { "delay" => "int64" }, { "distance" => "int64" },
          { "origin" => "string" }, { "destination" => "string" }].freeze

def seconds
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  yield
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end

def peak_bytes = File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1].to_i * 1024

def each_row(source)
  delay = 0
  { seconds: seconds { Parquet.each_row(source) { |row| delay += row["delay"] } }, delay: }
end

def to_a(source)
  rows = nil
  { seconds: seconds { rows = Parquet.each_row(source).to_a }, delay: rows.sum { _1["delay"] } }
end

def write_rows(source, target)
  rows = Parquet.each_row(source, result_type: :array).to_a
  { seconds: seconds { Parquet.write_rows(rows, schema: SCHEMA, write_to: target) } }
end

def write_lazily(count, target)
  start = Time.utc(2001)
  rows = (0...Integer(count)).lazy.map { |id| [start + id, id % 97, id, "SFO", "gate #{id}"] }
  Parquet.write_rows(rows, schema: SCHEMA, write_to: target)
  {}
end

puts JSON.generate({ **send(*ARGV), peak_bytes: })
