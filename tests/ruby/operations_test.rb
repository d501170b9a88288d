# frozen_string_literal: true

class OperationsTest < TestCase
  def test_convert_reads_paths_and_ios_together
    File.write(path("a.csv"), "id;total\n1;1,5\n2;n/a\n")
    seen = []
    inputs = [path("a.csv"), StringIO.new(%({"id": 3, "total": 2}\n))]
    metadata = Parquet.convert(inputs, write_to: path, nulls: ["n/a"], sort_by: { id: :desc },
                                       schema: { total: "decimal(9, 2)" }) { |rows| seen << rows }
    assert_equal [[3, 2], [2, nil], [1, BigDecimal("1.5")]], rows_of(path)
    assert_equal [3, 3], [metadata["num_rows"], seen.last]
    assert_equal :already_exists,
                 assert_fails(//) { Parquet.convert(inputs, write_to: path, overwrite: false) }.kind
  end

  def test_convert_goes_from_a_pipe_to_an_io_and_warns_of_its_guesses
    out = StringIO.new
    IO.pipe do |reader, writer|
      writer.tap { _1.write("A title\n\nid,name\n1,a\n2,b\n") }.close
      assert_output(nil, /\Amarquet: .*skip/) { Parquet.convert(reader, write_to: out) }
    end
    assert_equal [[1, "a"], [2, "b"]], rows_of(out)
  end

  def test_convert_keeps_the_rows_that_a_read_does
    rows = [[1, "it's ?", 0.00001, Date.new(2024, 5, 1), { n: 7 }], [2, "7", 1.5, nil, { n: "7" }],
            [3, nil, Float::INFINITY, Date.new(2024, 5, 2), { n: true }]]
    schema = { id: :int8, s: :string, f: :double, day: :date, doc: :json }
    Parquet.write_rows(rows, schema:, write_to: path)
    [{}, { id: [1, 3] }, { id: [] }, { id: -1...BigDecimal("2.5") }, { s: ["it's ?", nil] },
     { f: [0.00001, Float::INFINITY] }, { day: Date.new(2024, 5, 2).. }, { doc: { n: 7 } },
     { doc: { n: ["7", true] } }, "id = 2", ["s = 'it''s ?' OR s = ?", "7"], ["s = ?", "id = 1"],
     ["day < ?", "2024-05-01 12:00"], { s: "a\\x41" }, { f: Float::NAN },
     ["id IN (:ids) OR s = :s", { ids: [2], s: nil }]].each do |where|
      Parquet.convert(path, write_to: path("kept.parquet"), where:)
      assert_equal ids_of(path, where:), ids_of(path("kept.parquet")), where.inspect
    end
  end

  def test_convert_refuses_what_it_would_not_heed
    [["id = 1", "true"], ["id = ?"]].each do |where|
      assert_fails(/parameter/) { Parquet.convert(events_path, write_to: path, where:) }
    end
    [{ where: { id: Time.now } }, { where: ["id = ?", DateTime.now] },
     { schema: { id: { type: :date, format: "%y/%m/%d" } } },
     { schema: { id: { type: "list<decimal(5, 2)>", rounding: :down } } }].each do |options|
      assert_raises(ArgumentError) { Parquet.convert(events_path, write_to: path, **options) }
    end
  end

  def test_verify_reports_damage_with_its_place
    found = Parquet.verify(events_path)
    assert_equal [true, 10_000, 10], [found.ok?, found.rows, found.row_groups]
    chunk = Parquet.metadata(events_path)["row_groups"][3]["columns"][2]
    File.binwrite(events_path, "damage", chunk["data_page_offset"] + 500)
    fault, = Parquet.verify(events_path, max_faults: 1).faults
    assert_equal [3, 2], [fault.row_group, fault.column]
    assert_match(/row group 3, column "payload"/, fault.to_s)
  end

  def test_explain_tells_of_pruning
    texts = [Parquet.explain(events_path, where: { id: 5 }),
             Parquet.open(events_path).explain(where: { id: 5 })]
    texts.each { |text| assert_match(/statistics/, text) }
  end

  def test_other_processes_may_build_an_index
    3.times do |id|
      Parquet.write_rows([event(id)], schema: EVENTS, write_to: path("logs/#{id}.parquet"))
    end
    count = nil
    distribute = lambda do |tasks|
      count = tasks.size
      tasks.map { |task| in_child { Parquet.run_index_task(task) } }
    end
    status = Parquet.index(path("logs"), keys: :id, distribute:, task_bytes: 1)
    assert_equal [3, 3, 0], [count, *status.values_at("rows", "files_unindexed")]
  end
end
