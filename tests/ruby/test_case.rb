# frozen_string_literal: true

require "fileutils"
require "json"
require "open3"
require "pathname"
require "socket"
require "stringio"
require "timeout"
require "tmpdir"

# Bytes in memory as a source, which records each range and runs a block before it replies.
class RecordingSource
  attr_reader :ranges

  def initialize(bytes, &before_reply)
    @bytes = bytes
    @before_reply = before_reply
    @ranges = []
  end

  def byte_length = @bytes.bytesize

  def read_range(offset, length)
    @ranges << (offset...(offset + length))
    @before_reply&.call(@ranges.size)
    @bytes.byteslice(offset, length)
  end
end

class TestCase < Minitest::Test
  PYTHON = ENV.fetch("PYTHON") { File.join(ROOT, ".venv", "bin", "python") }
  EVENTS = [{ "id" => "int64" }, { "output" => "string" }, { "payload" => "binary" }].freeze

  def self.events
    @events ||= Random.new(1).then do |random|
      Array.new(10_000) { |id| [id, "output #{id}", random.bytes(200)] }
    end
  end

  # Ten row groups of 1,000 rows.
  def self.events_file
    @events_file ||= StringIO.new.tap do |io|
      Parquet.write_rows(events, schema: EVENTS, write_to: io, row_group_rows: 1000, keys: ["id"])
    end.string.freeze
  end

  def self.minio
    @minio ||= JSON.parse(ENV.fetch("MARQUET_RUBY_MINIO") { start_minio }, symbolize_names: true)
  end

  def self.start_minio
    server = IO.popen([PYTHON, File.join(__dir__, "serve_minio.py")], "r+")
    owner = Process.pid
    Minitest.after_run { server.close if Process.pid == owner }
    server.readline
  end

  def setup
    @folder = Dir.mktmpdir("marquet")
  end

  def teardown = FileUtils.remove_entry(@folder)

  def path(name = "test.parquet") = File.join(@folder, name)
  def event(id) = TestCase.events.fetch(id)
  def events_source(&) = RecordingSource.new(TestCase.events_file, &)

  def events_path
    @events_path ||= path("events.parquet").tap { File.binwrite(_1, TestCase.events_file) }
  end

  def rows_of(source, **options) = Parquet.each_row(source, result_type: :array, **options).to_a
  def ids_of(source, **options) = rows_of(source, columns: ["id"], **options).flatten
  def group_sizes(source) = Parquet.metadata(source)["row_groups"].map { |group| group["num_rows"] }

  # `values` after a trip through a column of `type`.
  def round_trip(type, values)
    Parquet.write_columns([[values]], schema: [{ "c" => type }], write_to: path)
    rows_of(path).map(&:first)
  end

  def assert_fails(pattern, error_class = Parquet::Error, &block)
    assert_raises(error_class, &block).tap { |error| assert_match pattern, error.message }
  end

  def python(*arguments)
    output, status = Open3.capture2e(PYTHON, *arguments)
    assert_predicate status, :success?, output
  end

  def ruby(script, *arguments)
    options = [*$LOAD_PATH.map { |folder| "-I#{folder}" }, "-rmarquet", "-e", script]
    assert_predicate wait_for(spawn(RbConfig.ruby, *options, *arguments)), :success?
  end

  # A bucket, and the `storage:` that reaches it.
  def minio
    not_tested TestCase.minio[:missing] if TestCase.minio[:missing]
    TestCase.minio.values_at(:bucket, :storage)
  end

  # Yields a URL whose server never replies, and a queue that gets each connection to it.
  def with_stalled_url
    server = TCPServer.new("127.0.0.1", 0)
    connections = Queue.new
    acceptor = Thread.new { loop { connections << server.accept.tap(&:gets) } }
    yield "http://127.0.0.1:#{server.addr[1]}/file.parquet", connections
  ensure
    acceptor.kill.join
    server.close
  end

  def open_descriptors = Dir.children("/dev/fd").size

  def eventually
    Timeout.timeout(30) { sleep 0.01 until yield }
    pass
  end

  def not_tested(reason)
    flunk reason if ENV["CI"]
    warn "NOT TESTED: #{reason}"
    skip reason
  end

  def in_zone(name)
    before = ENV.fetch("TZ", nil)
    ENV["TZ"] = name
    yield
  ensure
    ENV["TZ"] = before
  end

  # The block's value in a forked child, which ends as a Ruby process does, freeing its objects.
  def in_child
    IO.pipe do |reader, writer|
      child = fork { writer.write(Marshal.dump(yield)) }
      writer.close
      assert_predicate wait_for(child), :success?
      Marshal.load(reader.read) # rubocop:disable Security/MarshalLoad
    end
  end

  def wait_for(child)
    Timeout.timeout(60) { Process.wait2(child).last }
  rescue Timeout::Error
    Process.kill(:KILL, child)
    raise
  end
end
