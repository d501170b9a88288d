from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from engines import ZSTD_LEVEL, Engine, Query, Settings, level_of


class Runner(Engine):
    read_settings: ClassVar[Mapping[str, Settings]] = {
        "": {"engine": "streaming"},
        "in-memory": {"engine": "in-memory"},
    }

    def open(self, location: str, settings: Settings, cached: bool) -> Any:
        storage = None
        if self.s3:
            storage = {name.lower(): value for name, value in self.s3.env.items()}
            storage["aws_allow_http"] = "true"
        frame = pl.scan_parquet(
            location, glob=False, storage_options=storage, credential_provider=None
        )
        return frame, settings

    def query(self, handle: Any, query: Query) -> Any:
        frame, settings = handle
        if query.conditions:
            frame = frame.filter(query.expression(pl.col))
        return (frame.select(query.columns) if query.columns else frame).collect(**settings)

    def load(self, path: Path) -> Any:
        return pl.read_parquet(path)

    def write(self, rows: Any, path: Path, codec: str) -> None:
        rows.write_parquet(path, compression=codec, compression_level=level_of(codec))

    def convert(self, csv: Path, path: Path) -> None:
        rows = pl.scan_csv(csv, try_parse_dates=True)
        rows.sink_parquet(path, compression="zstd", compression_level=ZSTD_LEVEL)
