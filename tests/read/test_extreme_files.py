"""Files whose footers mislead, or whose rows are far larger than their pages."""

import random

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft

BUDGET = 4 << 20


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.parquet"


def sizes(scan):
    """The rows in all, and the bytes of the largest batch."""
    batches = [(batch.num_rows, batch.nbytes) for batch in pa.RecordBatchReader.from_stream(scan)]
    return sum(rows for rows, _ in batches), max(size for _, size in batches)


def test_columns_of_two_types_at_one_offset_do_not_share_a_dictionary(path):
    pq.write_table(pa.table({"wide": [7, 8, 7], "narrow": pa.array([1, 2, 1], "int32")}), path)
    with craft.Editor(path) as edited:
        edited.chunk(1)[3] = {**edited.metadata(0), 1: craft.INT32, 12: None}
    alone = marquet.open(path).take([1], columns=["narrow"]).to_pydict()

    file = marquet.open(path)
    assert file.take([1], columns=["wide"]).to_pydict() == {"wide": [8]}
    assert file.take([1], columns=["narrow"]).to_pydict() == alone == {"narrow": [0]}


def test_an_offset_index_of_another_chunk_is_passed_over(path):
    table = pa.table({"a": range(100), "b": range(100, 200)})
    pq.write_table(table, path, write_page_index=True, use_dictionary=False, max_rows_per_page=10)
    with craft.Editor(path) as edited:
        edited.chunk(1).update({key: edited.chunk(0)[key] for key in (4, 5)})
    assert marquet.open(path).take([42]).to_pylist() == [{"a": 42, "b": 142}]


def test_an_indexed_page_that_starts_no_row_is_still_read(path):
    parts = [([1, 2], [0, 1]), ([3, 4], [1, 1]), ([5], [0])]
    pages = [
        craft.data_page(craft.plain("i", *items), definition=[1] * len(items), repetition=levels)
        for items, levels in parts
    ]
    field = craft.leaf("x", craft.INT32, craft.REPEATED)
    craft.build(path, [field], [craft.Chunk(pages, indexed=True)])
    assert marquet.open(path).take([0]).to_pylist() == [{"x": [1, 2, 3, 4]}]


def test_row_numbers_are_not_made_up_from_a_wrong_row_count(path):
    pq.write_table(pa.table({"a": [1, 2, 3]}), path)
    with craft.Editor(path) as edited:
        edited.footer[4][0][3] = craft.I64(1000)
    with pytest.raises(marquet.Error, match="row group 0 has 1000 rows, but only 3 values"):
        marquet.open(path).read(columns=["_row"]).to_pydict()


@pytest.mark.parametrize(
    ("options", "suffix"),
    # pyarrow leaves exact repeats out of the size that it states for prefix-coded values.
    [({}, ""), ({"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}, "{}")],
    ids=["dictionary", "prefixes"],
)
def test_a_long_text_that_is_stored_once_is_decoded_within_the_budget(path, options, suffix):
    texts = [str(number) for number in range(2000)]
    texts += ["x" * 10_000 + suffix.format(number) for number in range(2000)]
    pq.write_table(pa.table({"text": texts}), path, **options)
    rows, largest = sizes(marquet.open(path).read(read_ahead_bytes=BUDGET))
    assert rows == len(texts)
    assert largest < BUDGET


def test_columns_that_a_file_lacks_count_against_the_budget(tmp_path):
    pq.write_table(pa.table({"id": range(20_000)}), tmp_path / "a.parquet")
    pq.write_table(pa.table({f"c{at}": [at] for at in range(100)}), tmp_path / "b.parquet")
    rows, largest = sizes(marquet.open(tmp_path).read(read_ahead_bytes=BUDGET))
    assert rows == 20_001
    assert largest < BUDGET


def test_files_may_order_their_columns_in_any_way(tmp_path):
    draw = random.Random(2)
    names = list("abcdefg")
    rows = []
    for number in range(12):
        row = {name: f"{name}{number}" for name in draw.sample(names, draw.randint(1, 7))}
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"{number:02}.parquet")
        rows.append(dict.fromkeys(names) | row)
    assert marquet.open(tmp_path).read().to_pylist() == rows


def test_rows_taken_out_of_order_come_in_batches_within_the_budget(path):
    table = pa.table({"text": [f"{row:010000}" for row in range(300)]})
    pq.write_table(table, path, row_group_size=70)
    rows = random.Random(3).choices(range(300), k=1000)
    scan = marquet.open(path).take(rows, read_ahead_bytes=BUDGET)
    assert pa.table(scan) == table.take(rows)
    assert sizes(scan)[1] < BUDGET


def test_more_columns_of_one_page_do_not_cut_it_into_more_pieces(path):
    """Each piece skips over the values before it, so their number multiplies the cost."""
    texts = pa.array(range(100_000)).cast("string")
    table = pa.table({f"c{at}": texts for at in range(16)})
    pq.write_table(table, path, use_dictionary=False, max_rows_per_page=len(texts))
    batches = list(
        pa.RecordBatchReader.from_stream(marquet.open(path).read(read_ahead_bytes=BUDGET))
    )
    assert pa.Table.from_batches(batches) == table
    assert len(batches) <= 8


def test_many_columns_are_found_by_name_as_a_few_are(path):
    names = [f"c{at}" for at in range(200)]
    columns = [[at] for at in range(200)] + [["second"], [{"x": 1}]]
    pq.write_table(pa.table(columns, names=[*names, "c7", "s"]), path)
    wanted = ["s.x", "_row", *reversed(names)]
    expected = {"s.x": 1, "_row": 0} | {name: at for at, name in enumerate(names)}
    assert marquet.read(path, columns=["c7"]).to_pylist() == [{"c7": 7}]
    assert marquet.read(path, columns=wanted).to_pylist() == [expected]
