"""Reading, signing and errors, against MinIO."""

import email.utils
import os

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers

KEYS = ["p=a b+c%20#é/x", "q?x=1&y=2", "~!$'(),;@:*", '[1]{2}\\^|<>"`', "日本語/😀", " a / b "]


@pytest.mark.parametrize("key", KEYS)
def test_keys_are_literal(minio, folder, key):
    table = pa.table({"a": [1, 2]})
    url = minio.url(f"{folder}/{key}")
    with marquet.Writer(url, table.schema, storage=minio.storage) as writer:
        writer.write(table)
    assert pq.read_table(pa.BufferReader(minio.get(f"{folder}/{key}"))).equals(table)
    assert pa.table(marquet.read(url, storage=minio.storage)).equals(table)
    listed = marquet.read(minio.url(folder), columns=["a", "_file"], storage=minio.storage)
    assert listed.to_pylist() == [{"a": 1, "_file": url}, {"a": 2, "_file": url}]


def test_reads_by_s3a_and_by_presigned_url(minio, sample, sample_url):
    sample.check(sample_url.replace("s3:", "s3a:"), **minio.storage)
    object_ = {"Bucket": minio.bucket, "Key": "remote-sample.parquet"}
    sample.check(minio.client.generate_presigned_url("get_object", object_))


def test_opening_is_one_suffix_read_and_connections_are_shared(link, sample_url):
    for _ in range(5):
        marquet.open(sample_url, storage=link.storage)
    traffic = link.traffic()
    assert [(r.method, r.range) for r in traffic.log] == [("GET", f"bytes=-{384 << 10}")] * 5
    assert traffic.connections == 1


def test_no_more_requests_run_at_once_than_allowed(link, sample, sample_url):
    link.configure(latency=0.01)
    file = marquet.open(sample_url, storage={**link.storage, "connections": 1})
    assert len(file.take([1, 9000, 16000], columns=["id"]).to_pylist()) == 3
    assert pa.table(file.read()).equals(sample.table)
    traffic = link.traffic()
    assert traffic.rounds == traffic.requests > 2


def test_a_replaced_or_removed_object_is_an_error(minio, folder, sample, other_sample, failure):
    url = minio.put(folder, sample.data)
    file = marquet.open(url, storage=minio.storage)
    minio.put(folder, other_sample.data)
    expected = f"{url}: it was replaced or removed after it was opened (open it again)"
    assert failure(lambda: sample.check_lookup(file)) == expected
    minio.client.delete_object(Bucket=minio.bucket, Key=folder)
    assert failure(lambda: sample.check_lookup(file)) == expected


def test_one_key_in_two_buckets_never_shares_a_cache_entry(mock, sample, other_sample):
    samples = {"/one/key": sample, "/two/key": other_sample}
    server = mock(lambda request: request.ranged(samples[request.target].data, ETag='"same"'))
    cache = marquet.Cache(memory_bytes=1 << 26)
    for target, each in samples.items():
        each.check_lookup(
            marquet.open("s3:/" + target, storage={"endpoint": server.url}, cache=cache)
        )


def test_one_key_at_two_endpoints_never_shares_a_cache_entry(mock, sample, other_sample):
    cache = marquet.Cache(memory_bytes=1 << 26)
    for each in (sample, other_sample):
        server = mock(lambda request, data=each.data: request.ranged(data, ETag='"same"'))
        each.check_lookup(marquet.open("s3://b/k", storage={"endpoint": server.url}, cache=cache))


def test_a_cache_never_serves_an_object_that_was_overwritten(minio, folder, sample, other_sample):
    cache = marquet.Cache(memory_bytes=1 << 26)
    for each in (sample, other_sample):
        url = minio.put(folder, each.data)
        each.check_lookup(marquet.open(url, storage=minio.storage, cache=cache))


def test_a_wrong_region_is_corrected_by_minio(minio, sample, sample_url):
    sample.check(sample_url, **{**minio.storage, "region": "eu-north-1"})


