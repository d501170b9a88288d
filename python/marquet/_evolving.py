"""Plain values for a table that may gain columns. Only what it lacks has its type inferred."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from marquet import _native
from marquet._columns import read_columns
from marquet._infer import add_fields
from marquet._rows import iterate_rows
from marquet._sample import look_ahead
from marquet._values import is_arrow
from marquet._write import read_data


def _widened(
    schema: _native.Schema, rows: Iterator[Any], stored: int | None
) -> tuple[_native.Schema, Iterator[Any]]:
    """`stored` is the number of rows, if they are in memory already."""
    found = _native.TypeInference(schema)

    def see(some: Sequence[Any]) -> None:
        add_fields(found, [row for row in some if isinstance(row, Mapping)])

    _, rows = look_ahead(rows, stored or _native.SAMPLE_ROWS, see, stored is not None)
    return found.schema(), rows


def _column(name: str, values: Any, schema: _native.Schema) -> _native.Batches:
    if name not in schema.names or (schema[name].children and is_arrow(values)):
        return read_columns({name: values}, None)
    column = _native.only_column(schema, name)
    if schema[name].children and isinstance(values, list | tuple):
        column, _ = _widened(column, ({name: value} for value in values), len(values))
    return read_columns({name: values}, column)


def read_evolving(data: Any, schema: _native.Schema) -> _native.Batches:
    """As `read_data`, and with the columns and struct fields that `schema` lacks."""
    if is_arrow(data) or (isinstance(data, Mapping) and not data):
        return read_data(data, schema)
    if isinstance(data, Mapping):
        return _native.side_by_side([_column(*item, schema) for item in data.items()], None)
    stored = len(data) if isinstance(data, list | tuple) else None
    schema, rows = _widened(schema, iterate_rows(data), stored)
    return read_data(rows, schema)
