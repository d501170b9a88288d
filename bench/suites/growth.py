"""Shows how marquet's time and memory grow when a job is made ten times as large.

    python bench/suites/growth.py [CASE...]

Each size runs in a process of its own. Scans drop each batch as it comes, so the peak is the
reader's own. Time is that of the CPU, which leaves the disk out.
"""

import functools
import multiprocessing
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "build/release/python")]

import marquet  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
import worker  # noqa: E402
import workloads  # noqa: E402
from inputs import Inputs, UnavailableError  # noqa: E402
from report import milliseconds  # noqa: E402

FACTOR = 10
TURNS_SECONDS = 1

# Given the factor and an empty folder, a case makes its input and returns the work to time.
Work = Callable[[], object]
Case = Callable[[int, Path], Work]


def scan(source: Path, rows: int, **options: Any) -> None:
    batches = pa.RecordBatchReader.from_stream(marquet.read(source, **options))
    if (found := sum(len(batch) for batch in batches)) != rows:
        raise SystemExit(f"{source}: expected {rows} rows, but got {found}")


def write(table: pa.Table, times: int, path: Path, **options: Any) -> None:
    with marquet.Writer(path, table.schema, **options) as writer:
        for _ in range(times):
            writer.write(table)


def write_rows(workload: str, codec: str, factor: int, folder: Path) -> Work:
    table = pq.read_table(getattr(Inputs(1), workload)())
    return functools.partial(write, table, factor, folder / "out.parquet", compression=codec)


def scan_rows(workload: str, codec: str, factor: int, folder: Path) -> Work:
    source = getattr(Inputs(1), workload)()
    path = folder / "in.parquet"
    metadata = marquet.write(marquet.read([source] * factor), path, compression=codec)
    return functools.partial(scan, path, metadata.num_rows)


def write_columns(factor: int, folder: Path) -> Work:
    table = workloads.wide(200, workloads.WIDE_COLUMNS * factor)
    return functools.partial(write, table, 1, folder / "out.parquet", row_group_rows=100)


def scan_columns(factor: int, folder: Path) -> Work:
    write_columns(factor, folder)()
    return functools.partial(scan, folder / "out.parquet", 200)


def write_row_groups(factor: int, folder: Path) -> Work:
    table = workloads.events(100_000 * factor)
    return functools.partial(
        write, table, 1, folder / "out.parquet", row_group_rows=50, keys=["id", "request_id"]
    )


def scan_row_groups(factor: int, folder: Path) -> Work:
    write_row_groups(factor, folder)()
    return functools.partial(scan, folder / "out.parquet", 100_000 * factor)


def scan_files(factor: int, folder: Path) -> Work:
    marquet.write(workloads.events(100), folder / "0.parquet")
    for number in range(1, 2000 * factor):
        shutil.copy(folder / "0.parquet", folder / f"{number}.parquet")
    return functools.partial(scan, folder, 100 * 2000 * factor)


def look_up_keys(column: str, factor: int, folder: Path) -> Work:
    path = Inputs(1).events_for_marquet()
    keys = pq.read_table(path, columns=[column])[column][:: 2000 // factor].to_pylist()
    where = f"{column} IN ({', '.join('?' * len(keys))})"
    return functools.partial(scan, path, len(keys), where=where, params=keys)


WORKLOADS = {"flights": "zstd", "some_events": "zstd", "nested": "snappy", "lineitem": "snappy"}
CASES: dict[str, Case] = {
    **{
        f"{verb} {name.removeprefix('some_')}": functools.partial(case, name, codec)
        for verb, case in (("scan", scan_rows), ("write", write_rows))
        for name, codec in WORKLOADS.items()
    },
    "scan 5,000 columns": scan_columns,
    "write 5,000 columns": write_columns,
    "scan 2,000 row groups": scan_row_groups,
    "write 2,000 row groups": write_row_groups,
    "scan 2,000 files": scan_files,
    "look up 1,000 ordered keys": functools.partial(look_up_keys, "id"),
    "look up 1,000 random keys": functools.partial(look_up_keys, "request_id"),
}


def cpu_seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(case: str, factor: int) -> worker.Cost:
    with tempfile.TemporaryDirectory() as folder:
        work = CASES[case](factor, Path(folder))
        pa.default_memory_pool().release_unused()
        marquet.release_unused_memory()
        first, cost = worker.measure(lambda: cpu_seconds(work))
        times = [first]
        while len(times) < 2 or sum(times) < TURNS_SECONDS:
            times.append(cpu_seconds(work))
    return worker.Cost(min(times), cost.peak_bytes)


def in_own_process(case: str, factor: int) -> worker.Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, case, factor).result()


def main() -> None:
    print(f"| work | CPU (ms) | at {FACTOR} times | growth | peak (MB) | at {FACTOR} times |")
    print("| --- | --- | --- | --- | --- | --- |")
    for case in CASES:
        if not case.startswith(tuple(sys.argv[1:]) or ""):
            continue
        try:
            small, large = in_own_process(case, 1), in_own_process(case, FACTOR)
        except UnavailableError as error:
            print(f"| {case} | skipped: {error} |")
            continue
        print(
            f"| {case} | {milliseconds(small.seconds)} | {milliseconds(large.seconds)} "
            f"| {large.seconds / small.seconds:.1f}x "
            f"| {small.peak_bytes / 1e6:.0f} | {large.peak_bytes / 1e6:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
