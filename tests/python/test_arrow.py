"""Exchanging data with other Arrow libraries, and with plain Python."""

import datetime as dt
import decimal
import io
import pickle
import time
import uuid
from decimal import Decimal

import duckdb
import marquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

TEXT = ["", None, "a", "twelve bytes", "more than twelve bytes", "é" * 40, None, "z"] * 3
LISTS = [[1, 2], None, [None, 4], [5, 6]] * 6
NUMBERS = [0, None, -1, 86_399, 7, None] * 4
DECIMALS = [Decimal("-1.25"), None, Decimal("99.99")] * 8
CLOCK = [None if n is None else abs(n) for n in NUMBERS]


def written(data, **options):
    buffer = io.BytesIO()
    marquet.write(data, buffer, **options)
    return buffer.getvalue()


def by_pyarrow(table, **options):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, **options)
    return buffer.getvalue()


def dictionary(index_type, values):
    return pa.DictionaryArray.from_arrays(pa.array([0, 1, None, 2, 3, 3] * 4, index_type), values)


def unaligned():
    memory = pa.py_buffer(b"\0" + np.arange(24).tobytes()).slice(1)
    return pa.Array.from_buffers(pa.int64(), 24, [None, memory])


LAYOUTS = {
    "booleans": pa.array([True, None, False] * 8),
    "nulls": pa.nulls(24),
    "unaligned": unaligned(),
    "large string": pa.array(TEXT, pa.large_string()),
    "string view": pa.array(TEXT, pa.string_view()),
    "binary view": pa.array(TEXT, pa.binary_view()),
    "large list": pa.array(LISTS, pa.large_list(pa.int8())),
    "fixed list": pa.array(LISTS, pa.list_(pa.int8(), 2)),
    "list view": pa.array(LISTS, pa.large_list_view(pa.int8())),
    "shuffled list view": pa.ListViewArray.from_arrays([4, 0, 2] * 8, [3, 0, 4] * 8, TEXT),
    "dictionary": dictionary(pa.int8(), ["a", None, "a", "b"]),
    "dictionary of numbers": dictionary(pa.uint64(), [1.5, 2.5, None, -0.0]),
    "dictionary of lists": dictionary(pa.int16(), LISTS),
    "run ends": pc.run_end_encode(pa.array(sorted(TEXT, key=str)), run_end_type=pa.int16()),
    "date64": pa.array([dt.date(1969, 12, 31), None, dt.date(2024, 1, 1)] * 8, pa.date64()),
    "timestamp in seconds": pa.array(NUMBERS, pa.timestamp("s", "Europe/Paris")),
    "time in seconds": pa.array(CLOCK, pa.time32("s")),
    "duration": pa.array(NUMBERS, pa.duration("s")),
    "decimal32": pa.array(DECIMALS, pa.decimal32(4, 2)),
    "decimal64": pa.array(DECIMALS, pa.decimal64(12, 2)),
    "narrow decimal256": pa.array(DECIMALS, pa.decimal256(4, 2)),
    "decimal256": pa.array(DECIMALS, pa.decimal256(60, 2)),
    "float16": pa.array(np.arange(24, dtype=np.float16) / 4),
    "uint64": pa.array([2**64 - 1, None, 0] * 8, pa.uint64()),
    "uuid": pa.array([uuid.UUID(int=7).bytes, None] * 12, pa.uuid()),
    "json": pa.array(["{}", None, "[1]"] * 8, pa.json_()),
    "map": pa.array([[("a", 1), ("b", None)], None, []] * 8, pa.map_(pa.string(), pa.int32())),
    "struct": pa.array([{"a": [1], "b": "x"}, None, {"a": None, "b": None}] * 8),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_and_its_slices_keep_their_values(name):
    array = LAYOUTS[name]
    table = pa.table({"x": pa.chunked_array([array, array.slice(3, 17), array.slice(9, 0)])})
    expected = table.to_pylist()
    data = written(table)
    assert pq.read_table(io.BytesIO(data)).to_pylist() == expected
    back = pa.table(marquet.read(data))
    back.validate(full=True)
    assert back.to_pylist() == expected
    assert marquet.read(data).to_pylist() == expected
    from_rows = written(expected, schema=table.schema)
    assert pq.read_table(io.BytesIO(from_rows)).to_pylist() == expected


@pytest.mark.parametrize(
    "name",
    ["large string", "string view", "large list", "fixed list", "dictionary", "uuid", "json"],
)
def test_a_layout_comes_back_as_it_went_in(name):
    table = pa.table({"x": LAYOUTS[name]})
    assert pa.schema(marquet.open(written(table)).schema) == table.schema


def test_a_sliced_struct_array_is_a_batch():
    rows = pa.array([{"a": n, "b": str(n)} for n in range(20)]).slice(11, 3)
    assert marquet.read(written(rows)).to_pylist() == rows.to_pylist()


def test_field_ids_and_metadata_survive():
    field = pa.field("a", pa.int8(), metadata={"PARQUET:field_id": "7", "unit": "kg"})
    table = pa.table([[1]], schema=pa.schema([field], {"owner": "me"}))
    data = written(marquet.read(written(table)))
    assert pq.read_schema(io.BytesIO(data)).equals(table.schema, check_metadata=True)
    schema = marquet.open(data).schema
    assert schema["a"] == marquet.Field("a", "int8", True, 7, {"unit": "kg"}, ())
    assert pickle.loads(pickle.dumps(schema)) == schema


def test_a_type_that_parquet_lacks_is_refused_by_column():
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with pytest.raises(marquet.UnsupportedError, match='column "either": Parquet has no union'):
        written(pa.table({"id": [1], "either": union}))


@pytest.mark.parametrize(
    ("strings", "expected"),
    [("view", pa.string_view()), ("dictionary", pa.dictionary(pa.int32(), pa.string()))],
)
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_strings_come_in_the_layout_asked_for(strings, expected, use_dictionary):
    data = by_pyarrow(pa.table({"s": TEXT}), use_dictionary=use_dictionary, row_group_size=10)
    scan = marquet.read(data, strings=strings)
    table = pa.table(scan)
    table.validate(full=True)
    assert table["s"].type == expected
    assert table["s"].to_pylist() == pl.DataFrame(scan)["s"].to_list() == TEXT
    assert [text for (text,) in duckdb.sql("select s from scan").fetchall()] == TEXT


def test_polars_frames_go_in_and_come_out():
    frame = pl.DataFrame({"s": TEXT, "l": LISTS, "d": DECIMALS}).with_columns(
        c=pl.col("s").cast(pl.Categorical), a=pl.col("l").cast(pl.Array(pl.Int64, 2))
    )[2:]
    data = written(frame)
    assert pl.read_parquet(data).to_dicts() == frame.to_dicts()
    assert marquet.read(data).to_polars().equals(frame)


def test_duckdb_relations_go_in_and_scans_come_out():
    relation = duckdb.sql("select i, i::hugeint h, 'b'::enum('a', 'b') e from range(5000) t(i)")
    scan = marquet.read(written(relation), where="i >= 1000", batch_rows=100)
    found = duckdb.sql("select count(*), sum(h), min(e) from scan").fetchone()
    assert found == (4000, sum(range(1000, 5000)), "b")
    assert scan.stats["rows"] == 4000


def test_a_pandas_frame_keeps_its_index_and_categories():
    size = pd.Categorical(["L", "S", "L"], categories=["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"n": [1.5, None, 3], "size": size}, index=pd.Index([7, 8, 9], name="k"))
    pd.testing.assert_frame_equal(marquet.read(written(frame)).to_pandas(), frame)


def test_consumers_share_a_batch_without_a_copy():
    (batch,) = marquet.read(written({"n": range(1000)}))
    first, second = pa.record_batch(batch), pl.DataFrame(batch).to_arrow()
    assert first["n"].buffers()[1].address == second["n"].chunk(0).buffers()[1].address


@pytest.fixture
def in_paris(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Paris")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_dates_and_zoneless_times_do_not_shift_with_the_local_zone(in_paris):
    before_1970 = dt.datetime(1969, 12, 31, 23, 59, 59, 500_000)
    row = {"day": dt.date(2024, 1, 1), "at": before_1970}
    data = written([row], schema="day date, at timestamp(ms)")
    stored = pq.read_table(io.BytesIO(data))
    assert (stored["day"][0].value, stored["at"][0].value) == (19723, -500)
    assert marquet.read(data, where="day = ? and at = ?", params=row.values()).to_pylist() == [row]


def test_zoned_times_keep_their_instant_and_come_in_the_columns_zone():
    noon = dt.datetime(2024, 7, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=-5)))
    data = written([(noon, noon)], schema="a timestamp(us, Asia/Tokyo), b timestamp(ms, -00:30)")
    (row,) = marquet.read(data).to_pylist()
    assert row["a"].isoformat() == "2024-07-02T02:00:00+09:00"
    assert row["b"].isoformat() == "2024-07-01T16:30:00-00:30"


def test_a_38_digit_negative_decimal_is_exact_in_any_context():
    value = Decimal("-1234567890123456789012345678.9012345678")
    with decimal.localcontext(prec=5):
        data = written([(value,)], schema="d decimal(38, 10)")
        (row,) = marquet.read(data, where="d = ?", params=[value]).to_pylist()
    assert row["d"].as_tuple() == pq.read_table(io.BytesIO(data))["d"][0].as_py().as_tuple()
    assert row["d"].as_tuple() == value.as_tuple()


def test_nanoseconds_survive_plain_rows():
    types = {"at": pa.timestamp("ns", "UTC"), "clock": pa.time64("ns"), "span": pa.duration("ns")}
    counts = {"at": -1, "clock": 1_001, "span": -1_999}
    table = pa.table({name: pa.array([counts[name]], types[name]) for name in types})
    rows = pickle.loads(pickle.dumps(marquet.read(by_pyarrow(table)).to_pylist()))
    assert rows[0]["at"].nanosecond == 999
    assert pq.read_table(io.BytesIO(written(rows))).equals(table)
    scan = marquet.read(by_pyarrow(table), where="at = ?", params=[pd.Timestamp(-1, tz="UTC")])
    assert scan.count() == 1


def test_a_year_that_python_lacks_is_refused_by_column_but_shown_as_a_bound():
    file = marquet.open(by_pyarrow(pa.table({"day": pa.array([3_000_000], pa.date32())})))
    with pytest.raises(marquet.UnsupportedError, match=r'column "day": \+10183-09-21 is out of'):
        file.read().to_pylist()
    assert file.metadata.row_groups[0].column("day").statistics.max == "+10183-09-21"


def test_scalars_of_numpy_and_pandas_are_values():
    rows = [(np.int32(1), np.float32(0.5), np.True_, np.arange(2), pd.NaT, pd.NA)]
    data = written(rows, schema="a int8, b float64, c bool, d list<int64>, e timestamp, f int8")
    expected = {"a": 1, "b": 0.5, "c": True, "d": [0, 1], "e": None, "f": None}
    assert marquet.read(data).to_pylist() == [expected]


def test_columns_of_numpy_keep_their_times():
    columns = {"at": np.array([-1, "NaT"], "datetime64[ns]"), "span": np.array([1, 2], "m8[ns]")}
    assert pq.read_table(io.BytesIO(written(columns))).equals(pa.table(columns))


def test_an_interval_is_months_days_and_nanoseconds():
    data = written([((1, 2, 3_000_000),)], schema={"i": "interval"})
    assert marquet.read(data).to_pylist() == [{"i": (1, 2, 3_000_000)}]
    theirs = duckdb.sql("select interval '1 month 2 days 3 milliseconds' as i")
    assert written(theirs) == data


def test_types_are_inferred_from_dicts():
    rows = [
        {"n": 1, "x": 1, 'a "b"': None, "tags": [], "who": {"id": uuid.UUID(int=1)}},
        {"n": None, "x": 2.5, "price": Decimal("1.50"), "tags": ["a"]},
    ]
    assert marquet.open(written(rows)).schema == marquet.Schema(
        'n int64, x float64, "a ""b""" null, tags list<string>, who struct<id: uuid>, '
        "price decimal(38, 2)"
    )
    with pytest.raises(ValueError, match='column "n" holds int64 and string: give a schema'):
        written([{"n": 1}, {"n": "1"}])
