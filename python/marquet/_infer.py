"""Types for plain rows and columns that come without a schema.

This says which kind each of Python's values is. The library decides what type they add up to.
"""

from __future__ import annotations

import datetime
import decimal
import functools
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from marquet import _native
from marquet._errors import InvalidArgumentError
from marquet._sample import look_ahead
from marquet._values import is_instance, is_missing, plain_value

_PLAIN_MODULES = ("builtins", "datetime", "decimal", "uuid")

# A subclass comes before its base.
_KINDS: tuple[tuple[Any, str], ...] = (
    (bool, "boolean"),
    (int, "int64"),
    (float, "float64"),
    (str, "string"),
    (bytes | bytearray | memoryview, "binary"),
    (decimal.Decimal, "decimal"),
    (datetime.datetime, "timestamp"),
    (datetime.date, "date"),
    (datetime.time, "time"),
    (datetime.timedelta, "duration"),
    (uuid.UUID, "uuid"),
    (Mapping, "struct"),
    (list | tuple, "list"),
)
_INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_FLOATS = {"float16", "float32", "float64"}
_UNITS = ("s", "ms", "us", "ns")


@functools.lru_cache(maxsize=256)
def _kind_of(cls: type) -> str | None:
    return next((kind for bases, kind in _KINDS if issubclass(cls, bases)), None)


@functools.lru_cache(maxsize=256)
def _kind_of_dtype(dtype: Any) -> tuple[str, str] | None:
    """With the unit, if it is a time. `None` if only the values can tell."""
    name, _, unit = dtype.name.removesuffix("]").partition("[")
    if name in _INTEGERS | _FLOATS:
        return name, ""
    if name == "datetime64" and unit in ("D", "W", "M", "Y"):
        return "date", ""
    if name in ("datetime64", "timedelta64") and unit in _UNITS:
        return "timestamp" if name == "datetime64" else "duration", unit
    kind = {"b": "boolean", "U": "string", "S": "binary"}.get(dtype.kind)
    return (kind, "") if kind else None


def _is_numpy_number(cls: type) -> bool:
    return cls.__module__ == "numpy" and cls.__name__ in _INTEGERS | _FLOATS


def _add_dtype(found: _native.TypeInference, dtype: Any, dimensions: int, is_empty: bool) -> bool:
    """Notes values of NumPy by their type alone, and says whether that was enough.

    The type of an empty array is often only NumPy's default, so any value overrules it.
    """
    known = _kind_of_dtype(dtype) if is_instance(dtype, "numpy", "dtype") else None
    if known is None:
        return False
    kind, unit = known
    if dimensions > 0:
        found.add("list")
        _add_dtype(found.items(), dtype, dimensions - 1, is_empty)
    elif is_empty:
        found.suggest(f"{kind}({unit})" if unit else kind)
    else:
        found.add(kind, unit or "s", is_negative=dtype.kind == "i")
    return True


def _plain(found: _native.TypeInference, value: Any) -> Any:
    """`None` for a null, and for what `_add_dtype` has dealt with."""
    if is_instance(value, "numpy", "generic") or is_instance(value, "numpy", "ndarray"):
        if is_missing(value):
            return None
        is_nat = value.ndim == 0 and value.dtype.kind in "mM" and value != value
        if _add_dtype(found, value.dtype, value.ndim, value.size == 0 or is_nat):
            return None
    if isinstance(value, datetime.datetime):
        return value if value == value else None  # The NaT of pandas differs from itself.
    if _kind_of(value.__class__) and not is_instance(value, "pyarrow", "Scalar"):
        return value
    if is_instance(value, "pyarrow", "Array"):
        return value.to_pylist()
    if getattr(value, "ndim", 0) > 0:
        return list(value)
    return plain_value(value)


def _add_kinds(found: _native.TypeInference, values: Sequence[Any]) -> list[Any]:
    """Gives the values that have more to tell, in Python's own classes."""
    rest = [value for value in values if value is not None]
    # The class of a number of NumPy's says all, which spares a look at each.
    numbers = {cls for cls in set(map(type, rest)) if _is_numpy_number(cls)}
    for cls in numbers:
        _add_dtype(found, cls().dtype, 0, False)
    if numbers:
        rest = [value for value in rest if type(value) not in numbers]
    if any(cls.__module__ not in _PLAIN_MODULES for cls in set(map(type, rest))):
        rest = [plain for value in rest if (plain := _plain(found, value)) is not None]
    for cls in set(map(type, rest)):
        if kind := _kind_of(cls):
            found.add(kind)
        else:
            found.add_untyped(cls.__name__)
    return rest


def _add_values(found: _native.TypeInference, values: Sequence[Any]) -> None:
    if found.is_settled():
        return
    if found.is_declared():  # Only the fields that it lacks matter.
        holder = Mapping if found.kind() == "struct" else list
        values = [value for value in values if isinstance(value, holder)]
    else:
        values = _add_kinds(found, values)
    match kind := found.kind():
        case "struct":
            add_fields(found, values)
        case "list":
            _add_values(found.items(), [item for items in values for item in items])
        case "decimal":
            finite = (v for v in values if isinstance(v, decimal.Decimal) and v.is_finite())
            found.add(kind, scale=max((-int(v.as_tuple().exponent) for v in finite), default=0))
        case "timestamp" | "time" | "duration" if values:
            digits = (getattr(v, "nanosecond", getattr(v, "nanoseconds", 0)) for v in values)
            unit = "ns" if any(digit > 0 for digit in digits) else "us"
            found.add(kind, unit, any(getattr(value, "tzinfo", None) for value in values))
        case "int64" | "uint64" if values:
            found.add("int64", is_negative=bool(min(values) < 0))


def add_fields(found: _native.TypeInference, rows: Sequence[Mapping[Any, Any]]) -> None:
    columns: dict[Any, list[Any]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    for name, values in columns.items():
        _add_values(found.field(str(name)), values)


class ColumnType:
    """What is known of the type of a column that is given by itself."""

    def __init__(self, name: object) -> None:
        self.rows = _native.TypeInference()
        self.values = self.rows.field(str(name))
        self.is_declared = False

    def add_dtype(self, dtype: Any, dimensions: int) -> None:
        self.is_declared = _add_dtype(self.values, dtype, dimensions, False)


def _no_rows() -> InvalidArgumentError:
    return InvalidArgumentError("give a schema: there are no rows to infer one from")


def infer_column(
    column: ColumnType, values: Iterator[Any], is_stored: bool
) -> tuple[_native.Schema, Iterator[Any]]:
    """The schema of one column, and all its values. `is_stored` is as for `infer_rows`."""
    if not column.is_declared:
        add = functools.partial(_add_values, column.values)
        count, values = look_ahead(values, _native.SAMPLE_ROWS, add, is_stored)
        if count == 0:
            raise _no_rows()
    return column.rows.schema(), values


def infer_rows(rows: Iterator[Any], is_stored: bool) -> tuple[_native.Schema, Iterator[Any]]:
    """The columns of the first dicts, in the order in which they appear, and all the rows.

    `is_stored` says that the rows are in memory already, and are not made as they are asked for.
    """
    columns = _native.TypeInference()
    refusal = "give a schema: it can be inferred only from rows that are dicts"

    def add(some: Sequence[Any]) -> None:
        if not all(isinstance(row, Mapping) for row in some):
            raise InvalidArgumentError(refusal)
        add_fields(columns, some)

    count, rows = look_ahead(rows, _native.SAMPLE_ROWS, add, is_stored)
    if count == 0:
        raise _no_rows()
    if not (schema := columns.schema()).names:
        raise InvalidArgumentError(refusal)
    return schema, rows
