"""Folders as other programs leave them, judged by DuckDB and pyarrow."""

import datetime as dt
import pickle
import random
from urllib.parse import quote

import duckdb
import marquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def read_every_way(folder, **options):
    """The rows, which must be the same by a one-shot read, a handle, a pickle and splits."""
    rows = marquet.read(folder, **options).to_pylist()
    handle = marquet.open(folder)
    assert handle.read(**options).to_pylist() == rows
    assert pickle.loads(pickle.dumps(handle)).read(**options).to_pylist() == rows
    splits = marquet.splits.plan(handle.read(**options))
    assert [row for split in splits for row in split.read().to_pylist()] == rows
    return rows


PARTITIONS = {
    "padded": (
        "BIGINT",
        ["01", "02", "09", "10", "11"],
        ["1", "9", "10", "'9'", "'09'", "9.5", "40"],
    ),
    "signed": ("BIGINT", ["-05", "00", "07", "NULL"], ["0", "-5", "'7'"]),
    "padded or not": ("DOUBLE", ["9", "09", "10", "1", "1.0"], ["9", "1", "10"]),
    "null": ("BIGINT", ["1", "2", "10", "NULL"], ["2", "10", "'10'"]),
    "fractions": ("DOUBLE", ["0.5", "2.0", "10.0", "1e-05"], ["2", "0.5", "3", "0.00001"]),
    "truths": ("BOOLEAN", ["True", "False", "__HIVE_DEFAULT_PARTITION__"], ["true", "false"]),
    "days": ("DATE", ["2024-05-01", "2024-05-02", "NULL"], ["'2024-05-02'", "DATE '2024-05-01'"]),
    "times": (
        "TIMESTAMP",
        ["2024-05-01 00:00:00", "2024-05-01 10:30:00.5", "2024-05-02 09:00:00.000000"],
        ["'2024-05-01'", "'2024-05-02T09:00:00'", "TIMESTAMP '2024-05-01 10:30:00.500'"],
    ),
    "clock": ("TIME", ["09:00:00", "10:30:00.000"], ["'10:30:00'", "TIME '09:00:00'"]),
}


@pytest.mark.parametrize("kind", PARTITIONS)
def test_partition_values_compare_as_what_they_spell(tmp_path, kind):
    sql_type, texts, literals = PARTITIONS[kind]
    for v, text in enumerate(texts):
        put(tmp_path / f"k={quote(text)}/part.parquet", v=[v])
    typed = pa.table({"v": range(len(texts)), "text": texts})
    judge = duckdb.from_arrow(typed).select(f"v, try_cast(text AS {sql_type}) AS k")
    draw = random.Random(kind)

    def condition(depth):
        one, other = draw.choice(literals), draw.choice(literals)
        choices = [f"k {draw.choice(['=', '!=', '<', '<=', '>', '>='])} {one}"] * 4
        choices += [f"k IN ({one})", f"k NOT IN ({one}, NULL)", "k IS NULL", "v != 1"]
        choices += [f"k >= {one} AND k <= {other}"]
        if depth:
            choices += [f"NOT ({condition(0)})", f"{condition(0)} OR ({condition(depth - 1)})"] * 3
        return draw.choice(choices)

    for where in (condition(2) for _ in range(40)):
        got = sorted(row["v"] for row in read_every_way(tmp_path, columns=["v"], where=where))
        assert got == sorted(v for v, _ in judge.filter(where).fetchall()), where


def test_padded_numbers_stay_text_and_cast_to_numbers(tmp_path, cli):
    for month in (1, 10):
        put(tmp_path / f"in/month={month:02}/part.parquet", v=[month])
    assert read_every_way(tmp_path / "in", where="month LIKE '0%'") == [{"v": 1, "month": "01"}]
    numbers = [{"v": 1, "month": 1}, {"v": 10, "month": 10}]
    cli("write", tmp_path / "in", tmp_path / "out.parquet", "--schema", "month int32")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == numbers
    catalog = marquet.iceberg.Catalog(f"sqlite:///{tmp_path}/catalog.db")
    table = catalog.create_table("db.t", "v int64, month int32")
    table.append(tmp_path / "in")
    assert table.read().to_pylist() == numbers


