"""Other libraries read what we write, and we read what they write, type by type."""

import uuid
from random import Random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import draws
from interop.peers import READERS, WRITERS, lacks, write_with_duckdb
from interop.tables import assert_same, assert_same_values, column, read, values, write

POINT = pa.struct([("x", pa.float64()), ("tags", pa.list_(pa.string()))])
TYPES = [
    *dict.fromkeys(draws.LEAVES),
    pa.list_(pa.list_(pa.int32())),
    pa.list_(POINT),
    POINT,
    pa.map_(pa.string(), pa.int64()),
]
CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]


def sample(kind, count=300):
    """Varied values with nulls, beside the same with none where the type allows that."""
    random = Random(str(kind))
    field = pa.field("x", kind)
    drawn = [value for _ in range(count // 10) for value in draws.draw_values(random, field, 10)]
    full = random.choices([value for value in drawn if value is not None] or [None], k=count)
    schema = pa.schema([field, pa.field("y", kind, nullable=kind == pa.null())])
    return pa.table([pa.array(drawn, kind), pa.array(full, kind)], schema=schema)


def pairs(peers):
    return [
        pytest.param(p, kind, id=f"{p}-{kind}")
        for p in peers
        for kind in TYPES
        if not lacks(p, kind)
    ]


@pytest.mark.parametrize(("peer", "kind"), pairs(READERS))
def test_peers_read_each_type_as_we_choose_to_encode_it(peer, kind, path):
    table = sample(kind)
    assert_same(READERS[peer](write(table, path, page_rows=64)), table)


@pytest.mark.parametrize(("peer", "kind"), pairs(WRITERS))
def test_we_read_each_type_as_peers_write_it(peer, kind, path):
    table = sample(kind)
    WRITERS[peer](table, path)
    if peer.startswith("duckdb"):
        table = pq.read_table(path)  # Its dictionaries have only one of the two zeros.
    assert_same(read(path), table)
    missing = [row for row, value in enumerate(values(table["x"])) if value is None]
    assert column(path, "_row", where="x is null") == missing


ENCODED = [
    pa.bool_(),
    pa.int32(),
    pa.uint64(),
    pa.float32(),
    pa.float64(),
    pa.string(),
    pa.binary(3),
]
ENCODINGS = [(kind, encoding) for kind in ENCODED for encoding in draws.encodings_for(kind)]


def is_widely_read(kind, encoding):
    """DuckDB or Polars refuses the rest, which marquet writes only on request."""
    if encoding == "BYTE_STREAM_SPLIT":
        return pa.types.is_floating(kind)
    return encoding == "PLAIN" or not pa.types.is_fixed_size_binary(kind)


@pytest.mark.parametrize(("kind", "encoding"), ENCODINGS, ids=str)
def test_each_encoding_passes_both_ways(kind, encoding, path):
    table = sample(kind, 1500)
    encodings = dict.fromkeys(table.column_names, encoding)
    write(table, path, column_encoding=encodings, page_rows=700)
    assert encoding in pq.read_metadata(path).row_group(0).column(0).encodings
    for peer, reader in READERS.items():
        if peer == "pyarrow" or is_widely_read(kind, encoding):
            assert_same(reader(path), table)

    pq.write_table(table, path, use_dictionary=False, column_encoding=encodings)
    assert_same(read(path), table)
    assert_same(read(path, rows=range(777, 1200)), table[777:1200])


@pytest.mark.parametrize("codec", CODECS)
def test_each_codec_passes_both_ways(codec, path):
    table = sample(pa.string(), 2000)
    write(table, path, compression=codec)
    for reader in READERS.values():
        assert_same(reader(path), table)
    pq.write_table(table, path, compression=codec)
    assert_same(read(path), table)
    name = "uncompressed" if codec == "none" else codec
    write_with_duckdb(table, path, f", compression {name}")
    assert_same(read(path), table)
    pl.from_arrow(table).write_parquet(path, compression=name)
    assert_same(read(path), table)


def test_duckdbs_uuid_json_enum_and_interval_pass_both_ways(path, tmp_path):
    key = uuid.UUID(int=2**127 + 5)
    query = f"""select '{key}'::uuid as id, '{{"a": 1}}'::json as doc,
                'b'::enum('a', 'b') as choice,
                interval '14 months 3 days 1.5 seconds' as gap"""
    duckdb.sql(f"copy ({query}) to '{path}'")
    table = read(path)
    assert table.schema.types == [pa.uuid(), pa.json_(), pa.string(), pa.month_day_nano_interval()]
    assert table.to_pylist() == [
        {"id": key, "doc": '{"a": 1}', "choice": "b", "gap": (14, 3, 1_500_000_000)}
    ]
    copy = write(table, tmp_path / "copy.parquet")
    ours, theirs = duckdb.read_parquet(str(copy)), duckdb.read_parquet(str(path))
    assert (ours.types, ours.fetchall()) == (theirs.types, theirs.fetchall())


@pytest.mark.parametrize("peer", ["pyarrow", "duckdb"])
@pytest.mark.parametrize(
    "kind", [pa.int8(), pa.uint32(), pa.float32(), pa.decimal128(19, 2), pa.string()], ids=str
)
def test_peers_bloom_filters_never_lose_a_row(peer, kind, path):
    table = sample(kind).select(["x"])
    if peer == "duckdb":
        write_with_duckdb(table, path, ", dictionary_size_limit 1000")
    else:
        pq.write_table(table, path, bloom_filter_options={"x": {"ndv": 300, "fpp": 0.01}})
    every = values(pq.read_table(path)["x"])
    for key in list(dict.fromkeys(value for value in every if value is not None))[:25]:
        assert_same_values(
            column(path, where="x = ?", params=[key]), [v for v in every if v == key]
        )
