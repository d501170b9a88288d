"""What a long-lived service and a daily job need."""

import asyncio
import concurrent.futures
import pickle

import marquet
import pytest


def publish(path, version, **options):
    rows = [{"id": n, "version": version} for n in range(2000 + version)]
    marquet.write(rows, path, keys=["id"], row_group_rows=500, **options)


def test_threads_follow_a_replaced_object_by_refreshing(minio):
    url, storage = minio.url("served.parquet"), minio.storage
    publish(url, 0, storage=storage)
    blob = marquet.open(url, storage=storage).metadata.save()
    file = marquet.open(url, storage=storage, metadata=blob, cache=marquet.Cache("1MiB"))
    assert file.num_rows == 2000
    publish(url, 1, storage=storage)
    with pytest.raises(marquet.ChangedError):
        file.read(where="id = 7").to_pylist()

    def look_up(key):
        try:
            return file.read(where="id = ?", params=[key]).to_pylist()
        except marquet.ChangedError:
            file.refresh()
            return file.read(where="id = ?", params=[key]).to_pylist()

    keys = range(0, 2000, 100)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(look_up, keys)) == [[{"id": key, "version": 1}] for key in keys]
    assert file.num_rows == 2001


def test_a_scan_keeps_its_version_through_a_refresh(tmp_path):
    publish(tmp_path / "f", 0)
    file = marquet.open(tmp_path / "f")
    before = file.read(["version"], "id = 1")
    publish(tmp_path / "f", 1)
    file.refresh()
    marquet.release_unused_memory()
    assert before.to_pylist() == [{"version": 0}]
    assert file.read(["version"], "id = 1").to_pylist() == [{"version": 1}]
    file.close()
    with pytest.raises(marquet.ClosedError):
        file.refresh()


def test_a_list_of_one_file_is_a_dataset_under_asyncio_too(tmp_path):
    publish(tmp_path / "f", 0)
    assert isinstance(asyncio.run(marquet.open_async([tmp_path / "f"])), marquet.Dataset)
    assert isinstance(asyncio.run(marquet.open_async(tmp_path / "f")), marquet.File)


def test_every_size_may_be_text(tmp_path):
    publish(tmp_path / "f", 0)
    assert marquet.Cache("2MiB").memory_bytes == 2 << 20
    file = marquet.open(tmp_path / "f", tail_bytes="1KiB", index_bytes="1MB")
    assert file.stats["bytes_fetched"] >= 1024
    assert file.read(read_ahead_bytes="1MiB").count() == 2000
    with pytest.raises(marquet.LimitExceededError):
        marquet.convert(tmp_path / "f", tmp_path / "g", max_footer_bytes="10B")


def test_verify_reports_its_progress(tmp_path):
    publish(tmp_path / "f", 0)
    seen = []
    assert marquet.verify(tmp_path / "f", progress=seen.append).faults == ()
    assert [step.fraction for step in seen] == [n / 8 for n in range(1, 9)]
    assert seen[-1].rows == 2000


def test_a_table_takes_a_csv_file_as_its_own_types(minio, tmp_path):
    catalog = marquet.iceberg.Catalog(
        f"sqlite:///{tmp_path}/c.db", warehouse=minio.url("daily"), storage=minio.storage
    )
    table = catalog.create_table("db.t", "zip string, price double")
    minio.put("export.csv", b"Price;ZIP;extra\n7;10001;x\n-;10002;y\n")
    table.append(minio.url("export.csv"), nulls="-", columns=["zip", "price"])
    assert table.read().to_pydict() == {"zip": ["10001", "10002"], "price": [7.0, None]}
    with pytest.raises(marquet.InvalidArgumentError, match="nulls"):
        table.append([("a", 1)], nulls="-")
    table.append({"price": [8]})
    table.append({"price": n} for n in (9, 10))
    assert table.read().to_pydict()["price"] == [7, None, 8, 9, 10]


def test_a_table_pickles_without_its_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    catalog = marquet.iceberg.Catalog(
        "sqlite:///c.db",
        storage={"secret_access_key": "hush", "access_key_id": "hush"},
        properties={"token": "hush"},
    )
    table = catalog.create_table("db.t", "id int64")
    first = table.at(table.append([(1,)]).id)
    blob = pickle.dumps((table, first, table.read(where="id > 1")))
    table.append([(2,)])
    monkeypatch.chdir("/")
    assert b"hush" not in blob
    table, first, scan = pickle.loads(blob)
    assert (table.num_rows, first.num_rows, scan.to_pylist()) == (2, 1, [{"id": 2}])
    table.append([(3,)])
    assert catalog.load_table("db.t").num_rows == 3
