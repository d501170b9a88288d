# frozen_string_literal: true

# Rows whose values have names, and the schemas that are inferred from them.
class NamedRowsTest < TestCase
  Span = Struct.new(:id, :attributes)
  class Record
    attr_reader :attributes

    def initialize(attributes) = (@attributes = attributes)
  end

  def write(rows, **options)
    Parquet.write_rows(rows, write_to: path, **options)
    Parquet.open(path) { |file| [file.schema, file.each_row(result_type: :array).to_a] }
  end

  def test_rows_of_every_kind_go_together
    rows = [[1, "a"], { id: 2, attributes: "b" }, { "attributes" => "c", "id" => 3 },
            Span.new(4, "d"), Record.new({ "id" => 5, "attributes" => "e" }), { id: 6 }]
    expected = [1, 2, 3, 4, 5, 6].zip(%w[a b c d e])
    assert_equal expected, write(rows, schema: { id: :int8, attributes: :string }).last
    assert_equal [{ "id" => "int64", "attributes" => "string" }, expected.drop(1)],
                 write(rows.drop(1).each)
  end

  def test_data_objects_are_rows
    point = defined?(Data.define) ? Data.define(:x) : data_like(:x)
    assert_equal [{ "x" => "int64" }, [[1]]], write([point.new(1)])
  end

  # What Data has, on a Ruby from before it.
  def data_like(name)
    Class.new do
      define_singleton_method(:members) { [name] }
      define_method(:initialize) { |value| @value = value }
      define_method(:to_h) { { name => @value } }
    end
  end

  def test_each_class_has_its_type
    time = Time.utc(2024, 5, 1, 8, 30, 0, 5)
    rows = [{ flag: true, n: 1, x: 1, price: 1, text: :a, raw: "\xFF".b, day: Date.new(2024),
              at: time, fine: time, tags: [], user: { name: "ann" }, none: nil },
            { x: 0.5, price: BigDecimal("2.125"), text: "b".b, at: time.to_datetime,
              fine: time + Rational(1, 10**9), tags: Set["x"], user: Span.new(7, nil) }]
    schema, (_, second) = write(rows)
    assert_equal({ "flag" => "boolean", "n" => "int64", "x" => "float64",
                   "price" => "decimal(38, 3)", "text" => "string", "raw" => "binary",
                   "day" => "date", "at" => "timestamp(us, UTC)", "fine" => "timestamp(ns, UTC)",
                   "tags" => "list<string>", "none" => "null",
                   "user" => "struct<name: string, id: int64, attributes: null>" }, schema)
    assert_equal [time, rows[1][:fine], ["x"]], second[7, 3]
  end

  def test_what_has_no_one_type_is_refused_by_name
    cycle = [].tap { _1 << _1 }
    { [{ n: 1 }, { n: "a" }] => /column "n" holds int64 and string: give a schema/,
      [{ a: { b: 1..2 } }] => /column "a.b" holds values of Range, which has no type/,
      [{ a: { 1 => 2 } }] => /column "a" holds .*Integer keys/,
      [{ a: {} }] => /struct "a" must have at least one field/,
      [[1]] => /give a schema/, [] => /no rows/ }.each do |rows, message|
      assert_fails(message) { write(rows.each) }
    end
    assert_fails(/key .* not in UTF-8/, EncodingError) { write([{ "é".b => 1 }]) }
    assert_fails(/nest too deep/) { write([{ a: cycle }]) }
    refute_path_exists path
  end

  def test_nothing_is_dropped_from_a_row_after_those_that_gave_the_schema
    first = [{ id: 1, text: "a", user: { name: "a" }, none: nil }] * 65_536
    { { extra: 1 } => /row 65536: the schema has no field :extra/,
      Span.new(1, 2) => /no field :attributes/,
      { user: { age: 1 } } => /column "user": the schema has no field :age/,
      { text: 5 } => /column "text"/, { none: 1 } => /give a schema/ }.each do |row, message|
      assert_fails(message) { write([*first, row]) }
    end
  end

  def test_a_given_schema_picks_from_objects_and_not_from_hashes
    assert_equal [[1]], write([Span.new(1, "x")], schema: { id: :int32 }).last
    assert_fails(/no field :di/) { write([{ di: 1 }], schema: { id: :int32 }) }
    assert_fails(/"id" is given twice/) { write([{ id: 1, "id" => 2 }], schema: { id: :int32 }) }
  end

  def test_lazy_rows_are_taken_once_and_as_they_were_yielded
    [{}, { inner: Hash.new { 0 }.merge!(n: 1) }].each do |more|
      passes = 0
      row = { text: +"", **more }
      rows = Enumerator.new do |out|
        passes += 1
        24.times { |id| out << row.merge!(id:).tap { _1[:text].replace(id.to_s * (1 << 19)) } }
      end
      Parquet.write_rows(rows, write_to: path)
      found = rows_of(path, columns: %w[id text]).map { |id, text| [id, text.squeeze[0]] }
      assert_equal [Array.new(24) { [_1, _1.to_s[0]] }, 1], [found, passes]
    end
  end

  def test_a_readers_schema_writes_the_file_again
    schema = { "id" => "int32 not null", "fields" => "list<struct<a: decimal(5, 2) not null>>",
               "name" => "map<string, time(ms)>", "type" => "json" }
    row = [1, [{ "a" => BigDecimal("1.5") }], {}, "{}"]
    assert_equal [schema, [row]], write([row], schema:)
  end

  def test_rounding_agrees_with_big_decimal
    values = [1.005, -1.005, "2.675", "1.0050001", BigDecimal("-0.015"), 3, "7.", -0.0001]
    %i[half_up half_even half_down up down ceiling floor].each do |rounding|
      expected = values.map { BigDecimal(_1.to_s.chomp(".")).round(2, rounding) }
      assert_equal expected, round_trip({ type: "decimal(5, 2)", rounding: }, values)
    end
    assert_equal [[BigDecimal("0.67")]],
                 round_trip({ type: "list<decimal(5, 2)>", rounding: :half_up }, [[2/3r]])
    schema = Parquet::Schema.define { field :c, :decimal, scale: 1, rounding: :down }
    assert_equal [[BigDecimal("1.9")]], write([[1.99]], schema:).last
    assert_fails(/rounding: takes/) { round_trip({ type: :decimal, rounding: :near }, []) }
  end

  def test_errors_name_the_option_that_would_help
    assert_fails(/"1.005".*rounding:/) { round_trip("decimal(5, 2)", [1.005]) }
    refute_match(/rounding/, assert_fails(/"1000"/) { round_trip("decimal(5, 2)", [1000]) }.message)
    rounded = { type: "decimal(5, 2)", rounding: :up }
    refute_match(/rounding/, assert_fails(/"1000"/) { round_trip(rounded, [999.999]) }.message)
    %w[date32 timestamp_millis].each do |type|
      assert_fails(%r{15/01/2024.*format:}) { round_trip(type, ["15/01/2024"]) }
    end
  end
end
