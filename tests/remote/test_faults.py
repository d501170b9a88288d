"""Reads over a link that fails."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import marquet
import pyarrow as pa
import pytest

ONE_IN_FIVE = {"503": 0.05, "reset": 0.05, "cut": 0.05, "stall": 0.05}


@pytest.mark.parametrize(("hedge", "lookups"), [(True, 1000), (False, 100)])
def test_with_one_request_in_five_failing_every_answer_is_right(
    link, sample, sample_url, hedge, lookups
):
    link.configure(faults=ONE_IN_FIVE, seed=3)
    storage = {**link.storage, "stall_timeout": 0.5, "hedge": hedge}
    file = marquet.open(sample_url, storage=storage, tail_bytes=8)
    keys = random.Random(4).sample(range(len(sample.table)), lookups)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: sample.check_lookup(file, key), keys))
    assert pa.table(file.read()).equals(sample.table)
    assert {request.fault for request in link.traffic().log} == {"", *ONE_IN_FIVE}


def test_a_cut_body_resumes_and_progress_is_not_a_try(link, sample, sample_url):
    link.configure(script=["cut"] * 6)
    file = marquet.open(sample_url, storage={**link.storage, "max_tries": 2})
    traffic = link.traffic()
    assert (traffic.requests, traffic.bytes) == (7, 384 << 10)
    sample.check_lookup(file, len(sample.table) - 1)


def test_an_object_replaced_between_the_halves_of_a_body_is_an_error(
    mock, sample, other_sample, failure
):
    def answer(request):
        if len(server.requests) == 1:
            return request.ranged(sample.data, most=1000, ETag='"old"')
        return request.ranged(other_sample.data, ETag='"new"')

    server = mock(answer)
    assert "replaced" in failure(
        lambda: marquet.open(server.url + "/file", storage={"hedge": False})
    )


def test_a_tables_own_file_is_then_read_again(mock, tmp_path):
    marquet.iceberg.Catalog(tmp_path).create_table("db.t", "n int64")
    metadata = (tmp_path / "db/t/metadata/v1.metadata.json").read_bytes()

    def answer(request):
        if len(server.requests) == 1:
            cut = {"Content-Length": len(metadata), "Connection": "close"}
            return 200, {**cut, "ETag": '"old"'}, b"x" * 100
        return 200, {"ETag": '"new"'}, metadata

    server = mock(answer)
    table = marquet.iceberg.open_table(server.url + "/v.metadata.json", storage={"hedge": False})
    assert (table.schema.names, len(server.requests)) == (["n"], 3)


def test_gives_up_after_its_tries(link, sample_url, failure):
    link.configure(faults={"503": 1})
    storage = {**link.storage, "max_tries": 4}
    assert "HTTP 503 SlowDown" in failure(lambda: marquet.open(sample_url, storage=storage))
    assert link.traffic().requests == 4


def test_retries_are_counted_apart(link, sample_url):
    link.configure(script=["503", "503"])
    scan = marquet.read(sample_url, columns=[], storage=link.storage)
    pa.table(scan)
    assert (scan.stats["requests"], scan.stats["rounds"], scan.stats["retries"]) == (1, 1, 2)


def test_a_straggler_is_hedged(mock, sample):
    stragglers, released = threading.Semaphore(0), threading.Event()

    def answer(request):
        if stragglers.acquire(blocking=False):
            released.wait()
        return request.ranged(sample.data)

    server = mock(answer)
    file = marquet.open(server.url + "/file", storage={"stall_timeout": 1000})
    stragglers.release()
    scan = file.read(where="id = 7", timeout=60)
    try:
        assert scan.to_pylist() == sample.table.slice(7, 1).to_pylist()
    finally:
        released.set()
    assert scan.stats["hedges"] >= 1
    assert scan.stats["retries"] == 0


def test_a_stall_times_out(link, sample_url, failure):
    link.configure(faults={"delay": 1}, delay=30)
    storage = {**link.storage, "stall_timeout": 0.1, "max_tries": 2}
    assert failure(lambda: marquet.open(sample_url, storage=storage)) == (
        f"{sample_url}: the server sent nothing for 0.1 s (2 tries)"
    )


def test_the_time_limit_of_a_one_shot_read_covers_opening(link, sample_url, failure):
    link.configure(faults={"delay": 1}, delay=30)
    assert failure(lambda: marquet.read(sample_url, storage=link.storage, timeout=0.1)) == (
        f"{sample_url}: the time limit has passed"
    )


@pytest.mark.parametrize(
    "refusal",
    [
        (520, {}, ""),
        (522, {}, ""),
        (524, {}, ""),
        (400, {}, "<Error><Code>ThrottlingException</Code></Error>"),
        (400, {}, '{"__type": "com.amazon.coral.availability#ThrottlingException"}'),
        (400, {"x-amzn-ErrorType": "ThrottlingException:http://internal.example/"}, "{}"),
    ],
)
def test_a_proxys_faults_and_throttling_are_tried_again(mock, sample, refusal):
    server = mock(lambda r: refusal if len(server.requests) < 3 else r.ranged(sample.data))
    assert marquet.open(server.url + "/file", storage={"hedge": False}).stats["retries"] == 2
