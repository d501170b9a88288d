"""Rows that tell which version they are of, and the ways to store and ask for them."""

import hashlib
import io
import time

import marquet
import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = "id int64, key string, text string"


def key_of(n):
    return hashlib.md5(b"%d" % n).hexdigest()


def row_of(n, version=0):
    text = hashlib.sha512(b"%d %d" % (n, version)).hexdigest()
    return {"id": n, "key": key_of(n), "text": text}


def rows(first, count, version=0):
    return pa.Table.from_pylist([row_of(n, version) for n in range(first, first + count)])


def by_pyarrow(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def by_marquet(table, **options):
    sink = io.BytesIO()
    marquet.write(table, sink, **options)
    return sink.getvalue()


def find(handle, n, **options):
    return handle.read(where="key = ?", params=[key_of(n)], **options).to_pylist()


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)
