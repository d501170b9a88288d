"""parquet-java finds the right rows by our page indexes and Bloom filters."""

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 6000
BY_INDEX = "parquet.filter.columnindex.enabled"
BY_BLOOM_FILTER = "parquet.filter.bloom.enabled"


def row_of(i):
    return {
        "id": i,
        "token": i * 7919 % ROWS * 2,  # Even, and in no order.
        "word": f"w{i * 7919 % ROWS * 2:05}",
        "long": f"{'x' * 100}{i:05}",
        "x": float("nan") if i == 4000 else i / 2,
        "late": i if i >= 5950 else None,
        "user": None if i % 11 == 0 else {"age": i, "tags": [str(i)] * (i % 3)},
        "items": None if i % 7 == 0 else [[i, None]] * (i % 4),
        "attrs": {f"k{n}": i for n in range(i % 3)},
    }


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    schema = "id int64, token int64, word string, long string, x float64, late int32,"
    schema += "user struct<age: int32, tags: list<string>>, items list<list<int64>>,"
    schema += "attrs map<string, int64>"
    file = str(tmp_path_factory.mktemp("java") / "rows.parquet")
    rows = pa.Table.from_pylist(list(map(row_of, range(ROWS))), pa.schema(marquet.Schema(schema)))
    marquet.write(rows, file, keys=["id", "token", "word"], row_group_rows=2000, page_rows=100)
    return file


@pytest.fixture(params=[True, False], ids=["vectorized", "by record"])
def frame(request, spark, path):
    """Reading by record, parquet-java also assembles the rows and applies the filter itself."""
    settings = {
        "spark.sql.parquet.enableVectorizedReader": request.param,
        "spark.sql.parquet.recordLevelFilter.enabled": not request.param,
    }
    for name, value in settings.items():
        spark.conf.set(name, value)
    yield spark.read.option(BY_INDEX, True).option(BY_BLOOM_FILTER, True).parquet(path)
    for name in settings:
        spark.conf.unset(name)


def test_rows_found_by_the_indexes_are_whole_and_right(frame):
    for condition, ids in {
        "id BETWEEN 1990 AND 2110": range(1990, 2111),
        "id IN (0, 99, 100, 5999)": [0, 99, 100, 5999],
        f"token = {row_of(1234)['token']}": [1234],
        f"word = '{row_of(4321)['word']}'": [4321],
        f"long = '{row_of(3003)['long']}'": [3003],
        "x < 1": [0, 1],
        "late IS NOT NULL": range(5950, ROWS),
        "user.age BETWEEN 3298 AND 3302": [3298, 3299, 3301, 3302],
    }.items():
        found = [row.asDict(recursive=True) for row in frame.where(condition).collect()]
        assert found == [row_of(i) for i in ids], condition


def test_it_loses_a_nan_to_the_bounds_as_it_does_in_pyarrows_files(spark, path, tmp_path, run):
    """The format leaves NaN out of bounds, and Spark ranks it highest. The manual warns of it."""
    theirs = str(tmp_path / "pyarrow.parquet")
    pq.write_table(pq.read_table(path), theirs, row_group_size=2000)
    for file in (path, theirs):
        assert run(spark.read.parquet(file).where("x > 5000"))[0] == []
    assert run(spark.read.parquet(path).where("x > 5000 OR isnan(x)"))[0] == [4000]


def test_it_really_skips_by_them(spark, path, run):
    def scanned(condition, option):
        plain = spark.read.option("parquet.filter.dictionary.enabled", False)
        return [
            run(plain.option(option, on).parquet(path).where(condition))[1] for on in (True, False)
        ]

    assert scanned("id = 2345", BY_INDEX) == [100, 2000]
    assert scanned("user.age = 2345", BY_INDEX) == [100, 2000]
    for absent in ("token = 6001", "word = 'w06001'"):
        assert scanned(absent, BY_BLOOM_FILTER) == [0, ROWS]
