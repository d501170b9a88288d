# frozen_string_literal: true

class TypesTest < TestCase
  BEFORE_1970 = Time.utc(1969, 12, 31, 23, 59, 59.5)
  UUID = "00112233-4455-6677-8899-aabbccddeeff"

  # By type, with the values of every_type.py.
  NAMED = {
    "boolean" => [true, false],
    **[8, 16, 32, 64].to_h { |bits| ["int#{bits}", [-(2**(bits - 1)), (2**(bits - 1)) - 1]] },
    **[8, 16, 32, 64].to_h { |bits| ["uint#{bits}", [0, (2**bits) - 1]] },
    "float16" => [0.1, -2.5],
    "float" => [0.1, -Float::INFINITY],
    "double" => [0.1, 1e300],
    "string" => ["é😀", ""],
    "json" => ['{"a":1}', "[]"],
    "binary" => ["\xFF\0".b, ""],
    "fixed_len_byte_array(2)" => ["\xFF\0".b, "ab"],
    "uuid" => [UUID, UUID.tr("1-9a-f", "0")],
    "decimal(5,2)" => [BigDecimal("-999.99"), BigDecimal("0.1")],
    "decimal(38,4)" => [BigDecimal("-#{"9" * 34}.9991"), BigDecimal("0")],
    "decimal(76,0)" => [BigDecimal("9" * 76), BigDecimal("-1")],
    "date32" => [Date.new(2024, 1, 1), Date.new(1, 1, 1, Date::GREGORIAN)],
    "time_millis" => [Time.at(86_399.999r), Time.at(0)].map(&:utc),
    "time_micros" => [Time.at(86_399.999999r), Time.at(0)].map(&:utc),
    "time_nanos" => [Time.at(86_399.999999999r), Time.at(0)].map(&:utc),
    "timestamp_second" => [Time.at(-1), Time.utc(2024)],
    "timestamp_millis" => [BEFORE_1970, Time.at(0)],
    "timestamp_micros" => [Time.utc(9999, 12, 31, 23, 59, 59.999999r), Time.at(0)],
    "timestamp_nanos" => [Time.at(-0.000000001r), Time.utc(2024) + 0.123456789r],
    "duration_micros" => [-1.5r, 86_400r],
    "list<list<int32>>" => [[[1, nil], [], nil], []],
    "map<string,int64>" => [{ "a" => 1, "b" => nil }, {}]
  }.freeze

  SCHEMA = Parquet::Schema.define do
    NAMED.each_key { |type| field type, type }
    field :zoneless, :timestamp_millis, has_timezone: false
    field :points, :list, item: :struct do
      field :x, :int32
      field :tags, :list, item: :string
    end
  end

  COLUMNS = NAMED.merge(
    "zoneless" => [BEFORE_1970, Time.utc(2024, 7, 1, 12)],
    "points" => [[{ "x" => 1, "tags" => ["a"] }, nil], [{ "x" => nil, "tags" => nil }]]
  ).transform_values { |values| [*values, nil] }.freeze

  def assert_every_type(source)
    Parquet.each_column(source).first.each do |name, values|
      assert_equal COLUMNS.fetch(name), values, name
      assert_equal COLUMNS.fetch(name).map(&:class), values.map(&:class), name
    end
    assert_equal COLUMNS.values.transpose, rows_of(source)
  end

  def test_pyarrow_reads_what_ruby_writes_and_the_reverse_away_from_utc
    in_zone("Europe/Paris") do
      Parquet.write_rows(COLUMNS.values.transpose, schema: SCHEMA, write_to: path)
      python File.join(__dir__, "every_type.py"), path, path("theirs.parquet")
      assert_every_type(path("theirs.parquet"))
    end
  end

  def test_every_type_survives_gc_stress_and_compaction
    io = StringIO.new
    rows = COLUMNS.values.transpose
    writer = Parquet::FileWriter.new(schema: SCHEMA, write_to: io)
    GC.verify_compaction_references(toward: :empty)
    GC.stress = 0x01 # A minor collection at each allocation.
    writer.write_rows(rows).close
    read = Parquet.each_row(RecordingSource.new(io.string), where: ["int8 < ?", 0]).to_a
    statistics = writer.metadata["row_groups"][0]["statistics"]
    GC.stress = false

    assert_equal [COLUMNS.keys.zip(rows.first).to_h], read
    assert_equal(-128, statistics[1]["min"])
  ensure
    GC.stress = false
  end

  def test_every_value_that_is_read_finds_its_row_as_a_parameter
    Parquet.write_columns([COLUMNS.values], schema: SCHEMA, write_to: path)
    Parquet.open(path) do |file|
      file.each_row.first.each do |name, value|
        next if value.is_a?(Enumerable) || name.start_with?("time_", "duration")

        assert_equal 1, file.count(where: ["`#{name}` = ?", value]), name
      end
    end
  end

  def test_text_is_utf8_and_binary_is_binary
    latin = "é".encode(Encoding::ISO_8859_1)
    texts = round_trip("string", [latin, "é".encode(Encoding::UTF_16LE), "é".b])
    assert_equal [[Encoding::UTF_8, [0xC3, 0xA9]]], texts.map { [_1.encoding, _1.bytes] }.uniq
    bytes, = round_trip("binary", [latin])
    assert_equal [Encoding::BINARY, [0xE9]], [bytes.encoding, bytes.bytes]
  end

  def test_text_that_is_not_valid_is_refused
    ["\xC3(", "\xC3(".b, "\x82".dup.force_encoding(Encoding::SHIFT_JIS)].each do |text|
      assert_fails(/row 1, column "c"/, EncodingError) { round_trip("string", ["a", text]) }
    end
  end

  def test_other_classes_are_taken_where_the_meaning_is_plain
    {
      "int32" => { "12" => 12, 3.0 => 3, BigDecimal("4") => 4, 10r => 10 },
      "double" => { 1 => 1.0, "1.5" => 1.5, 1/4r => 0.25, 10**80 => 1e80 },
      "boolean" => { "true" => true },
      "string" => { :name => "name", 12 => "12" },
      "decimal(5,2)" => { 0.1 => 0.1r, 7 => 7, "-1.5" => -1.5r, 1/4r => 0.25r },
      "time_millis" => { 1500 => Time.at(1.5), "08:30" => Time.at(30_600),
                         Time.new(2024, 1, 1, 8, 30, 0, "+09:00") => Time.at(30_600) },
      "timestamp_millis" => { Time.at(-0.0001r) => Time.at(-0.001r),
                              "2024-01-01 09:00 +09:00" => Time.utc(2024),
                              Date.new(2023) => Time.utc(2023),
                              DateTime.new(2024, 1, 1, 9, 0, 0, "+09:00") => Time.utc(2024) },
      "timestamp_second" => { Time.at(1.9) => Time.at(1) },
      { "type" => "date32", "format" => "%d/%m/%Y" } => { "02/01/2024" => Date.new(2024, 1, 2) },
      { "type" => "binary", "format" => "uuid" } => { UUID.upcase => UUID }
    }.each do |type, cases|
      assert_equal cases.values, round_trip(type, cases.keys), type
    end
  end

  def test_a_value_that_would_change_is_refused
    {
      "int8" => [128, 1.5, "x", 2**64, true, [1]],
      "uint64" => [-1, 2**64],
      "float" => [1e300, Object.new],
      "double" => [10**400, BigDecimal("1e400")],
      "boolean" => [1, "maybe"],
      "binary" => [1],
      "uuid" => ["0011"],
      "decimal(5,2)" => [1000, BigDecimal("0.001"), BigDecimal("NaN"), 1/3r],
      "date32" => ["2023-02-30", "May", 5, "01/02/2024", "03-04-05"],
      "time_millis" => [-1, 86_400_000],
      "timestamp_nanos" => [Time.utc(9999), "soon", 5, "1.2.2024 10:00"],
      "list<int8>" => ["a", [1, 128]],
      "map<string,int8>" => [{ nil => 1 }, []]
    }.each do |type, values|
      values.each { |value| assert_fails(/\Arow 0, column "c": /) { round_trip(type, [value]) } }
    end
  end

  def test_days_and_clock_readings_do_not_move_with_the_local_zone
    in_zone("Europe/Paris") do
      day = Date.new(2024, 1, 1)
      assert_equal [day] * 3, round_trip("date32", [day, "2024-01-01", Time.local(2024, 1, 1)])
      zoneless = { "type" => "timestamp_micros", "has_timezone" => false }
      times = round_trip(zoneless, ["2024-03-31 02:30", Time.utc(2024, 3, 31, 2, 30)])
      assert_equal ["2024-03-31 02:30:00 UTC"] * 2, times.map(&:to_s)
      assert_equal [Time.utc(2024)], round_trip("timestamp_micros", ["2024-01-01 01:00"])
    end
  end
end
