from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import datafusion
import pyarrow.parquet as pq
from datafusion.object_store import AmazonS3
from servers import S3

from engines import Engine, Query, Settings, level_of

_PARQUET = "datafusion.execution.parquet"


class Runner(Engine):
    read_settings: ClassVar[Mapping[str, Settings]] = {
        "": {},
        "pushdown": {f"{_PARQUET}.pushdown_filters": "true", f"{_PARQUET}.reorder_filters": "true"},
    }

    def __init__(self, cores: int, s3: S3 | None) -> None:
        super().__init__(cores, s3)
        self._store = s3 and AmazonS3(
            bucket_name=s3.bucket,
            region=s3.region,
            endpoint=s3.endpoint,
            access_key_id=s3.access_key_id,
            secret_access_key=s3.secret_access_key,
            allow_http=True,
        )

    def _context(self, settings: Settings) -> Any:
        config = {
            "datafusion.execution.target_partitions": str(self.cores),
            "datafusion.execution.batch_size": "65536",
            "datafusion.sql_parser.parse_float_as_decimal": "true",
        }
        return datafusion.SessionContext(datafusion.SessionConfig({**config, **settings}))

    def open(self, location: str, settings: Settings, cached: bool) -> Any:
        context = self._context(settings)
        if self._store:
            context.register_object_store("s3://", self._store)
        context.register_parquet("file", location)
        return context

    def query(self, handle: Any, query: Query) -> Any:
        return handle.sql(query.sql('"file"')).to_arrow_table()

    def load(self, path: Path) -> Any:
        return self._context({}).from_arrow(pq.read_table(path))

    def write(self, rows: Any, path: Path, codec: str) -> None:
        rows.write_parquet(path, compression=codec, compression_level=level_of(codec))

    def convert(self, csv: Path, path: Path) -> None:
        self.write(self._context({}).read_csv(csv), path, "zstd")
