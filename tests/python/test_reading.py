"""Handles, scans, sources and errors."""

import datetime as dt
import errno
import gc
import io
import pickle
import weakref

import fsspec
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python.events import ROWS, Source, events_bytes, ids


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.parquet"
    path.write_bytes(events_bytes())
    return path


@pytest.fixture
def file(path):
    return marquet.open(path)


def test_every_kind_of_source_gives_the_same_rows(path):
    data = events_bytes()
    fsspec.filesystem("memory").pipe("/events.parquet", data)
    with path.open("rb") as opened, fsspec.open(path) as local:
        sources = [path, str(path), data, bytearray(data), pa.py_buffer(data), io.BytesIO(data)]
        sources += [opened, local, fsspec.open("memory://events.parquet"), Source()]
        for source in [*sources, pa.BufferReader(data)]:
            scan = marquet.read(source, ["id", "text"], "id = ?", [123])
            assert scan.to_pylist() == [{"id": 123, "text": "row 123"}], source


def test_a_lookup_reads_little_of_a_source_and_counts_what_it_read():
    source = Source()
    scan = marquet.read(source, where="id = 12345")
    assert ids(scan) == [12345]
    assert scan.stats["bytes_fetched"] == sum(length for _, length in source.ranges)
    assert scan.stats["requests"] == len(source.ranges)
    assert scan.stats["bytes_fetched"] < len(events_bytes()) / 4
    assert (scan.stats["row_groups_read"], scan.stats["row_groups_total"]) == (1, 4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rows": (5, 8)}, [5, 6, 7]),
        ({"rows": range(5, 7)}, [5, 6]),
        ({"rows": slice(ROWS - 1, None)}, [ROWS - 1]),
        ({"rows": [(1, 2), range(7000, 7002)]}, [1, 7000, 7001]),
        ({"row_groups": [2], "limit": 2}, [10_000, 10_001]),
        ({"row_groups": []}, []),
        ({"where": "id in (?) and text != ?", "params": [range(3), "row 1"]}, [0, 2]),
        ({"where": "text = ?", "params": ["' or id = 1 --"]}, []),
    ],
)
def test_options_choose_rows(file, options, expected):
    scan = file.read(**options)
    assert ids(scan) == expected
    assert scan.count() == len(expected)


def test_take_gives_rows_in_the_order_asked(file):
    scan = file.take([19_000, 3, 3], columns=["text", "_row"])
    assert scan.to_pydict() == {"text": ["row 19000", "row 3", "row 3"], "_row": [19_000, 3, 3]}


def test_a_scan_runs_again_explains_itself_and_reports_progress(file):
    seen = []
    scan = file.read(where="id < 250", batch_rows=100, explain=True, progress=seen.append)
    assert sum(len(batch) for batch in scan) == pa.table(scan).num_rows == 250
    assert [progress.rows for progress in seen].count(250) == 2
    assert "row group" in scan.explain()


def test_metadata_agrees_with_pyarrow(file, path):
    theirs = pq.read_metadata(path)
    assert (file.num_rows, file.metadata.created_by) == (theirs.num_rows, theirs.created_by)
    group = file.metadata.row_groups[1]
    chunk = group.column("id")
    assert group.rows == range(5000, 10_000)
    assert chunk == group.columns[0]
    assert chunk.statistics[:3] == (5000, 9999, 0)
    assert chunk.byte_range.length == theirs.row_group(1).column(0).total_compressed_size
    index = file.page_index(1, "id")
    assert index.order == "ascending"
    assert sum(page.num_rows for page in index.pages) == 5000
    assert index.pages[1].statistics.min == 5000 + index.pages[1].first_row
    assert "20,000 rows, Schema('id: int64, text: string')" in repr(file)
    assert "rows 5000 to 10000" in repr(group)
    assert "text" in file.describe()


def test_saved_metadata_opens_with_no_read():
    blob = marquet.open(Source()).metadata.save([2])
    source = Source()
    file = marquet.open(source, metadata=blob)
    assert source.ranges == []
    assert ids(file.read(limit=1)) == [10_000]


def test_a_cache_answers_a_repeated_lookup(path):
    cache = marquet.Cache(memory_bytes=1 << 24)
    scan = marquet.open(path, cache=cache).read(where="id = 77")
    assert ids(scan) == ids(scan) == [77]
    assert (scan.stats["requests"], scan.stats["pages_decompressed"]) == (0, 0)
    assert cache.stats["hits"] > 0
    cache.clear()
    assert cache.stats["entries"] == 0


