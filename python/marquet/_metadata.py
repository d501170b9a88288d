"""What a file says of itself, as plain objects."""

from __future__ import annotations

import functools
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

from marquet import _native
from marquet._errors import InvalidArgumentError
from marquet._sources import native_source


class ByteRange(NamedTuple):
    """A part of the file."""

    offset: int
    length: int


class Statistics(NamedTuple):
    """What can be trusted of some values. `None` is unknown.

    Bounds enclose every value but null and NaN. One that Python's types cannot hold is text.
    """

    min: Any
    max: Any
    null_count: int | None
    nan_count: int | None
    value_count: int | None
    min_is_exact: bool
    max_is_exact: bool


class Column(NamedTuple):
    """A leaf of the schema: what a column chunk holds."""

    name: str
    path: tuple[str, ...]
    type: str
    physical_type: str
    field_id: int | None
    max_definition_level: int
    max_repetition_level: int


class ColumnChunk(NamedTuple):
    """One column of one row group. The last three say where those parts are, if it has them."""

    name: str
    compression: str
    encodings: tuple[str, ...]
    byte_range: ByteRange
    uncompressed_bytes: int
    statistics: Statistics
    column_index: ByteRange | None
    offset_index: ByteRange | None
    bloom_filter: ByteRange | None


class SortingColumn(NamedTuple):
    """A column that a row group is sorted by."""

    name: str
    descending: bool
    nulls_first: bool


class Page(NamedTuple):
    """A data page. `first_row` counts from the start of the row group."""

    first_row: int
    num_rows: int
    byte_range: ByteRange
    statistics: Statistics | None


class PageIndex(NamedTuple):
    """The pages of a column chunk, and whether their bounds are in order."""

    pages: tuple[Page, ...]
    order: str


class Fault(NamedTuple):
    """Somewhere that a file disagrees with itself or with the format."""

    message: str
    row_group: int | None
    column: str | None
    page: int | None


class Verification(NamedTuple):
    """What `verify` found. It is true if there is no fault."""

    faults: tuple[Fault, ...]
    complete: bool
    summary: str

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok


class _Leaves:
    """The columns of a file, by position and by name."""

    def __init__(self, native: _native.Metadata) -> None:
        self.native = native

    @functools.cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self.native.columns())

    @functools.cached_property
    def _by_name(self) -> dict[str, int]:
        return {column.name: index for index, column in reversed(list(enumerate(self.columns)))}

    def index(self, column: str | int) -> int:
        if isinstance(column, int) and 0 <= column < len(self.columns):
            return column
        if isinstance(column, str) and column in self._by_name:
            return self._by_name[column]
        raise InvalidArgumentError(f"no leaf column {column!r} (see Metadata.columns)")


class RowGroup:
    """One row group. Its chunks are decoded when they are asked for."""

    ordinal: int
    first_row: int
    num_rows: int
    uncompressed_bytes: int
    sorting_columns: tuple[SortingColumn, ...]
    described: bool
    """False if saved metadata left it out: then it has no chunks to ask for."""

    def __init__(self, leaves: _Leaves, fields: tuple[Any, ...]) -> None:
        self._leaves = leaves
        self.ordinal, self.first_row, self.num_rows, self.uncompressed_bytes = fields[:4]
        self.sorting_columns, self.described = fields[4:]

    @property
    def rows(self) -> range:
        """The numbers of its rows in the file."""
        return range(self.first_row, self.first_row + self.num_rows)

    @functools.cached_property
    def byte_range(self) -> ByteRange:
        """From the first byte of its chunks to the last."""
        return self._leaves.native.byte_range(self.ordinal)

    @functools.cached_property
    def columns(self) -> tuple[ColumnChunk, ...]:
        """Its chunks, in the order of `Metadata.columns`."""
        return tuple(self.column(index) for index in range(len(self._leaves.columns)))

    def column(self, column: str | int) -> ColumnChunk:
        """The chunk of a leaf, by name or position."""
        return self._leaves.native.chunk(self.ordinal, self._leaves.index(column))

    def __repr__(self) -> str:
        size = f"{self.byte_range.length:,} bytes" if self.described else "not described"
        return f"<RowGroup {self.ordinal}: rows {self.rows.start} to {self.rows.stop}, {size}>"


class Metadata:
    """A file's footer."""

    def __init__(self, native: _native.Metadata) -> None:
        self._native = native
        self._leaves = _Leaves(native)
        self.num_rows = native.num_rows()
        self.file_bytes = native.file_bytes()
        self.footer_bytes = native.footer_bytes()
        self.format_version = native.format_version()
        self.created_by = native.created_by()
        self.object_version = native.object_version()

    @functools.cached_property
    def schema(self) -> _native.Schema:
        return self._native.schema()

    @property
    def columns(self) -> tuple[Column, ...]:
        """The leaves of the schema, depth first."""
        return self._leaves.columns

    @functools.cached_property
    def row_groups(self) -> tuple[RowGroup, ...]:
        return tuple(RowGroup(self._leaves, fields) for fields in self._native.row_groups())

    @functools.cached_property
    def key_values(self) -> dict[str, str]:
        """The footer's own metadata, as it is stored."""
        return self._native.key_values()

    def column_index(self, column: str | int) -> int:
        """The position in `columns` of a leaf."""
        return self._leaves.index(column)

    def save(self, row_groups: Iterable[int] | None = None) -> bytes:
        """A blob for `open(..., metadata=blob)`, which then makes no request.

        It is tied to the object's version. Given `row_groups`, it describes only those.
        """
        return self._native.save(row_groups)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self.save(),)

    def __repr__(self) -> str:
        return (
            f"<Metadata: {self.num_rows:,} rows, {len(self.row_groups)} row groups, "
            f"{len(self.columns)} columns, {self.file_bytes:,} bytes, by {self.created_by!r}>"
        )


def _load(blob: bytes) -> Metadata:
    """Opening with saved metadata reads nothing of the source."""
    file: Any = _native.open([native_source(io.BytesIO())], None, {"metadata": blob}, False)
    return Metadata(file.metadata())
