"""Manifests beside PyIceberg's, a million entries' memory, lookups, and the cost of commits.

Prints Markdown. Needs the release build of the Python package, and MinIO.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import multiprocessing
import random
import statistics
import struct
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_BENCH = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(_BENCH), str(_BENCH.parent / "build/release/python")]

from link import start_link  # noqa: E402
from marquet import iceberg  # noqa: E402
from report import Report, check_agreement, milliseconds, size  # noqa: E402
from servers import isolate_environment, start_minio  # noqa: E402

IDS = range(1, 11)
SCHEMA = ", ".join(f"c{id} int64" for id in IDS)


def _facts(count: int) -> Iterator[dict[str, Any]]:
    """What is known of each of `count` files with ten columns."""
    generator, pack = random.Random(0), struct.Struct("<q").pack
    for number in range(count):
        rows = generator.randrange(1 << 20)
        yield {
            "path": f"s3://bucket/db/table/data/{uuid.UUID(int=generator.getrandbits(128))}.parquet",
            "record_count": rows,
            "file_bytes": rows * 40,
            "partition": [number % 100],
            "column_bytes": {id: generator.getrandbits(22) for id in IDS},
            "value_counts": dict.fromkeys(IDS, rows),
            "null_counts": {id: generator.getrandbits(4) for id in IDS},
            "lower_bounds": {id: pack(generator.getrandbits(24)) for id in IDS},
            "upper_bounds": {id: pack(generator.getrandbits(40)) for id in IDS},
        }


def _their_manifest(path: str, files: list[Any]) -> Any:
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.manifest import ManifestEntry, ManifestEntryStatus, write_manifest
    from pyiceberg.partitioning import PartitionField, PartitionSpec
    from pyiceberg.schema import Schema
    from pyiceberg.transforms import IdentityTransform
    from pyiceberg.types import LongType, NestedField

    schema = Schema(*(NestedField(id, f"c{id}", LongType()) for id in IDS))
    spec = PartitionSpec(PartitionField(1, 1000, IdentityTransform(), "c1"))
    with write_manifest(2, spec, schema, PyArrowFileIO().new_output(path), 1, "deflate") as writer:
        for file in files:
            added = ManifestEntryStatus.ADDED
            writer.add_entry(ManifestEntry.from_args(status=added, snapshot_id=1, data_file=file))
    return writer.to_manifest_file()


def _their_file(facts: dict[str, Any]) -> Any:
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    return DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=facts["path"],
        file_format=FileFormat.PARQUET,
        partition=Record(*facts["partition"]),
        file_size_in_bytes=facts["file_bytes"],
        column_sizes=facts["column_bytes"],
        null_value_counts=facts["null_counts"],
        **{k: facts[k] for k in ("record_count", "value_counts", "lower_bounds", "upper_bounds")},
    )


def _our_manifest(path: str, files: list[iceberg.DataFile]) -> iceberg.ManifestFile:
    with iceberg.ManifestWriter(path, SCHEMA, partition_by=["c1"], snapshot_id=1) as writer:
        for file in files:
            writer.add(file)
    return writer.close()


def _best(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least CPU time of three runs, and the result."""
    times = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def manifest_rates(folder: Path, count: int, report: Report) -> None:
    from pyiceberg.io.pyarrow import PyArrowFileIO

    facts = list(_facts(count))
    our_files, their_files = [iceberg.DataFile(**f) for f in facts], list(map(_their_file, facts))
    our_write, ours = _best(lambda: _our_manifest(f"{folder}/ours.avro", our_files))
    their_write, theirs = _best(lambda: _their_manifest(f"{folder}/{uuid.uuid4()}", their_files))
    rows = sum(file.record_count for file in our_files)
    del facts, our_files[:], their_files[:]  # So that the collector does not slow PyIceberg.

    def our_rows(path: str) -> int:
        return sum(entry.file.record_count for entry in iceberg.read_manifest(path))

    def their_rows(path: str) -> int:
        theirs[0] = path
        return sum(e.data_file.record_count for e in theirs.fetch_manifest_entry(PyArrowFileIO()))

    cases = {"write": (our_write, their_write)}
    for name, path in {"marquet": ours.path, "PyIceberg": theirs.manifest_path}.items():
        our_time, our_sum = _best(functools.partial(our_rows, path))
        their_time, their_sum = _best(functools.partial(their_rows, path))
        check_agreement("manifests", rows, {"marquet": our_sum, "PyIceberg": their_sum})
        cases[f"read {name}'s file ({size(Path(path).stat().st_size)})"] = our_time, their_time
    for case, (our_time, their_time) in cases.items():
        row = {
            "work": case,
            "marquet": f"{count / our_time:,.0f}",
            "PyIceberg": f"{count / their_time:,.0f}",
            "ratio": f"{their_time / our_time:.1f}x",
        }
        report.add(f"Manifest entries a second of CPU, from Python ({count:,} entries)", row)


