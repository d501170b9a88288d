"""The reads of logs over the link, beside DuckDB, Polars and DataFusion.

Cold is a new handle, and kept the same handle with another value. The peers read the table's data
files as a folder, which spares them its metadata. Each one's best setting counts.
"""

from __future__ import annotations

import concurrent.futures
import dataclasses
import functools
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import marquet
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import workloads
from engines import datafusion, duckdb
from link import Link
from over_link import cost_of, median_cost, run_suite
from report import Report, check_agreement
from servers import S3, Minio

FILES, FILE_ROWS = 300, 3000
COLUMNS = ["id", "output"]


@dataclasses.dataclass(frozen=True)
class Read:
    """One question, in the words of each engine. `{}` stands for its value."""

    where: str | None = None
    polars: Callable[[Any], pl.Expr] | None = None
    sql_where: str | None = None
    newest: int | None = None

    def sql(self, source: str, value: Any) -> str:
        if self.where is None:
            return f"SELECT count(*) AS id FROM {source}"
        order = f" ORDER BY ts DESC LIMIT {self.newest}" if self.newest else ""
        where = (self.sql_where or self.where).format(repr(value))
        return f"SELECT {', '.join(COLUMNS)} FROM {source} WHERE {where}{order}"


# Opening gives a function from a read and its value to the `id` of each row.
Ask = Callable[[Read, Any], list[int]]


def _ask_marquet(source: Any, read: Read, value: Any) -> list[int]:
    if read.where is None:
        return [source.num_rows]
    order = {"order_by": "ts desc", "limit": read.newest} if read.newest else {}
    return list(source.read(COLUMNS, read.where.format("?"), [value], **order).to_pydict()["id"])


def _open_duckdb(folder: str, s3: S3) -> Ask:
    db = duckdb.Runner(64, s3).db  # It has as many requests under way as it has threads.
    files = f"read_parquet('{folder}*.parquet')"
    return lambda read, value: [row[0] for row in db.execute(read.sql(files, value)).fetchall()]


def _open_datafusion(folder: str, s3: S3, setting: str) -> Ask:
    runner = datafusion.Runner(64, s3)
    context = runner.open(folder, runner.read_settings[setting], True)
    return lambda read, value: context.sql(read.sql('"file"', value)).to_pydict().get("id", [])


def _open_polars(folder: str, s3: S3, engine: Any) -> Ask:
    storage = {name.lower(): value for name, value in s3.env.items()} | {"aws_allow_http": "true"}
    files = pl.scan_parquet(folder + "*.parquet", storage_options=storage, credential_provider=None)

    def ask(read: Read, value: Any) -> list[int]:
        if read.polars is None:
            return [files.select(pl.len()).collect(engine=engine).item()]
        rows = files.filter(read.polars(value))
        rows = rows.sort("ts", descending=True).head(read.newest) if read.newest else rows
        return rows.select(COLUMNS).collect(engine=engine)["id"].to_list()

    return ask


def _peers(folder: str, s3: S3) -> dict[str, list[Callable[[], Ask]]]:
    return {
        "DuckDB": [functools.partial(_open_duckdb, folder, s3)],
        "Polars": [
            functools.partial(_open_polars, folder, s3, engine)
            for engine in ("streaming", "in-memory")
        ],
        "DataFusion": [
            functools.partial(_open_datafusion, folder, s3, setting)
            for setting in datafusion.Runner.read_settings
        ],
    }


def _turns(
    link: Link, open_engine: Callable[[], Ask], read: Read, answers: Mapping[Any, list[int]]
) -> dict[str, tuple[float, str]]:
    """Every other value gets a new handle."""
    costs: dict[str, list[tuple[float, ...]]] = {"cold": [], "kept": []}
    handles: list[Ask] = []

    def ask(state: str, value: Any) -> None:
        if state == "cold":
            handles[:] = [open_engine()]
        found = handles[0](read, value)
        check_agreement(
            str(value), answers[value], {state: found if read.newest else sorted(found)}
        )

    for turn, value in enumerate(answers):
        state = "kept" if turn % 2 else "cold"
        costs[state].append(cost_of(link, functools.partial(ask, state, value)))
    return {state: median_cost(own) for state, own in costs.items()}


def _compare(
    report: Report,
    link: Link,
    case: str,
    ours: Callable[[], Any],
    folder: str,
    read: Read,
    answers: Mapping[Any, list[int]],
) -> None:
    engines: dict[str, list[Callable[[], Ask]]] = {
        "marquet": [lambda: functools.partial(_ask_marquet, ours())],
        **_peers(folder, link.s3),
    }
    results = {
        name: [_turns(link, setting, read, answers) for setting in settings]
        for name, settings in engines.items()
    }
    for state in "cold", "kept":
        cells = {name: min(own[state] for own in each)[1] for name, each in results.items()}
        report.add("Reads of logs", {"read": f"{case}, {state}", **cells})


