"""Iceberg's Java library reads what marquet's changes and upkeep leave."""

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
