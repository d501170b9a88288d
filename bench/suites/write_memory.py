"""Shows that a writer's memory stays under its cap however long the input is.

    python bench/suites/write_memory.py [--rows N] [CASE...]

Each case runs in a process of its own, and reports how far its peak resident memory rose above
what the process held once it had its input. Exits with 1 if any passes the cap. Needs Linux.
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "build/release/python")]

import marquet  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.compute as pc  # noqa: E402
import worker  # noqa: E402
import workloads  # noqa: E402

MIB = 1 << 20
DEFAULT_CAP = 256 * MIB

CASES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "keys": {"keys": ["id", "request_id"]},
    "4MiB-groups": {"row_group_bytes": 4 * MIB},
    "128MiB-groups": {"row_group_bytes": 128 * MIB},
    "64MiB-cap": {"memory_bytes": 64 * MIB},
    "sorted": {"sort_by": ["tenant", "ts"]},
    "wide": {},
}


class Outcome(NamedTuple):
    rows: int
    file_bytes: int
    peak_bytes: int
    seconds: float


def repeated(table: pa.Table, rows: int) -> Iterator[pa.RecordBatch]:
    """The rows of `table` over and over, so that making them takes no memory to speak of."""
    for first in range(0, rows, table.num_rows):
        for batch in table.slice(0, rows - first).to_batches():
            if "id" in batch.schema.names:
                later = pa.scalar(first * 1_000_000, pa.duration("us"))
                batch = batch.set_column(0, "id", pc.add(batch["id"], first * 5))
                batch = batch.set_column(1, "ts", pc.add(batch["ts"], later))
            yield batch


def measure(case: str, rows: int) -> Outcome:
    # The rows repeat only at a greater distance than a dictionary or the codec can see.
    if case == "wide":
        table, rows = workloads.wide(2500), rows // 400
    else:
        table = workloads.events(min(rows, workloads.EVENTS_ROWS))
    pa.default_memory_pool().release_unused()
    with tempfile.TemporaryDirectory() as folder:
        batches = pa.RecordBatchReader.from_batches(table.schema, repeated(table, rows))
        path = Path(folder) / "out.parquet"
        metadata, cost = worker.measure(lambda: marquet.write(batches, path, **CASES[case]))
    return Outcome(metadata.num_rows, metadata.file_bytes, cost.peak_bytes, cost.seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description="The writer's peak memory against its cap.")
    parser.add_argument("--rows", type=int, default=10 * workloads.EVENTS_ROWS)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no case {min(unknown)}")

    print("| case | rows | file (MB) | seconds | peak (MiB) | cap (MiB) |")
    print("|---|--:|--:|--:|--:|--:|")
    all_fit = True
    for case in arguments.cases or CASES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            outcome = process.submit(measure, case, arguments.rows).result()
        cap = CASES[case].get("memory_bytes", DEFAULT_CAP)
        all_fit &= outcome.peak_bytes <= cap
        print(
            f"| {case} | {outcome.rows:,} | {outcome.file_bytes / 1e6:,.0f} "
            f"| {outcome.seconds:.1f} | {outcome.peak_bytes / MIB:.0f} | {cap // MIB} |",
            flush=True,
        )
    return 0 if all_fit else 1


if __name__ == "__main__":
    sys.exit(main())
