"""Lookups and a scan of events on MinIO, over a link that is as slow as an object store's."""

from __future__ import annotations

import argparse
import concurrent.futures
import contextlib
import dataclasses
import http.client
import random
import statistics
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow.parquet as pq
from engines import NAMES, Query
from inputs import Inputs
from link import Link, start_link
from report import Comparison, Report, check_agreement, milliseconds, size, verdict
from servers import Minio, isolate_environment, start_minio
from turns import take_turns
from whole_files import expected_result, read_jobs
from worker import Cost, Fingerprint, Worker, fingerprint, start_workers, usable_cores

_LATENCY = 0.02
_BYTES_PER_SECOND = 100e6
_NEAR_THE_LIMIT = 1.3
_TURNS = {"cold": 3, "next": 5, "again": 5}


@contextlib.contextmanager
def _serving() -> Iterator[tuple[Minio, Link]]:
    with (
        start_minio() as minio,
        start_link(minio.s3, latency=_LATENCY, bytes_per_second=_BYTES_PER_SECOND) as link,
    ):
        yield minio, link


def _time_one_get(minio: Minio, link: Link, key: str) -> float:
    names = {"Bucket": link.bucket, "Key": key}
    url = urllib.parse.urlsplit(minio.client.generate_presigned_url("get_object", names))
    headers = {"Host": url.netloc, "Range": "bytes=0-999"}
    times = []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", link.port)) as connection:
        for _ in range(9):
            start = time.perf_counter()
            connection.request("GET", f"{url.path}?{url.query}", headers=headers)
            check_agreement("one GET", 1000, {"its length": len(connection.getresponse().read())})
            times.append(time.perf_counter() - start)
    return statistics.median(times)


@dataclasses.dataclass(frozen=True)
class Sample:
    seconds: float
    bytes: int
    rounds: int

    @staticmethod
    def median(samples: Sequence[Sample]) -> Sample:
        columns = zip(*map(dataclasses.astuple, samples), strict=True)
        return Sample(*map(statistics.median_high, columns))

    def __str__(self) -> str:
        return f"{milliseconds(self.seconds)} ms, {size(self.bytes)}, {self.rounds} r"


@dataclasses.dataclass(frozen=True)
class Target:
    rounds: int
    bytes: float
    speedup: float

    def judge(self, ours: Sample, speedup: float, one_get: float) -> str:
        limit = ours.rounds * one_get + ours.bytes / _BYTES_PER_SECOND
        fast = speedup >= self.speedup or ours.seconds <= _NEAR_THE_LIMIT * limit
        met = fast and ours.rounds <= self.rounds and ours.bytes <= self.bytes
        how = " (near the limit)" if met and speedup < self.speedup else ""
        return f"{self.rounds} r, {size(self.bytes)}, {self.speedup}x: {verdict(met)}{how}"


class _Lookups:
    """Each engine's lookups of random rows of one file, by one column."""

    def __init__(self, link: Link, urls: Mapping[str, str], rows: Path, column: str) -> None:
        self._link = link
        self._urls = urls
        self._rows = rows
        self._table = pq.read_table(rows, columns=[column, "output"])
        self._random = random.Random(1)
        self._settings: dict[str, str] = {}

    def choose_settings(self, workers: Sequence[Worker]) -> None:
        """Also opens connections, and leaves no start-up cost for the first sample."""
        query, _ = self._draw()
        for worker in workers:
            jobs = read_jobs(worker, self._urls[worker.name], query)
            jobs[""]()
            _, self._settings[worker.name] = min((job().seconds, s) for s, job in jobs.items())

    def measure(self, workers: Sequence[Worker], case: str) -> dict[str, Sample]:
        query, expected = self._draw()
        for worker in workers if case != "cold" else ():
            worker.open(self._urls[worker.name], self._settings[worker.name], case == "again")
            worker.query(query)
        samples: dict[str, list[Sample]] = {worker.name: [] for worker in workers}
        for _ in range(_TURNS[case]):
            if case != "again":
                query, expected = self._draw()
            for worker in workers:
                self._link.traffic()
                cost = self._look_up(worker, case, query)
                traffic = self._link.traffic()
                samples[worker.name].append(Sample(cost.seconds, traffic.bytes, traffic.rounds))
                check_agreement(case, expected, {worker.name: worker.fingerprint(self._rows)})
        return {name: Sample.median(taken) for name, taken in samples.items()}

    def _look_up(self, worker: Worker, case: str, query: Query) -> Cost:
        url, setting = self._urls[worker.name], self._settings[worker.name]
        cost: Cost = worker.read(url, setting, query) if case == "cold" else worker.query(query)
        return cost

    def _draw(self) -> tuple[Query, Fingerprint]:
        row = self._table.slice(self._random.randrange(len(self._table)), 1)
        condition = (row.column_names[0], "=", row[0][0].as_py())
        return Query(tuple(row.column_names), (condition,)), fingerprint(row, self._rows)


