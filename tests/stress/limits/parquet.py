"""What a Parquet file may ask of a reader."""

import functools
import struct

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft

from .cap import GIB, MIB, refused, works


def write_with_footer_of(path, length):
    """The footer ends in a binary field that no reader knows, which is a hole in the file."""
    pq.write_table(pa.table({"a": [7]}), path)
    file = craft.Editor(path)
    start = craft.encode(file.footer)[:-1] + b"\x08" + craft.zigzag(100)
    padding = length - len(start) - len(craft.varint(length)) - 1
    with path.open("wb") as out:
        out.write(file.body + start + craft.varint(padding))
        out.seek(padding, 1)
        out.write(b"\0" + struct.pack("<I", out.tell() + 1 - len(file.body)) + b"PAR1")


def test_the_footer(path):
    def read(**options):
        return marquet.read(path, **options).to_pylist()

    write_with_footer_of(path, 512 * MIB - 8)
    assert works(read, memory=700 * MIB) == [{"a": 7}]
    write_with_footer_of(path, 512 * MIB + 1)
    refused(read, "the footer has 536870913 bytes, and the limit is 536870912")
    assert works(lambda: read(max_footer_bytes=513 * MIB), memory=700 * MIB) == [{"a": 7}]


def write_page_of_zeros(path, size):
    data = bytes(size)
    header = craft.data_page(b"", count=size // 8).header | {2: size}
    page = craft.Page(header, pa.compress(data, "zstd", asbytes=True), size // 8, size // 8)
    field = craft.leaf("x", craft.INT64, craft.REQUIRED)
    craft.build(path, [field], [craft.Chunk([page], craft.ZSTD)])


def test_a_page(path):
    def last_row(**options):
        file = marquet.open(path, **options)
        return file.take([file.num_rows - 1]).to_pylist()

    write_page_of_zeros(path, 1536 * MIB)
    assert works(last_row, memory=2 * GIB) == [{"x": 0}]
    write_page_of_zeros(path, 1536 * MIB + 8)
    refused(last_row, r'column "x".*limit of 1610612736.*max_page_bytes')
    assert works(lambda: last_row(max_page_bytes=2 * GIB), memory=2 * GIB) == [{"x": 0}]


def write_nested(path, levels):
    field = craft.leaf("a", craft.INT32, craft.REQUIRED)
    for _ in range(levels - 1):
        field = craft.group("a", [field], craft.REQUIRED)
    craft.build(path, [field], [craft.Chunk([craft.data_page(craft.plain("i", 7), count=1)])])


def nested_row(levels):
    return functools.reduce(lambda inner, _: {"a": inner}, range(levels), 7)


@pytest.mark.parametrize(("levels", "options"), [(128, {}), (250, {"max_nesting": 250})])
def test_levels_of_a_schema_that_is_read(path, levels, options):
    def read():
        return marquet.read(path, **options).to_pylist() == [nested_row(levels)]

    write_nested(path, levels)
    assert works(read)
    write_nested(path, levels + 1)
    refused(read, f"nested more than {levels} deep")


def test_levels_of_a_schema_that_is_written(path):
    def round_trip(levels):
        schema = "a " + "struct<a " * (levels - 1) + "int32" + ">" * (levels - 1)
        marquet.write([nested_row(levels)], path, schema=schema)
        return marquet.read(path).to_pylist()

    assert works(lambda: round_trip(128)) == [nested_row(128)]
    refused(lambda: round_trip(129), "nested more than 128 deep")


def write_row_of_texts(path, count):
    """One row, with a list of `count` texts of 1 MiB."""
    pages = [
        craft.dictionary_page(craft.plain("s", b"x" * MIB), 1),
        craft.data_page(
            b"\1" + craft.runs([0] * count),
            definition=[1] * count,
            repetition=[0] + [1] * (count - 1),
            encoding=craft.RLE_DICTIONARY,
        ),
    ]
    craft.build(path, [craft.leaf("x", craft.BYTE_ARRAY, craft.REPEATED)], [craft.Chunk(pages)])


def row_sizes(path):
    return [(batch.num_rows, batch.nbytes // MIB) for batch in marquet.read(path)]


def test_the_bytes_of_one_row(path):
    write_row_of_texts(path, 2047)
    assert works(lambda: row_sizes(path), memory=5 * GIB) == [(1, 2047)]
    write_row_of_texts(path, 2048)
    refused(lambda: row_sizes(path), "row 0 holds more than 2 GiB", seconds=10, memory=5 * GIB)


def test_a_row_of_more_items_than_a_list_can_hold(path):
    def run(count, level):
        return craft.varint(count << 1) + bytes([level])

    def page_of_nulls(starts_row):
        repetition = run(1, 0 if starts_row else 1) + run(GIB - 1, 1)
        levels = craft.prefixed(repetition) + craft.prefixed(run(GIB, 1))
        return craft.Page(craft.data_page(b"", count=GIB).header, levels, GIB, int(starts_row))

    field = craft.group("x", [craft.leaf("flag", craft.BOOLEAN)], craft.REPEATED)
    craft.build(path, [field], [craft.Chunk([page_of_nulls(True), page_of_nulls(False)])])
    refused(lambda: row_sizes(path), "row 0", seconds=30, memory=12 * GIB)
