"""Plain values for a table that may gain columns. Only what it lacks has its type inferred."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from marquet import _iceberg, _native
from marquet._columns import read_columns
from marquet._infer import _INFERRED_ROWS, ColumnType
from marquet._rows import iterate_rows
from marquet._sample import look_ahead
from marquet._values import Field, is_arrow
from marquet._write import read_data


class _Known:
    """The names that a struct has at every depth, seen through lists."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._inside: dict[str, _Known | None] = {}
        for field in fields:
            name = field.name
            while field.children and not field.type.startswith(("struct", "map")):
                field = field.children[0]
            self._inside[name] = _Known(field.children) if field.type.startswith("struct") else None

    def rest_of(self, value: Any) -> Any:
        """`value` with only the keys that are not known, or `None` if there are none."""
        if isinstance(value, list):
            return [rest for item in value if (rest := self.rest_of(item))] or None
        if not isinstance(value, Mapping):
            return None
        rests = {}
        for name, part in value.items():
            if name not in self._inside:
                rests[name] = part
            elif (inside := self._inside[name]) and (rest := inside.rest_of(part)):
                rests[name] = rest
        return rests or None


def _widened(
    schema: _native.Schema, rows: Iterator[Any], stored: int | None
) -> tuple[_native.Schema, Iterator[Any]]:
    """`stored` is the number of rows, if they are in memory already."""
    known, new = _Known(schema.fields), ColumnType("", -1)

    def see(some: Sequence[Any]) -> None:
        dicts = (row for row in some if isinstance(row, Mapping))
        new.add_fields([rest for row in dicts if (rest := known.rest_of(row))], "")

    _, rows = look_ahead(rows, stored or _INFERRED_ROWS, see, stored is not None)
    text = new.fields_text()
    return _iceberg.united_schema(schema, _native.Schema(text)) if text else schema, rows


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
