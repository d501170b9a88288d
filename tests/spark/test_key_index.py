"""Executors build a key index, and Spark's own readers do not notice it."""

import marquet
import marquet.spark


def rows(number):
    return [{"id": n, "name": f"n{n * 37 % 1009}"} for n in range(number * 100, number * 100 + 100)]


def assert_finds(source):
    scan = source.read(["id"], "name = 'n37'")
    assert (scan.to_pylist(), scan.stats["files_unindexed"]) == ([{"id": 1}], 0)


def test_a_folder(spark, tmp_path):
    folder = tmp_path / "logs"
    for number in range(6):
        marquet.write(rows(number), folder / f"{number}.parquet")
    status = marquet.spark.index(spark, "name", path=folder, task_bytes="2MiB")
    assert status[2:6] == (6, 0, 600, 1)
    assert_finds(marquet.open(folder))

    assert spark.read.parquet(str(folder)).count() == 600
    ours = spark.read.format("marquet").option("where", "name = 'n37'").load(str(folder))
    assert [row.id for row in ours.collect()] == [1]


def test_a_table(spark, tmp_path):
    place = {"catalog": f"sqlite:///{tmp_path}/catalog.db", "table": "db.t"}
    table = marquet.iceberg.Catalog(place["catalog"]).create_table("db.t", "id int64, name string")
    for number in range(4):
        table.append(rows(number))
    assert marquet.spark.index(spark, ["name"], place, task_bytes="2MiB")[2:5] == (4, 0, 400)
    table.refresh()
    table.append(rows(4))
    assert_finds(table)

    frame = spark.read.format("iceberg").load(table.metadata_location)
    assert (frame.count(), [row.id for row in frame.where("name = 'n37'").collect()]) == (500, [1])
