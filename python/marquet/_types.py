"""The types of arguments, for type checkers and editors."""

from __future__ import annotations

import datetime
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from marquet._native import Cache
from marquet._values import Progress


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class RangeSource(Protocol):
    def byte_length(self) -> int | Awaitable[int]: ...
    def read_range(self, offset: int, length: int, /) -> bytes | Awaitable[bytes]: ...


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | bytes | bytearray | memoryview | Readable | RangeSource
Sources: TypeAlias = Source | Sequence[Source] | Iterator[Source]
Destination: TypeAlias = Path | Writable
Storage: TypeAlias = Mapping[str, Any]
SchemaLike: TypeAlias = str | dict[str, str] | ArrowSchema
ArrowData: TypeAlias = ArrowStream | ArrowArray
Row: TypeAlias = Mapping[str, Any] | Sequence[Any]
TableData: TypeAlias = ArrowData | Iterable[Row] | Mapping[str, Any] | Path
RowRange: TypeAlias = range | slice | tuple[int, int]
ProgressCallback: TypeAlias = Callable[[Progress], object]
Existing: TypeAlias = Literal["refuse", "add", "replace"]


class DecodeOptions(TypedDict, total=False):
    strings: Literal["stored", "plain", "view", "dictionary"]
    validate_utf8: bool
    read_ahead_bytes: int | str
    timeout: float | None
    explain: bool
    variants: Literal["stored", "json", "values"]


class BatchOptions(DecodeOptions, total=False):
    batch_rows: int
    batch_multiple: int


class ReadOptions(BatchOptions, total=False):
    row_groups: Iterable[int] | None
    rows: RowRange | Iterable[RowRange] | None
    limit: int | None
    order_by: str | Sequence[str] | None
    after: str | None


class HandleOptions(TypedDict, total=False):
    cache: Cache | None
    metadata: bytes | None
    index_bytes: int | str
    tail_bytes: int | str | None
    int96_unit: Literal["ms", "us", "ns"]
    max_footer_bytes: int | str
    max_page_bytes: int | str
    max_nesting: int
    index_location: Path | None
    table_version: int | str | None
    revalidate: float | str | datetime.timedelta | None
    timeout: float | None


class OpenOptions(HandleOptions, total=False):
    schema: SchemaLike | None


class OneShotOptions(ReadOptions, OpenOptions, total=False):
    pass


class WriteOptions(TypedDict, total=False):
    keys: str | Sequence[str]
    layout: Literal["scan", "take"]
    compression: str | Mapping[str, str]
    compression_level: int | Mapping[str, int] | None
    column_encoding: Mapping[str, str]
    row_group_bytes: int | str | None
    row_group_rows: int | None
    row_group_buffer_bytes: int | str | None
    row_group_by: str | None
    page_bytes: int | str | Mapping[str, int | str] | None
    page_rows: int | None
    dictionary_bytes: int | str | None
    sort_by: str | Sequence[str]
    presorted: bool
    metadata: Mapping[str, str]
    memory_bytes: int | str
