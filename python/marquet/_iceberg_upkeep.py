"""The upkeep of a table."""

from __future__ import annotations

import dataclasses
import datetime
from typing import TYPE_CHECKING

from marquet import _iceberg
from marquet._iceberg_changes import _seconds
from marquet._readable import _Readable

if TYPE_CHECKING:
    from marquet._types import ProgressCallback

    Age = datetime.timedelta | float | str


@dataclasses.dataclass(frozen=True)
class UpkeepReport:
    """What upkeep did, or in a dry run would do. `str` gives it in words."""

    dry_run: bool
    files_rewritten: int
    files_written: int
    delete_files_dropped: int
    manifests_rewritten: int
    snapshots_expired: int
    files_removed: int
    """Of every kind, orphans too. `removed` has their locations."""
    orphans_removed: int
    bytes_removed: int
    removed: tuple[str, ...] = dataclasses.field(repr=False)
    refs_expired: tuple[str, ...]
    held_by_refs: tuple[str, ...]
    """If no history was to be kept: the tags and branches that may still hold deleted rows."""
    originals: tuple[str, ...]
    """Registered files that the table has given up. They keep all their rows."""
    notes: tuple[str, ...]
    """What was left undone, and why."""
    _text: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return self._text.rstrip()


@dataclasses.dataclass(frozen=True)
class TableFacts:
    """The state of a table's current snapshot."""

    rows: int | None
    data_files: int
    data_bytes: int
    delete_files: int
    manifests: int
    snapshots: int
    upkeep_due: tuple[str, ...]
    """Why `maintain` is due. Empty if it is not."""


class _Upkeep(_Readable):
    """The methods of `Table` that tidy it.

    Each changes no row, and is safe beside writers and when killed. An age is seconds, a
    `timedelta`, or text such as `3d`.
    """

    def _tidy(
        self, step: str, progress: ProgressCallback | None, **options: object
    ) -> UpkeepReport:
        plain = {name: _seconds(value) for name, value in options.items()}
        return UpkeepReport(*getattr(_iceberg, step)(self._live, plain, progress))

    def rewrite_files(
        self,
        *,
        dry_run: bool = False,
        memory_bytes: int | str | None = None,
        progress: ProgressCallback | None = None,
    ) -> UpkeepReport:
        """Copy small files, and those with many deleted rows, into files of the target size."""
        return self._tidy("rewrite_files", progress, dry_run=dry_run, memory_bytes=memory_bytes)

    def expire_snapshots(
        self,
        older_than: Age | None = None,
        *,
        dry_run: bool = False,
        memory_bytes: int | str | None = None,
        progress: ProgressCallback | None = None,
    ) -> UpkeepReport:
        """Forget old snapshots, and remove the files that only they used.

        The age is by default the table's `history.expire.max-snapshot-age-ms`, or 5 days.
        """
        return self._tidy(
            "expire_snapshots",
            progress,
            older_than=older_than,
            dry_run=dry_run,
            memory_bytes=memory_bytes,
        )

    def remove_orphans(
        self,
        older_than: Age | None = None,
        *,
        dry_run: bool = False,
        memory_bytes: int | str | None = None,
        progress: ProgressCallback | None = None,
    ) -> UpkeepReport:
        """Remove old files that no snapshot names.

        The age, by default 3 days, must be longer than any write and any wait of staged files.
        """
        return self._tidy(
            "remove_orphans",
            progress,
            older_than=older_than,
            dry_run=dry_run,
            memory_bytes=memory_bytes,
        )

    def maintain(
        self,
        keep_history: Age | None = None,
        *,
        orphan_age: Age | None = None,
        dry_run: bool = False,
        memory_bytes: int | str | None = None,
        progress: ProgressCallback | None = None,
    ) -> UpkeepReport:
        """Rewrite files and manifests, expire snapshots, update the index and remove orphans.

        With `keep_history=0`, no stored object keeps a deleted row, but for what the report names.
        """
        return self._tidy(
            "maintain",
            progress,
            keep_history=keep_history,
            orphan_age=orphan_age,
            dry_run=dry_run,
            memory_bytes=memory_bytes,
        )

    def inspect(self) -> TableFacts:
        """Count the table's rows and files, and say whether upkeep is due."""
        return TableFacts(*_iceberg.inspect(self._live))
