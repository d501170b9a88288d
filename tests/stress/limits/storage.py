"""Redirects, listings, partitions and servers without ranges."""

import io
import urllib.parse

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .cap import GIB, refused, works

ROWS = [{"a": 7}]


@pytest.fixture
def data():
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS), out)
    return out.getvalue()


def test_redirects(mock, data):
    def answer(request):
        left = int(request.target[1:])
        return (302, {"Location": f"/{left - 1}"}, "") if left else request.ranged(data)

    url = mock(answer).url
    assert works(lambda: marquet.read(f"{url}/10").to_pylist()) == ROWS
    refused(lambda: marquet.read(f"{url}/11").count(), "more than 10 times", marquet.StorageError)


def test_a_listing(mock, data):
    pages = 1000
    entry = "<Contents><Key>f/@-{}</Key><Size>1</Size></Contents>"
    entries = [entry.format(f"{at:04}") for at in range(10_000)]
    full_page = "".join(entries)
    wanted = f"<Contents><Key>f/z.parquet</Key><Size>{len(data)}</Size></Contents>"

    def answer(request):
        url = urllib.parse.urlsplit(request.target)
        if not url.query:
            return request.ranged(data)
        page = int(dict(urllib.parse.parse_qsl(url.query)).get("continuation-token", 1))
        body = f"{full_page}<IsTruncated>true</IsTruncated>"
        body += f"<NextContinuationToken>{page + 1}</NextContinuationToken>"
        if page == pages:
            body = "".join(entries[0 if "over" in url.path else 1 :]) + wanted
        return 200, {}, f"<ListBucketResult>{body.replace('@', f'{page:04}')}</ListBucketResult>"

    def read(bucket):
        return marquet.read(f"s3://{bucket}/f/*.parquet", storage=storage).to_pylist()

    storage = {"endpoint": mock(answer).url, "anonymous": True}
    cap = {"seconds": 60, "memory": 2 * GIB}
    assert works(lambda: read("under"), **cap) == ROWS
    refused(lambda: read("over"), "over 10000000 objects", **cap)


def test_partition_columns(tmp_path, data):
    def folder_with(columns):
        folder = tmp_path.joinpath(str(columns), *(f"k{at}=1" for at in range(columns)))
        folder.mkdir(parents=True)
        (folder / "data.parquet").write_bytes(data)
        return tmp_path / str(columns)

    under, over = folder_with(256), folder_with(257)
    expected = [ROWS[0] | {f"k{at}": 1 for at in range(256)}]
    assert works(lambda: marquet.read(under).to_pylist()) == expected
    refused(lambda: marquet.read(over).count(), "over 256 partition columns")


def test_an_object_that_is_held_whole(mock, data):
    def answer(request):
        if request.headers["Range"]:
            return 416, {}, ""
        body = np.zeros(int(request.target[1:]), np.uint8)  # It takes no memory until written.
        body[: len(data)] = body[-len(data) :] = np.frombuffer(data, np.uint8)
        return 200, {}, body

    url = mock(answer).url
    cap = {"seconds": 30, "memory": 5 * GIB}
    assert works(lambda: marquet.read(f"{url}/{4 * GIB}").to_pylist(), **cap) == ROWS
    refused(lambda: marquet.read(f"{url}/{4 * GIB + 1}").count(), "held whole, and is over 4 GiB")
