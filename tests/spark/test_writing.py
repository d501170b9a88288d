"""Executors write to MinIO, and tasks that fail leave no row twice."""

import os

import marquet
import pytest
from marquet.spark import MarquetDataSource
from pyspark import TaskContext
from pyspark.sql.datasource import DataSourceArrowWriter

ROWS = 3000


@pytest.fixture
def rows(spark):
    frame = spark.range(0, ROWS, numPartitions=3)
    return frame.selectExpr("id", "id % 2 AS odd", "array(named_struct('k', string(id))) AS items")


@pytest.fixture
def attempts(spark, tmp_path):
    """Registers the format `flaky`, and gives a function that lists its (task, attempt, JVM)s.

    At their first attempts, task 1 dies midway and task 2 fails once its files are published. With
    the folder `doomed`, task 2 always does.
    """
    folder = tmp_path / "attempts"
    folder.mkdir()

    def dying(batches):
        yield next(batches)
        os._exit(1)

    class Writer(DataSourceArrowWriter):
        def __init__(self, inner, doomed):
            self.inner, self.doomed = inner, doomed
            self.commit, self.abort = inner.commit, inner.abort

        def write(self, batches):
            context = TaskContext.get()
            task, attempt = context.partitionId(), context.attemptNumber()
            (folder / f"{task} {attempt} {os.getppid()}").touch()
            message = self.inner.write(dying(batches) if (task, attempt) == (1, 0) else batches)
            if task == 2 and (attempt == 0 or self.doomed):
                raise RuntimeError("made to fail")
            return message

    class Flaky(MarquetDataSource):
        @classmethod
        def name(cls):
            return "flaky"

        def writer(self, schema, overwrite):
            doomed = self.options.get("path", "").endswith("doomed")
            return Writer(super().writer(schema, overwrite), doomed)

    spark.dataSource.register(Flaky)
    return lambda: sorted(tuple(map(int, file.name.split())) for file in folder.iterdir())


def keys_under(minio, prefix):
    listed = minio.client.list_objects_v2(Bucket=minio.bucket, Prefix=prefix)
    return [entry["Key"] for entry in listed.get("Contents", [])]


def ids_of(source):
    return sorted(source.read(["id"]).to_pydict()["id"])


def test_a_table_gets_one_commit_and_each_row_once(spark, rows, minio, attempts, tmp_path, run):
    place = {"catalog": f"sqlite:///{tmp_path}/catalog.db", "table": "db.events"}
    definition = {"warehouse": minio.url("tables"), "partition_by": "odd", "keys": "id"}
    rows.write.format("flaky").options(**place, **definition, create=True).mode("append").save()

    assert [each[:2] for each in attempts()] == [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1)]
    assert len({each[2] for each in attempts()}) == 2
    table = marquet.iceberg.Catalog(place["catalog"]).load_table("db.events")
    assert len(table.history()) == 1
    assert ids_of(table) == list(range(ROWS))
    written = [key for key in keys_under(minio, "tables/") if key.endswith(".parquet")]
    assert (len(table.files()), len(written)) == (6, 8)
    assert marquet.open(table.files()[0].path).page_index(0, "id").pages[0].statistics

    frame = spark.read.format("marquet").options(**place, pushdown=True).load()
    assert run(frame.where("id = 2001 AND items[0].k = '2001'")) == ([2001], 1)


def test_a_table_is_created_at_its_location(rows, minio, tmp_path):
    place = {"catalog": f"sqlite:///{tmp_path}/catalog.db", "table": "db.events"}
    writer = rows.limit(1).write.format("marquet").mode("append")
    writer.options(**place, create=True, location=minio.url("placed")).save()
    [file] = marquet.iceberg.Catalog(place["catalog"]).load_table("db.events").files()
    assert file.path.startswith(minio.url("placed/data/"))


def test_a_folder_gets_each_row_once_and_can_be_overwritten(spark, rows, minio, attempts):
    url = minio.url("folder")
    rows.write.format("flaky").options(keys="id", sort_by="id desc").mode("append").save(url)
    assert len(attempts()) == 5
    assert ids_of(marquet.open(url)) == list(range(ROWS))
    assert marquet.read(url, ["id"], limit=1).to_pylist() == [{"id": 999}]
    read = spark.read.format("marquet").option("split_bytes", 1).load(url)
    assert read.collect()[1] == rows.collect()[998]

    for kept in ("folder/_kept.parquet", "folder2/other.parquet"):
        minio.put(kept, b"")
    rows.where("id = 2500").write.format("marquet").mode("overwrite").save(url)
    assert ids_of(marquet.open(url)) == [2500]
    assert len(keys_under(minio, "folder")) == 4  # With the first task's file of no rows.


def test_a_job_that_fails_leaves_the_folder_as_it_was(rows, minio, attempts):
    marquet.write([{"id": -1}], minio.url("doomed/old.parquet"))
    with pytest.raises(Exception, match="made to fail"):
        rows.write.format("flaky").mode("overwrite").save(minio.url("doomed"))
    assert keys_under(minio, "doomed/") == ["doomed/old.parquet"]


@pytest.mark.parametrize(
    ("options", "mode", "message"),
    [
        ({"path": "out", "keys": "idd"}, "append", 'did you mean "id"'),
        ({"catalog": "sqlite:///catalog.db", "table": "a.b"}, "overwrite", "only be appended"),
    ],
)
def test_a_wrong_write_is_refused_before_any_task(rows, attempts, options, mode, message):
    with pytest.raises(Exception, match=message):
        rows.write.format("flaky").options(**options).mode(mode).save()
    assert attempts() == []
