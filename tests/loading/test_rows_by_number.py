"""A handle as a sequence of rows, and `take` by `_file` and `_row`."""

import pickle
import random

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture(params=["file", "folder", "table"])
def handle_and_ids(request, tmp_path):
    if request.param == "table":
        table = marquet.iceberg.Catalog(tmp_path).create_table(
            "db.t", "id int64", properties={"write.delete.mode": "merge-on-read"}
        )
        for first in 0, 30, 60:
            table.append({"id": range(first, first + 30)})
        gone = {0, 1, 17, 29, 60, 61, 89}
        table.delete("id in (?)", [gone])
        return table, [n for n in range(90) if n not in gone]
    for name, ids in ("b", range(30)), ("a", range(30, 90)):
        pq.write_table(pa.table({"id": ids}), tmp_path / name, row_group_size=20)
    if request.param == "file":
        return marquet.open(tmp_path / "b"), list(range(30))
    return marquet.open([tmp_path / "b", tmp_path / "a"]), list(range(90))


def test_indexes_count_the_rows_that_a_read_gives(handle_and_ids):
    handle, ids = handle_and_ids
    assert len(handle) == len(ids)
    assert [handle[at]["id"] for at in range(-len(ids), len(ids))] == ids * 2
    assert handle[np.int64(3)] == {"id": ids[3]}
    assert handle[3:20:4] == [{"id": n} for n in ids[3:20:4]]
    places = random.Random(1).choices(range(len(ids)), k=50)
    assert pickle.loads(pickle.dumps(handle)).__getitems__(places) == [
        {"id": ids[at]} for at in places
    ]
    for outside in len(ids), -len(ids) - 1, 10**30:
        with pytest.raises(IndexError, match=f"no row {outside} .there are {len(ids)}"):
            handle[outside]
    with pytest.raises(TypeError, match="must be an integer, not str"):
        handle["id"]


def test_it_is_always_true_and_never_iterable(handle_and_ids):
    handle, _ = handle_and_ids
    for misuse in iter, list, reversed, lambda rows: {} in rows:
        with pytest.raises(TypeError):
            misuse(handle)
    handle.close()
    assert handle
    with pytest.raises(marquet.ClosedError):
        len(handle)


def test_take_finds_the_rows_that_file_and_row_name(handle_and_ids):
    handle, _ = handle_and_ids
    named = random.Random(1).choices(handle.read(["id", "_file", "_row"]).to_pylist(), k=40)
    scan = handle.take(((row["_file"], row["_row"]) for row in named), ["id", "_file", "_row"])
    assert scan.to_pylist() == pickle.loads(pickle.dumps(scan)).to_pylist() == named
    file = named[0]["_file"]
    for rows, message in [
        ([("nowhere", 0)], 'nowhere"'),
        ([(file, 1000)], "no row 1000|not in the dataset"),
        ([(file, -1)], "no row -1"),
        ([(file, 2), 3], "a pair of _file and _row"),
    ]:
        with pytest.raises(marquet.InvalidArgumentError, match=message):
            handle.take(rows).to_pylist()


@pytest.mark.parametrize("source", ["logs", "logs/a.parquet"])
def test_pairs_from_a_relative_path_hold_in_a_worker(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    marquet.write({"id": [5, 6]}, "logs/a.parquet")
    data = marquet.open(source)
    pairs = [(row["_file"], row["_row"]) for row in data.read(["_file", "_row"]).to_pylist()]
    for handle in pickle.loads(pickle.dumps(data)), marquet.open(source, revalidate=60):
        assert handle.take(pairs[1:]).to_pylist() == [{"id": 6}]
