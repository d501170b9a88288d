"""Opening files and datasets."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

from marquet import _native
from marquet._errors import (
    ChangedError,
    CorruptError,
    InvalidArgumentError,
    NotFoundError,
    UnsupportedError,
    refuse_unknown,
)
from marquet._metadata import Metadata, PageIndex, Verification
from marquet._origin import Origin
from marquet._readable import _Readable, _snapshot
from marquet._scan import Scan, noted
from marquet._sources import is_many
from marquet._types import OneShotOptions, OpenOptions, ReadOptions

if TYPE_CHECKING:
    from marquet._types import ProgressCallback, Source, Sources, Storage

_READ_OPTIONS = ReadOptions.__optional_keys__
_OPEN_OPTIONS = OpenOptions.__optional_keys__


def metered(options: Mapping[str, Any]) -> dict[str, Any]:
    """A handle keeps its meter among its options, so that it outlasts a `refresh`."""
    return {"_meter": _native.Meter(), **options}


class File(_Readable):
    """One version of one Parquet file. It keeps the indexes it uses, so later reads cost less."""

    def _rows(self) -> _native.File:
        native: _native.File = self._live
        return native

    def _version(self) -> _native.File:
        return self._rows().current() if self._follows else self._rows()

    @property
    def schema(self) -> _native.Schema:
        """The columns."""
        return self._version().schema()

    @property
    def name(self) -> str:
        """What messages call it."""
        return self._rows().name()

    _footer: tuple[_native.File, Metadata] | None = None

    @property
    def metadata(self) -> Metadata:
        """The footer."""
        native, footer = self._version(), self._footer
        if footer is None or footer[0] is not native:
            footer = self._footer = native, Metadata(native.metadata())
        return footer[1]

    def refresh(self) -> None:
        """Move to the version that is there now. Scans that were made before keep theirs."""
        self._rows()  # Raises if it is closed.
        if self._origin is None:
            raise UnsupportedError("this file belongs to a dataset: refresh that")
        options = {**self._options, "metadata": None}
        fresh = _native.open(self._origin.sources, self._origin.storage, options, False)
        if not isinstance(fresh, _native.File):
            raise ChangedError(f"{self.name}: it is no longer one file")
        self._handle, self._options = fresh, options

    def close(self) -> None:
        super().close()
        self._footer = None

    @property
    def num_rows(self) -> int:
        return super().num_rows if self._follows else self.metadata.num_rows

    def page_index(self, row_group: int, column: str | int) -> PageIndex | None:
        """The pages of a leaf column in a row group, or `None` if the file does not list them."""
        if row_group not in range(len(self.metadata.row_groups)):
            raise InvalidArgumentError(f"no row group {row_group!r}")
        return self._version().page_index(row_group, self.metadata.column_index(column))

    def describe(self, *, pages: bool = False, json: bool = False) -> str:
        """What `marquet inspect` prints."""
        return _native.describe(self._version(), bool(pages), bool(json))

    def __reduce__(self) -> tuple[Any, ...]:
        options = self._options_to_pickle()
        if self._origin is None:
            raise UnsupportedError("this handle cannot be pickled: pickle its dataset")
        return _open, (self._origin, options, False)

    def _options_to_pickle(self) -> Mapping[str, Any]:
        if self._follows:
            return {**self._options, "metadata": None}
        return {**self._options, "metadata": self._options.get("metadata") or self.metadata.save()}

    def _facts(self) -> dict[str, object]:
        footer = self.metadata
        return {
            "name": self.name,
            "rows": f"{footer.num_rows:,}",
            "row groups": f"{len(footer.row_groups):,}",
            "bytes": f"{footer.file_bytes:,}",
        }

    def __repr__(self) -> str:
        if self._handle is None:
            return "<File, closed>"
        return f"<File {self.name!r}: {self.metadata.num_rows:,} rows, {self.schema!r}>"


class Dataset(_Readable):
    """Many files read as one. It keeps its listing and footers until `refresh`."""

    def _rows(self) -> _native.Dataset:
        listing: _native.Listing = self._live
        return listing.dataset()

    @property
    def files(self) -> list[File]:
        """The files as they were last listed. A table's may hold rows that it has deleted."""
        options = {"_meter": self._options["_meter"]}
        return [File(native, None, options) for native in self._live.files()]

    @property
    def table_version(self) -> int | None:
        """If it is a table, its version in Delta Lake or its snapshot's id in Iceberg."""
        version = self._live.table_version()
        return int(version.partition(":")[0]) if version else None

    def refresh(self) -> None:
        """List again, and open what is new or changed. Scans made before keep their files."""
        earlier, origin = self._live, self._origin
        assert origin is not None
        # The twins that scans hold stay with the old listing.
        self._handle = earlier.opened_again(origin.sources, origin.storage, dict(self._options))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._follows:
            return _open, (self._origin, self._options, True)
        if (version := self._live.table_version()) is not None:
            return _open_table, (self._origin, self._options, version)
        listed = _listed_files(self._live, self._origin)
        return _open_listed, (self._origin, self._options, listed)

    def _facts(self) -> dict[str, object]:
        if self._live.table_version() is not None:
            return {"table version": self.table_version}
        files = self._live.versions()
        return {
            "files": f"{len(files):,}",
            "bytes": f"{sum(size for _, size, _ in files):,}",
            "first file": files[0][0] if files else None,
        }

    def __repr__(self) -> str:
        if self._handle is None:
            return "<Dataset, closed>"
        if self._live.table_version() is not None:
            return f"<Dataset of a table at version {self.table_version}, {self.schema!r}>"
        return f"<Dataset of {len(self._live.versions())} files, {self.schema!r}>"


