# frozen_string_literal: true

require "logger"
require "pathname"
require "zlib"

class ReadingTest < TestCase
  def test_rows_are_hashes_or_arrays_of_the_columns_asked_for
    rows = Parquet.each_row(events_path, columns: [:output, "id"])
    assert_kind_of Enumerator, rows
    assert_equal [["output", "output 0"], ["id", 0]], rows.first.to_a
    assert_equal TestCase.events, rows_of(events_path)
    assert_nil Parquet.each_row(events_path, limit: 1) { |row| assert_equal 0, row["id"] }
  end

  def test_batches_are_full_across_row_groups
    batches = Parquet.each_column(events_path, columns: ["id"], batch_size: 4500).to_a
    assert_equal((0...10_000).each_slice(4500).map { |ids| { "id" => ids } }, batches)
    assert_equal [[[1, 2], ["output 1", "output 2"]]],
                 Parquet.each_column(events_path, columns: %w[id output], result_type: :array,
                                                  where: "id in (1, 2)").to_a
  end

  def test_a_missing_column_is_left_out_with_a_warning_but_refused_by_a_reader
    log = StringIO.new
    rows = Parquet.each_row(events_path, columns: %w[id ouptut], logger: Logger.new(log))
    assert_equal({ "id" => 0 }, rows.first)
    assert_match(/WARN.*"ouptut"/, log.string)
    assert_equal [{}] * 10_000, Parquet.each_row(events_path, columns: []).to_a
    assert_fails(/did you mean "output"/) do
      Parquet.open(events_path) { |file| file.each_row(columns: ["ouptut"]).first }
    end
  end

  def test_rows_are_chosen_by_group_filter_range_and_limit
    file = events_path
    assert_equal [*1000...2000, *3000...4000], ids_of(file, row_groups: ["3", 1.0])
    assert_empty ids_of(file, row_groups: [])
    assert_equal [3001], ids_of(file, row_groups: [3], where: ["id IN (?)", [5, 3001]])
    assert_equal [7], ids_of(file, where: ["output = ? OR output = ?", "output 7", "' OR 1=1"])
    assert_equal [1, 2, 9999], ids_of(file, rows: [1..2, 9999..])
    assert_equal [6, 7], ids_of(file, where: "id > 5", limit: 2)
    [10, -1, 2**70].each { |bad| assert_fails(/row group/) { ids_of(file, row_groups: [bad]) } }
  end

  def test_any_io_is_a_source
    bytes = TestCase.events_file
    File.open(events_path) do |file|
      [file, Pathname(file.path), StringIO.new(bytes),
       Zlib::GzipReader.new(StringIO.new(Zlib.gzip(bytes, level: 0)))].each do |source|
        assert_equal [event(5000)], rows_of(source, where: "id = 5000")
      end
    end
    IO.popen(["cat", events_path]) { |pipe| assert_equal 10_000, ids_of(pipe).size }
  end

  def test_a_folder_is_read_as_one_file_and_listed_again_on_request
    add = lambda do |day|
      Dir.mkdir(path("day=#{day}"))
      Parquet.write_rows([event(day)], schema: EVENTS, write_to: path("day=#{day}/part.parquet"))
    end
    add.call(1)
    Parquet.open(@folder) do |folder|
      add.call(2)
      assert_equal [1, 2], [folder.count, folder.refresh.count]
      assert_equal [{ "id" => 2 }], folder.each_row(columns: ["id"], where: "day = 2").to_a
    end
  end

  def test_invalid_text_raises_unless_strict_is_false
    python "-c", <<~'PYTHON', path
      import sys, pyarrow as pa, pyarrow.parquet as pq
      pq.write_table(pa.table({"s": pa.array([b"\xc3("]).view(pa.string())}), sys.argv[1])
    PYTHON
    assert_fails(/UTF-8/) { rows_of(path) }
    assert_equal [["\xC3("]], rows_of(path, strict: false)
  end

  def test_a_reader_looks_a_row_up_in_one_round_and_from_a_cache_in_none
    cache = Parquet::Cache.new(memory_bytes: 8 << 20)
    file = Parquet.open(events_source, cache:)
    rounds = [1, 7000, 7000].map do |id|
      stats = {}
      assert_equal [event(id)], file.each_row(where: ["id = ?", id], stats:).map(&:values)
      stats["rounds"]
    end
    assert_equal [1, 0], rounds.drop(1)
    assert_operator cache.stats["hits"], :>, 0
    cache.clear
    assert_equal 0, cache.stats["entries"]
  end

  def test_a_reader_takes_rows_by_number_until_it_is_closed
    file = Parquet.open(events_path)
    assert_equal [[9017], [3], [3]], file.take([9017, 3, 3], columns: ["id"], result_type: :array)
    assert_equal 10, file.count(where: "id < 10")
    file.close
    assert_equal :closed, assert_raises(Parquet::Error) { file.count }.kind
  end

  def test_saved_metadata_spares_the_footer
    metadata = Parquet.open(events_source) { |file| file.save_metadata(row_groups: [4]) }
    source = events_source
    assert_equal [*4000...5000], ids_of(source, metadata:)
    assert_equal 1, source.ranges.size
  end

  def test_statistics_line_up_with_the_fields
    schema = [{ "tags" => "list<string>" }, { "id" => "int64" }, { "none" => "decimal(9,2)" }]
    writer = Parquet::FileWriter.new(schema:, write_to: path)
    writer.write_rows([[[], 1, nil]]).flush_row_group
    writer.write_rows([[["a"], -5, nil], [nil, 7, nil]]).close
    metadata = Parquet.metadata(path)
    tags, id, none = metadata["row_groups"][1]["statistics"]

    assert_equal writer.metadata, metadata
    assert_equal(%w[tags id none], metadata["schema"]["fields"].map { |field| field["name"] })
    assert_equal([0, 1], metadata["row_groups"].map { |group| group["ordinal"] })
    assert_nil tags
    assert_equal [[-5].pack("q<"), [7].pack("q<"), -5, 7, 0],
                 id.values_at("min_bytes", "max_bytes", "min", "max", "null_count")
    assert_equal [nil, nil, 2], none.values_at("min_bytes", "max", "null_count")
  end

  def test_metadata_describes_types_and_chunks
    schema = [{ "d" => "decimal", "precision" => 4, "scale" => 2 }, { "t" => "timestamp_micros" },
              { "u" => "uint8", "nullable" => false }, { "m" => "map<string,int32>" }]
    Parquet.write_rows([[1, nil, 2, {}]], schema:, write_to: path, compression: "snappy",
                                          metadata: { "owner" => "me" })
    metadata = Parquet.metadata(path)
    keys = %w[type physical_type repetition converted_type logical_type]

    assert_equal([["primitive", "INT32", "OPTIONAL", "DECIMAL",
                   { "type" => "Decimal", "scale" => 2, "precision" => 4 }],
                  ["primitive", "INT64", "OPTIONAL", "TIMESTAMP_MICROS",
                   { "type" => "Timestamp", "is_adjusted_to_utc" => true, "unit" => "micros" }],
                  ["primitive", "INT32", "REQUIRED", "UINT_8",
                   { "type" => "Integer", "bit_width" => 8, "is_signed" => "false" }],
                  ["group", nil, "OPTIONAL", "MAP", { "type" => "Map" }]],
                 metadata["schema"]["fields"].map { |field| field.values_at(*keys) })
    assert_includes metadata["key_value_metadata"], { "key" => "owner", "value" => "me" }
    chunk = metadata["row_groups"][0]["columns"][4]
    assert_equal ["m.key_value.value", "SNAPPY", 1],
                 chunk.values_at("column_path", "compression", "num_values")
  end

  def test_an_enumerator_does_not_show_its_secrets
    rows = Parquet.each_row(events_path, storage: { secret_access_key: "hunter2" })
    refute_includes rows.inspect, "hunter2"
    assert_equal [10_000, 10_000], [rows.count, rows.count]
  end

  def test_rows_say_where_they_came_from
    assert_equal [[events_path, 7]], rows_of(events_path, columns: %w[_file _row], where: "id = 7")
  end

  def test_int96_timestamps_are_read_in_the_unit_asked_for
    python "-c", <<~PYTHON, path
      import datetime, sys, pyarrow as pa, pyarrow.parquet as pq
      table = pa.table({"t": [datetime.datetime(9999, 12, 31)]})
      pq.write_table(table, sys.argv[1], use_deprecated_int96_timestamps=True, store_schema=False)
    PYTHON
    assert_raises(Parquet::Error) { rows_of(path) }
    assert_equal [[Time.utc(9999, 12, 31)]], rows_of(path, int96_unit: :us)
  end

  def test_a_bad_file_is_a_runtime_error_with_a_kind
    File.write(path("empty"), "")
    File.binwrite(path("cut"), TestCase.events_file[0, 5000])
    { "missing" => :not_found, "empty" => :corrupt, "cut" => :corrupt }.each do |name, kind|
      error = assert_fails(/#{name}/, RuntimeError) { rows_of(path(name)) }
      assert_equal [kind, false], [error.kind, error.retryable?]
    end
    assert_fails(/character 6/) { rows_of(events_path, where: "id = AND") }
  end

  def test_a_bad_option_is_an_argument_error_before_any_row_is_asked_for
    [{ result_type: :table }, { batch_size: 0 }, { logger: 1 }, { where: 1 }, { colums: [] },
     { cache: {} }, { timeout: 0 }, { rows: 5 }].each do |options|
      assert_raises(ArgumentError) { Parquet.each_column(path, **options) }
    end
  end
end
