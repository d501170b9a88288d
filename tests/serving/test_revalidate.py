"""A handle with `revalidate` follows its file, folder or table."""

import gc
import logging
import os
import pickle
import time
from datetime import timedelta

import deltalake
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from serving.rows import SCHEMA, by_marquet, by_pyarrow, eventually, find, row_of, rows

OFTEN, NEVER = 0.05, timedelta(days=1)
ROWS = 20_000


@pytest.fixture(scope="module")
def versions():
    return [by_marquet(rows(0, ROWS, version), keys="key") for version in range(2)]


def test_a_file_moves_in_the_background(minio, prefix, versions):
    url = minio.put(prefix, versions[0])
    file = marquet.open(url, storage=minio.storage, revalidate=OFTEN, cache=marquet.Cache())
    assert find(file, 5) == [row_of(5)]
    minio.put(prefix, by_pyarrow(rows(0, 10, 1)))
    eventually(lambda: len(file) == file.metadata.num_rows == 10)
    assert find(file, 5) == [row_of(5, 1)]


def test_a_check_of_an_unchanged_file_is_one_byte_and_keeps_what_it_has(
    minio, link, prefix, versions
):
    file = marquet.open(minio.put(prefix, versions[0]), storage=link.storage, revalidate=OFTEN)
    find(file, 5)
    link.traffic()
    before = file.metrics["requests"]
    eventually(lambda: file.metrics["requests"] >= before + 3)
    assert {request.range for request in link.traffic().log} == {"bytes=0-0"}


def test_a_read_that_meets_a_replaced_file_starts_again(minio, prefix, versions):
    file = marquet.open(minio.put(prefix, versions[0]), storage=minio.storage, revalidate=NEVER)
    planned = file.read(where="id = 5")
    minio.put(prefix, versions[1])
    assert planned.to_pylist() == [row_of(5, 1)]
    assert file.take([9]).to_pylist() == [row_of(9, 1)]


def test_a_read_never_moves_once_it_has_given_a_row(tmp_path):
    path = tmp_path / "a.parquet"
    marquet.write(rows(0, ROWS), path, row_group_rows=500)
    batches = iter(marquet.open(path, revalidate=OFTEN).read(read_ahead_bytes=1))
    given = next(batches).to_pylist()
    marquet.write(rows(0, ROWS, 1), path, row_group_rows=500)
    with pytest.raises(marquet.ChangedError):
        for batch in batches:
            given += batch.to_pylist()
    assert given == [row_of(n) for n in range(len(given))]


