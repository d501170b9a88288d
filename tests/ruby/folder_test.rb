# frozen_string_literal: true

class FolderTest < TestCase
  ROWS = [{ id: 1, city: "Zürich" }, { id: 2, city: "a/b" }, { id: 3, city: nil }].freeze

  def write(rows = ROWS, **options)
    Parquet.write_rows(rows, write_to: path("out"), partition_by: :city, **options)
  end

  def test_duckdb_reads_a_partitioned_folder
    files = write(ROWS.each)
    assert_equal [[1, 1, 1], files.map { File.size(_1.location) }],
                 [files.map(&:num_rows), files.map(&:file_bytes)]
    assert_equal [2], ids_of(path("out"), where: { city: "a/b" })
    python("-c", <<~PYTHON, "#{path("out")}/*/*.parquet")
      import duckdb, sys
      rows = duckdb.read_parquet(sys.argv[1], hive_partitioning=True).order("id").fetchall()
      assert rows == [(1, "Zürich"), (2, "a/b"), (3, None)], rows
    PYTHON
  end

  def test_old_files_are_refused_kept_or_replaced
    write
    assert_equal :already_exists, assert_fails(/existing/) { write }.kind
    Parquet.write_columns([[[4], ["x"]]], schema: { id: :int64, city: :string },
                                          write_to: path("out"), partition_by: %w[city],
                                          existing: :add)
    assert_equal [1, 2, 3, 4], ids_of(path("out")).sort
    assert_raises(ArgumentError) { write(existing: :replace, overwrite: false) }
    assert_raises(ArgumentError) { write(write_to: StringIO.new) }
    Parquet.convert(StringIO.new("id,city\n5,y\n"), write_to: path("out"), partition_by: :city,
                                                    existing: :replace)
    assert_equal [[5, "y"]], rows_of(path("out"))
  end

  def test_rows_that_fail_leave_the_old_files_alone
    write
    before = Dir.glob("**/*.parquet*", File::FNM_DOTMATCH, base: @folder)
    rows = (0..).lazy.map { |id| id < 50_000 ? [id, "a"] : raise(IOError) }
    assert_raises(IOError) do
      write(rows, schema: { id: :int64, city: :string }, existing: :replace, file_bytes: "4KiB")
    end
    assert_equal before, Dir.glob("**/*.parquet*", File::FNM_DOTMATCH, base: @folder)
  end

  def test_pages_are_sized_by_layout_and_by_column
    pages = [{}, { layout: :take }, { page_bytes: { payload: "16KiB" } }].map do |options|
      Parquet.write_rows(TestCase.events.first(1000), schema: EVENTS, write_to: path, **options)
      counts = Parquet.metadata(path).dig("row_groups", 0, "columns", 2, "page_encoding_stats")
      counts.reject { _1["page_type"] == "DICTIONARY_PAGE" }.sum { _1["count"] }
    end
    assert_equal 1, pages[0]
    # A page takes whole rows, each of 200 bytes and a length.
    assert_includes 50..55, pages[1]
    assert_includes 13..14, pages[2]
  end

  def test_a_reader_follows_a_folder_from_before_its_first_file
    Dir.mkdir(path("out"))
    folder = Parquet.open(path("out"), schema: { id: :int64, city: :string }, revalidate: 0.02)
    assert_equal 0, folder.count
    write
    eventually { folder.count == 3 }
    assert_fails(/needs a path/, ArgumentError) { Parquet.open(events_source, revalidate: 1) }
  end

  def test_rows_are_taken_by_their_file_and_row
    write
    folder = Parquet.open(path("out"))
    places = folder.each_row(columns: %w[id _file _row]).to_h { [_1.delete("id"), _1.values] }
    assert_equal [3, 1, 3], folder.take(places.values_at(3, 1, 3)).map { _1["id"] }
    assert_raises(ArgumentError) { folder.take([places[1], 2]) }
  end
end
