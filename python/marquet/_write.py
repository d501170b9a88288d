"""Writing files."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

from marquet import _native
from marquet._destinations import (
    SinkAdapter,
    WrittenFile,
    folder_layout,
    native_destination,
    native_folder,
    written_files,
)
from marquet._errors import ClosedError, log_notice
from marquet._metadata import Metadata
from marquet._pandas import arrow_batches
from marquet._rows import batches_of, checked_batches, iterate_rows
from marquet._sources import StreamAdapter, as_list, is_stream, native_source
from marquet._values import Progress, is_arrow

if TYPE_CHECKING:
    from marquet._types import (
        ArrowData,
        Destination,
        Existing,
        ProgressCallback,
        Row,
        SchemaLike,
        Sources,
        Storage,
        TableData,
        WriteOptions,
    )


def _give_up(native: _native.Writer, destination: str | SinkAdapter, process: int) -> None:
    if os.getpid() == process:
        native.abort()
        if isinstance(destination, SinkAdapter):
            destination.abort()


class Writer:
    """Writes one Parquet file. Only `close` publishes it, as does leaving `with` without an error.

    `destination` is a path, a bucket's URL, a binary file object, or an object with `write`,
    `commit` and `abort`. `schema` is an Arrow schema, or text such as `id int64, name string`.
    `keys` names the columns that rows will be looked up by. Calls from several threads take turns.
    """

    def __init__(
        self,
        destination: Destination,
        schema: SchemaLike,
        *,
        storage: Storage | None = None,
        overwrite: bool = True,
        progress: ProgressCallback | None = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        self.schema = _native.Schema(schema)
        target = native_destination(destination, overwrite)
        self._native = _native.Writer(target, storage, bool(overwrite), self.schema, dict(options))
        self._progress = progress
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._give_up = weakref.finalize(self, _give_up, self._native, target, self._process)
        self._give_up.atexit = False  # Another handler may yet close it.
        self._aborted = False

    def _turn(self) -> threading.RLock:
        if os.getpid() != self._process:
            raise ClosedError("the writer was made before a fork")
        return self._lock

    def write(self, data: ArrowData | Mapping[str, Any]) -> Self:
        """Append a dict of columns, or anything with `__arrow_c_stream__` or `__arrow_c_array__`.

        Columns are matched by name, and cast where no value changes. A batch with a bad value is
        rejected whole, and the writer stays usable.
        """
        if isinstance(data, Mapping):
            return self._write(read_data(data, self.schema))
        return self._write(arrow_batches(data, self.schema))

    def _write(self, batches: _native.Batches) -> Self:
        with self._turn():
            progress = self._progress
            if progress is None:
                self._native.write(batches, None)
                return self
            before = self._native.num_rows()
            self._native.write(batches, lambda now: progress(Progress(before + now.rows, None)))
        return self

    def write_rows(self, rows: Iterable[Row]) -> Self:
        """Append dicts, whose missing keys are null, or tuples in the order of the schema.

        A list or tuple of rows is accepted or rejected whole. Any other iterable is read and
        written a batch at a time, so an error keeps the batches before it: see `num_rows`.
        """
        if isinstance(rows, list | tuple):
            return self._write_whole(checked_batches(rows, self.schema))
        for batch in batches_of(iterate_rows(rows), self.schema):
            self._write(_native.Batches(batch))
        return self

    def _write_whole(self, batches: Iterator[_native.Batch]) -> Self:
        first = next(batches)
        with self._turn():
            self._write(_native.Batches(first))
            try:
                for batch in batches:
                    self._write(_native.Batches(batch))
            except BaseException:
                self._give_up()  # What was accepted cannot be taken back.
                raise
        return self

    def flush_row_group(self) -> Self:
        """Seal the current row group, if it has a row."""
        with self._turn():
            self._native.flush_row_group()
        return self

    def tell(self) -> int:
        """The bytes written so far. Still valid after `close`."""
        with self._turn():
            return self._native.tell()

    @property
    def estimated_bytes(self) -> int:
        """About how large the file would be if it were closed now."""
        with self._turn():
            return self._native.estimated_bytes()

    @property
    def num_rows(self) -> int:
        """The rows accepted so far."""
        with self._turn():
            return self._native.num_rows()

    def close(self) -> Metadata:
        """Publish the file, and return its row groups with their rows, bytes and statistics.

        A second call returns the same.
        """
        with self._turn():
            try:
                return Metadata(self._native.close())
            finally:
                self._give_up()

    def abort(self) -> None:
        """Give the file up, and leave the destination as it was. Does nothing after `close`."""
        if os.getpid() == self._process:
            with self._lock:
                self._aborted = True
                self._give_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:
            self.abort()
        elif not self._aborted and os.getpid() == self._process:
            self.close()

    def __repr__(self) -> str:
        return f"<Writer of {self.schema!r}>"


def read_data(data: Any, target: _native.Schema | None, is_sorted: bool = False) -> _native.Batches:
    """Arrow data, a dict of columns or rows, on their way to a file or table of schema `target`."""
    if is_arrow(data):
        return arrow_batches(data, target, is_sorted)
    if isinstance(data, Mapping):
        from marquet._columns import read_columns

        return read_columns(data, target)
    rows = iterate_rows(data)
    if target is None:
        from marquet._infer import infer_rows

        target, rows = infer_rows(rows, isinstance(data, list | tuple))
    return _native.pull_batches(target, batches_of(rows, target))


@overload
def write(
    data: TableData,
    destination: Destination,
    *,
    schema: SchemaLike | None = None,
    storage: Storage | None = None,
    overwrite: bool = True,
    progress: ProgressCallback | None = None,
    partition_by: None = None,
    file_bytes: None = None,
    existing: None = None,
    **options: Unpack[WriteOptions],
) -> Metadata: ...
@overload
def write(
    data: TableData,
    destination: Destination,
    *,
    schema: SchemaLike | None = None,
    storage: Storage | None = None,
    overwrite: bool = True,
    progress: ProgressCallback | None = None,
    partition_by: str | Sequence[str] | None = None,
    file_bytes: int | str | None = None,
    existing: Existing | None = None,
    **options: Unpack[WriteOptions],
) -> list[WrittenFile]: ...
def write(
    data: TableData,
    destination: Destination,
    *,
    schema: SchemaLike | None = None,
    storage: Storage | None = None,
    overwrite: bool = True,
    progress: ProgressCallback | None = None,
    partition_by: str | Sequence[str] | None = None,
    file_bytes: int | str | None = None,
    existing: Existing | None = None,
    **options: Unpack[WriteOptions],
) -> Metadata | list[WrittenFile]:
    """Write a whole file or folder from Arrow data, a scan, plain rows, or a dict of columns.

    It takes the arguments of `Writer`. Without `schema`, types come from the data, or from the
    first 65,536 rows. A path is handed to `convert`.

    Any of `partition_by`, `file_bytes` and `existing` makes `destination` a Hive-style folder, and
    the result the list of its new files. A folder that holds files is refused, unless `existing` is
    `"add"` or `"replace"`.
    """
    settings: dict[str, Any] = {"storage": storage, "overwrite": overwrite, "progress": progress}
    layout = folder_layout(partition_by, file_bytes, existing)
    if isinstance(data, str | os.PathLike):
        result: Metadata | list[WrittenFile] = convert(
            data, destination, schema=schema, **settings, **layout, **options
        )
        return result
    target = None if schema is None else _native.Schema(schema)
    batches = read_data(data, target, bool(layout or options.get("sort_by")))
    target = batches.schema() if target is None else target
    if layout:
        folder = native_folder(destination, layout, overwrite)
        arguments = {**settings, "schema": target, "notice": log_notice}
        return written_files(_native.write_folder(batches, folder, arguments, layout, {**options}))
    with Writer(destination, target, **settings, **options) as writer:
        return writer._write(batches).close()


def _native_inputs(
    inputs: Sources,
    schema: SchemaLike | None,
    storage: Storage | None,
    progress: ProgressCallback | None,
) -> tuple[list[object], dict[str, Any]]:
    sources: list[object] = [
        StreamAdapter(source) if is_stream(source) else native_source(source)
        for source in as_list(inputs)
    ]
    arguments = {"input_storage": storage, "schema": schema, "progress": progress}
    return sources, {**arguments, "notice": log_notice}


def rows_for_table(
    inputs: Sources,
    table_schema: _native.Schema,
    evolve: bool,
    /,
    *,
    schema: SchemaLike | None = None,
    input_storage: Storage | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> _native.Batches:
    """The rows that `convert` would read, with text taken as the types of a table."""
    sources, arguments = _native_inputs(inputs, schema, input_storage, progress)
    return _native.rows_for_table(sources, table_schema, arguments, {**options, "evolve": evolve})


@overload
def convert(
    inputs: Sources,
    destination: Destination,
    *,
    schema: SchemaLike | None = None,
    storage: Storage | None = None,
    input_storage: Storage | None = None,
    overwrite: bool = True,
    progress: ProgressCallback | None = None,
    partition_by: None = None,
    file_bytes: None = None,
    existing: None = None,
    **options: Any,
) -> Metadata: ...
@overload
def convert(
    inputs: Sources,
    destination: Destination,
    *,
    schema: SchemaLike | None = None,
    storage: Storage | None = None,
    input_storage: Storage | None = None,
    overwrite: bool = True,
    progress: ProgressCallback | None = None,
    partition_by: str | Sequence[str] | None = None,
    file_bytes: int | str | None = None,
    existing: Existing | None = None,
    **options: Any,
) -> list[WrittenFile]: ...
def convert(
    inputs: Sources,
    destination: Destination,
    *,
    schema: SchemaLike | None = None,
    storage: Storage | None = None,
    input_storage: Storage | None = None,
    overwrite: bool = True,
    progress: ProgressCallback | None = None,
    partition_by: str | Sequence[str] | None = None,
    file_bytes: int | str | None = None,
    existing: Existing | None = None,
    **options: Any,
) -> Metadata | list[WrittenFile]:
    """Write the rows of CSV, JSON Lines or Parquet inputs, plain or compressed, to one file.

    Formats and types are detected; `schema` overrides the types of the columns that it names.
    `options` are `columns`, those of `Writer`, those for text, such as `separator` and `nulls`, and
    the limits of `open`. `storage` also serves the inputs, unless there is `input_storage`. A guess
    that you might want to overrule is a warning of the `marquet` logger. `partition_by`,
    `file_bytes` and `existing` write a folder, as in `write`.
    """
    reach = storage if input_storage is None else input_storage
    sources, arguments = _native_inputs(inputs, schema, reach, progress)
    arguments["storage"] = storage
    if layout := folder_layout(partition_by, file_bytes, existing):
        folder = native_folder(destination, layout, overwrite)
        return written_files(_native.convert_to_folder(sources, folder, arguments, layout, options))
    target = native_destination(destination, overwrite)
    try:
        settings = {**options, "overwrite": bool(overwrite)}
        return Metadata(_native.convert(sources, target, arguments, settings))
    finally:
        if isinstance(target, SinkAdapter):
            target.abort()
