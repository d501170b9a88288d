"""Iceberg's Java library reads what marquet's changes and upkeep leave."""

import marquet
import pytest
from iceberg.conftest import Lake
from iceberg.model import Model, as_bag


@pytest.mark.parametrize(
    ("seed", "mode", "indexed"),
    [(0, "merge-on-read", False), (1, "merge-on-read", True), (2, "copy-on-write", False),
     (3, "copy-on-write", True)],
)  # fmt: skip
def test_spark_gives_the_rows_of_the_model(spark, tmp_path, seed, mode, indexed):
    def check(model):
        def rows_in_spark(**options):
            frame = spark.read.format("iceberg").options(**options)
            return as_bag(frame.load(model.table.metadata_location).toArrow().to_pylist())

        assert rows_in_spark() == as_bag(model.rows), model.log
        for snapshot_id, rows in model.kept():
            if rows is not None:
                assert rows_in_spark(versionAsOf=snapshot_id) == as_bag(rows), model.log

    Model(Lake(tmp_path), seed, mode, indexed).run(check)


def test_spark_reads_a_catalog_with_no_server(spark, warehouse):
    catalog = marquet.iceberg.Catalog(warehouse)
    table = catalog.create_table("serverless.t", "id int64, note string")
    table.append([(1, "a"), (2, "b"), (3, "c")])
    table.index(keys="id")
    table.upsert([(2, "new"), (4, "d")], on=["id"])
    table.delete("id = 1")
    table.maintain(keep_history=0)
    assert [row.tableName for row in spark.sql("SHOW TABLES IN java.serverless").collect()] == ["t"]
    rows = spark.table("java.serverless.t").collect()
    assert sorted(map(tuple, rows)) == [(2, "new"), (3, "c"), (4, "d")]
