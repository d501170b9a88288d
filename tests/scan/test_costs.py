"""What reads of many small files with no key index cost, on MinIO behind the link."""

import concurrent.futures
import io

import marquet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import workloads

FILES, ROWS = 300, 3000


@pytest.fixture(scope="module")
def events():
    return workloads.events(FILES * ROWS)


def put_table(minio, key, table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return minio.put(key, sink.getvalue())


@pytest.fixture(scope="module")
def folder(minio, events):
    def put(number):
        return put_table(
            minio, f"small/logs/{number:03}.parquet", events.slice(number * 1000, 1000)
        )

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(FILES)))
    return minio.url("small/logs/")


@pytest.fixture(scope="module")
def catalog_uri(minio, events, tmp_path_factory):
    uri = f"sqlite:///{tmp_path_factory.mktemp('catalog')}/catalog.db"
    catalog = marquet.iceberg.Catalog(uri, warehouse=minio.url("small/lake"), storage=minio.storage)
    table = catalog.create_table("db.logs", events.schema)
    table.commit(
        [
            part
            for first in range(0, len(events), ROWS)
            for part in table.stage(events.slice(first, ROWS))
        ]
    )
    table.compact()
    return uri


@pytest.fixture
def load(catalog_uri, link):
    link.traffic()
    return lambda: marquet.iceberg.Catalog(catalog_uri, storage=link.storage).load_table("db.logs")


def data_files(traffic):
    return {request.target for request in traffic.log if request.target.endswith(".parquet")}


@pytest.mark.parametrize("tenant", ["tenant-007", "tenant-123", "tenant-499"])
def test_the_newest_50_of_a_tenant_and_the_50_before(tenant, load, events, link):
    wanted = events.filter(pc.field("tenant") == tenant).sort_by([("ts", "descending")])
    cursor = None
    link.configure(latency=0.1)  # Long enough to tell rounds apart on a busy machine.
    for first in 0, 50:
        scan = load().read(
            where="tenant = ?", params=[tenant], order_by="ts desc", limit=50, after=cursor
        )
        assert scan.to_arrow().equals(wanted.slice(first, 50))
        cursor, traffic = scan.cursor, link.traffic()
        assert traffic.rounds <= 10
        assert traffic.requests <= 120
        assert traffic.bytes <= 6e6


def test_a_count_opens_only_the_files_that_its_filter_cuts(load, events, link):
    table = load()
    assert table.num_rows == table.read().count() == len(events)
    assert table.read(limit=5000).count() == 5000
    assert not data_files(link.traffic())
    ends = [events["ts"][row].as_py() for row in (1234, 800_123)]
    assert table.read(where="ts BETWEEN ? AND ?", params=ends).count() == 800_123 - 1234 + 1
    assert len(data_files(link.traffic())) == 2


def test_a_limit_opens_few_files(load, events, link):
    assert load().read(limit=1).to_arrow().equals(events[:1])
    assert len(data_files(link.traffic())) == 1
    for where in "status = 'error'", "score > 0.99":
        assert load().read(where=where, limit=1).to_arrow().num_rows == 1
        assert len(data_files(link.traffic())) <= 4
    last = events["request_id"][-1].as_py()
    assert (
        load().read(where="request_id = ?", params=[last], limit=1).to_arrow().equals(events[-1:])
    )


def test_a_kept_folder_fetches_the_keys_column_and_the_hits_pages(folder, events, link):
    data = marquet.open(folder, storage=link.storage)
    file = data.files[0].metadata
    key_bytes = file.row_groups[0].columns[file.column_index("request_id")].byte_range.length
    for row, files in (123_456, FILES), (234_567, 1):  # By then it has kept their dictionaries.
        link.traffic()
        wanted = events[row : row + 1]
        scan = data.read(where="request_id = ?", params=wanted["request_id"].to_pylist())
        assert scan.to_arrow().equals(wanted)
        traffic = link.traffic()
        assert scan.stats["rounds"] <= 2
        assert traffic.requests <= files + 3
        assert traffic.bytes <= 1.02 * files * key_bytes + file.file_bytes


def test_refresh_opens_only_what_has_changed(minio, events, link):
    for number in range(20):
        put_table(minio, f"small/changing/{number:02}.parquet", events[number : number + 1])
    data = marquet.open(minio.url("small/changing/"), storage=link.storage)
    link.traffic()
    data.refresh()
    traffic = link.traffic()
    assert not data_files(traffic)
    assert traffic.requests <= 2  # The listing, and beside it the look for a key index.

    put_table(minio, "small/changing/03.parquet", events[100:101])
    put_table(minio, "small/changing/20.parquet", events[20:21])
    minio.client.delete_object(Bucket=minio.bucket, Key="small/changing/05.parquet")
    data.refresh()
    assert len(data_files(link.traffic())) == 2
    assert data.read().to_arrow().equals(events.take([0, 1, 2, 100, 4, *range(6, 21)]))


def test_refresh_sees_a_local_file_that_was_rewritten_in_place(tmp_path):
    for name in "ab":
        pq.write_table(pa.table({"n": [1]}), tmp_path / f"{name}.parquet")
    data = marquet.open(tmp_path)
    for_both = data.stats["requests"]
    pq.write_table(pa.table({"n": [2]}), tmp_path / "b.parquet")
    data.refresh()
    assert data.stats["requests"] == for_both / 2
    assert data.read(where="n = 2").count() == 1


def test_a_count_skips_the_pages_that_match_wholly(tmp_path):
    marquet.write({"n": list(range(100_000))}, tmp_path / "f.parquet", page_rows=1000)
    scan = marquet.read(tmp_path / "f.parquet", where="n BETWEEN 1500 AND 90500")
    assert scan.count() == 89_001
    assert scan.stats["pages_read"] == 2


def test_bloom_filters_that_outgrow_their_budget_are_probed_by_the_block(
    minio, events, link, tmp_path
):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    rows = events.select(["id", "request_id"])
    catalog = marquet.iceberg.Catalog(
        uri, warehouse=minio.url("small/blooms"), storage=minio.storage
    )
    table = catalog.create_table("db.t", rows.schema, keys=["request_id"])
    for first in range(0, len(rows), 30_000):
        table.append(rows.slice(first, 30_000))
    table = marquet.iceberg.Catalog(uri, storage=link.storage).load_table(
        "db.t", index_bytes="256KiB"
    )
    fetched = []
    for absent in range(20):
        link.traffic()
        assert table.read(where="request_id = ?", params=[f"8{absent:031}"]).count() == 0
        fetched.append(link.traffic().bytes)
    assert sum(fetched[1:]) / 19 < fetched[0] / 10
    wanted = rows[54_321:54_322]
    assert (
        table.read(where="request_id = ?", params=wanted["request_id"].to_pylist())
        .to_arrow()
        .equals(wanted)
    )
