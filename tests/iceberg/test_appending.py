import math
import os
import random
import signal
import struct
import subprocess
import sys
import time
from decimal import Decimal

import fastavro
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import LongType


def python(code, *arguments, **options):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(marquet.__path__[0])}
    command = [sys.executable, "-c", "import marquet, sys\n" + code, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, **options)


def test_files_and_manifests_roll_at_their_targets_and_hold_sorted_rows(lake):
    properties = {"write.target-file-size-bytes": 1 << 18, "commit.manifest.target-size-bytes": 1}
    table = lake.ours.create_table(
        "db.t", "id int64, key string", sort_by="id desc", keys=["key"], properties=properties
    )
    generator = random.Random(1)
    ids = generator.sample(range(60_000), 60_000)
    table.append(pa.table({"id": ids, "key": [generator.randbytes(16).hex() for _ in ids]}))

    files = table.files()
    assert len(table.manifests()) == len(files) > 3
    assert all(file.file_bytes == pytest.approx(1 << 18, rel=0.15) for file in files[:-1])
    assert table.read(["id"]).to_pydict()["id"] == sorted(ids, reverse=True)
    assert len(table.files("id = 777")) == 1
    assert files[0].sort_order_id == 1
    assert len(files[0].lower_bounds[2]) == 32  # A key's bounds are not cut.
    footer = pq.ParquetFile(files[0].path.removeprefix("file://"))
    assert [field.metadata[b"PARQUET:field_id"] for field in footer.schema_arrow] == [b"1", b"2"]
    assert footer.metadata.row_group(0).sorting_columns[0].descending
    assert footer.metadata.row_group(0).column(1).bloom_filter_offset


COLUMNS = {
    "noise": lambda generator: generator.randbytes(100),
    "hex": lambda generator: generator.randbytes(50).hex().encode(),
    "padded": lambda generator: generator.randbytes(10).ljust(100),
    "repeats": lambda generator: b"%100d" % generator.randrange(1000),
}


@pytest.mark.parametrize("target", [1 << 15, 1 << 20])
@pytest.mark.parametrize("kind", COLUMNS)
def test_small_files_meet_their_target_however_well_they_compress(lake, kind, target):
    properties = {"write.target-file-size-bytes": target}
    table = lake.ours.create_table("db.t", "n int64, b binary", keys="n", properties=properties)
    generator = random.Random(5)
    rows = target // {"noise": 25, "hex": 14, "padded": 4, "repeats": 2}[kind]
    numbers = [generator.getrandbits(32) for _ in range(rows)]
    table.append(pa.table({"n": numbers, "b": [COLUMNS[kind](generator) for _ in numbers]}))
    *sizes, _ = (file.file_bytes / target for file in table.files())
    assert len(sizes) >= 2
    assert sizes == pytest.approx([1] * len(sizes), rel=0.1)


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_each_codec_of_iceberg_is_written_whether_or_not_it_has_levels(lake, codec):
    properties = {"write.parquet.compression-codec": codec, "write.parquet.compression-level": "3"}
    theirs = lake.theirs.create_table("db.t", pa.schema({"n": pa.int64()}), properties=properties)
    lake.ours.load_table("db.t").append([(1,)])
    assert theirs.refresh().scan().to_arrow().to_pylist() == [{"n": 1}]


@pytest.mark.parametrize("sort_by", [None, "n desc"])
def test_many_partitions_need_few_open_files_and_get_one_file_each(lake, sort_by):
    table = lake.ours.create_table("db.t", "n int64, p int32", partition_by="p", sort_by=sort_by)
    code = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
