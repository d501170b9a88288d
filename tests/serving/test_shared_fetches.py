"""Sixteen cold lookups at once cost the requests of one, and their own pages."""

import concurrent.futures
import functools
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
def test_cold_lookups_at_once_fetch_only_their_pages_apart(minio, link, openers, kind, cached):
    def fresh():
        cache = marquet.Cache() if cached else None
        return openers[kind](link.storage, cache=cache)

    def sorted_requests(work):
        handle = fresh()
        link.configure(latency=0.1)
        work(handle)
        log = link.traffic().log
        blocks = [r for r in log if r.target.endswith(".run") and r.bytes <= 8192]
        pages = [request for request in log if is_of_pages(request)]
        others = [(r.target, r.range) for r in log if r not in blocks and r not in pages]
        return len(blocks), len(pages), others

    def is_of_pages(request):
        first = request.range.removeprefix("bytes=").partition("-")[0]
        return (
            request.target.endswith(".parquet")
            and first != ""
            and int(first) < end_of_pages(request.target)
        )

    @functools.cache
    def end_of_pages(target):
        key = target.removeprefix(f"/{minio.bucket}/")
        last = marquet.open(minio.get(key)).metadata.row_groups[-1].byte_range
        return last.offset + last.length

    def all_at_once(handle):
        assert at_once(lambda n: find(handle, n)) == [[row_of(n)] for n in WANTED]

    one_blocks, one_pages, one_others = sorted_requests(lambda handle: find(handle, WANTED[0]))
    blocks, pages, others = sorted_requests(all_at_once)
    # So many probes pay for the whole run, and two callers may split one request for indexes.
    assert len(others) == len(set(others)) <= len(one_others) + 1
    assert blocks <= CALLERS * one_blocks
    assert pages <= CALLERS * (one_pages + 1)


def test_handles_that_open_together_on_one_cache_fetch_one_tail(link, minio, openers):
    cache, url = marquet.Cache(), minio.url("shared/one.parquet")
    link.configure(latency=0.1)
    at_once(lambda _: marquet.open(url, storage=link.storage, cache=cache))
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
