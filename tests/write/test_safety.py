"""However a write ends, short of `close`, the destination is as it was."""

import os
import signal
import subprocess
import sys

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

OLD = b"the old contents"

# Says when bytes have reached the sink, and then writes without end.
ENDLESS = """
import itertools, os, sys, marquet
with marquet.Writer(sys.argv[1], "x binary", row_group_rows=100, compression="none") as writer:
    rows = ((os.urandom(100),) for _ in itertools.count())
    writer.write_rows(itertools.islice(rows, 200)).flush_row_group()
    print(writer.tell(), flush=True)
    writer.write_rows(rows)
"""

NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "data.parquet"
    path.write_bytes(OLD)
    return path


def start(script, path):
    return subprocess.Popen(
        [sys.executable, "-c", script, path],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell ignores SIGINT in what it starts in the background.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def errors_of(process):
    try:
        return process.communicate(timeout=60)[1]
    finally:
        process.kill()


def assert_as_it_was(path):
    assert path.read_bytes() == OLD
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal(path, number):
    process = start(ENDLESS, path)
    written = process.stdout.readline()
    process.send_signal(number)
    errors = errors_of(process)
    assert int(written) > 20_000
    assert process.returncode == -number
    assert ("KeyboardInterrupt" in errors) == (number == signal.SIGINT)
    assert_as_it_was(path)


def test_a_disk_with_no_room(path):
    last_line = errors_of(start(NO_ROOM + ENDLESS, path)).splitlines()[-1]
    assert "StorageError" in last_line
    assert str(path) in last_line
    assert_as_it_was(path)


def test_an_exception(path):
    with pytest.raises(ZeroDivisionError), marquet.Writer(path, "x int64") as writer:
        writer.write_rows([(1,)]).flush_row_group().write_rows([(1 // 0,)])
    assert_as_it_was(path)


def test_a_writer_that_is_dropped(path):
    marquet.Writer(path, "x int64").write_rows([(1,)]).flush_row_group()
    assert_as_it_was(path)


def test_a_refusal_to_overwrite(path):
    with pytest.raises(marquet.AlreadyExistsError):
        marquet.write(pa.table({"x": [1]}), path, overwrite=False)
    assert_as_it_was(path)


def test_a_rejected_batch_leaves_the_writer_usable(path):
    schema = pa.schema([("a", pa.int64()), pa.field("b", pa.string(), nullable=False)])
    with marquet.Writer(path, schema) as writer:
        writer.write(pa.table({"a": [1], "b": ["one"]}))
        with pytest.raises(marquet.InvalidArgumentError, match='row 2, column "b": a required'):
            writer.write(pa.table({"a": [2, 3], "b": ["two", None]}))
        writer.write(pa.table({"a": [4], "b": ["four"]}))
    assert pq.read_table(path).to_pydict() == {"a": [1, 4], "b": ["one", "four"]}


def test_an_upload_starts_before_the_end_and_is_aborted_with_the_writer(minio):
    key = "write/aborted.parquet"
    minio.put(key, OLD)

    def uploads():
        listing = minio.client.list_multipart_uploads(Bucket=minio.bucket, Prefix=key)
        return listing.get("Uploads", [])

    writer = marquet.Writer(minio.url(key), "x binary", storage=minio.storage, compression="none")
    for _ in range(40):
        writer.write_rows([(os.urandom(4 << 20),)]).flush_row_group()
        if uploads():
            break
    assert len(uploads()) == 1
    writer.abort()
    assert uploads() == []
    assert minio.get(key) == OLD