rows = [(n, n * 7 % 150) for n in range(60_000)]
marquet.iceberg.Catalog(sys.argv[1]).load_table("db.t").append(rows, memory_bytes="1MiB")
"""
    with python(code, lake.uri) as child:
        assert child.wait() == 0
    table.refresh()
    assert sorted(file.partition for file in table.files()) == [(p,) for p in range(150)]
    assert table.num_rows == 60_000
    for p in (0, 149):
        expected = sorted((n for n in range(60_000) if n * 7 % 150 == p), reverse=bool(sort_by))
        assert table.read(["n"], "p = ?", [p]).to_pydict()["n"] == expected


def test_bounds_span_the_row_groups_and_leave_nan_out(lake):
    schema = "d decimal(38, 0), x float64, nans float32, s string, gaps int32"
    table = lake.ours.create_table("db.t", schema, properties={"write.parquet.row-group-limit": 1})
    table.append(
        [
            (Decimal(126619), math.nan, math.nan, "é" * 20, None),
            (Decimal(19308), 0.0, math.nan, "é" * 15 + "zz", 4),
        ]
    )
    [file] = table.files()
    assert len(file.split_offsets) == 2
    zero, four = struct.Struct("<d").pack, struct.pack("<i", 4)
    low, high = file.lower_bounds, file.upper_bounds
    assert (low.pop(4), high.pop(4)) == (("é" * 15 + "zz").encode(), ("é" * 15 + "ê").encode())
    assert low == {1: (19308).to_bytes(2), 2: zero(-0.0), 5: four}
    assert high == {1: (126619).to_bytes(3), 2: zero(0.0), 5: four}
    assert file.nan_counts == {2: 1, 3: 2}
    assert file.null_counts == {1: 0, 2: 0, 3: 0, 4: 0, 5: 1}
    assert [table.read(where=where).count() for where in ["x != 0", "nans IS NAN"]] == [1, 2]


def test_a_row_group_without_bounds_leaves_its_file_without(lake):
    path = lake.folder / "long.parquet"
    pq.write_table(pa.table({"s": ["a", "z" * 10_000]}), path, row_group_size=1)
    groups = pq.ParquetFile(path).metadata.row_group
    assert [groups(n).column(0).statistics.has_min_max for n in (0, 1)] == [True, False]
    table = lake.ours.create_table("db.t", "s string")
    table.add_files(path)
    assert table.files()[0].upper_bounds == {}
    assert table.read(where="s > 'b'").count() == 1


def test_added_files_are_read_by_name_and_placed_by_their_statistics(lake):
    def parquet(name, **columns):
        pq.write_table(pa.table(columns), lake.folder / name)
        return lake.folder / name

    terms = ["truncate(10, n)", "bucket(2, s)"]
    table = lake.ours.create_table("db.t", "n int64, s string, more float64", partition_by=terms)
    first = parquet("first", s=["a", "a"], n=pa.array([11, 19], pa.int32()))
    table.add_files([first, parquet("second", n=[25], s=pa.array([None], pa.string()))])
    assert [file.partition for file in table.files()] == [(10, 0), (20, None)]
    rows = [{"n": n, "s": s, "more": None} for n, s in [(11, "a"), (19, "a"), (25, None)]]
    assert table.read().to_pylist() == rows
    assert lake.theirs.load_table("db.t").scan("n < 20").to_arrow().to_pylist() == rows[:2]

    other = lake.ours.create_table("other.t", "s string, n int64", location=lake.folder / "other")
    other.append([("a", 1)])
    manifests = lake.stored("*.avro")
    for path, message in [
        (first, "in the table already"),
        (parquet("a", n=[1, 11], s=["a", "a"]), "more than one partition"),
        (parquet("b", n=[1, None], s=["a", "a"]), "more than one partition"),
        (parquet("c", n=[1, 1], s=["a", "b"]), "more than one partition"),
        (parquet("d", n=[1]), "lacks the column"),
        (parquet("e", n=["1"], s=["a"]), "string in the file and int64 in the table"),
        (parquet("f", n=[1], s=["a"], extra=[1]), "no such column"),
        (other.files()[0].path, "field id is not the table's"),
        (lake.folder / "missing", "missing"),
    ]:
        with pytest.raises(marquet.Error, match=message):
            table.add_files([path])
    assert lake.stored("*.avro") == manifests


def test_adding_files_keeps_the_names_that_earlier_snapshots_need(lake):
    pq.write_table(pa.table({"a": [1], "b": [2], "p": [{"x": 3}]}), lake.folder / "old")
    pq.write_table(pa.table({"c": [4]}), lake.folder / "new")
    table = lake.ours.create_table("db.t", "a int64, b int64, p struct<x: int64>")
    first = table.add_files(lake.folder / "old")
    with lake.theirs.load_table("db.t").update_schema() as update:
        update.delete_column("b").delete_column("p").add_column("c", LongType())
    table.refresh()
    table.add_files(lake.folder / "new")
    assert table.read().to_pydict() == {"a": [1, None], "c": [None, 4]}
    assert table.at(first.id).read().to_pylist() == [{"a": 1, "b": 2, "p": {"x": 3}}]


def test_a_manifest_with_no_summaries_is_carried_on_without_any(lake):
    def listed():
        with open(table.current_snapshot.manifest_list.removeprefix("file://"), "rb") as file:
            reader = fastavro.reader(file)
            return file.name, reader.writer_schema, list(reader)

    table = lake.ours.create_table("db.t", "n int64", partition_by="n")
    table.append([(1,)])
    path, schema, [manifest] = listed()
    with open(path, "wb") as file:
        fastavro.writer(file, schema, [{**manifest, "partitions": None}])
    table = lake.ours.load_table("db.t")
    table.append([(2,)])
    assert [manifest["partitions"] is None for manifest in listed()[2]] == [False, True]
    assert table.read(where="n = 1").count() == 1


def test_manifests_whose_commit_was_rolled_back_are_not_reported_as_added(lake):
    table = lake.ours.create_table("db.t", "n int64")
    first, staged = table.append([(1,)]), table.stage([(2,)])
    table.commit(staged)
    lake.theirs.load_table("db.t").manage_snapshots().rollback_to_snapshot(first.id).commit()
    with pytest.raises(marquet.AlreadyExistsError, match="no longer on the main branch"):
        table.commit(staged)


def test_a_failed_append_leaves_no_trace(lake):
    schema = pa.schema([pa.field("n", pa.int32(), nullable=False), ("at", pa.timestamp("us"))])
    table = lake.ours.create_table("db.t", schema, properties={"write.target-file-size-bytes": 1})
    good = pa.record_batch({"n": [1, 2]})
    for data, message in [
        (pa.Table.from_batches([good, pa.record_batch({"n": [2**40]})]), 'column "n"'),
        (pa.Table.from_batches([good, pa.record_batch({"n": [3, None]})]), '"n"'),
        (pa.table({"n": [1], "at": pa.array([1], pa.timestamp("ns"))}), 'column "at"'),
        (pa.table({"n": [1], "att": [1]}), 'no column "att"'),
        (pa.table({"at": [None]}), 'required column "n"'),
    ]:
        with pytest.raises(marquet.InvalidArgumentError, match=message):
            table.append(data)
    assert (table.history(), lake.stored("*.parquet"), lake.stored("*.avro")) == ([], [], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partition_by": ["hour(d)"]}, "does not apply to date"),
        ({"partition_by": ["bucket(0, n)"]}, "expected a column"),
        ({"partition_by": ["year(d)", "day(d)"]}, "repeats"),
        ({"keys": ["nn"]}, 'no column "nn"'),
        ({"properties": {"write.target-file-size-bytes": "big"}}, "not a whole number"),
        ({"properties": {"write.parquet.compression-codec": "rar"}}, "compression-codec"),
        ({"properties": {"write.parquet.compression-level": 99}}, "compression level"),
        ({"properties": {"write.metadata.metrics.column.n": "some"}}, "metrics mode"),
        ({"properties": {"write.metadata.previous-versions-max": "all"}}, "not a whole number"),
        ({"properties": {"commit.retry.num-retries": -1}}, "not a whole number"),
    ],
)
def test_a_table_that_could_not_be_written_is_not_created(lake, options, message):
    with pytest.raises(marquet.InvalidArgumentError, match=message):
        lake.ours.create_table("db.t", "n int64, d date", **options)
    assert lake.ours.list_tables("db") == []


def test_a_handle_whose_snapshot_has_expired_still_appends(lake):
    stale = lake.ours.create_table("db.t", "n int64")
    first = stale.append([(1,)])
    second = lake.ours.load_table("db.t").append([(2,)])
    lake.theirs.load_table("db.t").maintenance.expire_snapshots().by_id(first.id).commit()
    os.remove(first.manifest_list.removeprefix("file://"))
    third = stale.append([(3,)])
    assert (third.parent_id, stale.read().to_pydict()) == (second.id, {"n": [1, 2, 3]})

    os.remove(third.manifest_list.removeprefix("file://"))
    with pytest.raises(marquet.NotFoundError, match="snap-"):
        lake.ours.load_table("db.t").append([(4,)])


def test_a_retried_job_adds_nothing_twice(lake):
    stale = lake.ours.create_table("db.t", "n int64")
    table = lake.ours.load_table("db.t")
    first = table.append([(1,)], idempotency_key="a", summary={"job": 7})
    table.append([(2,)], idempotency_key="b")
    table.compact()
    assert stale.append([(1,)], idempotency_key="a") == first
    assert (first.summary["job"], stale.num_rows, len(lake.stored("*.parquet"))) == ("7", 2, 2)


def test_compacting_groups_entries_by_partition(lake):
    properties = {"commit.manifest.target-size-bytes": 1 << 16}
    table = lake.ours.create_table("db.t", "p int32", partition_by="p", properties=properties)
    generator = random.Random(2)
    for _ in range(10):
        with table.new_manifest() as manifest:
            for number in range(800):
                path = f"/{generator.randbytes(20).hex()}"
                manifest.add(marquet.iceberg.DataFile(path, 1, 9, partition=[number % 100]))
        table.commit([manifest.close()])
    before = sorted(file.path for file in table.files())
    assert table.compact().summary["manifests-replaced"] == "10"

    summaries = [manifest.partitions[0] for manifest in table.manifests()]
    ends = [struct.unpack("<i", b)[0] for s in summaries for b in (s.lower_bound, s.upper_bound)]
    assert 2 < len(summaries) < 10 and ends == sorted(ends)
    tasks = lake.theirs.load_table("db.t").scan().plan_files()
    assert sorted(task.file.file_path for task in tasks) == before
    assert table.compact() is None


APPENDER = """
table = marquet.iceberg.Catalog(sys.argv[1]).load_table("db.t")
for number in range(int(sys.argv[2]), int(sys.argv[2]) + 12):
    table.append([(number, 0), (number, 1)])
    print(number, flush=True)
    if number % 100 == 5:
        try:
            table.compact()
        except marquet.ConflictError:
            pass
