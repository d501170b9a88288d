"""Columns to and from NumPy, judged by pyarrow."""

import datetime
import decimal
import io
import subprocess
import sys

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?"]
TIMES = ["M8[ms]", "M8[us]", "M8[ns]", "m8[s]", "m8[ns]"]


def written(columns, **options):
    sink = io.BytesIO()
    marquet.write(columns, sink, **options)
    return sink.getvalue()


def by_pyarrow(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


@pytest.mark.parametrize("shape", [(0,), (21,), (0, 3), (21, 3), (7, 2, 5)])
@pytest.mark.parametrize("dtype", NUMBERS + TIMES)
def test_an_array_keeps_its_type_and_shape(dtype, shape):
    array = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)
    data = written({"x": array})
    expected = pa.array(array.ravel())
    for width in reversed(shape[1:]):
        expected = pa.FixedSizeListArray.from_arrays(expected, width)
    assert pq.read_table(io.BytesIO(data))["x"].combine_chunks().equals(expected)
    for batch_rows in 4, 100:
        found = marquet.read(data, batch_rows=batch_rows).to_numpy()["x"]
        assert (found.dtype, found.shape, type(found)) == (array.dtype, shape, np.ndarray)
        assert (found == array).all()


def test_any_order_of_memory_is_written_by_its_values():
    matrix = np.arange(24, dtype="i4").reshape(4, 6)
    for array in matrix.T, matrix[::-1, ::2], matrix.astype(">i4"), np.asfortranarray(matrix):
        assert pq.read_table(io.BytesIO(written({"x": array})))["x"].to_pylist() == array.tolist()


def test_masks_and_nat_are_nulls_and_come_back_as_masks():
    columns = {
        "n": np.ma.array([2**62 + 1, 2, 3], mask=[0, 1, 0]),
        "b": np.ma.array([True, True, False], mask=[0, 1, 0]),
        "t": np.array([1, "NaT", 3], "M8[us]"),
        "m": np.ma.array([[1.0, 2], [3, 4], [np.nan, 6]], mask=[[0, 0], [1, 0], [0, 0]]),
    }
    data = written(columns)
    assert pq.read_table(io.BytesIO(data)).to_pylist()[1] == {
        "n": None,
        "b": None,
        "t": None,
        "m": [None, 4],
    }
    found = marquet.read(data, batch_rows=1).to_numpy()
    assert found["n"].tolist() == [2**62 + 1, None, 3]
    assert found["b"].tolist() == [True, None, False]
    assert found["t"].mask.tolist() == [False, True, False] and np.isnat(found["t"].data[1])
    assert found["m"].mask.tolist() == columns["m"].mask.tolist()


def test_a_null_list_of_a_fixed_size_is_a_masked_row():
    data = written(pa.table({"x": pa.array([[1, 2], None, [5, 6]], pa.list_(pa.int8(), 2))}))
    assert marquet.read(data).to_numpy()["x"].tolist() == [[1, 2], [None, None], [5, 6]]


def test_other_columns_are_arrays_of_objects():
    columns = {
        "s": ["a", None],
        "l": [[1, 2], None],
        "d": [decimal.Decimal("1.5"), None],
        "r": [{"a": 1}, {"a": 2}],
        "w": [["a", "b"], ["c", "d"]],
        "day": [datetime.date(1969, 12, 31), datetime.date(2024, 5, 1)],
    }
    found = marquet.read(by_pyarrow(columns)).to_numpy()
    assert found["l"][0].tolist() == [1, 2] and found["l"][1] is None
    assert [str(array.dtype) for array in found.values()] == ["object"] * 5 + ["datetime64[D]"]
    assert all(found[name].tolist() == columns[name] for name in ("s", "d", "r", "w", "day"))


def test_one_batch_is_not_copied_and_outlives_its_scan():
    matrix = np.arange(600, dtype="f4").reshape(100, 6)
    (batch,) = marquet.read(written({"x": matrix}))
    array = batch.to_numpy()["x"]
    assert array.ctypes.data == pa.record_batch(batch)["x"].values.buffers()[1].address
    assert not array.flags.writeable
    del batch
    marquet.release_unused_memory()
    assert (array == matrix).all()


def test_a_matrix_fits_a_given_list_or_is_refused(tmp_path):
    matrix = np.arange(6, dtype="f4").reshape(3, 2)
    table = marquet.iceberg.Catalog(tmp_path).create_table(
        "db.t", "x list<float32>, y list<double>"
    )
    table.append({"x": matrix, "y": matrix})
    assert table.read().to_pydict() == {"x": matrix.tolist(), "y": matrix.tolist()}
    with pytest.raises(marquet.InvalidArgumentError, match='"x"'):
        written({"x": matrix}, schema=pa.schema({"x": pa.list_(pa.float32(), 3)}))


def test_nothing_else_needs_numpy():
    program = """
import io, sys
sys.modules["numpy"] = None
import marquet
marquet.write({"id": [1, 2]}, sink := io.BytesIO())
file = marquet.open(sink.getvalue())
assert file[1] == {"id": 2} and file.shuffled().count() == 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_writer_takes_arrays_in_steps_and_a_matrix_of_dates_keeps_its_shape(tmp_path):
    days = np.array([["2024-05-01", "1969-12-31"]], "M8[D]")
    marquet.write({"days": days}, tmp_path / "one.parquet")
    schema = marquet.open(tmp_path / "one.parquet").schema
    with marquet.Writer(tmp_path / "two.parquet", schema) as writer:
        writer.write({"days": days}).write({"days": days + 1})
    found = marquet.read(tmp_path / "two.parquet").to_numpy()["days"]
    assert found.tolist() == [*days.tolist(), *(days + 1).tolist()] and found.shape == (2, 2)
