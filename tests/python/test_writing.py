"""Writers, sinks and conversion."""

import gzip
import io
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import fsspec
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SCHEMA = "id int32 not null, tags list<string>"


class Sink:
    def __init__(self, error=None):
        self.data, self.events, self.threads, self.error = b"", [], set(), error

    def write(self, data):
        self.threads.add(threading.get_ident())
        if self.error:
            raise self.error
        self.data += data

    def commit(self):
        self.events.append("commit")

    def abort(self):
        self.events.append("abort")


def test_close_describes_each_row_group(tmp_path):
    path, seen = tmp_path / "a.parquet", []
    with marquet.Writer(
        path,
        SCHEMA,
        keys="id",
        compression={"id": "gzip"},
        metadata={"k": "v"},
        progress=seen.append,
    ) as writer:
        writer.write_rows([(1, ["a"]), {"id": 2}]).flush_row_group()
        writer.write(pa.record_batch({"tags": [["b"]], "id": [3]}))
        assert not path.exists()
    groups = pickle.loads(pickle.dumps(writer.close())).row_groups
    assert [(group.rows, group.column("id").statistics.max) for group in groups] == [
        (range(2), 2),
        (range(2, 3), 3),
    ]
    assert writer.tell() == path.stat().st_size
    assert [progress.rows for progress in seen] == [2, 3]
    theirs = pq.ParquetFile(path)
    assert theirs.read().to_pydict() == {"id": [1, 2, 3], "tags": [["a"], None, ["b"]]}
    assert theirs.metadata.row_group(0).column(0).compression == "GZIP"
    assert theirs.metadata.metadata[b"k"] == b"v"
    assert marquet.open(path, metadata=writer.close().save([1])).read().to_pydict()["id"] == [3]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((2**31, []), 'row 1: column "id": "2147483648" is not a value of int32'),
        ((1.5, []), '"1.5" is not a value of int32'),
        ((None, []), 'column "id": a value is required'),
        ((1, "abc"), 'column "tags": the value must be a list, not str'),
        ((1, [b"\xff"]), "not valid UTF-8"),
        ((1, ["\ud800"]), "not valid Unicode"),
        ((1,), "expected 2 values, not 1"),
        ({"id": 1, "tag": []}, 'no column "tag" .did you mean "tags"'),
    ],
)
def test_a_bad_row_is_named_and_writing_goes_on(row, message):
    buffer = io.BytesIO()
    with marquet.Writer(buffer, SCHEMA) as writer:
        with pytest.raises(marquet.InvalidArgumentError, match=message):
            writer.write_rows([(0, ["lost"]), row])
        writer.write_rows([(7, [])])
    assert pq.read_table(buffer).to_pylist() == [{"id": 7, "tags": []}]


def test_rows_from_a_generator_leave_before_it_ends():
    def rows():
        yield from ((n, None) for n in range(60_000))
        assert len(sink.data) > 100_000

    sink = Sink()
    marquet.write(
        rows(),
        sink,
        schema=SCHEMA,
        row_group_rows=2000,
        compression="none",
        column_encoding={"id": "plain"},
    )
    assert pq.read_table(io.BytesIO(sink.data))["id"].to_pylist() == list(range(60_000))
    assert (sink.events, sink.threads) == (["commit"], {threading.get_ident()})


def test_an_exception_or_a_dropped_writer_leaves_the_destination(tmp_path):
    path, sink = tmp_path / "a.parquet", Sink()
    path.write_bytes(b"old")
    with pytest.raises(KeyError), marquet.Writer(path, SCHEMA) as writer:
        writer.write_rows([(1, [])]).flush_row_group()
        raise KeyError
    for destination in (path, sink):
        marquet.Writer(destination, SCHEMA).write_rows([(1, [])]).flush_row_group()
    with pytest.raises(FileExistsError):
        marquet.write({"id": [1]}, path, overwrite=False)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["a.parquet"], b"old")
    assert sink.events == ["abort"]


def test_a_sinks_exception_reaches_the_caller_and_aborts_it():
    sink = Sink(BrokenPipeError("gone"))
    with pytest.raises(BrokenPipeError) as caught:
        marquet.write({"id": [1]}, sink)
    assert (caught.value.__cause__, sink.events) == (sink.error, ["abort"])


def test_a_failing_stream_publishes_nothing(tmp_path):
    def batches():
        yield pa.record_batch({"id": [1]})
        raise RuntimeError("no more")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
    with pytest.raises(marquet.ExternalError, match="no more"):
        marquet.write(reader, tmp_path / "a.parquet")
    assert os.listdir(tmp_path) == []


def test_fsspec_files_are_destinations(tmp_path):
    for url in ("memory://written.parquet", str(tmp_path / "a.parquet")):
        marquet.write({"id": [2, 1]}, fsspec.open(url, "wb"), sort_by="id")
        with fsspec.open(url) as file:
            assert pq.read_table(file).to_pydict() == {"id": [1, 2]}


def test_threads_take_turns_at_a_writer():
    buffer = io.BytesIO()
    with marquet.Writer(buffer, "id int64") as writer, ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: writer.write_rows([(n,)] * 100), range(64)))
    assert sorted(pq.read_table(buffer)["id"].to_pylist()) == sorted(list(range(64)) * 100)


def test_a_wrong_option_is_refused_with_the_nearest():
    with pytest.raises(ValueError, match='did you mean "row_group_bytes"'):
        marquet.Writer(io.BytesIO(), SCHEMA, row_groups_bytes="4MiB")


def test_text_converts_from_paths_bytes_and_pipes(tmp_path):
    text = b"zip;n\n00501;1\n10001;n/a\n"
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(text))
    read_end, write_end = os.pipe()
    os.write(write_end, text)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        for source in (tmp_path / "in.csv.gz", text, pipe):
            seen, path = [], tmp_path / "out.parquet"
            marquet.convert(source, path, schema="n int8", nulls=["n/a"], progress=seen.append)
            expected = pa.table({"zip": ["00501", "10001"], "n": pa.array([1, None], pa.int8())})
            assert pq.read_table(path).equals(expected)
            assert seen[-1].rows == 2


def test_a_guess_about_text_is_logged(caplog):
    marquet.convert(b"Sales report\n\nid,n\n1,2\n3,4\n", io.BytesIO())
    assert [(record.name, record.levelname) for record in caplog.records] == [
        ("marquet", "WARNING")
    ]


def test_json_lines_convert_and_broken_ones_name_their_line(tmp_path):
    path, sink = tmp_path / "in.jsonl", Sink()
    path.write_text('{"a": {"b": 1}}\n{"a": {"b": 2.5}}\n')
    assert marquet.write(path, sink).num_rows == 2
    assert pq.read_table(io.BytesIO(sink.data))["a"].to_pylist() == [{"b": 1.0}, {"b": 2.5}]
    path.write_text('{"a": 1}\n{"a": \n')
    with pytest.raises(ValueError, match="line 2"):
        marquet.convert(path, sink := Sink())
    assert sink.events == ["abort"]


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    marquet.write({"a": [1]}, "~/a.parquet")
    assert os.listdir() == ["home"]
    assert marquet.read("~/*.parquet").to_pydict() == {"a": [1]}


@pytest.mark.parametrize("nothing", [[], {"a": []}])
def test_no_rows_need_a_schema(tmp_path, nothing):
    with pytest.raises(marquet.InvalidArgumentError, match="there are no rows"):
        marquet.write(nothing, tmp_path / "a")
