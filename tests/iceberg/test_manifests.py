"""Avro and manifests, with fastavro and PyIceberg as judges."""

import io
import json
import pickle
from decimal import Decimal

import fastavro
import marquet
import pytest
from marquet.iceberg import (
    AvroWriter,
    DataFile,
    ManifestEntry,
    ManifestWriter,
    RollingManifestWriter,
    read_avro,
    read_manifest,
)

CODECS = ["null", "deflate", "snappy", "zstandard"]
SCHEMA = {
    "type": "record",
    "name": "a.Row",
    "fields": [
        {"name": "n", "type": "long"},
        {"name": "any", "type": ["null", "boolean", "int", "double", "string", "bytes"]},
        {"name": "ratio", "type": "float"},
        {"name": "pair", "type": {"type": "fixed", "name": "Pair", "size": 2}},
        {"name": "pairs", "type": {"type": "array", "items": "a.Pair"}},
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["x", "y"]}},
        {"name": "kinds", "type": {"type": "map", "values": "Kind"}},
    ],
}
RECORDS = [
    {
        "n": (-3) ** (n % 40),
        "any": [None, True, -n, n / 7, "é" * (n % 99), b"\xff"][n % 6],
        "ratio": n / 4,
        "pair": b"ab",
        "pairs": [b"\0\1"] * (n % 3),
        "kind": "xy"[n % 2],
        "kinds": {str(n): "y"},
    }
    for n in range(3000)
]


def open_avro(path):
    with open(path.removeprefix("file://"), "rb") as file:
        return fastavro.reader(io.BytesIO(file.read()))


@pytest.mark.parametrize("codec", CODECS)
def test_avro_files_pass_both_ways_and_know_their_length(codec):
    ours, theirs = io.BytesIO(), io.BytesIO()
    with AvroWriter(ours, SCHEMA, compression=codec, metadata={"by": "us"}) as writer:
        for record in RECORDS:
            writer.append(record)
        with pytest.raises(marquet.InvalidArgumentError, match='field "kind"'):
            writer.append({**RECORDS[0], "kind": "z"})
        estimate = len(writer)
    assert len(writer) == ours.tell() == pytest.approx(estimate, rel=0.05)
    reader = fastavro.reader(io.BytesIO(ours.getvalue()))
    assert (list(reader), reader.codec, reader.metadata["by"]) == (RECORDS, codec, "us")
    with pytest.raises(marquet.ClosedError):
        writer.append(RECORDS[0])

    fastavro.writer(theirs, SCHEMA, RECORDS, codec=codec)
    assert list(read_avro(theirs.getvalue())) == RECORDS


def field_ids(schema):
    if isinstance(schema, list):
        return [id for item in schema for id in field_ids(item)]
    if not isinstance(schema, dict):
        return []
    assert "field-id" in schema or "fields" in schema or "size" in schema or "name" not in schema
    own = [schema[key] for key in ("field-id", "element-id") if key in schema]
    return own + field_ids(list(schema.values()))


def test_headers_keep_every_field_id_and_name(lake):
    table = lake.ours.create_table("db.t", 'n int64, "1 é" decimal(9, 2)', partition_by="1 é")
    snapshot = table.append([(1, Decimal("-1.28"))])

    listing = open_avro(snapshot.manifest_list)
    schema = json.loads(listing.metadata["avro.schema"])
    assert (schema["name"], sorted(field_ids(schema))) == ("manifest_file", [*range(500, 520)])
    [listed] = listing
    assert listed["partitions"][0]["lower_bound"] == b"\x80"

    manifest = open_avro(listed["manifest_path"])
    schema = json.loads(manifest.metadata["avro.schema"])
    ids = [
        *range(5),
        *range(100, 105),
        108,
        109,
        110,
        *range(117, 123),
        *range(125, 141),
        143,
        1000,
    ]
    assert (schema["name"], sorted(field_ids(schema))) == ("manifest_entry", ids)
    assert json.loads(manifest.metadata["partition-spec"]) == [
        {"source-id": 2, "field-id": 1000, "name": "1 é", "transform": "identity"}
    ]
    keys = ["schema-id", "partition-spec-id", "format-version", "content"]
    assert [manifest.metadata[key] for key in keys] == ["0", "0", "2", "data"]
    [entry] = manifest
    assert (entry["snapshot_id"], entry["sequence_number"]) == (snapshot.id, None)
    assert list(entry["data_file"]["partition"].values()) == [Decimal("-1.28")]
    assert entry["data_file"]["lower_bounds"][1] == {"key": 2, "value": b"\x80"}


