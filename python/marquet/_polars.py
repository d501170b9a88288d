"""A lazy Polars source, and the translation of its filters."""

from __future__ import annotations

import contextlib
import io
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

from marquet import _read
from marquet._errors import InvalidArgumentError, LimitExceededError, UnsupportedError
from marquet._pushdown import Condition, UntranslatableError, compare, handle_for, join, quoted
from marquet._scan import Scan, storage_in_polars
from marquet._values import spelled

if TYPE_CHECKING:
    import polars as pl

    from marquet._types import OpenOptions, Sources, Storage

_COMPARISONS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TESTS = {
    "IsNull": "IS NULL",
    "IsNotNull": "IS NOT NULL",
    "IsNan": "IS NAN",
    "IsNotNan": "IS NOT NAN",
}
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}


def _exact(params: tuple[Any, ...], dtype: Any) -> tuple[Any, ...]:
    return tuple(map(spelled, params)) if str(dtype) == "String" else params


class _Translator:
    """Turns Polars' tree into a condition that keeps at least the rows that Polars would."""

    def __init__(self, schema: pl.Schema) -> None:
        self._schema = schema

    def translate(self, node: Any, negated: bool = False) -> Condition | None:
        """`None` keeps every row. Negations are moved to the leaves, where they are exact."""
        match node:
            case {"Function": {"function": {"Boolean": "Not"}, "input": [operand]}}:
                return self.translate(operand, not negated)
            case {"BinaryExpr": {"op": "And" | "Or" | "LogicalAnd" | "LogicalOr" as op} as parts}:
                left, right = (self.translate(parts[side], negated) for side in ("left", "right"))
                is_and = op.endswith("And") != negated
                if left and right:
                    return join("AND" if is_and else "OR", left, right)
                return (left or right) if is_and else None
            # A list with a null is not known to lack a value in SQL, and so is not negated.
            case {"Function": {"function": {"ListExpr": {"Contains": _}}, "input": [items, item]}}:
                with contextlib.suppress(UntranslatableError):
                    return None if negated else self._contains(items, item)
        try:
            leaf = self._leaf(node)
        except UntranslatableError:
            return None
        return Condition(f"NOT ({leaf.text})", leaf.params) if negated else leaf

    def _leaf(self, node: Any) -> Condition:
        match node:
            case {"BinaryExpr": {"op": op, "left": left, "right": right}} if op in _COMPARISONS:
                if "Literal" in left:
                    return self._compare(right, _MIRRORED[_COMPARISONS[op]], left)
                return self._compare(left, _COMPARISONS[op], right)
            case {"Function": {"function": {"Boolean": test}, "input": [column, *arguments]}}:
                return self._test(test, column, arguments)
            case {"Function": {"function": {"StringExpr": "StartsWith"}, "input": [column, start]}}:
                name, dtype = self._column(column)
                (prefix,) = self._params(self._literal(start), dtype)
                if isinstance(prefix, str) and not set(prefix) & set("%_\\"):
                    return Condition(f"{name} LIKE ?", (f"{prefix}%",))
                raise UntranslatableError
        name, dtype = self._column(node)
        if str(dtype) != "Boolean":
            raise UntranslatableError
        return Condition(f"{name} = ?", (True,))

    def _test(self, test: Any, column: Any, arguments: list[Any]) -> Condition:
        name, dtype = self._column(column)
        match test, arguments:
            case str(), [] if test in _TESTS and ("Nan" not in test or dtype.is_float()):
                return Condition(f"{name} {_TESTS[test]}")
            case {"IsBetween": {"closed": closed}}, [low, high] if closed in _BETWEEN:
                above, below = _BETWEEN[closed]
                return join(
                    "AND", self._compare(column, above, low), self._compare(column, below, high)
                )
            case {"IsIn": {"nulls_equal": False}}, [listed]:
                values = self._literal(listed)
                if str(values.dtype).startswith("List") and len(values) == 1:
                    params = self._params(values.explode().drop_nulls(), dtype)
                    return Condition(f"{name} IN (?)", (_exact(params, dtype),))
        raise UntranslatableError

    def _contains(self, column: Any, literal: Any) -> Condition:
        name, dtype = self._column(column)
        params = self._params(self._literal(literal), dtype.inner)
        if len(params) != 1:
            raise UntranslatableError
        return Condition(f"? = ANY({name})", _exact(params, dtype.inner))

    def _compare(self, column: Any, operator: str, literal: Any) -> Condition:
        name, dtype = self._column(column)
        params = self._params(self._literal(literal), dtype)
        if len(params) != 1 or (str(dtype).startswith("Cat") and operator not in ("=", "!=")):
            raise UntranslatableError
        return compare(name, operator, _exact(params, dtype)[0], dtype.is_float())

    def _column(self, node: Any) -> tuple[str, Any]:
        match node:
            case {"Column": str(name)}:
                prefix, fields = "", self._schema
            case {
                "Function": {"function": {"StructExpr": {"FieldByName": name}}, "input": [parent]}
            }:
                prefix, struct = self._column(parent)
                prefix, fields = f"{prefix}.", struct.to_schema()
            case _:
                raise UntranslatableError
        if name not in fields:
            raise UntranslatableError
        return prefix + quoted(name), fields[name]

    @staticmethod
    def _literal(node: Any) -> pl.Series:
        import polars as pl

        if "Literal" not in node:
            raise UntranslatableError
        literal = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        return pl.select(literal).to_series()

    @staticmethod
    def _params(values: pl.Series, dtype: Any) -> tuple[Any, ...]:
        """Only where Polars would compare them with the column without a cast that rounds."""
        import polars as pl

        given: Any = values.dtype
        is_plain = dtype.is_float() or dtype in (pl.String, pl.Binary, pl.Boolean, pl.Date)
        if values.is_empty() or values.has_nulls() or (given.is_float() and values.is_nan().any()):
            raise UntranslatableError
        if given == dtype and dtype == pl.Datetime:  # Text keeps nanoseconds.
            instants = values.dt.convert_time_zone("UTC") if given.time_zone else values
            return tuple(instants.dt.to_string("%Y-%m-%d %H:%M:%S%.f"))
        if (
            (given == dtype and is_plain)
            or (given.is_integer() and dtype.is_integer())
            or (given.is_decimal() and dtype.is_decimal())
            or (given == pl.String and dtype == pl.Categorical)
        ):
            return tuple(values)
        raise UntranslatableError


