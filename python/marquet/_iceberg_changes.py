"""Writing to a table: changes of its rows and columns, and streams."""

from __future__ import annotations

import datetime
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from marquet._errors import InvalidArgumentError, refuse_unknown, wrong_type
from marquet._iceberg_values import ChangeReport, as_properties, commit_options
from marquet._readable import _Readable
from marquet._rows import iterate_rows
from marquet._values import is_arrow
from marquet._write import read_data, rows_for_table

if TYPE_CHECKING:
    from marquet import _native
    from marquet._types import SchemaLike, TableData
    from marquet.iceberg import Catalog


def _seconds(length: object) -> object:
    return length.total_seconds() if isinstance(length, datetime.timedelta) else length


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _with_keys(data: Any, on: list[str], schema: _native.Schema) -> Any:
    """A dict that lacks a key would otherwise replace the rows whose key is null."""
    if is_arrow(data) or isinstance(data, str | bytes | os.PathLike):
        return data
    columns = [name for name in schema.names if any(f"{key}.".startswith(f"{name}.") for key in on)]

    def checked(given: Any, what: str) -> Any:
        for name in columns if isinstance(given, Mapping) else ():
            if name not in given:
                raise InvalidArgumentError(f'{what} lacks the key column "{name}"')
        return given

    if isinstance(data, Mapping):
        return checked(data, "the input")
    rows = (checked(row, f"row {number}") for number, row in enumerate(iterate_rows(data)))
    return list(rows) if isinstance(data, list | tuple) else rows


def _close(native: Any, process: int) -> None:
    if os.getpid() == process:
        native.close()


