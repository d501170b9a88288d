# frozen_string_literal: true

class WhereTest < TestCase
  SCHEMA = { id: :int64, "odd \"name?" => :string, user: "struct<name: string, age: int32>",
             attrs: "map<string, string>", doc: :json }.freeze
  ROWS = [[1, "a", { name: "ann", age: 30 }, { "k" => "v" }, { a: { b: 7 } }],
          [2, "it's :id", { name: "bob", age: 40 }, {}, {}], [3, nil, nil, nil, nil]].freeze
  TEXT = SCHEMA.keys[1]

  def setup
    super
    Parquet.write_rows(ROWS, schema: SCHEMA, write_to: path)
  end

  def test_a_hash_means_what_it_does_to_active_record
    { {} => [1, 2, 3], { id: 2 } => [2], { "id" => "2" } => [2], { id: [1, 3] } => [1, 3],
      { id: [] } => [], { id: Set[2] } => [2], { id: 2.. } => [2, 3], { id: ...2 } => [1],
      { id: 1...3 } => [1, 2], { id: 3..1 } => [], { id: -Float::INFINITY..2 } => [1, 2],
      { id: [..1, 3] } => [1, 3], { id: 1..(10**15), TEXT => :a } => [1], { TEXT => nil } => [3],
      { TEXT => ["a", nil] } => [1, 3], { TEXT => "' OR true --" } => [],
      { id: 1, TEXT => [nil, "b"] } => [] }.each do |where, ids|
      assert_equal ids, ids_of(path, where:), where.inspect
    end
    assert_fails(/no column "di"/) { ids_of(path, where: { di: 1 }) }
  end

  def test_a_hash_reaches_into_structs_maps_and_json
    { { "user.name" => "bob" } => [2], { user: { name: %w[ann bob], age: 35..45 } } => [2],
      { user: nil } => [3], { user: {} } => [], { attrs: { k: ["v", nil] } } => [1, 2, 3],
      { doc: { a: { b: 7 } } } => [1] }.each do |where, ids|
      assert_equal ids, ids_of(path, where:), where.inspect
    end
  end

  def test_a_hash_fetches_what_its_text_does
    costs = [{ id: 4321 }, "id = 4321"].map do |where|
      events_source.tap { assert_equal [4321], ids_of(_1, where:) }.ranges
    end
    assert_equal(*costs)
  end

  def test_named_parameters_stand_outside_quotes_only
    assert_equal [1, 3], ids_of(path, where: ["id IN (:ids) OR id = :id AND id = :id",
                                              { ids: [1], "id" => 3, unused: 0 }])
    assert_equal [2], ids_of(path, where: [%(`#{TEXT}` = 'it''s :id' AND id > :id), { id: 0 }])
    assert_fails(/no value for :b/, ArgumentError) { ids_of(path, where: ["id = :b", { a: 1 }]) }
  end

  def test_a_time_is_found_by_the_time_that_was_written
    [2024, 1960].each do |year|
      time = Time.new(year, 5, 1, 23, 30, Rational("15.123456789"), "-05:00")
      types = %w[timestamp_second timestamp_millis timestamp_micros timestamp_nanos date32
                 time_millis]
      rows = [-86_401, 0, 86_401].map.with_index { |shift, id| [id, *[time + shift] * types.size] }
      Parquet.write_rows(rows, schema: { id: :int8, **types.to_h { [_1, _1] } }, write_to: path)
      types.product([time, [time], time..time]).each do |type, value|
        assert_equal [1], ids_of(path, where: { type => value }), type
      end
      assert_equal [0], ids_of(path, where: { timestamp_millis: ...time })
      assert_equal [1, 2], ids_of(path, where: { timestamp_nanos: time..(Time.utc(9999) - 1e-9) })
      assert_empty ids_of(path, where: { timestamp_nanos: time.floor(3) })
      assert_empty ids_of(path, where: ["timestamp_millis = ?", time])
    end
  end

  def test_seconds_count_only_if_every_file_has_them
    time = Time.at(Rational("100.5"))
    { "a" => :timestamp_second, "b" => :timestamp_millis }.each_with_index do |(name, at), id|
      Parquet.write_rows([[id, time]], schema: { id: :int8, at: },
                                       write_to: path("mixed/#{name}.parquet"))
    end
    assert_equal [1], ids_of(path("mixed"), where: { at: time })
  end
end
