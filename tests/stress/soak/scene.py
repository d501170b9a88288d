"""Where things are in one run. Every process has the same `Scene`."""

import dataclasses
import time

import servers

from . import rows

# Files that never change, by their name in each store, and the batch that each holds.
FIXED = {
    "fixed/by-marquet.parquet": rows.batch_number(0, rows.Size.PARTS),
    "fixed/by-pyarrow.parquet": rows.batch_number(1, rows.Size.PARTS),
}

# A Delta Lake table that never changes, and its batch.
DELTA, DELTA_BATCH = "delta", rows.batch_number(3, rows.Size.FILE)

# A file that every process replaces, and reads.
REPLACED = "replaced/file.parquet"

# The catalog with no server, in each store.
WAREHOUSE = "warehouse"

# Less than the files, so that the shared cache keeps writing over itself.
CACHE_DISK_BYTES = 3 << 20
STORES = ("local", "s3")

# Tables are given up at this age. The work then stays the same, so whatever grows is a leak.
_TABLE_SECONDS = 30


@dataclasses.dataclass(frozen=True)
class Scene:
    seed: int
    started: float
    disk: str  # The folder that fills up.
    link_port: int

    @property
    def s3(self):
        return servers.S3(self.link_port)

    @property
    def storage(self):
        return {**self.s3.storage, "stall_timeout": 2, "connections": 8, "part_bytes": "5MiB"}

    @property
    def catalog(self):
        return f"sqlite:///{self.disk}/catalog.db"

    @property
    def cache_directory(self):
        return f"{self.disk}/cache"

    @property
    def elapsed(self):
        return time.monotonic() - self.started

    def location(self, store, name):
        return self.s3.url(name) if store == "s3" else f"{self.disk}/{name}"

    def table_name(self, store, second):
        return f"db.{store}_{int(second // _TABLE_SECONDS)}"
