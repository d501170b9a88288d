"""The key index of folders, globs and single files on disk."""

import asyncio
import concurrent.futures
import os
import pickle
import shutil
import signal
import subprocess
import sys

import duckdb
import marquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from key_index.samples import ROWS, add, find, home, key_of, part


@pytest.fixture
def logs(tmp_path):
    add(tmp_path / "logs", *range(8))
    marquet.index(tmp_path / "logs", keys=["key"])
    return tmp_path / "logs"


def test_every_way_to_read_finds_the_index(logs, warnings):
    handle = marquet.open(logs)
    assert handle.stats["requests"] == 1
    for source in logs, f"{logs}/*.parquet", [logs], handle, pickle.loads(pickle.dumps(handle)):
        assert find(source, 1234) == ([1234], 0)

    async def read():
        scan = (await marquet.open_async(logs)).read(["id"], "key = ?", [key_of(7)])
        return [batch.to_pylist() async for batch in scan], scan.stats["files_unindexed"]

    assert asyncio.run(read()) == ([[{"id": 7}]], 0)
    assert warnings() == []


@pytest.mark.parametrize(
    ("where", "unindexed"),
    [
        ("key IN ('k7919', 'k15838', 'nothing')", 0),
        ("key = 'k7919' AND id < 5", 0),
        ("key = 'k7919' AND id > 5", 0),
        ("key = 'k7919' OR id = 3999", 0),
        ("(key = 'k7919' AND tenant = 1) OR (id IN (7, 2000) AND text LIKE 'text 2%')", 0),
        ("tenant = 1 AND key = 'k7919'", 0),
        ("key = 'k7919' OR text = 'x'", 8),
        ("NOT key <> 'k7919'", 0),
        ("key <> 'k7919' AND id < 3", 0),
        ("key = 'k7919' OR key IS NULL", 0),
    ],
)
def test_filters_agree_with_duckdb(logs, where, unindexed):
    marquet.index(logs, keys=["id", "tenant"])
    scan = marquet.read(logs, ["id", "text"], where)
    expected = duckdb.sql(f"select id, text from '{logs}/*.parquet' where {where} order by id")
    assert [tuple(row.values()) for row in scan.to_pylist()] == expected.fetchall()
    assert scan.stats["files_unindexed"] == unindexed


def test_an_indexed_folder_reads_as_before(tmp_path):
    logs = tmp_path / "logs"
    add(logs / "day=1", 0, 1)
    add(logs / "day=2", 2)
    pq.write_table(pa.table({"id": [9.5], "more": [None]}), logs / "day=2" / "drift.parquet")
    pq.write_table(part(0).slice(0, 0), logs / "day=2" / "empty.parquet")
    frame = pd.DataFrame({"key": ["x", "y"], "more": [1, 2]}, pd.RangeIndex(4, 6, name="at"))
    frame.to_parquet(logs / "day=2" / "frame.parquet")

    def observe():
        data = marquet.open(logs)
        columns = [*data.schema.names, "_file", "_row"]
        lookups = [
            data.read(columns, f"{test} AND day = 2").to_pylist()
            for test in ("key = 'y'", "at = 5", "id = 1000", "id = 9.5")
        ]
        assert all(len(rows) == 1 for rows in lookups)
        split = marquet.splits.plan(data.read(columns, "key = 'y'"))[0].read().to_pylist()
        files = [(file.name, file.num_rows) for file in data.files]
        return (
            data.schema,
            data.read().to_pylist(),
            data.take([1501, 3]).to_pylist(),
            lookups,
            split,
            files,
            data.num_rows,
        )

    before = observe()
    assert marquet.index(logs, keys=["key", "id", "at"]).files_unindexed == 0
    assert observe() == before


def test_other_readers_see_what_they_saw(logs):
    expected = pa.concat_tables(part(number) for number in range(8))
    assert pq.read_table(logs).sort_by("id").equals(expected)
    assert pl.read_parquet(logs).sort("id").equals(pl.from_arrow(expected))
    assert duckdb.sql(f"select count(*) from read_parquet('{logs}/**')").fetchone() == (8 * ROWS,)


