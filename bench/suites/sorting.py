"""Sorts ten times events by `tenant, ts` under the default memory cap. It needs 11 GB in TMPDIR."""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import workloads
from command_cost import run_command
from report import Report, check_agreement, size

CAP_BYTES = 256 << 20


def _write_events(path: Path, rows: int) -> int:
    """Returns the sum of the ids."""
    total = 0
    with pq.ParquetWriter(path, workloads.EVENTS_SCHEMA, compression="zstd") as writer:
        for batch in workloads.event_batches(rows):
            writer.write_batch(batch)
            total += pc.sum(batch["id"]).as_py()
    return total


def _is_sorted(keys: pa.Table) -> bool:
    earlier, later = keys.slice(0, len(keys) - 1), keys.slice(1)
    by_time = pc.and_(
        pc.equal(earlier["tenant"], later["tenant"]), pc.less(earlier["ts"], later["ts"])
    )
    return bool(pc.all(pc.or_(pc.less(earlier["tenant"], later["tenant"]), by_time)).as_py())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10 * workloads.EVENTS_ROWS)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        source, written = Path(folder, "events.parquet"), Path(folder, "sorted.parquet")
        id_sum = _write_events(source, rows)
        cost = run_command("write", source, written, "--sort-by", "tenant, ts")
        keys = pq.read_table(written, columns=["tenant", "ts", "id"])
        found = (len(keys), pc.sum(keys["id"]).as_py(), _is_sorted(keys))
        check_agreement("sorting", (rows, id_sum, True), {"marquet": found})
    report = Report()
    cells = {
        "rows": f"{rows:,}",
        "s": f"{cost.seconds:.1f}",
        "CPU s": f"{cost.cpu_seconds:.1f}",
        "peak memory of the process": size(cost.peak_bytes),
        "its cap": size(CAP_BYTES),
    }
    report.add("Sorting events", cells)
    print(report.markdown())


if __name__ == "__main__":
    main()
