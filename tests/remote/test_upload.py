"""Writing to S3."""

import http.client
import os
import signal
import subprocess
import time

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PART = 5 << 20


def start(url, table, storage, **options):
    storage = {**storage, "part_bytes": PART}
    writer = marquet.Writer(
        url, table.schema, storage=storage, compression="none", row_group_bytes=1 << 20, **options
    )
    writer.write(table)
    writer.flush_row_group()
    return writer


def stored(minio, key):
    return pq.read_table(pa.BufferReader(minio.get(key)))


def open_uploads(minio, key):
    return minio.client.list_multipart_uploads(Bucket=minio.bucket, Prefix=key).get("Uploads", [])


def test_parts_are_equal_and_leave_before_the_end(minio, link, folder, large):
    key = f"{folder}/p=a b+c%20#é/x"
    writer = start(minio.url(key), large, link.storage)
    assert len(open_uploads(minio, key)) == 1
    writer.close()
    sizes = sorted(r.uploaded for r in link.traffic().log if r.method == "PUT")
    assert sizes[1:] == [PART] * 3
    assert stored(minio, key).equals(large)


def test_survives_every_fault(minio, link, folder, table):
    link.configure(script=["503", "reset", "cut", "lost", "", "503", "lost", "stall", "reset"])
    start(minio.url(folder), table, {**link.storage, "stall_timeout": 2}).close()
    assert stored(minio, folder).equals(table)


def test_a_body_that_is_damaged_on_its_way_is_refused_and_sent_again(minio, mock, folder, table):
    statuses = []

    def answer(request):
        is_first = request is next((r for r in proxy.requests if r.method == "PUT"), None)
        body = request.body[::-1] if is_first else request.body
        connection = http.client.HTTPConnection(minio.endpoint.removeprefix("http://"))
        connection.request(request.method, request.target, body, dict(request.headers))
        with connection.getresponse() as reply:
            statuses.append(reply.status)
            result = reply.status, {"ETag": reply.headers["ETag"]}, reply.read()
        connection.close()
        return result

    proxy = mock(answer)
    start(minio.url(folder), table, {**minio.storage, "endpoint": proxy.url}).close()
    assert stored(minio, folder).equals(table)
    assert statuses.count(400) == 1
    # Amazon asks for this very header under Object Lock, though MinIO does not.
    assert all(r.headers["Content-MD5"] for r in proxy.requests if r.method == "PUT")


def test_a_write_that_may_have_landed_says_so(minio, link, folder, table, failure):
    writer = start(minio.url(folder), table, {**link.storage, "max_tries": 1})
    link.configure(faults={"lost": 1}, only=r"POST .*uploadId|PUT [^?]*$")
    assert failure(writer.close).endswith("whether it was written is unknown")
    assert stored(minio, folder).equals(table)


@pytest.mark.parametrize("second_try", ["", "503"])
@pytest.mark.parametrize("check", ["reset", "503"])
def test_a_write_that_cannot_be_checked_says_so(
    minio, link, folder, sample, failure, second_try, check
):
    storage = {**link.storage, "max_tries": 2}
    writer = start(minio.url(folder), sample.table[:10], storage, overwrite=False)
    link.configure(script=["lost", second_try], faults={check: 1})
    assert "whether it was written is unknown" in failure(writer.close)
    assert stored(minio, folder).equals(sample.table[:10])


def test_a_dropped_writer_aborts_its_upload_and_keeps_the_old_object(minio, folder, table):
    writer = start(minio.put(folder, b"old"), table, minio.storage)
    del writer
    assert minio.get(folder) == b"old"
    assert open_uploads(minio, folder) == []


@pytest.mark.parametrize("failing", ["PUT", "POST .*uploadId"])
def test_a_failed_upload_is_aborted(minio, link, folder, large, failing, failure):
    link.configure(faults={"503": 1}, only=failing)
    url = minio.put(folder, b"old")
    assert "SlowDown" in failure(
        lambda: start(url, large, {**link.storage, "max_tries": 2}).close()
    )
    assert minio.get(folder) == b"old"
    assert open_uploads(minio, folder) == []


def test_refuses_to_overwrite_an_object_that_appeared_meanwhile(minio, folder, table, failure):
    writer = start(minio.url(folder), table, minio.storage, overwrite=False)
    url = minio.put(folder, b"first")
    assert failure(writer.close) == f"{url}: it already exists"
    assert minio.get(folder) == b"first"
    assert open_uploads(minio, folder) == []