def test_an_update_reads_only_what_is_new_or_changed(logs, warnings):
    add(logs, 8)
    pq.write_table(part(20), logs / "002.parquet")
    (logs / "003.parquet").unlink()
    assert marquet.index_status(logs)[2:5] == (8, 2, 6 * ROWS)
    handle = marquet.open(logs)
    assert [find(handle, n) for n in (10_001, 1001, 1501)] == [([10_001], 2), ([], 2), ([], 2)]
    [warning] = warnings()
    assert "does not cover 2 files" in warning

    seen = []
    status = marquet.index(logs, progress=seen.append)
    assert (seen[-1].rows, seen[-1].fraction) == (2 * ROWS, 1)
    assert status[1:5] == (("key",), 8, 0, 8 * ROWS)
    assert status.bytes == sum(path.stat().st_size for path in home(logs).iterdir())
    assert find(logs, 10_001) == ([10_001], 0)

    before = {path: path.stat().st_mtime_ns for path in home(logs).iterdir()}
    assert marquet.index(logs, keys="key") == status
    assert {path: path.stat().st_mtime_ns for path in home(logs).iterdir()} == before


def test_a_copy_that_keeps_the_size_and_the_time_is_noticed(tmp_path):
    (tmp_path / "data").mkdir()
    for path, key in (tmp_path / "data/a.parquet", 5), (tmp_path / "b.parquet", 6):
        pq.write_table(pa.table({"key": [key]}), path, compression="none")
        os.utime(path, (1, 1))
    for source in tmp_path / "data", tmp_path / "data/a.parquet":
        marquet.index(source, keys="key", index_location=tmp_path / f"of {source.name}")
    shutil.copy2(tmp_path / "b.parquet", tmp_path / "data/a.parquet")
    for source in tmp_path / "data", tmp_path / "data/a.parquet":
        assert (
            marquet.read(
                source, where="key = 6", index_location=tmp_path / f"of {source.name}"
            ).count()
            == 1
        )


def test_partitions_that_are_ruled_out_have_no_say_in_the_schema(tmp_path):
    marquet.write([{"key": 1, "a": 1}], tmp_path / "data/day=1/f.parquet")
    marquet.write([{"key": 1, "a": "x", "b": 2}], tmp_path / "data/day=2/f.parquet")
    marquet.index(tmp_path / "data", keys="key")
    scan = marquet.read(tmp_path / "data", where="day = 1 AND key = 1")
    assert (scan.to_pylist(), scan.stats["files_unindexed"]) == ([{"key": 1, "a": 1, "day": 1}], 0)


def test_frames_of_any_length_share_an_outline(tmp_path):
    def size_with(write, folder):
        folder.mkdir()
        for number in range(100):
            write({"key": range(100 + number)}, folder / f"{number}.parquet")
        return marquet.index(folder, keys="key").bytes

    bare = size_with(lambda rows, path: pq.write_table(pa.table(rows), path), tmp_path / "bare")
    noted = size_with(lambda rows, path: pd.DataFrame(rows).to_parquet(path), tmp_path / "frames")
    assert noted - bare < 2 * len(
        b"".join(pq.read_metadata(tmp_path / "frames/7.parquet").metadata.values())
    )
    frame = marquet.read(f"{tmp_path}/frames/7.*").to_pandas()
    assert frame.equals(pd.read_parquet(tmp_path / "frames/7.parquet"))


def test_an_update_covers_a_key_that_another_adds_meanwhile(tmp_path):
    add(tmp_path / "logs", 0, 1)
    others = [lambda: marquet.index(tmp_path / "logs", keys="id")]
    status = marquet.index(
        tmp_path / "logs", keys="key", progress=lambda _: others and others.pop()()
    )
    assert status[1:4] == (("id", "key"), 2, 0)


