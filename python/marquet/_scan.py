"""A plan to read rows, and the ways to run it."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any

from marquet import _native
from marquet._errors import UnsupportedError, log_notice
from marquet._values import Progress

if TYPE_CHECKING:
    from marquet._types import ProgressCallback


_POLARS_TYPES = threading.RLock()


@contextlib.contextmanager
def storage_in_polars() -> Iterator[None]:
    """Has Polars take variants as structs and shapes as binary, unless it has types for them."""
    import polars

    with _POLARS_TYPES, contextlib.ExitStack() as undo:
        for name in ("arrow.parquet.variant", "geoarrow.wkb"):
            if hasattr(polars, "get_extension_type") and polars.get_extension_type(name) is None:
                polars.register_extension_type(name, as_storage=True)
                undo.callback(polars.unregister_extension_type, name)
        yield


class _Collected:
    """A stream whose batches were all read, so that no error has to pass through Arrow."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


class Scan:
    """A plan to read some rows. It can run any number of times. Rows come in file order by default.

    Pass it to `pyarrow.table`, `polars.DataFrame` or DuckDB, iterate over its batches with `for`
    or `async for`, or call `to_pylist`.
    """

    def __init__(
        self,
        native: _native.Scan,
        progress: ProgressCallback | None = None,
        recipe: Callable[[], Scan] | None = None,
        timeout: float | None = None,
    ) -> None:
        """For marquet's own use. A pickle holds `recipe`, which makes the scan again."""
        self._native = native
        self._progress = progress
        self._recipe = recipe
        self._timeout = timeout

    @functools.cached_property
    def schema(self) -> _native.Schema:
        """The columns of the result."""
        return self._native.schema()

    @property
    def stats(self) -> dict[str, int]:
        """The counters of the run that started last, such as `rounds` and `bytes_fetched`."""
        return self._native.stats()

    @property
    def cursor(self) -> str | None:
        """For `after`, once a scan with `order_by` has been read. `None` if it gave no row."""
        return self._native.cursor()

    def explain(self) -> str:
        """What each step of that run ruled out and each round fetched, given `explain=True`."""
        return self._native.explain()

    def count(self) -> int:
        """The number of rows. Reads only what the filter needs."""
        return self._native.count()

    def to_pylist(self) -> list[dict[str, Any]]:
        """A dict for each row."""
        if self._progress is None:
            return self._native.to_pylist()
        rows = []
        for batch in self:
            rows += batch.to_pylist()
        return rows

    def to_pydict(self) -> dict[str, list[Any]]:
        """A list for each column."""
        columns: dict[str, list[Any]] = {name: [] for name in self.schema.names}
        for batch in self:
            for name, values in batch.to_pydict().items():
                columns[name] += values
        return columns

    def to_numpy(self) -> dict[str, Any]:
        """A NumPy array for each column. A list of a fixed size adds a dimension.

        Numbers and times are masked arrays if they have nulls. Other lists of them are arrays of
        arrays, and all else arrays of objects. An array that needed no copy is read-only.
        """
        from marquet._numpy import arrays_of

        return arrays_of(self.schema, self)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        import pyarrow

        return pyarrow.table(_Collected(self._native.stream(self._progress, to_the_end=True)))

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        import polars

        rows = _Collected(self._native.stream(self._progress, to_the_end=True))
        with storage_in_polars():
            return polars.DataFrame(rows)

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`, by way of pyarrow. A saved index stays with its rows."""
        return Scan(self._native.for_frame(), self._progress).to_arrow().to_pandas()

    def __iter__(self) -> Iterator[_native.Batch]:
        run, rows = self._native.start(), 0
        try:
            while (batch := run.next()) is not None:
                rows = self._report(rows, batch)
                yield batch
        finally:
            run.close()

    async def __aiter__(self) -> AsyncIterator[_native.Batch]:
        from marquet import _async

        run, rows = self._native.start_async(_async.mailbox()), 0
        deadline = _async.deadline_after(self._timeout)
        try:
            while True:
                future = _async.new_future()
                run.next_async(_async.mailbox(), future)
                if (batch := await _async.until(deadline, future)) is None:
                    return
                rows = self._report(rows, batch)
                yield batch
        finally:
            run.close()

    def _report(self, rows_before: int, batch: _native.Batch) -> int:
        rows = rows_before + batch.num_rows
        if self._progress is not None:
            self._progress(Progress(rows, None))
        return rows

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Start a run, and wait for its first batch."""
        return self._native.stream(self._progress, to_the_end=False)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._recipe is None:
            raise UnsupportedError("this scan cannot be pickled")
        return _follow, (self._recipe,)

    def __repr__(self) -> str:
        return f"<Scan of {self.schema!r}>"

    def _repr_html_(self) -> str:
        from marquet._notebook import summary_html

        stats = self.stats
        cost = "{rows:,} rows, {requests:,} requests, {bytes_fetched:,} bytes".format_map(stats)
        return summary_html(
            "Scan", {"last run": cost if any(stats.values()) else None}, self.schema
        )


def noted(native: _native.Scan) -> _native.Scan:
    """Logs what the user should know of a scan that was just planned."""
    for note in native.notes():
        log_notice(note)
    return native


def _follow(recipe: Callable[[], Scan]) -> Scan:
    return recipe()