@pytest.mark.parametrize(
    ("texts", "where", "wanted"),
    [
        (["1.1", "1.10", "1.2"], "k = '1.10'", ["1.10"]),
        (["1.1", "1.2"], "k = '1.10'", []),
        (["007", "7"], "k = '7'", ["7"]),
        (["NULL", "eu"], "k = 'NULL'", ["NULL"]),
        (["2024-04-30 23:00:00", "2024-05-01 00:00:00"], "k >= '2024-05'", ["2024-05-01 00:00:00"]),
    ],
)
def test_text_that_only_looks_like_values_compares_as_text(tmp_path, texts, where, wanted):
    for text in texts:
        put(tmp_path / f"k={quote(text)}/part.parquet", v=[0])
    assert [row["k"] for row in read_every_way(tmp_path, where=where)] == wanted


DRIFTS = {
    "text and gaps": (["a"], [float("nan")]),
    "text and no rows": (["a"], []),
    "lists and gaps": ([["a", "b"]], [float("nan")]),
    "times and gaps": ([dt.datetime(2024, 5, 1)], [float("nan")]),
    "truths and gaps": ([True], [float("nan")]),
    "integers with a gap": ([1], [2, None]),
    "lists of integers with a gap": ([[1]], [[2.0, float("nan")]]),
    "structs in lists": ([[{"a": 1}]], [[{"a": 2.5}]]),
    "integers and fractions": ([1], [2.5]),
    "long integers with a gap": ([2**60 + 1], [2, None]),
}


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("kind", DRIFTS)
def test_drift_that_loses_no_value_is_united(tmp_path, cli, kind, swapped):
    (tmp_path / "in").mkdir()
    paths, wanted = [tmp_path / f"in/{n}.parquet" for n in range(2)], []
    for path, values in zip(paths, DRIFTS[kind][:: -1 if swapped else 1], strict=True):
        pd.DataFrame({"v": values}).to_parquet(path)
        wanted += pq.read_table(path).to_pylist()

    assert read_every_way(tmp_path / "in") == wanted
    nulls = read_every_way(tmp_path / "in", where="v IS NULL")
    assert nulls == [row for row in wanted if row["v"] is None]
    if not isinstance(value := DRIFTS[kind][0][0], list):
        assert read_every_way(tmp_path / "in", where="v = ?", params=[value]) == [{"v": value}]
    for inputs in ([tmp_path / "in"], paths):
        cli("write", *inputs, tmp_path / "out.parquet")
        assert pq.read_table(tmp_path / "out.parquet").to_pylist() == wanted


def test_maps_and_dates_drift_too(tmp_path):
    put(
        tmp_path / "0",
        m=pa.array([{"a": 1}], pa.map_(pa.string(), pa.int64())),
        t=[dt.date(2024, 5, 1)],
    )
    noon = dt.datetime(2024, 5, 1, 12)
    put(tmp_path / "1", m=pa.array([{"b": 0.5}], pa.map_(pa.string(), pa.float64())), t=[noon])
    judged = duckdb.sql(f"FROM read_parquet('{tmp_path}/*', union_by_name = true)").arrow()
    assert marquet.read(tmp_path).to_arrow().to_pylist() == pa.table(judged).to_pylist()
    assert read_every_way(tmp_path, columns=["t"], where="t > '2024-05-01'") == [{"t": noon}]


def test_polars_compares_padded_numbers_as_the_text_that_they_are(tmp_path):
    for month in ("01", "09", "10"):
        put(tmp_path / f"month={month}/part.parquet", v=[0])
    lazy, month = marquet.scan_polars(tmp_path), pl.col("month")
    for test in (month != "9", month < "2", month == "09", ~month.is_in(["1"])):
        assert lazy.filter(test).collect().equals(lazy.collect().filter(test))


