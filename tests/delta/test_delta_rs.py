"""Tables that delta-rs writes are read as it reads them."""

import asyncio
import datetime as dt
import decimal
import math
import pickle
import random
import uuid

import duckdb
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from marquet import splits

START = dt.datetime(2024, 5, 1, tzinfo=dt.UTC)
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "key": pa.string(),
        "region": pa.string(),
        "at": pa.timestamp("us", "UTC"),
        "price": pa.decimal128(24, 4),
        "score": pa.float32(),
        "who": pa.struct({"age": pa.int32(), "name": pa.string()}),
        "tags": pa.list_(pa.string()),
    }
)
FILTERS = [
    "id BETWEEN 20 AND 70",
    "key = 'k17' OR key = 'k55'",
    "region = 'a b/é%20:='",
    "region IS NULL",
    "price > 12345678901234567.0050",
    "score > 5 AND score < 100",
    "who.age IS NULL",
    "who.age = 3",
]


def theirs(root, version=None, where="true"):
    """DuckDB filters, since delta-rs would compare decimals as floats."""
    query = QueryBuilder().register("t", DeltaTable(root, version=version))
    rows = pa.table(query.execute("SELECT * FROM t").read_all())
    marks = duckdb.from_arrow(rows).select(f"coalesce({where}, false)").fetchall()
    return [row for row, (passes,) in zip(rows.to_pylist(), marks, strict=True) if passes]


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def rows_of(ids, generator):
    def maybe(value):
        return None if generator.random() < 0.2 else value

    rows = [
        {
            "id": n,
            "key": f"k{n}",
            "region": maybe(generator.choice(["eu", "a b/é%20:="])),
            "at": maybe(START + dt.timedelta(microseconds=n * 137)),
            "price": maybe(decimal.Decimal(12345678901234567) + decimal.Decimal(n) / 10000),
            "score": maybe(n / 10),
            "who": maybe({"age": maybe(n % 7), "name": "x"}),
            "tags": maybe([f"t{n % 3}"]),
        }
        for n in ids
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def live_a_life(root, seed, partition_by, after_each):
    generator = random.Random(seed)
    write_deltalake(root, rows_of(range(30), generator), partition_by=partition_by)
    steps = ["append", "delete", "update", "merge", "checkpoint", "compact", "widen", "restore"]
    steps += generator.choices(steps[:5], k=4)
    generator.shuffle(steps)
    for number, step in enumerate(steps, 1):
        table, new = DeltaTable(root), rows_of(range(number * 30, number * 30 + 30), generator)
        if step == "append":
            write_deltalake(root, new, mode="append", schema_mode="merge")
        elif step == "widen":
            more = new.append_column("note", pa.array(["n"] * len(new)))
            write_deltalake(root, more, mode="append", schema_mode="merge")
        elif step == "delete":
            table.delete(f"id % 7 = {number % 7}")
        elif step == "update":
            table.update(new_values={"score": 7.5}, predicate=f"id % 5 = {number % 5}")
        elif step == "merge":
            source = rows_of(range(number * 30 - 9, number * 30 + 9), generator)
            merger = table.merge(source, "s.id = t.id", source_alias="s", target_alias="t")
            merger.when_matched_update({"key": "s.key", "score": "s.score"})
            merger.when_not_matched_insert({name: f"s.{name}" for name in SCHEMA.names}).execute()
        elif step == "checkpoint":
            table.create_checkpoint()
        elif step == "compact":
            table.optimize.compact()
        elif table.version() > 0:
            table.restore(table.version() - 1)
        after_each(number)


@pytest.mark.parametrize(("seed", "partition_by"), [(0, None), (1, ["region"])])
def test_every_version_is_read_row_for_row_with_and_without_an_index(tmp_path, seed, partition_by):
    root, kept = tmp_path / "t", []

    def follow(step):
        if step % 3 == 1:
            marquet.index(root, keys=["key", "who.age"])
        kept[:] = kept or [marquet.open(root)]
        kept[0].refresh()
        assert by_id(kept[0].read().to_pylist()) == by_id(theirs(root))

    live_a_life(root, seed, partition_by, follow)
    assert kept[0].table_version == DeltaTable(root).version()
    for version in range(kept[0].table_version + 1):
        ours = marquet.open(root, table_version=version)
        rows = theirs(root, version)
        assert (by_id(ours.read().to_pylist()), ours.num_rows) == (by_id(rows), len(rows))
        for where in FILTERS:
            found = by_id(theirs(root, version, where))
            assert by_id(ours.read(where=where).to_pylist()) == found, (version, where)
    marquet.index(root)
    scan = marquet.open(root).read(where="key = 'k17'")
    assert (scan.to_pylist(), scan.stats["files_unindexed"]) == (theirs(root, None, "id = 17"), 0)
    marquet.drop_index(root)
    for where in FILTERS:
        assert by_id(marquet.read(root, where=where).to_pylist()) == by_id(
            theirs(root, None, where)
        )


@pytest.mark.parametrize(
    "values",
    [
        pa.array([START + dt.timedelta(microseconds=n) for n in (1, 999)]),
        pa.array([dt.datetime(1969, 12, 31, 23, 59, 59, n) for n in (1, 999_999)]),
        pa.array([decimal.Decimal(f"-9007199254740993.{n}") for n in (9, 1)]),
        pa.array([0.1, 1.1], pa.float32()),
        pa.array([-math.inf, 1e308]),
        pa.array(["a" * 99, "z" * 70 + "\U0001f600"]),
        pa.array([-(2**63), 2**63 - 1]),
        pa.array([dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
        pa.array([False, True]),
        pa.array([b"\x00", b"\xff"]),
    ],
    ids=lambda values: str(values.type),
)
def test_statistics_rule_out_no_value_that_is_there(tmp_path, values):
    write_deltalake(tmp_path, pa.table({"v": values}))
    table = marquet.open(tmp_path)
    for value, counts in zip(values.to_pylist(), ([1, 2, 1, 0], [1, 1, 2, 1]), strict=True):
        tests = [f"v {comparison} ?" for comparison in ("=", ">=", "<=", "<")]
        assert [table.read([], test, [value]).count() for test in tests] == counts
    assert table.read(order_by="v desc", limit=1).to_pydict()["v"] == values[1:].to_pylist()


def test_nan_is_found_though_statistics_leave_it_out(tmp_path):
    write_deltalake(tmp_path, pa.table({"v": [1.0, math.nan]}))
    table = marquet.open(tmp_path)
    assert [table.read([], where).count() for where in ("v IS NAN", "v < 5")] == [1, 1]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([START, START + dt.timedelta(microseconds=1), None]),
        pa.array([dt.datetime(2024, 5, 1, 1, 2, 3, 4), None]),
        pa.array([dt.date(2024, 5, 1), None]),
        pa.array([decimal.Decimal("1.50"), decimal.Decimal("20.00")]),
        pa.array([True, False, None]),
        pa.array([-1, 2], pa.int8()),
        pa.array([0.1, 1e20], pa.float32()),
        pa.array(["007", "null", " x"]),
        pa.array([b"ab", b"\x01\xff"]),
    ],
    ids=lambda values: str(values.type),
)
def test_partition_values_come_from_the_log_with_their_types(tmp_path, values):
    rows = pa.table({"p": values, "id": range(len(values))})
    write_deltalake(tmp_path, rows, partition_by=["p"])
    table = marquet.open(tmp_path)
    assert table.read(order_by="id").to_arrow().equals(rows)
    assert table.read(["id"], "p = ?", [values[0].as_py()]).to_pylist() == [{"id": 0}]


def test_statistics_spare_the_files_that_cannot_match(tmp_path):
    for start in range(0, 50, 10):
        write_deltalake(tmp_path, pa.table({"id": range(start, start + 10)}), mode="append")
    DeltaTable(tmp_path).create_checkpoint()
    for path in tmp_path.glob("*.parquet"):
        if 25 not in pq.read_table(path)["id"].to_pylist():
            path.unlink()
    table = marquet.open(tmp_path)
    assert (table.read(where="id = 25").to_pylist(), table.num_rows) == ([{"id": 25}], 50)


@pytest.fixture
def thinned(tmp_path):
    """At version 1 it has the ids 0 and 2, and a file that also has 1."""
    write_deltalake(tmp_path / "t", pa.table({"id": [0, 1, 2], "p": ["a"] * 3}), partition_by=["p"])
    DeltaTable(tmp_path / "t").delete("id = 1")
    return tmp_path / "t"


def test_pickles_splits_and_async_reads_keep_to_the_version(thinned):
    table = marquet.open(thinned)
    saved, parts = pickle.dumps(table), pickle.dumps(splits.plan(table.read()))
    write_deltalake(thinned, pa.table({"id": [9], "p": ["b"]}), mode="append")
    rows = [{"id": 0, "p": "a"}, {"id": 2, "p": "a"}]
    again = pickle.loads(saved)
    assert (again.read().to_pylist(), len(again.files)) == (rows, 1)
    assert [row for part in pickle.loads(parts) for row in part.read().to_pylist()] == rows
    again.refresh()
    assert (again.table_version, again.num_rows) == (2, 3)

    async def count():
        table = await marquet.open_async(thinned)
        return sum([batch.num_rows async for batch in table.read()])

    assert asyncio.run(count()) == 3


def test_the_command_reads_converts_and_indexes_a_table(cli, thinned, tmp_path):
    assert cli("read", thinned, "--count").stdout == "2\n"
    assert cli("read", thinned, "--table-version", "0", "--count").stdout == "3\n"
    cli("write", thinned, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {"id": [0, 2], "p": ["a", "a"]}
    cli("index", thinned, "--key", "id")
    assert "1 of 1" in cli("index", thinned, "--status").stdout
    assert "partitioned by" in cli.error("index", thinned, "--key", "p")
    assert "the newest is 1" in cli.error("read", thinned, "--table-version", "2")
    assert "is a number" in cli.error("read", thinned, "--table-version", "main")
    assert "only for the root" in cli.error(
        "read", tmp_path / "out.parquet", "--table-version", "0"
    )


def test_a_table_among_other_things_is_not_taken_for_plain_files(thinned, tmp_path):
    for sources in tmp_path, [thinned, thinned]:
        with pytest.raises(marquet.UnsupportedError, match="Delta Lake"):
            marquet.open(sources)


def test_a_lookup_on_s3_takes_few_rounds(minio):
    root = minio.url(uuid.uuid4().hex) + "/"
    options = minio.env | {"AWS_ALLOW_HTTP": "true"}
    for start in range(4):
        rows = pa.table({"id": range(start, 4000, 4)})
        write_deltalake(root, rows, mode="append", storage_options=options)
    marquet.index(root, keys="id", storage=minio.storage)
    scan = marquet.read(root, where="id = 7", storage=minio.storage)
    assert (scan.to_pylist(), scan.stats["rounds"]) == ([{"id": 7}], 4)
    table = marquet.open(root, storage=minio.storage)
    for key in 7, 8:
        scan = table.read(where="id = ?", params=[key])
        assert (scan.to_pylist(), scan.stats["rounds"] <= 2) == ([{"id": key}], True)
