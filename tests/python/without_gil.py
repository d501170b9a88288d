"""Threads share marquet's objects on a free-threaded Python. It needs no other package."""

import concurrent.futures
import pickle
import sys
import tempfile
import threading
from pathlib import Path

import marquet

THREADS, TURNS, ROWS = 8, 150, 20_000
SCHEMA = "id int64, text string, tags list<string>"


def row(n):
    return {"id": n, "text": f"text {n}", "tags": [str(n)]}


def together(work):
    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))


def share_a_handle(folder):
    marquet.write(map(row, range(ROWS)), folder / "a.parquet", schema=SCHEMA, keys="id")
    file = marquet.open(folder / "a.parquet", cache=marquet.Cache("1MiB"), revalidate=0.01)
    scan = file.read(where="id < 3")
    batch = next(iter(scan))

    def work(thread):
        for turn in range(TURNS):
            n = (thread * 7919 + turn * 131) % ROWS
            assert file.read(where="id = ?", params=[n]).to_pylist() == [row(n)] == [file[n]]
            assert scan.to_pylist() == batch.to_pylist() == [row(0), row(1), row(2)]
            assert file.metadata.row_groups[0].column("id").statistics.min == 0
            if turn % 50 == 0:
                file.refresh()
                assert pickle.loads(pickle.dumps(scan)).count() == 3

    together(work)


def share_a_writer_and_its_rows(folder):
    """One thread keeps replacing a value of the dict that the others write."""
    shared, done = row(1), threading.Event()

    def churn():
        while not done.is_set():
            shared["text"] = "".join(["text", " 1"])

    churner = threading.Thread(target=churn)
    churner.start()
    try:
        with marquet.Writer(folder / "b.parquet", SCHEMA) as writer:
            together(lambda _: [writer.write_rows([shared] * 50) for _ in range(TURNS)])
    finally:
        done.set()
        churner.join()
    assert marquet.read(folder / "b.parquet").to_pylist() == [row(1)] * (THREADS * TURNS * 50)


def share_a_table(folder):
    table = marquet.iceberg.Catalog(folder / "lake").create_table("db.t", SCHEMA)
    with table.appender() as out:
        together(lambda thread: [out.write([row(thread * TURNS + n)]) for n in range(TURNS)])
    together(lambda thread: table.append([row(THREADS * TURNS + thread)]))
    assert sorted(table.read().to_pydict()["id"]) == list(range(THREADS * (TURNS + 1)))


if __name__ == "__main__":
    assert not sys._is_gil_enabled(), "importing marquet turned the GIL on"
    for check in share_a_handle, share_a_writer_and_its_rows, share_a_table:
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))
    print("marquet works without the GIL")
