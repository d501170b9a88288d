"""A table with every type of format version 2, and the transforms that each takes."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa

_MOMENTS = [dt.datetime(1969, 12, 31, 23, 59, 59, 999999), dt.datetime(2024, 2, 29, 12, 30)]
_COLUMNS = {
    "flag": (pa.bool_(), [True, False]),
    "small": (pa.int32(), [-1, 2**31 - 1]),
    "large": (pa.int64(), [-(2**62), 34]),
    "single": (pa.float32(), [-1.5, 2.25]),
    "double": (pa.float64(), [-1e300, 0.1]),
    "price": (pa.decimal128(9, 2), [Decimal("-1.28"), Decimal("14.20")]),
    "vast": (pa.decimal128(38, 0), [Decimal(-(10**37)), Decimal(126619)]),
    "day": (pa.date32(), [moment.date() for moment in _MOMENTS]),
    "clock": (pa.time64("us"), [moment.time() for moment in _MOMENTS]),
    "local": (pa.timestamp("us"), _MOMENTS),
    "instant": (pa.timestamp("us", "UTC"), [m.replace(tzinfo=dt.UTC) for m in _MOMENTS]),
    "text": (pa.string(), ["../a b+%20/é😀", "iceberg, with well over sixteen characters"]),
    "uid": (pa.uuid(), [uuid.UUID(int=5), uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")]),
    "code": (pa.binary(3), [b"\x00\x01\x02", b"\xff\xff\xff"]),
    "blob": (pa.binary(), [b"\x00\xfe", b"\xff" * 20]),
    "items": (pa.list_(pa.int64()), [[1, None], []]),
    "pairs": (pa.map_(pa.string(), pa.float64()), [[("a", 1.0), ("b", None)], []]),
    "place": (
        pa.struct([("city", pa.string()), ("zip", pa.int32())]),
        [{"city": "Oslo", "zip": None}, {"city": None, "zip": 501}],
    ),
}

_BUCKETED = ["small", "large", "price", "vast", "day", "clock", "local", "instant", "text"]
SPECS = {
    "identity": [*_BUCKETED, "flag", "single", "double", "code", "blob", "place.city"],
    "bucket": [f"bucket(7, {name})" for name in [*_BUCKETED, "uid", "code", "blob"]],
    "truncate": [f"truncate(3, {name})" for name in ["small", "large", "price", "text", "blob"]],
    **{p: [f"{p}(day)", f"{p}(local)", f"{p}(instant)"] for p in ["year", "month", "day"]},
    "hour": ["hour(local)", "hour(instant)"],
}


def every_type(first=0):
    """Two rows of values and one of nulls, numbered in `n` from `first`."""
    columns = {"n": pa.array(range(first, first + 3))}
    for name, (kind, values) in _COLUMNS.items():
        stored = [value.bytes for value in values] if name == "uid" else values
        columns[name] = pa.array([*stored, None], kind)
    return pa.table(columns)


def rows_of(data):
    return sorted(pa.table(data).to_pylist(), key=lambda row: row["n"])
