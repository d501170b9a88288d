"""Spark reads through marquet what it reads by itself."""

import datetime as dt
import functools
import uuid
from decimal import Decimal

import marquet
import pyarrow as pa
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.functions import lit

FLOATS = [float("nan"), -0.0, 0.0, 0.1, 5.0, float("inf"), None]
TEXTS = ["a%", "ab", "a_c", "a!", "it's", "", "é", None]
START = dt.datetime(2024, 5, 1)
ROWS = 56

PUSHED = [
    "id = 7",
    "id IN (1, 30, NULL)",
    "id NOT IN (1, 30)",
    "x > 1",
    "x <= 0",
    "NOT (x <=> 5)",
    "f = CAST(0.1 AS FLOAT)",
    "startswith(text, 'a%')",
    "endswith(text, '!')",
    "NOT contains(text, '_')",
    "text >= 'b'",
    "text IS NULL",
    '`a.b`.`c"` < 9',
    "price > 0.5",
    "raw = X'03'",
    "day = DATE '2024-05-03'",
    "at < TIMESTAMP '2024-05-01 08:00:00+02:00'",
    "wall >= TIMESTAMP_NTZ '2024-05-03 01:00:00'",
]
LEFT_TO_SPARK = ["x = DOUBLE('NaN')", "x < DOUBLE('NaN')", "x NOT IN (0,1,2,3,4,5,6,7,8,9,10,11)"]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    times = [START + dt.timedelta(hours=i) for i in range(ROWS)]
    table = pa.table(
        {
            "id": range(ROWS),
            "x": FLOATS * 8,
            "f": pa.array(FLOATS * 8, pa.float32()),
            "text": TEXTS * 7,
            "a.b": [{'c"': i} if i % 5 else None for i in range(ROWS)],
            "price": [Decimal(i).scaleb(-2) for i in range(ROWS)],
            "raw": [bytes([i]) for i in range(ROWS)],
            "day": [time.date() for time in times],
            "at": pa.array(times, pa.timestamp("us", "UTC")),
            "wall": times,
        }
    )
    path = str(tmp_path_factory.mktemp("sample") / "sample.parquet")
    marquet.write(table, path, row_group_rows=16, page_rows=4)
    return path


def pushing(spark):
    return spark.read.format("marquet").option("pushdown", True)


def test_pushed_filters_keep_the_rows_that_spark_keeps(spark, sample):
    conditions = PUSHED + LEFT_TO_SPARK
    plain = spark.createDataFrame(marquet.read(sample).to_arrow())
    masks = plain.selectExpr("id", *conditions).collect()
    expected = {c: sorted(row[0] for row in masks if row[1 + n]) for n, c in enumerate(conditions)}

    frames = [pushing(spark).load(sample).where(c).select(lit(c), "id") for c in conditions]
    query = functools.reduce(DataFrame.union, frames)
    rows = query.collect()
    assert {c: sorted(row[1] for row in rows if row[0] == c) for c in conditions} == expected

    scans = query._jdf.queryExecution().executedPlan().collectLeaves()
    scanned = [scans.apply(n).metrics().apply("numOutputRows").value() for n in range(len(PUSHED))]
    assert dict(zip(PUSHED, scanned, strict=True)) == {c: len(expected[c]) for c in PUSHED}


def test_by_default_one_load_serves_many_queries(spark, sample, run):
    frame = spark.read.format("marquet").option("where", "id < 20").load(sample)
    assert run(frame.where("id = 3")) == ([3], 20)
    assert run(frame.where("id = 4").union(frame.where("id = 5")))[0] == [4, 5]
    assert frame.count() == 20


def test_spark_keeps_pushed_filters_for_later_queries(spark, sample):
    """Why `pushdown` is not the default. When this fails, Spark is mended and it can be."""
    frame = pushing(spark).load(sample)
    assert frame.where("id = 3").count() == 1
    assert frame.count() == 1


def test_there_is_a_task_for_each_split_that_pruning_left(spark, sample, run):
    reader = pushing(spark).option("split_bytes", 1)
    assert reader.load(sample).where("id >= 30").rdd.getNumPartitions() == 3
    assert run(reader.load(sample).where("id > 1000")) == ([], 0)


def test_a_filter_on_a_cast_column_is_sparks_alone(spark, sample, run):
    frame = pushing(spark).schema("id string").load(sample)
    assert run(frame.where("id > '8'"))[0] == ["9"]


def test_types_that_spark_lacks_are_widened(spark, tmp_path):
    nested = pa.struct([("n", pa.list_(pa.uint8(), 2)), ("m", pa.map_(pa.string(), pa.uint32()))])
    columns = {
        "big": pa.array([2**64 - 1], pa.uint64()),
        "half": pa.array([1.5], pa.float16()),
        "word": pa.array(["a"]).dictionary_encode(),
        "key": pa.array([uuid.UUID(int=1).bytes], pa.uuid()),
        "wall": pa.array([START], pa.timestamp("ns")),
        "took": pa.array([1500], pa.duration("ms")),
        "nested": pa.array([{"n": [1, 255], "m": [("k", 2**32 - 1)]}], nested),
        "clock": pa.array([dt.time(8)]),
    }
    marquet.write(pa.table(columns), tmp_path / "region=eu" / "a.parquet")
    reader = spark.read.format("marquet")
    with pytest.raises(AnalysisException, match=r'column "clock" is time64\[us\]'):
        reader.load(str(tmp_path)).printSchema()
    names = [*list(columns)[:-1], "region", "_row"]
    (row,) = reader.option("columns", ", ".join(names)).load(str(tmp_path)).collect()
    assert row.asDict(recursive=True) == {
        "big": 2**64 - 1,
        "half": 1.5,
        "word": "a",
        "key": uuid.UUID(int=1).bytes,
        "wall": START,
        "took": dt.timedelta(seconds=1.5),
        "nested": {"n": [1, 255], "m": {"k": 2**32 - 1}},
        "region": "eu",
        "_row": 0,
    }


def test_a_misspelt_option_is_refused(spark, sample):
    with pytest.raises(AnalysisException, match='did you mean "columns"'):
        spark.read.format("marquet").option("colums", "id").load(sample).printSchema()
