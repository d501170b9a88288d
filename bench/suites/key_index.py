"""One row by a random key among many files, beside Lance, DuckDB and SlateDB.

Over the link at 1,000 and 10,000 files, and on disk at 100 million keys. It needs 12 GB in TMPDIR.
"""

from __future__ import annotations

import argparse
import asyncio
import concurrent.futures
import functools
import io
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import lance
import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from engines.duckdb import Runner
from link import Link, start_link
from report import Report, check_agreement, milliseconds, size
from servers import S3, Minio, isolate_environment, start_minio
from slatedb import uniffi as slatedb
from worker import Cost, measure, usable_cores

FILE_ROWS = 1000
KEY = "request_id"
COLUMNS = [KEY, "output"]
LINK: dict[str, Any] = {"latency": 0.02, "bytes_per_second": 100e6}

# Opening gives a function from a key to its `output`.
Find = Callable[[Any], list[Any]]


def _marquet_find(source: Any, key: Any) -> list[Any]:
    return list(source.read(COLUMNS, f"{KEY} = ?", [key]).to_pydict()["output"])


def _open_marquet(url: str, storage: Mapping[str, str] | None) -> Find:
    return functools.partial(_marquet_find, marquet.open(url, storage=storage))


def _open_table(uri: str, s3: S3) -> Find:
    catalog = marquet.iceberg.Catalog(uri, storage=s3.storage)
    return functools.partial(_marquet_find, catalog.load_table("db.events"))


def _lance_options(s3: S3 | None) -> dict[str, str] | None:
    return {**s3.storage, "allow_http": "true"} if s3 else None


def _open_lance(url: str, s3: S3 | None) -> Find:
    data = lance.dataset(url, storage_options=_lance_options(s3))
    return lambda key: data.to_table(COLUMNS, f"{KEY} = {key!r}")["output"].to_pylist()


def _open_duckdb(url: str, s3: S3 | None) -> Find:
    # Over a network, it has as many requests under way as it has threads.
    runner = Runner(64 if s3 else usable_cores(), s3)
    files = runner.open(url + "*.parquet", {}, True)
    query = f"SELECT {', '.join(COLUMNS)} FROM {files} WHERE {KEY} = ?"
    return lambda key: [row[1] for row in runner.db.execute(query, [key]).fetchall()]


def _slatedb_store(s3: S3) -> Any:
    os.environ.update(s3.env, AWS_ALLOW_HTTP="true")
    return slatedb.ObjectStore.resolve(f"s3://{s3.bucket}")


def _open_slatedb(path: str, s3: S3) -> Find:
    loop = asyncio.new_event_loop()
    builder = slatedb.DbReaderBuilder(path, _slatedb_store(s3))
    builder.with_reader_mode(slatedb.ReaderMode.FOLLOW_LATEST())
    reader = loop.run_until_complete(builder.build())
    return lambda key: [loop.run_until_complete(reader.get(key.encode())).decode()]


async def _write_slatedb(path: str, s3: S3, batches: Iterator[pa.RecordBatch]) -> None:
    db = await slatedb.DbBuilder(path, _slatedb_store(s3)).build()
    for batch in batches:
        writes = slatedb.WriteBatch()
        for key, output in zip(*(batch[name].to_pylist() for name in COLUMNS), strict=True):
            writes.put(key.encode(), output.encode())
        await db.write(writes)
    await db.flush_with_options(slatedb.FlushOptions(flush_type=slatedb.FlushType.MEM_TABLE))
    await db.shutdown()


def _index_lance(url: str, s3: S3 | None) -> int:
    data = lance.dataset(url, storage_options=_lance_options(s3))
    data.create_scalar_index(KEY, "BTREE")
    return int(sum(index.total_size_bytes for index in data.describe_indices()))


def _index_marquet(url: str, s3: S3 | None) -> int:
    return marquet.index(url, KEY, storage=s3.storage if s3 else None).bytes


def _build(build: Callable[[str, S3 | None], int], url: str, s3: S3 | None) -> tuple[int, Cost]:
    return measure(lambda: build(url, s3))


def _report_builds(
    report: Report, case: str, rows: int, urls: Mapping[str, str], s3: S3 | None
) -> None:
    """Each in a new process, so that its memory is its own."""
    for name, url in urls.items():
        build = _index_marquet if name == "marquet" else _index_lance
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            index_bytes, cost = pool.apply(_build, (build, url, s3))
        cells = {
            "s": f"{cost.seconds:.1f}",
            "memory": size(cost.peak_bytes),
            "bytes a row": f"{index_bytes / rows:.1f}",
        }
        report.add("Building", {"data": case, "engine": name, **cells})


