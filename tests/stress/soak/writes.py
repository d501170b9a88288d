"""The operations that write. Each takes a `Client`, a `random.Random` and a store."""

import contextlib
import os
import threading

import marquet

from iceberg import keyed_writes

from . import rows
from .rows import Size
from .scene import REPLACED

_JOB_SECONDS = 3


def _write(client, store, name, batch, **options):
    data = rows.rows_of(rows.ids_of(batch))
    with client.journal(store=store, file=name, batch=batch):
        place = client.scene.location(store, name)
        marquet.write(data, place, storage=client.storage, **options)


def _write_new(client, store, size, **options):
    batch = client.new_batch(size)
    _write(client, store, f"written/{batch}.parquet", batch, overwrite=False, **options)


def write_file(client, draw, store):
    _write_new(client, store, Size.FILE, keys=["tag"], compression=draw.choice(["zstd", "snappy"]))


def write_sorted(client, draw, store):
    _write_new(client, store, Size.SPILLED, sort_by=["tag"], memory_bytes="1MiB")


def write_large(client, draw, store):
    _write_new(client, store, Size.PARTS, row_group_bytes="1MiB")


def replace_file(client, draw, store):
    _write(client, store, REPLACED, client.new_batch(Size.FILE), page_rows=500)


def replace_folder(client, draw, store):
    """A folder has no commit, so each thread has its own, and judges it after a write that ends."""
    folder = client.scene.location(store, f"folders/{os.getpid()}-{threading.get_native_id()}/")
    ids, storage = rows.ids_of(client.new_batch(Size.COMMIT)), client.storage
    data = rows.rows_of(ids)
    marquet.write(data, folder, partition_by=["shard"], existing="replace", storage=storage)
    found = marquet.read(folder, columns=rows.SCHEMA.names, storage=storage).to_arrow()
    rows.check(found.sort_by("id"), ids)


def index_folder(client, draw, store):
    folder = client.scene.location(store, "fixed/")
    with contextlib.suppress(marquet.ChangedError):  # Another process may drop it meanwhile.
        if draw.random() < 0.2:
            marquet.drop_index(folder, storage=client.storage)
        marquet.index(folder, keys=[draw.choice(["id", "tag"])], storage=client.storage)


@contextlib.contextmanager
def _appending(client, store, second, batch):
    name = client.scene.table_name(store, second)
    table, committed = client.table(store, name)
    with client.journal(store=store, table=name, batch=batch):
        yield table, rows.rows_of(rows.ids_of(batch))
    committed.add(batch)


def append(client, draw, store):
    batch = client.new_batch(Size.COMMIT)
    with _appending(client, store, client.scene.elapsed, batch) as (table, data):
        table.append(data)


def stream(client, draw, store):
    batch = client.new_batch(Size.COMMIT)
    with (
        _appending(client, store, client.scene.elapsed, batch) as (table, data),
        table.appender(max_delay=0.05) as out,
    ):
        out.wait(out.write(data))


def append_once(client, draw, store):
    """A job that any process may run, again after a failure or at the same time as another."""
    job = int(client.scene.elapsed // _JOB_SECONDS)
    batch = rows.batch_number(job, Size.COMMIT)
    with _appending(client, store, job * _JOB_SECONDS, batch) as (table, data):
        table.append(data, idempotency_key=f"job {job}")


def compact(client, draw, store):
    table, _ = client.table(store, client.scene.table_name(store, client.scene.elapsed))
    with contextlib.suppress(marquet.ConflictError):
        table.compact()


def index_tables(client, draw, store):
    table, _ = client.table(store, client.scene.table_name(store, client.scene.elapsed))
    table.index(keys=["tag"])
    client.keyed_table(store).index(keys=["key"])


def _change(client, draw, store, value, change=keyed_writes.change):
    table, keys = client.keyed_table(store), keyed_writes.draw_keys(draw)
    with client.journal(store=store, table=table.name, keys=keys, batch=value):
        change(table, keys, value)


def upsert(client, draw, store):
    _change(client, draw, store, client.new_batch(Size.COMMIT))


def delete(client, draw, store):
    _change(client, draw, store, keyed_writes.DELETED)


def overwrite(client, draw, store):
    def change(table, keys, value):
        table.overwrite(keyed_writes.rows_of(keys, value), where="key IN (?)", params=[keys])

    _change(client, draw, store, client.new_batch(Size.COMMIT), change)


def alter(client, draw, store):
    table, name = client.keyed_table(store), f"passing_{client.new_batch(Size.COMMIT)}"
    table.alter(add={name: "string"})
    table.alter(drop=[name])


def maintain(client, draw, store):
    client.keyed_table(store).maintain(keep_history=draw.choice([0, 1]))


WRITES = [
    write_file, write_sorted, write_large, replace_file, replace_folder, index_folder, append,
    stream, append_once, compact, index_tables, upsert, delete, overwrite, alter, maintain,
]  # fmt: skip
