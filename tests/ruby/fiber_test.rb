# frozen_string_literal: true

# Calls under the Fiber scheduler of the async gem.
class FiberTest < TestCase
  def setup
    super
    verbose = $VERBOSE
    $VERBOSE = nil
    require "async"
  rescue LoadError => e
    not_tested e.message
  ensure
    $VERBOSE = verbose
  end

  # On a thread of its own, which keeps the scheduler from the other tests.
  def in_reactor(&block)
    thread = Thread.new { Async(&block).wait }
    thread.join(60) ? thread.value : flunk("the fibers hold each other up")
  end

  def test_other_fibers_run_during_a_stalled_request_and_can_stop_it
    with_stalled_url do |url, connections|
      in_reactor do |task|
        readers = Array.new(3) { task.async { rows_of(url) } }
        held = readers.map { connections.pop }
        assert_equal [event(7)], rows_of(events_path, where: { id: 7 })
        readers.each(&:stop)
        held.each(&:read) # Each client hangs up.
        readers.each(&:wait)
        assert_equal [:stopped], readers.map(&:status).uniq
      end
    end
  end

  # The first version of the gem ends a wait without an exception.
  def test_a_tasks_timeout_ends_a_call
    with_stalled_url do |url|
      error, = in_reactor do |task|
        task.with_timeout(0.05) do
          [assert_raises(Async::TimeoutError, Parquet::Error) { rows_of(url) }]
        end
      end
      assert error.is_a?(Async::TimeoutError) || error.kind == :timeout
    end
  end

  def test_fibers_share_a_reader_a_writer_and_a_table_through_sources_that_wait
    table = Parquet::Iceberg::Catalog.new(path("tables")).create_table("db.t", schema: EVENTS)
    in_reactor do |task|
      file = Parquet.open(events_source { sleep 0.001 })
      Parquet::FileWriter.open(schema: EVENTS, write_to: path) do |writer|
        Array.new(8) do |id|
          task.async do
            writer.write_rows(file.take([id * 1000])).flush_row_group
            table.append(file.each_row(where: { id: }))
          end
        end.each(&:wait)
      end
    end
    assert_equal [*0...8], table.each_row.map { _1["id"] }.sort
    assert_equal Array.new(8) { event(_1 * 1000) }, rows_of(path).sort
  end

  def test_a_small_read_of_the_deepest_schema_and_filter_fits_a_fibers_stack
    value = 60.times.reduce(1) { |inner, _| [inner] }
    schema = { "id" => "int64", "deep" => "#{"list<" * 60}int32#{">" * 60}" }
    Parquet.write_rows([[7, value]], schema:, write_to: path)
    where = 95.times.reduce("id = 7") { |inner, n| "id > -#{n} AND (id = -#{n} OR #{inner})" }
    assert_equal [[7, value]], Fiber.new { rows_of(path, where:) }.resume
  end

  def test_a_stopped_task_leaves_no_file
    in_reactor do |task|
      started = Queue.new
      rows = (0..).lazy.map { |id| event(id % 100).tap { started << id if id == 20_000 } }
      writing = task.async { Parquet.write_rows(rows, schema: EVENTS, write_to: path) }
      started.pop
      writing.stop
      writing.wait
    end
    assert_empty Dir.children(@folder)
  end

  def test_calls_of_abandoned_fibers_end_and_touch_no_stack
    ruby("load #{File.join(__dir__, "abandon_fibers.rb").inspect}", events_path, path("out"))
    assert_empty Dir.children(path("out")).grep_v(/\A\d.parquet\z/) # A short write may have ended.
  end
end
