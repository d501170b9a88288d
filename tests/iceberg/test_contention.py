"""Eight processes change and maintain one table through a faulty link, and some are killed."""

import json
import math
import os
import time

import pytest
from iceberg.test_appending import python
from marquet.iceberg import Catalog
from pyiceberg.table import StaticTable

from iceberg import keyed_writes

WORKER = """
import json, random, time
sys.path.insert(0, sys.argv[1])
import keyed_writes

number, storage = int(sys.argv[2]), json.loads(sys.argv[4])
draw = random.Random(number)


def until_done(work):
    for _ in range(20):
        try:
            return work()
        except (marquet.StorageError, marquet.ConflictError) as error:
            print(error, file=sys.stderr)
    sys.exit("it never got through")


table = until_done(lambda: marquet.iceberg.Catalog(sys.argv[3], storage=storage).load_table("db.t"))
for step in range(6):
    if (number + step) % 4 == 0:
        until_done(lambda: table.maintain(keep_history=0))
    keys = keyed_writes.draw_keys(draw)
    value = keyed_writes.DELETED if draw.random() < 0.25 else 100 * number + step
    print(json.dumps([keys, value, time.monotonic()]), flush=True)
    until_done(lambda: keyed_writes.change(table, keys, value, idempotency_key=f"{number} {step}"))
    print(time.monotonic(), flush=True)
"""


def writes_in(journal):
    for at in range(0, len(journal), 2):
        ended = float(journal[at + 1]) if at + 1 < len(journal) else math.inf
        yield keyed_writes.Write(*json.loads(journal[at]), ended, ended != math.inf)


def test_the_judge_sees_a_doubled_a_stale_a_lost_and_a_revived_key():
    writes = [
        keyed_writes.Write([0, 1, 2, 3], 7, 0, 1, True),
        keyed_writes.Write([1], 8, 2, 3, True),
        keyed_writes.Write([3], keyed_writes.DELETED, 2, 3, True),
    ]
    rows = [{"key": key, "value": 7} for key in (0, 0, 1, 3)]
    assert len(keyed_writes.faults_of(rows, writes)) == 4


@pytest.mark.parametrize("merges", [False, True])
def test_each_key_ends_up_once_with_an_acknowledged_value(tmp_path, minio, link, merges):
    warehouse = minio.url(tmp_path.name)
    table = keyed_writes.create(Catalog(warehouse, storage=minio.storage), "db.t", merges)
    table.alter(properties={"commit.retry.max-wait-ms": 300})
    link.configure(faults={"503": 0.01, "reset": 0.01, "lost": 0.02, "cut": 0.01})
    # Half of them give up early, so that faults also reach past the retries of a request.
    hedging = link.storage | {"hedge": True}
    storages = [json.dumps(hedging | ({"max_tries": 2} if n % 2 else {})) for n in range(8)]
    folder = os.path.dirname(__file__)
    workers = [python(WORKER, folder, n, warehouse, storages[n]) for n in range(8)]
    journals = [[] for _ in workers]
    try:
        # They die in an upsert, in upkeep, and somewhere after either.
        for n, (lines, pause) in enumerate([(3, 0.03), (6, 0.05), (5, 0.2)]):
            journals[n] = [workers[n].stdout.readline() for _ in range(lines)]
            time.sleep(pause)
            workers[n].kill()
        assert [worker.wait(120) for worker in workers[3:]] == [0] * 5
    finally:
        for worker, journal in zip(workers, journals, strict=True):
            worker.kill()
            with worker:
                journal += worker.stdout.readlines()
    assert {request.fault for request in link.traffic().log} >= {"503", "reset", "lost"}

    writes = [write for journal in journals for write in writes_in(journal)]
    table.refresh()
    assert keyed_writes.faults_of(table.read().to_pylist(), writes) == []
    table.maintain(keep_history=0, orphan_age=0)
    settings = {f"s3.{name.replace('_', '-')}": value for name, value in minio.storage.items()}
    theirs = StaticTable.from_metadata(table.location, settings).scan().to_arrow().to_pylist()
    assert keyed_writes.faults_of(theirs, writes) == []
