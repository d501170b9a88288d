"""What a `Cache` saves other handles and other processes, and what its budgets cover."""

import json
import os
import pickle
import random
import stat
import subprocess
import sys

import marquet
import pytest
from serving.rows import SCHEMA, by_marquet, by_pyarrow, eventually, find, key_of, row_of, rows

ROWS = 40_000
LOOK_UP = """
import json, sys, marquet
url, directory, key = sys.argv[1:]
cache = marquet.Cache(directory=directory, disk_bytes="64MiB")
data = marquet.open(url, storage={"hedge": False}, cache=cache)
print(json.dumps(data.read(where="key = ?", params=[key]).to_pylist()))
"""


@pytest.fixture(scope="module")
def stored():
    return by_marquet(rows(0, ROWS), keys="key", row_group_rows=5000)


@pytest.fixture
def url(minio, prefix, stored):
    return minio.put(prefix, stored)


@pytest.fixture
def in_new_process(link, tmp_path):
    """Looks a row up, and gives the requests that this took."""

    def look_up(url, n, version=0):
        link.traffic()
        command = [sys.executable, "-c", LOOK_UP, url, tmp_path / "cache", key_of(n)]
        output = subprocess.check_output(command, env=os.environ | link.env)
        assert json.loads(output) == [row_of(n, version)]
        return link.traffic().log

    return look_up


def file_of(directory):
    (path,) = directory.iterdir()
    return path


def test_opening_again_on_a_cache_is_one_byte(link, minio, prefix, url):
    cache = marquet.Cache()
    marquet.open(url, storage=link.storage, cache=cache).read(where="id = 1").count()
    link.traffic()
    again = marquet.open(url, storage=link.storage, cache=cache)
    assert again.read(where="id = 1").count() == 1
    assert [request.bytes for request in link.traffic().log] == [1]
    assert (again.stats["requests"], again.stats["bytes_fetched"]) == (1, 1)
    minio.put(prefix, by_pyarrow(rows(0, 5, 1)))
    assert find(marquet.open(url, storage=link.storage, cache=cache), 1) == [row_of(1, 1)]
    minio.client.delete_object(Bucket=minio.bucket, Key=prefix)
    with pytest.raises(marquet.NotFoundError):
        marquet.open(url, storage=link.storage, cache=cache)


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_second_process_makes_one_request_for_a_file(
    in_new_process, minio, prefix, url, is_indexed
):
    if is_indexed:
        marquet.index(url, keys="key", storage=minio.storage)
    first = in_new_process(url, 7)
    assert len(first) > 2
    assert any(request.target.endswith(".run") for request in first) == is_indexed
    assert [request.bytes for request in in_new_process(url, 7)] == [1]
    minio.put(prefix, by_marquet(rows(0, ROWS, 1), keys="key", row_group_rows=5000))
    in_new_process(url, 7, version=1)


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_second_process_only_lists_a_folder(in_new_process, minio, prefix, is_indexed):
    for number in range(4):
        minio.put(f"{prefix}/logs/{number}.parquet", by_pyarrow(rows(number * 5000, 5000)))
    url = minio.url(f"{prefix}/logs/")
    if is_indexed:
        marquet.index(url, keys="key", storage=minio.storage)
    in_new_process(url, 7)
    listing, root = sorted(in_new_process(url, 7), key=lambda r: "list-type" not in r.target)
    assert "list-type" in listing.target
    assert "_marquet" in root.target
    minio.put(f"{prefix}/logs/0.parquet", by_pyarrow(rows(0, 5000, 1)))
    in_new_process(url, 7, version=1)


def test_a_second_process_reads_no_manifest_or_data_of_a_table(in_new_process, minio, prefix):
    catalog = marquet.iceberg.Catalog(minio.url(prefix), storage=minio.storage)
    for version in range(2):
        table = catalog.create_table(f"db.t{version}", SCHEMA, keys="key")
        minio.put(f"{prefix}/own/a.parquet", by_pyarrow(rows(0, 9, version), compression="none"))
        table.add_files(minio.url(f"{prefix}/own/a.parquet"))
        table.append(rows(9, 5000))
        # The second table has a file of the same name and size, with other rows.
        in_new_process(table.location + "/", 7, version)
        again = in_new_process(table.location + "/", 7, version)
        assert not [r.target for r in again if r.target.endswith((".parquet", ".avro"))]


def test_damage_of_any_kind_is_a_miss(minio, url, tmp_path):
    draw = random.Random(1)

    def flip(path):
        data = bytearray(path.read_bytes())
        for _ in range(40):
            data[int(draw.random() ** 4 * len(data))] ^= 1 << draw.randrange(8)
        path.write_bytes(data)

    def swap(path):
        data = path.read_bytes()
        path.write_bytes(data[:200_000] + data[216_392:] + data[200_000:216_392])

    harms = [
        flip,
        swap,
        lambda path: os.truncate(path, draw.randrange(path.stat().st_size)),
        lambda path: path.write_bytes(draw.randbytes(100_000)),
        lambda path: path.unlink(),
    ]
    kept = marquet.Cache(0, tmp_path, "8MiB")
    for harm in harms * 3:
        for cache in kept, marquet.Cache(directory=tmp_path):
            file = marquet.open(url, storage=minio.storage, cache=cache)
            for n in 5, 25_000:
                assert find(file, n) == [row_of(n)]
        harm(file_of(tmp_path))
    assert kept.stats["disk_hits"] > 0