def _wrap(native: object, origin: Origin, options: Mapping[str, Any]) -> Any:
    return (File if isinstance(native, _native.File) else Dataset)(native, origin, options)


def _open(origin: Origin, options: Mapping[str, Any], as_dataset: bool) -> Any:
    options = metered(options)
    native = _native.open(origin.sources, origin.storage, options, as_dataset)
    return _wrap(native, origin, options)


def _listed_files(listing: _native.Listing, origin: Any) -> list[tuple[str, int, str]]:
    """The location, size and version of each file."""
    listed = []
    for name, size, version in listing.versions():
        location = origin.locate(name)
        if "://" not in location:
            # Only the time of the last change is the same on each machine that mounts a disk.
            version = version.rpartition("-")[2]
        listed.append((location, size, version))
    return listed


def _open_table(origin: Origin, options: Mapping[str, Any], version: str) -> Dataset:
    """The rows that another process had opened, whatever was committed since."""
    options = metered(options)
    native: Any = _native.open(origin.sources, origin.storage, dict(options), True)
    if native.table_version() != version:
        if not version:
            raise ChangedError("the pickled table was empty (refresh it, and pickle it again)")
        pinned = {**options, "table_version": version}
        native = _native.open(origin.sources, origin.storage, pinned, True)
    return Dataset(native, origin, options)


def _open_listed(
    origin: Origin, options: Mapping[str, Any], listed: list[tuple[str, int, str]]
) -> Dataset:
    """The files that another process had listed, whatever has joined them since."""
    options = metered(options)
    if not all(isinstance(source, str) for source in origin.sources):
        return cast(Dataset, _open(origin, options, as_dataset=True))
    for sources in origin.sources, [location for location, _, _ in listed]:
        # A new file may be one that cannot be read, and an old one may be gone.
        with contextlib.suppress(CorruptError, InvalidArgumentError, NotFoundError):
            native: Any = _native.open(sources, origin.storage, dict(options), True)
            if _listed_files(native, origin) == listed:
                return Dataset(native, origin, options)
    raise ChangedError(
        "a file of the pickled dataset was replaced or removed (refresh it, and pickle it again)"
    )


def open(source: Sources, *, storage: Storage | None = None, **options: Unpack[OpenOptions]) -> Any:
    """Open a `File`, or a `Dataset` if the source is a folder, a glob, a list or a table's root.

    A source is a path, a store's or a web server's URL, bytes, a binary file object, or any object
    with `byte_length()` and `read_range(offset, length)`. `storage` says how to reach a URL.
    With `revalidate`, the handle looks for a newer version every so many seconds. With a `schema`,
    a folder has those columns, and may be empty.
    """
    return _open(Origin(source, storage), options, is_many(source))


