"""Embeddings over the link, beside Lance: a batch by row numbers, and a shuffled epoch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import lance
import marquet
import numpy as np
import pyarrow as pa
from lance.sampler import ShardedBatchSampler
from link import Link
from over_link import cost_of, median_cost, run_suite
from report import Report, check_agreement, size
from servers import S3, Minio

ROWS, WIDTH, BATCH_ROWS = 20_000, 768, 256


def _embeddings() -> pa.Table:
    random = np.random.default_rng(0)
    values = pa.array(random.standard_normal(ROWS * WIDTH, "float32"))
    return pa.table(
        {
            "id": np.arange(ROWS),
            "label": random.integers(0, 1000, ROWS),
            "embedding": pa.FixedSizeListArray.from_arrays(values, WIDTH),
        }
    )


def _lance_options(s3: S3) -> dict[str, str]:
    return {**s3.storage, "allow_http": "true"}


def _stored_bytes(minio: Minio, prefix: str) -> int:
    listing = minio.client.list_objects_v2(Bucket=minio.bucket, Prefix=prefix)
    return sum(entry["Size"] for entry in listing["Contents"])


def _takes(link: Link, table: pa.Table, take: Callable[[Any], Any], turns: int) -> str:
    """On a kept handle, whose first read is not counted."""
    random = np.random.default_rng(1)
    found: list[Any] = []

    def read() -> None:
        found[:] = [take(rows)]

    costs = []
    for _ in range(turns + 1):
        rows = random.choice(ROWS, BATCH_ROWS, replace=False).tolist()
        costs.append(cost_of(link, read))
        check_agreement("take", table.take(rows).to_pydict(), {"rows": found[0].to_pydict()})
    return median_cost(costs[1:])[1]


def _epochs(link: Link, epoch: Callable[[int], Iterable[Any]], turns: int) -> dict[str, str]:
    batches: list[Any] = []

    def read(number: int) -> None:
        batches[:] = [pa.record_batch(batch)["id"].to_numpy() for batch in epoch(number)]

    cost = median_cost([cost_of(link, functools.partial(read, n)) for n in range(turns)])[1]
    check_agreement("an epoch", list(range(ROWS)), {"ids": sorted(np.concatenate(batches))})
    spread = np.mean([len(set(ids * 100 // ROWS)) for ids in batches[:-1]])
    return {"cost": cost, "hundredths of the file in a batch": f"{spread:.0f}"}


def run(report: Report, minio: Minio, link: Link, local: Path, turns: int) -> None:
    table, urls = _embeddings(), {name: minio.url(name) for name in ("marquet", "lance")}
    marquet.write(table, urls["marquet"], layout="take", storage=minio.storage)
    lance.write_dataset(table, urls["lance"], storage_options=_lance_options(minio.s3))
    ours = marquet.open(urls["marquet"], storage=link.storage)
    theirs = lance.dataset(urls["lance"], storage_options=_lance_options(link.s3))

    takes = {"marquet": lambda rows: ours.take(rows).to_arrow(), "Lance": theirs.take}
    for name, take in takes.items():
        cells = {"stored": size(_stored_bytes(minio, name.lower()))}
        cells["cost"] = _takes(link, table, take, turns)
        report.add(f"{BATCH_ROWS} of {ROWS:,} embeddings", {"engine": name, **cells})

    def by_takes(number: int) -> Iterator[Any]:
        order = np.random.default_rng(number).permutation(ROWS)
        for rows in np.split(order, range(BATCH_ROWS, ROWS, BATCH_ROWS)):
            yield from theirs.take(rows).combine_chunks().to_batches()

    def by_sampler(number: int) -> Iterable[Any]:
        sampler = ShardedBatchSampler(0, 1, randomize=True, seed=number)
        batches: Iterable[Any] = sampler(theirs, batch_size=BATCH_ROWS)
        return batches

    epochs: dict[str, Callable[[int], Iterable[Any]]] = {
        "marquet": lambda n: ours.shuffled(BATCH_ROWS, 1, n),
        "marquet, in 16 MiB": lambda n: ours.shuffled(BATCH_ROWS, 1, n, read_ahead_bytes="16MiB"),
        "Lance, by `take`": by_takes,
        "Lance, by its sampler of batches": by_sampler,
    }
    for name, epoch in epochs.items():
        report.add("A shuffled epoch of them", {"engine": name, **_epochs(link, epoch, turns)})


if __name__ == "__main__":
    run_suite(__doc__, 3, run)
