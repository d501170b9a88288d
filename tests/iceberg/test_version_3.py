"""What format version 3 adds, and tables that are opened by their roots."""

import datetime as dt
import json
import pickle
import struct

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta.logs import framed
from iceberg.test_other_writers import register, rewrite_avro
from iceberg.test_reading import commit_deletes, edited, local, numbers, position_deletes
from marquet.iceberg import Catalog, DataFile


def upgraded(table, folder, edit=lambda fields: None):
    def upgrade(metadata):
        metadata["format-version"] = 3
        edit(metadata["schemas"][-1]["fields"])

    return edited(table, folder / "v3.metadata.json", upgrade)


def test_a_deletion_vector_supersedes_the_position_files_of_its_data_file(lake):
    table = lake.ours.create_table("db.t", "n int64")
    for start in (0, 5, 10):
        table.append([(n,) for n in range(start, start + 5)])
    paths = sorted(
        (file.path for file in table.files()), key=lambda path: numbers(marquet.open(path))
    )
    commit_deletes(table, position_deletes(lake.folder / "old", [(paths[0], 4), (paths[2], 4)]))
    blobs = [framed([0, 1]), framed([2])]
    puffin = lake.folder / "vectors.puffin"
    puffin.write_bytes(b"PFA1" + b"".join(blobs))
    details = [{"content": "position_deletes", "referenced_data_file": path} for path in paths[:2]]
    commit_deletes(table, *(DataFile(f"/{n}", 1, 9, **details[n]) for n in (0, 1)))

    def into_vectors(schema, records):
        fields = schema["fields"][-1]["type"]["fields"]
        for number, name in (144, "content_offset"), (145, "content_size_in_bytes"):
            fields.append({"name": name, "type": ["null", "long"], "field-id": number})
        for at, record in enumerate(records):
            record["data_file"] |= {
                "file_path": str(puffin),
                "file_format": "PUFFIN",
                "record_count": 2 - at,
                "referenced_data_file": paths[at],
                "content_offset": 4 + at * len(blobs[0]),
                "content_size_in_bytes": len(blobs[at]),
            }

    newest = max(table.manifests(), key=lambda manifest: manifest.sequence_number)
    rewrite_avro(newest.path, into_vectors)
    table = upgraded(table, lake.folder)
    alive = [2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13]
    assert (numbers(table), table.num_rows) == (alive, len(alive))
    index = {"index_location": lake.folder / "index"}
    table.index(keys="n", **index)
    indexed = marquet.iceberg.open_table(table.metadata_location, **index)
    assert numbers(indexed, "n IN (1, 4, 7, 8, 14)") == [4, 8]


def test_defaults_fill_fields_inside_lists_and_maps(lake):
    item = pa.struct({"a": pa.int64()})
    schema = pa.schema({"n": pa.int64(), "l": pa.list_(item), "m": pa.map_(pa.string(), item)})
    table = lake.ours.create_table("db.t", schema)
    table.append(
        pa.table([[0, 1], [[{"a": 1}, None], None], [[("k", {"a": 2})], []]], schema=schema)
    )

    def add_fields(fields):
        for number, inner in (20, fields[1]["type"]["element"]), (21, fields[2]["type"]["value"]):
            new = {"id": number, "name": "b", "type": "string", "required": True}
            inner["fields"].append(new | {"initial-default": "x"})

    table = upgraded(table, lake.folder, add_fields)
    assert table.read().to_arrow().to_pylist() == [
        {"n": 0, "l": [{"a": 1, "b": "x"}, None], "m": [("k", {"a": 2, "b": "x"})]},
        {"n": 1, "l": None, "m": []},
    ]
    assert numbers(table, "'x' = ANY(l.b)") == numbers(table, "m['k'].b = 'x'") == [0]
    assert table.read(["l.b"]).to_pydict() == {"l.b": [["x", None], None]}


def test_dates_may_become_timestamps_and_those_may_have_nanoseconds(lake):
    table = lake.ours.create_table("db.t", "n int64, day date, at timestamp")
    times = pa.array([1, 2], pa.timestamp("ns"))
    days = [dt.date(2024, 5, 1), dt.date(2024, 5, 2)]
    bounds = {
        "lower_bounds": {2: struct.pack("<i", 19844)},
        "upper_bounds": {2: struct.pack("<i", 19845)},
    }
    register(
        table, lake.folder / "a", pa.table({"n": [0, 1], "day": days, "at": times}), 9, **bounds
    )

    def promote(fields):
        fields[1]["type"], fields[2]["type"] = "timestamp", "timestamp_ns"

    table = upgraded(table, lake.folder, promote)
    assert table.read(["at"]).to_arrow()["at"].chunks == [times]
    assert numbers(table, "day > '2024-05-01 12:00'") == [1]
    assert numbers(table, "at = '1970-01-01 00:00:00.000000001'") == [0]


