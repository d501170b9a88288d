"""A value is stored as it was when it was given, with its type, nulls and instant."""

import datetime as dt
import io
import itertools
import json
import pickle
import random
import signal
import sqlite3
import uuid
from decimal import Decimal

import marquet
import marquet.iceberg
import marquet.splits
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def stored(data, **options):
    marquet.write(data, buffer := io.BytesIO(), **options)
    return pq.read_table(buffer)


def by_pyarrow(table):
    pq.write_table(table, buffer := io.BytesIO())
    return pq.read_table(buffer)


@pytest.fixture
def catalog(tmp_path):
    return marquet.iceberg.Catalog(f"sqlite:///{tmp_path}/catalog.db")


NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?"]
COLUMNS = {
    **{f"numpy {kind}": np.array([1, 0, 1], kind) for kind in NUMBERS},
    **{f"numpy {kind}": np.array([1, "NaT", -1], kind) for kind in ("M8[ms]", "M8[ns]", "m8[us]")},
    "numpy days": np.array([1, "NaT", -1], "M8[D]"),
    "numpy hashes": np.array([2**64 - 1, 0, 2**63], "u8"),
    "numpy text": np.array(["a", "é", ""]),
    "numpy strided": np.arange(6, dtype="i2")[::2],
    "masked": np.ma.array([1, 2, 3], mask=[0, 1, 0], dtype="i4"),
    "all masked": np.ma.array([1, 2, 3], mask=True, dtype="f4"),
    "masked times": np.ma.array(np.array([1, 2, 3], "M8[us]"), mask=[0, 1, 0]),
    "struct": pa.array([{"n": 1}, None, {"n": None}]),
    "sliced lists": pa.array([[0], [1], None, [None]], pa.list_(pa.int8()))[1:],
    "map": pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int8())),
    "chunks": pa.chunked_array([[1], [], [None, 3]], pa.uint16()),
    "far dates": pa.array([3_000_000, None, 0], pa.date32()),
    "nanoseconds": pa.array([1, None, 2], pa.time64("ns")),
    "pandas text": pd.Series(["a", None, "b"], dtype="str"),
    "pandas floats": pd.Series([1, None, 2], dtype="float32"),
    "pandas integers": pd.array([1, None, 2], dtype="Int16"),
    "pandas objects": pd.Series(["a", float("nan"), None], dtype=object),
    "pandas lists": pd.Series([[1], pd.NA, float("nan")]),
    "pandas index": pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"),
    "categories": pd.Series(pd.Categorical(["L", None, "S"], ["S", "L"], ordered=True)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_keeps_its_type_and_nulls(name):
    columns = {"id": [1, 2, 3], "x": COLUMNS[name]}
    expected = by_pyarrow(pa.table(columns))
    for found in stored(columns), stored(columns, schema=expected.schema):
        assert found["x"].type == expected["x"].type
        assert found["x"].equals(expected["x"])


def test_an_empty_array_gives_a_type_only_if_no_value_does():
    found = stored([{"a": np.array([]), "b": np.array([], "i2")}, {"a": ["x"]}])
    assert [kind.value_type for kind in found.schema.types] == [pa.string(), pa.int16()]


def test_columns_line_up_however_each_is_cut():
    seeded = random.Random(1)
    ids = list(range(30_000))
    cuts = sorted(seeded.sample(ids, 40))
    chunks = pa.chunked_array(np.split(np.array(ids), cuts))
    columns = {"a": chunks, "b": np.array(ids), "c": iter(ids), "d": pl.Series(ids), "e": chunks}
    found = stored(columns, schema="e float64, d int64, c int32, b int32, a int64, f string")
    assert found.to_pydict() == {**dict.fromkeys("abcde", ids), "f": [None] * len(ids)}
    with pytest.raises(ValueError, match="same length"):
        stored({"a": chunks, "b": ids[1:]})


@pytest.mark.parametrize("kind", NUMBERS)
def test_numpy_in_rows_keeps_its_type(kind):
    values = np.array([1, 0], kind)
    rows = [{"one": values[0], "many": values}, {"one": None, "many": None}]
    expected = by_pyarrow(pa.Table.from_pylist(rows))
    assert stored(rows).equals(expected)
    assert stored(iter(rows)).equals(expected)
    matrix = stored({"many": values.reshape(1, 2)})["many"]
    assert matrix.equals(expected["many"][:1].cast(pa.list_(expected["one"].type, 2)))


@pytest.mark.parametrize(
    "null", [pd.NA, pd.NaT, np.ma.masked, pa.scalar(None, pa.list_(pa.int8()))]
)
@pytest.mark.parametrize("value", [1, "a", [1], {"n": 1}, dt.date(2024, 1, 1)])
def test_each_mark_for_a_null_is_null_in_any_column(null, value):
    rows = [{"x": value}, {"x": null}]
    for given in rows, iter(rows):
        assert stored(given)["x"].to_pylist() == [value, None]


@pytest.mark.parametrize("schema", [None, "n int64, l list<int64>, b binary, v list<int32>"])
def test_a_row_counts_as_it_was_when_it_was_yielded(schema):
    def rows():
        row = {"n": 0, "l": [0], "b": bytearray(100_000), "v": np.zeros(1, "i4")}
        for n in range(200):
            row["n"] = row["l"][0] = row["b"][0] = row["v"][0] = n
            yield row

    found = stored(rows(), schema=schema).to_pylist()
    assert [(row["n"], *row["l"], row["b"][0], *row["v"]) for row in found] == [
        (n,) * 4 for n in range(200)
    ]


def test_a_type_is_inferred_from_a_value_that_follows_many_bytes():
    rows = ({"pad": bytes(1 << 20), "late": Decimal("1.25") if n > 38 else None} for n in range(40))
    assert stored(rows)["late"].to_pylist() == [None] * 39 + [Decimal("1.25")]


def test_a_long_list_is_still_taken_whole_or_not_at_all():
    rows = [(n, bytes(1 << 20), [n]) for n in range(70)]
    with marquet.Writer(buffer := io.BytesIO(), "n int8, b binary, l list<int8>") as writer:
        with pytest.raises(ValueError, match="row 70"):
            writer.write_rows([*rows, (999, b"", [])])
        writer.write_rows([*rows, (70, b"", iter([70]))])
    assert pq.read_table(buffer, columns=["l"])["l"].to_pylist() == [[n] for n in range(71)]


def test_an_append_pulls_rows_on_the_callers_thread_and_fails_with_their_error(catalog):
    table = catalog.create_table("db.t", "id int64")
    with sqlite3.connect(":memory:") as database:
        table.append(database.execute("select 1 union select 2"))
    database.close()

    def failing():
        yield from ((table.num_rows,) for _ in range(3))
        raise error

    error = KeyError("mine")
    with pytest.raises(KeyError) as caught:
        table.append(failing())
    assert caught.value is error
    assert table.read().to_pydict() == {"id": [1, 2]}


@pytest.mark.parametrize("seconds", [1698539400, 1698543000])
def test_each_pass_through_a_repeated_hour_is_its_own_instant(seconds):
    table = pa.table({"t": pa.array([seconds * 10**9 + 1], pa.timestamp("ns", "Europe/Berlin"))})
    marquet.write(table, buffer := io.BytesIO())
    rows = marquet.read(buffer.getvalue()).to_pylist()
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        assert stored(pickle.loads(pickle.dumps(rows, protocol)), schema=table.schema) == table


def test_times_beyond_pythons_own_keep_their_value():
    far = np.datetime64("12000-03-01", "ms")
    row = {"at": pd.Timestamp(far), "clock": pa.scalar(1001, pa.time64("ns"))}
    found = stored([row], schema="at timestamp(ms), clock time(ns)")
    assert (found["at"][0].value, found["clock"][0].value) == (far.astype("i8"), 1001)


def test_a_uuid_in_a_text_column_is_its_text():
    key = uuid.UUID(int=0x1234)
    assert stored([(key,)], schema="k string")["k"].to_pylist() == [str(key)]


@pytest.mark.parametrize("kind", ["string", "uuid", "binary", "fixed_binary(16)"])
def test_a_uuid_in_a_filter_finds_its_row_in_any_column(kind, tmp_path):
    keys = [uuid.UUID(int=n << 100) for n in range(3)]
    marquet.write({"k": keys, "n": range(3)}, tmp_path / "a", schema=f"k {kind}, n int8", keys="k")
    for where, params, expected in [
        ("k = ?", [keys[1]], [1]),
        ("k not in (?)", [keys[:2]], [2]),
        (f"k >= UUID '{keys[1].hex.upper()}'", [], [1, 2]),
    ]:
        scan = marquet.read(tmp_path / "a", ["n"], where, params)
        (split,) = marquet.splits.plan(scan)
        assert scan.to_pydict() == split.read().to_pydict() == {"n": expected}


def test_a_json_column_takes_values_as_json():
    values = [{"a": [1, None, "é"]}, [np.int8(1)], 1.5, True, '"text"']
    texts = stored({"j": values}, schema="j json")["j"].to_pylist()
    assert list(map(json.loads, texts)) == [*values[:-1], "text"]
    for value in object(), [float("nan")]:
        with pytest.raises(marquet.InvalidArgumentError, match='row 0: column "j"'):
            stored({"j": [value]}, schema="j json")


@pytest.mark.parametrize(
    "text", ['{"a"=>1}', "", "word", "[1,]", "1 2", '{"a":null}', "[" * 99 + "]" * 99, "1" * 99]
)
def test_verify_finds_text_that_is_not_json(text):
    pq.write_table(pa.table({"j": pa.array(["1", None, text], pa.json_())}), buffer := io.BytesIO())
    faults = marquet.verify(buffer.getvalue()).faults
    try:
        json.loads(text)
    except ValueError:
        assert ["1 value that is not JSON" in fault.message for fault in faults] == [True]
    else:
        assert faults == ()


FRAME = pd.DataFrame({"k": [7, 8, 9, 10], "owes": [30, 10, 40, 20]})
INDEXED = {
    "range": FRAME.set_index(pd.RangeIndex(7, 11, name="k"))[["owes"]],
    "filtered": FRAME.set_index("k").iloc[[0, 1, 3]],
    "also a column": FRAME.set_index("k", drop=False).iloc[[0, 1, 3]],
    "beside an unnamed level": FRAME.set_index("k", append=True),
    "unnamed": FRAME.iloc[[0, 1, 3]],
}


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("form", [pd.DataFrame, pa.Table.from_pandas])
def test_a_named_index_stays_with_its_rows_and_an_unnamed_one_is_left_out(name, form, catalog):
    frame = INDEXED[name]
    expected = FRAME[FRAME["owes"].isin(frame["owes"])].sort_values("owes").to_dict("list")
    table = catalog.create_table("db.t", "k int64, owes int64")
    table.append(form(frame), sort_by="owes")
    assert table.read().to_pydict() == expected
    with marquet.Writer(buffer := io.BytesIO(), "k int64, owes int64", sort_by="owes") as writer:
        writer.write(form(frame))
    assert pq.read_table(buffer).to_pydict() == expected
    found = stored(form(frame), sort_by="owes").to_pandas()
    pd.testing.assert_frame_equal(found, frame.sort_values("owes"))


def test_an_evenly_spaced_index_that_the_schema_lacks_is_left_out_with_a_warning(caplog):
    assert stored(INDEXED["range"], schema="owes int64").column_names == ["owes"]
    assert 'the index "k"' in caplog.text


def test_polars_may_ask_for_no_column():
    marquet.write({"a": range(5), "b": list("abcde")}, buffer := io.BytesIO())
    for query in (
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(pl.col("a") > 1).select(pl.len()),
        lambda frame: frame.with_row_index().select("index"),
        lambda frame: frame.drop("a", "b"),
        lambda frame: frame.filter(pl.col("a") > 1).drop("a", "b"),
        lambda frame: frame.head(2).select(pl.repeat(1, pl.len())),
    ):
        ours = query(marquet.scan_polars(buffer.getvalue())).collect()
        theirs = query(pl.read_parquet(buffer.getvalue()).lazy()).collect()
        assert (ours.shape, ours.to_dicts()) == (theirs.shape, theirs.to_dicts())


@pytest.mark.parametrize("way", ["write", "append"])
def test_ctrl_c_ends_rows_that_run_no_python_code(way, catalog, tmp_path):
    table = catalog.create_table("db.t", "id int64")
    rows = itertools.repeat((1,))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            table.append(rows) if way == "append" else stored(rows, schema="id int64")
    finally:
        signal.signal(signal.SIGALRM, before)
    assert (table.num_rows, list(tmp_path.rglob("*.parquet"))) == (0, [])
