import asyncio
import datetime as dt
import gzip
import json
import random
from pathlib import Path

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from marquet.iceberg import DataFile, open_table

PATH_ID, POSITION_ID = 2147483546, 2147483545


def local(location):
    return Path(location.removeprefix("file://"))


def numbers(readable, where=None):
    return readable.read(["n"], where).to_pydict()["n"]


def commit_deletes(table, *files):
    with table.new_manifest("deletes") as manifest:
        for file in files:
            manifest.add(file)
    return table.commit([manifest.close()])


def position_deletes(path, deletes, **details):
    fields = [("file_path", pa.string(), PATH_ID), ("pos", pa.int64(), POSITION_ID)]
    schema = pa.schema(
        [pa.field(name, kind, False, {"PARQUET:field_id": str(id)}) for name, kind, id in fields]
    )
    pq.write_table(pa.table(list(zip(*sorted(deletes), strict=True)), schema=schema), path)
    size = path.stat().st_size
    return DataFile(str(path), len(deletes), size, content="position_deletes", **details)


def test_a_filtered_read_equals_a_full_read_filtered_afterwards(lake):
    generator = random.Random(3)
    start = dt.datetime(1969, 12, 29)
    rows = [
        {
            "n": n,
            "at": generator.choice([None, start + dt.timedelta(minutes=generator.randrange(8000))]),
            "s": generator.choice([None, "", "ab", "abc", "b", "ÿz"]),
        }
        for n in range(300)
    ]
    terms = ["day(at)", "bucket(2, n)", "truncate(1, s)"]
    properties = {
        "commit.manifest.target-size-bytes": 5000,
        "write.metadata.metrics.default": "none",
    }
    schema = "n int64, at timestamp, s string"
    table = lake.ours.create_table("db.t", schema, partition_by=terms, properties=properties)
    table.append(rows)
    marquet.write(rows, lake.folder / "plain", schema=schema)
    plain = marquet.open(lake.folder / "plain")

    terms = ["n = 7", "n IN (1, 2)", "n > 250", "at < '1970-01-01'", "at >= '1969-12-31 12:00'"]
    terms += ["at IS NULL", "s LIKE 'ab%'", "s LIKE 'ÿ%'", "s = ''", "s > 'abc'", "s IS NULL"]
    for _ in range(60):
        a, b, c = (generator.choice(["", "NOT "]) + generator.choice(terms) for _ in range(3))
        where = generator.choice([f"{a} AND {b} AND {c}", f"({a} OR {b}) AND {c}", a])
        assert sorted(numbers(table, where)) == numbers(plain, where), where
    assert len(table.files("n = 7 AND at >= '1970-01-02' AND at < '1970-01-03' AND s = 'b'")) == 1


def test_manifests_are_ruled_out_by_their_summaries_and_then_kept(lake):
    table = lake.ours.create_table("db.t", "n int64, p int32", partition_by="p")
    for n in range(6):
        table.append([(n, n)])
    table = lake.ours.load_table("db.t")
    for manifest in table.manifests()[1:]:
        local(manifest.path).unlink()
    assert numbers(table, "p = 5") == [5]
    local(table.manifests()[0].path).unlink()
    local(table.current_snapshot.manifest_list).unlink()
    assert numbers(table, "p >= 5 AND n = 5") == [5]
    with pytest.raises(marquet.NotFoundError, match=r"\.avro"):
        numbers(table)


