"""Parquet on object storage that answers like a key-value store.

`open` gives a handle to keep and `read` a one-shot scan. `Writer` and `write` lay files out for
lookups, and `convert` does that for CSV, JSON Lines and other Parquet files.
"""

import importlib
from types import ModuleType

from marquet._duckdb import scan_duckdb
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
from marquet._index import IndexStatus, drop_index, index, index_status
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
from marquet._polars import scan_polars
from marquet._read import Dataset, File, open, open_async, open_dataset, read, verify
from marquet._scan import Scan
from marquet._values import Field, Progress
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


def __getattr__(name: str) -> ModuleType:
    """Import `marquet.iceberg` and `marquet.splits` when they are first used."""
    if name in ("iceberg", "splits"):
        return importlib.import_module(f"marquet.{name}")
    raise AttributeError(f"module 'marquet' has no attribute {name!r}")
