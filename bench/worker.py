"""An engine in a process of its own, so that engines share no threads, allocator or caches."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import pickle
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import engines
from engines import Query
from programs import PYTHON_PACKAGES
from servers import S3

Fingerprint = tuple[int, int]


def fingerprint(rows: Any, like: Path) -> Fingerprint:
    """The number of rows and a hash of them in any order, as the types that `like` gives them."""
    import polars as pl

    frame = pl.DataFrame(rows)
    types = pl.read_parquet_schema(like)
    frame = frame.cast({name: types[name] for name in frame.columns})
    return frame.height, int((frame.hash_rows() // (1 << 32)).sum())


def _status_bytes(name: str) -> int:
    found = re.search(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) << 10 if found else 0


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # Resident memory at its highest, over what it was before.


def measure(work: Callable[[], Any]) -> tuple[Any, Cost]:
    """What `work` returns, and what it cost this process."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _status_bytes("VmRSS")
    start = time.perf_counter()
    result = work()
    return result, Cost(time.perf_counter() - start, max(_status_bytes("VmHWM") - before, 0))


class Session:
    """What a worker can be asked to do. It keeps the last result until the next job."""

    def __init__(self, engine: engines.Engine) -> None:
        self._engine = engine
        self._handle: Any = None
        self._rows: Any = None
        self._result: Any = None

    def settings(self) -> list[str]:
        return list(self._engine.read_settings)

    def read(self, location: str, setting: str, query: Query) -> Cost:
        self._engine.forget()
        settings = self._engine.read_settings[setting]
        return self._measure(lambda: self._engine.read(location, settings, query))

    def open(self, location: str, setting: str, cached: bool) -> None:
        self._engine.forget()
        self._handle = self._engine.open(location, self._engine.read_settings[setting], cached)

    def query(self, query: Query) -> Cost:
        return self._measure(lambda: self._engine.query(self._handle, query))

    def load(self, path: Path) -> None:
        self._rows = self._engine.load(path)

    def write(self, path: Path, codec: str) -> Cost:
        path.unlink(missing_ok=True)
        return self._measure(lambda: self._engine.write(self._rows, path, codec))

    def convert(self, csv: Path, path: Path) -> Cost:
        path.unlink(missing_ok=True)
        return self._measure(lambda: self._engine.convert(csv, path))

    def fingerprint(self, like: Path) -> Fingerprint:
        return fingerprint(self._result, like)

    def _measure(self, work: Callable[[], Any]) -> Cost:
        self._result = None
        self._result, cost = measure(work)
        return cost


class Worker:
    """Has the methods of `Session`, and runs them in the engine's process."""

    def __init__(self, name: str, process: subprocess.Popen[bytes]) -> None:
        self.name = name
        self._process = process

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            assert self._process.stdin and self._process.stdout
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            try:
                return pickle.load(self._process.stdout)
            except EOFError:
                raise SystemExit(f"{self.name} failed in {method}{arguments}") from None

        return call


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


@contextlib.contextmanager
def start_workers(names: Sequence[str], cores: int, s3: S3 | None = None) -> Iterator[list[Worker]]:
    """Start a process for each engine, on `cores` cores, and wait until all are idle."""
    paths = os.pathsep.join([str(Path(__file__).parent), str(PYTHON_PACKAGES)])
    with contextlib.ExitStack() as stack:
        workers = []
        for name in names:
            process = subprocess.Popen(
                [sys.executable, "-c", "import worker; worker.serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": paths},
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdin
            pickle.dump((name, cores, s3), process.stdin)
            process.stdin.flush()
            workers.append(Worker(name, process))
        for worker in workers:
            worker.settings()
        yield workers


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What an engine prints must not mix with the replies.
    name, cores, s3 = pickle.load(sys.stdin.buffer)
    # Before the engine is imported, so that it sizes its pools by this and its threads inherit it.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    session = Session(engines.start(name, cores, s3))
    with contextlib.suppress(EOFError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(session, method)(*arguments), replies)
            replies.flush()
