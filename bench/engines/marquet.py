from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import marquet
import pyarrow as pa
import pyarrow.parquet as pq

from engines import Engine, Query, Settings


class Runner(Engine):
    read_settings: ClassVar[Mapping[str, Settings]] = {
        "": {"strings": "plain"},
        "views": {"strings": "view"},
    }

    def _storage(self) -> dict[str, Any] | None:
        return self.s3.storage if self.s3 else None

    def open(self, location: str, settings: Settings, cached: bool) -> Any:
        cache = marquet.Cache(memory_bytes=256 << 20) if cached else None
        return marquet.open(location, storage=self._storage(), cache=cache), settings

    def query(self, handle: Any, query: Query) -> Any:
        file, settings = handle
        return _table(file.read(**_options(query), **settings))

    def read(self, location: str, settings: Settings, query: Query) -> Any:
        scan = marquet.read(location, storage=self._storage(), **_options(query), **settings)
        return _table(scan)

    def load(self, path: Path) -> Any:
        return pq.read_table(path)

    def write(self, rows: Any, path: Path, codec: str) -> None:
        with marquet.Writer(path, rows.schema, compression=codec) as writer:
            writer.write(rows)

    def convert(self, csv: Path, path: Path) -> None:
        marquet.convert(csv, path)


def _table(scan: marquet.Scan) -> pa.Table:
    return pa.RecordBatchReader.from_stream(scan).read_all()


def _options(query: Query) -> dict[str, Any]:
    return {"columns": list(query.columns) or None, "where": query.where() or None}
