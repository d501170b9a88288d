"""The reads that files, datasets and tables share."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence, Set, ValuesView
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, Unpack, overload

from marquet import _native
from marquet._errors import (
    ClosedError,
    InvalidArgumentError,
    wrong_type,
)
from marquet._origin import Origin
from marquet._scan import Scan, noted
from marquet._types import BatchOptions, DecodeOptions, ReadOptions

if TYPE_CHECKING:
    from marquet._types import ProgressCallback

_NEVER_CHANGE = frozenset([type(None), bool, int, float, str, bytes])


def _copy(value: Any) -> Any:
    if type(value) in _NEVER_CHANGE:
        return value
    if type(value) is list:
        return value.copy()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, MutableSequence | Set | Iterator | ValuesView):
        return list(value)
    return value.copy() if getattr(value, "ndim", 0) > 0 and hasattr(value, "copy") else value


def _snapshot(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as they are now, for a pickle that may be made after they have changed."""
    copies = dict(keywords)
    for name, value in keywords.items():
        if type(value) in _NEVER_CHANGE:
            continue
        value = copies[name] = _copy(value)
        if name == "params" and isinstance(value, (list, tuple)):
            copies[name] = list(map(_copy, value))
    return copies


def _row_index(index: SupportsIndex) -> int:
    if not hasattr(index, "__index__"):
        raise wrong_type("a row's index", "an integer", index)
    return operator.index(index)


class _Readable:
    """What a file and a dataset share. Threads may share one.

    It has a length, and gives rows by number, as PyTorch's `DataLoader` asks of a data set.
    """

    # Python would otherwise iterate by `__getitem__`, with a read for each row.
    __iter__ = __reversed__ = None

    def __init__(self, native: Any, origin: Origin | None, options: Mapping[str, Any]) -> None:
        self._handle = native
        self._origin = origin
        self._options = options
        self._last_twin: _Readable | None = None

    @property
    def _live(self) -> Any:
        if self._handle is None:
            raise ClosedError("the handle is closed")
        return self._handle

    def _rows(self) -> _native.File | _native.Dataset:
        raise NotImplementedError

    @property
    def schema(self) -> _native.Schema:
        """The columns."""
        return self._rows().schema()

    @property
    def stats(self) -> dict[str, int]:
        """What opening cost."""
        return dict(self._live.stats())

    @property
    def metrics(self) -> dict[str, Any]:
        """The totals of the counters of all that it has done, and a histogram `request_seconds`."""
        self._rows()  # Raises if it is closed.
        metrics: dict[str, Any] = self._options["_meter"].metrics()
        return metrics

    @property
    def num_rows(self) -> int:
        return self.read(columns=[]).count()

    @property
    def _follows(self) -> bool:
        return self._options.get("revalidate") is not None

    def read(
        self,
        columns: Sequence[str] | None = None,
        where: str | None = None,
        params: Sequence[Any] | None = None,
        *,
        progress: ProgressCallback | None = None,
        **options: Unpack[ReadOptions],
    ) -> Scan:
        """Plan a read. It makes no request until the scan runs.

        `columns` may name a field or path as `a.b` or `a['k']`, and `_file` and `_row`. `where` is
        SQL, in which each `?` takes the next of `params`; that of `IN (?)` may be a list. `rows`
        and `row_groups` count before the filter, and `limit` after it and after `order_by`, such as
        `"ts desc, id"`. `after` takes an earlier scan's `cursor`. `timeout` is in seconds.
        """
        keywords = _snapshot({"columns": columns, "where": where, "params": params, **options})
        if options and (options.get("rows") is not None or options.get("row_groups") is not None):
            twin = self._twin_for_numbered_rows()
        elif (last := self._last_twin) is not None and last._handle is self._handle:
            twin = last
        else:
            twin = self._last_twin = self._twin()
        recipe = functools.partial(twin.read, **keywords)
        return Scan(noted(self._rows().read(keywords)), progress, recipe, options.get("timeout"))

    def take(
        self,
        rows: Iterable[int] | Iterable[tuple[str, int]],
        columns: Sequence[str] | None = None,
        **options: Unpack[BatchOptions],
    ) -> Scan:
        """Plan a read of these rows, in this order, repeats included.

        They are numbers, which count through all the files, or pairs of `_file` and `_row`.
        """
        rows, keywords = _copy(rows), _snapshot({"columns": columns, **options})
        recipe = functools.partial(self._twin_for_numbered_rows().take, rows, **keywords)
        return Scan(noted(self._rows().take(rows, keywords)), None, recipe, options.get("timeout"))

    def shuffled(
        self,
        batch_rows: int = 256,
        seed: int = 0,
        epoch: int = 0,
        shard: tuple[int, int] | None = None,
        columns: Sequence[str] | None = None,
        *,
        start_batch: int = 0,
        **options: Unpack[DecodeOptions],
    ) -> Scan:
        """Plan one epoch: the rows in a random order, which `seed` and `epoch` decide.

        `shard=(rank, ranks)` gives one rank's rows, in as many batches as each other rank has. The
        ranks must agree on the other arguments. `start_batch` leaves out the batches before it.
        Rows mix within half of `read_ahead_bytes`.
        """
        if shard is not None and not (isinstance(shard, tuple | list) and len(shard) == 2):
            raise wrong_type("shard", "a pair (rank, ranks)", shard)
        rank, ranks = shard or (0, 1)
        order: dict[str, Any] = {"batch_rows": batch_rows, "seed": seed, "epoch": epoch}
        order["start_batch"] = start_batch
        keywords = _snapshot({"columns": columns, **options})
        native = self._rows().shuffled({**order, "rank": rank, "ranks": ranks}, keywords)
        twin = self._twin_for_numbered_rows()
        recipe = functools.partial(twin.shuffled, shard=(rank, ranks), **order, **keywords)
        return Scan(noted(native), None, recipe, options.get("timeout"))

    def __len__(self) -> int:
        return self.num_rows

    def __bool__(self) -> bool:
        return True

    @overload
    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> list[dict[str, Any]]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indexes: Iterable[SupportsIndex]) -> list[dict[str, Any]]:
        """The rows at these places, in one read. Unlike `take`, it does not count deleted rows."""
        given = [_row_index(index) for index in indexes]
        length = len(self) if min(given, default=0) < 0 else 0
        numbers = [index + length if index < 0 else index for index in given]
        rows = self._rows()
        try:
            is_file = isinstance(rows, _native.File)
            return Scan(rows.take(numbers, {}) if is_file else rows.take_live(numbers)).to_pylist()  # type: ignore[union-attr]
        except InvalidArgumentError:
            length = len(self)
            if outside := [index for index in given if not -length <= index < length]:
                raise IndexError(f"no row {outside[0]} (there are {length})") from None
            raise

    def _twin(self) -> Self:
        """The same handle, which closing this one leaves open."""
        return type(self)(self._live, self._origin, self._options)

    def _twin_for_numbered_rows(self) -> _Readable:
        """A twin whose pickle gives each row the number that it has now."""
        if not self._follows:
            return self._twin()
        pinned = {**self._options, "revalidate": None, "metadata": None}
        return type(self)(self._live.current(), self._origin, pinned)

    def close(self) -> None:
        """Let go of the source and of what was kept of it. Scans that exist still work."""
        self._handle = self._origin = self._last_twin = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _facts(self) -> dict[str, object]:
        """What a notebook shows above the columns."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        from marquet._notebook import summary_html

        if self._handle is None:
            return summary_html(f"{type(self).__name__}, closed", {}, None)
        return summary_html(type(self).__name__, self._facts(), self.schema)
