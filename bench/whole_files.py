"""Scans and writes of whole local files."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import functools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

import pyarrow.dataset as ds
import pyarrow.parquet as pq
from engines import NAMES, Query
from inputs import Inputs
from programs import run_bench
from report import Comparison, Report, check_agreement, milliseconds, size, verdict
from turns import Job, Timing, take_turns
from worker import Fingerprint, Worker, fingerprint, start_workers, usable_cores

_LARGEST_SIZE_RATIO = 1.05
_SLOWEST_PEER_SCAN_RATIO = 1.15

# TPC-H's sixth query, which keeps 1.9% of the rows.
_SELECTIVE = Query(
    conditions=(
        ("l_shipdate", ">=", datetime.date(1994, 1, 1)),
        ("l_shipdate", "<", datetime.date(1995, 1, 1)),
        ("l_discount", ">=", Decimal("0.05")),
        ("l_discount", "<=", Decimal("0.07")),
        ("l_quantity", "<", Decimal(24)),
    )
)


def read_jobs(worker: Worker, location: str, query: Query) -> dict[str, Job]:
    return {s: functools.partial(worker.read, location, s, query) for s in worker.settings()}


@contextlib.contextmanager
def _warm_workers(inputs: Inputs, cores: int) -> Iterator[list[Worker]]:
    """Workers that have loaded what their engines load on first use."""
    with start_workers(NAMES, cores) as workers:
        for worker in workers:
            worker.read(str(inputs.tiny()), "", Query())
        yield workers


def expected_result(path: Path, query: Query) -> Fingerprint:
    rows = pq.read_table(
        path, columns=list(query.columns) or None, filters=query.expression(ds.field)
    )
    return fingerprint(rows, path)


@dataclasses.dataclass(frozen=True)
class Case:
    title: str
    file: Callable[[Inputs], Path]
    target: float  # How many times as fast as the fastest peer.

    def _report(
        self, report: Report, cores: int, timings: Mapping[str, Timing], codec_seconds: float | None
    ) -> None:
        comparison = Comparison.of(self.title, {name: t.seconds for name, t in timings.items()})
        row = {"work": self.title, **{name: str(timing) for name, timing in timings.items()}}
        row["codec alone"] = milliseconds(codec_seconds / cores) if codec_seconds else ""
        row["speed-up"] = f"{comparison.speedup:.2f}x"
        if cores < usable_cores():
            report.add(f"Whole files on {cores} of the cores (ms)", row)
            return
        row["target"] = f"{self.target}x, {verdict(comparison.speedup >= self.target)}"
        report.add("Whole files on all cores (ms)", row)
        report.comparisons.append(comparison)
        firsts = {
            name: f"{milliseconds(timing.first.seconds)} ms, {timing.first.peak_bytes / 1e6:.0f} MB"
            for name, timing in timings.items()
        }
        report.add("The first turn's time and peak memory", {"work": self.title, **firsts})


@dataclasses.dataclass(frozen=True)
class Scan(Case):
    query: Query = dataclasses.field(default_factory=Query)

    def run(
        self, inputs: Inputs, report: Report, core_counts: Sequence[int], seconds: float
    ) -> None:
        path = self.file(inputs)
        expected = expected_result(path, self.query)
        limit = run_bench("codec_bench", "decompress", path) if self.query == Query() else None
        for cores in core_counts:
            with _warm_workers(inputs, cores) as workers:
                jobs = {w.name: read_jobs(w, str(path), self.query) for w in workers}
                timings = take_turns(jobs, seconds)
                if cores == core_counts[0]:
                    results = {worker.name: worker.fingerprint(path) for worker in workers}
                    check_agreement(self.title, expected, results)
            self._report(report, cores, timings, limit)


def _scan_ratio(peer: Worker, written: Mapping[str, Path], seconds: float) -> float:
    """The peer's time to scan marquet's file, beside its time for pyarrow's."""
    jobs: dict[str, dict[str, Job]] = {
        writer: {"": functools.partial(peer.read, str(written[writer]), "", Query())}
        for writer in ("marquet", "pyarrow")
    }
    timings = take_turns(jobs, seconds)
    return timings["marquet"].seconds / timings["pyarrow"].seconds


