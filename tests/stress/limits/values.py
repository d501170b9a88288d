"""What a writer takes, and how deep a type or a filter may be."""

import functools
from decimal import Decimal

import marquet
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .cap import GIB, refused, works


def test_a_record_that_is_written(path):
    def one_value(length):
        offsets = pa.array([0, length], pa.int32()).buffers()[1]
        value = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(bytes(length))])
        return pa.table({"x": value})

    under, over = one_value(GIB - 64), one_value(GIB + 1)
    works(lambda: marquet.write(under, path).num_rows, memory=3 * GIB)
    assert works(lambda: marquet.read(path).to_arrow().equals(under), memory=3 * GIB)
    refused(lambda: marquet.write(over, path), "row 0 is larger than 1 GiB")


def test_the_digits_of_a_decimal(path):
    def round_trip(digits):
        marquet.write([(Decimal("9" * digits),)], path, schema=f"x decimal({digits}, 0)")
        return marquet.read(path).to_pylist()

    assert works(lambda: round_trip(76)) == [{"x": Decimal("9" * 76)}]
    refused(lambda: round_trip(77), "precision from 1 to 76", marquet.InvalidArgumentError)


def test_levels_of_an_arrow_schema():
    def names(levels):
        deep = functools.reduce(lambda inner, _: pa.list_(inner), range(levels - 1), pa.int8())
        return len(marquet.Schema(pa.schema({"a": deep})))

    assert works(lambda: names(256)) == 1
    refused(lambda: names(257), "nest over 256 deep")


def test_levels_of_a_type_in_text():
    def names(levels):
        return len(marquet.Schema("a " + "list<" * levels + "int8" + ">" * levels))

    assert works(lambda: names(128)) == 1
    refused(lambda: names(129), "nest over 128 deep")
    refused(lambda: names(1_000_000), "nest over 128 deep")


@pytest.mark.parametrize(
    ("column", "message", "kind"),
    [
        (pa.array([Decimal(100)], pa.decimal128(3, -2)), "scale", marquet.UnsupportedError),
        (pa.array([1], pa.int64()).view(pa.date64()), "whole", marquet.InvalidArgumentError),
    ],
    ids=["negative scale", "date64"],
)
def test_arrow_input_that_is_refused(path, column, message, kind):
    refused(lambda: marquet.write(pa.table({"x": column}), path), f'column "x".*{message}', kind)


def test_the_widest_integers_of_polars(path):
    frame = pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128)})
    refused(lambda: marquet.write(frame, path), 'column "x".*128', marquet.UnsupportedError)


def test_levels_of_a_filter(path):
    def count(where):
        return marquet.read(path, where=where).count()

    def alternating(levels):
        starts = ("a = 1 or (" if level % 2 else "a != 3 and (" for level in range(levels))
        return "".join(starts) + "a = 2" + ")" * levels

    pq.write_table(pa.table({"a": [1, 2, 3, 4]}), path)
    assert works(lambda: count(alternating(200))) == 2
    refused(lambda: count(alternating(201)), "nested more than 200 deep")
    refused(lambda: count(alternating(100_000)), "nested more than 200 deep")
    assert works(lambda: count("a = 1 or (" * 100_000 + "a = 2" + ")" * 100_000)) == 2
