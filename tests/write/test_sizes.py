"""The sizes of row groups and of files, as pyarrow measures them."""

import functools
import io

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import workloads

KIB = 1024


def blobs(data, width):
    array = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(width), len(data) // width, [None, pa.py_buffer(data)]
    )
    return pa.table({"blob": array.cast(pa.binary())})


@functools.cache
def synthetic(name):
    noise = np.random.default_rng(0).bytes
    if name == "random":
        return blobs(noise(9_000_000), 1000)
    if name == "changing":
        calm = b"a" * 6_000_000
        return blobs(calm + noise(2_500_000) + calm + noise(100_000) + calm + noise(2_000_000), 100)
    return workloads.events(80_000) if name == "events" else workloads.nested(200_000)


@pytest.fixture
def table(request):
    if request.param != "flights":
        return synthetic(request.param)
    path = request.getfixturevalue("data_dir") / "flights-3m.parquet"
    return pq.ParquetFile(path).read_row_groups(range(4))


def written(table, **options):
    out = io.BytesIO()
    marquet.write(table, out, **options)
    return out


def groups_of(out):
    metadata = pq.read_metadata(out)
    return [metadata.row_group(index) for index in range(metadata.num_row_groups)]


def size_of(group):
    return sum(group.column(index).total_compressed_size for index in range(group.num_columns))


@pytest.mark.parametrize(
    ("codec", "target"), [("zstd", 256 * KIB), ("snappy", 1024 * KIB), ("none", 300_000)]
)
@pytest.mark.parametrize(
    "table", ["flights", "events", "nested", "random", "changing"], indirect=True
)
def test_row_groups_land_within_five_percent_of_the_target(table, codec, target):
    out = written(table, compression=codec, row_group_bytes=target)
    *sealed, last = map(size_of, groups_of(out))
    assert len(sealed) >= 3
    assert min(sealed) >= 0.95 * target
    assert max(*sealed, last) <= 1.05 * target
    assert pq.read_table(out).equals(table)


def test_a_row_at_a_time_gives_the_same_bytes():
    table, out = synthetic("events").slice(0, 8000), io.BytesIO()
    options = {"row_group_bytes": 256 * KIB, "keys": ["id", "request_id"]}
    with marquet.Writer(out, table.schema, **options) as writer:
        for batch in table.to_batches(1):
            writer.write(batch)
    assert out.getvalue() == written(table, **options).getvalue()
    assert len(groups_of(out)) > 2


def test_constant_data_is_sealed_by_the_other_limits():
    table = pa.table({"x": np.zeros(2_200_000, np.int64)})

    def rows(**options):
        groups = groups_of(written(table, row_group_bytes="256KiB", **options))
        return [group.num_rows for group in groups]

    assert rows() == [2**20, 2**20, 2_200_000 - 2**21]
    assert rows(row_group_buffer_bytes="8MB") == [10**6, 10**6, 200_000]


def test_ten_million_rows_leave_before_the_input_ends():
    out, sizes = io.BytesIO(), []
    batch = pa.record_batch({"x": np.arange(100_000) % 10})

    def batches():
        for _ in range(100):
            sizes.append(out.tell())
            yield batch

    metadata = marquet.write(pa.RecordBatchReader.from_batches(batch.schema, batches()), out)
    assert metadata.num_rows == 10_000_000
    assert sizes[-1] >= metadata.row_groups[7].byte_range.offset


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
@pytest.mark.parametrize("table", ["flights", "events", "nested"], indirect=True)
def test_files_are_at_most_five_percent_larger_than_pyarrows(table, codec):
    theirs = io.BytesIO()
    pq.write_table(table, theirs, compression=codec)
    assert written(table, compression=codec).tell() <= 1.05 * theirs.tell()


def test_close_describes_each_row_group_as_pyarrow_finds_it():
    table, out = synthetic("events").slice(0, 20_000), io.BytesIO()
    ours = marquet.write(table, out, row_group_rows=7000, sort_by=["tenant", "ts desc"])
    expected = table.sort_by([("tenant", "ascending"), ("ts", "descending")])
    assert pq.read_table(out).equals(expected)
    for group, theirs in zip(ours.row_groups, groups_of(out), strict=True):
        ids = expected["id"][group.rows.start : group.rows.stop].to_numpy()
        assert group.column("id").statistics[:2] == (ids.min(), ids.max())
        assert theirs.column(0).statistics.max == ids.max()
        assert group.byte_range.length == size_of(theirs)
        assert theirs.sorting_columns == (pq.SortingColumn(2), pq.SortingColumn(1, descending=True))


def test_row_groups_are_about_32_mib_unless_the_caller_sizes_them():
    table = blobs(np.random.default_rng(0).bytes(50_000_000), 1000)
    first, _ = map(size_of, groups_of(written(table, compression="none")))
    assert 32 << 20 <= first <= 41 << 20
    assert len(groups_of(written(table, compression="none", row_group_rows=10**6))) == 1
