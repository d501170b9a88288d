"""CSV and JSON Lines."""

import json

import marquet
import pytest
from backports import zstd

from .cap import GIB, MIB, refused, works


@pytest.fixture
def convert(path):
    """Gives the rows and leaf columns of the file that `path` turns into."""

    def shape(**options):
        written = marquet.convert(path, path.with_name("out.parquet"), **options)
        return written.num_rows, len(written.columns)

    return shape


def write_record(path, length, start, end):
    with path.open("wb") as out:
        out.write(start)
        for done in range(0, length, MIB):
            out.write(b"x" * min(MIB, length - done))
        out.write(end)


@pytest.mark.parametrize(
    ("start", "end"), [(b"a,b\n1,", b"\n"), (b'{"a":1,"b":"', b'"}\n')], ids=["csv", "json"]
)
def test_a_record(path, convert, start, end):
    write_record(path, 128 * MIB - 16, start, end)
    assert works(convert, memory=2 * GIB) == (1, 2)
    write_record(path, 128 * MIB + 1, start, end)
    refused(convert, "longer than 128 MiB.*line.bytes", memory=GIB)


def test_the_longest_record_that_can_be_allowed(path, convert):
    write_record(path, GIB - 64, b"a,b\n1,", b"\n")
    assert works(lambda: convert(line_bytes="1GiB"), seconds=40, memory=8 * GIB) == (1, 2)
    refused(lambda: convert(line_bytes=GIB + 1), "at most 1 ?GiB", marquet.InvalidArgumentError)


def csv_of(columns):
    return ",".join(f"c{at}" for at in range(columns)) + "\n" + ",".join("1" * columns) + "\n"


def json_of(columns):
    return json.dumps({f"c{at}": 1 for at in range(columns)}) + "\n"


@pytest.mark.parametrize("text_of", [csv_of, json_of])
def test_columns(path, convert, text_of):
    path.write_text(text_of(100_000))
    assert works(convert, seconds=20, memory=GIB) == (1, 100_000)
    path.write_text(text_of(100_001))
    refused(convert, "over 100000")


def test_columns_that_few_records_have(path, convert):
    def write(columns):
        path.write_text("".join(f'{{"c{at}":1}}\n' for at in range(columns)))

    write(10_000)
    assert works(convert, seconds=20) == (10_000, 10_000)
    write(10_001)
    refused(convert, "10001 columns, most of them empty")


@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")], ids=["arrays", "objects"])
def test_nesting(path, convert, start, end):
    def write(levels):
        path.write_text('{"a":' + start * (levels - 1) + "1" + end * (levels - 1) + "}\n")

    write(60)
    assert works(convert) == (1, 1)
    write(61)
    refused(convert, "line 1.*nested more than 60 deep")


def test_the_window_of_zstd(path, convert):
    def write(window_log):
        stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
        path.write_bytes(stream.compress(b"a,b\n1,2\n") + stream.flush())

    write(27)
    assert works(convert) == (1, 2)
    write(28)
    refused(convert, "window.*128 MiB")
