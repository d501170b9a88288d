"""The operations that read. Each takes a `Client`, a `random.Random` and a store."""

import asyncio
import contextlib
import json
import os
import subprocess
from pathlib import Path

import marquet
import numpy as np
import pyarrow as pa

from . import rows
from .client import EXCUSED
from .scene import DELTA, DELTA_BATCH, FIXED, REPLACED

_COMMAND = Path(__file__).resolve().parents[3] / "build/release/bin/marquet"


def _some(draw, ids, most=4):
    return sorted(int(ids[at]) for at in draw.sample(range(len(ids)), draw.randint(1, most)))


def _look_up(file, draw, ids, **options):
    wanted, key = _some(draw, ids), draw.choice(["id", "tag"])
    values = rows.rows_of(wanted)[key].to_pylist()
    return file.read(where=f"{key} in (?)", params=[values], **options), wanted


def lookup(client, draw, store, cached=False):
    file, ids = client.fixed_file(draw, store, cached)
    scan, wanted = _look_up(file, draw, ids)
    rows.check(scan.to_arrow(), wanted)


def cached_lookup(client, draw, store):
    lookup(client, draw, store, cached=True)


def take(client, draw, store):
    file, ids = client.fixed_file(draw, store, cached=draw.random() < 0.5)
    positions = draw.choices(range(len(ids)), k=5)
    rows.check(file.take(positions).to_arrow(), ids[positions])


def scan(client, draw, store):
    file, ids = client.fixed_file(draw, store, cached=draw.random() < 0.5)
    first, shard = int(draw.choice(ids)), draw.randrange(6)
    found = file.read(where="id >= ? and shard != ?", params=[first, str(shard)]).to_arrow()
    rows.check(found, ids[(ids >= first) & (ids % 6 != shard)])


def abandoned_scan(client, draw, store):
    file, ids = client.fixed_file(draw, store)
    first = pa.table(next(iter(file.read(batch_rows=100, read_ahead_bytes=2 << 20))))
    rows.check(first, ids[: max(len(first), 1)])


def hurried_lookup(client, draw, store):
    file, ids = client.fixed_file(draw, store, cached=True)
    wanted = _some(draw, ids)
    with contextlib.suppress(marquet.DeadlineError):
        hurried = file.read(where="id in (?)", params=[wanted], timeout=draw.uniform(1e-4, 1e-2))
        rows.check(hurried.to_arrow(), wanted)


def _look_up_in(client, draw, place, ids):
    scan, wanted = _look_up(marquet.open(place, storage=client.storage), draw, ids, explain=True)
    rows.check(scan.to_arrow(), wanted)
    return scan


def folder_lookup(client, draw, store):
    """Other processes build its index and drop it meanwhile."""
    ids = np.concatenate([rows.ids_of(batch) for batch in FIXED.values()])
    scan = _look_up_in(client, draw, client.scene.location(store, "fixed/"), ids)
    if "the key index on" in scan.explain():
        client.note("lookup by an index")


def delta_lookup(client, draw, store):
    _look_up_in(client, draw, client.scene.location(store, DELTA), rows.ids_of(DELTA_BATCH))


def ordered_pages(client, draw, store):
    file, ids = client.fixed_file(draw, store, cached=draw.random() < 0.5)
    below, cursor = int(draw.choice(ids[100:])), None
    for page in np.split(ids[ids < below][:-101:-1], 2):
        scan = file.read(where="id < ?", params=[below], order_by="id desc", limit=50, after=cursor)
        rows.check(scan.to_arrow(), page)
        cursor = scan.cursor


def async_lookups(client, draw, store):
    """The first is cancelled, perhaps while the others wait for a page that it has asked for."""
    file, ids = client.fixed_file(draw, store, cached=True)

    async def one(scan, wanted):
        batches = [pa.record_batch(batch) async for batch in scan]
        rows.check(pa.Table.from_batches(batches, pa.schema(scan.schema)), wanted)

    async def all_of_them():
        tasks = [asyncio.create_task(one(*_look_up(file, draw, ids[:9000]))) for _ in range(4)]
        await asyncio.sleep(draw.uniform(0, 0.005))
        tasks[0].cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await tasks[0]
        await asyncio.gather(*tasks[1:])

    asyncio.run(all_of_them())


