"""Parquet on object storage that answers like a key-value store.

`open` gives a handle to keep and `read` a one-shot scan. `Writer` and `write` lay files out for
lookups, and `convert` does that for CSV, JSON Lines and other Parquet files.
"""

import importlib
from typing import TYPE_CHECKING, Any

from marquet._errors import (
    AlreadyExistsError,
    CancelledError,
    ChangedError,
    ClosedError,
    ConflictError,
    CorruptError,
    DeadlineError,
    Error,
    ExternalError,
    InvalidArgumentError,
    InvalidTypeError,
    LimitExceededError,
    NotFoundError,
    OutOfMemoryError,
    PermissionDeniedError,
    StorageError,
    UnsupportedError,
)
from marquet._metadata import (
    ByteRange,
    Column,
    ColumnChunk,
    Fault,
    Metadata,
    Page,
    PageIndex,
    RowGroup,
    SortingColumn,
    Statistics,
    Verification,
)
from marquet._native import Batch, Cache, Schema, __version__, release_unused_memory
from marquet._read import Dataset, File, open, open_async, open_dataset, read, verify
from marquet._scan import Scan
from marquet._values import Field, Progress

if TYPE_CHECKING:
    from marquet import iceberg as iceberg
    from marquet import splits as splits
    from marquet._duckdb import scan_duckdb
    from marquet._index import IndexStatus, drop_index, index, index_status
    from marquet._polars import scan_polars
    from marquet._write import Writer, convert, write

__all__ = [
    "AlreadyExistsError", "Batch", "ByteRange", "Cache", "CancelledError", "ChangedError",
    "ClosedError", "Column", "ColumnChunk", "ConflictError", "CorruptError", "Dataset",
    "DeadlineError", "Error", "ExternalError", "Fault", "Field", "File", "IndexStatus",
    "InvalidArgumentError", "InvalidTypeError", "LimitExceededError", "Metadata", "NotFoundError",
    "OutOfMemoryError", "Page", "PageIndex", "PermissionDeniedError", "Progress", "RowGroup",
    "Scan", "Schema", "SortingColumn", "Statistics", "StorageError", "UnsupportedError",
    "Verification", "Writer", "__version__", "convert", "drop_index", "index", "index_status",
    "open", "open_async", "open_dataset", "read", "release_unused_memory", "scan_duckdb",
    "scan_polars", "verify", "write",
]  # fmt: skip

# What a program that only reads has no need of is imported when it is first used.
_MODULES = {
    **dict.fromkeys(["IndexStatus", "drop_index", "index", "index_status"], "_index"),
    **dict.fromkeys(["Writer", "convert", "write"], "_write"),
    "scan_duckdb": "_duckdb",
    "scan_polars": "_polars",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

    def __getattr__(name: str) -> Any:
        if name in ("iceberg", "splits"):
            return importlib.import_module(f"marquet.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'marquet' has no attribute {name!r}")
        value = getattr(importlib.import_module(f"marquet.{_MODULES[name]}"), name)
        return globals().setdefault(name, value)
