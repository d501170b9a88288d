"""Threads, signals, fork and exit. Each test runs a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import marquet
import pytest
from python.events import events_bytes

PRELUDE = "import io, os, signal, socket, sys, threading, time, marquet\n"


@pytest.fixture
def run(tmp_path):
    def run_script(script, env=None, flags=()):
        package = Path(marquet.__file__).parent.parent
        done = subprocess.run(
            [sys.executable, *flags, "-c", PRELUDE + textwrap.dedent(script)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(package), **(env or {})},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    (tmp_path / "events.parquet").write_bytes(events_bytes())
    return run_script


def test_no_other_package_is_needed(run):
    script = """
        marquet.write([{"id": 1}], "a.parquet")
        print(marquet.read("a.parquet").to_pylist())
    """
    assert run(script, flags=["-S"]) == "[{'id': 1}]"


def test_other_threads_run_and_ctrl_c_lands_during_a_stalled_get(run):
    script = """
        server = socket.create_server(("127.0.0.1", 0))

        def stall():
            connection, _ = server.accept()
            connection.recv(9999)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(600)

        threading.Thread(target=stall, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.parquet"
        try:
            marquet.open(url, storage={"stall_timeout": 600})
        except KeyboardInterrupt:
            print(marquet.open("events.parquet").num_rows)
    """
    assert run(script) == "20000"


# It lands while the caller waits, or while it runs a source's own code. Python itself drops one
# that lands in a weak reference's callback, so each case makes sure of where it lands.
STALLED = """
            async def read_range(self, offset, length):
                if self.stalls:
                    Source.stalls = False
                    await asyncio.sleep(0.5)
                    os.kill(os.getpid(), signal.SIGINT)
                    await asyncio.sleep(600)
"""
IN_THE_SOURCE = """
            def read_range(self, offset, length):
                if self.stalls:
                    Source.stalls = False
                    signal.raise_signal(signal.SIGINT)
"""


@pytest.mark.parametrize("read_range", [STALLED, IN_THE_SOURCE], ids=["stalled", "in the source"])
def test_ctrl_c_is_not_lost_inside_another_librarys_loop(run, read_range):
    script = f"""
        import asyncio, pyarrow as pa

        class Source:
            data, stalls = open("events.parquet", "rb").read(), False
            def byte_length(self):
                return len(self.data)
            {read_range}
                return self.data[offset : offset + length]

        scan = marquet.open(Source()).read(read_ahead_bytes=1, batch_rows=100)
        reader = pa.RecordBatchReader.from_stream(scan)
        try:
            Source.stalls = True
            try:
                reader.read_all()
            except OSError:
                time.sleep(0)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(script) == "interrupted"


def test_eight_threads_share_file_objects(run):
    script = """
        from concurrent.futures import ThreadPoolExecutor

        shared = io.BytesIO(open("events.parquet", "rb").read())
        files = [marquet.open(source) for source in (shared, shared, open("events.parquet", "rb"))]

        def look_up(n):
            return files[n % 3].read(["text"], "id = ?", [n]).to_pylist() == [{"text": f"row {n}"}]

        with ThreadPoolExecutor(8) as threads:
            print(all(threads.map(look_up, range(0, 20000, 37))))
    """
    assert run(script) == "True"


def test_the_process_exits_while_daemon_threads_read_and_write(run):
    script = """
        class Slow(io.BytesIO):
            def read(self, size):
                time.sleep(0.0005)
                return super().read(size)

        data = open("events.parquet", "rb").read()
        started = threading.Semaphore(0)

        def work(source):
            while True:
                try:
                    marquet.write(marquet.read(source), io.BytesIO())
                except marquet.CancelledError:
                    return
                started.release()

        for source in [Slow(data), Slow(data), data, "events.parquet"] * 2:
            threading.Thread(target=work, args=[source], daemon=True).start()
        for _ in range(8):
            started.acquire()
        paused = iter(marquet.read(Slow(data), batch_rows=10))
        next(paused)
        unclosed = marquet.Writer("unclosed.parquet", "id int64").write_rows([(1,)])
    """
    for _ in range(4):
        assert run(script) == ""


def test_duckdb_pulls_a_python_source_from_its_own_threads(run):
    script = """
        import duckdb

        source = io.BytesIO(open("events.parquet", "rb").read())
        scan = marquet.read(source, batch_rows=100, read_ahead_bytes=1)
        duckdb.sql("set threads = 8")
        print(duckdb.sql("select sum(a.id) from scan a join scan b using (id)").fetchone()[0])
        unfinished = duckdb.sql("select * from scan")
        unfinished.fetchone()
    """
    assert run(script) == str(sum(range(20_000)))


def test_a_forked_child_reads_and_leaves_the_parents_upload_alone(run, minio):
    source, target = (
        minio.put("python/fork.parquet", events_bytes()),
        minio.url("python/up.parquet"),
    )
    script = f"""
        file = marquet.open({source!r}, cache=marquet.Cache())
        before = file.read(where="id = 5").to_pylist()
        paused = iter(file.read(batch_rows=10))
        next(paused)
        targets = [{target!r}, "local"]
        writers = [marquet.Writer(to, "b binary", compression="none") for to in targets]
        for writer in writers:
            writer.write_rows((os.urandom(1 << 20),) for _ in range(20)).flush_row_group()

        if (child := os.fork()) == 0:
            assert file.read(where="id = 5").to_pylist() == before
            assert len(file.read().to_pylist()) == 20000
            for inherited in (writers[0].close, paused.__next__):
                try:
                    inherited()
                    sys.exit(1)
                except marquet.ClosedError:
                    pass
            with writers[1]:
                sys.exit(0)
        status = os.waitpid(child, 0)[1]
        rest = sum(map(len, paused))
        for writer in writers:
            writer.close()
        print(status, rest, [marquet.verify(to).ok for to in targets])
    """
    assert run(script, minio.env, ["-Wignore::DeprecationWarning"]) == "0 19990 [True, True]"