def test_runs_merge_and_a_kept_handle_follows(logs, warnings):
    add(logs, *range(8, 120))
    marquet.index(logs)
    handle = marquet.open(logs)
    for number in range(120, 180):
        add(logs, number)
        status = marquet.index(logs)
        assert status.runs <= 4
        assert len(list(home(logs).iterdir())) == status.runs + 1
    assert status.bytes <= 10 * status.rows
    assert find(handle, 777) == ([777], 0)
    assert warnings() == []

    for number in range(1, 180):
        (logs / f"{number:03}.parquet").unlink()
    assert marquet.index(logs).bytes < status.bytes / 20


def test_a_glob_shares_the_index_of_its_folder(logs):
    add(logs, 10, 11)
    assert marquet.index(f"{logs}/*0.parquet")[2:4] == (2, 0)
    assert marquet.index_status(logs)[2:4] == (10, 1)


def test_several_folders_each_use_their_own(logs, tmp_path):
    add(tmp_path / "plain", 0)
    add(tmp_path / "more", 0, 9)
    marquet.index(tmp_path / "more", keys="key")
    assert find([logs, tmp_path / "plain", tmp_path / "more"], 5) == ([5, 5, 5], 1)


def test_updates_at_once_all_succeed(logs):
    def update(number):
        marquet.write(part(number), logs / f"{number:03}.parquet")
        marquet.index(logs, keys="id" if number == 12 else None)

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(update, range(8, 32)))
    assert all(find(logs, n) == ([n], 0) for n in range(0, 32 * ROWS, ROWS))
    status = marquet.index(logs)
    assert status[1:5] == (("id", "key"), 32, 0, 32 * ROWS)
    assert len(list(home(logs).iterdir())) == status.runs + 1


def test_a_killed_update_leaves_the_last_index(logs):
    add(logs, 8)
    program = f"""import marquet, os
marquet.index({str(logs)!r}, progress=lambda now: now.fraction == 1 and os.kill(os.getpid(), 9))"""
    assert (
        subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGKILL
    )
    assert find(logs, 5) == ([5], 1)

    # Its run may be that of an update which is still at work.
    assert marquet.index(logs).runs + 2 == len(list(home(logs).iterdir()))
    for path in home(logs).iterdir():
        os.utime(path, (0, 0))
    assert marquet.index(logs).runs + 1 == len(list(home(logs).iterdir()))
    assert find(logs, 4005) == ([4005], 0)


def flip(path, share):
    data = bytearray(path.read_bytes())
    for at in range(int(share * (len(data) - 1)), len(data), 97):
        data[at] ^= 0x10
    path.write_bytes(data)


def run_of(folder):
    return next(folder.glob("*.run"))