def _put_folder(minio: Minio, folder: str, rows: pa.Table) -> str:
    def put(first: int) -> None:
        sink = io.BytesIO()
        pq.write_table(rows.slice(first, FILE_ROWS), sink)
        minio.put(f"{folder}/{first:07}.parquet", sink.getvalue())

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(0, len(rows), FILE_ROWS)))
    return minio.s3.url(f"{folder}/")


def _with_tags(events: pa.Table) -> pa.Table:
    """Three tags a row, of which two are common, and one is shared by about five rows."""
    random, rows = np.random.default_rng(19), len(events)
    numbers = np.stack([random.integers(0, top, rows) for top in (5, 50, rows // 5)], axis=1)
    names = pc.binary_join_element_wise("tag", pa.array(numbers.ravel()).cast(pa.string()), "-")
    return events.append_column("tags", pa.ListArray.from_arrays(np.arange(rows + 1) * 3, names))


def run(report: Report, minio: Minio, link: Link, local: Path, turns: int) -> None:
    events = workloads.events(FILES * FILE_ROWS)
    samples = events.take(np.random.default_rng(0).choice(len(events), 2 * turns, replace=False))

    uri = f"sqlite:///{local}/catalog.db"
    catalog = marquet.iceberg.Catalog(uri, warehouse=minio.url("lake"), storage=minio.storage)
    table = catalog.create_table("db.events", events.schema)
    table.commit(
        [
            part
            for first in range(0, len(events), FILE_ROWS)
            for part in table.stage(events.slice(first, FILE_ROWS))
        ]
    )
    table.compact()
    compare = functools.partial(_compare, report, link)

    def load() -> Any:
        return marquet.iceberg.Catalog(uri, storage=link.storage).load_table("db.events")

    newest = Read("tenant = {}", lambda value: pl.col("tenant") == value, newest=50)
    answers = {
        tenant: events.filter(pc.field("tenant") == tenant)["id"].to_pylist()[:-51:-1]
        for tenant in (f"tenant-{7 * turn:03}" for turn in range(2 * turns))
    }
    data_files = f"{table.location}/data/"
    compare("a tenant's newest 50 in a table", load, data_files, newest, answers)
    compare(
        "a table's number of rows",
        load,
        data_files,
        Read(),
        {turn: [len(events)] for turn in range(2 * turns)},
    )

    folder = _put_folder(minio, "logs", events)
    open_folder = functools.partial(marquet.open, folder, storage=link.storage)
    by_key = Read("request_id = {}", lambda value: pl.col("request_id") == value)
    compare(
        "a random key in a folder",
        open_folder,
        folder,
        by_key,
        {row["request_id"]: [row["id"]] for row in samples.to_pylist()},
    )
    refresh = open_folder().refresh
    listing = functools.partial(
        duckdb.Runner(64, link.s3).db.execute, f"FROM glob('{folder}*.parquet')"
    )
    cells = {
        name: median_cost([cost_of(link, work) for _ in range(turns)])[1]
        for name, work in {"marquet": refresh, "DuckDB": listing}.items()
    }
    report.add(
        "Reads of logs",
        {"read": "refresh of that folder, or its listing", **cells, "Polars": "", "DataFusion": ""},
    )

    tagged = _with_tags(events)
    folder = _put_folder(minio, "tagged", tagged)
    by_tag = Read(
        "{} = ANY(tags)", lambda value: pl.col("tags").list.contains(value), "list_has(tags, {})"
    )
    rare = pc.list_element(tagged["tags"], 2)
    answers = {
        tag: tagged["id"].filter(pc.equal(rare, tag)).to_pylist()
        for tag in (f"tag-{1000 + turn}" for turn in range(2 * turns))
    }
    open_tagged = functools.partial(marquet.open, folder, storage=link.storage)
    compare("a rare tag in a folder", open_tagged, folder, by_tag, answers)
    marquet.index(folder, keys="tags", storage=minio.storage)
    indexed = _turns(link, lambda: functools.partial(_ask_marquet, open_tagged()), by_tag, answers)
    for state, (_, cell) in indexed.items():
        report.add(
            "Reads of logs",
            {
                "read": f"the same with a key index, {state}",
                "marquet": cell,
                "DuckDB": "",
                "Polars": "",
                "DataFusion": "",
            },
        )


if __name__ == "__main__":
    run_suite(__doc__, 5, run)
