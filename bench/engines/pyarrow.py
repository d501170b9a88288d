from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet as pq
from servers import S3

from engines import Engine, Query, Settings, level_of


class Runner(Engine):
    read_settings: ClassVar[Mapping[str, Settings]] = {"": {}, "mmap": {"use_mmap": True}}

    def __init__(self, cores: int, s3: S3 | None) -> None:
        super().__init__(cores, s3)
        pa.set_cpu_count(cores)
        self._remote = s3 and pyarrow.fs.S3FileSystem(
            endpoint_override=s3.endpoint,
            region=s3.region,
            access_key=s3.access_key_id,
            secret_key=s3.secret_access_key,
        )

    def open(self, location: str, settings: Settings, cached: bool) -> Any:
        options = ds.ParquetFragmentScanOptions(pre_buffer=self.s3 is not None)
        files = self._remote or pyarrow.fs.LocalFileSystem(**settings)
        parquet = ds.ParquetFileFormat(default_fragment_scan_options=options)
        fragment = parquet.make_fragment(location.removeprefix("s3://"), files)
        fragment.ensure_complete_metadata()
        return fragment

    def query(self, handle: Any, query: Query) -> Any:
        columns = list(query.columns) or None
        return handle.to_table(columns=columns, filter=query.expression(ds.field))

    def read(self, location: str, settings: Settings, query: Query) -> Any:
        if self.s3 or query.conditions:
            return super().read(location, settings, query)
        file = pq.ParquetFile(location, memory_map=bool(settings))
        return file.read(list(query.columns) or None)

    def load(self, path: Path) -> Any:
        return pq.read_table(path)

    def write(self, rows: Any, path: Path, codec: str) -> None:
        pq.write_table(rows, path, compression=codec, compression_level=level_of(codec))

    def convert(self, csv: Path, path: Path) -> None:
        self.write(pyarrow.csv.read_csv(csv), path, "zstd")
