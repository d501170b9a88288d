"""The other libraries, as readers and as writers of small pages and row groups."""

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def one_thread_of_datafusion():
    config = datafusion.SessionConfig().with_target_partitions(1)
    config.set("datafusion.execution.parquet.data_page_row_count_limit", "16")
    config.set("datafusion.execution.parquet.write_batch_size", "16")
    config.set("datafusion.execution.parquet.bloom_filter_on_write", "true")
    config.set("datafusion.execution.parquet.bloom_filter_ndv", "500")
    return datafusion.SessionContext(config)


def read_with_datafusion(path):
    return one_thread_of_datafusion().read_parquet(str(path), skip_metadata=False).to_arrow_table()


def write_with_datafusion(table, path):
    context = one_thread_of_datafusion()
    context.from_arrow(table, "t")
    context.sql(f"copy t to '{path}' stored as parquet").collect()


def write_with_duckdb(table, path, options=""):
    duckdb.from_arrow(table).query("t", f"copy t to '{path}' (format parquet {options})")


def write_with_polars(table, path):
    pl.from_arrow(table).write_parquet(path, row_group_size=90, data_page_size=100)


READERS = {
    "pyarrow": lambda path: pq.ParquetFile(path).read(),
    "duckdb": lambda path: pa.table(duckdb.read_parquet(str(path))),
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
    "datafusion": read_with_datafusion,
}

WRITERS = {
    "pyarrow": pq.write_table,
    "pyarrow v2": lambda table, path: pq.write_table(table, path, data_page_version="2.0"),
    "duckdb": write_with_duckdb,
    "duckdb v2": lambda table, path: write_with_duckdb(table, path, ", parquet_version v2"),
    "polars": write_with_polars,
    "datafusion": write_with_datafusion,
}


def lacks(peer, kind):
    """Whether the peer has no type that holds these values as they are."""
    if kind.num_fields:
        return any(lacks(peer, kind.field(index).type) for index in range(kind.num_fields))
    if peer.startswith("duckdb"):
        inexact = (pa.float16(), pa.time64("ns"), pa.timestamp("ns", "UTC"))
        return pa.types.is_duration(kind) or pa.types.is_decimal256(kind) or kind in inexact
    return peer == "polars" and pa.types.is_decimal256(kind)
