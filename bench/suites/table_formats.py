"""Other engines' tables: lookups in Delta Lake over the link, and Iceberg's equality deletes."""

from __future__ import annotations

import concurrent.futures
import functools
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import deltalake
import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from link import Link
from over_link import cost_of, median_cost, run_suite
from report import Report, check_agreement, milliseconds, size
from servers import S3, Minio

FILES, FILE_ROWS = 1000, 2000
DATA_ROWS, DELETE_FILES = 8_000_000, 100

# From a column and its value to the `id` of each row, on a new handle.
Lookup = Callable[[str, Any], list[int]]


def _with_marquet(root: str, s3: S3, column: str, value: Any) -> list[int]:
    table = marquet.open(root, storage=s3.storage)
    return list(table.read(["id", "output"], f"{column} = ?", [value]).to_pydict()["id"])


def _with_delta_rs(root: str, s3: S3, partitions: int, column: str, value: Any) -> list[int]:
    """Through its DataFusion with so many partitions, or with none through pyarrow."""
    table = deltalake.DeltaTable(root, storage_options=s3.env | {"AWS_ALLOW_HTTP": "true"})
    if partitions == 0:
        rows = table.to_pyarrow_table(columns=["id", "output"], filters=[(column, "=", value)])
    else:
        query = deltalake.QueryBuilder().register("t", table)
        query.execute(f"SET datafusion.execution.target_partitions = {partitions}")
        found = query.execute(f"SELECT id, output FROM t WHERE {column} = {value!r}")
        rows = pa.table(found.read_all())
    return list(rows["id"].to_pylist())


def _put_delta_table(minio: Minio, events: pa.Table, local: Path) -> str:
    """pyarrow's files, and delta-rs's log with a checkpoint."""
    local.mkdir()
    for first in range(0, len(events), FILE_ROWS):
        pq.write_table(events.slice(first, FILE_ROWS), local / f"part-{first:07}.parquet")
    deltalake.convert_to_deltalake(local)
    deltalake.DeltaTable(local).create_checkpoint()

    def put(path: Path) -> None:
        minio.put(f"delta/{path.relative_to(local)}", path.read_bytes())

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(put, filter(Path.is_file, local.rglob("*"))))
    return minio.s3.url("delta/")


def _lookups(report: Report, minio: Minio, link: Link, local: Path, turns: int) -> None:
    events = workloads.events(FILES * FILE_ROWS)
    root = _put_delta_table(minio, events, local / "delta")
    files = len(deltalake.DeltaTable(local / "delta").file_uris())
    chosen = np.random.default_rng(0).choice(len(events), turns, replace=False)
    samples = events.take(chosen).to_pylist()

    def cell(lookup: Lookup, column: str) -> tuple[float, str]:
        def ask(row: dict[str, Any]) -> None:
            check_agreement(column, [row["id"]], {"a lookup": lookup(column, row[column])})

        return median_cost([cost_of(link, functools.partial(ask, row)) for row in samples])

    ours = functools.partial(_with_marquet, root, link.s3)
    settings = [functools.partial(_with_delta_rs, root, link.s3, count) for count in (0, 2, 64)]
    rows = {
        column: {
            "marquet": cell(ours, column)[1],
            "delta-rs": min(cell(setting, column) for setting in settings)[1],
        }
        for column in ("id", "request_id")
    }
    marquet.index(root, keys=list(rows), storage=minio.storage)
    for column, cells in rows.items():
        cells["marquet, with an index"] = cell(ours, column)[1]
        report.add(f"A cold lookup in {files:,} files of Delta Lake", {"by": column, **cells})


_READ = """
import json, re, sys, time, marquet
def peak(): return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
table, before, start = marquet.iceberg.open_table(sys.argv[1]), peak(), time.perf_counter()
rows = sum(batch.num_rows for batch in table.read(read_ahead_bytes="16MiB"))
print(json.dumps([rows, time.perf_counter() - start, peak() - before]))
"""


def _equality_deletes(report: Report, local: Path, turns: int) -> None:
    """Each read has a process of its own, so that its peak of memory is its own."""
    table = marquet.iceberg.Catalog(local / "lake").create_table("db.t", "id int64")
    ids = np.random.default_rng(0).permutation(DATA_ROWS)
    for part in np.split(ids, 80):
        table.append(pa.table({"id": part}))
    schema = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})])
    done = 0
    for count in 0, 250_000, 1_000_000, 4_000_000:
        if count:
            with table.new_manifest("deletes") as manifest:
                for part in np.split(np.arange(done, count), DELETE_FILES):
                    path = local / f"deletes-{part[0]}.parquet"
                    pq.write_table(pa.table([part], schema=schema), path)
                    details: Any = {"content": "equality_deletes", "equality_ids": [1]}
                    manifest.add(
                        marquet.iceberg.DataFile(
                            str(path), len(part), path.stat().st_size, **details
                        )
                    )
            table.commit([manifest.close()])
        done = count
        command = [sys.executable, "-c", _READ, table.metadata_location]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(turns)]
        rows, seconds, peak = map(statistics.median, zip(*runs, strict=True))
        check_agreement("equality deletes", DATA_ROWS - count, {"marquet": rows})
        cells = {"deletes": f"{count:,}", "ms": milliseconds(seconds), "memory": size(peak)}
        report.add(f"A cold scan of {DATA_ROWS:,} rows with equality deletes", cells)


def run(report: Report, minio: Minio, link: Link, local: Path, turns: int) -> None:
    _lookups(report, minio, link, local, turns)
    _equality_deletes(report, local, turns)


if __name__ == "__main__":
    run_suite(__doc__, 3, run)
