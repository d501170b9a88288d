"""Readers that trust the page index and the Bloom filters get right answers from them."""

import decimal
import re

import datafusion
import duckdb
import marquet
import numpy as np
import pyarrow as pa
import pytest
import workloads

ROWS = 6000
PROBE = "select row_group_id from parquet_bloom_probe(?, 'x', ?) where not bloom_filter_excludes"


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    ids = np.arange(ROWS)
    return pa.table(
        {
            "id": ids,
            "falling": (ROWS - ids) // 7,
            "big": (ids + (2**63 - ROWS // 2)).astype(np.uint64),
            "gaps": pa.array(ids / 2 - 100, mask=(ids // 300 % 3 == 1) | (ids % 11 == 0)),
            "price": pa.array([decimal.Decimal(int(n) - 3000) for n in ids], pa.decimal128(25, 1)),
            "path": [f"{n // 100:02}{'é' * 40}{n % 100}" for n in ids],
            "noise": random.permutation(ROWS),
            "tags": [None if n % 5 == 0 else [f"t{n}"] * (n % 4) for n in ids],
            "point": [None if n % 9 == 0 else {"x": n, "ys": [n, None][: n % 3]} for n in ids],
        }
    )


@pytest.fixture(scope="module")
def fusion(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("indexed") / "indexed.parquet"
    marquet.write(table, path, keys=["id", "noise"], page_bytes=700, row_group_rows=2500)
    context = datafusion.SessionContext()
    context.register_parquet("file", str(path))
    context.from_arrow(table, "memory")
    return context


@pytest.mark.parametrize(
    "condition",
    [
        "id = 2717",
        "id between 2490 and 2510",
        "falling < 3",
        "big > 9223372036854775810 and id < 3100",
        "gaps is null and id < 700",
        "gaps = 0",
        "price between -1.5 and 1",
        f"path = '17{'é' * 40}99'",
        "noise = 77 and id < 5900",
        "point.x = 4001 and id > 3000",
    ],
)
def test_datafusion_filters_by_the_page_index(fusion, condition):
    def rows(source):
        return fusion.sql(f"select * from {source} where {condition} order by id").to_pylist()

    assert rows("file") == rows("memory") != []


def test_datafusion_does_skip_pages(fusion):
    plan = str(fusion.sql("explain analyze select * from file where id = 2717").to_pylist())
    matched = re.search(r"page_index_rows_pruned=[\d.]+ ?K? total → (\d+) matched", plan)
    assert matched, plan
    assert 0 < int(matched[1]) < 100


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        (pa.int16(), lambda n: n - 500),
        (pa.uint32(), lambda n: 2**32 - 1 - n),
        (pa.int64(), lambda n: n * 10**12),
        (pa.float64(), lambda n: n / 4),
        (pa.string(), lambda n: f"é{n}"),
    ],
)
@pytest.mark.parametrize("encoding", ["dictionary", "plain"])
def test_duckdb_agrees_with_the_bloom_filters(tmp_path, kind, make, encoding):
    numbers = np.random.default_rng(0).permutation(900).tolist()
    path = tmp_path / "bloom.parquet"
    table = pa.table({"x": pa.array(map(make, numbers), kind)})
    marquet.write(table, path, keys=["x"], row_group_rows=300, **{"column_encoding.x": encoding})
    wrong_groups = 0
    for row in range(0, 900, 30):
        groups = duckdb.execute(PROBE, [str(path), make(numbers[row])]).fetchall()
        assert (row // 300,) in groups
        wrong_groups += len(groups) - 1
    assert wrong_groups <= 1


def test_a_lookup_by_an_unordered_key_opens_one_row_group(tmp_path):
    events, path = workloads.events(20_000), tmp_path / "events.parquet"
    marquet.write(events, path, keys=["request_id"], row_group_rows=2000)
    file = marquet.open(path)
    for where, rows in [("request_id = ?", [7777]), ("request_id in (?, ?)", [5, 19_000])]:
        scan = file.read(where=where, params=events["request_id"].take(rows).to_pylist())
        assert pa.table(scan).equals(events.take(rows))
        assert scan.stats["row_groups_read"] == len(rows)


def fetched(file, **query):
    """The bytes that a query costs on a handle that has its indexes."""
    rows = pa.table(file.read(**query)).num_rows
    scan = file.read(**query)
    assert pa.table(scan).num_rows == rows > 0
    return scan.stats["bytes_fetched"]


def test_lookups_in_events_fetch_little(tmp_path):
    events, path = workloads.events(140_000), tmp_path / "events.parquet"
    marquet.write(events, path, keys=["id", "request_id"])
    file = marquet.open(path)
    for row in events.take(list(range(511, 140_000, 20_011))).to_pylist():
        assert 0 < fetched(file, where="id = ?", params=[row["id"]]) <= 150_000
        assert fetched(file, where="request_id = ?", params=[row["request_id"]]) <= 1_300_000

    marquet.write(events, path, sort_by=["tenant", "ts"])
    file = marquet.open(path)
    hour = "ts between '2024-05-01 03:00' and '2024-05-01 04:00'"
    for tenant in range(0, 500, 41):
        assert fetched(file, where=f"tenant = 'tenant-{tenant:03}' and {hour}") <= 300_000


def test_an_hour_of_flights_written_with_no_options_fetches_little(data_dir, tmp_path):
    marquet.convert(data_dir / "flights-3m.parquet", tmp_path / "flights.parquet")
    file = marquet.open(tmp_path / "flights.parquet")
    where = "date between '2001-03-15 08:00' and '2001-03-15 09:00' and origin = 'SFO'"
    scan = file.read(columns=["date", "delay", "origin"], where=where)
    assert pa.table(scan).num_rows == 31
    assert 0 < scan.stats["bytes_fetched"] <= 150_000