@dataclasses.dataclass(frozen=True)
class Write(Case):
    codec: str = "zstd"

    def run(
        self, inputs: Inputs, report: Report, core_counts: Sequence[int], seconds: float
    ) -> None:
        # In memory where possible: only marquet syncs its file, and the disk is not being measured.
        parent = "/dev/shm" if Path("/dev/shm").is_dir() else None
        limit = None
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            written = {name: Path(folder, f"{name}.parquet") for name in NAMES}
            for cores in core_counts:
                with _warm_workers(inputs, cores) as workers:
                    jobs = {w.name: {"": self._job(w, inputs, written[w.name])} for w in workers}
                    timings = take_turns(jobs, seconds)
                    if cores == core_counts[0]:
                        self._check_files(self.file(inputs), written)
                        self._report_files(report, workers, written, seconds)
                        limit = run_bench("codec_bench", "compress", written["marquet"])
                self._report(report, cores, timings, limit)

    def _job(self, worker: Worker, inputs: Inputs, path: Path) -> Job:
        worker.load(self.file(inputs))
        return functools.partial(worker.write, path, self.codec)

    def _check_files(self, source: Path, written: Mapping[str, Path]) -> None:
        results = {name: fingerprint(pq.read_table(path), source) for name, path in written.items()}
        check_agreement(self.title, expected_result(source, Query()), results)

    def _report_files(
        self, report: Report, workers: Sequence[Worker], written: Mapping[str, Path], seconds: float
    ) -> None:
        sizes = {name: path.stat().st_size for name, path in written.items()}
        ratio = sizes["marquet"] / sizes["pyarrow"]
        row = {"work": self.title, **{name: size(count) for name, count in sizes.items()}}
        row["beside pyarrow's"] = f"{ratio:.2f}x, {verdict(ratio <= _LARGEST_SIZE_RATIO)}"
        report.add("Sizes of the files written", row)

        peers = [worker for worker in workers if worker.name != "marquet"]
        ratios = {peer.name: _scan_ratio(peer, written, seconds) for peer in peers}
        row = {"work": self.title, **{name: f"{ratio:.2f}x" for name, ratio in ratios.items()}}
        met = max(ratios.values()) <= _SLOWEST_PEER_SCAN_RATIO
        row["target"] = f"{_SLOWEST_PEER_SCAN_RATIO}x, {verdict(met)}"
        report.add("Peers' time to scan marquet's file, beside pyarrow's file", row)


@dataclasses.dataclass(frozen=True)
class ConvertFlights(Write):
    def _job(self, worker: Worker, inputs: Inputs, path: Path) -> Job:
        return functools.partial(worker.convert, inputs.flights_csv(), path)


CASES: dict[str, Scan | Write] = {
    "scan-flights": Scan("scan flights", Inputs.flights, 1.3),
    "scan-flights-snappy": Scan("scan flights, Snappy", Inputs.flights_snappy, 1.0),
    "scan-events": Scan("scan 500,000 events", Inputs.some_events, 1.0),
    "scan-nested": Scan("scan nested, Snappy", Inputs.nested, 1.3),
    "scan-wide": Scan("one column of wide", Inputs.wide, 2.0, Query(columns=("c17",))),
    "scan-lineitem": Scan("scan lineitem, Snappy", Inputs.lineitem, 1.2),
    "filter-lineitem": Scan("keep 2% of lineitem", Inputs.lineitem, 1.2, _SELECTIVE),
    "write-flights": Write("write flights", Inputs.flights, 1.3),
    "write-events": Write("write 500,000 events", Inputs.some_events, 1.3),
    "write-nested": Write("write nested, Snappy", Inputs.nested, 1.5, "snappy"),
    "write-lineitem": Write("write lineitem, Snappy", Inputs.lineitem, 1.2, "snappy"),
    "convert-flights": ConvertFlights("flights from CSV", Inputs.flights, 1.3),
}