HARMS = {
    "root flipped": lambda folder: flip(folder / "root.mqk", 0.5),
    "root empty": lambda folder: (folder / "root.mqk").write_bytes(b""),
    "run flipped": lambda folder: flip(run_of(folder), 0),
    "maps flipped": lambda folder: flip(run_of(folder), 0.9),
    "run cut": lambda folder: os.truncate(run_of(folder), 1000),
    "run gone": lambda folder: run_of(folder).unlink(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_damage_costs_one_warning_and_an_update_mends_it(logs, warnings, harm):
    HARMS[harm](home(logs))
    handle = marquet.open(logs)
    for n in 3, 2222, 3999:
        assert (
            handle.read(where="key = ?", params=[key_of(n)]).to_pylist() == part(n, 1).to_pylist()
        )
    [warning] = warnings()
    assert f"the key index at {home(logs)}/ cannot be used" in warning
    marquet.index(logs, keys="key")
    assert (find(logs, 3), warnings()) == (([3], 0), [])


def test_a_later_format_is_passed_over_and_left_alone(logs, warnings):
    root = home(logs) / "root.mqk"
    root.write_bytes(b"MQKI\2" + root.read_bytes()[5:])
    assert find(logs, 3) == ([3], 8)
    [warning] = warnings()
    assert "is in format 2" in warning
    with pytest.raises(marquet.UnsupportedError, match="is in format 2"):
        marquet.index(logs, keys="key")


def test_an_index_elsewhere(logs, tmp_path, warnings):
    data, place = tmp_path / "day=1", tmp_path / "place"
    add(data, 0, 1)
    with pytest.raises(marquet.InvalidArgumentError, match=r"lies in a partition.*index_location"):
        marquet.index(data, keys="key")
    with pytest.raises(marquet.InvalidArgumentError, match="take an index there for data"):
        marquet.index(data, keys="key", index_location=data / "index")
    marquet.index(data, keys="key", index_location=place)
    assert (find(data, 3), find(data, 3, index_location=place)) == (([3], 2), ([3], 0))
    assert warnings() == []

    assert find(logs, 3, index_location=place) == ([3], 8)
    assert len(warnings()) == 1
    with pytest.raises(marquet.AlreadyExistsError, match=r"holds the key index of.*day=1"):
        marquet.index(logs, index_location=place)

    (place / "notes.run").write_text("mine")
    marquet.drop_index(data, index_location=place)
    assert [path.name for path in place.iterdir()] == ["notes.run"]
    assert marquet.index_status(data, index_location=place)[1:4] == ((), 2, 2)


def test_a_file_that_changes_under_a_handle_is_an_error(logs):
    handle = marquet.open(logs)
    pq.write_table(part(9), logs / "000.parquet")
    for scan in handle.read(), handle.read(where="key = 'k0'"):
        with pytest.raises(marquet.ChangedError, match=r"000\.parquet"):
            scan.to_pylist()


def test_a_single_file(tmp_path, warnings):
    path = tmp_path / "one.parquet"
    pq.write_table(part(0, 30_000), path, row_group_size=3000)
    assert find(path, 20_000) == ([20_000], 1)
    assert marquet.index(path, keys="key").location == f"{tmp_path}/_marquet/one.parquet/"
    file = marquet.open(path)
    for source in path, file, file:
        assert find(source, 20_000) == ([20_000], 0)
    assert find(file, 20_000, row_groups=[0]) == ([], 0)
    assert find(file, 20_000, rows=(19_000, 21_000))[0] == [20_000]
    assert find(path, 20_000, metadata=file.metadata.save()) == ([20_000], 1)

    shutil.copy(path, tmp_path / "copy")
    os.replace(tmp_path / "copy", path)
    assert (find(path, 20_000), len(warnings())) == (([20_000], 1), 1)


def test_other_processes_build_the_runs(tmp_path):
    add(tmp_path / "logs", *range(8))
    shares = []

    def distribute(tasks):
        shares.append(len(tasks))
        with concurrent.futures.ProcessPoolExecutor(2) as pool:
            return list(pool.map(marquet.splits.run_index_task, tasks))

    status = marquet.index(tmp_path / "logs", "key", distribute=distribute, task_bytes="3MiB")
    assert (shares, status[2:6]) == ([3], (8, 0, 8 * ROWS, 1))
    assert find(tmp_path / "logs", 3999) == ([3999], 0)


def test_the_command(tmp_path, cli):
    logs = tmp_path / "logs"
    add(logs, 0, 1)
    assert cli("index", logs, "--status").stdout == f"no key index at {home(logs)}/\n"
    assert "2 of 2 covered" in cli("index", logs, "--key", "key,id").stderr
    add(logs, 2)
    assert (
        "keys      id, key\nfiles     2 of 3 covered\nrows      1000\n"
        in cli("index", logs, "--status").stdout
    )
    result = cli("read", logs, "--where", "id = 7", "-c", "id", "--explain", "--format", "csv")
    assert result.stdout == "id\n7\n"
    assert (
        'the key index on "id" (1 run) left 1 row in 1 file; 1 file searched without it'
        in result.stderr
    )
    assert result.stderr.count("does not cover 1 file") == 1
    assert "only one of" in cli.error("index", logs, "--drop", "--status", status=2)
    cli("index", logs, "--drop")
    assert not list(home(logs).iterdir())
