"""Selection and pruning on files that others laid out."""

import random

import duckdb
import marquet
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

ROWS = 60_000


@pytest.fixture(scope="module")
def table():
    draw = random.Random(5)

    def maybe(value):
        return None if draw.random() < 0.1 else value

    return pa.table(
        {
            "id": range(ROWS),
            "bucket": [maybe(draw.randrange(1000)) for _ in range(ROWS)],
            "text": [
                maybe(f"{draw.getrandbits(200):x}"[: draw.randrange(50)]) for _ in range(ROWS)
            ],
            "flag": [maybe(draw.random() < 0.5) for _ in range(ROWS)],
            "user": [maybe({"age": maybe(row % 90), "name": f"n{row % 7}"}) for row in range(ROWS)],
            "tags": [
                maybe([maybe({"k": row, "v": ["x"] * (row % 3)}) for _ in range(draw.randrange(4))])
                for row in range(ROWS)
            ],
        }
    )


def write_with_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(str(path), row_group_size=25_000)


SMALL_PAGES = {"data_page_size": 3000, "write_batch_size": 70, "dictionary_pagesize_limit": 20_000}
WRITERS = {
    "indexed": lambda table, path: pq.write_table(
        table, path, write_page_index=True, **SMALL_PAGES
    ),
    "unindexed": lambda table, path: pq.write_table(table, path, **SMALL_PAGES),
    "v2": lambda table, path: pq.write_table(
        table, path, data_page_version="2.0", row_group_size=7000, **SMALL_PAGES
    ),
    "no statistics": lambda table, path: pq.write_table(table, path, write_statistics=False),
    "duckdb": write_with_duckdb,
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path, row_group_size=25_000),
    "marquet": lambda table, path: marquet.write(table, path, keys=["id"]),
}

FILTERS = {
    "bucket < 500": pc.field("bucket") < 500,
    "bucket < 8": pc.field("bucket") < 8,
    "bucket < 900 and flag and user.age > 3": (
        (pc.field("bucket") < 900) & pc.field("flag") & (pc.field("user", "age") > 3)
    ),
    "id between 20000 and 41000 or user is null": (
        ((pc.field("id") >= 20000) & (pc.field("id") <= 41000)) | pc.field("user").is_null()
    ),
    "tags is not null and id >= 59990": pc.field("tags").is_valid() & (pc.field("id") >= 59990),
}


@pytest.mark.parametrize("read_ahead_bytes", [200_000, 256 << 20])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_filtered_read_equals_a_full_read_filtered(table, tmp_path, writer, read_ahead_bytes):
    path = tmp_path / "file.parquet"
    WRITERS[writer](table, path)
    file = marquet.open(path)

    def read(**options):
        result = pa.table(file.read(read_ahead_bytes=read_ahead_bytes, **options))
        result.validate(full=True)
        return result.cast(table.schema)

    assert read() == table
    for where, expression in FILTERS.items():
        expected = table.filter(expression)
        assert read(where=where) == expected, where
        assert read(where=where, limit=333) == expected.slice(0, 333), where
        assert file.read(where=where).count() == expected.num_rows, where

    rows = random.Random(1).choices(range(ROWS), k=500)
    assert pa.table(file.take(rows, read_ahead_bytes=read_ahead_bytes)).cast(
        table.schema
    ) == table.take(rows)


def test_a_dictionary_is_fetched_only_for_the_pages_that_use_it(tmp_path):
    path = tmp_path / "file.parquet"
    table = pa.table({"text": [f"{row:020}" for row in range(20_000)]})
    pq.write_table(table, path, write_page_index=True, **SMALL_PAGES)

    def pages_read(row):
        scan = marquet.open(path).take([row])
        assert pa.table(scan) == table.slice(row, 1)
        return scan.stats["pages_read"]

    assert (pages_read(0), pages_read(19_999)) == (2, 1)


def test_a_structs_field_is_read_without_its_siblings(table, tmp_path):
    path = tmp_path / "file.parquet"
    pq.write_table(table, path, use_dictionary=False, max_rows_per_page=ROWS)
    scan = marquet.open(path).read(columns=["user.name"])
    assert pa.table(scan)["user.name"] == pc.struct_field(table["user"], "name")
    assert scan.stats["pages_read"] == 1