@pytest.mark.parametrize("failures", [1, 99])
def test_an_error_in_the_body_of_a_200_is_no_success(mock, large, failures, failure):
    def completions():
        return [r for r in server.requests if r.method == "POST" and "uploadId" in r.target]

    def answer(request):
        if request.method != "POST":
            return 404 if request.method == "HEAD" else 200, {"ETag": '"part"'}, ""
        name, content = "CompleteMultipartUploadResult", "<ETag>whole</ETag>"
        if not completions():
            name, content = "InitiateMultipartUploadResult", "<UploadId>a/b</UploadId>"
        elif len(completions()) <= failures:
            name, content = "Error", "<Code>InternalError</Code>"
        return 200, {}, f" \n<{name}>{content}</{name}>"

    server = mock(answer)
    writer = start("s3://b/k", large, {"endpoint": server.url, "max_tries": 2})
    if failures == 1:
        writer.close()
    else:
        assert "InternalError" in failure(writer.close)
    assert len(completions()) == 2
    assert (server.requests[-1].method == "DELETE") == (failures > 1)


def test_headers_that_describe_the_object_reach_it(minio, folder, table):
    headers = {"x-amz-meta-team": "data", "Content-Type": "application/vnd.apache.parquet"}
    headers["x-amz-meta-note"] = ""
    start(minio.url(folder), table, {**minio.storage, "headers": headers}).close()
    head = minio.client.head_object(Bucket=minio.bucket, Key=folder)
    assert head["Metadata"]["team"] == "data"
    assert head["ContentType"] == "application/vnd.apache.parquet"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_leaves_the_upload_alone(minio, folder, large):
    writer = start(minio.url(folder), large, minio.storage)
    if (child := os.fork()) == 0:
        del writer
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    writer.close()
    assert stored(minio, folder).equals(large)


def test_interrupting_the_command_aborts_its_upload(cli, minio, link, folder, large, tmp_path):
    pq.write_table(large, tmp_path / "in.parquet")
    link.configure(faults={"delay": 1}, delay=600, only="partNumber=2")
    command = [cli.path, "write", tmp_path / "in.parquet", minio.put(folder, b"old")]

    def stored_bytes():
        return sum(
            part["Size"]
            for upload in open_uploads(minio, folder)
            for part in minio.client.list_parts(
                Bucket=minio.bucket, Key=folder, UploadId=upload["UploadId"]
            ).get("Parts", [])
        )

    # The command waits for one part's reply. A server need not drop a part that it is still
    # storing, so the signal comes once it has them all.
    blob_bytes = sum(len(blob) for blob in large["blob"].to_pylist())
    with subprocess.Popen(command, env={**os.environ, **link.env}) as process:
        while process.poll() is None and stored_bytes() < blob_bytes:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert minio.get(folder) == b"old"
    assert open_uploads(minio, folder) == []


@pytest.mark.parametrize("algorithm", ["CRC32", "crc32c", "CRC64NVME", "SHA1", "SHA256"])
def test_a_checksum_that_is_asked_for_reaches_every_part(minio, folder, table, algorithm):
    headers = {"x-amz-checksum-algorithm": algorithm}
    if algorithm == "CRC64NVME":
        headers["x-amz-checksum-type"] = "FULL_OBJECT"
    start(minio.url(folder), table, {**minio.storage, "headers": headers}).close()
    head = minio.client.head_object(Bucket=minio.bucket, Key=folder, ChecksumMode="ENABLED")
    assert head[f"Checksum{algorithm.upper()}"]
    assert stored(minio, folder).equals(table)


def test_an_unknown_checksum_is_refused_before_any_request(link, folder, large, failure):
    storage = {**link.storage, "headers": {"x-amz-checksum-algorithm": "ADLER"}}
    assert '"ADLER", not CRC32' in failure(lambda: start(link.url(folder), large, storage))
    assert link.traffic().requests == 0


def test_only_a_conditional_write_carries_metadata(minio, folder, table):
    """S3 Tables takes none."""
    for overwrite in True, False:
        key = f"{folder}/{overwrite}"
        start(minio.url(key), table, minio.storage, overwrite=overwrite).close()
        metadata = minio.client.head_object(Bucket=minio.bucket, Key=key)["Metadata"]
        assert list(metadata) == ([] if overwrite else ["marquet-upload"])


def test_a_write_with_no_mark_is_not_taken_for_the_object_before_it(
    minio, link, folder, table, failure
):
    start(minio.url(folder), table, minio.storage).close()
    other = minio.get(folder)[::-1]
    minio.put(folder, other)
    writer = start(minio.url(folder), table, {**link.storage, "max_tries": 2})
    link.configure(faults={"503": 1}, only=r"POST .*uploadId|PUT [^?]*$")
    assert "SlowDown" in failure(writer.close)
    assert minio.get(folder) == other
