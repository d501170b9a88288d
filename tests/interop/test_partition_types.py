"""A partition column reads back as the type that it was written with."""

import datetime
import decimal

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MOMENT = datetime.datetime(2024, 5, 1, 10, 30, 0, 250_000)


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(
    "column",
    [
        pa.array(["1", "10", "2", "", "nan", "None", None]),
        pa.array(["2024-05-01", "2024-05-02"], pa.large_string()),
        pa.array(["true", "false"]).dictionary_encode(),
        pa.array([None, None], pa.int16()),
        pa.array([-1, 7, None], pa.int8()),
        pa.array([2**64 - 1, 0], pa.uint64()),
        pa.array([0.1, 2, float("inf")], pa.float32()),
        pa.array([True, False, None]),
        pa.array([decimal.Decimal("1.50"), decimal.Decimal("-0.01")], pa.decimal128(9, 2)),
        pa.array([MOMENT.date(), None]),
        pa.array([MOMENT.time(), None]),
        pa.array([MOMENT, None], pa.timestamp("ms")),
        pa.array([MOMENT, None], pa.timestamp("ns", "Europe/Oslo")),
        pa.array([datetime.timedelta(seconds=90), None]),
    ],
    ids=lambda column: str(column.type),
)
def test_the_same_types_and_values_come_back(tmp_path, column, is_indexed):
    table = pa.table({"id": range(len(column)), "k": column})
    marquet.write(table, tmp_path / "out", partition_by="k")
    if is_indexed:
        marquet.index(tmp_path / "out", keys=["id"])
    found = marquet.read(tmp_path / "out").to_arrow()
    assert found.schema.equals(table.schema, check_metadata=True)
    assert sorted(found.to_pylist(), key=lambda row: row["id"]) == table.to_pylist()


@pytest.mark.parametrize(
    ("where", "expected"),
    [("k > '10'", ["2"]), ("k = ''", [""]), ("k is null", []), ("k < '2'", ["", "1", "10"])],
)
def test_folders_are_ruled_out_by_the_recorded_type(tmp_path, where, expected):
    marquet.write({"id": [1, 2, 3, 4], "k": ["1", "10", "2", ""]}, tmp_path, partition_by="k")
    assert sorted(marquet.read(tmp_path, where=where).to_pydict()["k"]) == expected


def test_the_record_costs_no_request(tmp_path):
    table = pa.table({"id": range(20), "k": pa.array(range(20), pa.int32())})
    marquet.write(table, tmp_path / "ours", partition_by="k")
    pq.write_to_dataset(table, tmp_path / "theirs", partition_cols=["k"])
    scans = [marquet.read(tmp_path / name, where="k = 7") for name in ("ours", "theirs")]
    assert [scan.to_pylist() for scan in scans] == [[{"id": 7, "k": 7}]] * 2
    for counter in ("requests", "rounds"):
        assert scans[0].stats[counter] == scans[1].stats[counter]


def test_a_value_that_the_recorded_type_cannot_hold_brings_back_the_guess(tmp_path):
    marquet.write({"id": [1], "k": pa.array([1], pa.int8())}, tmp_path, partition_by="k")
    marquet.write({"id": [2], "k": [1000]}, tmp_path, partition_by="k", existing="add")
    assert marquet.read(tmp_path).to_pydict() == {"id": [1, 2], "k": [1, 1000]}


@pytest.mark.parametrize(
    ("first", "added"),
    [
        (pa.array([0.5], pa.float32()), pa.array([0.123456789012])),
        (pa.array([decimal.Decimal("1.5")]), pa.array([decimal.Decimal("10.25")])),
        (pa.array([1], pa.timestamp("ms")), pa.array([1], pa.timestamp("ns"))),
    ],
)
def test_an_added_value_that_would_read_back_as_another_is_refused(tmp_path, first, added):
    marquet.write(pa.table({"id": [1], "k": first}), tmp_path, partition_by="k")
    with pytest.raises(marquet.InvalidArgumentError, match="cannot hold"):
        marquet.write(pa.table({"id": [2], "k": added}), tmp_path, partition_by="k", existing="add")
    assert marquet.read(tmp_path).to_arrow()["k"].chunk(0).equals(first)
