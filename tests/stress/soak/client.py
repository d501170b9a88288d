"""What one process keeps between operations, and the journal in which it tells of them."""

import contextlib
import itertools
import json
import os
import time

import marquet

from iceberg import keyed_writes

from . import rows
from .scene import CACHE_DISK_BYTES, FIXED, REPLACED, STORES, WAREHOUSE

# What the faults of a run may cause. Any other error, such as `CorruptError`, is wrong.
EXCUSED = (marquet.StorageError, marquet.DeadlineError, marquet.ConflictError)


class Client:
    def __init__(self, scene, number):
        self.scene = scene
        # Every other process gives up early, so that the link's faults also reach past the retries.
        self.storage = scene.storage | ({} if number % 2 else {"max_tries": 2})
        # Less than the files, so that it evicts.
        self.cache = marquet.Cache(4 << 20, scene.cache_directory, CACHE_DISK_BYTES)
        self.catalog = marquet.iceberg.Catalog(scene.catalog, storage=self.storage)
        self._serials = itertools.count(number << 24)
        self._entries = itertools.count()
        self._files = {}
        self._tables = {}
        self._warehouses = {
            store: marquet.iceberg.Catalog(scene.location(store, WAREHOUSE), storage=self.storage)
            for store in STORES
        }

    def new_batch(self, size):
        return rows.batch_number(next(self._serials), size)

    def fixed_file(self, draw, store, cached=False):
        """A handle that is kept for the life of the process, and its ids."""
        name = draw.choice(list(FIXED))
        key = (store, name, cached)
        if key not in self._files:
            self._files[key] = marquet.open(
                self.scene.location(store, name),
                storage=self.storage,
                cache=self.cache if cached else None,
            )
        return self._files[key], rows.ids_of(FIXED[name])

    def followed_file(self, store):
        """A handle of the file that is replaced, kept for the life of the process."""
        if store not in self._files:
            place = self.scene.location(store, REPLACED)
            self._files[store] = marquet.open(
                place, storage=self.storage, cache=self.cache, revalidate=2, tail_bytes=4096
            )
        return self._files[store]

    def table(self, store, name):
        """A handle that threads share, and the set of batches that it has acknowledged."""
        kept = self._tables.get(store)
        if kept is None or kept[0] != name:
            kept = self._tables[store] = (name, self._load_or_create(store, name), set())
        return kept[1:]

    def keyed_table(self, store):
        """The table that is upserted into at this time, in a catalog with no server."""
        name = self.scene.table_name(store, self.scene.elapsed)
        return keyed_writes.create(self._warehouses[store], name, merges=name[-1] in "02468")

    def _load_or_create(self, store, name):
        with contextlib.suppress(marquet.AlreadyExistsError):
            if name not in self.catalog.list_tables("db"):
                place = self.scene.location(store, f"tables/{name}")
                return self.catalog.create_table(
                    name, rows.SCHEMA, partition_by="bucket(2, id)", keys=["id"], location=place
                )
        return self.catalog.load_table(name, cache=self.cache)

    def note(self, happening):
        with self.journal(operation=happening):
            pass

    @contextlib.contextmanager
    def journal(self, **facts):
        """Tells the `Ledger` that something begins, and then how it ended."""
        entry = next(self._entries)
        tell(entry=entry, began=time.monotonic(), **facts)
        try:
            yield
        except EXCUSED as error:
            tell(entry=entry, ended=time.monotonic(), error=str(error))
            raise
        tell(entry=entry, ended=time.monotonic(), error=None)


def tell(**event):
    """One write to a pipe, which neither another thread nor SIGKILL can tear."""
    os.write(1, json.dumps(event).encode() + b"\n")
