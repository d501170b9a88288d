"""An upsert of 1,000 rows into 1,000 local files, beside PyIceberg's and delta-rs's merge.

Half the rows replace old ones, and half are new. The old ones lie all over the table, under an
ordered or a random key, or are the newest. Each engine has a table of its own files, which is put
back before each run, and its best time over its settings counts. A run loads the table and commits.
Prints Markdown. Needs the release build of the Python package.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from shutil import copy2, copytree, rmtree
from typing import Any, NamedTuple

_BENCH = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(_BENCH), str(_BENCH.parent / "build/release/python")]

import pyarrow as pa  # noqa: E402
import pyarrow.compute as pc  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
import workloads  # noqa: E402
from marquet import iceberg  # noqa: E402
from report import Report, check_agreement, milliseconds, progress  # noqa: E402
from servers import isolate_environment  # noqa: E402

ROWS_A_FILE = 1000
# The key, and whether the rows to replace are the newest.
CASES = {"ordered": ("id", False), "random": ("request_id", False), "newest": ("id", True)}


class Case(NamedTuple):
    files: list[pa.Table]
    key: str
    rows: pa.Table


# Gives the rows that it updated and inserted.
Upsert = Callable[[], tuple[int, int]]


def _marquet(folder: Path, case: Case, indexed: bool) -> dict[str, Upsert]:
    uri = f"sqlite:///{folder}/catalog.db"
    table = iceberg.Catalog(uri).create_table("db.t", case.rows.schema, keys=case.key)
    table.commit(itertools.chain.from_iterable(map(table.stage, case.files)))
    table.compact()
    if indexed:
        table.index()

    def upsert(mode: str) -> tuple[int, int]:
        table = iceberg.Catalog(uri).load_table("db.t")
        table.alter(properties={"write.merge.mode": mode})
        done = table.upsert(case.rows, on=case.key)
        return done.rows_updated, done.rows_inserted

    return {mode: functools.partial(upsert, mode) for mode in ("merge-on-read", "copy-on-write")}


def _plain_files(folder: Path, case: Case) -> list[str]:
    paths = [f"{folder}/{number}.parquet" for number in range(len(case.files))]
    for rows, path in zip(case.files, paths, strict=True):
        pq.write_table(rows, path, compression="zstd")
    return paths


def _pyiceberg(folder: Path, case: Case) -> dict[str, Upsert]:
    from pyiceberg.catalog.sql import SqlCatalog

    def catalog() -> SqlCatalog:
        return SqlCatalog("c", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")

    catalog().create_namespace("db")
    catalog().create_table("db.t", case.rows.schema).add_files(_plain_files(folder, case))

    def upsert() -> tuple[int, int]:
        done = catalog().load_table("db.t").upsert(case.rows, join_cols=[case.key])
        return done.rows_updated, done.rows_inserted

    return {"copy-on-write": upsert}


def _delta(folder: Path, case: Case) -> dict[str, Upsert]:
    import deltalake

    _plain_files(folder, case)
    deltalake.convert_to_deltalake(folder)

    def merge(**options: Any) -> tuple[int, int]:
        merger = deltalake.DeltaTable(folder).merge(
            case.rows, f"t.{case.key} = s.{case.key}", "s", "t", **options
        )
        done = merger.when_matched_update_all().when_not_matched_insert_all().execute()
        return done["num_target_rows_updated"], done["num_target_rows_inserted"]

    return {"streamed": merge, "pruned": functools.partial(merge, streamed_exec=False)}


def _link_or_copy(source: str, target: str) -> None:
    """Only Parquet files are never changed in place."""
    (os.link if source.endswith(".parquet") else copy2)(source, target)


def _times(make: Callable[[Path, Case], dict[str, Upsert]], case: Case) -> dict[str, float]:
    """The best of up to three runs for each setting. A slow one runs once."""
    with tempfile.TemporaryDirectory() as name:
        folder, saved = Path(name, "table"), Path(name, "saved")
        folder.mkdir()
        settings = make(folder, case)
        copytree(folder, saved, copy_function=_link_or_copy)
        times: dict[str, list[float]] = {setting: [] for setting in settings}
        for _, (setting, upsert) in itertools.product(range(3), settings.items()):
            if sum(times[setting]) > 5:
                continue
            rmtree(folder)
            copytree(saved, folder, copy_function=_link_or_copy)
            start = time.perf_counter()
            counts = upsert()
            times[setting].append(time.perf_counter() - start)
            check_agreement("upsert", (len(case.rows) // 2,) * 2, {setting: counts})
    return {setting: min(runs) for setting, runs in times.items()}


def compare(files: int, name: str, report: Report) -> None:
    key, are_newest = CASES[name]
    half, stored = max(files // 2, 1), files * ROWS_A_FILE
    events = workloads.events(stored + half)
    old = (
        range(stored - half, stored) if are_newest else random.Random(0).sample(range(stored), half)
    )
    rows = events.take([*old, *range(stored, len(events))])
    rows = rows.set_column(3, "status", pc.utf8_upper(rows["status"]))
    case = Case([events.slice(n * ROWS_A_FILE, ROWS_A_FILE) for n in range(files)], key, rows)

    peers = {}
    for peer, make in {"PyIceberg": _pyiceberg, "delta-rs": _delta}.items():
        peers[peer] = min(_times(make, case).values())
        progress(f"{peer}: {milliseconds(peers[peer])} ms")
    for indexed in (False, True):
        for mode, seconds in _times(functools.partial(_marquet, indexed=indexed), case).items():
            row = {"case": name, "marquet's mode": mode, "index": "yes" if indexed else "no"}
            row["marquet"] = milliseconds(seconds)
            row |= {peer: f"{milliseconds(t)} ({t / seconds:.1f}x)" for peer, t in peers.items()}
            report.add(f"An upsert of {len(rows):,} rows into {files:,} files (ms)", row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the files and the rows")
    parser.add_argument("--case", choices=CASES, action="append", help="by default, all")
    arguments = parser.parse_args()
    isolate_environment()
    report = Report()
    for name in arguments.case or CASES:
        compare(int(1000 * arguments.scale), name, report)
    print(report.markdown())


if __name__ == "__main__":
    main()