def data_file(number):
    bounds = {1: (number * 2654435761).to_bytes(8, "little")}
    return DataFile(f"/d/{number}", 10, 99, partition=[number % 16], lower_bounds=bounds)


def writers(folder):
    for number in range(1000):
        path = folder / f"{number}.avro"
        yield ManifestWriter(path, "id int64", partition_by=["bucket(16, id)"], snapshot_id=5)


def test_fields_are_found_by_id_whatever_their_names_and_order(tmp_path):
    with next(writers(tmp_path)) as writer:
        writer.add(data_file(3))
    reader = open_avro(writer.close().path)
    [record], schema = list(reader), json.loads(reader.metadata["avro.schema"])
    fields = schema["fields"][-1]["type"]["fields"]
    for field in fields:
        record["data_file"][f"f{field['field-id']}"] = record["data_file"].pop(field["name"])
        field["name"] = f"f{field['field-id']}"
    fields.append({"name": "file_path", "field-id": 999, "type": {"type": "map", "values": "int"}})
    record["data_file"]["file_path"] = {"unknown": 1}
    fields.reverse()
    changed = io.BytesIO()
    header = {key: reader.metadata[key] for key in ("schema", "partition-spec")}
    fastavro.writer(changed, schema, [record], metadata=header)
    assert list(read_manifest(changed.getvalue())) == [ManifestEntry(data_file(3), snapshot_id=5)]


@pytest.mark.parametrize("style", ["generator", "callable", "generator function"])
def test_rolling_takes_any_factory(tmp_path, style):
    source = writers(tmp_path)
    factory = {"generator": source, "callable": lambda: next(source)}.get(style, lambda: source)
    with RollingManifestWriter(factory, target_bytes=1 << 16) as rolling:
        for number in range(20_000):
            rolling.add(data_file(number))
        rolling.write(ManifestEntry(data_file(20_000), "existing", 1, 0, 0))
        rolling.write(ManifestEntry(data_file(20_001), "deleted", 1, 3, 3))
    manifests = rolling.close()
    assert len(manifests) == len(list(tmp_path.iterdir())) > 2
    assert all(manifest.length == pytest.approx(1 << 16, rel=0.05) for manifest in manifests[:-1])
    last = manifests[-1]
    assert (last.existing_rows, last.deleted_files, last.min_sequence_number) == (10, 1, 0)
    paths = [entry["data_file"]["file_path"] for m in manifests for entry in open_avro(m.path)]
    assert paths == [f"/d/{number}" for number in range(20_002)]
    entry = next(read_manifest(last))
    assert pickle.loads(pickle.dumps([entry, last])) == [entry, last]
    with pytest.raises(marquet.ClosedError):
        rolling.add(data_file(0))


def test_a_failure_leaves_only_whole_manifests(tmp_path):
    with (
        pytest.raises(KeyError),
        RollingManifestWriter(writers(tmp_path), target_rows=20) as rolling,
    ):
        for number in range(3):
            rolling.add(data_file(number))
        raise KeyError
    assert [str(path) for path in tmp_path.iterdir()] == [m.path for m in rolling.manifests]
    assert len(rolling.manifests) == 1

    with pytest.raises(marquet.InvalidArgumentError, match="no more manifest writers"):
        RollingManifestWriter(iter([])).add(data_file(0))
    with pytest.raises(ZeroDivisionError):
        RollingManifestWriter(lambda: 1 / 0).add(data_file(0))