def _condition(predicate: pl.Expr, schema: pl.Schema) -> Condition | None:
    import polars as pl

    try:
        return _Translator(schema).translate(json.loads(predicate.meta.serialize(format="json")))
    except (pl.exceptions.PolarsError, RecursionError):  # As for a Python function in the filter.
        return None


def scan_polars(
    source: Sources | _read.File | _read.Dataset,
    *,
    storage: Storage | None = None,
    **options: Unpack[OpenOptions],
) -> pl.LazyFrame:
    """A `polars.LazyFrame` that pushes its columns, filter and limit down to marquet.

    `source` is what `open` takes, or anything with marquet's `read`, such as a handle or a table.
    """
    import polars as pl
    from polars.io.plugins import register_io_source

    handle = handle_for(source, storage, options)
    with storage_in_polars():
        schema = pl.Schema((handle if isinstance(handle, _read.Dataset) else handle.read()).schema)

    def plan(columns: list[str] | None, predicate: pl.Expr | None, rows: int | None) -> Scan:
        # Polars counts `rows` before the filter.
        if predicate is not None and rows is None and (pushed := _condition(predicate, schema)):
            try:
                return handle.read(columns=columns, where=pushed.text, params=pushed.params)  # type: ignore[no-any-return]
            except (InvalidArgumentError, LimitExceededError, UnsupportedError):
                pass
        return handle.read(columns=columns, limit=rows)  # type: ignore[no-any-return]

    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        tested = [] if predicate is None else predicate.meta.root_names()
        needed = None if columns is None else list(dict.fromkeys([*columns, *tested]))
        for batch in plan(needed, predicate, rows):
            with storage_in_polars():
                frame = pl.DataFrame(batch) if needed != [] else pl.DataFrame(height=batch.num_rows)
            frame = frame if predicate is None else frame.filter(predicate)
            if columns is not None and columns != needed:
                frame = frame.select(columns) if columns else pl.DataFrame(height=frame.height)
            yield frame

    return register_io_source(frames, schema=schema)
