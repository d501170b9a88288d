# frozen_string_literal: true

class ServingTest < TestCase
  SCHEMA = [{ "id" => "int64" }].freeze

  def publish(ids, name = "test.parquet")
    Parquet.write_rows(ids.map { [_1] }, schema: SCHEMA, write_to: path(name))
  end

  def test_a_forked_worker_moves_to_a_replaced_file_by_refreshing
    publish([1])
    file = Parquet.open(path, cache: Parquet::Cache.new(memory_bytes: "1MiB"))
    publish([2])
    seen = in_child { [file.each_row.first, file.refresh.each_row.first] }

    assert_equal [{ "id" => 1 }, { "id" => 2 }], seen
    assert_nil Parquet.release_unused_memory
    assert_equal({ "id" => 1 }, file.each_row.first)
    file.close
    assert_fails(/closed/) { file.refresh }
  end

  def test_one_read_of_a_folder_opens_only_the_files_that_may_match
    publish([1], "day=1/a.parquet")
    publish([2], "day=2/a.parquet")
    File.write(path("day=2/a.parquet"), "this is never opened")

    assert_equal [[1, 1]], rows_of(@folder, where: "day = 1")
  end

  def test_processes_share_what_one_of_them_fetched
    bucket, storage = minio
    url = "s3://#{bucket}/serving/shared.parquet"
    Parquet.write_rows(TestCase.events, schema: EVENTS, write_to: url, storage:, keys: ["id"])
    first, second = Array.new(2) do
      in_child do
        cache = Parquet::Cache.new(directory: path("cache"), disk_bytes: "64MiB")
        [rows_of(url, storage:, cache:, where: { id: 7 }), cache.stats["disk_hits"]]
      end
    end

    assert_equal [[[event(7)], 0], [event(7)]], [first, second.first]
    assert_predicate second.last, :positive?
  end

  def test_a_blank_directory_means_no_cache_on_disk
    Dir.chdir(@folder) { Parquet::Cache.new(directory: "") }

    assert_empty Dir.children(@folder)
  end

  def test_limits_and_sizes_are_those_of_the_other_front_ends
    publish([1])

    assert_equal [[1]], rows_of(path, index_bytes: 0, tail_bytes: "1KiB", read_ahead_bytes: "1MiB")
    assert_equal :limit_exceeded, assert_fails(/footer/) { rows_of(path, max_footer_bytes: 9) }.kind
    assert_fails(/ms, us or ns/, ArgumentError) { Parquet.each_row(path, int96_unit: :days) }
    assert_fails(/did you mean "tail_bytes"/, ArgumentError) { Parquet.open(path, tail_byte: 1) }
  end
end
