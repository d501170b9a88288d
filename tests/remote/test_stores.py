"""What holds on every store, faults included: on MinIO, Azurite and fake-gcs-server."""

import datetime
import io
import os
import pickle
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import workloads
from link import start_link
from marquet.iceberg import Catalog
from remote.test_faults import ONE_IN_FIVE
from remote.test_upload import PART, start, stored

LATENCY = 0.1  # Long enough for the link to tell rounds apart on a busy machine.
FILES, ROWS = 100, 2000

# The request that makes an object visible.
PUBLISHING = {
    "minio": r"POST .*uploadId|PUT [^?]*$",
    "azurite": r"PUT (.*comp=blocklist|[^?]*$)",
    "fake_gcs": r"uploadType=multipart|PUT ",
}


@pytest.fixture(scope="module", params=list(PUBLISHING))
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def store(request, kind):
    return request.getfixturevalue(kind)


@pytest.fixture(scope="module")
def store_link(store, kind):
    with start_link(store.s3 if kind == "minio" else store.way, hedge=False) as link:
        yield link


@pytest.fixture
def link(store_link):
    store_link.configure()
    return store_link


@pytest.fixture(scope="module")
def sizing(kind):
    """The round that it takes to learn an object's size where there are no suffix ranges."""
    return 1 if kind == "azurite" else 0


@pytest.fixture(scope="module")
def url(store, sample):
    return store.put("stores-sample.parquet", sample.data)


def parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


def numbered(number):
    return parquet(pa.table({"n": [number]}))


def numbers(source):
    return sorted(row["n"] for row in source.read(["n"]).to_pylist())


def start_for_faults(link, key, table, storage=None, **options):
    """A writer whose parts, but for the last, have all reached the link."""
    writer = start(link.url(key), table, {**link.storage, **(storage or {})}, **options)
    parts, deadline = table.nbytes // PART, time.monotonic() + 30
    while (parts := parts - sum(r.method == "PUT" for r in link.traffic().log)) > 0:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return writer


def test_a_lookup_takes_two_rounds_cold_and_then_one(link, url, sample, sizing):
    link.configure(latency=LATENCY)
    file = marquet.open(url, storage=link.storage)
    assert file.stats["requests"] == 1 + sizing
    sample.check_lookup(file)
    traffic = link.traffic()
    assert traffic.rounds == 2 + sizing
    assert traffic.bytes < 900e3 + sizing * (32 << 10)
    sample.check_lookup(file, 9000)
    assert link.traffic().rounds == 1
    assert pa.table(file.read()).equals(sample.table)


def test_a_small_object_is_opened_in_one_request(store, link, folder):
    file = marquet.open(store.put(folder, numbered(7)), storage=link.storage)
    assert (numbers(file), link.traffic().requests) == ([7], 1)


@pytest.mark.parametrize("name", ["p=a b+c%20#é/x", "a?b=c&d;e", "~!$'(),@:"])
def test_a_key_is_literal(store, folder, name):
    key = f"{folder}/{name}"
    marquet.write(pa.table({"n": [1]}), store.url(key), storage=store.storage)
    assert stored(store, key)["n"].to_pylist() == [1]
    for source in store.url(key), store.url(folder + "/"):
        assert numbers(marquet.open(source, storage=store.storage)) == [1]


def test_folders_and_patterns_are_listed(store, folder):
    names = ["a.parquet", "b.txt", "day=1/c.parquet", "day=2/deep/d.parquet", "_hidden"]
    for number, name in enumerate(names):
        store.put(f"{folder}/{name}", numbered(number))
    store.put(f"{folder}/empty", b"")
    store.put(f"{folder}x/beside.parquet", numbered(9))
    found = {"": [0, 1, 2, 3], "/*.parquet": [0], "/**/*.parquet": [0, 2, 3], "/day=*/": [2, 3]}
    for pattern, expected in found.items():
        assert numbers(marquet.open(store.url(folder + pattern), storage=store.storage)) == expected


def test_what_is_missing_or_empty_is_named(store, folder, failure):
    def error(url):
        return failure(lambda: marquet.open(url, storage=store.storage))

    assert error(store.url(folder)).startswith(f"{store.url(folder)}: not found (HTTP 404")
    assert error(store.url(folder + "/")).endswith("the folder has no files")
    assert "HTTP 404" in error(store.url("a/").replace("marquet", "absent"))
    assert "Parquet" in error(store.put(folder, b""))


def test_a_replaced_object_is_an_error(store, folder, sample, other_sample, failure):
    file = marquet.open(store.put(folder, sample.data), storage=store.storage)
    store.put(folder, other_sample.data)
    assert "replaced or removed" in failure(lambda: sample.check_lookup(file))


def test_a_refresh_opens_only_what_the_listing_shows_to_have_changed(store, link, folder):
    for number in range(3):
        store.put(f"{folder}/{number}", numbered(number))
    data = marquet.open(store.url(folder + "/"), storage=link.storage)
    store.put(f"{folder}/1", numbered(7))
    link.configure()
    data.refresh()
    opened = {r.target.removesuffix("?alt=media")[-1] for r in link.traffic().log if r.range}
    assert opened == {"1"}
    assert numbers(data) == [0, 2, 7]


