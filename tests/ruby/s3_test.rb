# frozen_string_literal: true

require_relative "../../examples/ruby/lookups"

class S3Test < TestCase
  TAIL_BYTES = 64 << 10

  def setup
    super
    @bucket, @storage = minio
    @url = "s3://#{@bucket}/#{name}"
    require_relative "../../examples/ruby/s3_source"
  rescue LoadError => e
    not_tested e.message
  end

  def client = @client ||= Aws::S3::Client.new(**@storage, force_path_style: true)

  # The events file on S3, and a list that gets each range that is fetched from it.
  def recorded_source
    client.put_object(bucket: @bucket, key: name, body: TestCase.events_file)
    ranges = []
    client.define_singleton_method(:get_object) do |request|
      super(request).tap do |reply|
        first, last = reply.content_range.scan(/\d+/).map(&:to_i)
        ranges << (first..last)
      end
    end
    [S3Source.new(client, bucket: @bucket, key: name), ranges]
  end

  def assert_only_the_tail_and_two_columns(ranges, ordinal)
    id, output = Parquet.metadata(events_source)["row_groups"][ordinal]["columns"]
    size = TestCase.events_file.bytesize
    assert_equal [(size - TAIL_BYTES)..(size - 1),
                  id["file_offset"]..(output["file_offset"] + output["total_compressed_size"] - 1)],
                 ranges
    assert_operator ranges.sum(&:size), :<, TAIL_BYTES + 8000
  end

  def test_a_lookup_in_a_known_row_group_fetches_the_tail_and_its_columns
    source, ranges = recorded_source
    assert_equal({ "id" => 3456, "output" => "output 3456" }, Lookups.in_row_group(source, 3, 3456))
    assert_only_the_tail_and_two_columns(ranges, 3)
  end

  def test_a_lookup_by_statistics_fetches_the_tail_and_the_candidates_columns
    source, ranges = recorded_source
    assert_equal({ "id" => 7000, "output" => "output 7000" }, Lookups.by_statistics(source, 7000))
    assert_only_the_tail_and_two_columns(ranges, 7)
  end

  def test_a_url_is_written_and_read_with_credentials_from_ruby
    keys = @storage.slice(:access_key_id, :secret_access_key)
    from = ->(credentials) { { **@storage.except(*keys.keys), credentials: } }
    Parquet.write_rows([event(1), event(2)], schema: EVENTS, write_to: @url, keys: ["id"],
                                             storage: from.call(-> { keys }))
    storage = from.call(Aws::Credentials.new(*keys.values))
    assert_equal [event(2)], rows_of(@url, storage:, where: ["id = ?", 2])
    assert_raises(KeyError) { rows_of(@url, storage: from.call(-> { raise KeyError })) }
    error = assert_raises(Parquet::Error) do
      rows_of(@url, storage: @storage.merge(secret_access_key: "wrong"))
    end
    assert_equal :permission_denied, error.kind
  end

  def test_a_child_reads_afresh_and_leaves_its_parents_upload_alone
    client.put_object(bucket: @bucket, key: name, body: TestCase.events_file)
    file = Parquet.open(@url, storage: @storage)
    random = Random.new(1)
    Parquet::FileWriter.open(schema: EVENTS, write_to: @url, compression: "none",
                             storage: { **@storage, part_bytes: 5 << 20 }) do |writer|
      writer.write_rows(Array.new(12) { [1, "", random.bytes(1 << 20)] }).flush_row_group
      assert_equal([event(9)], in_child { file.take([9], result_type: :array) })
      assert_equal [event(8)], file.take([8], result_type: :array)
    end
    assert_equal [1] * 12, ids_of(@url, storage: @storage)
  end

  def test_an_appenders_own_thread_has_the_credentials_that_ruby_gave_last
    keys = @storage.slice(:access_key_id, :secret_access_key)
    asked = 0
    credentials = -> { { **keys, expires: Time.now + 1 }.tap { asked += 1 } }
    storage = { **@storage.except(*keys.keys), credentials: }
    catalog = Parquet::Iceberg::Catalog.new(@url, storage:)
    table = catalog.create_table("db.events", schema: EVENTS)
    table.appender(max_delay: 0) do |out|
      before = asked
      2.times { |id| out.wait(out.write([event(id)])) }
      assert_operator asked, :>, before
    end
    assert_equal [event(0), event(1)], table.each_row(result_type: :array).to_a
  end

  def test_a_cache_on_disk_serves_another_process
    client.put_object(bucket: @bucket, key: name, body: TestCase.events_file)
    first, second = Array.new(2) do
      in_child do
        cache = Parquet::Cache.new(directory: Pathname(path("cache")), disk_bytes: "64MiB")
        file = Parquet.open(@url, storage: @storage, cache:)
        stats = {}
        [file.each_row(where: { id: 77 }, stats:).map(&:values), stats["requests"], cache.stats]
      end
    end
    assert_equal [[event(77)], true], [first[0], first[1].positive?]
    assert_equal [[event(77)], 0, true], [*second[0, 2], second[2]["disk_hits"].positive?]
  end

  def test_metrics_add_up_the_reads_and_outlast_a_refresh
    client.put_object(bucket: @bucket, key: name, body: TestCase.events_file)
    file = Parquet.open(@url, storage: @storage)
    opening = file.metrics["requests"]
    reads = [1, 5000].sum { |id| {}.tap { file.take([id], stats: _1) }["requests"] }
    assert_equal opening + reads, file.metrics["requests"]
    requests, times = file.refresh.metrics.values_at("requests", "request_seconds")
    assert_operator requests, :>, opening + reads
    assert_equal [requests] * 2, [times["count"], times["buckets"][Float::INFINITY]]
  end

  def test_a_reader_follows_an_object_with_credentials_from_ruby
    keys = @storage.slice(:access_key_id, :secret_access_key)
    storage = { **@storage.except(*keys.keys), credentials: -> { { **keys, expires: Time.now } } }
    Parquet.write_rows([{ id: 1 }], write_to: @url, storage:)
    file = Parquet.open(@url, storage:, revalidate: 0.02)
    Parquet.write_rows([{ id: 2, new: true }, { id: 3 }], write_to: @url, storage:)
    eventually { file.count == 2 }
    assert_equal [%w[id new], 2], [file.schema.keys, file.metadata["num_rows"]]
  end
end
