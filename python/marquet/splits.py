"""A scan in shares that other processes can read, as under Spark, Dask or Ray."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Unpack

from marquet import _native
from marquet._errors import InvalidArgumentError, wrong_type
from marquet._scan import Scan

if TYPE_CHECKING:
    from marquet._types import OpenOptions, Storage
    from marquet.iceberg import TableView

__all__ = ["TARGET_BYTES", "Split", "SplitFile", "plan", "run_index_task"]

TARGET_BYTES = 128 << 20


def _native_table(table: object, storage: Storage | None) -> object:
    from marquet.iceberg import TableView

    if not isinstance(table, TableView):
        raise wrong_type("table", "an Iceberg table", table)
    if storage is not None:
        raise InvalidArgumentError("give storage or a table, not both")
    return table._live


class SplitFile(NamedTuple):
    """The row groups that a split reads of one file."""

    location: str
    row_groups: tuple[int, ...]


class Split:
    """A share of a scan. It pickles, and holds no secret.

    `max_rows` is what pruning left, and `estimated_bytes` about what a read fetches.
    """

    def __init__(self, saved: bytes) -> None:
        """From what `save` gave."""
        self.max_rows, self.estimated_bytes = _native.split_size(saved)
        self._saved = bytes(saved)

    def save(self) -> bytes:
        """The split as bytes, which C++ can load too."""
        return self._saved

    @property
    def files(self) -> list[SplitFile]:
        return [SplitFile(*file) for file in _native.split_files(self._saved)]

    def read(
        self,
        *,
        storage: Storage | None = None,
        table: TableView | None = None,
        **options: Unpack[OpenOptions],
    ) -> Scan:
        """Plan the read, which raises `ChangedError` if a file was replaced since `plan`.

        Files are reached by `storage`, or as an Iceberg `table` reaches its own: with the
        credentials that its catalog hands out. `options` are those of `marquet.open`.
        """
        if table is None:
            return Scan(_native.read_split(self._saved, storage, dict(options)))
        return Scan(
            _native.read_split_of_table(self._saved, _native_table(table, storage), dict(options))
        )

    def __reduce__(self) -> tuple[type[Split], tuple[bytes]]:
        return Split, (self._saved,)

    def __repr__(self) -> str:
        return f"<Split of at most {self.max_rows:,} rows in {self.estimated_bytes:,} bytes>"


def plan(scan: Scan, target_bytes: int = TARGET_BYTES) -> list[Split]:
    """Prune as a run would, and share out the row groups that are left.

    The splits' rows, in order, are the scan's. `scan.stats` gives what planning cost.
    """
    if not isinstance(scan, Scan):
        raise wrong_type("scan", "a marquet.Scan", scan)
    return [Split(saved) for saved in _native.plan_splits(scan._native, target_bytes)]


def run_index_task(
    task: bytes, *, storage: Storage | None = None, table: TableView | None = None
) -> bytes:
    """Build one run of a key index, for the `distribute` of `marquet.index` or `Table.index`.

    Files are reached as in `Split.read`.
    """
    return _native.run_index_task(
        task, storage, None if table is None else _native_table(table, storage)
    )
