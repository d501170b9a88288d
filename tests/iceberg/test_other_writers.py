"""Metadata and manifests as other engines write them."""

import datetime as dt
import json
import pickle
import random
import struct
import uuid
from pathlib import Path

import fastavro
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg.test_reading import PATH_ID, commit_deletes, edited, local, numbers, position_deletes
from marquet import splits
from marquet.iceberg import DataFile, open_table
from pyiceberg.types import StringType


def rewrite_avro(location, edit):
    with local(location).open("rb") as file:
        reader = fastavro.reader(file)
        header, records = dict(reader.metadata), list(reader)
    schema = json.loads(header.pop("avro.schema"))
    del header["avro.codec"]
    edit(schema, records)
    with local(location).open("wb") as file:
        fastavro.writer(file, schema, records, metadata=header)


def avro_fields(schema):
    if isinstance(schema, list):
        for branch in schema:
            yield from avro_fields(branch)
    elif isinstance(schema, dict):
        for field in schema.get("fields", []):
            yield from avro_fields(field["type"])
            yield field
        yield from avro_fields(schema.get("items"))


def nullable(field):
    if not isinstance(field["type"], list):
        field["type"] = ["null", field["type"]]


def null_last(field):
    nullable(field)
    field["type"].reverse()
    field.pop("default", None)


def nullable_items(field):
    for branch in field["type"] if isinstance(field["type"], list) else []:
        if isinstance(branch, dict) and "items" in branch:
            branch["items"] = ["null", branch["items"]]


