# frozen_string_literal: true

class KeyIndexTest < TestCase
  def setup
    super
    @logs = File.join(@folder, "logs")
    4.times { |number| add(number) }
  end

  def add(number)
    rows = self.class.events[number * 100, 100]
    Parquet.write_rows(rows, schema: EVENTS, write_to: File.join(@logs, "#{number}.parquet"))
  end

  def find(id, **options)
    stats = {}
    rows = Parquet.each_row(@logs, where: ["output = ?", "output #{id}"], stats:, **options).to_a
    [rows.map { _1["id"] }, stats["files_unindexed"]]
  end

  def test_reads_use_the_index_until_it_is_dropped
    seen = []
    status = Parquet.index(@logs, keys: [:output]) { |*progress| seen << progress }

    assert_equal [["output"], 4, 0, 400],
                 status.values_at("keys", "files", "files_unindexed", "rows")
    assert_equal [[400, 1.0], status], [seen.last, Parquet.index_status(@logs)]
    assert_equal [[123], 0], find(123)
    Parquet.drop_index(@logs)

    assert_equal [[123], 4], find(123)
  end

  def test_a_stale_index_elsewhere_gives_a_warning
    index_location = Pathname(@folder) / "place"
    Parquet.index(@logs, keys: "output", index_location:, memory_bytes: "1MiB")
    add(4)

    assert_output(nil, /\Amarquet: the key index at .*place. does not cover 1 file.*\n\z/) do
      assert_equal [[444], 1], find(444, index_location:)
    end
  end

  def test_a_block_that_raises_leaves_no_index
    assert_raises(IndexError) { Parquet.index(@logs, keys: "output") { raise IndexError } }
    assert_empty Parquet.index_status(@logs)["keys"]
    assert_raises(ArgumentError) { Parquet.index([@logs, @logs], keys: "id") }
  end
end
