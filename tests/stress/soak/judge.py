"""Holds what is stored against the ledger, with pyarrow and PyIceberg, and not through the link."""

import collections
import time
from pathlib import Path

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from iceberg import keyed_writes

from . import rows
from .scene import REPLACED, STORES, WAREHOUSE


def _may_have_landed(write):
    doubt = "outcome is unknown" if write.table else "whether it was written is unknown"
    return write.outcome != "failed" or doubt in write.error


def _compare(place, stored, writes):
    lost = {write.batch for write in writes if write.outcome == "acknowledged"} - stored
    rows.expect(not lost, f"{place} has lost the batches {lost}")
    extra = stored - {write.batch for write in writes if _may_have_landed(write)}
    errors = [write.error for write in writes if write.batch in extra]
    rows.expect(not extra, f"{place} has the batches {extra}, of writes that failed: {errors}")


class Judge:
    def __init__(self, scene, minio, ledger):
        self._scene, self._minio, self._ledger = scene, minio, ledger
        self._judged = set()

    def _batches_of_file(self, store, name):
        try:
            data = self._minio.get(name) if store == "s3" else self._path(name).read_bytes()
        except (FileNotFoundError, self._minio.client.exceptions.NoSuchKey):
            return set()
        try:
            batches = rows.batches_in(pq.read_table(pa.BufferReader(data)))
        except (pa.ArrowException, OSError, rows.WrongError) as error:
            raise rows.WrongError(f"the {store} file {name} is not whole: {error}") from error
        rows.expect(len(batches) == 1, f"the {store} file {name} has the batches {batches}")
        return batches

    def _path(self, name):
        return Path(self._scene.disk, name)

    def retire_files(self, age):
        """Judges the new files of that many seconds ago, and removes them to make room."""
        for write in self._ledger.writes():
            if write.file in ("", REPLACED) or write.batch in self._judged:
                continue
            if time.monotonic() - write.began < age:
                continue
            stored = self._batches_of_file(write.store, write.file)
            _compare(f"the {write.store} file {write.file}", stored, [write])
            self._judged.add(write.batch)
            if write.store == "s3":
                self._minio.client.delete_object(Bucket=self._minio.bucket, Key=write.file)
            else:
                self._path(write.file).unlink(missing_ok=True)

    def judge_the_end(self):
        self.retire_files(age=0)
        self._check_for_strays()
        for store in STORES:
            writes = [w for w in self._ledger.writes() if (w.store, w.file) == (store, REPLACED)]
            last = max(writes, key=lambda write: write.began)  # Made alone, after the faults.
            _compare(f"the {store} file {REPLACED}", self._batches_of_file(store, REPLACED), [last])
        self._judge_tables()

    def _check_for_strays(self):
        listing = self._minio.client.list_objects_v2(Bucket=self._minio.bucket, Prefix="written/")
        strays = [entry["Key"] for entry in listing.get("Contents", [])]
        strays += self._path("written").iterdir()
        strays += self._path("").glob("marquet-*")
        rows.expect(not strays, f"no write accounts for {strays}")

    def _judge_keys(self, name, changes, settings):
        # A writer that was killed may have left the hint behind, so marquet finds the version.
        warehouse = self._scene.location(changes[0].store, WAREHOUSE)
        table = marquet.iceberg.Catalog(warehouse, storage=self._minio.storage).load_table(name)
        stored = StaticTable.from_metadata(table.metadata_location, settings).scan().to_arrow()
        writes = [
            keyed_writes.Write(w.keys, w.batch, w.began, w.ended, w.outcome == "acknowledged")
            for w in changes
            if _may_have_landed(w)
        ]
        faults = keyed_writes.faults_of(stored.to_pylist(), writes)
        rows.expect(not faults, f"in the table {name}, {'; '.join(faults)}")

    def _judge_tables(self):
        settings = {f"s3.{name.replace('_', '-')}": v for name, v in self._minio.storage.items()}
        catalog = SqlCatalog("default", uri=self._scene.catalog, **settings)
        writes = collections.defaultdict(list)
        for write in self._ledger.writes():
            if write.table:
                writes[write.table, bool(write.keys)].append(write)
        for (name, is_keyed), commits in writes.items():
            if is_keyed:
                self._judge_keys(name, commits, settings)
                continue
            try:
                stored = rows.batches_in(catalog.load_table(name).scan().to_arrow())
            except rows.WrongError as error:
                raise rows.WrongError(f"the table {name} has {error}") from error
            _compare(f"the table {name}", stored, commits)
