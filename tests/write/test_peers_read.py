"""Other implementations read what the writer wrote, value for value."""

import datetime
import decimal
import io
import random

import duckdb
import marquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 3000


def decimals(precision):
    def make(n):
        return decimal.Decimal(f"{(n * 7919 - 10**6) * 10 ** (precision - 9)}e-2")

    return make


def integers(bits, signed):
    # Both ends of the range, so that deltas wrap.
    low = -(2 ** (bits - 1)) if signed else 0
    return lambda n: low + (n if n % 97 else -1 - n) % 2**bits


FLAT = {
    pa.bool_(): lambda n: n % 3 == 0,
    **{getattr(pa, f"int{bits}")(): integers(bits, True) for bits in (8, 16, 32, 64)},
    **{getattr(pa, f"uint{bits}")(): integers(bits, False) for bits in (8, 16, 32, 64)},
    pa.float32(): lambda n: n / 4 - 9,
    pa.float64(): lambda n: float("inf") if n == 5 else n / 3,
    **{pa.decimal128(digits, 2): decimals(digits) for digits in (9, 18, 19, 38)},
    pa.date32(): lambda n: n - 1000,
    pa.time64("us"): lambda n: n * 1001,
    pa.timestamp("ms"): lambda n: n * 10**7 - 10**9,
    pa.timestamp("us"): lambda n: n * 10**9,
    pa.string(): lambda n: f"é/{'x' * (n % 40)}/{n}" if n else "",
    pa.binary(): lambda n: b"\xff" * (n % 3) + n.to_bytes(3),
}

# Types that the other readers give back as something else.
ARROW_ONLY = {
    pa.null(): lambda n: None,
    pa.float16(): lambda n: np.float16(n % 500 - 9),
    pa.decimal256(76, 2): decimals(76),
    pa.time32("ms"): lambda n: n,
    pa.time64("ns"): lambda n: n * 1001,
    pa.timestamp("ns", "Europe/Paris"): lambda n: n * 10**12,
    pa.duration("s"): lambda n: datetime.timedelta(seconds=n - 9),
    pa.binary(3): lambda n: n.to_bytes(3),
    pa.uuid(): lambda n: (n * 10**30).to_bytes(16),
    pa.json_(): lambda n: f'{{"n": {n}}}',
    pa.large_string(): str,
    pa.string_view(): lambda n: f"a view of over twelve bytes {n}",
    pa.list_(pa.int32(), 2): lambda n: [n, -n],
}


def table_of(makers, shape):
    chance = random.Random(1)
    numbers = {
        "repeating": [chance.randrange(20) for _ in range(ROWS)],
        "rising": list(range(ROWS)),
        "sparse": [None if n < 700 or chance.random() < 0.3 else n for n in range(ROWS)],
        "null": [None] * ROWS,
    }[shape]
    columns = [
        pa.array([None if n is None else make(n) for n in numbers], kind)
        for kind, make in makers.items()
    ]
    return pa.table(columns, names=[f"c{index}" for index in range(len(columns))])


def assert_duckdb_reads(path, table):
    """DuckDB has types of its own, so it is compared with what it makes of pyarrow's file."""
    reference = path.with_name("reference.parquet")
    pq.write_table(table, reference)
    ours, theirs = (duckdb.read_parquet(str(file)).to_arrow_table() for file in (path, reference))
    assert ours.equals(theirs)


def assert_all_read(path, table):
    assert pq.read_table(path, page_checksum_verification=True).equals(table)
    assert pl.read_parquet(path).equals(pl.from_arrow(table))
    assert_duckdb_reads(path, table)


@pytest.mark.parametrize("shape", ["repeating", "rising", "sparse", "null"])
def test_every_flat_type(tmp_path, shape):
    path = tmp_path / "flat.parquet"
    for options in ({}, {"page_rows": 500, "dictionary_bytes": 60, "row_group_rows": 2000}):
        table = table_of(FLAT, shape)
        marquet.write(table, path, **options)
        assert_all_read(path, table)
        table = table_of(ARROW_ONLY, shape)
        marquet.write(table, path, **options)
        assert pq.read_table(path).equals(table)


def test_a_chunk_that_starts_with_slices_of_nulls(tmp_path):
    values = [None] * 9000 + list(range(9000))
    table = pa.table({"distinct": values, "few": [value and value % 7 for value in values]})
    marquet.write(table, tmp_path / "late.parquet", memory_bytes="1MiB")
    assert_all_read(tmp_path / "late.parquet", table)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_every_codec(tmp_path, codec):
    table = table_of(FLAT, "sparse")
    marquet.write(table, tmp_path / "codec.parquet", compression=codec, page_rows=600)
    assert_all_read(tmp_path / "codec.parquet", table)


