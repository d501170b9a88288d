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
from inputs import SMALL_GROUP_ROWS, Inputs
from programs import run_bench
from race import Job, Timing, back_to_back, race
from report import Report, check_agreement, milliseconds, size
from worker import Fingerprint, Worker, fingerprint, start_workers, usable_cores

# An engine that takes this many times the fastest peer's time is left out of the second layout.
_FAR_BEHIND = 2.5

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
def _new_worker(name: str, inputs: Inputs, cores: int) -> Iterator[Worker]:
    """One that has loaded what its engine loads on first use."""
    with start_workers([name], cores) as (worker,):
        worker.read(str(inputs.tiny()), "", Query())
        yield worker


@functools.cache
def expected_result(path: Path, query: Query) -> Fingerprint:
    rows = pq.read_table(
        path, columns=list(query.columns) or None, filters=query.expression(ds.field)
    )
    return fingerprint(rows, path)


@dataclasses.dataclass(frozen=True)
class Case:
    title: str
    file: Callable[[Inputs], Path]

    def _report(
        self, report: Report, layout: str, cores: int, timings: Mapping[str, Timing], codec: float
    ) -> None:
        work = self.title if cores == usable_cores() else f"{self.title}, on {cores} of the cores"
        where = f", {layout}" if layout else ""
        report.compare(work, f"warm{where}", {name: t.warm for name, t in timings.items()})
        report.compare(work, f"first run{where}", {name: t.first for name, t in timings.items()})
        row = {"work": work + where}
        for name, timing in timings.items():
            setting = f" ({timing.setting})" if timing.setting else ""
            row[name] = f"{milliseconds(timing.warm)}, {milliseconds(timing.first)}{setting}"
        row["codec alone"] = milliseconds(codec / cores) if codec else ""
        report.add("Every engine, warm and first (ms)", row)
        if timings.keys() == set(NAMES):
            peaks = {name: f"{timing.peak_bytes / 1e6:.0f}" for name, timing in timings.items()}
            report.add("Peak memory of a first run (MB)", {"work": work + where, **peaks})


@dataclasses.dataclass(frozen=True)
class Scan(Case):
    query: Query = dataclasses.field(default_factory=Query)
    in_two_layouts: bool = True

    def run(self, inputs: Inputs, report: Report, cores: int) -> None:
        path = self.file(inputs)
        layouts = {"": path}
        if self.in_two_layouts:
            layouts = {
                f"{SMALL_GROUP_ROWS:,}-row groups": inputs.regrouped(path),
                "large groups": path,
            }
        expected = expected_result(path, self.query)
        names: Sequence[str] = NAMES
        unchecked = set(NAMES)
        for layout, file in layouts.items():

            @contextlib.contextmanager
            def start(name: str, file: Path = file) -> Iterator[Mapping[str, Job]]:
                with _new_worker(name, inputs, cores) as worker:
                    yield read_jobs(worker, str(file), self.query)
                    if name in unchecked:
                        unchecked.remove(name)
                        check_agreement(self.title, expected, {name: worker.fingerprint(path)})

            timings = race(names, start)
            codec = run_bench("codec_bench", "decompress", file) if self.query == Query() else 0
            self._report(report, layout, cores, timings, codec)
            lead = min(timing.warm for name, timing in timings.items() if name != "marquet")
            names = [n for n in names if n == "marquet" or timings[n].warm < _FAR_BEHIND * lead]
            unchecked.add("marquet")


@contextlib.contextmanager
def _destinations() -> Iterator[dict[str, Path]]:
    """In memory where possible: only marquet syncs its file, and the disk is not being measured."""
    parent = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield {name: Path(folder, f"{name}.parquet") for name in NAMES}


@dataclasses.dataclass(frozen=True)
class Write(Case):
    codec: str = "zstd"

    def run(self, inputs: Inputs, report: Report, cores: int) -> None:
        with _destinations() as written:

            @contextlib.contextmanager
            def start(name: str) -> Iterator[Mapping[str, Job]]:
                with _new_worker(name, inputs, cores) as worker:
                    yield {"": self._job(worker, inputs, written[name])}

            timings = race(NAMES, start)
            source = self.file(inputs)
            results = {n: fingerprint(pq.read_table(path), source) for n, path in written.items()}
            check_agreement(self.title, expected_result(source, Query()), results)
            codec = run_bench("codec_bench", "compress", written["marquet"])
            self._report(report, "", cores, timings, codec)
            sizes = {name: size(path.stat().st_size) for name, path in written.items()}
            report.add("Sizes of the files written", {"work": self.title, **sizes})

    def scan_by_peers(self, inputs: Inputs, report: Report, cores: int) -> None:
        row = {"work": self.title}
        with _destinations() as written:
            for name in ("marquet", "pyarrow"):
                with _new_worker(name, inputs, cores) as worker:
                    self._job(worker, inputs, written[name])()
            for name in NAMES[1:]:
                with _new_worker(name, inputs, cores) as peer:
                    ours, theirs = (
                        back_to_back(read_jobs(peer, str(written[writer]), Query())[""])
                        for writer in ("marquet", "pyarrow")
                    )
                row[name] = f"{ours / theirs:.2f}x"
        report.add("Peers' time to scan marquet's file, beside pyarrow's file", row)

    def _job(self, worker: Worker, inputs: Inputs, path: Path) -> Job:
        worker.load(self.file(inputs))
        return functools.partial(worker.write, path, self.codec)


@dataclasses.dataclass(frozen=True)
class ConvertFlights(Write):
    def _job(self, worker: Worker, inputs: Inputs, path: Path) -> Job:
        return functools.partial(worker.convert, inputs.flights_csv(), path)


CASES: dict[str, Scan | Write] = {
    "scan-flights-zstd": Scan("scan flights", Inputs.flights),
    "scan-flights-snappy": Scan("scan flights, Snappy", Inputs.flights_snappy),
    "scan-events": Scan("scan 500,000 events", Inputs.some_events),
    "scan-nested": Scan("scan nested, Snappy", Inputs.nested),
    "scan-lineitem": Scan("scan lineitem, Snappy", Inputs.lineitem),
    "scan-wide": Scan("one column of wide", Inputs.wide, Query(("c17",)), in_two_layouts=False),
    "filter-lineitem": Scan("keep 2% of lineitem", Inputs.lineitem, _SELECTIVE),
    "write-flights": Write("write flights", Inputs.flights),
    "write-events": Write("write 500,000 events", Inputs.some_events),
    "write-nested": Write("write nested, Snappy", Inputs.nested, "snappy"),
    "write-lineitem": Write("write lineitem, Snappy", Inputs.lineitem, "snappy"),
    "convert-flights": ConvertFlights("flights from CSV", Inputs.flights),
}
