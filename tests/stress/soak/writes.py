"""The operations that write. Each takes a `Client`, a `random.Random` and a store."""

import contextlib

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


def _append(client, store, second, batch, **options):
    name = client.scene.table_name(store, second)
    table, committed = client.table(store, name)
    with client.journal(store=store, table=name, batch=batch):
        table.append(rows.rows_of(rows.ids_of(batch)), **options)
    committed.add(batch)


def append(client, draw, store):
    _append(client, store, client.scene.elapsed, client.new_batch(Size.COMMIT))


def append_once(client, draw, store):
    """A job that any process may run, again after a failure or at the same time as another."""
    job = int(client.scene.elapsed // _JOB_SECONDS)
    batch = rows.batch_number(job, Size.COMMIT)
    _append(client, store, job * _JOB_SECONDS, batch, idempotency_key=f"job {job}")


def compact(client, draw, store):
    table, _ = client.table(store, client.scene.table_name(store, client.scene.elapsed))
    with contextlib.suppress(marquet.ConflictError):
        table.compact()


def _change(client, draw, store, value):
    table, keys = client.keyed_table(store), keyed_writes.draw_keys(draw)
    with client.journal(store=store, table=table.name, keys=keys, batch=value):
        keyed_writes.change(table, keys, value)


def upsert(client, draw, store):
    _change(client, draw, store, client.new_batch(Size.COMMIT))


def delete(client, draw, store):
    _change(client, draw, store, keyed_writes.DELETED)


def maintain(client, draw, store):
    client.keyed_table(store).maintain(keep_history=draw.choice([0, 1]))


WRITES = [write_file, write_sorted, write_large, replace_file, append, append_once, compact]
WRITES += [upsert, delete, maintain]
