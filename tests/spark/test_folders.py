"""Spark reads the partitioned folders that marquet writes."""

import datetime

import marquet
import pytest

NAMES = [None, "Zürich", "東京", "a/b", "a b+c", "x=y", "50%2F", "NULL", "..", "a\\b?#*:"]


def test_spark_gets_the_values_that_were_written(spark, tmp_path):
    days = [datetime.date(2024, 5, 1), None]
    rows = [{"id": n, "name": NAMES[n % 10], "day": days[n // 10]} for n in range(20)]
    marquet.write(rows, tmp_path, partition_by=["name", "day"])
    frame = spark.read.parquet(str(tmp_path))
    assert dict(frame.dtypes) == {"id": "bigint", "name": "string", "day": "date"}
    assert [row.asDict() for row in frame.orderBy("id").collect()] == rows


def test_spark_refuses_empty_text_rather_than_taking_it_for_null(spark, tmp_path):
    marquet.write({"id": [1, 2], "name": ["", "a"]}, tmp_path, partition_by="name")
    with pytest.raises(Exception, match=r"(?i)empty.partition.column.value"):
        spark.read.parquet(str(tmp_path)).collect()
