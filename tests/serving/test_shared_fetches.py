"""Sixteen cold lookups at once cost the requests of one, and their own pages."""

import collections
import concurrent.futures
import threading

import marquet
import pytest
from serving.rows import SCHEMA, by_marquet, by_pyarrow, find, row_of, rows

CALLERS, FILES, ROWS = 16, 12, 4000
WANTED = range(7, FILES * ROWS, FILES * ROWS // CALLERS)


def at_once(work):
    start = threading.Barrier(CALLERS)

    def wait_and_work(n):
        start.wait()
        return work(n)

    with concurrent.futures.ThreadPoolExecutor(CALLERS) as pool:
        return list(pool.map(wait_and_work, WANTED))


@pytest.fixture(scope="module")
def openers(minio):
    """For each kind of handle, what opens it through the link."""
    parts = [rows(number * ROWS, ROWS) for number in range(FILES)]
    whole = by_marquet(rows(0, FILES * ROWS), keys="key", row_group_rows=ROWS)
    file = minio.put("shared/one.parquet", whole)
    for number, part in enumerate(parts):
        minio.put(f"shared/logs/{number:02}.parquet", by_pyarrow(part))
    folder, lake = minio.url("shared/logs/"), minio.url("shared/lake")
    marquet.index(folder, keys="key", storage=minio.storage)
    catalog = marquet.iceberg.Catalog(lake, storage=minio.storage)
    for name in "db.filters", "db.indexed":
        table = catalog.create_table(
            name, SCHEMA, keys="key", properties={"write.delete.mode": "merge-on-read"}
        )
        for part in parts:
            table.append(part)
        table.delete("id = 8")
    table.index()

    def of_table(name):
        return lambda storage, **options: marquet.iceberg.Catalog(lake, storage=storage).load_table(
            name, **options
        )

    return {
        "file": lambda storage, **own: marquet.open(file, storage=storage, tail_bytes=8192, **own),
        "indexed folder": lambda storage, **own: marquet.open(folder, storage=storage, **own),
        "table": of_table("db.filters"),
        "indexed table": of_table("db.indexed"),
    }


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("kind", ["file", "indexed folder", "table", "indexed table"])
def test_cold_lookups_at_once_fetch_only_their_pages_apart(link, openers, kind, cached):
    def fresh():
        cache = marquet.Cache() if cached else None
        return openers[kind](link.storage | {"hedge": False}, cache=cache)

    # One after another, each finds at hand whatever those before it fetched but pages.
    handle = fresh()
    link.traffic()
    for n in WANTED:
        find(handle, n)
    in_turn = link.traffic().requests

    handle = fresh()
    link.configure(latency=0.1)
    assert at_once(lambda n: find(handle, n)) == [[row_of(n)] for n in WANTED]
    log = link.traffic().log
    assert len(log) <= in_turn
    is_of_pages = lambda request: request.target.endswith(".parquet") and request.range[6] != "-"  # noqa: E731
    others = collections.Counter((r.target, r.range) for r in log if not is_of_pages(r))
    assert set(others.values()) <= {1}


def test_handles_that_open_together_on_one_cache_fetch_one_tail(link, minio, openers):
    cache, url = marquet.Cache(), minio.url("shared/one.parquet")
    link.configure(latency=0.1)
    at_once(lambda _: marquet.open(url, storage=link.storage | {"hedge": False}, cache=cache))
    assert sum(request.bytes > 1 for request in link.traffic().log) == 1


def test_a_caller_that_gives_up_takes_nothing_from_the_others(link, openers):
    table = openers["table"](link.storage)
    link.configure(latency=0.1)

    def look_up(n):
        if WANTED.index(n) % 2:
            return find(table, n) == [row_of(n)]
        with pytest.raises(marquet.DeadlineError):
            find(table, n, timeout=0.05 + n % 7 * 0.02)
        return True

    assert all(at_once(look_up))
