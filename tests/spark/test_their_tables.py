"""Tables that Spark writes, with Delta Lake and with Iceberg, are read as Spark reads them."""

import marquet
import pytest
from iceberg.conftest import Lake
from iceberg.test_equality_deletes import stream_changes

COLUMNS = """id INT, key STRING, region STRING, at TIMESTAMP, price DECIMAL(9, 2), score FLOAT,
    who STRUCT<age: INT, name: STRING>, tags ARRAY<STRUCT<tag: STRING>>"""
ROWS = """SELECT CAST(id AS INT) AS id, concat(repeat('k', 40), id) AS key,
    CASE id % 3 WHEN 0 THEN 'a b/é%20:' WHEN 1 THEN 'eu' END AS region,
    timestamp_micros(1714521600000000 + id * 137) AS at, CAST(id / 4 AS DECIMAL(9, 2)) AS price,
    CAST(id / 10 AS FLOAT) AS score,
    IF(id % 5 = 0, NULL, named_struct('age', CAST(id % 7 AS INT), 'name', 'x')) AS who,
    array(named_struct('tag', 't')) AS tags FROM range({}, {}, 1, 1)"""
LIFE = [
    "INSERT INTO {t} " + ROWS.format(0, 60),
    "DELETE FROM {t} WHERE id % 7 = 1",
    "UPDATE {t} SET score = 7.5 WHERE id % 11 = 2",
    "MERGE INTO {t} t USING (" + ROWS.format(50, 80) + ") s ON s.id = t.id "
    "WHEN MATCHED THEN UPDATE SET t.price = 0 WHEN NOT MATCHED THEN INSERT *",
    "ALTER TABLE {t} ALTER COLUMN id TYPE BIGINT",
    "ALTER TABLE {t} ADD COLUMNS (note STRING, tags.element.weight INT)",
    "DELETE FROM {t} WHERE id % 13 = 3",
]
RENAMES = [
    "ALTER TABLE {t} RENAME COLUMN price TO cost",
    "ALTER TABLE {t} DROP COLUMN who.name",
    "UPDATE {t} SET note = 'n' WHERE id < 9",
]
FILTERS = [
    "id BETWEEN 20 AND 55",
    f"key IN ('{'k' * 40}8', '{'k' * 40}13', '{'k' * 40}59')",
    "region = 'a b/é%20:' OR who.age IS NULL",
    "at >= '2024-05-01 00:00:00.008083'",
]


def check(root, version, frame):
    """Spark filters once, and marks the rows that pass each test."""
    marks = [f"coalesce({where}, false) AS passes_{at}" for at, where in enumerate(FILTERS)]
    theirs = frame.selectExpr("*", *marks).toArrow().sort_by("id")
    ours = marquet.open(root, table_version=version)
    assert (
        ours.read().to_arrow().sort_by("id").to_pylist() == theirs.select(frame.columns).to_pylist()
    )
    assert ours.num_rows == len(theirs)
    for at, where in enumerate(FILTERS):
        found = sorted(ours.read(["id"], where).to_pydict()["id"])
        assert found == theirs.filter(theirs[f"passes_{at}"])["id"].to_pylist(), (version, where)


