"""The CPU time of one lookup in local files, beside SQLite's with the same rows."""

import contextlib
import functools
import random
import sqlite3
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from inputs import Inputs
from programs import BUILD, build
from report import Report, check_agreement

_KEYS = 500  # Their pages fit the cache.
_TURNS = 15
_CACHE_BYTES = 512 << 20
_TITLE = "CPU time of a local lookup (microseconds)"

_IN_RUBY = """
path, cached, *turns = ARGV
file = Parquet.open(path, cache: (Parquet::Cache.new if cached == "True"))
now = -> { Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }
costs = turns.map do |turn|
  keys = turn.split.map(&:to_i)
  start = now.()
  rows = keys.flat_map { |key| file.each_row(columns: %w[id output], where: ["id = ?", key]).to_a }
  abort "wrong rows" unless rows.map { _1["id"] } == keys
  (now.() - start) / keys.size
end
puts costs.min
"""


def _cpu_seconds(look_up: Callable[[Any], Any], keys: Sequence[Any]) -> float:
    start = time.process_time()
    for key in keys:
        look_up(key)
    return (time.process_time() - start) / len(keys)


def _by_marquet(handle: Any, columns: list[str], where: str, key: Any) -> Any:
    return handle.read(columns=columns, where=where, params=[key]).to_pylist()


def _by_sqlite(database: sqlite3.Connection, query: str, key: Any) -> Any:
    return database.execute(query, (key,)).fetchall()


def _turns_of_keys(inputs: Inputs, column: str, cached: bool) -> list[list[Any]]:
    """Cached lookups repeat their keys. For the others, each turn draws new ones."""
    values, draw = pq.read_table(inputs.events(), columns=[column])[0], random.Random(1)
    turns = [[draw.choice(values).as_py() for _ in range(_KEYS)] for _ in range(_TURNS)]
    return [turns[0]] * _TURNS if cached else turns


def _in_python(inputs: Inputs, source: Path, column: str, cached: bool) -> dict[str, float]:
    import marquet

    handle = marquet.open(source, cache=marquet.Cache(_CACHE_BYTES) if cached else None)
    where, turns = f"{column} = ?", _turns_of_keys(inputs, column, cached)
    with contextlib.closing(sqlite3.connect(inputs.events_for_sqlite())) as database:
        query = f"SELECT {column}, output FROM events WHERE {where}"
        ours = functools.partial(_by_marquet, handle, [column, "output"], where)
        engines = {"marquet": ours, "SQLite": functools.partial(_by_sqlite, database, query)}
        for key in turns[0]:
            rows = [tuple(row.values()) for row in ours(key)]
            check_agreement(where, engines["SQLite"](key), {"marquet": rows})
        costs = [{n: _cpu_seconds(run, keys) for n, run in engines.items()} for keys in turns[1:]]
    return {name: min(cost[name] for cost in costs) for name in engines}


def _add(report: Report, lookup: str, cached: bool, costs: dict[str, float]) -> None:
    row = {"lookup": lookup, "cache": "yes" if cached else "no"}
    row |= {name: f"{cost * 1e6:.1f}" for name, cost in costs.items()}
    report.add(_TITLE, row | {"times SQLite's": f"{costs['marquet'] / costs['SQLite']:.1f}x"})


def in_a_file(inputs: Inputs, report: Report) -> None:
    for cached in True, False:
        costs = _in_python(inputs, inputs.events_for_marquet(), "id", cached)
        work = f"a local lookup from Python, {'cached' if cached else 'uncached'}"
        report.compare(work, "CPU time", costs)
        _add(report, "Python, an ordered key in a file", cached, costs)


def by_the_index(inputs: Inputs, report: Report) -> None:
    for cached in True, False:
        costs = _in_python(inputs, inputs.indexed_events(), "request_id", cached)
        _add(report, "Python, a random key in an indexed folder", cached, costs)


def from_ruby(inputs: Inputs, report: Report) -> None:
    """SQLite's figure is from Python."""
    build("marquet_ruby")
    path = inputs.events_for_marquet()
    ruby = ["ruby", f"-I{BUILD / 'ruby'}", f"-I{BUILD.parents[1] / 'ruby/lib'}", "-rparquet"]
    for cached in True, False:
        turns = [" ".join(map(str, keys)) for keys in _turns_of_keys(inputs, "id", cached)]
        cost = subprocess.check_output([*ruby, "-e", _IN_RUBY, path, str(cached), *turns])
        costs = _in_python(inputs, path, "id", cached) | {"marquet": float(cost)}
        _add(report, "Ruby, an ordered key in a file", cached, costs)