def test_a_clash_stops_only_the_reads_that_name_its_column(tmp_path, cli):
    put(tmp_path / "0.parquet", id=[1], code=["x"], user=[{"age": 3, "zip": "a"}])
    put(tmp_path / "1.parquet", id=[2], code=[7], user=[{"age": 4, "zip": 5}])
    rows = read_every_way(tmp_path, columns=["id", "user.age"], where="user.age > 0")
    assert rows == [{"id": 1, "user.age": 3}, {"id": 2, "user.age": 4}]
    assert cli("read", tmp_path, "--count").stdout == "2\n"
    assert marquet.scan_polars(tmp_path).select("id").collect()["id"].to_list() == [1, 2]

    for column, options in [
        ("code", {}),
        ("code", {"columns": ["id"], "where": "code = 7"}),
        ("code", {"columns": ["id"], "where": "NOT (id = 1 OR code = 'y')"}),
        ("user.zip", {"columns": ["user"]}),
    ]:
        message = f'"{column}" is string in .*0.parquet, but int64 in .*1.parquet'
        with pytest.raises(marquet.InvalidArgumentError, match=message):
            marquet.read(tmp_path, **options)
        with pytest.raises(marquet.InvalidArgumentError, match=message):
            marquet.open(tmp_path).read(**options)


@pytest.mark.parametrize("seed", range(25))
def test_reads_agree_whichever_files_store_their_folders_column(tmp_path, seed):
    draw, files = random.Random(seed), []
    for n in range(draw.randint(2, 4)):
        folder, stored = draw.choice([None, 1, 2, 2]) if n else 1, draw.choice([None, 1, 2, 3])
        columns = {"id": [n]} | ({"day": [stored]} if stored else {})
        put(tmp_path / (f"day={folder}" if folder else "old") / f"{n}.parquet", **columns)
        files.append((folder, stored))
    folders_count = any(folder and not stored for folder, stored in files)
    days = [folder if folder and folders_count else stored for folder, stored in files]

    for where, day in [("day = 1", 1), ("day = 2", 2), ("day = 3", 3), ("day IS NULL", None)]:
        rows = sorted(read_every_way(tmp_path, where=where), key=lambda row: row["id"])
        assert rows == [{"id": n, "day": day} for n, each in enumerate(days) if each == day]


def test_names_that_differ_only_in_case_are_pointed_out(tmp_path, cli, caplog):
    put(tmp_path / "0.parquet", id=[1], fee=[1.5])
    put(tmp_path / "1.parquet", id=[2], Fee=[2.5])
    note = '"fee" and "Fee" are kept as two columns'
    assert cli("read", tmp_path, "-w", "fee > 1", "--count").stderr.count(note) == 1
    assert cli("read", tmp_path, "--columns", "id").stderr == ""
    marquet.open(tmp_path).read(columns=["Fee"]).to_pandas()
    marquet.read(tmp_path)
    assert caplog.text.count(note) == 2


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("day=1/_delta_log/00000000000000000000.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("day=1/.hoodie_partition_metadata", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("metadata/00001-ab.gz.metadata.json", "Iceberg"),
        ("snapshot/snapshot-1", "Paimon"),
    ],
)
def test_a_tables_folder_is_refused_by_name(tmp_path, cli, marker, kind):
    put(tmp_path / "t/day=1/0.parquet", id=[1])
    (tmp_path / "t" / marker).parent.mkdir(exist_ok=True)
    (tmp_path / "t" / marker).write_text("{}")
    for folder in (tmp_path / "t", tmp_path):
        with pytest.raises(marquet.UnsupportedError, match=kind):
            marquet.read(folder)
    assert kind in cli.error("write", tmp_path / "t", tmp_path / "out.parquet")
    assert marquet.read(f"{tmp_path}/t/**/*.parquet").count() == 1


def test_empty_files_are_passed_over_unless_named(tmp_path):
    put(tmp_path / "000001", v=[1])
    (tmp_path / "000000").touch()
    assert read_every_way(tmp_path) == read_every_way(f"{tmp_path}/0*") == [{"v": 1}]
    with pytest.raises(marquet.CorruptError, match="it is empty"):
        marquet.read(tmp_path / "000000")


@pytest.mark.parametrize(("pattern", "count"), [("Malm?", 3), ("Malm[öé]", 1), ("Malm??", 0)])
def test_a_wildcard_is_one_character_in_any_locale(tmp_path, cli, pattern, count):
    for name in ("Malmo", "Malmö", "Malm字"):
        put(tmp_path / name, v=[1])
    result = cli("read", tmp_path / pattern, "--count", env={"LC_ALL": "C"}, check=False)
    assert int(result.stdout or 0) == count