def test_a_lookup_by_an_ordered_key_takes_five_rounds_cold_and_two_after(tmp_path, link):
    catalog = marquet.iceberg.Catalog(
        f"sqlite:///{tmp_path}/c.db", warehouse=link.url(tmp_path.name), storage=link.storage
    )
    properties = {"write.target-file-size-bytes": 1 << 18, "commit.manifest.target-size-bytes": 1}
    table = catalog.create_table("db.t", "n int64, b binary", keys="n", properties=properties)
    generator = random.Random(4)
    table.append(
        pa.table({"n": range(50_000), "b": [generator.randbytes(50) for _ in range(50_000)]})
    )
    assert len(table.manifests()) > 4

    link.configure()
    table = catalog.load_table("db.t")
    cold, kept = table.read(where="n = 123"), table.read(where="n = 43210")
    assert [scan.to_pydict()["n"] for scan in (cold, kept)] == [[123], [43210]]
    assert table.stats["rounds"] + cold.stats["rounds"] <= 5
    assert kept.stats["rounds"] <= 2 and kept.stats["bytes_fetched"] < 100_000
    counted = sum(part.stats["requests"] + part.stats["hedges"] for part in (table, cold, kept))
    assert link.traffic().requests <= counted


def test_position_deletes_apply_to_older_files_of_their_partition(lake):
    table = lake.ours.create_table("db.t", "n int64, p int32", partition_by="p")
    before = table.append([(n, n // 5) for n in range(10)])
    staged = table.stage([(10, 0), (11, 0)])
    zero, one = (file.path for file in table.files())
    later = next(marquet.iceberg.read_manifest(staged[0])).file.path
    commit_deletes(
        table,
        position_deletes(lake.folder / "a", [(zero, 0), (zero, 3), (later, 0)], partition=[0]),
        position_deletes(lake.folder / "b", [(zero, 3), (zero, 1)], partition=[0]),
        position_deletes(lake.folder / "c", [(one, 4)], partition=[1], referenced_data_file=one),
    )
    theirs = lake.theirs.load_table("db.t").scan().to_arrow()
    assert sorted(theirs["n"].to_pylist()) == numbers(table) == [2, 4, 5, 6, 7, 8]
    table.commit(staged)

    alive = [2, 4, 5, 6, 7, 8, 10, 11]
    scan = table.read(["n"])
    assert (scan.to_pydict()["n"], scan.stats["rounds"] <= 5) == (alive, True)
    assert (table.num_rows, numbers(table, "n IN (3, 4, 9)")) == (8, [4])
    assert numbers(table.at(before.id)) == list(range(10))
    table.compact()
    assert numbers(table) == alive

    async def read():
        return [n async for batch in table.read(["n"]) for n in batch.to_pydict()["n"]]

    assert asyncio.run(read()) == alive


@pytest.mark.parametrize(
    ("details", "feature"),
    [
        ({"content": "equality_deletes", "equality_ids": [1], "format": "AVRO"}, 'format "AVRO"'),
        ({"content": "position_deletes", "format": "ORC"}, 'format "ORC"'),
        ({"content": "position_deletes", "key_metadata": b"k"}, "encryption"),
    ],
)
def test_deletes_that_we_cannot_apply_are_refused_by_name(lake, details, feature):
    table = lake.ours.create_table("db.t", "n int64", partition_by="n")
    table.append([(1,), (2,)])
    commit_deletes(table, DataFile("/deletes", 1, 9, partition=[1], **details))
    with pytest.raises(marquet.UnsupportedError, match=feature):
        numbers(table)
    assert numbers(table, "n = 2") == [2]


def edited(table, path, edit):
    metadata = json.loads(local(table.metadata_location).read_text())
    edit(metadata)
    path.write_bytes(gzip.compress(json.dumps(metadata).encode()))
    return open_table(path)


def test_a_bare_metadata_file_is_read_only_and_may_be_of_version_3(lake):
    table = lake.ours.create_table("db.t", "n int64", partition_by="bucket(4, n)")
    table.append([(1,), (2,)])
    with pytest.raises(marquet.UnsupportedError, match="read-only"):
        open_table(table.metadata_location).append([(3,)])

    def upgrade(metadata):
        metadata["format-version"] = 3
        metadata["partition-specs"][0]["fields"][0]["transform"] = "zorder"
        field = {"id": 2, "name": "d", "type": "date", "required": True}
        metadata["schemas"][0]["fields"].append({**field, "initial-default": "2024-05-01"})

    upgraded = edited(table, lake.folder / "v3.gz.metadata.json", upgrade)
    rows = upgraded.read(where="n = 2 AND d > '2024-01-01'").to_pylist()
    assert rows == [{"n": 2, "d": dt.date(2024, 5, 1)}]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update({"format-version": 4}), "format version 4 is not supported"),
        (lambda m: m["schemas"][0]["fields"][0].update(type="tensor"), '"tensor" is not supp'),
        (lambda m: m.update(snapshots=[]), "not among the snapshots"),
        (lambda m: m.update({"current-schema-id": 9}), "no schema 9"),
        (lambda m: m.update(location=5), '"location" is not a string'),
    ],
)
def test_metadata_that_we_cannot_follow_is_refused_with_its_cause(lake, edit, message):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(1,)])
    with pytest.raises(marquet.Error, match=f"x.metadata.json: .*{message}"):
        edited(table, lake.folder / "x.metadata.json", edit)