@pytest.mark.parametrize(
    ("encoding", "kinds"),
    [
        ("PLAIN", [pa.bool_(), pa.int32(), pa.string()]),
        ("RLE", [pa.bool_()]),
        ("RLE_DICTIONARY", [pa.uint64(), pa.float32(), pa.decimal128(38, 2)]),
        ("DELTA_BINARY_PACKED", [pa.int8(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64()]),
        ("DELTA_LENGTH_BYTE_ARRAY", [pa.string(), pa.binary()]),
        ("DELTA_BYTE_ARRAY", [pa.string(), pa.binary()]),
        ("BYTE_STREAM_SPLIT", [pa.float32(), pa.float64()]),
    ],
)
def test_an_encoding_that_a_column_names(tmp_path, encoding, kinds):
    path = tmp_path / "encoded.parquet"
    table = table_of({kind: FLAT[kind] for kind in kinds}, "sparse")
    options = {f"column_encoding.{name}": encoding for name in table.column_names}
    group = marquet.write(table, path, page_rows=600, **options).row_groups[0]
    assert all(encoding in chunk.encodings for chunk in group.columns)
    assert_all_read(path, table)


def random_type(chance, depth):
    kind = chance.choice(["list", "list", "struct", "map", "leaf"]) if depth else "leaf"
    if kind == "leaf":
        return chance.choice([pa.bool_(), pa.int32(), pa.float64(), pa.string()])
    fields = [
        pa.field(name, random_type(chance, depth - 1), nullable=chance.random() < 0.7)
        for name in {"list": ["element"], "struct": ["a", "b"], "map": ["value"]}[kind]
    ]
    if kind == "struct":
        return pa.struct(fields)
    return pa.list_(fields[0]) if kind == "list" else pa.map_(pa.string(), fields[0])


def random_value(chance, field):
    kind = field.type
    if field.nullable and chance.random() < 0.2:
        return None
    if pa.types.is_struct(kind):
        return {child.name: random_value(chance, child) for child in kind}
    if pa.types.is_map(kind):
        return [
            (f"k{n}", random_value(chance, kind.item_field)) for n in range(chance.randrange(3))
        ]
    if pa.types.is_list(kind):
        return [random_value(chance, kind.value_field) for _ in range(chance.randrange(4))]
    return FLAT[kind](chance.randrange(300))


@pytest.mark.parametrize("seed", range(25))
def test_random_nesting(tmp_path, seed):
    chance = random.Random(seed)
    field = pa.field("x", random_type(chance, 4), nullable=chance.random() < 0.7)
    values = [random_value(chance, field) for _ in range(400)]
    table = pa.table([pa.array(values, field.type)], pa.schema([field])).slice(3)
    path = tmp_path / "nested.parquet"
    with marquet.Writer(path, table.schema, page_bytes=300, row_group_bytes=6000) as writer:
        for batch in table.to_batches(chance.choice([1, 50, 1000])):
            writer.write(batch)
    assert pq.read_table(path)["x"].to_pylist() == values[3:]
    assert_duckdb_reads(path, table)
    assert pl.read_parquet(path).to_dicts() == pl.from_arrow(table).to_dicts()


def test_pyarrow_can_read_as_a_dictionary_whatever_might_be_wanted_as_one():
    names = pa.array([f"name {n}" for n in range(5002)])
    table = pa.table(
        {
            "typed": names.dictionary_encode(),
            "in_runs": names.take(np.arange(5002) // 5),
            "few": names.take(np.arange(5002) % 100),
        }
    )
    out = io.BytesIO()
    marquet.write(table, out, dictionary_bytes=400, row_group_rows=5000)
    read = pq.read_table(out, read_dictionary=table.column_names)
    assert read.to_pydict() == table.to_pydict()


@pytest.mark.parametrize("options", [{}, {"row_group_rows": 3}, {"sort_by": ["n desc"]}])
@pytest.mark.parametrize("batch_rows", [1, 100])
def test_an_ordered_categorical_keeps_its_order_and_its_unused_entries(options, batch_rows):
    sizes = pd.CategoricalDtype(["small", "unused", "medium", "large"], ordered=True)
    values = pd.Series(["large", None, "small", "medium", "large"], dtype=sizes)
    frame = pd.DataFrame({"size": values, "n": [5, 4, 3, 2, 1]})
    table, out = pa.Table.from_pandas(frame), io.BytesIO()
    with marquet.Writer(out, table.schema, **options) as writer:
        for batch in table.to_batches(batch_rows):
            writer.write(batch)
    pd.testing.assert_frame_equal(pd.read_parquet(out), frame)
