"""Upserts and deletes that many processes make on one table, and what they may leave in it."""

import collections
import math
from typing import NamedTuple

KEYS = range(40)
DELETED = -1


class Write(NamedTuple):
    """One that may have landed. Times are those of `time.monotonic`, which processes share."""

    keys: list[int]
    value: int
    began: float
    ended: float
    acknowledged: bool


def create(catalog, name, merges):
    mode = "merge-on-read" if merges else "copy-on-write"
    return catalog.create_table(
        name,
        "key int64, value int64",
        partition_by="bucket(2, key)",
        properties={"write.delete.mode": mode, "write.merge.mode": mode},
        if_not_exists=True,
    )


def draw_keys(draw):
    return draw.sample(KEYS, draw.randint(1, 4))


def rows_of(keys, value):
    return [{"key": key, "value": value} for key in keys]


def change(table, keys, value, **options):
    if value == DELETED:
        table.delete("key IN (?)", [keys], **options)
    else:
        table.upsert(rows_of(keys, value), on=["key"], **options)


def faults_of(rows, writes):
    """Each key must be as one write left it, which no acknowledged write came wholly after."""
    counts = collections.Counter(row["key"] for row in rows)
    faults = [f"the key {key} is there {n} times" for key, n in counts.items() if n > 1]
    stored = {row["key"]: row["value"] for row in rows}
    for key in KEYS:
        own = [write for write in writes if key in write.keys]
        last_began = max((write.began for write in own if write.acknowledged), default=-math.inf)
        allowed = {w.value for w in own if not w.acknowledged or w.ended >= last_began}
        if last_began == -math.inf:
            allowed.add(DELETED)
        if stored.get(key, DELETED) not in allowed:
            faults.append(f"the key {key} has {stored.get(key)}, and not one of {allowed}")
    return faults
