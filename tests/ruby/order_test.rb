# frozen_string_literal: true

class OrderTest < TestCase
  def setup
    super
    @path = File.join(@folder, "logs.parquet")
    rows = Array.new(10) { |id| [id, id / 4, ["t#{id % 2}"], %({"n": #{id}, "at": [1.5, null]})] }
    schema = Parquet::Schema.define do
      field :id, :int64
      field :day, :int32
      field :tags, :list, item: :string
      field :doc, :string
    end
    Parquet.write_rows(rows, schema:, write_to: @path)
  end

  def test_pages_follow_one_another
    reader = Parquet.open(@path)
    query = { where: ["? = ANY(tags)", "t1"], order_by: { day: :desc }, limit: 2 }
    pages = [reader.page(**query)]
    pages << reader.page(**query, after: pages.last.cursor) while pages.last.cursor

    assert_equal([[9, 5], [7, 1], [3], []], pages.map { |page| page.rows.map { _1["id"] } })
  end

  def test_any_read_takes_an_order
    rows = Parquet.each_row(@path, columns: [:id], order_by: [:day, "id desc"], limit: 3)

    assert_equal([3, 2, 1], rows.map { _1["id"] })
    assert_equal [3, 2, 1], ids_of(@path, order_by: [:day, { id: "DESC NULLS FIRST" }], limit: 3)
    assert_fails(/:asc or :desc/, ArgumentError) { ids_of(@path, order_by: { id: :down }) }
  end

  def test_a_path_gives_json_or_values
    query = { columns: ["doc['n']", "doc['at']"], where: "doc['n'] = 7", result_type: :array }

    assert_equal [["7", "[1.5,null]"]], Parquet.each_row(@path, **query).to_a
    assert_equal [[7, [1.5, nil]]], Parquet.each_row(@path, **query, variants: :values).to_a
  end

  def test_a_variant_gives_values
    folder = ENV.fetch("MARQUET_TEST_DATA") { skip "MARQUET_TEST_DATA names no folder of data" }
    path = File.join(folder, "parquet-testing-variant/shredded_variant/case-134.parquet")

    assert_equal [{ "a" => nil, "b" => "iceberg", "d" => Date.new(2024, 1, 30) }],
                 Parquet.each_row(path, variants: :values).map { _1["var"] }
  end
end
