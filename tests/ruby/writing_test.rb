# frozen_string_literal: true

class WritingTest < TestCase
  PAIRS = [{ "id" => "int64" }, { "name" => "string" }].freeze

  def writer(**options) = Parquet::FileWriter.new(schema: PAIRS, write_to: path, **options)
  def pairs(ids) = ids.map { |id| [id, "name"] }

  def test_only_the_caller_or_the_target_seals_a_row_group
    writer.write_rows(pairs(0..2)).write_rows(pairs(3..4)).flush_row_group.flush_row_group
          .write_columns([[5], ["name"]]).close
    assert_equal [5, 1], group_sizes(path)
    assert_equal pairs(0..5), rows_of(path)
  end

  def test_the_target_counts_rows_one_by_one_however_they_are_batched
    rows = Array.new(250) { |id| [id, "x" * 1000] }
    sizes = [1, 7, 250].map do |batch_size|
      file = writer(row_group_target_bytes: 100_000)
      rows.each_slice(batch_size) { |batch| file.write_rows(batch) }
      file.close
      group_sizes(path)
    end
    assert_equal [[99, 99, 52]] * 3, sizes
  end

  def test_a_file_without_rows_gives_one_empty_batch
    writer.close
    assert_equal [{ "id" => [], "name" => [] }], Parquet.each_column(path).to_a
    assert_empty Parquet.each_column(events_path, where: "id < 0").to_a
  end

  def test_row_group_bytes_aims_at_the_size_in_the_file
    Parquet.write_rows(TestCase.events, schema: EVENTS, write_to: path, row_group_bytes: "512KiB")
    *sizes, _last = Parquet.metadata(path)["row_groups"].map { |group| group["compressed_size"] }
    assert_equal 3, sizes.size
    sizes.each { |size| assert_in_epsilon 512 << 10, size, 0.05 }
  end

  def test_only_close_publishes_and_closing_twice_is_harmless
    file = writer.write_rows(pairs(1..2)).flush_row_group
    refute_path_exists path
    2.times { file.close }
    file.abort
    assert_equal pairs(1..2), rows_of(path)
    assert_predicate file, :closed?
    assert_fails(/closed/) { file.write_rows([]) }
    assert_fails(/closed/) { file.flush_row_group }
  end

  def test_a_block_that_does_not_finish_leaves_the_old_file
    write = lambda do |id, &after|
      Parquet::FileWriter.open(schema: PAIRS, write_to: path) do |file|
        after.call(file.write_rows(pairs([id])).flush_row_group)
      end
    end
    assert_equal :done, write.call(1) { :done }
    assert_raises(IOError) { write.call(2) { raise IOError } }
    catch(:out) { write.call(3) { throw :out } }
    write.call(4, &:abort)
    assert_equal pairs([1]), rows_of(path)
    assert_equal ["test.parquet"], Dir.children(@folder)
  end

  def test_a_batch_with_a_bad_value_is_dropped_whole_and_writing_goes_on
    file = writer.write_rows(pairs(0..1))
    assert_fails(/row 3, column "id": "x"/) { file.write_rows([[9, "a"], %w[x b]]) }
    assert_fails(/row 40002, column "name"/, EncodingError) do
      file.write_rows([*pairs(1..40_000), [9, "\xFF"]])
    end
    assert_fails(/row 3: length mismatch/) { file.write_rows([[2, "name"], [1]].each) }
    assert_fails(/row 3: expected an Array/, TypeError) { file.write_rows([1]) }
    assert_fails(/"name": mismatched length/) { file.write_columns([[1, 2], ["a"]]) }
    file.write_rows(pairs([3])).close
    assert_equal pairs(0..3), rows_of(path)
  end

  def test_an_error_from_the_io_reaches_the_caller_and_ends_the_writer
    io = StringIO.new
    file = writer(write_to: io).write_rows(pairs(1..2))
    io.close_write
    assert_raises(IOError) { file.flush_row_group }
    assert_fails(/closed/) { file.close }
  end

  def test_lazy_rows_leave_before_they_end_and_may_share_one_array
    io = StringIO.new
    written_early = nil
    rows = Enumerator.new do |out|
      row = []
      100_000.times { |id| out << row.replace([id, "name"]) }
      written_early = io.size
    end
    Parquet.write_rows(rows.lazy, schema: PAIRS, write_to: io, flush_threshold: 100_000)
    assert_operator written_early, :>, Parquet.metadata(io)["row_groups"][1]["file_offset"]
    assert_equal [*0...100_000], ids_of(io)
  end

  def test_writers_move_between_threads_and_many_are_open_at_once
    files = Array.new(20) { |index| writer(write_to: path("#{index}.parquet")) }
    Array.new(4) do |thread|
      Thread.new { files.each { |file| file.write_rows(pairs([thread])).flush_row_group } }
    end.each(&:join)
    Thread.new { files.each(&:close) }.join
    20.times { |index| assert_equal [0, 1, 2, 3], ids_of(path("#{index}.parquet")).sort }
  end

  def test_each_codec_is_named_as_the_parquet_gem_names_it
    { "none" => "UNCOMPRESSED", "uncompressed" => "UNCOMPRESSED", "snappy" => "SNAPPY",
      "GZIP" => "GZIP", "lz4" => "LZ4_RAW", :brotli => "BROTLI",
      nil => "ZSTD" }.each do |compression, stored|
      Parquet.write_rows(pairs(1..2).each, schema: PAIRS, write_to: path, compression:,
                                           batch_size: 1, sample_size: 10, string_cache: true)
      assert_equal stored, Parquet.metadata(path).dig("row_groups", 0, "columns", 0, "compression")
    end
  end

  def test_the_librarys_options_take_arrays_and_hashes
    writer(sort_by: ["id desc"], column_encoding: { id: :byte_stream_split })
      .write_rows(pairs(1..3)).close
    assert_equal [3, 2, 1], ids_of(path)
    assert_includes Parquet.metadata(path).dig("row_groups", 0, "columns", 0, "encodings"),
                    "BYTE_STREAM_SPLIT"
  end

  def test_a_wrong_option_is_refused
    assert_fails(/"zip"/, ArgumentError) { writer(compression: "zip") }
    assert_fails(/did you mean "keys"/, ArgumentError) { writer(key: "id") }
    assert_fails(/write_to/, ArgumentError) { writer(write_to: 1) }
    assert_fails(/"di"/) { writer(keys: ["di"]) }
    writer.close
    assert_fails(/exists/) { writer(overwrite: false).close }
  end

  def test_a_schema_has_many_spellings
    [[{ "name" => "decimal(4, 1)" }], [{ name: "decimal", precision: 4, scale: 1 }],
     [{ "name" => { "type" => "decimal", "precision" => 4, "scale" => 1 } }],
     { fields: [{ name: "name", type: :decimal, precision: 4, scale: 1 }] },
     Parquet::Schema.define { field :name, :decimal, precision: 4, scale: 1 }].each do |schema|
      Parquet.write_rows([[1.5]], schema:, write_to: path)
      field, = Parquet.metadata(path)["schema"]["fields"]
      assert_equal ["name", 4, 1], field.values_at("name", "precision", "scale")
    end
    Parquet.write_rows([[1, :a]], schema: nil, write_to: path)
    assert_equal [{ "f0" => "1", "f1" => "a" }], Parquet.each_row(path).to_a
  end

  def test_structs_lists_and_maps_nest
    schema = Parquet::Schema.define do
      field :grid, :list, item: :list do
        field :item, :decimal, scale: 1
      end
      field :places, :map, key: :int32, value: :struct do
        field :city, :string, nullable: false
        field :zip, :string
      end
    end
    Parquet.write_rows([[[[0.5]], { 1 => { city: "Oslo" }, 2 => nil }]], schema:, write_to: path)
    assert_equal [[[[0.5]], { 1 => { "city" => "Oslo", "zip" => nil }, 2 => nil }]], rows_of(path)
    assert_fails(/row 0, column "places": field "value": field "city": it is not nullable/) do
      Parquet.write_rows([[nil, { 1 => {} }]], schema:, write_to: path)
    end
  end

  def test_a_wrong_schema_is_refused
    endless = { name: "a", type: :list }.tap { |field| field[:item] = field }
    [[[{ "a" => "integer" }], /unknown type "integer"/], [[], /at least one field/],
     [[{ "a" => "int8" }, { "a" => "int8" }], /twice/], [[endless], /nests over/],
     [[{ "a" => "int8", "b" => "int8" }], /one column/],
     [[{ "a" => "decimal(5,-2)" }], /field "a".*scale/]].each do |schema, message|
      assert_fails(message) { writer(schema:) }
    end
    assert_fails(/needs item:/, ArgumentError) { Parquet::Schema.define { field :a, :list } }
  end
end