class Appender:
    """Takes rows from any thread, and commits them by size or age. See `Table.appender`.

    Rows become durable in the order in which they were accepted. After a commit has failed, every
    call raises its error. Leaving `with` closes it, even on an exception.
    """

    def __init__(self, native: Any, read: Callable[[TableData], object]) -> None:
        self._native = native
        self._read = read
        self._close_when_dropped = weakref.finalize(self, _close, native, os.getpid())

    def write(self, data: TableData) -> int:
        """Copy what `Table.append` takes, and give the `durable_rows` at which it is committed.

        It blocks while a commit's worth waits behind the commit under way. Rows that do not suit
        the table are refused here, and the appender stays usable.
        """
        return int(self._native.write(self._read(data)))

    @property
    def durable_rows(self) -> int:
        """The number of rows that have been committed."""
        return int(self._native.durable_rows())

    def wait(self, rows: int, timeout: float | datetime.timedelta | None = None) -> None:
        """Block until that many rows are durable, without hastening their commit."""
        self._native.wait(rows, _seconds(timeout))

    def flush(self) -> None:
        """Commit the rows so far, and block until they are durable."""
        self._native.flush()

    def close(self) -> None:
        """Flush, and take no more rows."""
        self._close_when_dropped.detach()
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Changing(_Readable):
    """The methods of `Table` that change its rows and columns."""

    _catalog: Catalog

    def _catch_up(self, evolve: bool) -> None:
        """Plain rows take the handle's columns, and would bring back one that was dropped."""
        if evolve:
            self._live.refresh()

    def _batches(self, data: TableData, evolve: bool, options: dict[str, Any]) -> object:
        if isinstance(data, str | os.PathLike):
            options.setdefault("input_storage", self._catalog._storage)
            return rows_for_table(data, self.schema, evolve, **options)
        if options:
            known = ["idempotency_key", "summary", "sort_by", "memory_bytes", "evolve"]
            refuse_unknown(options, known)
        if evolve:
            from marquet._evolving import read_evolving

            return read_evolving(data, self.schema)
        return read_data(data, self.schema)

    def delete(
        self,
        where: str,
        params: Sequence[Any] | None = None,
        *,
        idempotency_key: str | None = None,
        summary: Mapping[str, object] | None = None,
        memory_bytes: int | str | None = None,
    ) -> ChangeReport:
        """Delete the rows that match, in one commit, as the property `write.delete.mode` says."""
        if where is None or (isinstance(where, str) and not where.strip()):
            raise InvalidArgumentError('a delete needs a filter ("true" deletes every row)')
        report: ChangeReport = self._live.delete(
            {"where": where, "params": params},
            {"memory_bytes": memory_bytes},
            commit_options(idempotency_key, summary),
        )
        return report

    def upsert(
        self,
        data: TableData,
        on: str | Sequence[str] | None = None,
        *,
        idempotency_key: str | None = None,
        summary: Mapping[str, object] | None = None,
        sort_by: str | Sequence[str] | None = None,
        memory_bytes: int | str | None = None,
        evolve: bool = False,
        **options: Any,
    ) -> ChangeReport:
        """Append rows in place of those that are equal in the columns `on`, in one commit.

        A row is replaced whole, as the property `write.merge.mode` says. Data that has a key twice
        is refused. Without `on`, the key is the schema's identifier fields.
        """
        layout = {"sort_by": sort_by, "memory_bytes": memory_bytes, "evolve": evolve}
        commit = commit_options(idempotency_key, summary)
        self._catch_up(evolve)
        batches = self._batches(_with_keys(data, _names(on), self.schema), evolve, options)
        report: ChangeReport = self._live.upsert(batches, _names(on), layout, commit)
        return report

    def overwrite(
        self,
        data: TableData,
        where: str | None = None,
        params: Sequence[Any] | None = None,
        *,
        idempotency_key: str | None = None,
        summary: Mapping[str, object] | None = None,
        sort_by: str | Sequence[str] | None = None,
        memory_bytes: int | str | None = None,
        evolve: bool = False,
        **options: Any,
    ) -> ChangeReport:
        """Replace all rows, or those that match, in one commit. The new rows must match too."""
        layout = {"sort_by": sort_by, "memory_bytes": memory_bytes, "evolve": evolve}
        commit = commit_options(idempotency_key, summary)
        if isinstance(where, str) and not where.strip():
            raise InvalidArgumentError("the filter is blank (leave it out to replace every row)")
        self._catch_up(evolve)
        batches = self._batches(data, evolve, options)
        chosen = {"where": where, "params": params}
        report: ChangeReport = self._live.overwrite(batches, chosen, layout, commit)
        return report

    def alter(
        self,
        *,
        add: SchemaLike | None = None,
        rename: Mapping[str, str] | None = None,
        drop: str | Sequence[str] | None = None,
        widen: SchemaLike | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        """Change columns and properties in one commit, which rewrites no file.

        A name is dotted for a nested field, and means what it did before the change. `add` and
        `widen` give a type for each name. A property that is `None` is removed.
        """
        if rename is not None and not isinstance(rename, Mapping):
            raise wrong_type("rename", "a mapping", rename)
        rest = {
            "rename": rename,
            "drop": _names(drop),
            "properties": as_properties(properties, "properties"),
            "remove_properties": [key for key, text in (properties or {}).items() if text is None],
        }
        self._live.alter({} if add is None else add, {} if widen is None else widen, rest)

    def appender(
        self,
        max_delay: float | datetime.timedelta = 5,
        *,
        max_bytes: int | str | None = None,
        max_rows: int | None = None,
        sort_by: str | Sequence[str] | None = None,
        memory_bytes: int | str | None = None,
        evolve: bool = False,
    ) -> Appender:
        """For a stream of small writes, which a thread of its own commits.

        It does so when a row has waited `max_delay`, or `max_bytes` (64 MiB) or `max_rows` wait.
        """
        limits = {"max_delay": _seconds(max_delay), "max_bytes": max_bytes, "max_rows": max_rows}
        layout = {"sort_by": sort_by, "memory_bytes": memory_bytes, "evolve": evolve}
        native, table = self._live.appender(limits, layout), self._twin()
        return Appender(native, lambda data: table._batches(data, evolve, {}))