def test_the_budget_holds_and_what_is_used_stays(link, url, tmp_path):
    budget = 1 << 20
    cache = marquet.Cache(0, tmp_path, budget)
    file = marquet.open(url, storage=link.storage, cache=cache, tail_bytes=4096)
    hot = file.take([3], ["text"])
    hot.to_pylist()
    for n in range(0, ROWS, 250):
        assert file.take([n]).to_pylist() == [row_of(n)]
        assert hot.to_pydict() == {"text": [row_of(3)["text"]]}
        assert hot.stats["requests"] == 0
        assert file_of(tmp_path).stat().st_size <= budget
    assert file.metrics["bytes_fetched"] > 2 * budget
    assert budget / 2 < cache.stats["disk_bytes"] <= budget


def test_of_two_budgets_the_smaller_holds(minio, url, tmp_path):
    caches = [marquet.Cache(0, tmp_path, size) for size in ("256KiB", "1GiB")]
    for cache in caches:
        assert marquet.open(url, storage=minio.storage, cache=cache).read().to_arrow()
    assert file_of(tmp_path).stat().st_size <= 256 << 10


def test_a_full_disk_only_stops_the_filling(link, url, tmp_path):
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))\n" + LOOK_UP
    command = [sys.executable, "-c", limited, url, tmp_path, key_of(7)]
    assert json.loads(subprocess.check_output(command, env=os.environ | link.env)) == [row_of(7)]


def test_entries_are_their_users_alone(minio, url, tmp_path):
    directory = tmp_path / "a" / "b"
    find(marquet.open(url, storage=minio.storage, cache=marquet.Cache(directory=directory)), 1)
    path = file_of(directory)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (directory, path)] == [0o700, 0o600]
    path.chmod(0o666)
    assert marquet.Cache(directory=directory).stats["disk_bytes"] < 100
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.unlink()
    path.symlink_to(tmp_path / "precious")
    with pytest.raises(marquet.Error, match=r"the cache in .*/a/b: cannot open its file"):
        marquet.Cache(directory=directory)
    assert not (tmp_path / "precious").exists()


def test_a_pickle_shares_the_folder_and_clear_empties_it(link, url, tmp_path):
    cache = marquet.Cache(directory=tmp_path, disk_bytes="16MiB")
    find(marquet.open(url, storage=link.storage, cache=cache), 1)
    twin = pickle.loads(pickle.dumps(cache))
    assert (twin.directory, twin.disk_bytes) == (str(tmp_path), 16 << 20)
    find(marquet.open(url, storage=link.storage, cache=twin), 1)
    assert twin.stats["disk_hits"] > 0
    twin.clear()
    assert cache.stats["disk_bytes"] < 100


def test_options_that_make_no_cache_are_refused(tmp_path):
    (tmp_path / "file").touch()
    for options, message in [
        ({"disk_bytes": "1GiB"}, "disk_bytes needs a directory"),
        ({"directory": tmp_path, "disk_bytes": 10}, "from 4KiB"),
        ({"directory": "s3://bucket/cache"}, "a local folder"),
        ({"directory": tmp_path / "file"}, "the cache in .*file"),
    ]:
        with pytest.raises(marquet.Error, match=message):
            marquet.Cache(**options)


MANY_HANDLES = """
import re, sys, marquet
def resident():
    return int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
cache, handles = marquet.Cache("8MiB"), []
for number in range(310):
    if number == 10:
        before = resident()
    handles.append(marquet.open(sys.argv[1 + number % 100], cache=cache, tail_bytes="700kB"))
    assert handles[-1].read(["id"], "id = 5").count() == 1
print(resident() - before)
"""


def test_the_tails_of_many_handles_are_under_the_budget(stored, tmp_path):
    (tmp_path / "0").write_bytes(stored)
    for number in range(1, 100):
        os.link(tmp_path / "0", tmp_path / str(number))
    grown = subprocess.check_output([sys.executable, "-c", MANY_HANDLES, *tmp_path.iterdir()])
    assert int(grown) < 40  # They would hold 200 MiB.


def test_a_tables_state_is_in_the_cache_until_its_handle_goes(tmp_path):
    catalog = marquet.iceberg.Catalog(tmp_path)
    writer = catalog.create_table("db.t", SCHEMA)
    for number in range(20):
        writer.append(rows(number, 1))
    cache = marquet.Cache()
    table = catalog.load_table("db.t", cache=cache)
    assert find(table, 10**6) == [] and len(table) == 20
    held = cache.stats["entries"]
    assert held >= 40
    table.close()
    del table
    eventually(lambda: cache.stats["entries"] <= held - 40)

    small = marquet.Cache("16KiB")
    assert catalog.load_table("db.t", cache=small).read().to_arrow().equals(rows(0, 20))
    assert small.stats["evictions"] > 0


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_second_run_of_the_command_makes_one_request(cli, minio, link, tmp_path, by_flag):
    url = minio.put("tiers/command.parquet", by_marquet(rows(0, 50_000), keys="id"))
    flags = ["--cache-directory", tmp_path, "--cache-disk-bytes", "8MiB"]
    variables = {"MARQUET_CACHE_DIRECTORY": str(tmp_path), "MARQUET_CACHE_DISK_BYTES": "8MiB"}
    lookup = ["read", url, "--where", "id = 777", "--format", "csv", *(flags if by_flag else [])]
    environment = link.env | ({} if by_flag else variables)
    first = cli(*lookup, env=environment).stdout
    link.traffic()
    assert cli(*lookup, *link.flags, env=environment).stdout == first and "777" in first
    assert link.traffic().requests == 1
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 8 << 20