def open_dataset(
    source: Sources, *, storage: Storage | None = None, **options: Unpack[OpenOptions]
) -> Dataset:
    """As `open`, but a `Dataset` even for one file."""
    dataset: Dataset = _open(Origin(source, storage), options, as_dataset=True)
    return dataset


async def open_async(
    source: Sources, *, storage: Storage | None = None, **options: Unpack[OpenOptions]
) -> Any:
    """As `open`, without blocking the event loop. A source's methods may be coroutines."""
    from marquet import _async

    origin, future, own = Origin(source, storage), _async.new_future(), metered(options)
    call = _native.open_async(
        origin.sources, storage, own, is_many(source), _async.mailbox(), future
    )
    try:
        deadline = _async.deadline_after(options.get("timeout"))
        return _wrap(await _async.until(deadline, future), origin, own)
    finally:
        call.cancel()


def _read(origin: Origin, keywords: dict[str, Any], progress: ProgressCallback | None) -> Scan:
    to_open = {name: value for name, value in keywords.items() if name in _OPEN_OPTIONS}
    to_read = {
        name: value
        for name, value in keywords.items()
        if name in _READ_OPTIONS or name not in _OPEN_OPTIONS
    }
    native = _native.read(origin.sources, origin.storage, to_read, to_open)
    return Scan(
        noted(native), progress, _OneShot(native, origin, keywords), keywords.get("timeout")
    )


class _OneShot:
    """The recipe of a one-shot scan. Its pickle has the scan as a split, which names the files."""

    def __init__(self, native: _native.Scan, origin: Origin, keywords: dict[str, Any]) -> None:
        self._native, self._origin, self._keywords = native, origin, keywords

    def __call__(self) -> Scan:
        return _read(self._origin, self._keywords, None)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._origin, self._keywords, _as_one_split(self._native)
        return functools.partial, (_read_as_planned, *arguments)


def _as_one_split(native: _native.Scan) -> list[bytes] | None:
    """Empty if no row can match, and `None` for a scan that cannot be split."""
    try:
        return _native.plan_splits(native, 1 << 62)
    except (InvalidArgumentError, UnsupportedError):
        return None


def _read_as_planned(origin: Origin, keywords: dict[str, Any], planned: list[bytes] | None) -> Scan:
    if not planned:
        return _read(origin, keywords if planned is None else {**keywords, "limit": 0}, None)

    def outline(splits: list[bytes] | None) -> list[object]:
        return [(_native.split_files(saved), _native.split_size(saved)) for saved in splits or []]

    # A split of local files reads only on the machine that planned it, so it comes second.
    with contextlib.suppress(CorruptError, InvalidArgumentError, NotFoundError):
        scan = _read(origin, keywords, None)
        if outline(_as_one_split(scan._native)) == outline(planned):
            return scan
    to_open = {name: keywords[name] for name in keywords.keys() & _OPEN_OPTIONS - {"metadata"}}
    native = _native.read_split(planned[0], origin.storage, to_open)
    return Scan(noted(native), None, _OneShot(native, origin, keywords), keywords.get("timeout"))


def read(
    source: Sources,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    params: Sequence[Any] | None = None,
    *,
    storage: Storage | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[OneShotOptions],
) -> Scan:
    """Open and plan one read, which fetches no more than it needs and counts the opening too.

    It takes the arguments of `open` and of `File.read`.
    """
    if not options.keys() <= OneShotOptions.__optional_keys__:
        refuse_unknown(options, ["columns", "where", "params", *OneShotOptions.__optional_keys__])
    keywords = _snapshot({"columns": columns, "where": where, "params": params, **options})
    return _read(Origin(source, storage), keywords, progress)


def verify(
    source: Source | File,
    *,
    storage: Storage | None = None,
    max_faults: int = 1000,
    progress: ProgressCallback | None = None,
    **options: Unpack[OpenOptions],
) -> Verification:
    """Decode a whole file and check it against itself. Damage past the footer is listed."""
    file = source if isinstance(source, File) else open(source, storage=storage, **options)
    if not isinstance(file, File):
        raise InvalidArgumentError("verify takes one file: call it for each of a dataset's files")
    return _native.verify(file._version(), max_faults, progress)
