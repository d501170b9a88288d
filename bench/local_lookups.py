"""The CPU time of one lookup from Python in a local file, beside SQLite's with the same rows."""

import contextlib
import functools
import random
import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow.parquet as pq
from inputs import Inputs
from report import Report, check_agreement

_KEYS = 500  # Their pages fit the cache.
_TURNS = 7
_CACHE_BYTES = 256 << 20


def _cpu_seconds(look_up: Callable[[int], Any], keys: Sequence[int]) -> float:
    start = time.process_time()
    for key in keys:
        look_up(key)
    return (time.process_time() - start) / len(keys)


def _by_marquet(file: Any, key: int) -> Any:
    return file.read(columns=["id", "output"], where="id = ?", params=[key]).to_pylist()


def _by_sqlite(database: sqlite3.Connection, key: int) -> Any:
    return database.execute("SELECT id, output FROM events WHERE id = ?", (key,)).fetchall()


def cpu(inputs: Inputs, report: Report) -> None:
    """Cached lookups repeat their keys. For the others, each turn draws new ones."""
    import marquet

    ids = pq.read_table(inputs.events(), columns=["id"])[0]
    draw = random.Random(1)

    def some_keys() -> list[int]:
        return [ids[draw.randrange(len(ids))].as_py() for _ in range(_KEYS)]

    with contextlib.closing(sqlite3.connect(inputs.events_for_sqlite())) as database:
        for case, cache in (
            ("cached", marquet.Cache(memory_bytes=_CACHE_BYTES)),
            ("uncached", None),
        ):
            file = marquet.open(inputs.events_for_marquet(), cache=cache)
            engines: dict[str, Callable[[int], Any]] = {
                "marquet": functools.partial(_by_marquet, file),
                "SQLite": functools.partial(_by_sqlite, database),
            }
            keys = some_keys()
            for key in keys:
                rows = [tuple(row.values()) for row in _by_marquet(file, key)]
                check_agreement(case, _by_sqlite(database, key), {"marquet": rows})
            turns = []
            for _ in range(_TURNS):
                keys = keys if cache is not None else some_keys()
                turns.append({name: _cpu_seconds(run, keys) for name, run in engines.items()})
            best = {name: min(turn[name] for turn in turns) for name in engines}
            report.compare(f"a local lookup from Python, {case}", "CPU time", best)
            row = {"lookup": case, **{name: f"{cost * 1e6:.1f}" for name, cost in best.items()}}
            row["times SQLite's"] = f"{best['marquet'] / best['SQLite']:.1f}x"
            report.add("CPU time of a local lookup from Python (microseconds)", row)
