"""Columns as NumPy arrays and back, by their buffers. Only what uses NumPy imports this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from marquet import _native
from marquet._errors import InvalidArgumentError

_UNITS = {"M": ("timestamp", ("ms", "us", "ns")), "m": ("duration", ("s", "ms", "us", "ns"))}


class Buffers(NamedTuple):
    """A column of numbers or times, or of lists of those, in Arrow's layout."""

    length: int
    validity: object | None
    data: object
    """The values, or a list's offsets."""
    dtype: str
    width: int | None
    """Of a list of a fixed size."""
    items: Buffers | None


def _bits(data: object, count: int) -> Any:
    return np.unpackbits(np.asarray(data), count=count, bitorder="little").view(bool)


def _view(data: object, dtype: str, count: int) -> Any:
    return np.frombuffer(np.asarray(data), dtype, count)


def _objects(values: Iterable[Any], count: int) -> Any:
    return np.fromiter(values, object, count)


def _lists(column: Buffers, items: Any, valid: Any) -> Any:
    count, width = column.length, column.width
    offsets = _view(column.data, "i4", count + 1) if count else np.zeros(1, "i4")
    if width is None:
        rows = _objects((items[offsets[row] : offsets[row + 1]] for row in range(count)), count)
        if valid is not None:
            rows[~valid] = None
        return rows
    shape = (count, width, *items.shape[1:])
    if valid is None:
        return items[offsets[0] : offsets[-1]].reshape(shape)
    rows = np.ma.array(np.zeros(shape, items.dtype), mask=True)
    rows[valid] = items[offsets[:-1][valid, None] + np.arange(width)]
    return rows


def _array(column: Buffers | list[Any]) -> Any:
    if isinstance(column, list):
        return _objects(column, len(column))
    valid = None if column.validity is None else _bits(column.validity, column.length)
    if column.items is not None:
        return _lists(column, _array(column.items), valid)
    if column.dtype == "?":
        values = _bits(column.data, column.length)
    elif column.dtype == "M8[D]":
        values = _view(column.data, "i4", column.length).astype(column.dtype)
    else:
        values = _view(column.data, column.dtype, column.length)
    if valid is None:
        return values
    # Whoever drops the mask should not find what happened to lie under it.
    blank = np.array({"f": "nan", "M": "NaT", "m": "NaT"}.get(values.dtype.kind, 0), values.dtype)
    return np.ma.array(np.where(valid, values, blank), mask=~valid)


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    is_masked = any(isinstance(part, np.ma.MaskedArray) for part in parts)
    return (np.ma if is_masked else np).concatenate(parts)


def arrays_of(schema: _native.Schema, batches: Iterable[_native.Batch]) -> dict[str, Any]:
    parts = [_native.numpy_columns(schema, batch) for batch in batches]
    columns = zip(*(parts or [_native.numpy_columns(schema, None)]), strict=True)
    return {
        name: _joined([_array(part) for part in column])
        for name, column in zip(schema.names, columns, strict=True)
    }


def arrays_of_batch(batch: _native.Batch) -> dict[str, Any]:
    return arrays_of(batch.schema, [batch])


def _item_type(dtype: Any) -> str | None:
    if dtype == "M8[D]":
        return "date"
    if dtype.kind in _UNITS:
        (name, units), (unit, step) = _UNITS[dtype.kind], np.datetime_data(dtype)
        return f"{name}({unit})" if unit in units and step == 1 else None
    if dtype.kind == "b":
        return "boolean"
    return dtype.name if dtype.kind in "iuf" and dtype.itemsize <= 8 else None


def _batches(array: Any, schema: _native.Schema, batch_bytes: int) -> Iterator[_native.Batch]:
    step = max(batch_bytes // max(array[:1].nbytes, 1), 1)
    for start in range(0, len(array), step):
        part = array[start : start + step]
        values = np.asarray(part).astype(array.dtype.newbyteorder("="), copy=False)
        nulls = np.ma.getmask(part)
        if values.dtype.kind in _UNITS:
            nulls = nulls | np.isnat(values)
        count = int(np.count_nonzero(nulls))
        validity = np.packbits(~nulls, bitorder="little").tobytes() if count else b""
        data = np.packbits(values, bitorder="little") if values.dtype.kind == "b" else values
        if values.dtype == "M8[D]":
            days = np.where(nulls, 0, values.view("i8"))
            if (days != (data := days.astype("i4"))).any():
                raise InvalidArgumentError(f"column {schema.names[0]!r}: a date is out of range")
        yield _native.numpy_batch(schema, part.shape, data.tobytes(), validity, count)


def read_array(
    name: str, array: Any, target: _native.Schema | None, batch_bytes: int
) -> _native.Batches | None:
    """`None` unless its buffer is that of a column, and of the `target`'s one if there is that."""
    item = _item_type(array.dtype)
    if item is None or array.ndim == 0 or 0 in array.shape[1:]:
        return None
    schema = _native.numpy_schema(name, item, array.shape[1:])
    if target is not None:
        if target.fields[0].type != schema.fields[0].type:  # The text leaves out the lists' sizes.
            return None
        schema = target
    return _native.pull_batches(schema, _batches(array, schema, batch_bytes))