def test_a_dataset_keeps_its_listing_until_it_is_refreshed(tmp_path):
    def add(day):
        (tmp_path / f"day=2024-05-0{day}").mkdir()
        pq.write_table(pa.table({"id": [day]}), tmp_path / f"day=2024-05-0{day}/part.parquet")

    add(1)
    dataset = marquet.open(tmp_path)
    add(2)
    assert (ids(dataset.read()), len(dataset.files)) == ([1], 1)
    dataset.refresh()
    assert (ids(dataset.take([1, 0])), dataset.num_rows) == ([2, 1], 2)
    assert ids(marquet.read(f"{tmp_path}/*/*.parquet", where="day = '2024-05-02'")) == [2]
    assert ids(pickle.loads(pickle.dumps(dataset)).read()) == [1, 2]


def test_verify_lists_damage_with_its_place(path):
    assert marquet.verify(path)
    data = bytearray(events_bytes())
    data[marquet.open(path).page_index(2, "text").pages[1].byte_range.offset + 99] ^= 0xFF
    found = marquet.verify(data)
    assert not found
    assert found.faults[0][1:] == (2, "text", 1)


@pytest.mark.parametrize(
    ("call", "built_in", "message"),
    [
        (lambda file: marquet.open("missing.parquet"), FileNotFoundError, "missing.parquet"),
        (lambda file: marquet.open(b"id,text\n1,hello\n"), ValueError, "Parquet"),
        (lambda file: marquet.open(7), TypeError, "a source must be a path"),
        (lambda file: marquet.open(io.StringIO()), ValueError, "binary mode"),
        (lambda file: marquet.open(b"", cache={}), TypeError, "cache must be a marquet.Cache"),
        (lambda file: marquet.read(b"", colums=[]), TypeError, 'did you mean "columns"'),
        (lambda file: marquet.read("s3://b/k", storage={"regoin": "x"}), ValueError, "region"),
        (lambda file: file.read(["texts"]), ValueError, 'did you mean "text"'),
        (lambda file: file.read("id"), TypeError, "columns must be a list, not str"),
        (lambda file: file.read(where="id ="), ValueError, "end"),
        (lambda file: file.read(where="id = ?", params=[object()]), TypeError, "not object"),
        (lambda file: file.read(limit=-1), ValueError, '"limit": "-1" is not a whole number'),
        (lambda file: file.read(limt=1), TypeError, 'did you mean "limit"'),
        (lambda file: file.read(rows=[1, 2]), TypeError, "rows must be a range"),
        (lambda file: file.read(strings="big"), ValueError, "is not stored, plain, view"),
        (lambda file: file.take([ROWS]).to_pylist(), ValueError, str(ROWS)),
        (lambda file: file.take(None), TypeError, "rows must be a list"),
        (lambda file: marquet.Schema(None), TypeError, "schema must be text"),
        (lambda file: marquet.write({"a": "xy"}, io.BytesIO()), TypeError, '"a" must be a list'),
        (lambda file: file.page_index(4, 0), ValueError, "no row group 4"),
        (lambda file: file.close() or file.read(), ValueError, "closed"),
    ],
)
def test_errors_are_ours_and_also_the_built_in_kind(file, call, built_in, message):
    with pytest.raises(marquet.Error, match=message) as caught:
        call(file)
    assert isinstance(caught.value, built_in)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (type(caught.value), str(caught.value))


class QuotaError(Exception):
    def __init__(self, code):
        super().__init__(code)
        self.code = code


@pytest.mark.parametrize("consume", [list, pa.table, marquet.Scan.to_arrow, marquet.Scan.count])
def test_a_sources_own_exception_reaches_the_caller(consume):
    source = Source()
    scan = marquet.open(source).read(where="text like '%7'")
    source.error = QuotaError(429)
    with pytest.raises(QuotaError, match=r"Source: .*QuotaError: 429") as caught:
        consume(scan)
    assert isinstance(caught.value, marquet.ExternalError)
    assert (caught.value.__cause__, caught.value.code) == (source.error, 429)
    source.error = None
    assert scan.count() == ROWS // 10


