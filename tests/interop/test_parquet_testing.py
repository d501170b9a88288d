"""The format's own test files, from many writers."""

import csv
from pathlib import Path

import duckdb
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop.tables import assert_same, assert_same_values, column, read, values, write

REFUSED = {
    "datapage_v1-corrupt-checksum.parquet": "checksum",
    "rle-dict-uncompressed-corrupt-checksum.parquet": "checksum",
    "encrypt_columns_plaintext_footer.parquet.encrypted": "file is encrypted",
    "uniform_encryption.parquet.encrypted": "file is encrypted",
}
TESTED_APART = {"int96_from_spark.parquet", "large_string_map.brotli.parquet"}


@pytest.fixture(scope="module")
def folder(data_dir):
    return data_dir / "parquet-testing"


@pytest.fixture(scope="module")
def files(folder):
    found = [path for path in sorted(folder.glob("*.parquet")) if path.name not in REFUSED]
    assert len(found) >= 65
    return [path for path in found if path.name not in TESTED_APART]


def each(files, check):
    """Checks every file, and then fails with all that were wrong."""
    failures = []
    for path in files:
        try:
            check(path)
        except Exception as error:
            failures.append(f"{path.name}: {error!r:.600}")
    assert not failures, "\n".join(failures)


def by_a_peer(path: Path):
    if path.name == "incorrect_map_schema.parquet":  # pyarrow refuses its optional keys.
        return pa.table(duckdb.read_parquet(str(path)))
    return pq.ParquetFile(path).read()


def test_each_file_has_the_values_that_a_peer_reads(files):
    each(files, lambda path: assert_same(read(path), by_a_peer(path)))


def test_each_file_has_the_types_that_pyarrow_reads(files):
    def check(path):
        if path.name != "incorrect_map_schema.parquet":
            assert read(path).schema.types == by_a_peer(path).schema.types

    each(files, check)


def test_each_file_survives_a_rewrite(files, path):
    def check(original):
        scan = marquet.read(str(original))
        assert_same(pq.ParquetFile(write(scan, path)).read(), by_a_peer(original))

    each(files, check)


def test_row_ranges_are_slices_of_each_file(files):
    def check(path):
        whole = read(path)
        for begin, end in [(0, 1), (1, 3), (len(whole) // 2, len(whole) // 2 + 300)]:
            assert_same(read(path, rows=range(begin, end)), whole.slice(begin, end - begin))

    each(files, check)


def test_filters_agree_with_a_full_read_of_each_file(files):
    def is_plain(kind):
        tests = [
            "integer",
            "floating",
            "decimal",
            "string",
            "binary",
            "fixed_size_binary",
            "boolean",
        ]
        return any(getattr(pa.types, f"is_{test}")(kind) for test in tests)

    def check(path):
        file, whole = marquet.open(str(path)), read(path)
        plain = [
            f
            for f in whole.schema
            if is_plain(f.type) and b"marquet:logical_type" not in (f.metadata or {})
        ]
        for field in plain[:12]:
            every = values(whole[field.name])
            present = sorted({value for value in every if value is not None and value == value})
            cases = [("is null", [], [row for row, value in enumerate(every) if value is None])]
            for pivot in present[:1] + present[len(present) // 2 :][:1] + present[-1:]:
                cases.append(
                    ("= ?", [pivot], [row for row, value in enumerate(every) if value == pivot])
                )
            for test, params, expected in cases:
                scan = file.read(columns=["_row"], where=f'"{field.name}" {test}', params=params)
                assert pa.table(scan)["_row"].to_pylist() == expected, (field.name, test, params)

    each(files, check)


def test_each_file_verifies(files, cli):
    each(files, lambda path: cli("verify", path))


def test_delta_files_equal_their_expected_csv(folder):
    expectations = sorted(folder.glob("*_expect.csv"))
    assert len(expectations) == 4
    for expected in expectations:
        table = read(str(expected).replace("_expect.csv", ".parquet"))
        rows = zip(*(values(each) for each in table.columns), strict=True)
        with expected.open(newline="") as lines:
            wanted = list(csv.reader(lines))[1:]
        assert [["" if cell is None else str(cell) for cell in row] for row in rows] == wanted


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_damaged_and_encrypted_files_are_refused_by_cause(folder, name, cause):
    with pytest.raises(marquet.Error) as refusal:
        marquet.read(str(folder / name)).to_pylist()
    assert cause in str(refusal.value).replace(name, "")


def test_sparks_int96_extremes_read_exactly_as_microseconds(folder):
    path = folder / "int96_from_spark.parquet"
    micros = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, None]
    micros.append(9089380393200000000)
    expected = [None if count is None else count * 1000 for count in micros]
    assert_same_values(column(path, "a"), expected)
    with pytest.raises(marquet.Error, match="int96_unit"):
        marquet.read(str(path), int96_unit="ns").to_pylist()