HABITS = {
    "nullable": nullable,
    "null_last": null_last,
    "nullable_items": nullable_items,
    "long_for_int": lambda field: field["type"] == "int" and field.update(type="long"),
    "ids_as_text": lambda field: field.update({"field-id": str(field["field-id"])}),
    "no_ids": lambda field: field.pop("field-id"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_manifests_are_read_however_their_avro_schema_is_spelled(lake, habit):
    theirs = lake.theirs.create_table("db.t", pa.schema({"n": pa.int64(), "p": pa.string()}))
    with theirs.update_spec() as update:
        update.add_identity("p")
    theirs.append(pa.table({"n": [1, 2, 3], "p": ["a", "b", None]}))
    table = lake.ours.load_table("db.t")
    for location in [table.manifests()[0].path, table.current_snapshot.manifest_list]:
        rewrite_avro(location, lambda schema, _: list(map(HABITS[habit], avro_fields(schema))))
    table = lake.ours.load_table("db.t")
    assert sorted(numbers(table)) == [1, 2, 3]
    for where, n in [("n = 1", 1), ("p = 'b'", 2), ("p IS NULL", 3)]:
        assert (numbers(table, where), len(table.files(where))) == ([n], 1)


@pytest.mark.parametrize("field", ["status", "data_file", "partition"])
def test_a_null_where_a_value_is_needed_is_damage(lake, field):
    def edit(schema, records):
        list(map(nullable, avro_fields(schema)))
        (records[1]["data_file"] if field == "partition" else records[1])[field] = None

    table = lake.ours.create_table("db.t", "n int64", partition_by="n")
    table.append([(1,), (2,)])
    rewrite_avro(table.manifests()[0].path, edit)
    with pytest.raises(marquet.CorruptError):
        numbers(table, "n = 2")


def java_order(value):
    return struct.unpack(">qq", value)


def register(table, path, data, group_rows, **metrics):
    ids = [{"PARQUET:field_id": str(n + 1)} for n in range(data.num_columns)]
    schema = pa.schema(map(pa.Field.with_metadata, data.schema, ids))
    pq.write_table(data.cast(schema), path, row_group_size=group_rows)
    offsets = list(range(4, 4 + pq.read_metadata(path).num_row_groups))
    with table.new_manifest() as manifest:
        size = path.stat().st_size
        manifest.add(DataFile(str(path), len(data), size, split_offsets=offsets, **metrics))
    table.commit([manifest.close()])


@pytest.mark.parametrize("group_rows", [10, 25, 35, 60])
def test_javas_bounds_of_uuids_drop_no_row(lake, group_rows):
    generator = random.Random(group_rows)
    values = sorted(generator.randbytes(16) for _ in range(60))
    groups = [values[start : start + group_rows] for start in range(0, 60, group_rows)]
    lower = min((group[0] for group in groups), key=java_order)
    upper = max((group[-1] for group in groups), key=java_order)
    table = lake.ours.create_table("db.t", "u uuid")
    data = pa.table({"u": pa.array(values, pa.uuid())})
    register(
        table, lake.folder / "f", data, group_rows, lower_bounds={1: lower}, upper_bounds={1: upper}
    )
    assert [table.read([], "u = ?", [uuid.UUID(bytes=v)]).count() for v in values] == [1] * 60
    assert len(table.files("u = ?", [uuid.UUID(int=0)])) == (len(groups) > 1)


def test_our_own_bounds_of_uuids_still_rule_files_out(lake):
    table = lake.ours.create_table(
        "db.t", "u uuid", properties={"write.parquet.row-group-limit": 1}
    )
    table.append([(uuid.UUID(int=n),) for n in (1, 2)])
    table.append([(uuid.UUID(int=n),) for n in (3, 4)])
    table.compact()
    assert len(table.files("u = ?", [uuid.UUID(int=3)])) == 1


@pytest.mark.parametrize("seed", range(8))
def test_summaries_of_uuids_mislead_neither_java_nor_us(lake, seed):
    generator = random.Random(seed)
    halves = [struct.pack(">q", n) for n in (1, 2, -2, -1)]
    values = {generator.choice(halves[: 1 + seed % 4]) + generator.choice(halves) for _ in range(4)}
    table = lake.ours.create_table("db.t", "u uuid", partition_by="u")
    table.append([(uuid.UUID(bytes=value),) for value in values])

    def as_java_writes(_, records):
        for summary in records[0]["partitions"] or []:
            for order in (java_order, bytes):
                low, high = order(summary["lower_bound"]), order(summary["upper_bound"])
                assert all(low <= order(value) <= high for value in values)
        low, high = min(values, key=java_order), max(values, key=java_order)
        records[0]["partitions"] = [
            {"contains_null": False, "lower_bound": low, "upper_bound": high}
        ]

    rewrite_avro(table.current_snapshot.manifest_list, as_java_writes)
    table = lake.ours.load_table("db.t")
    assert all(table.read([], "u = ?", [uuid.UUID(bytes=v)]).count() == 1 for v in values)


@pytest.mark.parametrize(
    ("values", "metrics"),
    [
        (["abcdef", "abcdez"], {"lower_bounds": {1: b"abcd"}, "upper_bounds": {1: b"abcd"}}),
        (["aé", "aü"], {"upper_bounds": {1: b"a\xc3"}}),
        ([b"a\xff\xff\x01"], {"upper_bounds": {1: b"a\xff"}}),
        ([b"\xff\xff"], {"upper_bounds": {1: b"\xff"}}),
        (pa.array([b"abc"], pa.binary(3)), {"upper_bounds": {1: b"ab"}}),
        (
            [5.0, float("nan"), 1.0],
            {
                "lower_bounds": {1: struct.pack("<d", 5)},
                "upper_bounds": {1: struct.pack("<d", float("nan"))},
            },
        ),
        ([1, 2], {"value_counts": {1: 0}, "null_counts": {1: 0}}),
        ([1, None], {"value_counts": {1: 1}, "null_counts": {1: 1}}),
    ],
)
def test_metrics_that_are_cut_or_miscounted_drop_no_row(lake, values, metrics):
    data = pa.table({"x": values})
    table = lake.ours.create_table("db.t", data.schema)
    register(table, lake.folder / "f", data, 9, **metrics)
    for value in data["x"].to_pylist():
        if value is not None and value == value:
            assert table.read(where="x = ?", params=[value]).to_pydict() == {"x": [value]}


@pytest.mark.parametrize("seed", range(6))
def test_deletes_apply_wherever_their_bounds_are_cut(lake, seed):
    generator = random.Random(seed)
    table = lake.ours.create_table("db.t", "n int64")
    paths = [str(lake.folder / name) for name in ("a", "a1", "a12", "b")]
    for index, path in enumerate(paths):
        pq.write_table(pa.table({"n": range(10 * index, 10 * index + 10)}), path)
    table.add_files(paths)
    alive, files = set(range(40)), []
    for name in range(6):
        gone = generator.sample(range(40), generator.choice([1, 2]))
        deletes = sorted((paths[n // 10], n % 10) for n in gone)
        cut = generator.choice([1, 16, len(paths[0]), len(paths[1]), 999])
        lower, upper = ({PATH_ID: deletes[end][0][:cut].encode()} for end in (0, -1))
        path = lake.folder / f"deletes{name}"
        files.append(position_deletes(path, deletes, lower_bounds=lower, upper_bounds=upper))
        alive -= set(gone)
    commit_deletes(table, *files)
    assert numbers(table) == sorted(alive)


@pytest.mark.parametrize(
    "kind", [pa.binary(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())], ids=str
)
def test_a_delete_file_may_keep_its_paths_in_any_kind_of_string(lake, kind):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(1,), (2,), (3,)])
    paths, path = pa.array([table.files()[0].path] * 2).cast(kind), lake.folder / "d"
    pq.write_table(pa.table({"file_path": paths, "pos": [0, 2]}), path)
    commit_deletes(table, DataFile(str(path), 2, path.stat().st_size, content="position_deletes"))
    assert numbers(table) == [2]


@pytest.mark.parametrize("unit", ["ms", "us"])
def test_the_table_says_whether_a_timestamp_has_a_zone(lake, unit):
    table = lake.ours.create_table("db.t", "at timestamp(us, UTC)")
    register(table, lake.folder / "f", pa.table({"at": pa.array([0], pa.timestamp(unit))}), 1)
    found = table.read(where="at < '1971-01-01'").to_pydict()
    assert found == {"at": [dt.datetime(1970, 1, 1, tzinfo=dt.UTC)]}


def test_defaults_fill_structs_at_every_depth_but_no_null(lake):
    point = "struct<a: int32>"
    schema = f"n int64, s struct<t: {point}>, l list<{point}>, m map<string, {point}>"
    table = lake.ours.create_table("db.t", schema)
    one, filled = {"a": 1}, {"a": 1, "b": "x"}
    table.append(
        [
            (0, {"t": one}, [one, None], {"k": one, "j": None}),
            (1, {"t": None}, [], {}),
            (2, None, None, None),
        ]
    )
    ids = iter(range(100, 200))

    def field(name, kind, default=None):
        added = {"id": next(ids), "name": name, "type": kind, "required": False}
        return added | {"initial-default": default}

    def holder():
        return {"type": "struct", "fields": [field("b", "STRING", "x")]}

    def evolve(metadata):
        metadata["format-version"] = 3
        fields = metadata["schemas"][0]["fields"]
        s, items, pairs = (column["type"] for column in fields[1:])
        for target in (s["fields"][0]["type"], items["element"], pairs["value"]):
            target["fields"].append(field("b", "string", "x"))
        s["fields"].append(field("u", holder(), {}))
        later = {"type": "list", "element": holder(), "element-id": 99, "element-required": True}
        fields += [field("absent", holder()), field("present", holder(), {}), field("more", later)]

    table = edited(table, lake.folder / "x.metadata.json", evolve)
    expected = {
        "n": [0, 1, 2],
        "s": [{"t": filled, "u": {"b": "x"}}, {"t": None, "u": {"b": "x"}}, None],
        "l": [[filled, None], [], None],
        "m": [[("k", filled), ("j", None)], [], None],
        "absent": [None] * 3,
        "present": [{"b": "x"}] * 3,
        "more": [None] * 3,
    }
    [share] = pickle.loads(pickle.dumps(splits.plan(table.read())))
    for scan in (table.read(), share.read()):
        data = pa.table(scan)
        data.validate(full=True)
        assert data.to_pydict() == expected
    for name, rows in {
        "s.t.b": [0],
        "s.u.b": [0, 1],
        "absent.b": [],
        "present.b": [0, 1, 2],
    }.items():
        values = ["x" if n in rows else None for n in range(3)]
        assert table.read([name]).to_pydict()[name] == values
        assert table.read([name], "n != 1").to_pydict()[name] == values[::2]
        assert numbers(table, f"{name} = 'x'") == numbers(table, f"{name} != 'y'") == rows
        assert numbers(table, f"{name} IS NULL") == sorted({0, 1, 2} - set(rows))
    assert (numbers(table, "s.u IS NULL"), numbers(table, "absent IS NULL")) == ([2], [0, 1, 2])


def test_a_dropped_column_of_a_type_that_we_lack_stops_only_earlier_snapshots(lake):
    table = lake.ours.create_table("db.t", "n int64")
    first = table.append([(1,)])

    def drop(metadata):
        [old] = metadata["schemas"]
        metadata["schemas"].append({**old, "schema-id": 1, "fields": old["fields"][:]})
        old["fields"].append({"id": 2, "name": "v", "type": "tensor", "required": False})
        metadata["current-schema-id"] = 1

    table = edited(table, lake.folder / "x.metadata.json", drop)
    assert numbers(table) == [1]
    with pytest.raises(marquet.UnsupportedError, match="tensor"):
        table.at(first.id)


def test_a_snapshot_of_version_1_may_name_its_manifests_itself(lake):
    schema = pa.schema({"n": pa.int64()})
    theirs = lake.theirs.create_table("db.t", schema, properties={"format-version": "1"})
    theirs.append(pa.table({"n": [1]}))
    with theirs.update_spec() as update:
        update.add_identity("n")
    theirs.append(pa.table({"n": [2, 3]}))
    table = lake.ours.load_table("db.t")

    def embed(metadata):
        del metadata["snapshots"][-1]["manifest-list"]
        metadata["snapshots"][-1]["manifests"] = [manifest.path for manifest in table.manifests()]

    table = edited(table, lake.folder / "x.metadata.json", embed)
    assert (sorted(numbers(table)), numbers(table, "n = 3")) == ([1, 2, 3], [3])


def test_keys_follow_their_columns_through_renames(lake):
    table = lake.ours.create_table("db.t", "a string, s struct<k: string>", keys=["a", "s.k"])
    theirs = lake.theirs.load_table("db.t")
    theirs.update_schema().rename_column("a", "b").rename_column("s", "t").commit()
    theirs.update_schema().add_column("a", StringType()).commit()
    table.refresh()
    texts = [f"{n * 7919 % 5000:030}" for n in range(5000)]
    table.append(pa.table({"b": texts, "t": [{"k": text} for text in texts], "a": texts}))
    [file] = table.files()
    group = pq.read_metadata(local(file.path)).row_group(0)
    assert [bool(group.column(n).bloom_filter_offset) for n in range(3)] == [True, True, False]
    assert [len(file.lower_bounds[id]) for id in (1, 3, 4)] == [30, 30, 16]


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("unit", [None, "ms"])
def test_int96_is_read_as_the_table_says(lake, zone, unit):
    moments = [dt.datetime(9999, 12, 31, 1, 2, 3, 4000), dt.datetime(2024, 5, 1), None]
    times = pa.array(moments, pa.timestamp("us", zone))
    data = pa.table({"n": [0, 1, 2], "at": times, "s": pa.StructArray.from_arrays([times], ["at"])})
    path = lake.folder / "impala"
    pq.write_table(data, path, use_deprecated_int96_timestamps=True, store_schema=False)
    table = lake.ours.create_table("db.t", data.schema, int96_unit=unit)
    table.add_files(path)
    assert table.read().to_pylist() == data.to_pylist()
    assert table.read(["n"], "at = ?", [times[1].as_py()]).to_pydict() == {"n": [1]}
    assert numbers(table, "s.at > '3000-01-01'") == [0]


@pytest.mark.parametrize("depth", [60, 83, 84, 90])
def test_a_table_that_was_created_can_be_loaded(lake, depth):
    schema = "a " + "struct<a: " * depth + "int64" + ">" * depth
    if depth > 83:
        with pytest.raises(marquet.LimitExceededError, match="nested too deeply"):
            lake.ours.create_table("db.t", schema)
        assert lake.ours.list_tables("db") == []
    else:
        lake.ours.create_table("db.t", schema).append([(None,)])
        assert lake.ours.load_table("db.t").read().to_pylist() == [{"a": None}]


def test_a_new_table_does_not_depend_on_the_working_folder(lake, monkeypatch):
    monkeypatch.chdir(lake.folder)
    folders = {"write.data.path": "rows", "write.metadata.path": "notes"}
    table = lake.ours.create_table("db.t", "n int64", properties=folders)
    table.append([(1,)])
    monkeypatch.chdir(Path.cwd().parent)
    assert numbers(open_table(table.metadata_location)) == [1]