def test_a_source_cannot_end_a_scan_quietly():
    source = Source()
    scan = marquet.open(source).read()
    source.error = StopIteration()
    with pytest.raises(marquet.ExternalError):
        list(scan)
    source.error = OSError(errno.ENOSPC, "full")
    with pytest.raises(OSError, match="full") as caught:
        list(scan)
    assert caught.value.errno == errno.ENOSPC
    source.read_range = lambda offset, length: b"short"
    with pytest.raises(marquet.StorageError, match="gave 5 bytes"):
        list(scan)


def test_a_paused_scan_does_not_hold_up_another():
    file = marquet.open(Source(), cache=marquet.Cache())
    paused = iter(file.read(batch_rows=10))
    next(paused)
    assert len(ids(file.read(timeout=60))) == ROWS
    assert next(paused).to_pydict()["id"][0] == 10


def test_a_source_is_let_go_with_its_last_scan(wait_until):
    source = Source()
    alive = weakref.ref(source)
    batches = iter(marquet.read(source, batch_rows=10))
    next(batches)
    del source, batches
    wait_until(lambda: gc.collect() >= 0 and alive() is None)


def test_a_pickled_handle_is_tied_to_its_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marquet.write({"id": [1, 2]}, "a.parquet")
    file = marquet.open("a.parquet", cache=marquet.Cache())
    monkeypatch.chdir("/")
    saved = pickle.dumps(file.read(where="id > ?", params=[1]))
    assert ids(pickle.loads(saved)) == [2]
    marquet.write({"id": [3, 4]}, tmp_path / "a.parquet")
    with pytest.raises(marquet.ChangedError):
        ids(pickle.loads(saved))


def test_a_pickled_scan_has_the_arguments_that_it_was_made_with(path):
    keys = [5, 6]
    with marquet.open(path) as file:
        scan = file.read(where="id in (?)", params=[keys], row_groups=iter([0]))
    keys.clear()
    assert ids(pickle.loads(pickle.dumps(scan))) == [5, 6]
    with fsspec.open(path) as opened, pytest.raises(marquet.InvalidTypeError, match="open file"):
        pickle.dumps(marquet.open(opened))


def test_pickles_hold_no_secrets(minio, monkeypatch):
    url = minio.put("python/pickled.parquet", events_bytes())
    storage = {**minio.storage, "headers": {"X-Token": "hidden"}}
    for handle in (marquet.open(url, storage=storage), marquet.read(url, storage=storage)):
        saved = pickle.dumps(handle)
        assert minio.secret_access_key.encode() not in saved
        assert b"hidden" not in saved
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", minio.access_key_id)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", minio.secret_access_key)
    assert pickle.loads(saved).count() == ROWS
    key = {"Bucket": minio.bucket, "Key": "python/pickled.parquet"}
    presigned = marquet.open(minio.client.generate_presigned_url("get_object", key))
    with pytest.raises(marquet.InvalidArgumentError, match="signature"):
        pickle.dumps(presigned)


def test_credentials_come_from_a_callback(minio):
    def credentials():
        calls.append(None)
        keys = {name: minio.storage[name] for name in ("access_key_id", "secret_access_key")}
        return {**keys, "expires": dt.datetime.now(dt.UTC) + dt.timedelta(hours=1)}

    calls = []
    storage = {"endpoint": minio.endpoint, "region": minio.region, "credentials": credentials}
    url = minio.url("python/callback.parquet")
    marquet.write({"id": [1]}, url, storage=storage)
    assert ids(marquet.read(url, storage=storage)) == [1]
    assert calls
    with pytest.raises(ZeroDivisionError):
        marquet.open(url, storage={**storage, "credentials": lambda: 1 / 0})


def test_an_iterator_of_paths_is_a_dataset_however_many_it_gives(tmp_path):
    marquet.write({"id": [1]}, tmp_path / "k=2" / "a.parquet")
    for paths in (tmp_path.glob("*/*"), map(str, tmp_path.glob("*/*"))):
        assert marquet.open(paths).read().to_pylist() == [{"id": 1, "k": 2}]


def test_a_pickle_keeps_the_storage_options_that_are_no_secret(path):
    saved = pickle.dumps(marquet.open(path, storage={"path_style": False, "part_bytes": "9MiB"}))
    assert b"path_style" in saved
    assert b"9MiB" in saved
