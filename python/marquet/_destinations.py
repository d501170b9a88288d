"""A caller's folders, file objects and sinks, as the native module writes to them."""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import stat
from typing import Any, NamedTuple

from marquet._errors import InvalidArgumentError, StorageError, wrong_type
from marquet._sources import is_fsspec_file, is_unopened, name_of, path_of
from marquet._values import is_instance

_MAGIC = b"PAR1"
_UNANSWERED = (AttributeError, OSError, TypeError, ValueError)


class _Contents:
    """What a file object holds before the first write. It may answer only some questions."""

    def __init__(self, file: Any) -> None:
        if is_instance(file, "tempfile", "SpooledTemporaryFile"):
            file = file._file  # Asking for its descriptor would move it to the disk.
        mode = getattr(file, "mode", "")
        self.appends = isinstance(mode, str) and mode.startswith("a")
        self.position = self.size = 0
        self.is_parquet = False
        with contextlib.suppress(*_UNANSWERED):
            self.size = self.position = int(file.tell())
        with contextlib.suppress(*_UNANSWERED):
            self._inspect(file)

    def _inspect(self, file: Any) -> None:
        if isinstance(file, io.BytesIO):
            with file.getbuffer() as held:
                self.size, self.is_parquet = len(held), held[: len(_MAGIC)] == _MAGIC
            return
        descriptor = file.fileno()
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            self.appends = False
            return
        self.appends |= bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND)
        self.size = max(self.size, status.st_size)
        if status.st_size > 0:
            # The descriptor itself may not be open for reading.
            with open(f"/dev/fd/{descriptor}", "rb", buffering=0) as again:
                self.is_parquet = os.pread(again.fileno(), len(_MAGIC), 0) == _MAGIC


def _refuse_appending(name: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{name}: a Parquet file cannot be added to what a file already holds "
        '(open it with "wb", or write another file in the same folder)'
    )


class SinkAdapter:
    """A file object, which is left open, or a sink with its own `commit` and `abort`.

    Parquet's offsets count from the start of the file and its footer is found at the end, so a
    file that follows another, or covers only a part of one, would read as the old rows.
    """

    def __init__(self, target: Any) -> None:
        self.name = name_of(target)
        self._unopened: Any = target if is_unopened(target) else None
        self._target = target
        self._ended = self._covers_old_file = False
        if self._unopened is not None:
            if "a" in target.mode and target.fs.exists(target.path) and target.fs.size(target.path):
                raise _refuse_appending(self.name)
            return
        old = _Contents(target)
        if (old.appends and old.size > 0) or (old.is_parquet and old.position > 0):
            raise _refuse_appending(self.name)
        self._covers_old_file = old.is_parquet and hasattr(target, "truncate")

    def write(self, data: bytes) -> None:
        if self._target is self._unopened:
            self._target = self._target.fs.open(self._target.path, "wb", autocommit=False)
        done, part = 0, data
        while part:
            written = self._write_some(part)
            done += written
            part = data[done : done + max(2 * written, 1 << 16)]

    def _write_some(self, data: bytes) -> int:
        written = self._target.write(data)
        is_count = isinstance(written, int) and not isinstance(written, bool)
        if not is_count and not isinstance(self._target, io.RawIOBase):
            return len(data)
        if not written or written < 0:
            raise StorageError("the file takes no more bytes")
        return min(int(written), len(data))

    def commit(self) -> None:
        if self._covers_old_file:
            with contextlib.suppress(io.UnsupportedOperation):
                self._target.truncate()
        if self._unopened is not None:
            self._target.close()
            self._target.commit()
        elif hasattr(self._target, "commit") and not is_fsspec_file(self._target):
            self._target.commit()
        elif hasattr(self._target, "flush"):
            self._target.flush()
        self._ended = True

    def abort(self) -> None:
        if self._ended or self._target is self._unopened:
            return
        self._ended = True
        if self._unopened is not None:
            self._target.discard()
        elif hasattr(self._target, "abort"):
            self._target.abort()


def native_destination(destination: Any, overwrite: bool) -> str | SinkAdapter:
    if not is_unopened(destination):
        if (path := path_of(destination)) is not None:
            return path
        if isinstance(destination, io.TextIOBase) or not hasattr(destination, "write"):
            raise wrong_type("a destination", "a path, a URL or a binary file", destination)
    if not overwrite:
        raise InvalidArgumentError("overwrite=False needs a path or URL as the destination")
    return SinkAdapter(destination)


class WrittenFile(NamedTuple):
    """One of the files that a write has put in a folder."""

    location: str
    num_rows: int
    file_bytes: int


def written_files(native: list[tuple[str, int, int]]) -> list[WrittenFile]:
    return [WrittenFile(*fields) for fields in native]


def folder_layout(partition_by: object, file_bytes: object, existing: object) -> dict[str, Any]:
    """The options that make the destination a folder. Empty if none is given."""
    layout = {"partition_by": partition_by, "file_bytes": file_bytes, "existing": existing}
    return {name: value for name, value in layout.items() if value is not None}


def native_folder(destination: Any, layout: dict[str, Any], overwrite: bool) -> str:
    path = None if is_unopened(destination) else path_of(destination)
    if path is None:
        raise InvalidArgumentError(f"{next(iter(layout))} needs a folder's path or URL to write to")
    if layout.get("existing") == "replace" and not overwrite:
        raise InvalidArgumentError('existing="replace" cannot go with overwrite=False')
    return path
