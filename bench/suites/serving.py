"""Loads examples/lookup_service.py while its table is appended to, maintained and indexed."""

from __future__ import annotations

import concurrent.futures
import contextlib
import http.client
import json
import multiprocessing
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import marquet
import workloads
from link import Link
from over_link import run_suite
from report import Report, check_agreement, milliseconds, size
from servers import S3, Minio

FILES, FILE_ROWS, APPENDED_ROWS = 200, 2000, 200
CLIENTS, PERIOD_SECONDS = 16, 20
_SERVICE = Path(__file__).resolve().parents[2] / "examples/lookup_service.py"


def _table(s3: S3) -> marquet.iceberg.Table:
    return marquet.iceberg.Catalog(s3.url("lake"), storage=s3.storage).load_table("db.logs")


def _keep_writing(s3: S3, commits: Any, upkeeps: Any) -> None:
    """An append every half second. Upkeep keeps no history, so it removes files in use."""
    table, first = _table(s3), FILES * FILE_ROWS
    events = workloads.events(first + 1000 * APPENDED_ROWS)
    for start in range(first, len(events), APPENDED_ROWS):
        table.append(events.slice(start, APPENDED_ROWS))
        commits.value += 1
        if commits.value % 20 == 0:
            table.maintain(keep_history=0)
            table.index()
            upkeeps.value += 1
        time.sleep(0.5)


@contextlib.contextmanager
def _service(location: str, link: Link) -> Iterator[tuple[int, int]]:
    """Its process id and its port."""
    options = ["--port=0", "--revalidate=1", "--memory-bytes=64MiB"]
    command = [sys.executable, str(_SERVICE), location, "request_id", *options]
    with subprocess.Popen(command, env=os.environ | link.env, stdout=subprocess.PIPE) as service:
        try:
            assert service.stdout
            yield service.pid, int(service.stdout.readline().rpartition(b":")[2])
        finally:
            service.kill()


def _load(port: int, keys: list[str], until: float, seed: float) -> list[float]:
    """The time of each lookup. An error or a wrong row ends the benchmark."""
    draw, times = random.Random(seed), []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        while (start := time.perf_counter()) < until:
            key = draw.choice(keys)
            connection.request("GET", f"/rows/{key}")
            reply = connection.getresponse()
            body = reply.read()
            times.append(time.perf_counter() - start)
            check_agreement(f"the status ({body[:99]!r})", 200, {"the service": reply.status})
            check_agreement("a row", [key], {"it": [row["request_id"] for row in json.loads(body)]})
    return times


def _resident_bytes(pid: int) -> int:
    return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def run(report: Report, minio: Minio, link: Link, local: Path, turns: int) -> None:
    events = workloads.events(FILES * FILE_ROWS)
    catalog = marquet.iceberg.Catalog(minio.url("lake"), storage=minio.storage)
    table = catalog.create_table("db.logs", events.schema, keys="request_id")
    for first in range(0, len(events), FILE_ROWS):
        table.append(events.slice(first, FILE_ROWS))
    table.index()
    keys = events["request_id"].to_pylist()

    spawn = multiprocessing.get_context("spawn")
    commits, upkeeps = spawn.Value("i"), spawn.Value("i")
    writer = spawn.Process(target=_keep_writing, args=(minio.s3, commits, upkeeps), daemon=True)
    with (
        _service(table.location + "/", link) as (pid, port),
        concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients,
    ):
        writer.start()
        for turn in range(turns):
            until = time.perf_counter() + PERIOD_SECONDS
            loads = [
                clients.submit(_load, port, keys, until, turn + n / 99) for n in range(CLIENTS)
            ]
            times = [seconds for load in loads for seconds in load.result()]
            percentiles = statistics.quantiles(times, n=100)
            check_agreement("the writer", True, {"is alive": writer.is_alive()})
            link.traffic()  # Empties its log.
            row = {
                "seconds": str((turn + 1) * PERIOD_SECONDS),
                "commits": str(commits.value),
                "upkeeps": str(upkeeps.value),
                "lookups a second": f"{len(times) / PERIOD_SECONDS:.0f}",
                **{f"p{share} ms": milliseconds(percentiles[share - 1]) for share in (50, 99)},
                "memory": size(_resident_bytes(pid)),
            }
            report.add(f"A service with {CLIENTS} clients, and no error", row)
    writer.kill()


if __name__ == "__main__":
    run_suite(__doc__, 6, run)
