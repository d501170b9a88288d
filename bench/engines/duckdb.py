from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, ClassVar

import duckdb
from servers import S3

from engines import Engine, Query, Settings, level_of


class Runner(Engine):
    read_settings: ClassVar[Mapping[str, Settings]] = {
        "": {"produce_arrow_string_view": "false"},
        "views": {"produce_arrow_string_view": "true"},
    }

    def __init__(self, cores: int, s3: S3 | None) -> None:
        super().__init__(cores, s3)
        self._connect()

    def forget(self) -> None:
        if self.s3:
            self._connect()

    def _connect(self) -> None:
        self.db = duckdb.connect(
            config={"threads": self.cores, "autoinstall_known_extensions": False}
        )
        self.db.execute("SET enable_progress_bar = false; SET arrow_output_version = '1.4'")
        if not self.s3:
            self.db.execute("SET enable_external_file_cache = false")
            return
        folder = resources.files("duckdb_extension_httpfs") / f"extensions/v{duckdb.__version__}"
        self.db.load_extension(str(folder / "httpfs.duckdb_extension"))
        self.db.execute(f"""
            CREATE SECRET (
                TYPE s3, KEY_ID '{self.s3.access_key_id}', SECRET '{self.s3.secret_access_key}',
                REGION '{self.s3.region}', ENDPOINT '127.0.0.1:{self.s3.port}',
                URL_STYLE 'path', USE_SSL false);
            SET enable_http_metadata_cache = true;
            SET parquet_metadata_cache = true""")

    def open(self, location: str, settings: Settings, cached: bool) -> Any:
        for name, value in settings.items():
            self.db.execute(f"SET {name} = '{value}'")
        return f"read_parquet('{location}')"

    def query(self, handle: Any, query: Query) -> Any:
        return self.db.execute(query.sql(handle)).to_arrow_table()

    def load(self, path: Path) -> Any:
        self.db.execute(f"CREATE OR REPLACE TABLE loaded AS FROM read_parquet('{path}')")
        return "loaded"

    def write(self, rows: Any, path: Path, codec: str) -> None:
        level = f", COMPRESSION_LEVEL {level_of(codec)}" if level_of(codec) else ""
        self.db.execute(f"COPY {rows} TO '{path}' (FORMAT parquet, COMPRESSION {codec}{level})")

    def convert(self, csv: Path, path: Path) -> None:
        self.write(f"(FROM read_csv('{csv}'))", path, "zstd")
