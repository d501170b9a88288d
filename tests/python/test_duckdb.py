"""`scan_duckdb` gives the rows that DuckDB finds by itself, and pushes its work down."""

import datetime
import decimal
import io
import uuid

import duckdb
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAN = float("nan")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    def column(values, kind=None):
        return pa.array([*values, None] * 250, kind)

    table = pa.table(
        {
            "id": range(1000),
            "n": column([-1, 0, 7], pa.int8()),
            "big": column([0, 5, 2**64 - 1], pa.uint64()),
            "f": column([-0.0, 1.5, NAN]),
            "g": column([0.1, 1.5, NAN], pa.float32()),
            "s": column(["", "it's", "é"], pa.string_view()),
            "c": column(["a", "b", "c"]).dictionary_encode(),
            "b": column([b"", b"a", b"\xff"]),
            "ok": column([True, False, True]),
            "at": column([1, 2, 10**15], pa.timestamp("us", "UTC")),
            "ns": column([1, 2, 10**18 + 1], pa.timestamp("ns")),
            "day": column([datetime.date(2024, 5, d) for d in (1, 2, 3)]),
            "price": column(map(decimal.Decimal, ["1.5", "2", "-3"]), pa.decimal128(30, 2)),
            "u": column([uuid.UUID(int=n).bytes for n in range(3)], pa.uuid()),
            'o"d.d': column([1, 2, 3]),
            "user": column([{"age": 1}, {"age": 2}, {"age": None}]),
        }
    )
    path = tmp_path_factory.mktemp("duckdb") / "a.parquet"
    pq.write_table(table, path, row_group_size=100)
    return path


PUSHED = [
    "id = 7", "id in (3, 500, 77)", "id between 5 and 9 and n <> 0", "n < 0", "big > 5",
    "f > 1", "f >= 0", "f <> 1.5", "f < 2", "f = 0", "f = 'nan'", "g > 1", "g = 0.1::float",
    "s = 'it''s'", "s = ''", "s like 'it%'", "s = 'é' or s = ''", "c = 'b'", "b = '\\xff'::blob",
    "\"at\" > '1970-01-01 00:00:00.000001+00'", "ns > '1970-01-01 00:00:01'::timestamp_ns",
    "day = '2024-05-02'", '"o""d.d" = 2', "user.age = 2", "ok = true",
    "id in (select 4 union select 900)",
]  # fmt: skip
OTHERS = [
    "s is null",
    "n is not null",
    "price > 1.5",
    "id = 1 or n = 7",
    "id % 7 = 0",
    "u > '00000000-0000-0000-0000-000000000000'",
]


@pytest.mark.parametrize("where", PUSHED + OTHERS)
def test_a_filter_gives_the_rows_of_duckdbs_own_table(path, where):
    connection, file = duckdb.connect(), marquet.open(path)
    marquet.scan_duckdb(file, connection=connection).create_view("ours")
    connection.sql("create table own as from ours")
    before = file.metrics["rows"]
    found, expected = (
        connection.sql(f"select id from {name} where {where} order by id").fetchall()
        for name in ("ours", "own")
    )
    assert found == expected != []
    if where in PUSHED:
        assert file.metrics["rows"] - before == len(found)


def test_a_filter_that_cannot_be_translated_is_still_applied(path, monkeypatch):
    monkeypatch.setattr("marquet._duckdb._COMPARISONS", {})
    assert marquet.scan_duckdb(path).filter("id < 2").select("n").fetchall() == [(-1,), (0,)]


def test_a_table_that_changes_is_read_as_it_is_now(tmp_path):
    table = marquet.iceberg.Catalog(tmp_path).create_table("db.t", "id int32")
    rows = marquet.scan_duckdb(table)
    table.append({"id": [1, 2]})
    assert rows.count("*").fetchall() == [(2,)]
    table.alter(widen={"id": "int64"})
    with pytest.raises(Exception, match="call scan_duckdb again"):
        rows.fetchall()


def test_a_lookup_in_an_indexed_folder_fetches_one_page_of_each_column(minio, link):
    def part(number):
        ids = range(number * 2000, (number + 1) * 2000)
        keys = [uuid.uuid5(uuid.NAMESPACE_DNS, str(n)).hex for n in ids]
        return pa.table({"id": ids, "key": keys, "unused": [key * 9 for key in keys]})

    for number in range(40):
        pq.write_table(part(number), sink := io.BytesIO(), compression="none")
        minio.put(f"duckdb/logs/{number:02}.parquet", sink.getvalue())
    marquet.index(minio.url("duckdb/logs/"), keys="key", storage=minio.storage)
    logs = marquet.scan_duckdb(minio.url("duckdb/logs/"), storage=link.storage)  # noqa: F841
    link.traffic()
    key = part(31)["key"][5].as_py()
    assert duckdb.execute("select id from logs where key = ?", [key]).fetchall() == [(62_005,)]
    traffic = link.traffic()
    assert {r.target[-10:] for r in traffic.log if r.target.endswith(".parquet")} == {"31.parquet"}
    assert traffic.requests <= 4 and traffic.bytes < 200_000


def test_a_condition_that_is_not_pushed_down_leaves_the_others_as_duckdb_means_them(tmp_path):
    rows = {"f": [1.0, NAN, -1.0], "t": [datetime.time(1)] * 3}
    marquet.write(rows, tmp_path / "a.parquet", schema="f double, t time(ms)")
    ours = marquet.scan_duckdb(tmp_path / "a.parquet")  # noqa: F841
    assert duckdb.sql(
        "select count(*) from ours where f > 0 and t < time '10:00:00'"
    ).fetchall() == [(2,)]