@pytest.mark.parametrize(
    "properties",
    [
        {"columnMapping.mode": "name", "checkpointPolicy": "v2"},
        {"columnMapping.mode": "id", "checkpoint.writeStatsAsJson": "false"},
        {"enableDeletionVectors": "false"},
    ],
    ids=["name", "id", "plain"],
)
def test_delta_lake_at_every_version(spark, tmp_path, properties):
    usual = {"enableDeletionVectors": "true", "enableTypeWidening": "true", "checkpointInterval": 3}
    settings = ", ".join(f"'delta.{k}' = '{v}'" for k, v in (usual | properties).items())
    name = f"delta.`{tmp_path}`"
    spark.conf.set("spark.databricks.delta.checkpoint.partSize", 4)
    spark.conf.set("spark.databricks.delta.snapshotPartitions", 1)
    spark.sql(
        f"CREATE TABLE {name} ({COLUMNS}) USING delta PARTITIONED BY (region) "
        f"TBLPROPERTIES ({settings})"
    )
    for statement in LIFE + (RENAMES if "columnMapping.mode" in properties else []):
        spark.sql(statement.format(t=name))
    newest = marquet.open(tmp_path).table_version
    assert any(tmp_path.rglob("*.bin")) == ("enableDeletionVectors" not in properties)
    for version in range(newest + 1):
        frame = spark.sql(f"SELECT * FROM {name} VERSION AS OF {version}")
        check(tmp_path, version, frame)
    marquet.spark.index(spark, "key", path=str(tmp_path))
    scan = marquet.read(tmp_path, where=FILTERS[1])
    assert (scan.count(), scan.stats["files_unindexed"]) == (2, 0)
    for version in (3, newest):
        check(tmp_path, version, spark.sql(f"SELECT * FROM {name} VERSION AS OF {version}"))


@pytest.mark.parametrize("format_version", [2, 3])
def test_iceberg_at_every_snapshot(spark, warehouse, tmp_path, format_version):
    name, root = f"java.theirs.v{format_version}", warehouse / f"theirs/v{format_version}"
    modes = ", ".join(
        f"'write.{kind}.mode' = 'merge-on-read'" for kind in ("delete", "update", "merge")
    )
    spark.sql(
        f"CREATE TABLE {name} ({COLUMNS}) USING iceberg PARTITIONED BY (region) "
        f"TBLPROPERTIES ('format-version' = '{format_version}', {modes})"
    )
    for statement in LIFE + RENAMES:
        spark.sql(statement.format(t=name))
    assert any(root.rglob("*.puffin")) == (format_version == 3)
    for row in spark.sql(f"SELECT snapshot_id FROM {name}.snapshots").collect():
        check(root, row[0], spark.sql(f"SELECT * FROM {name} VERSION AS OF {row[0]}"))

    newest = max(root.glob("metadata/v*.json"), key=lambda path: int(path.name[1:].split(".")[0]))
    marquet.iceberg.open_table(newest).index(keys="key", index_location=tmp_path)
    scan = marquet.open(root, index_location=tmp_path).read(["id"], FILTERS[1])
    theirs = spark.table(name).where(FILTERS[1]).collect()
    assert sorted(scan.to_pydict()["id"]) == sorted(row.id for row in theirs)
    assert scan.stats["files_unindexed"] == 0


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_variants(spark, warehouse, tmp_path, kind):
    is_delta = kind == "delta"
    name = f"delta.`{tmp_path}`" if is_delta else "java.theirs.variants"
    properties = "" if is_delta else "TBLPROPERTIES ('format-version' = '3')"
    spark.sql(f"CREATE TABLE {name} (id INT, v VARIANT) USING {kind} {properties}")
    spark.sql(f"""INSERT INTO {name} VALUES (0, parse_json('{{"a": [7, "x"]}}')), (1, NULL)""")
    table = marquet.open(tmp_path if is_delta else warehouse / "theirs/variants")
    assert table.read(["v"], order_by="id", variants="values").to_pydict()["v"] == [
        {"a": [7, "x"]},
        None,
    ]
    assert table.read(["id"], "v.a[0] = 7").to_pylist() == [{"id": 0}]


@pytest.mark.parametrize("partitioned", [False, True])
def test_equality_deletes_mean_the_same_to_spark(spark, tmp_path, partitioned):
    def agree(table, rows):
        theirs = spark.read.format("iceberg").load(table.metadata_location).toArrow()
        assert theirs.sort_by("n").to_pylist() == table.read(order_by="n").to_pylist() == rows

    stream_changes(Lake(tmp_path), 0, partitioned, agree)