def test_an_identity_partition_stands_in_for_a_column_that_a_file_lacks(lake):
    table = lake.ours.create_table("db.t", "n int64, region string", partition_by="region")
    path = lake.folder / "hive"
    schema = pa.schema([pa.field("n", pa.int64(), metadata={"PARQUET:field_id": "1"})])
    pq.write_table(pa.table({"n": [1]}, schema), path)
    with table.new_manifest() as manifest:
        manifest.add(DataFile(str(path), 1, path.stat().st_size, partition=["north"]))
    table.commit([manifest.close()])
    assert table.read(where="region LIKE 'n%'").to_pylist() == [{"n": 1, "region": "north"}]


def test_a_file_with_neither_field_ids_nor_a_name_mapping_is_not_read_as_nulls(lake):
    table = lake.ours.create_table("db.t", "n int64")
    path = lake.folder / "plain"
    pq.write_table(pa.table({"n": [1]}), path)
    with table.new_manifest() as manifest:
        manifest.add(DataFile(str(path), 1, path.stat().st_size))
    table.commit([manifest.close()])
    with pytest.raises(marquet.Error, match="plain: its columns have no field ids"):
        numbers(table)


@pytest.mark.parametrize("required", [True, False])
def test_a_default_never_fills_a_struct_that_is_null(lake, required):
    point = pa.field("p", pa.struct({"x": pa.int32()}), nullable=not required)
    table = lake.ours.create_table("db.t", pa.schema([point]))
    table.append([({"x": 1} if required else None,)])

    def add_field(metadata):
        field = {"id": 3, "name": "y", "type": "int", "required": False, "initial-default": 7}
        metadata["schemas"][0]["fields"][0]["type"]["fields"].append(field)

    table = edited(table, lake.folder / "x.metadata.json", add_field)
    found = table.read(where="p.y = 7").to_pylist()
    assert found == ([{"p": {"x": 1, "y": 7}}] if required else [])


def test_a_date_may_be_promoted_to_a_timestamp(lake):
    table = lake.ours.create_table("db.t", "n int64, at date", partition_by="month(at)")
    table.append([(1, dt.date(1969, 12, 31)), (2, dt.date(2024, 5, 1))])

    def promote(metadata):
        metadata["format-version"] = 3
        metadata["schemas"][0]["fields"][1]["type"] = "timestamp"

    table = edited(table, lake.folder / "x.metadata.json", promote)
    assert table.read(where="at > '2024-04-30 12:00'").to_pylist() == [
        {"n": 2, "at": dt.datetime(2024, 5, 1)}
    ]
    assert numbers(table, "at < '1969-12-31 00:00:01'") == [1]
    assert numbers(table, "at = '2024-05-01 00:00:01'") == []


def test_a_delete_past_the_end_of_its_file_removes_nothing(lake):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(1,), (2,)])
    [file] = table.files()
    commit_deletes(table, position_deletes(lake.folder / "d", [(file.path, 0), (file.path, 2)]))
    assert (table.num_rows, numbers(table)) == (1, [2])
