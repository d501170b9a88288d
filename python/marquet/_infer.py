"""Types for plain rows that come without a schema."""

from __future__ import annotations

import datetime
import decimal
import functools
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from marquet import _native
from marquet._errors import InvalidArgumentError
from marquet._values import plain_value

_MAX_DEPTH = 64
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


@functools.lru_cache(maxsize=256)
def _kind_of(cls: type) -> str | None:
    return next((kind for bases, kind in _KINDS if issubclass(cls, bases)), None)


def _plain(value: Any) -> Any:
    """None for a null, such as the NaT of pandas, which differs from itself."""
    if isinstance(value, datetime.datetime):
        return value if value == value else None
    if _kind_of(value.__class__):
        return value
    return list(value) if getattr(value, "ndim", 0) > 0 else plain_value(value)


def _fields(rows: Sequence[Mapping[Any, Any]], prefix: str, depth: int) -> str:
    columns: dict[str, list[Any]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    return ", ".join(
        '"{}" {}'.format(str(name).replace('"', '""'), _type(values, f"{prefix}{name}", depth))
        for name, values in columns.items()
    )


def _type(values: list[Any], name: str, depth: int) -> str:
    values = [value for value in values if value is not None]
    if any(cls.__module__ not in _PLAIN_MODULES for cls in set(map(type, values))):
        values = [plain for plain in map(_plain, values) if plain is not None]
    kinds = {_kind_of(cls) or cls.__name__ for cls in set(map(type, values))}
    if kinds & {"float64", "decimal"}:
        kinds.discard("int64")
    if len(kinds) > 1 or depth > _MAX_DEPTH:
        problem = " and ".join(sorted(kinds)) if len(kinds) > 1 else "values that nest too deep"
        raise InvalidArgumentError(f'column "{name}" holds {problem}: give a schema')
    match kind := next(iter(kinds), "null"):
        case "struct":
            return f"struct<{_fields(values, f'{name}.', depth + 1)}>"
        case "list":
            return f"list<{_type([item for items in values for item in items], name, depth + 1)}>"
        case "decimal":
            finite = (v for v in values if isinstance(v, decimal.Decimal) and v.is_finite())
            scale = max((-int(value.as_tuple().exponent) for value in finite), default=0)
            return f"decimal(38, {min(max(scale, 0), 38)})"
        case "timestamp" | "time" | "duration":
            digits = (getattr(v, "nanosecond", getattr(v, "nanoseconds", 0)) for v in values)
            unit = "ns" if any(digit > 0 for digit in digits) else "us"
            zoned = any(getattr(value, "tzinfo", None) for value in values)
            return f"{kind}({unit}, UTC)" if zoned else f"{kind}({unit})"
    if kind not in {known for _, known in _KINDS} | {"null"}:
        raise InvalidArgumentError(f'column "{name}" holds values of {kind}, which has no type')
    return kind


def infer_schema(rows: Sequence[Any]) -> _native.Schema:
    """The columns of some dicts, in the order in which they first appear."""
    if not all(isinstance(row, Mapping) for row in rows) or not any(rows):
        raise InvalidArgumentError(
            "give a schema: it can be inferred only from rows that are dicts"
        )
    return _native.Schema(_fields(rows, "", 0))