def test_with_one_request_in_five_failing_every_answer_is_right(link, url, sample):
    link.configure(faults=ONE_IN_FIVE, seed=3)
    file = marquet.open(
        url, storage={**link.storage, "stall_timeout": 0.5, "hedge": True}, tail_bytes=8
    )
    keys = random.Random(4).sample(range(len(sample.table)), 100)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: sample.check_lookup(file, key), keys))
    assert pa.table(file.read()).equals(sample.table)
    assert {request.fault for request in link.traffic().log} == {"", *ONE_IN_FIVE}


def test_a_straggler_is_hedged(store, kind, url, sample):
    # A link of its own, since other tests' faults may have spent an endpoint's hedges.
    with start_link(store.s3 if kind == "minio" else store.way) as link:
        file = marquet.open(url, storage={**link.storage, "stall_timeout": 1000})
        link.configure(script=["stall"], only="stores-sample.parquet($|.alt)")
        scan = file.read(where="id = 7", timeout=60)
        assert scan.to_pylist() == sample.table.slice(7, 1).to_pylist()
    assert scan.stats["hedges"] >= 1


def test_a_listing_survives_faults(store, link, folder):
    store.put(f"{folder}/a", numbered(1))
    link.configure(script=["503", "cut", "reset", "lost"], only="prefix=")
    assert numbers(marquet.open(store.url(folder + "/"), storage=link.storage)) == [1]
    assert sum("prefix=" in request.target for request in link.traffic().log) == 5


def test_an_upload_survives_faults(store, kind, link, folder, table):
    script = ["503", "reset", "cut", "lost", "", "503", "lost", "reset"]
    if kind == "fake_gcs" and len(table) > 10:
        # It appends a chunk that comes twice, where Google does not: see test_gcs.py.
        script = ["lost", "cut", "", "503", "reset", "", "reset", "", "503"]
    link.configure(script=script)
    start(store.url(folder), table, link.storage).close()
    assert stored(store, folder).equals(table)


def test_a_damaged_body_is_refused_and_sent_again(store, mock, folder, large):
    def answer(request):
        is_first = request is proxy.requests[0]
        body = request.body.replace(b"PAR1", b"PAR2") if is_first else request.body
        status, headers, reply = request.passed_to(store.port, body)
        statuses.append(status)
        # Azurite does not give the code that Azure does.
        return status, headers, reply.replace(b">InvalidOperation<", b">Md5Mismatch<")

    proxy, statuses = mock(answer), []
    storage = {
        name: value.replace(str(store.port), str(proxy.server_port))
        for name, value in store.storage.items()
    }
    start(store.url(folder), large[:10], storage).close()
    assert stored(store, folder).equals(large[:10])
    assert statuses[0] == 400


def test_nothing_is_visible_before_the_end_or_after_a_drop(store, folder, table):
    writer = start(store.put(folder, b"old"), table, store.storage)
    assert store.get(folder) == b"old"
    del writer
    assert store.get(folder) == b"old"


def test_an_object_that_appeared_meanwhile_is_not_overwritten(store, folder, table, failure):
    writer = start(store.url(folder), table, store.storage, overwrite=False)
    url = store.put(folder, b"first")
    assert failure(writer.close) == f"{url}: it already exists"
    assert store.get(folder) == b"first"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_lost_reply_is_not_taken_for_another_writer(store, kind, link, folder, table, overwrite):
    writer = start_for_faults(link, folder, table, overwrite=overwrite)
    link.configure(script=["lost"], only=PUBLISHING[kind])
    writer.close()
    assert "lost" in [request.fault for request in link.traffic().log]
    assert stored(store, folder).equals(table)


def test_a_write_that_may_have_landed_says_so(store, kind, link, folder, table, failure):
    writer = start_for_faults(link, folder, table, {"max_tries": 1})
    link.configure(faults={"lost": 1}, only=PUBLISHING[kind])
    assert failure(writer.close).endswith("whether it was written is unknown")
    assert stored(store, folder).equals(table)


def test_the_writers_saved_metadata_is_tied_to_the_version(store, link, folder, table, failure):
    url = store.url(folder)
    blob = start(url, table, store.storage).close().save()
    file = marquet.open(url, storage=link.storage, metadata=blob)
    assert link.traffic().requests == 0
    assert pa.table(file.read()).equals(table)
    store.put(folder, store.get(folder)[::-1])
    assert "replaced" in failure(lambda: pa.table(file.read()))


def test_conditional_writes_lose_no_update(store):
    program = Path(marquet.__file__).parents[2] / "tests/remote_test"
    flags = ["--gtest_also_run_disabled_tests", "--gtest_filter=*InABucket"]
    env = {**os.environ, **store.env, "MARQUET_TEST_FOLDER": store.url("conditional")}
    run = subprocess.run([program, *flags], env=env, capture_output=True, text=True, check=False)
    assert "[  PASSED  ] 1 test" in run.stdout, run.stdout