@pytest.mark.parametrize(
    ("kind", "meaning"),
    [
        ("geometry", {}),
        ("geometry(EPSG:3857)", {"crs": "EPSG:3857"}),
        ("geography(OGC:CRS84, karney)", {"edges": "karney"}),
    ],
)
def test_shapes_keep_their_meaning_and_their_boxes_are_no_bounds(lake, kind, meaning):
    point = struct.pack("<BIdd", 1, 1, 3, 4)
    table = lake.ours.create_table("db.t", "n int64, shape binary")
    box = {"lower_bounds": {2: point[5:]}, "upper_bounds": {2: point[5:]}}
    register(table, lake.folder / "a", pa.table({"n": [0], "shape": [point]}), 9, **box)
    table = upgraded(table, lake.folder, lambda fields: fields[1].update(type=kind))
    scan = table.read(["shape"], "shape IS NOT NULL")
    metadata = scan.to_arrow().schema.field("shape").metadata
    assert (scan.to_pylist(), metadata[b"ARROW:extension:name"]) == (
        [{"shape": point}],
        b"geoarrow.wkb",
    )
    assert meaning.items() <= json.loads(metadata[b"ARROW:extension:metadata"]).items()


def test_a_variant_has_its_parts_by_name_and_is_null_in_older_files(lake):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(0,)])
    seven = {"value": b"\x02\x01\x00\x00\x02\x0c\x07", "metadata": b"\x01\x01\x00\x01a"}
    register(table, lake.folder / "a", pa.table({"n": [1], "v": [seven]}), 9)
    column = {"id": 2, "name": "v", "type": "variant", "required": False}
    table = upgraded(table, lake.folder, lambda fields: fields.append(column))
    assert table.read(["v"], variants="values").to_pydict() == {"v": [None, {"a": 7}]}
    assert numbers(table, "v.a = 7") == numbers(table, "v.value IS NOT NULL") == [1]
    assert table.read(["v"]).to_polars().unnest("v")["value"].to_list() == [None, seven["value"]]


def test_nothing_is_written_to_a_table_of_version_3(tmp_path):
    table = Catalog(tmp_path).create_table("db.t", "n int64")
    table.append([(1,), (2,)])
    path = local(table.metadata_location)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format-version": 3}))
    table, stored = Catalog(tmp_path).load_table("db.t"), sorted(tmp_path.rglob("*"))
    for change in [
        lambda: table.append([(3,)]),
        lambda: table.stage([(3,)]),
        lambda: table.delete("n = 1"),
        lambda: table.upsert([(1,)], on="n"),
        lambda: table.overwrite([(1,)]),
        lambda: table.alter(add="m int64"),
        lambda: table.maintain(keep_history=0, orphan_age=0),
        lambda: table.expire_snapshots(0),
        lambda: table.remove_orphans(0),
        lambda: table.index(keys="n"),
        table.rewrite_files,
        table.compact,
    ]:
        with pytest.raises(marquet.UnsupportedError, match="format version 3"):
            change()
        assert sorted(tmp_path.rglob("*")) == stored


def test_a_branch_or_tag_is_read_by_its_name(lake, cli):
    table = lake.ours.create_table("db.t", "n int64")
    first = table.append([(1,)])
    theirs = lake.theirs.load_table("db.t")
    theirs.manage_snapshots().create_tag(first.id, "v1").create_branch(first.id, "audit").commit()
    theirs.append(pa.table({"n": [2]}), branch="audit")
    table.append([(3,)])
    assert [numbers(table.at(name)) for name in ("v1", "audit", "main")] == [[1], [1, 2], [1, 3]]
    with pytest.raises(marquet.InvalidArgumentError, match="nor a branch or tag"):
        table.at("v2")
    read = ["table", "read", "db.t", "--catalog", lake.uri, "--count", "--snapshot"]
    assert cli(*read, "v1").stdout == "1\n"
    assert 'no snapshot, branch or tag "v2"' in cli.error(*read, "v2")


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_root_gives_the_newest_version_though_its_hint_is_behind(tmp_path, minio, is_remote):
    folder = minio.url(tmp_path.name) if is_remote else str(tmp_path)
    catalog, root = Catalog(folder, storage=minio.storage), f"{folder}/db/t"
    table = catalog.create_table("db.t", "n int64")
    first = table.append([(1,), (2,)])
    opened = marquet.open(root, storage=minio.storage)
    saved = pickle.dumps(marquet.open(root)) if not is_remote else None
    table.delete("n = 1")
    hint = "db/t/metadata/version-hint.text"
    minio.put(f"{tmp_path.name}/{hint}", b"2") if is_remote else (tmp_path / hint).write_text("2")
    assert (numbers(opened), opened.table_version) == ([1, 2], first.id)
    opened.refresh()
    assert (numbers(opened), len(opened.files)) == ([2], 1)
    assert numbers(marquet.open(root, storage=minio.storage, table_version=first.id)) == [1, 2]
    assert is_remote or numbers(pickle.loads(saved)) == [1, 2]
    catalog.drop_table("db.t")
    with pytest.raises(marquet.NotFoundError, match="dropped"):
        opened.refresh()


def test_a_root_needs_a_hint_which_may_name_a_file(lake, cli, tmp_path):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(1,)])
    metadata = local(table.metadata_location)
    root = metadata.parent.parent
    assert "open it as a table" in cli.error("read", root)
    (root / "metadata/version-hint.text").write_text(metadata.name.removesuffix(".metadata.json"))
    cli("write", root, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {"n": [1]}
    assert "marquet table index" in cli.error("index", root, "--key", "n")
