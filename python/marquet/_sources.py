"""Paths, file objects and a caller's own sources, as the native module takes them."""

from __future__ import annotations

import datetime
import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from marquet._errors import ClosedError, InvalidArgumentError, wrong_type

_SOURCES = "a path, a URL, bytes, a binary file or an object with byte_length and read_range"


def name_of(target: object) -> str:
    for attribute in ("name", "path"):
        name = getattr(target, attribute, None)
        if isinstance(name, str) and name.isprintable():
            return name.partition("?")[0].rpartition("@")[2] if "://" in name else name
    return type(target).__name__


def is_fsspec_file(target: object) -> bool:
    return all(hasattr(target, name) for name in ("fs", "path", "mode"))


def is_unopened(target: object) -> bool:
    """As what `fsspec.open` returns, which also poses as a path."""
    return is_fsspec_file(target) and hasattr(target, "open") and not hasattr(target, "closed")


def path_of(target: object) -> str | None:
    if isinstance(target, os.PathLike) and not hasattr(target, "closed"):
        target = os.fsdecode(target)
    if not isinstance(target, str):
        return None
    return os.path.expanduser(target) if target.startswith("~/") else target


def folder_of(target: object) -> str:
    """A local folder, as it reads from any working folder."""
    if not (path := path_of(target)) or "://" in path:
        raise wrong_type("directory", "the path of a local folder", target)
    return os.path.abspath(path)


class SourceAdapter:
    """What every source tells of itself. The planner merges ranges by its costs."""

    def __init__(self, source: Any, connections: int = 1) -> None:
        self.source = source
        self.name = name_of(source)
        protocols = getattr(getattr(source, "fs", None), "protocol", "file")
        is_remote = not {"file", "memory"} & set(
            [protocols] if isinstance(protocols, str) else protocols
        )
        self.latency_seconds = self._cost("latency_seconds", 0.02 if is_remote else 1e-4)
        self.bytes_per_second = self._cost("bytes_per_second", 100e6)
        self.connections = max(1, int(self._cost("connections", connections)))

    def _cost(self, name: str, default: float) -> float:
        given = getattr(self.source, name, None)
        return float(given) if isinstance(given, int | float) and 0 < given < 1e15 else default


class _RangeAdapter(SourceAdapter):
    def byte_length(self) -> Any:
        return self._result(self.source.byte_length())

    def read_range(self, offset: int, length: int) -> Any:
        return self._result(self.source.read_range(offset, length))

    @staticmethod
    def _result(value: Any) -> Any:
        import inspect

        if not inspect.isawaitable(value):
            return value
        from marquet import _async

        return _async.wait_for(value)


class _FileAdapter(SourceAdapter):
    # Handles may share a file object, and with it a position. Locks are shared by its address.
    _locks: list[threading.RLock]

    @classmethod
    def renew_locks(cls) -> None:
        cls._locks = [threading.RLock() for _ in range(1021)]

    def _lock(self) -> threading.RLock:
        return self._locks[id(self.source) % len(self._locks)]

    def byte_length(self) -> Any:
        with self._lock():
            self.source.seek(0, os.SEEK_END)
            return self.source.tell()

    def read_range(self, offset: int, length: int) -> bytes:
        parts = []
        with self._lock():
            self.source.seek(offset)
            while length > 0 and (part := self.source.read(length)):
                parts.append(part)
                length -= len(part)
        return b"".join(parts)


class _DescriptorAdapter(SourceAdapter):
    """For what `open` returns. It uses no position, which a `fork` would share."""

    def byte_length(self) -> int:
        self.source.flush()
        return os.fstat(self.source.fileno()).st_size

    def read_range(self, offset: int, length: int) -> bytes:
        parts = []
        while length > 0 and (part := os.pread(self.source.fileno(), length, offset)):
            parts.append(part)
            offset, length = offset + len(part), length - len(part)
        return b"".join(parts)


_FileAdapter.renew_locks()
os.register_at_fork(after_in_child=_FileAdapter.renew_locks)


def is_stream(source: Any) -> bool:
    """Whether it can be read only in order."""
    if not hasattr(source, "read") or hasattr(source, "read_range"):
        return False
    if isinstance(source, io.TextIOBase):
        raise InvalidArgumentError(f"{name_of(source)}: open the file in binary mode")
    if getattr(source, "closed", False) is True:
        raise ClosedError(f"{name_of(source)}: the file is closed")
    return not hasattr(source, "seek") or (hasattr(source, "seekable") and not source.seekable())


def _file_adapter(file: Any) -> SourceAdapter:
    if is_stream(file):
        raise InvalidArgumentError(f"{name_of(file)}: a Parquet file must be able to seek")
    raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
    return _DescriptorAdapter(file) if type(raw) is io.FileIO else _FileAdapter(file)


def native_source(source: Any) -> str | bytes | SourceAdapter:
    if hasattr(source, "read_range") and hasattr(source, "byte_length"):
        import inspect

        if not inspect.iscoroutinefunction(source.read_range):
            return _RangeAdapter(source)
        from marquet import _async

        return _async.CoroutineAdapter(source)
    if is_unopened(source):
        # Reading ahead would fetch what the planner has ruled out.
        direct = not source.compression and "b" in source.mode
        source = source.fs.open(source.path, "rb", cache_type="none") if direct else source.open()
    if (path := path_of(source)) is not None:
        return path
    if hasattr(source, "read"):
        return _file_adapter(source)
    try:
        return source if isinstance(source, bytes) else bytes(memoryview(source))
    except TypeError:
        raise wrong_type("a source", _SOURCES, source) from None


def is_many(sources: Any) -> bool:
    """Whether it holds sources and is not one. A file is an iterator too, of its lines."""
    is_one = hasattr(sources, "read") or hasattr(sources, "read_range")
    return isinstance(sources, list | tuple | Iterator) and not is_one


def as_list(sources: Any) -> list[Any]:
    return list(sources) if is_many(sources) else [sources]


class StreamAdapter:
    def __init__(self, stream: Any) -> None:
        self.name = name_of(stream)
        self.read = getattr(stream, "read1", stream.read)


def ask_for_credentials(callback: Callable[[], Any]) -> tuple[str, str, str, int | None]:
    given = callback()
    if not isinstance(given, Mapping) or not {"access_key_id", "secret_access_key"} <= given.keys():
        raise InvalidArgumentError(
            "credentials must return a dict with access_key_id and secret_access_key"
        )
    expires = given.get("expires")
    if isinstance(expires, datetime.datetime):
        expires = expires.timestamp()
    return (
        given["access_key_id"],
        given["secret_access_key"],
        given.get("session_token") or "",
        None if expires is None else int(min(expires, 2**32)),
    )
