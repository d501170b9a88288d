# frozen_string_literal: true

class IcebergTest < TestCase
  def setup
    super
    @catalog = Parquet::Iceberg::Catalog.new("sqlite:///#{path("catalog.db")}")
    @table = @catalog.create_table("db.t", schema: { id: :int64, name: :string }, keys: :id,
                                           partition_by: ["bucket(2, id)"])
  end

  def rows(view = @table, **options)
    view.each_row(result_type: :array, **options).sort_by(&:first)
  end

  def data_files = Dir.glob("**/data/**/*.parquet", base: @folder)

  def test_a_catalog_keeps_tables
    assert_equal [["db.t"], "db.t", ["bucket(2, id)"], "id", nil],
                 [@catalog.list_tables(:db), @table.name, @table.partition_by,
                  @table.properties["marquet.keys"], @table.current_snapshot]
    @table.append([[1, "a"]])
    assert_equal [[1, "a"]],
                 rows(@catalog.create_table("db.t", schema: EVENTS, if_not_exists: true))
    assert_equal [[1, "a"]], rows(Parquet::Iceberg.open_table(@table.metadata_location))
    assert_raises(ArgumentError) { @catalog.drop_table("db.t", purge: "false") }
    @catalog.drop_table("db.t")
    assert_equal :not_found, assert_fails(/db.t/) { @catalog.load_table("db.t") }.kind
  end

  def test_pyiceberg_reads_the_changes
    first = @table.append((1..4).lazy.map { { id: _1, name: "a" } }, summary: { job: 7 })
    assert_equal [1, 1], @table.upsert([{ id: 2, name: "b" }, [5, "b"]], on: :id)
                               .to_h.values_at(:rows_inserted, :rows_updated)
    assert_equal 1, @table.delete(where: { id: 3 }).rows_deleted
    @table.overwrite([{ id: 9, name: { k: 1 } }], where: ["id >= :id", { id: 5 }])
    python("-c", <<~PYTHON, @table.metadata_location)
      import sys
      from pyiceberg.table import StaticTable
      rows = StaticTable.from_metadata(sys.argv[1]).scan().to_arrow().sort_by("id").to_pydict()
      assert rows == {"id": [1, 2, 4, 9], "name": ["a", "b", "a", '{"k":1}']}, rows
    PYTHON
    assert_equal [first, "7"], [@table.history.first, first.summary["job"]]
    assert_equal [4, 4, 4], [first, first.id, :main].map { @table.at(_1).count }
    assert_equal rows, rows(@table.at(Time.now))
    assert_fails(/snapshot/) { @table.at(first.time - 1) }
  end

  def test_a_change_that_could_lose_rows_is_refused
    @table.append([[nil, "kept"]])
    [nil, {}, " ", { id: nil..nil }].each do |where|
      assert_raises(ArgumentError) { @table.delete(where:) }
      assert_raises(ArgumentError) { @table.overwrite([], where:) }
    end
    assert_fails(/lacks the key column "id"/) { @table.upsert([{ name: "x" }], on: "id") }
    assert_fails(/no field :age/) { @table.append([Struct.new(:id, :age).new(1, 2)]) }
    assert_raises(TypeError) { @table.append({ id: 1, name: "x" }) }
    assert_equal [[nil, "kept"]], rows
  end

  def test_rows_that_stop_part_of_the_way_leave_nothing
    many = (1..).lazy.map { |id| id < 40_000 ? [id, "name"] : raise(IOError) }
    assert_raises(IOError) { @table.append(many) }
    assert_equal [[], []], [@table.history, data_files]
  end

  def test_rows_are_made_on_the_callers_fiber_and_land_once_for_a_key
    fibers = Set.new
    many = (1..40_000).lazy.map { |id| [id, nil].tap { fibers << Fiber.current } }
    snapshots = Array.new(2) { @table.append(many, idempotency_key: "day 1") }
    assert_equal [1, 40_000, [Fiber.current]], [snapshots.uniq.size, @table.count, fibers.to_a]
  end

  def test_an_idempotency_key_whose_text_is_unsure_is_refused
    [["orders", 1], { day: 1 }, Time.now, Object.new, ""].each do |idempotency_key|
      assert_fails(/idempotency_key/, ArgumentError) { @table.append([[1, "a"]], idempotency_key:) }
    end
    [Date.new(2024, 5, 1), "2024-05-01", 7].each { @table.append([[1, "a"]], idempotency_key: _1) }
    assert_equal 2, @table.count
  end

  def test_a_table_follows_other_writers
    follower = @catalog.load_table("db.t", revalidate: "20ms")
    @table.append([[1, "a"]])
    eventually { rows(follower) == [[1, "a"]] }
    assert_predicate follower.metrics["rows"], :positive?
  end

  def test_columns_change
    @table.append([{ id: 1, user: { name: "ann" } }], evolve: true)
    @table.append([{ id: 2, user: { age: 3 }, cost: 0.5 }].each, evolve: true)
    @table.alter(add: { price: "decimal(5, 2)" }, rename: { name: :title }, drop: :cost,
                 properties: { owner: "me", "marquet.keys" => nil })
    assert_equal({ "id" => "int64", "title" => "string", "price" => "decimal(5, 2)",
                   "user" => "struct<name: string, age: int64>" }, @table.schema)
    assert_equal ["me", nil], @table.properties.values_at("owner", "marquet.keys")
    @table.append([{ id: 3, price: 1.005 }],
                  schema: { price: { type: "decimal(5, 2)", rounding: :down } })
    assert_equal [[3, 1]], rows(columns: %w[id price], where: { price: 1.. })
  end

  def test_files_are_read_or_registered
    @table.append(StringIO.new("id;name\n1;007\n8;x\n"), separator: ";", where: { id: ..5 })
    Parquet.write_rows([{ id: 2, name: "b" }], write_to: path)
    @table.upsert(Pathname(path), on: :id)
    assert_equal [[1, "007"], [2, "b"]], rows
    plain = @catalog.create_table("db.plain", schema: @table.schema)
    plain.add_files(path)
    assert_equal [[2, "b"]], rows(plain)
  end

  def test_upkeep_and_the_index
    6.times { @table.append([[_1 * 2, "name #{_1}"], [(_1 * 2) + 1, nil]]) }
    assert_equal [%w[name], 0], @table.index(keys: :name).values_at("keys", "files_unindexed")
    before = @table.facts
    assert_predicate @table.maintain(keep_history: 0, dry_run: true), :dry_run
    assert_equal before, @table.facts
    told = 0
    report = @table.maintain(keep_history: "0s") { told += 1 }
    assert_equal [before.data_files, 2, 12], [report.files_rewritten, data_files.size, @table.count]
    assert_predicate told, :positive?
    stats = {}
    assert_equal [[[4, "name 2"]], 0],
                 [rows(where: { name: "name 2" }, stats:), stats["files_unindexed"]]
    assert_equal [0, 0, 0, nil], [@table.rewrite_files.files_rewritten,
                                  @table.expire_snapshots(older_than: 0).snapshots_expired,
                                  @table.remove_orphans.orphans_removed, @table.compact]
    @table.drop_index
    assert_empty @table.index_status["keys"]
  end

  def test_an_appender_commits_what_threads_write
    @table.appender(max_delay: 60) do |out|
      Array.new(4) { |id| Thread.new { out.write([{ id: }]) } }.each(&:join)
      assert_fails(/"x"/) { out.write([{ id: 8 }, { id: "x" }]) }
      assert_equal :timeout, assert_fails(/durable/) { out.wait(4, timeout: 0.01) }.kind
      assert_equal [0, 4], [out.durable_rows, out.flush.then { out.durable_rows }]
      out.write([[4, nil]])
    end
    assert_equal [[0, 1, 2, 3, 4], 2], [rows.map(&:first), @table.history.size]
  end

  def test_an_appender_that_is_left_open_is_closed_at_exit
    ruby(<<~RUBY, "sqlite:///#{path("catalog.db")}")
      table = Parquet::Iceberg::Catalog.new(ARGV[0]).load_table("db.t")
      table.appender(max_delay: 60).write([[1, "a"]])
      Process.wait(fork { table.append([[2, "b"]]) })
    RUBY
    assert_equal [[1, "a"], [2, "b"]], rows(@table.refresh)
  end
end
