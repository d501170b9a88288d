"""What lookups cost on MinIO behind the link, among 1,000 of pyarrow's default files."""

import concurrent.futures
import io
import pickle
import time

import marquet
import polars as pl
import pyarrow.parquet as pq
import pytest
import workloads
from link import Traffic, start_link

FILES, ROWS = 1000, 1000
COLUMNS = ["request_id", "output"]
LATENCY = 0.1  # Long enough for the link to tell rounds apart on a busy machine.


def put_table(minio, key, table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return minio.put(key, sink.getvalue())


@pytest.fixture(scope="module")
def events():
    return workloads.events(FILES * ROWS)


@pytest.fixture(scope="module")
def paths(minio, events):
    def put(number):
        return put_table(
            minio, f"indexed/logs/{number:04}.parquet", events.slice(number * ROWS, ROWS)
        )

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        return list(pool.map(put, range(FILES)))


@pytest.fixture(scope="module")
def folder(minio, paths):
    status = marquet.index(minio.url("indexed/logs/"), keys="request_id", storage=minio.storage)
    assert status.bytes <= 10 * status.rows == 10 * FILES * ROWS
    return minio.url("indexed/logs/")


@pytest.fixture(scope="module")
def catalog_uri(minio, paths, events, tmp_path_factory):
    uri = f"sqlite:///{tmp_path_factory.mktemp('catalog')}/catalog.db"
    catalog = marquet.iceberg.Catalog(
        uri, warehouse=minio.url("indexed/lake"), storage=minio.storage
    )
    table = catalog.create_table("db.logs", events.schema)
    table.add_files(paths[:900])
    table.index(keys="request_id")
    for first in range(900, FILES, 4):
        table.add_files(paths[first : first + 4])
    return uri


def look_up(read, events, *rows):
    wanted = events.select(COLUMNS).take(sorted(rows))
    scan = read(
        columns=COLUMNS, where="request_id IN (?)", params=[wanted["request_id"].to_pylist()]
    )
    assert scan.to_arrow().equals(wanted)
    assert scan.stats["files_unindexed"] == 0
    return scan.stats


def assert_within(link, rounds, requests, most_bytes):
    traffic = link.traffic()
    assert traffic.rounds <= rounds
    assert traffic.requests <= requests
    assert traffic.bytes <= most_bytes


def test_a_folder_takes_3_rounds_cold_and_then_2(folder, events, link):
    link.configure(latency=LATENCY)
    stats = look_up(
        lambda **query: marquet.read(folder, storage=link.storage, **query), events, 123_456
    )
    assert stats["rounds"] == 3
    assert_within(link, 3, 24, 1.5e6)

    handle = marquet.open(folder, storage=link.storage)
    look_up(handle.read, events, 654_321)
    assert_within(link, 3, 24, 1.5e6)
    for row in 7, 999_999, 500_000:
        assert look_up(handle.read, events, row)["rounds"] == 2
        assert_within(link, 2, 12, 400e3)


def test_an_unpickled_handle_takes_2(folder, events, link, monkeypatch):
    for name, value in link.env.items():
        monkeypatch.setenv(name, value)
    handle = pickle.loads(pickle.dumps(marquet.open(folder, storage={"hedge": False})))
    assert not [request for request in link.traffic().log if ".parquet" in request.target]
    assert look_up(handle.read, events, 5)["rounds"] == 2


def test_a_table_takes_4_cold_and_then_2(catalog_uri, events, link):
    link.configure(latency=LATENCY)
    table = marquet.iceberg.Catalog(catalog_uri, storage=link.storage).load_table("db.logs")
    look_up(table.read, events, 987_654)
    assert_within(link, 4, 24, 1.5e6)
    look_up(table.read, events, 3)
    assert_within(link, 2, 12, 400e3)


def test_a_run_is_loaded_once_probing_has_cost_as_much(folder, events, link):
    handle = marquet.open(folder, storage=link.storage)
    for row in range(0, 40_000, 1000):
        look_up(handle.read, events, row)
    rows = iter(range(100_000, FILES * ROWS, 1000))
    while look_up(handle.read, events, next(rows))["rounds"] != 1:
        time.sleep(0.02)
    assert sum(request.bytes > 1e6 for request in link.traffic().log) <= 8
    look_up(handle.read, events, 77_777)
    assert_within(link, 1, 2, 400e3)

    small = marquet.open(folder, storage=link.storage, index_bytes="4MiB")
    assert {look_up(small.read, events, row)["rounds"] for row in range(0, 60_000, 1000)} == {2}


def test_an_absent_key_fetches_no_page(folder, catalog_uri, link):
    table = marquet.iceberg.Catalog(catalog_uri, storage=link.storage).load_table("db.logs")
    for source in marquet.open(folder, storage=link.storage), table:
        assert source.read(where="request_id = '8'").to_pylist() == []
    assert not [request for request in link.traffic().log if ".parquet" in request.target]


def test_polars_and_counting_read_no_footer(folder, events, link):
    frame = marquet.scan_polars(folder, storage=link.storage)
    found = frame.filter(pl.col("request_id") == events["request_id"][7].as_py()).collect()
    assert found["id"].to_list() == [events["id"][7].as_py()]
    assert marquet.open(folder, storage=link.storage).num_rows == FILES * ROWS
    assert {request.target for request in link.traffic().log if ".parquet" in request.target} == {
        "/marquet/indexed/logs/0000.parquet"
    }


def test_a_table_tries_its_root_again_after_a_fault(catalog_uri, events, link):
    table = marquet.iceberg.Catalog(
        catalog_uri, storage={**link.storage, "max_tries": 1}
    ).load_table("db.logs")
    link.configure(faults={"503": 1}, only="root.mqk")
    assert table.read(["id"], "request_id = '8' AND id < 0").count() == 0
    link.configure()
    look_up(table.read, events, 3)


@pytest.mark.parametrize("fault", ["503", "stall"])
def test_trouble_with_the_look_does_not_fail_a_read(minio, events, link, fault):
    url = put_table(minio, "troubled/logs/a.parquet", events.slice(0, 20_000))
    link.configure(faults={fault: 1}, only="_marquet")
    for source in url, minio.url("troubled/logs/"):
        scan = marquet.read(
            source,
            ["id"],
            "request_id = ?",
            [events["request_id"][5].as_py()],
            storage=link.storage,
            timeout=4,
        )
        assert scan.count() == 1


def test_a_thousand_keys_take_the_rounds_of_one(folder, events, link):
    handle = marquet.open(folder, storage=link.storage)
    assert look_up(handle.read, events, *range(11, 400_000, 400))["rounds"] == 2


def test_all_pages_of_a_listing_are_asked_for_at_once(minio, events, link):
    sink = io.BytesIO()
    pq.write_table(events.select(["id"]).slice(0, 1), sink)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: minio.put(f"paged/logs/{n:04}", sink.getvalue()), range(2100)))
    url = minio.url("paged/logs/")
    marquet.index(url, keys="id", storage=minio.storage)
    minio.client.delete_object(Bucket=minio.bucket, Key="paged/logs/1800")
    minio.put("paged/logs/1800x", sink.getvalue())

    link.configure(latency=5 * LATENCY)
    handle = marquet.open(url, storage=link.storage)
    pages = Traffic([request for request in link.traffic().log if "list-type" in request.target])
    assert (pages.requests, pages.rounds) == (3, 2)
    assert repr(handle).startswith("<Dataset of 2100 files")


