"""`scan_polars` gives what Polars gives on the whole frame, and reads less."""

import datetime as dt
import io
from decimal import Decimal

import marquet
import polars as pl
import pytest
from polars.testing import assert_frame_equal

col = pl.col
NOON = dt.datetime(2024, 5, 1, 12)
FRAME = pl.DataFrame(
    {
        "n": pl.Series([1, 2, None, 4, 5, 6], dtype=pl.Int16),
        "x": [0.1, float("nan"), None, -0.0, 3.0, float("inf")],
        's "q"': ["a%", "ab", None, "b", "é", ""],
        "at": [NOON + dt.timedelta(hours=n) for n in range(6)],
        "price": [Decimal(n) / 4 for n in range(6)],
        "flag": [True, False, None] * 2,
        "point": [{"x": n} for n in range(5)] + [None],
        "tags": [["a", "b"], [], None, [None], ["b", None], ["c"]],
    }
).with_columns(
    narrow=col("x").cast(pl.Float32),
    zoned=col("at").dt.cast_time_unit("ns").dt.replace_time_zone("Asia/Tokyo"),
    day=col("at").dt.date(),
)
TEXT = col('s "q"')

EXACT = [
    col("n") == 2,
    pl.lit(2) < col("n"),
    ~(col("n") >= 4),
    col("n").is_in([1, 5, None]),
    ~col("n").is_in([1, 5]),
    col("n").is_between(2, 5, closed="right"),
    col("n").is_null() | (TEXT == "é"),
    col("x") > 1.0,
    ~(col("x") >= 0.1),
    ~(col("x") < 1.0),
    col("x") != 3.0,
    col("x") == 0.0,
    col("x").is_nan(),
    ~col("x").is_nan(),
    col("narrow") <= 0.1,
    TEXT.str.starts_with("a"),
    col("at") > NOON + dt.timedelta(hours=3),
    col("zoned") == pl.lit(NOON, pl.Datetime("ns")).dt.replace_time_zone("Asia/Tokyo"),
    col("day") != NOON.date(),
    col("price") > Decimal("0.6"),
    ~col("flag"),
    col("point").struct.field("x") >= 3,
    col("tags").list.contains("b"),
]
PARTLY = [
    ~col("tags").list.contains("b"),
    col("tags").list.contains(None),
    (col("n") > 1) & (col("n") % 2 == 0),
    (col("n") > 5) | (col("n") % 2 == 1),
    ~((col("n") > 1) & (col("n") % 2 == 0)),
    col("n") > 1.5,
    col("n") < col("x"),
    (col("n") & col("n")) == 4,
    col("x") == float("nan"),
    col("n").is_in([1, None], nulls_equal=True),
    col("n").is_in([]),
    col("n").ne_missing(2),
    TEXT.str.starts_with("a%"),
    col("n").map_batches(lambda n: n > 4, pl.Boolean, is_elementwise=True),
]


class Recording:
    """A handle that keeps the last scan that it made."""

    schema = None

    def __init__(self):
        buffer = io.BytesIO()
        FRAME.write_parquet(buffer, row_group_size=2)
        self.file = marquet.open(buffer)

    def read(self, **options):
        self.scan = self.file.read(**options)
        return self.scan


@pytest.mark.parametrize("predicate", EXACT + PARTLY, ids=range(len(EXACT + PARTLY)))
def test_filters_give_polars_own_rows(predicate):
    handle = Recording()
    expected = FRAME.filter(predicate)
    assert_frame_equal(marquet.scan_polars(handle).filter(predicate).collect(), expected)
    if any(predicate is exact for exact in EXACT):
        assert handle.scan.stats["rows"] == len(expected)


def test_columns_and_limits_are_pushed_down():
    handle = Recording()
    assert marquet.scan_polars(handle).select("n").head(2).collect()["n"].to_list() == [1, 2]
    assert (handle.scan.schema.names, handle.scan.stats["rows"]) == (["n"], 2)


@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame.filter(col("n") > 2).head(2).select("x"),
        lambda frame: frame.head(4).filter(col("n") > 1),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(col("n") > 2).select(pl.len()),
        lambda frame: frame.head(0),
    ],
)
def test_limits_apply_on_their_side_of_a_filter(query):
    found = query(marquet.scan_polars(Recording().file)).collect()
    assert_frame_equal(found, query(FRAME.lazy()).collect())
