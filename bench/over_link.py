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
from race import back_to_back
from report import Report, check_agreement, milliseconds, size
from servers import Minio, isolate_environment, start_minio
from whole_files import expected_result, read_jobs
from worker import Cost, Fingerprint, Worker, fingerprint, start_workers, usable_cores

_LATENCY = 0.02
_BYTES_PER_SECOND = 100e6
_TURNS_BESIDE_BARE_REQUESTS = 25
_TURNS = {"cold": 3, "next": 5, "again": 5}


@contextlib.contextmanager
def _serving() -> Iterator[tuple[Minio, Link]]:
    with (
        start_minio() as minio,
        start_link(minio.s3, latency=_LATENCY, bytes_per_second=_BYTES_PER_SECOND) as link,
    ):
        yield minio, link


@contextlib.contextmanager
def _bare_gets(minio: Minio, link: Link, key: str) -> Iterator[Callable[[], float]]:
    """Gives a function that times one small, signed request on an open connection."""
    names = {"Bucket": link.bucket, "Key": key}
    url = urllib.parse.urlsplit(minio.client.generate_presigned_url("get_object", names))
    headers = {"Host": url.netloc, "Range": "bytes=0-999"}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", link.port)) as connection:

        def get() -> float:
            start = time.perf_counter()
            connection.request("GET", f"{url.path}?{url.query}", headers=headers)
            check_agreement("one GET", 1000, {"its length": len(connection.getresponse().read())})
            return time.perf_counter() - start

        get()
        yield get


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
                samples[worker.name].append(self._sample(worker, case, query, expected))
        return {name: Sample.median(taken) for name, taken in samples.items()}

    def cold(self, worker: Worker) -> Sample:
        return self._sample(worker, "cold", *self._draw())

    def _sample(self, worker: Worker, case: str, query: Query, expected: Fingerprint) -> Sample:
        self._link.traffic()
        cost = self._look_up(worker, case, query)
        traffic = self._link.traffic()
        check_agreement(case, expected, {worker.name: worker.fingerprint(self._rows)})
        return Sample(cost.seconds, traffic.bytes, traffic.rounds)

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
    cases: Sequence[str] = ("cold", "next")

    def run(self, inputs: Inputs, report: Report) -> None:
        ours, theirs = self.marquets_file(inputs), self.peers_file(inputs)
        with _serving() as (minio, link), start_workers(NAMES, usable_cores(), link.s3) as workers:
            uploaded = {path: minio.put(path.name, path) for path in {ours, theirs}}
            urls = {name: uploaded[ours if name == "marquet" else theirs] for name in NAMES}
            lookups = _Lookups(link, urls, inputs.events(), self.column)
            lookups.choose_settings(workers)
            for case in self.cases:
                samples = lookups.measure(workers, case)
                report.compare(self.title, case, {n: s.seconds for n, s in samples.items()})
                row = {name: str(sample) for name, sample in samples.items()}
                report.add(
                    "One row of events over the link (medians; r is rounds)",
                    {"lookup": f"{self.title}, {case}", **row},
                )


def beside_bare_requests(inputs: Inputs, report: Report) -> None:
    """A cold lookup by an ordered key takes two rounds, so two requests are the least it could."""
    path = inputs.events_for_marquet()
    with (
        _serving() as (minio, link),
        start_workers(["marquet"], usable_cores(), link.s3) as workers,
    ):
        lookups = _Lookups(link, {"marquet": minio.put(path.name, path)}, inputs.events(), "id")
        lookups.choose_settings(workers)
        with _bare_gets(minio, link, path.name) as get:
            turns = [
                (lookups.cold(workers[0]), get() + get())
                for _ in range(_TURNS_BESIDE_BARE_REQUESTS)
            ]
    ours = Sample.median([sample for sample, _ in turns])
    bare = statistics.median(seconds for _, seconds in turns)
    work = "a cold lookup by an ordered key"
    report.compare(work, "over the link", {"marquet": ours.seconds, "two bare requests": bare})
    row = {"marquet": str(ours), "two bare requests": f"{milliseconds(bare)} ms"}
    report.add("A cold lookup by id", {**row, "times theirs": f"{ours.seconds / bare:.2f}x"})


def scan(inputs: Inputs, report: Report) -> None:
    path, title = inputs.events(), "scan events over the link"
    with _serving() as (minio, link), start_workers(NAMES, usable_cores(), link.s3) as workers:
        url = minio.put(path.name, path)
        seconds = {
            worker.name: min(
                back_to_back(job, 3) for job in read_jobs(worker, url, Query()).values()
            )
            for worker in workers
        }
        results = {worker.name: worker.fingerprint(path) for worker in workers}
    check_agreement(title, expected_result(path, Query()), results)
    report.compare(title, "warm", seconds)
    row = {name: milliseconds(best) for name, best in seconds.items()}
    report.add("All of events over the link (ms)", {"file": size(path.stat().st_size), **row})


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
            report.add("Lookups when 2% of requests are a second late (ms)", row)


LOOKUPS = {
    "lookup-id": Lookup(
        "look up by id, laid out",
        "id",
        Inputs.events_for_marquet,
        Inputs.events_for_peers,
        ("cold", "next", "again"),
    ),
    "lookup-request-id": Lookup(
        "look up by request_id, laid out",
        "request_id",
        Inputs.events_for_marquet,
        Inputs.events_for_peers,
    ),
    "lookup-pyarrow-file": Lookup(
        "look up by id, pyarrow's file",
        "id",
        Inputs.events,
        Inputs.events,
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
