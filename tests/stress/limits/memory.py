"""Each default budget holds, on data several times its size."""

import time

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .cap import MIB, measured

BUDGET = 256 * MIB
BESIDES = 48 * MIB  # Code, stacks, the batch in the caller's hands, and what malloc keeps.

BATCHES = 96
BATCH_ROWS = 8192
ROWS = BATCHES * BATCH_ROWS


@pytest.fixture(scope="module")
def batch():
    """8 MiB that no codec can shrink."""
    draw = np.random.default_rng(1)
    blobs = [draw.bytes(1000) for _ in range(BATCH_ROWS)]
    return pa.record_batch({"key": draw.permutation(BATCH_ROWS), "blob": blobs})


@pytest.fixture(scope="module")
def stored(tmp_path_factory, batch):
    """One row group, so that nothing but the budget holds a scan back."""
    path = tmp_path_factory.mktemp("memory") / "large.parquet"
    options = {"compression": "none", "use_dictionary": False, "write_page_index": True}
    pq.write_table(pa.Table.from_batches([batch] * BATCHES), path, row_group_size=ROWS, **options)
    yield path
    path.unlink()


def read_slowly(scan):
    rows = 0
    for batch in scan:
        time.sleep(0 if rows else 1)
        rows += batch.num_rows
    return rows


def test_a_scan(stored):
    outcome = measured(lambda: read_slowly(marquet.read(stored)))
    assert outcome.value == ROWS
    assert outcome.peak < BUDGET + BESIDES


def test_a_cache(stored):
    def read():
        file = marquet.open(stored, cache=marquet.Cache())
        return read_slowly(file.read(read_ahead_bytes=16 * MIB))

    outcome = measured(read)
    assert outcome.value == ROWS
    assert BUDGET / 2 < outcome.peak < BUDGET + 16 * MIB + BESIDES


def test_the_dictionaries_that_a_handle_keeps(path, batch):
    groups, rows = 400, 800
    with pq.ParquetWriter(path, batch.schema, compression="none", write_page_index=True) as writer:
        for _ in range(groups):
            writer.write(batch.slice(0, rows))

    def take_from_each_group():
        file = marquet.open(path)
        return {file.take([group * rows]).to_pylist()[0]["blob"] for group in range(groups)}

    outcome = measured(take_from_each_group)
    assert outcome.value == {batch["blob"][0].as_py()}
    assert outcome.peak < 64 * MIB + BESIDES


@pytest.mark.parametrize(
    "options",
    [{}, {"sort_by": "key"}, {"row_group_rows": ROWS}],
    ids=["plain", "sorted", "one group"],
)
def test_a_writer(path, batch, options):
    def write():
        with marquet.Writer(path, batch.schema, **options) as writer:
            for _ in range(BATCHES):
                writer.write(batch)

    assert measured(write, seconds=20).peak < BUDGET + BESIDES
    assert pq.read_metadata(path).num_rows == ROWS


def test_a_writer_of_very_many_columns(path):
    columns, groups, footer_bytes_a_chunk = 50_000, 2, 500
    values = np.random.default_rng(1).random((columns, 100 * groups))
    table = pa.table({f"c{at}": column for at, column in enumerate(values)})

    def write():
        with marquet.Writer(path, table.schema, row_group_rows=100) as writer:
            writer.write(table)

    footer = columns * groups * footer_bytes_a_chunk
    assert measured(write, seconds=20).peak < BUDGET + footer + BESIDES
    assert pq.read_table(path, columns=["c49999"]) == table.select(["c49999"])


def test_an_append_to_many_partitions(tmp_path, batch):
    def append():
        catalog = marquet.iceberg.Catalog(f"sqlite:///{tmp_path}/catalog.db")
        table = catalog.create_table("db.t", batch.schema, partition_by="bucket(50, key)")
        table.append(pa.Table.from_batches([batch] * BATCHES))
        return table.num_rows

    outcome = measured(append, seconds=20)
    assert outcome.value == ROWS
    assert outcome.peak < BUDGET + BESIDES