def test_a_region_redirect_is_followed_and_remembered(mock, minio, sample):
    def answer(request):
        if "/ap-south-1/s3/" in request.headers["Authorization"]:
            return request.ranged(sample.data)
        return 301, {"x-amz-bucket-region": "ap-south-1"}, ""

    server = mock(answer)
    storage = {**minio.storage, "endpoint": server.url, "hedge": False}
    for _ in range(2):
        marquet.open("s3://far/key", storage=storage)
    assert len(server.requests) == 3


def test_a_signature_never_follows_a_redirect_to_another_host(mock, minio, sample):
    elsewhere = mock(lambda request: request.ranged(sample.data))
    front = mock(lambda request: (307, {"Location": elsewhere.url + "/file"}, ""))
    sample.check("s3://b/k", **{**minio.storage, "endpoint": front.url, "session_token": "secret"})
    assert front.requests[0].headers["x-amz-security-token"] == "secret"
    sent = {name.lower() for request in elsewhere.requests for name in request.headers}
    assert sent <= {"host", "user-agent", "accept", "accept-encoding", "range"}


def test_a_wrong_clock_is_corrected(mock, minio, sample):
    def answer(request):
        if request.headers["x-amz-date"].startswith("20010909"):
            return request.ranged(sample.data)
        date = email.utils.formatdate(1e9, usegmt=True)
        return 403, {"Date": date}, "<Error><Code>RequestTimeTooSkewed</Code></Error>"

    sample.check("s3://b/k", **{**minio.storage, "endpoint": mock(answer).url})


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_reads_over_connections_of_its_own(link, sample, sample_url):
    file = marquet.open(sample_url, storage=link.storage)
    sample.check_lookup(file, 1)
    before = {request.connection for request in link.traffic().log}
    if (child := os.fork()) == 0:
        try:
            sample.check_lookup(file, 9000)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert before.isdisjoint(request.connection for request in link.traffic().log)
    sample.check_lookup(file, 16000)


def test_the_command_says_in_one_line_what_went_wrong(cli, minio, folder, sample, sample_url):
    def error(url, **env):
        line = cli.error("read", url, env={**minio.env, **env})
        assert line.startswith(f"marquet: {url}: ")
        assert minio.secret_access_key not in line
        return line

    assert error(minio.url("none")).endswith("not found (HTTP 404 NoSuchKey)")
    assert "no such bucket" in error("s3://no-bucket/key")
    assert "SignatureDoesNotMatch" in error(sample_url, AWS_SECRET_ACCESS_KEY="wrong")
    assert "without AWS credentials" in error(
        sample_url, AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY=""
    )
    assert "it is empty" in error(minio.put(f"{folder}/empty", b""))
    for name, data in [("text.parquet", b"a,b\n1,2\n" * 9), ("cut", sample.data[:-99])]:
        assert "Parquet" in error(minio.put(f"{folder}/{name}", data))
    assert "not supported" in cli.error("read", "ftp://host/key")


def test_a_refused_connection_is_given_up_on_long_before_its_tries_are_spent(minio, failure):
    storage = {**minio.storage, "endpoint": f"http://127.0.0.1:{servers.free_port()}"}
    storage["max_tries"] = 1000
    message = failure(lambda: marquet.open("s3://b/k", storage=storage, timeout=60))
    assert message.startswith("s3://b/k: Failed to connect to 127.0.0.1")


def test_bad_credentials_are_not_tried_again(link, sample_url, failure):
    storage = {**link.storage, "secret_access_key": "wrong"}
    assert "access denied" in failure(lambda: marquet.open(sample_url, storage=storage))
    assert link.traffic().requests == 3  # As an object, then as a folder with its key index.


def test_settings_for_new_objects_are_left_off_reads(minio, mock, sample, sample_url):
    encrypted = {"X-Amz-Server-Side-Encryption": "AES256"}
    sample.check(sample_url, **minio.storage, headers=encrypted)

    store = mock(lambda request: request.ranged(sample.data))
    for_reads = {"x-amz-request-payer": "a", "x-amz-server-side-encryption-customer-key": "b"}
    headers = {**for_reads, "x-amz-storage-class": "GLACIER_IR"}
    marquet.open("s3://b/k", storage={"endpoint": store.url, "headers": headers})
    sent = store.requests[0].headers
    assert {name: sent[name] for name in headers if name in sent} == for_reads
