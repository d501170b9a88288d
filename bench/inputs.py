"""The files that benchmarks read. Each is made on first use, and kept under build/."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import workloads
from programs import BUILD
from servers import MissingProgramError, find_program

SMALL_GROUP_ROWS = 125_000


class UnavailableError(Exception):
    """An input cannot be had here, so the benchmarks that need it are skipped."""


class Inputs:
    def __init__(self, scale: float) -> None:
        self.scale = scale
        self._folder = BUILD.parent / "bench-data" / f"scale-{scale:g}"
        self._folder.mkdir(parents=True, exist_ok=True)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def flights(self) -> Path:
        """As Polars wrote it, at scale 1."""
        path = Path(os.environ.get("MARQUET_TEST_DATA", "")) / "flights-3m.parquet"
        if not path.exists():
            raise UnavailableError("set MARQUET_TEST_DATA to a folder with flights-3m.parquet")
        if self.scale == 1:
            return path

        def resized() -> pa.Table:
            table = pq.read_table(path)
            return pa.concat_tables([table] * int(self.scale + 1)).slice(0, self.scaled(len(table)))

        return self._by_pyarrow("flights", resized, compression="zstd")

    def flights_snappy(self) -> Path:
        source = self.flights()
        return self._by_pyarrow("flights-snappy", lambda: pq.read_table(source))

    def flights_csv(self) -> Path:
        source = self.flights()
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        return self._made(
            "flights.csv", lambda path: pyarrow.csv.write_csv(pq.read_table(source), path, plain)
        )

    def some_events(self) -> Path:
        rows = self.scaled(500_000)
        return self._by_pyarrow("some-events", lambda: workloads.events(rows), compression="zstd")

    def events(self) -> Path:
        """With pyarrow's defaults, zstd and a page index."""
        rows = self.scaled(workloads.EVENTS_ROWS)
        return self._by_pyarrow(
            "events", lambda: workloads.events(rows), compression="zstd", write_page_index=True
        )

    def events_for_peers(self) -> Path:
        """Laid out for lookups, as well as pyarrow can."""
        return self._by_pyarrow(
            "events-for-peers",
            lambda: pq.read_table(self.events()),
            compression="zstd",
            row_group_size=50_000,
            data_page_size=64 << 10,
            write_page_index=True,
            bloom_filter_options={"request_id": {"ndv": 50_000, "fpp": 0.01}},
        )

    def events_for_marquet(self) -> Path:
        """Laid out for lookups by marquet. Written again whenever marquet has been rebuilt."""
        import marquet

        def write(path: Path) -> None:
            rows = marquet.read(self.events())
            with marquet.Writer(path, workloads.EVENTS_SCHEMA, keys=["id", "request_id"]) as writer:
                writer.write(rows)

        kept = self._folder / "events-for-marquet.parquet"
        if kept.exists() and kept.stat().st_mtime < (BUILD / "libmarquet_core.a").stat().st_mtime:
            kept.unlink()
        return self._made(kept.name, write)

    def indexed_events(self) -> Path:
        """About 100 files that marquet laid out, with a key index of `request_id`."""
        import marquet

        folder = self._folder / "indexed-events"
        if not folder.exists():
            marquet.write(marquet.read(self.events()), folder, file_bytes="2MB", keys="request_id")
        marquet.index(folder, keys="request_id")
        return folder

    def events_for_sqlite(self) -> Path:
        """The table `events`, with `id` as its primary key and an index of `request_id`."""

        def write(path: Path) -> None:
            columns = ["id", "request_id", "output"]
            with contextlib.closing(sqlite3.connect(path)) as database, database:
                database.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, request_id, output)")
                for batch in pq.ParquetFile(self.events()).iter_batches(columns=columns):
                    rows = zip(*batch.to_pydict().values(), strict=True)
                    database.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
                database.execute("CREATE INDEX by_request ON events (request_id)")

        return self._made("events.sqlite", write)

    def regrouped(self, path: Path) -> Path:
        """The same rows and codec, in row groups of an ordinary size."""
        codec = pq.read_metadata(path).row_group(0).column(0).compression
        return self._by_pyarrow(
            f"{path.stem}-regrouped",
            lambda: pq.read_table(path),
            compression=codec,
            row_group_size=SMALL_GROUP_ROWS,
        )

    def nested(self) -> Path:
        rows = self.scaled(workloads.NESTED_ROWS)
        return self._by_pyarrow("nested", lambda: workloads.nested(rows))

    def wide(self) -> Path:
        columns = self.scaled(workloads.WIDE_COLUMNS)
        rows = workloads.WIDE_ROWS // workloads.WIDE_ROW_GROUPS
        return self._by_pyarrow(
            "wide", lambda: workloads.wide(columns=columns), row_group_size=rows
        )

    def lineitem(self) -> Path:
        return self._by_pyarrow("lineitem", self._generate_lineitem)

    def tiny(self) -> Path:
        return self._by_pyarrow("tiny", lambda: pa.table({"id": [1], "text": ["one"]}))

    def _generate_lineitem(self) -> pa.Table:
        try:
            command = [find_program("tpchgen-cli"), "parquet", "--tables=lineitem", "--quiet"]
        except MissingProgramError:
            raise UnavailableError("install the tpchgen-cli package") from None
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            subprocess.run([*command, "-s", str(self.scale), "-o", folder], check=True)
            table = pq.read_table(Path(folder, "lineitem.parquet"))
        # The generator asks for string views, which pyarrow cannot filter.
        types = [pa.string() if t == pa.string_view() else t for t in table.schema.types]
        return table.cast(pa.schema(zip(table.column_names, types, strict=True)))

    def _by_pyarrow(self, name: str, table: Callable[[], pa.Table], **options: Any) -> Path:
        return self._made(f"{name}.parquet", lambda path: pq.write_table(table(), path, **options))

    def _made(self, name: str, make: Callable[[Path], None]) -> Path:
        path = self._folder / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as unfinished:
                make(Path(unfinished, name))
                Path(unfinished, name).rename(path)
        return path