"""


def test_eight_processes_append_at_once_and_some_are_killed(lake):
    table = lake.ours.create_table("db.t", "n int64, p int32", partition_by="p")
    children = [python(APPENDER, lake.uri, 100 * index) for index in range(8)]
    acknowledged = []
    try:
        for index, victim in enumerate(children[:3]):
            acknowledged.append(int(victim.stdout.readline()))
            time.sleep(0.003 * index)
            victim.send_signal(signal.SIGKILL)
        while any(child.poll() is None for child in children):
            table.refresh()
            assert table.num_rows % 2 == 0
            time.sleep(0.05)
    finally:
        for child in children:
            child.kill()
            acknowledged += map(int, child.communicate()[0].split())
    assert [child.returncode for child in children[3:]] == [0] * 5

    table.refresh()
    rows = [(row["n"], row["p"]) for row in table.read().to_pylist()]
    landed = {number for number, _ in rows}
    assert sorted(rows) == [(number, p) for number in sorted(landed) for p in (0, 1)]
    assert landed >= set(acknowledged) and len(landed) <= len(acknowledged) + 3
    theirs = lake.theirs.load_table("db.t")
    assert len(list(theirs.scan().plan_files())) == len(rows)
    numbers = [snapshot.sequence_number for snapshot in theirs.snapshots()]
    assert numbers == list(range(1, len(numbers) + 1))


def test_lost_replies_from_the_store_neither_fail_nor_double_an_append(tmp_path, link):
    catalog = marquet.iceberg.Catalog(
        f"sqlite:///{tmp_path}/c.db", warehouse=link.url(tmp_path.name), storage=link.storage
    )
    table = catalog.create_table("db.t", "n int64")
    link.configure(script=["lost", ""] * 4, only="^PUT")
    table.append([(1,)])
    assert [request.fault for request in link.traffic().log].count("lost") == 4
    assert catalog.load_table("db.t").read().to_pylist() == [{"n": 1}]