@dataclasses.dataclass(frozen=True)
class Lookup:
    title: str
    column: str
    marquets_file: Callable[[Inputs], Path]
    peers_file: Callable[[Inputs], Path]
    targets: Mapping[str, Target]

    def run(self, inputs: Inputs, report: Report) -> None:
        ours, theirs = self.marquets_file(inputs), self.peers_file(inputs)
        with _serving() as (minio, link), start_workers(NAMES, usable_cores(), link.s3) as workers:
            uploaded = {path: minio.put(path.name, path) for path in {ours, theirs}}
            urls = {name: uploaded[ours if name == "marquet" else theirs] for name in NAMES}
            one_get = _time_one_get(minio, link, ours.name)
            lookups = _Lookups(link, urls, inputs.events(), self.column)
            lookups.choose_settings(workers)
            for case, target in self.targets.items():
                samples = lookups.measure(workers, case)
                title = f"{self.title}, {case}"
                comparison = Comparison.of(title, {n: s.seconds for n, s in samples.items()})
                report.comparisons.append(comparison)
                row = {"lookup": title, **{name: str(sample) for name, sample in samples.items()}}
                row["one GET"] = f"{one_get * 1e3:.1f} ms"
                row["speed-up"] = f"{comparison.speedup:.1f}x"
                row["target"] = target.judge(samples["marquet"], comparison.speedup, one_get)
                report.add("One row of events over the link (medians; r is rounds)", row)


def scan(inputs: Inputs, report: Report) -> None:
    path, title = inputs.events(), "scan events over the link"
    with _serving() as (minio, link), start_workers(NAMES, usable_cores(), link.s3) as workers:
        url = minio.put(path.name, path)
        timings = take_turns({w.name: read_jobs(w, url, Query()) for w in workers}, 0)
        results = {worker.name: worker.fingerprint(path) for worker in workers}
    check_agreement(title, expected_result(path, Query()), results)
    comparison = Comparison.of(title, {name: timing.seconds for name, timing in timings.items()})
    report.comparisons.append(comparison)
    row = {"file": size(path.stat().st_size), **{name: str(t) for name, t in timings.items()}}
    report.add(
        "All of events over the link (ms)", {**row, "speed-up": f"{comparison.speedup:.2f}x"}
    )


def stragglers(inputs: Inputs, report: Report) -> None:
    """Lookups on a kept handle while one request in fifty is a second late."""
    import marquet

    path = inputs.events_for_marquet()
    keys = pq.read_table(inputs.events(), columns=["id"])[0].to_pylist()
    keys = random.Random(1).choices(keys, k=max(100, min(800, inputs.scaled(800))))
    with _serving() as (minio, link):
        url = minio.put(path.name, path)
        link.configure(latency=_LATENCY, bytes_per_second=_BYTES_PER_SECOND, faults={"delay": 0.02})
        for hedge in (True, False):
            file = marquet.open(url, storage={**link.storage, "hedge": hedge})

            def look_up(key: int, file: marquet.File = file) -> float:
                start = time.perf_counter()
                rows = file.read(columns=["id", "output"], where="id = ?", params=[key]).to_pylist()
                check_agreement("stragglers", [key], {"marquet": [row["id"] for row in rows]})
                return time.perf_counter() - start

            with concurrent.futures.ThreadPoolExecutor(4 if hedge else 8) as threads:
                percentiles = statistics.quantiles(threads.map(look_up, keys), n=100)
            row = {"hedging": "on" if hedge else "off", "lookups": str(len(keys))}
            row |= {f"p{share}": milliseconds(percentiles[share - 1]) for share in (50, 90, 99)}
            row["target"] = f"p99 under 250, {verdict(percentiles[98] < 0.25)}" if hedge else ""
            report.add("Lookups when 2% of requests are a second late (ms)", row)


LOOKUPS = {
    "lookup-id": Lookup(
        "laid out, by id",
        "id",
        Inputs.events_for_marquet,
        Inputs.events_for_peers,
        {"cold": Target(2, 1.2e6, 1.8), "next": Target(1, 150e3, 2), "again": Target(0, 0, 5)},
    ),
    "lookup-request-id": Lookup(
        "laid out, by request_id",
        "request_id",
        Inputs.events_for_marquet,
        Inputs.events_for_peers,
        {"cold": Target(4, 8e6, 2.5), "next": Target(2, 2.5e6, 1.5)},
    ),
    "lookup-pyarrow-file": Lookup(
        "pyarrow's file, by id",
        "id",
        Inputs.events,
        Inputs.events,
        {"cold": Target(2, 3.5e6, 3), "next": Target(1, 3e6, 3)},
    ),
}


def cost_of(link: Link, work: Callable[[], object]) -> tuple[float, ...]:
    """Seconds, requests and bytes."""
    link.traffic()
    start = time.perf_counter()
    work()
    seconds, sent = time.perf_counter() - start, link.traffic()
    return seconds, sent.requests, sent.bytes


def median_cost(costs: Sequence[tuple[float, ...]]) -> tuple[float, str]:
    seconds, requests, fetched = map(statistics.median, zip(*costs, strict=True))
    return seconds, f"{milliseconds(seconds)} ms, {requests:,.0f} requests, {size(fetched)}"


def run_suite(
    description: str | None, turns: int, run: Callable[[Report, Minio, Link, Path, int], None]
) -> None:
    """The command of a suite that needs MinIO, the link, a local folder and a number of turns."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--turns", type=int, default=turns)
    arguments = parser.parse_args()
    isolate_environment()
    report = Report()
    with (
        start_minio() as minio,
        start_link(minio.s3, latency=_LATENCY, bytes_per_second=_BYTES_PER_SECOND) as link,
        tempfile.TemporaryDirectory() as local,
    ):
        run(report, minio, link, Path(local), arguments.turns)
    print(report.markdown())
