"""The key index, which finds rows by `=` and `IN` on files as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack

from marquet import _native
from marquet._origin import Origin
from marquet._readable import _Readable

if TYPE_CHECKING:
    from marquet._types import OpenOptions, Path, ProgressCallback, Storage

Distribute: TypeAlias = Callable[[list[bytes]], Iterable[bytes]]


class IndexStatus(NamedTuple):
    """What a key index covers of its source. `keys` is empty if there is none.

    `files_unindexed` are those of `files` that an update would read, and `rows` are the others'.
    """

    location: str
    keys: tuple[str, ...]
    files: int
    files_unindexed: int
    rows: int
    runs: int
    bytes: int


def _settings(keys: str | Iterable[str] | None, **sizes: object) -> dict[str, Any]:
    return {
        "keys": list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else keys,
        **sizes,
    }


def index(
    source: Path,
    keys: str | Sequence[str] | None = None,
    *,
    storage: Storage | None = None,
    memory_bytes: int | str | None = None,
    progress: ProgressCallback | None = None,
    distribute: Distribute | None = None,
    task_bytes: int | str | None = None,
    **options: Unpack[OpenOptions],
) -> IndexStatus:
    """Make the key index of a folder, glob or file, or bring it up to date.

    `keys` join those that it has. It lies beside the data, or at `index_location`, and reads find
    it by themselves. `distribute` has other processes read the files: it is given tasks of about
    `task_bytes`, and returns what `marquet.splits.run_index_task` gave for each.
    """
    settings = _settings(keys, memory_bytes=memory_bytes, task_bytes=task_bytes)
    sources = Origin(source, storage).sources
    return IndexStatus(
        *_native.index(sources, storage, dict(options), settings, progress, distribute)
    )


def index_status(
    source: Path, *, storage: Storage | None = None, **options: Unpack[OpenOptions]
) -> IndexStatus:
    """What the key index of a folder, glob or file covers, and its size."""
    return IndexStatus(
        *_native.index_status(Origin(source, storage).sources, storage, dict(options))
    )


def drop_index(
    source: Path, *, storage: Storage | None = None, **options: Unpack[OpenOptions]
) -> None:
    """Remove the key index of a folder, glob or file, if it has one."""
    _native.drop_index(Origin(source, storage).sources, storage, dict(options))


class _Indexed(_Readable):
    """The methods of `Table` for its key index."""

    def index(
        self,
        keys: str | Sequence[str] | None = None,
        *,
        index_location: Path | None = None,
        memory_bytes: int | str | None = None,
        progress: ProgressCallback | None = None,
        distribute: Distribute | None = None,
        task_bytes: int | str | None = None,
    ) -> IndexStatus:
        """As `marquet.index`. Commits then keep it current.

        With no `keys`, a new index takes those that the table was created with.
        """
        settings = _settings(
            keys, index_location=index_location, memory_bytes=memory_bytes, task_bytes=task_bytes
        )
        return IndexStatus(*_native.index_table(self._live, settings, progress, distribute))

    def index_status(self) -> IndexStatus:
        """What the key index covers of the current snapshot, and its size."""
        return IndexStatus(*_native.table_index_status(self._live))

    def drop_index(self) -> None:
        """Remove the key index, and the property that names it."""
        _native.drop_table_index(self._live)
