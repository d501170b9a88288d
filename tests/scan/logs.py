"""Seeded rows with ties, nulls and NaN, and the ways that several writers lay them out."""

import datetime as dt
import random
from decimal import Decimal

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
from interop import peers

LONG = "x" * 300  # Past where writers cut their bounds.

WRITERS = {
    "marquet": lambda table, path: marquet.write(table, path, row_group_rows=70, page_rows=8),
    "pyarrow": lambda table, path: pq.write_table(
        table, path, row_group_size=90, write_page_index=True, data_page_size=1, write_batch_size=7
    ),
    "pyarrow, no statistics": lambda table, path: pq.write_table(
        table, path, write_statistics=False
    ),
    "duckdb": peers.write_with_duckdb,
    "polars": peers.write_with_polars,
    "datafusion": peers.write_with_datafusion,
}


def sometimes_null(draw, value, share=0.1):
    return None if draw.random() < share else value


def rows(seed, count, first=0):
    draw = random.Random(seed)
    floats = [float("nan"), -0.0, 0.0, float("inf"), -1.5, 2.25]
    start = dt.datetime(2024, 5, 1)

    def column(make, kind=None, nulls=0.1):
        numbers = range(first, first + count)
        return pa.array([sometimes_null(draw, make(n), nulls) for n in numbers], kind)

    return pa.table(
        {
            "id": column(lambda n: n, pa.int64(), 0),
            "ts": column(
                lambda n: start + dt.timedelta(seconds=n // 3 + draw.randrange(5)), None, 0.02
            ),
            "day": column(lambda n: n // 150, pa.int32(), 0),
            "tenant": column(lambda _: f"t{draw.randrange(7)}"),
            "x": column(lambda n: draw.choice([*floats, n / 4, n / 8]), pa.float64()),
            "path": column(lambda n: f"{LONG}{'é' * draw.randrange(2)}{n // 20:03}"),
            "price": column(lambda _: Decimal(draw.randrange(-99, 99)) / 4, pa.decimal128(9, 2)),
            "ok": column(lambda _: draw.random() < 0.8),
            "user": column(lambda n: {"age": sometimes_null(draw, n % 40)}),
        }
    )


def write_folder(folder, table, writers, draw):
    """Cuts the table into a file for each writer."""
    folder.mkdir()
    cuts = [0, *sorted(draw.sample(range(1, len(table)), len(writers) - 1)), len(table)]
    for at, writer in enumerate(writers):
        WRITERS[writer](table[cuts[at] : cuts[at + 1]], folder / f"{at}.parquet")
    return folder
