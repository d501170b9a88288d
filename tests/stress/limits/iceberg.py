"""Avro files and table metadata."""

import functools
import json
import zlib

import fastavro
import marquet
import pyarrow as pa
import pytest
from interop import craft
from marquet.iceberg import open_table, read_avro

from .cap import GIB, MIB, refused, works

MOST_ITEMS = 4_194_304


def write_avro(path, schema, records, codec="null"):
    with path.open("wb") as out:
        fastavro.writer(out, schema, records, codec)


@pytest.mark.parametrize("codec", ["deflate", "zstandard"])
def test_a_block(path, codec):
    def lengths():
        return [len(record) for record in read_avro(path)]

    most = 128 * MIB - len(craft.zigzag(128 * MIB - 4))
    write_avro(path, "bytes", [bytes(most)], codec)
    assert works(lengths) == [most]
    write_avro(path, "bytes", [bytes(most + 1)], codec)
    refused(lengths, "over 128 MiB")


def test_the_items_of_an_array(path):
    def lengths():
        return [len(record) for record in read_avro(path)]

    write_avro(path, {"type": "array", "items": "int"}, [[0] * (MOST_ITEMS - 1)])
    assert works(lengths) == [MOST_ITEMS - 1]
    write_avro(path, {"type": "array", "items": "int"}, [[0] * MOST_ITEMS])
    refused(lengths, f"over {MOST_ITEMS}", memory=512 * MIB)


def test_levels_of_an_avro_schema(path):
    def write(levels):
        schema = functools.reduce(
            lambda s, _: {"type": "array", "items": s}, range(1, levels), "int"
        )
        record = functools.reduce(lambda inner, _: [inner], range(1, levels), 7)
        write_avro(path, schema, [record])
        return [record]

    records = write(64)
    assert works(lambda: list(read_avro(path))) == records
    write(65)
    refused(lambda: list(read_avro(path)), "nested more than 64 deep")


@pytest.fixture
def metadata(tmp_path):
    """Of a table with one row."""

    def create():
        catalog = marquet.iceberg.Catalog(f"sqlite:///{tmp_path}/catalog.db")
        table = catalog.create_table("db.t", pa.schema({"a": pa.int64()}))
        table.append([{"a": 7}])
        return table.metadata_location.removeprefix("file://")

    with open(works(create)) as file:
        return json.load(file)


def test_levels_of_json(tmp_path, metadata):
    path = tmp_path / "v1.metadata.json"

    def write(levels):
        deep = functools.reduce(lambda inner, _: [inner], range(levels - 1), 7)
        path.write_text(json.dumps(metadata | {"unknown": deep}))

    write(256)
    assert works(lambda: open_table(path).num_rows) == 1
    write(257)
    refused(lambda: open_table(path), "nested more than 256 deep")


def test_gzipped_metadata(tmp_path, metadata):
    path = tmp_path / "v1.gz.metadata.json"
    text = json.dumps(metadata).encode().ljust(MIB)
    stream = zlib.compressobj(1, wbits=31)
    start = stream.compress(text) + b"".join(stream.compress(b" " * MIB) for _ in range(1023))

    path.write_bytes(start + stream.copy().flush())
    assert works(lambda: open_table(path).num_rows, seconds=40, memory=4 * GIB) == 1
    path.write_bytes(start + stream.compress(b" ") + stream.flush())
    refused(lambda: open_table(path), "over 1 GiB", seconds=10, memory=2 * GIB)


def test_the_manifests_of_a_snapshot(tmp_path, path, metadata):
    """Each is empty, so a read need not open any."""
    fields = {500: "string", 501: "long", 502: "int", 504: "int", 505: "int"}
    fields = [{"name": f"f{id}", "type": type, "field-id": id} for id, type in fields.items()]

    def write(count):
        write_avro(path, {"type": "record", "name": "manifest_file", "fields": fields}, [])
        header, records = path.read_bytes(), b"\2m\2\0\0\0" * count
        block = craft.zigzag(count) + craft.zigzag(len(records)) + records
        path.write_bytes(header + block + header[-16:])

    metadata["snapshots"][0]["manifest-list"] = str(path)
    table = tmp_path / "v1.metadata.json"
    table.write_text(json.dumps(metadata))
    cap = {"seconds": 20, "memory": 3 * GIB}
    write(MOST_ITEMS)
    assert works(lambda: open_table(table).num_rows, **cap) == 0
    write(MOST_ITEMS + 1)
    refused(lambda: open_table(table).num_rows, f"over {MOST_ITEMS} manifests", **cap)
