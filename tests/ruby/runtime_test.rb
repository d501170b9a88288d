# frozen_string_literal: true

# Interrupts, the collector and fork.
class RuntimeTest < TestCase
  def test_other_threads_run_during_a_stalled_request_and_can_interrupt_it
    with_stalled_url do |url, connections|
      reading = Thread.new { assert_raises(IOError) { rows_of(url) } }
      connection = connections.pop
      reading.raise(IOError)
      assert reading.join(10)
      Timeout.timeout(10) { connection.read } # The client hangs up.

      killed = Thread.new { rows_of(url) }
      connections.pop
      assert killed.kill.join(10)
    end
  end

  def test_ctrl_c_ends_a_stalled_request
    before = trap("INT", "DEFAULT")
    with_stalled_url do |url, connections|
      Thread.new { connections.pop.then { Process.kill("INT", Process.pid) } }
      assert_raises(Interrupt) { rows_of(url) }
    end
  ensure
    trap("INT", before)
  end

  def test_an_interrupt_at_any_moment_leaves_a_reader_usable
    file = Parquet.open(events_source, cache: Parquet::Cache.new(memory_bytes: 1 << 18))
    random = Random.new(1)
    60.times do
      started = Queue.new
      thread = Thread.new do
        started << true
        loop do
          Parquet.write_rows(file.take([5, 5000]).map(&:values), schema: EVENTS, write_to: path)
        end
      rescue IOError
        :interrupted
      end
      started.pop
      sleep random.rand(0.005)
      thread.raise(IOError)
      assert_equal :interrupted, thread.value
    end
    assert_equal [event(5000)], file.take([5000]).map(&:values)
  end

  def test_a_stalled_request_ends_by_either_kind_of_timeout
    with_stalled_url do |url|
      assert_raises(Timeout::Error) { Timeout.timeout(0.05) { rows_of(url) } }
      assert_equal :timeout, assert_raises(Parquet::Error) { rows_of(url, timeout: 0.05) }.kind
    end
    source = events_source { |call| sleep if call == 2 }
    assert_raises(Timeout::Error) { Timeout.timeout(0.1) { rows_of(source) } }
  end

  def test_a_signal_handler_runs_during_a_read_and_the_read_goes_on
    handled = false
    before = trap("USR1") { handled = true }
    source = events_source { Process.kill("USR1", Process.pid) }
    assert_equal 10_000, ids_of(source).size
    assert handled
  ensure
    trap("USR1", before)
  end

  def test_a_process_exits_while_its_threads_wait_for_sources
    script = <<~RUBY
      waiting = Queue.new
      8.times do
        io = File.open(ARGV[0])
        io.define_singleton_method(:pread) { |*| waiting.push(1).then { sleep } }
        Thread.new { Parquet.each_row(io).to_a }
      end
      8.times { waiting.pop }
      Parquet.each_row(ARGV[0]).next
    RUBY
    ruby(script, events_path)
  end

  def test_leaving_reads_early_leaks_no_descriptor
    rows_of(events_path, limit: 1)
    GC.disable
    before = open_descriptors
    20.times do
      Parquet.each_row(events_path) { |row| break if row["id"] == 5 }
      assert_raises(IOError) { rows_of(events_source { raise IOError }) }
    end
    eventually { open_descriptors <= before }
  ensure
    GC.enable
  end

  def test_enumerators_interleave_and_are_collected_when_abandoned
    cursors = ObjectSpace.each_object(Parquet.const_get(:Native)::Cursor)
    Thread.new do
      enumerators = Array.new(20) { Parquet.each_row(events_source, columns: ["id"]) }
      3.times { |id| assert_equal [{ "id" => id }], enumerators.map(&:next).uniq }
      assert_operator cursors.count, :>=, 20
    end.join
    eventually { GC.start || cursors.count < 5 } # The collector is conservative.
  end

  def test_a_paused_enumerator_does_not_hold_up_its_source
    file = Parquet.open(events_source, cache: Parquet::Cache.new)
    paused = file.each_row
    paused.next
    assert_equal 10_000, Timeout.timeout(30) { file.each_row.count }
    assert_equal 1, paused.next["id"]
  end

  def test_strings_survive_compaction_while_the_gvl_is_released
    io = StringIO.new
    io.define_singleton_method(:write) { |bytes| super(bytes).tap { GC.compact if size < 10 } }
    rows = TestCase.events.first(3000)
    Parquet.write_rows(rows, schema: EVENTS, write_to: io, row_group_rows: 1000)
    assert_equal rows, rows_of(RecordingSource.new(io.string) { GC.compact })
  end

  def test_a_child_reads_through_a_reader_from_before_the_fork
    file = Parquet.open(events_path, cache: Parquet::Cache.new)
    paused = file.each_row(columns: ["id"])
    paused.next
    rows = in_child { [file.take([7]).map(&:values), ids_of(events_path).size] }
    assert_equal [[event(7)], 10_000], rows
    assert_equal 1, paused.next["id"]
  end

  def test_a_child_leaves_its_parents_writer_alone
    Parquet::FileWriter.open(schema: EVENTS, write_to: path) do |writer|
      writer.write_rows([event(1)]).flush_row_group
      message = in_child do
        writer.abort
        assert_raises(Parquet::Error) { writer.close }.message
      end
      assert_match(/fork/, message)
      writer.write_rows([event(2)])
    end
    assert_equal [1, 2], ids_of(path)
  end
end