def forked_lookup(client, draw, store):
    file, ids = client.fixed_file(draw, store, cached=True)
    scan, wanted = _look_up(file, draw, ids)
    expected = rows.rows_of(wanted).to_pylist()
    if (child := os.fork()) == 0:
        status = 3
        try:
            status = 0 if scan.to_pylist() == expected else 2
        except EXCUSED:
            status = 1
        finally:
            os._exit(status)
    _check_status(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), "the forked child")


def command_lookup(client, draw, store):
    name = draw.choice(list(FIXED))
    wanted = _some(draw, rows.ids_of(FIXED[name]))
    columns = ["id", "tag", "shard", "score", "items"]
    command = [_COMMAND, "read", client.scene.location(store, name), "--format", "jsonl"]
    command += ["--columns", ",".join(columns), "--where", f"id in ({str(wanted)[1:-1]})"]
    done = subprocess.run(command, env=os.environ | client.scene.s3.env, capture_output=True)
    _check_status(done.returncode, f"the command ({done.stderr.decode()})")
    found = list(map(json.loads, done.stdout.splitlines()))
    rows.expect(found == rows.rows_of(wanted).select(columns).to_pylist(), f"printed {found}")


def command_diff(client, draw, store):
    name = draw.choice(list(FIXED))
    command = [_COMMAND, "diff", *(client.scene.location(side, name) for side in (store, "local"))]
    done = subprocess.run(command, env=os.environ | client.scene.s3.env, capture_output=True)
    rows.expect(done.returncode != 1, f"a file differs from its copy: {done.stdout[:500]}")
    _check_status({2: 1}.get(done.returncode, done.returncode), f"diff ({done.stderr.decode()})")


def _check_status(status, who):
    rows.expect(status in (0, 1), f"{who} ended with {status}")
    if status == 1:
        raise marquet.StorageError(f"{who} failed")


def read_replaced(client, draw, store):
    place, storage = client.scene.location(store, REPLACED), client.storage
    with contextlib.suppress(marquet.ChangedError):
        file = marquet.open(place, storage=storage, cache=client.cache, tail_bytes=4096)
        batches = rows.batches_in(file.read().to_arrow())
        rows.expect(len(batches) == 1, f"one file has the batches {batches}")


def read_followed(client, draw, store):
    with contextlib.suppress(marquet.ChangedError):  # It may be replaced after the first row.
        batches = rows.batches_in(client.followed_file(store).read().to_arrow())
        rows.expect(len(batches) == 1, f"one file has the batches {batches}")


def disk_lookup(client, draw, store):
    """With nothing in memory, so that it reads the shared disk or fills it."""
    name, cache = draw.choice(list(FIXED)), marquet.Cache(0, client.scene.cache_directory)
    file = marquet.open(client.scene.location(store, name), storage=client.storage, cache=cache)
    scan, wanted = _look_up(file, draw, rows.ids_of(FIXED[name])[:9000])
    rows.check(scan.to_arrow(), wanted)
    if cache.stats["disk_hits"]:
        client.note("hit on disk")


def shuffled_share(client, draw, store):
    file, ids = client.fixed_file(draw, store, cached=True)
    found = file.shuffled(1000, draw.randrange(99), shard=(0, 50)).to_arrow().sort_by("id")
    rows.check(found, np.intersect1d(found["id"], ids))
    rows.expect(len(found) == -(-len(ids) // 50), f"one of 50 ranks got {len(found)} rows")


def read_table(client, draw, store):
    table, committed = client.table(store, client.scene.table_name(store, client.scene.elapsed))
    owed = set(committed)
    if draw.random() < 0.5:
        table.refresh()
    missing = owed - rows.batches_in(table.read().to_arrow())
    rows.expect(not missing, f"{table.name} lacks the batches {missing} that it acknowledged")


def table_lookup(client, draw, store):
    """Other processes append to the table and index it meanwhile."""
    table, committed = client.table(store, client.scene.table_name(store, client.scene.elapsed))
    if owed := sorted(committed.copy()):
        scan, wanted = _look_up(table, draw, rows.ids_of(draw.choice(owed)))
        rows.check(scan.to_arrow().sort_by("id"), wanted)


READS = [
    lookup, cached_lookup, take, scan, abandoned_scan, hurried_lookup, folder_lookup, delta_lookup,
    ordered_pages, async_lookups, forked_lookup, command_lookup, command_diff, read_replaced,
    read_followed, disk_lookup, shuffled_share, read_table, table_lookup,
]  # fmt: skip