def test_a_source_with_no_index_pays_no_round(minio, events, link):
    few = events.slice(0, 40_000)
    url = put_table(minio, "plain/logs/a.parquet", few, row_group_size=10_000)
    query = {
        "columns": COLUMNS,
        "where": "request_id = ?",
        "params": [few["request_id"][5].as_py()],
    }

    def looks():
        return sum("_marquet" in request.target for request in link.traffic().log)

    link.configure(latency=LATENCY)
    assert marquet.open(minio.url("plain/logs/"), storage=link.storage).stats["rounds"] == 2
    assert looks() == 1

    file = marquet.open(url, storage=link.storage)
    unlooking = marquet.open(url, storage=link.storage, metadata=file.metadata.save())
    scans = [source.read(**query) for source in (unlooking, file, file)]
    assert [(scan.count(), looks()) for scan in scans] == [(1, 0), (1, 1), (1, 0)]
    assert scans[1].stats["rounds"] == scans[0].stats["rounds"]

    marquet.write(
        few, minio.url("plain/ordered.parquet"), keys="id", page_rows=1000, storage=minio.storage
    )
    ordered = marquet.read(
        minio.url("plain/ordered.parquet"),
        where="id = ?",
        params=[few["id"][9].as_py()],
        storage=link.storage,
    )
    assert (ordered.count(), looks()) == (1, 0)


def test_a_single_file_gives_up_its_scan_for_its_index(minio, events, link):
    url = put_table(minio, "single/a.parquet", events.slice(0, 200_000), row_group_size=20_000)
    marquet.index(url, keys="request_id", storage=minio.storage)
    link.configure(latency=LATENCY)
    file = marquet.open(url, storage=link.storage)
    assert look_up(file.read, events, 150_000)["file_bytes"] == file.metadata.file_bytes
    stats = look_up(file.read, events, 50_000)
    assert stats["rounds"] == 2
    assert stats["bytes_fetched"] < file.metadata.file_bytes / 10


def test_building_reads_little_but_the_keys(minio, events):
    few = events.slice(0, 100_000).select(["id", "output"])  # Pages too large to read through.
    put_table(minio, "lean/logs/a.parquet", few)
    chunks = marquet.open(minio.url("lean/logs/a.parquet"), storage=minio.storage).metadata
    # A link of its own, since what was measured of an endpoint decides how much is read through.
    with start_link(minio.s3, hedge=False, latency=0.001, bytes_per_second=100e6) as link:
        marquet.index(minio.url("lean/logs/"), keys="id", storage=link.storage)
        fetched = sum(each.bytes for each in link.traffic().log if "a.parquet" in each.target)
    assert fetched < chunks.file_bytes / 8