def _report_lookups(
    report: Report,
    case: str,
    engines: Mapping[str, Callable[[], Find]],
    rows: list[dict[str, Any]],
    link: Link | None,
) -> None:
    """Engines take turns. Each turn is a new handle and a lookup, and then three more lookups."""
    seen: dict[tuple[str, str], list[tuple[float, ...]]] = {}
    for turn in range(len(rows) // 4):
        for name, open_engine in engines.items():
            find = None
            for row in rows[4 * turn : 4 * turn + 4]:
                if link:
                    link.traffic()
                start, state = time.perf_counter(), "next" if find else "cold"
                find = find or open_engine()
                found = find(row[KEY])
                cost: tuple[float, ...] = (time.perf_counter() - start,)
                check_agreement(case, [row["output"]], {name: found})
                if link:
                    sent = link.traffic()
                    cost += (sent.rounds, sent.requests, sent.bytes)
                seen.setdefault((name, state), []).append(cost)
    for name in engines:
        cells = {}
        for state in "cold", "next":
            seconds, *traffic = map(statistics.median, zip(*seen[name, state], strict=True))
            cells[state] = f"{milliseconds(seconds)} ms"
            if traffic:
                cells[state] += (
                    f", {traffic[0]:.0f} rounds, {traffic[1]:,.0f} requests, {size(traffic[2])}"
                )
        report.add("Lookups", {"data": case, "engine": name, **cells})


def _upload(
    minio: Minio, folder: str, files: int, samples: int
) -> tuple[list[str], list[dict[str, Any]]]:
    """Writes pyarrow's default files, and returns their URLs and some of their rows."""

    def put(number: int, rows: pa.RecordBatch) -> str:
        sink = io.BytesIO()
        pq.write_table(pa.table(rows), sink)
        return minio.put(f"{folder}/{number:05}.parquet", sink.getvalue())

    draw, rows = random.Random(files), []
    urls: list[str] = []
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for batch in workloads.event_batches(files * FILE_ROWS):
            parts = [batch.slice(first, FILE_ROWS) for first in range(0, len(batch), FILE_ROWS)]
            urls += pool.map(put, range(len(urls), len(urls) + len(parts)), parts)
            rows += batch.select(COLUMNS).take(draw.sample(range(len(batch)), samples)).to_pylist()
    return urls, draw.sample(rows, samples)


def over_link(report: Report, files: int, turns: int) -> None:
    case, rows = f"{files:,} files", files * FILE_ROWS
    with (
        start_minio() as minio,
        start_link(minio.s3, **LINK) as link,
        tempfile.TemporaryDirectory() as local,
    ):
        paths, samples = _upload(minio, "logs", files, 4 * turns)
        urls = {"marquet": minio.url("logs/")}
        for name, file_rows in (f"Lance, {case}", FILE_ROWS), ("Lance, large files", 1 << 20):
            urls[name] = minio.url(f"lance-{file_rows}")
            lance.write_dataset(
                workloads.event_batches(rows), urls[name], workloads.EVENTS_SCHEMA,
                max_rows_per_file=file_rows, storage_options=_lance_options(minio.s3),
            )  # fmt: skip
        _report_builds(report, case, rows, urls, link.s3)

        uri = f"sqlite:///{local}/catalog.db"
        catalog = marquet.iceberg.Catalog(uri, warehouse=minio.url("lake"), storage=minio.storage)
        table = catalog.create_table("db.events", workloads.EVENTS_SCHEMA)
        table.add_files(paths)
        table.index(KEY)

        engines: dict[str, Callable[[], Find]] = {
            "marquet, folder": functools.partial(_open_marquet, urls.pop("marquet"), link.storage),
            "marquet, Iceberg table": functools.partial(_open_table, uri, link.s3),
            **{name: functools.partial(_open_lance, url, link.s3) for name, url in urls.items()},
        }
        if files <= 1000:
            asyncio.run(_write_slatedb("slate", minio.s3, workloads.event_batches(rows)))
            engines["SlateDB"] = functools.partial(_open_slatedb, "slate", link.s3)
        _report_lookups(report, case, engines, samples, link)

        marquet.drop_index(minio.url("logs/"), storage=minio.storage)
        slow = {"marquet, no index": engines["marquet, folder"]} if files <= 1000 else {}
        slow["DuckDB"] = functools.partial(_open_duckdb, minio.url("logs/"), link.s3)
        _report_lookups(report, case, slow, samples[:4], link)


def on_disk(report: Report, rows: int, turns: int) -> None:
    """Random 64-bit keys, each with a number, in files of a million rows."""
    case, file_rows = f"{rows:,} keys on disk", min(rows, 1_000_000)
    schema = pa.schema({KEY: pa.int64(), "output": pa.int64()})

    def batch_of(number: int) -> pa.RecordBatch:
        keys = np.random.default_rng(number).integers(0, 2**63, file_rows)
        return pa.record_batch([keys, np.arange(file_rows) + number * file_rows], schema=schema)

    numbers, draw = range(rows // file_rows), random.Random(0)
    samples = [
        batch_of(draw.choice(numbers)).slice(draw.randrange(file_rows), 1).to_pylist()[0]
        for _ in range(4 * turns)
    ]
    with tempfile.TemporaryDirectory() as folder:
        urls = {"marquet": f"{folder}/logs/", "Lance": f"{folder}/lance"}
        Path(urls["marquet"]).mkdir()
        for number in numbers:
            pq.write_table(pa.table(batch_of(number)), f"{urls['marquet']}{number:03}.parquet")
        lance.write_dataset(map(batch_of, numbers), urls["Lance"], schema)
        os.sync()
        _report_builds(report, case, rows, urls, None)
        engines: dict[str, Callable[[], Find]] = {
            "marquet, folder": functools.partial(_open_marquet, urls["marquet"], None),
            "Lance": functools.partial(_open_lance, urls["Lance"], None),
        }
        _report_lookups(report, case, engines, samples, None)
        _report_lookups(
            report,
            case,
            {"DuckDB": functools.partial(_open_duckdb, urls["marquet"], None)},
            samples[:4],
            None,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--keys", type=int, nargs="*", default=[100_000_000])
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    isolate_environment()
    report = Report()
    for files in arguments.files:
        over_link(report, files, arguments.turns)
    for rows in arguments.keys:
        on_disk(report, rows, arguments.turns)
    print(report.markdown())


if __name__ == "__main__":
    main()
