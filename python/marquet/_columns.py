"""A dict of columns as a stream. A column of Arrow, pandas or NumPy keeps its type and nulls."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from marquet import _native
from marquet._errors import InvalidArgumentError, wrong_type
from marquet._infer import ColumnType, infer_column
from marquet._pandas import as_series, series_values
from marquet._rows import BATCH_BYTES, batches_of
from marquet._values import is_arrow, is_instance, plain_nested

_NUMPY_STEP = 8192


def _arrow_values(column: _native.Batches) -> Iterator[Any]:
    return itertools.chain.from_iterable(iter(_native.ValueLists(column).next, None))


def _numpy_values(array: Any) -> Iterator[Any]:
    if array.ndim > 1 or array.dtype.kind not in "biuf":
        rows: Iterator[Any] = iter(array)
        return rows
    starts = range(0, len(array), _NUMPY_STEP)
    return itertools.chain.from_iterable(
        plain_nested(array[start : start + _NUMPY_STEP]) for start in starts
    )


def _as_arrow(name: str, values: Any) -> _native.Batches | None:
    if not is_instance(values, "pandas", "Series"):
        return _native.arrow_column(name, values) if is_arrow(values) else None
    # Objects are typed as rows are. The rest needs pyarrow, and a type that it knows.
    if values.dtype != object:
        with contextlib.suppress(AttributeError, ImportError, NotImplementedError, TypeError):
            return _native.arrow_column(name, values)
    return None


def _declared_type(name: str, values: Any) -> ColumnType:
    """What an array's `dtype` says, which holds even if it has no value."""
    found = ColumnType(name)
    if is_instance(values, "numpy", "ndarray") or is_instance(values, "pandas", "Series"):
        found.add_dtype(values.dtype, values.ndim - 1)
    return found


def _column(name: Any, given: Any, target: _native.Schema | None, share: int) -> _native.Batches:
    if isinstance(given, str | bytes | Mapping) or not (
        isinstance(given, Iterable) or is_arrow(given)
    ):
        raise wrong_type(f'column "{name}"', "a list", given)
    schema = None if target is None else _native.only_column(target, name)
    given = as_series(given)
    if is_instance(given, "numpy", "ndarray"):
        from marquet._numpy import read_array

        if buffers := read_array(name, given, schema, share):
            return buffers
    if arrow := _as_arrow(name, given):
        if schema is None or schema.fields[0].type == arrow.schema().fields[0].type:
            return arrow
        values = _arrow_values(arrow)  # They are then taken as those of rows are.
    elif is_instance(given, "pandas", "Series"):
        values = series_values(given)
    else:
        values = _numpy_values(given) if is_instance(given, "numpy", "ndarray") else iter(given)
    if schema is None:
        is_stored = isinstance(given, list | tuple | range) or hasattr(given, "dtype")
        schema, values = infer_column(_declared_type(name, given), values, is_stored)
    return _native.pull_batches(schema, batches_of(zip(values), schema, share))


def read_columns(columns: Mapping[str, Any], target: _native.Schema | None) -> _native.Batches:
    """With a `target`, the columns take its types, and those that are not given are null."""
    if target is None and not columns:
        raise InvalidArgumentError("give a schema: there are no rows to infer one from")
    share = max(BATCH_BYTES // max(len(columns), 1), 1 << 16)
    readers = [_column(name, values, target, share) for name, values in columns.items()]
    return _native.side_by_side(readers, target)