def _peak_memory(folder: Path, count: int) -> dict[str, str]:
    """In a process of its own: writes, commits and lists `count` entries."""
    catalog = iceberg.Catalog(f"sqlite:///{folder}/memory.db")
    table = catalog.create_table(f"db.t{count}", SCHEMA, partition_by=["c1"])
    files = [iceberg.DataFile(**facts) for facts in _facts(2000)]
    with iceberg.RollingManifestWriter(table.new_manifest) as writer:
        for file in itertools.islice(itertools.cycle(files), count):
            writer.add(file)
    table.commit(writer.close())
    read = sum(1 for manifest in table.manifests() for _ in iceberg.read_manifest(manifest))
    check_agreement("entries", count, {"marquet": read})
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return {"entries": f"{count:,}", "manifests": str(len(writer.close())), "peak": size(peak)}


def memory(folder: Path, count: int, report: Report) -> None:
    for entries in (count // 10, count):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            row = pool.apply(_peak_memory, (folder, entries))
        report.add("Memory of the whole process, rolling manifests and reading them back", row)


def lookups(folder: Path, files: int, report: Report) -> None:
    import workloads

    events = workloads.events(files * 2000)
    ids = random.Random(0).sample(events["id"].to_pylist(), 10)
    uri = f"sqlite:///{folder}/lookups.db"
    with start_minio() as minio, start_link(minio.s3, latency=0.02, bytes_per_second=100e6) as link:
        catalog = iceberg.Catalog(uri, warehouse=minio.url("wh"), storage=minio.storage)
        table = catalog.create_table("db.events", events.schema, keys=["id"])
        staged = (table.stage(events.slice(2000 * n, 2000)) for n in range(files))
        table.commit(itertools.chain.from_iterable(staged))
        table.compact()

        catalog = iceberg.Catalog(uri, storage=link.storage)
        for case, keys in (("cold", ids[:5]), ("kept table", ids[5:])):
            times, traffic = [], []
            for key in keys:
                link.traffic()
                start = time.perf_counter()
                if case == "cold":
                    table = catalog.load_table("db.events")
                found = table.read(["id", "output"], "id = ?", [key]).to_pydict()["id"]
                times.append(time.perf_counter() - start)
                traffic.append(link.traffic())
                check_agreement(case, [key], {"marquet": found})
            rounds = max(one.rounds for one in traffic)
            row = {
                "case": case,
                "ms": milliseconds(statistics.median(times)),
                "rounds": str(rounds),
                "fetched": size(max(one.bytes for one in traffic)),
            }
            report.add(f"One row by `id` among {len(table.files()):,} files, over the link", row)


def commits(count: int, report: Report) -> None:
    """Each figure is the median of the ten commits up to one, which alone go over the link."""
    import workloads

    period = max(count // 20, 20)
    events = workloads.events(100 * count)
    # The cost rises between two runs of upkeep, so both ends of a period are shown.
    marks = sorted({10, period, count // 2 + 10, count - period + 10, count})
    with start_minio() as minio, start_link(minio.s3, latency=0.02, bytes_per_second=100e6) as link:
        warehouse = minio.url("warehouse")
        near = iceberg.Catalog(warehouse, storage=minio.storage).create_table(
            "db.events", events.schema, keys=["id"]
        )
        far = iceberg.Catalog(warehouse, storage=link.storage).load_table("db.events")
        samples, first = [], None
        for number in range(1, count + 1):
            rows = events.slice(100 * (number - 1), 100)
            if any(mark - 10 < number <= mark for mark in marks):
                far.refresh()
                link.traffic()
                start, cpu = time.perf_counter(), time.process_time()
                far.append(rows)
                cost = time.perf_counter() - start, time.process_time() - cpu
                log = link.traffic().log
                samples.append((*cost, len(log), sum(r.bytes + r.uploaded for r in log)))
            else:
                near.append(rows)
            if number in marks:
                seconds, cpu, requests, moved = map(
                    statistics.median, zip(*samples[-10:], strict=True)
                )
                first = first or seconds
                row = {
                    "commit": f"{number:,}",
                    "since upkeep": str((number - 1) % period + 1),
                    "ms": milliseconds(seconds),
                    "CPU ms": milliseconds(cpu),
                    "requests": f"{requests:.0f}",
                    "moved": size(moved),
                    "to the 10th": f"{seconds / first:.2f}x",
                }
                report.add(
                    f"A commit of 100 rows with no server, and upkeep after every {period}", row
                )
            if number % period == 0:
                near.maintain(keep_history=0)
        check_agreement("commits", 100 * count, {"marquet": near.num_rows})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks every size")
    parser.add_argument("--only", choices=["manifests", "memory", "lookups", "commits"])
    options = parser.parse_args()
    scale = options.scale
    isolate_environment()
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        parts: dict[str, Callable[[], None]] = {
            "manifests": lambda: manifest_rates(Path(folder), int(20_000 * scale), report),
            "memory": lambda: memory(Path(folder), int(1_000_000 * scale), report),
            "lookups": lambda: lookups(Path(folder), int(1000 * scale), report),
            "commits": lambda: commits(int(5000 * scale), report),
        }
        for name in [options.only] if options.only else parts:
            parts[name]()
    print(report.markdown())


if __name__ == "__main__":
    main()