def test_the_command_finds_the_store_in_the_environment(cli, store, folder):
    url = store.url(f"{folder}/a.parquet")
    cli("write", store.put(f"{folder}/a.csv", b"n\n1\n2\n"), url, env=store.env)
    assert cli("read", url, "--where", "n = 2", "--format", "csv", env=store.env).stdout == "n\n2\n"


def test_a_pickle_holds_no_secret(store, url, sample, setenv):
    secrets = {"azure_sas_token": "hunter1", "azure_client_secret": "hunter2"}
    secrets |= {"azure_token": "hunter3", "gcs_token": "hunter4", "hf_token": "hunter5"}
    saved = pickle.dumps(marquet.open(url, storage=store.storage | secrets))
    keys = [value for name, value in store.storage.items() if name.endswith("_key")]
    assert not [secret for secret in ["hunter", *keys] if secret.encode() in saved]
    setenv(**store.env)
    sample.check_lookup(pickle.loads(saved))


@pytest.fixture(scope="module")
def events():
    return workloads.events(FILES * ROWS)


@pytest.fixture(scope="module")
def paths(store, events):
    def put(number):
        rows = events.slice(number * ROWS, ROWS)
        return store.put(f"stores/logs/{number:03}.parquet", parquet(rows))

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(put, range(FILES)))


def look_up(source, events, row):
    wanted = events.select(["request_id", "output"]).slice(row, 1)
    scan = source.read(wanted.column_names, "request_id = ?", [wanted["request_id"][0].as_py()])
    assert scan.to_arrow().equals(wanted)
    assert scan.stats["files_unindexed"] == 0


def test_a_folder_takes_three_rounds_since_its_listing_tells_the_sizes(store, link, folder, sample):
    for number in range(3):
        store.put(f"{folder}/{number}", sample.data)
    link.configure(latency=3 * LATENCY)
    assert marquet.read(store.url(folder + "/"), where="id = 7", storage=link.storage).to_pylist()
    assert link.traffic().rounds == 3


def test_an_indexed_folder_takes_three_rounds_cold_and_then_two(store, link, paths, events):
    marquet.index(store.url("stores/logs/"), keys="request_id", storage=store.storage)
    link.configure(latency=LATENCY)
    data = marquet.open(store.url("stores/logs/"), storage=link.storage)
    for row, rounds, requests in (123_456, 3, 24), (7, 2, 12):
        look_up(data, events, row)
        traffic = link.traffic()
        assert traffic.rounds <= rounds
        assert traffic.requests <= requests


def test_an_indexed_table_takes_four_rounds_cold_and_then_two(store, link, paths, events, tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    catalog = Catalog(uri, warehouse=store.url("stores/lake"), storage=store.storage)
    table = catalog.create_table("db.logs", events.schema)
    table.add_files(paths)
    table.index(keys="request_id")
    link.configure(latency=LATENCY)
    table = Catalog(uri, storage=link.storage).load_table("db.logs")
    for row, rounds, requests in (123_456, 4, 24), (7, 2, 12):
        look_up(table, events, row)
        traffic = link.traffic()
        assert traffic.rounds <= rounds
        assert traffic.requests <= requests


def test_a_catalog_with_no_server_loses_no_commit(store, link, folder):
    properties = {"commit.retry.max-wait-ms": 20, "commit.retry.num-retries": 200}
    catalog = Catalog(store.url(folder), storage=store.storage)
    catalog.create_table("db.t", "n int64", properties=properties)
    with pytest.raises(marquet.AlreadyExistsError):
        catalog.create_table("db.t", "n int64")
    link.configure(faults={"503": 0.03, "reset": 0.03, "lost": 0.03}, seed=1)

    def append(first):
        table = Catalog(store.url(folder), storage=link.storage).load_table("db.t")
        for number in range(first, first + 4):
            table.append([(number,)])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append, [0, 4, 8]))
    assert numbers(catalog.load_table("db.t")) == list(range(12))
    assert store.get(f"{folder}/db/t/metadata/version-hint.text") == b"13"
    assert catalog.list_tables("db") == ["db.t"]


def test_a_table_is_changed_and_kept_up(store, folder, failure):
    catalog = Catalog(store.url(folder), storage=store.storage)
    table = catalog.create_table("db.t", "n int64")
    for number in range(4):
        table.append([(number,)])
    table.index(keys="n")
    table.delete("n = 2")
    orphan = store.put(f"{folder}/db/t/data/orphan.parquet", numbered(9))
    table.remove_orphans(older_than=datetime.timedelta(hours=1))
    assert numbers(marquet.open(orphan, storage=store.storage)) == [9]
    table.maintain(keep_history=0)
    table.remove_orphans(older_than=0)
    assert "not found" in failure(lambda: marquet.open(orphan, storage=store.storage))
    assert numbers(catalog.load_table("db.t")) == [0, 1, 3]
    assert table.read(where="n = 3").to_pylist() == [{"n": 3}]
    catalog.drop_table("db.t")
    assert catalog.list_tables("db") == []
