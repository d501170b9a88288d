# frozen_string_literal: true

class SourceTest < TestCase
  # The most calls that were inside a source at once while the block ran.
  def overlap_of(concurrency)
    inside = []
    most = 0
    source = events_source do
      most = [most, inside.push(1).size].max
      sleep 0.01
      inside.pop
    end
    source.define_singleton_method(:concurrency) { concurrency } if concurrency
    yield source
    most
  end

  def test_an_object_that_lacks_a_method_is_refused_at_once
    source = Object.new
    source.define_singleton_method(:byte_length) { raise "not reached" }
    assert_fails(/Object lacks read_range/) { Parquet.each_row(source) }
    assert_fails(/lacks byte_length and read_range/) { Parquet.metadata(5) }
  end

  def test_a_reply_of_the_wrong_length_or_type_raises
    { "abc" => /gave 3 bytes/, "a" * 100_000 => /gave 100000 bytes/, nil => /NilClass/,
      [1] => /Array, not a String/ }.each do |reply, message|
      source = events_source
      source.define_singleton_method(:read_range) { |*| reply }
      assert_fails(message) { rows_of(source) }
    end
    [-1, "5", nil].each do |length|
      source = events_source
      source.define_singleton_method(:byte_length) { length }
      assert_fails(/byte_length/) { rows_of(source) }
    end
  end

  def test_the_sources_own_exception_or_throw_reaches_the_caller
    failure = NotImplementedError.new
    [1, 2].each do |failing_call|
      source = events_source { |call| raise failure if call == failing_call }
      assert_same failure, assert_raises(failure.class) { rows_of(source) }
      source = events_source { |call| throw :out, 7 if call == failing_call }
      assert_equal 7, catch(:out) { rows_of(source) }
    end
  end

  def test_a_reader_outlives_a_failure_of_its_source
    source = events_source { |call| raise IOError if call == 2 }
    file = Parquet.open(source, cache: Parquet::Cache.new)
    assert_raises(IOError) { file.count(where: "id = 5") }
    assert_equal 1, file.count(where: "id = 5")
  end

  def test_a_whole_file_takes_few_calls_all_on_the_callers_thread
    threads = []
    source = events_source { threads << Thread.current }
    assert_equal 10_000, rows_of(source).size
    assert_operator source.ranges.size, :<=, 3
    assert_equal [Thread.current], threads.uniq
  end

  def test_eight_threads_share_a_source_and_a_reader_without_overlap
    most = overlap_of(nil) do |source|
      file = Parquet.open(source, cache: Parquet::Cache.new)
      found = Array.new(8) do |index|
        where = ["id = ?", index * 1000]
        Thread.new { [ids_of(source, where:).first, file.each_row(where:).first["id"]] }
      end.map(&:value)
      assert_equal Array.new(8) { |index| [index * 1000] * 2 }, found
    end
    assert_equal 1, most
  end

  def test_a_source_that_opts_in_is_read_by_several_threads
    assert_includes 2..3, overlap_of(3) { |source| assert_equal [*0...10_000], ids_of(source) }
  end

  def test_a_source_may_read_parquet_itself
    inner = events_path
    source = events_source { assert_equal [3], ids_of(inner, where: "id = 3") }
    assert_equal [4], ids_of(source, where: "id = 4")
  end
end
