"""A DuckDB relation that pushes its columns and filters down to marquet.

DuckDB hands both to whatever passes for a pyarrow dataset, and does not test the rows again. So a
filter is translated exactly or not at all, and then pyarrow tests the rows.
"""

from __future__ import annotations

import contextlib
import functools
import operator
from typing import TYPE_CHECKING, Any, Unpack

from marquet import _native
from marquet._errors import ChangedError, InvalidArgumentError, LimitExceededError, UnsupportedError
from marquet._pushdown import Condition, UntranslatableError, compare, handle_for, join, quoted
from marquet._values import spelled

if TYPE_CHECKING:
    from marquet._read import Dataset, File
    from marquet._types import OpenOptions, Sources, Storage

_COMPARISONS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_REFUSALS = (
    *(UntranslatableError, RecursionError, OverflowError),
    *(InvalidArgumentError, LimitExceededError, UnsupportedError),
)
_TESTS = {"is_valid": "IS NOT NULL", "is_nan": "IS NAN"}
_CONNECTIVES = {"and_kleene": "AND", "or_kleene": "OR"}


def _tree(expression: Any) -> Any:
    """Calls as lists, columns as tuples of names, and literals and options as pyarrow's scalars.

    An expression shows its parts only in its pickle: a row of its literals, whose schema's metadata
    lists the steps of a walk through it.
    """
    import pyarrow

    saved = pyarrow.ipc.open_file(expression.__reduce__()[1][0]).read_all()
    steps = iter(_native.metadata_pairs(saved.schema))

    def node(kind: str, text: str) -> Any:
        if kind == "call":
            return [text, *(node(*step) for step in iter(steps.__next__, ("end", text)))]
        if kind == "field_ref":
            return (text,)
        if kind == "nested_field_ref":
            return tuple(next(steps)[1] for _ in range(int(text)))
        if kind in ("literal", "options"):
            return saved.column(int(text))[0]
        raise UntranslatableError

    return node(*next(steps))


def _param(scalar: Any, column_type: Any) -> Any:
    import pyarrow

    kind = getattr(scalar, "type", pyarrow.null())
    families = pyarrow.types.is_integer, pyarrow.types.is_floating, lambda t: getattr(t, "tz", None)
    is_alike = kind == column_type or any(has(kind) and has(column_type) for has in families)
    value = scalar.as_py() if is_alike else None
    if value is None or value != value:
        raise UntranslatableError
    return spelled(value) if isinstance(value, str) else scalar


def _translate(node: Any, schema: Any) -> Condition:
    import pyarrow

    match node:
        case [name, left, right] if name in _CONNECTIVES:
            return join(_CONNECTIVES[name], _translate(left, schema), _translate(right, schema))
        case ["invert", operand]:
            inner = _translate(operand, schema)
            return Condition(f"NOT ({inner.text})", inner.params)
        case [str(name), tuple(path), *arguments]:
            column = ".".join(map(quoted, path))
            kind = functools.reduce(lambda outer, step: outer.field(step).type, path, schema)
        case _:
            raise UntranslatableError
    match arguments:
        case [] if name in _TESTS:
            return Condition(f"{column} {_TESTS[name]}")
        case [options] if name == "is_null" and not options["nan_is_null"].as_py():
            return Condition(f"{column} IS NULL")
        case [options] if name == "is_in":
            values = [_param(value, kind) for value in options["value_set"].values]
            # It is false for a null, and not unknown.
            return Condition(f"({column} IN (?) AND {column} IS NOT NULL)", (values,))
        case [value] if name in _COMPARISONS:
            is_float = pyarrow.types.is_floating(kind)
            return compare(column, _COMPARISONS[name], _param(value, kind), is_float)
    raise UntranslatableError


def _conjuncts(node: Any) -> list[Any]:
    is_and = isinstance(node, list) and node[0] == "and_kleene"
    return [part for side in node[1:] for part in _conjuncts(side)] if is_and else [node]


def _expression(node: Any) -> Any:
    """The inverse of `_tree`, for a call that has no options or those that DuckDB gives."""
    import pyarrow.compute as pc

    match node:
        case tuple(path):
            return pc.field(*path)
        case ["is_in", operand, options]:
            return _expression(operand).isin(options["value_set"].values)
        case ["is_null", operand, options]:
            return _expression(operand).is_null(options["nan_is_null"].as_py())
        case [str(name), *arguments]:
            return getattr(pc, name)(*map(_expression, arguments))
    return pc.scalar(node)


class _Scanner:
    def __init__(self, handle: Any, schema: Any, columns: list[str] | None, test: Any) -> None:
        self._handle, self._schema, self._test = handle, schema, test
        self._columns = schema.names if columns is None else columns

    def _read(self, columns: list[str], condition: Condition | None = None) -> Any:
        import pyarrow

        scan = self._handle.read(columns, *(condition or ()), strings="plain")
        if pyarrow.schema(scan).types != [self._schema.field(name).type for name in columns]:
            raise ChangedError("the columns' types have changed (call scan_duckdb again)")
        return pyarrow.RecordBatchReader.from_stream(scan)

    def _split(self) -> tuple[Condition | None, Any]:
        """The conjuncts that marquet can test, and the rest as pyarrow's expression."""
        ours, rest = [], []
        for node in _conjuncts(_tree(self._test)):
            try:
                condition = _translate(node, self._schema)
                self._handle.read([], *condition)  # Planning it shows a refusal.
                ours.append(condition)
            except _REFUSALS:
                rest.append(_expression(node))
        return (
            functools.reduce(functools.partial(join, "AND"), ours) if ours else None,
            functools.reduce(operator.and_, rest) if rest else None,
        )

    def to_reader(self) -> Any:
        import pyarrow

        if self._test is None:
            return self._read(self._columns)
        with contextlib.suppress(*_REFUSALS):
            return self._read(self._columns, _translate(_tree(self._test), self._schema))
        condition, rest = None, self._test
        with contextlib.suppress(*_REFUSALS):
            condition, rest = self._split()
        if rest is None:  # Each part is accepted, but not the whole.
            condition, rest = None, self._test
        batches = self._read(self._schema.names, condition)
        schema = pyarrow.schema([self._schema.field(name) for name in self._columns])
        tested = (batch.filter(rest).select(self._columns) for batch in batches)
        return pyarrow.RecordBatchReader.from_batches(schema, tested)


@functools.cache
def _dataset_class() -> Any:
    import pyarrow.dataset

    class Dataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
        """It has only what DuckDB calls, and so is shown to nothing else."""

        def __init__(self, handle: Any) -> None:
            # One column of string views would keep DuckDB from pushing any filter.
            self._handle, self._schema = handle, pyarrow.schema(handle.read(strings="plain"))

        @property
        def schema(self) -> Any:
            return self._schema

        def scanner(self, columns: list[str] | None = None, **options: Any) -> _Scanner:
            return _Scanner(self._handle, self._schema, columns, options.get("filter"))

    return Dataset


def scan_duckdb(
    source: Sources | File | Dataset,
    *,
    connection: Any = None,
    storage: Storage | None = None,
    **options: Unpack[OpenOptions],
) -> Any:
    """A DuckDB relation whose queries read only the columns and pages that they need.

    `source` is as for `scan_polars`. The relation belongs to `connection`, or to DuckDB's default
    one. It needs pyarrow.
    """
    import duckdb

    dataset = _dataset_class()(handle_for(source, storage, options))
    return (duckdb if connection is None else connection).from_arrow(dataset)
