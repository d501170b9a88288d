"""Why floats are not written in IEEE 754's total order. When the last test fails, they can be."""

import duckdb
import marquet
import polars as pl
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.peers import one_thread_of_datafusion

TYPE_ORDER, TOTAL_ORDER = {1: {}}, {2: {}}


def find_with_datafusion(path):
    context = one_thread_of_datafusion()
    context.register_parquet("t", str(path))
    return context.sql("select x from t where x = 1.5").to_arrow_table()


FINDERS = {
    "marquet": lambda path: marquet.read(path, where="x = 1.5").to_pylist(),
    "pyarrow": lambda path: pq.read_table(path, filters=[("x", "==", 1.5)]),
    "duckdb": lambda path: duckdb.read_parquet(str(path)).filter("x = 1.5").fetchall(),
    "polars": lambda path: pl.scan_parquet(path).filter(pl.col("x") == 1.5).collect(),
    "datafusion": find_with_datafusion,
}


@pytest.fixture
def readers_that_do_not_prune(tmp_path):
    """A reader that goes by the bounds misses a row once they are made to leave it out."""

    def finders(path, order, bounds):
        marquet.write({"x": [1.5, 2.5]}, path)
        with craft.Editor(path) as file:
            file.footer[7] = [order]
            file.metadata()[12].update(bounds)
        return [name for name, find in FINDERS.items() if len(find(path)) == 1]

    def run(order):
        assert finders(tmp_path / "true.parquet", order, {}) == list(FINDERS)
        elsewhere = {6: craft.plain("d", 8), 5: craft.plain("d", 9)}
        return finders(tmp_path / "false.parquet", order, elsewhere)

    return run


def test_every_reader_prunes_by_the_order_that_is_written(path, readers_that_do_not_prune):
    marquet.write({"x": [1.5]}, path)
    assert craft.Editor(path).footer[7] == [TYPE_ORDER]
    assert readers_that_do_not_prune(TYPE_ORDER) == []


def test_pyarrow_does_not_prune_by_the_total_order(readers_that_do_not_prune):
    assert readers_that_do_not_prune(TOTAL_ORDER) == ["pyarrow"]
