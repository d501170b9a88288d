# frozen_string_literal: true

require "active_record"
require "active_support/time"

Time.zone_default = Time.find_zone!("Asia/Tokyo")
ActiveRecord::Base.time_zone_aware_attributes = true
ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
ActiveRecord::Base.connection.create_table(:traces) do |table|
  table.string :trace_id
  table.integer :status
  table.decimal :cost, precision: 10, scale: 4
  table.json :payload
  table.text :settings
  table.text :error
  table.binary :digest
  table.boolean :sampled
  table.date :day
  table.datetime :started_at, precision: 6
end

class Trace < ActiveRecord::Base
  enum status: { ok: 0, failed: 1 }
  serialize :settings, JSON

  START = Time.zone.parse("2024-05-01 08:30:15.123456")
  PAYLOADS = [{ "model" => "m1", "usage" => { "tokens" => 7 } }, [1, "two"], "text", nil].freeze
end

Trace.insert_all(Array.new(2500) do |n|
  { trace_id: "t#{n}", status: n % 2, cost: BigDecimal(n) / (n < 2000 ? 1 : 8),
    payload: Trace::PAYLOADS[n % 4], settings: { "n" => n }, digest: "\xFF#{n}".b, sampled: n.even?,
    day: Date.new(2024, 5, 1) + (n / 1000), started_at: Trace::START + n }
end)