def test_a_read_that_starts_again_keeps_the_columns_that_it_promised(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(rows(0, ROWS), path)
    file = marquet.open(path, revalidate=NEVER)
    scan = file.read(where="id = 1")
    pq.write_table(rows(0, 3, 1).append_column("more", [[1, 2, 3]]), path)
    assert scan.to_pylist() == [row_of(1, 1)]
    assert file.read(where="id = 1").to_pylist() == [{**row_of(1, 1), "more": 2}]
    pq.write_table(rows(0, 3).set_column(2, "text", [[1, 2, 3]]), path)
    with pytest.raises(marquet.ChangedError, match="other columns"):
        scan.to_pylist()


def test_a_cache_does_not_go_on_serving_a_file_that_was_removed(minio, prefix, versions, caplog):
    url = minio.put(prefix, versions[0])
    file = marquet.open(url, storage=minio.storage, revalidate=OFTEN, cache=marquet.Cache())
    find(file, 5)
    with caplog.at_level(logging.WARNING, "marquet"):
        minio.client.delete_object(Bucket=minio.bucket, Key=prefix)
        eventually(lambda: "a check for a newer version failed" in caplog.text)
    with pytest.raises(marquet.NotFoundError):
        find(file, 5)
    minio.put(prefix, versions[1])
    assert find(file, 5) == [row_of(5, 1)]


def test_a_store_that_is_down_leaves_the_handle_as_it_was(minio, link, prefix, versions, caplog):
    storage = link.storage | {"max_tries": 1}
    url = minio.put(prefix, versions[0])
    file = marquet.open(url, storage=storage, revalidate=OFTEN, cache=marquet.Cache())
    find(file, 5)
    with caplog.at_level(logging.WARNING, "marquet"):
        link.configure(faults={"503": 1})
        before = file.metrics["requests"]
        eventually(lambda: file.metrics["requests"] > before + 3)
    assert find(file, 5) == [row_of(5)]
    assert caplog.text.count("a check for a newer version failed") == 1


def test_zero_checks_before_every_read(tmp_path):
    data = marquet.open(tmp_path, schema=SCHEMA, revalidate=0)
    for count in range(1, 4):
        pq.write_table(rows(count, 1), tmp_path / f"{count}.parquet")
        assert data.read().count() == count


@pytest.mark.parametrize("ending", ["/", "", "/*.parquet"])
@pytest.mark.parametrize("where", ["local", "s3"])
def test_a_server_starts_before_its_first_file(minio, prefix, tmp_path, where, ending):
    folder = minio.url(prefix) if where == "s3" else str(tmp_path / "none" / "yet")
    with pytest.raises(marquet.NotFoundError):
        marquet.open(folder + ending, storage=minio.storage)
    data = marquet.open(folder + ending, storage=minio.storage, schema=SCHEMA, revalidate=OFTEN)
    assert (find(data, 1), len(data), bool(data), data.files) == ([], 0, True, [])
    assert pa.table(data.read()).schema.names == ["id", "key", "text"]
    if where == "local":
        os.makedirs(folder)
    marquet.write(rows(0, 3), f"{folder}/a.parquet", storage=minio.storage)
    eventually(lambda: find(data, 1) == [row_of(1)])


def test_a_given_schema_is_that_of_every_read(tmp_path):
    (tmp_path / "day=7/hour=1").mkdir(parents=True)
    stored = pa.table({"id": pa.array([1], pa.int32()), "other": ["x"]})
    pq.write_table(stored, tmp_path / "day=7/hour=1/a.parquet")
    data = marquet.open(tmp_path, schema="day string, id int64, text string")
    assert data.read(where="day = '7'").to_pylist() == [{"day": "7", "id": 1, "text": None}]
    assert pickle.loads(pickle.dumps(data)).schema == data.schema


def test_a_folder_opens_only_its_new_files_and_finds_a_new_index(minio, link, prefix):
    for number in range(3):
        minio.put(f"{prefix}/logs/{number}.parquet", by_pyarrow(rows(number * 100, 100)))
    url = minio.url(f"{prefix}/logs/")
    data = marquet.open(url, storage=link.storage, revalidate=OFTEN)
    link.traffic()
    minio.put(f"{prefix}/logs/3.parquet", by_pyarrow(rows(300, 100)))
    eventually(lambda: len(data) == 400)
    opened = {request.target for request in link.traffic().log if ".parquet" in request.target}
    assert [target[-9:] for target in opened] == ["3.parquet"]

    def uses_the_index():
        scan = data.read(where="key = ?", params=[row_of(301)["key"]])
        assert scan.to_pylist() == [row_of(301)]
        return scan.stats["files_unindexed"] == 0

    marquet.index(url, keys="key", storage=minio.storage)
    eventually(uses_the_index)


def test_a_folder_whose_files_were_merged_is_listed_again(tmp_path):
    for number in range(2):
        pq.write_table(rows(number * ROWS, ROWS), tmp_path / f"{number}.parquet")
    data = marquet.open(tmp_path, revalidate=NEVER)
    old = list(tmp_path.iterdir())
    marquet.convert(old, tmp_path / "merged.parquet")
    for path in old:
        path.unlink()
    assert find(data, ROWS + 1) == [row_of(ROWS + 1)]


@pytest.mark.parametrize("by_root", [False, True])
def test_a_table_follows_commits_and_outlives_upkeep(tmp_path, by_root):
    catalog = marquet.iceberg.Catalog(tmp_path)
    writer = catalog.create_table("db.t", SCHEMA, keys="key")
    writer.append(rows(0, 100))
    writer.index()
    first = writer.current_snapshot.id

    def follow(period):
        if by_root:
            return marquet.open(writer.location, revalidate=period)
        return catalog.load_table("db.t", revalidate=period)

    eager, idle = follow(OFTEN), follow(NEVER)
    pinned = catalog.load_table("db.t", revalidate=OFTEN).at(first)
    writer.append(rows(100, 100))
    eventually(lambda: find(eager, 150) == [row_of(150)])
    assert len(pinned) == 100
    writer.maintain(keep_history=0)
    assert find(idle, 50) == [row_of(50)]
    assert len(idle) == 200


def test_a_delta_table(tmp_path):
    deltalake.write_deltalake(tmp_path, rows(0, 10))
    table = marquet.open(tmp_path, revalidate=OFTEN)
    deltalake.write_deltalake(tmp_path, rows(10, 10), mode="append")
    eventually(lambda: table.table_version == 1)
    assert find(table, 15) == [row_of(15)]


def test_a_pickle_and_a_forked_child_follow_too(tmp_path):
    pq.write_table(rows(0, 1), tmp_path / "0.parquet")
    data = marquet.open(tmp_path, revalidate=OFTEN)
    saved, numbered = pickle.dumps(data), pickle.dumps(data.take([0]))
    if (child := os.fork()) == 0:
        status = 1
        try:
            eventually(lambda: len(data) == 2)
            status = 0
        finally:
            os._exit(status)
    marquet.write(rows(1, 1), tmp_path / "+first.parquet")
    assert os.waitpid(child, 0)[1] == 0
    assert len(pickle.loads(saved)) == 2
    assert pickle.loads(numbered).to_pylist() == [row_of(0)]


def test_checks_end_with_the_handle(minio, link, prefix):
    url = minio.put(prefix, by_pyarrow(rows(0, 1)))
    marquet.open(url, storage=link.storage, revalidate=0.01).close()
    gc.collect()

    def is_quiet():
        link.traffic()
        time.sleep(0.2)
        return link.traffic().requests == 0

    eventually(is_quiet)


def test_what_cannot_be_followed_is_refused(tmp_path):
    with pytest.raises(marquet.InvalidArgumentError, match="revalidate needs a path or a URL"):
        marquet.open(by_pyarrow(rows(0, 1)), revalidate=1)
    with pytest.raises(marquet.InvalidArgumentError, match='option "revalidate"'):
        marquet.open(tmp_path, revalidate=-1)


def test_a_handle_that_checks_at_each_read_knows_its_length_and_learns_of_columns(tmp_path):
    marquet.write({"id": [1, 2]}, tmp_path / "a.parquet")
    file = marquet.open(tmp_path / "a.parquet", revalidate=0)
    marquet.write({"id": [3, 4, 5]}, tmp_path / "a.parquet")
    assert (len(file), file[-1]) == (3, {"id": 5})

    marquet.write({"id": [6], "more": [7]}, tmp_path / "a.parquet")
    with pytest.raises(marquet.InvalidArgumentError, match="no column"):
        file.read(["more"])
    eventually(lambda: "more" in file.schema.names)

    scan = file.read()
    marquet.write({"id": [8]}, tmp_path / "a.parquet")
    with pytest.raises(marquet.ChangedError, match="make the read again"):
        scan.to_pylist()
