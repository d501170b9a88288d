"""Statistics that have misled other readers lose no row."""

import math
from decimal import Decimal

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.craft import BYTE_ARRAY, DOUBLE, I64, INT32, Chunk, data_page, leaf, plain
from interop.tables import assert_same_values, column, write


@pytest.fixture(params=["pyarrow", "marquet"])
def written(request, path):
    def make(items, kind=None, page_rows=100):
        table = pa.table({"x": pa.array(items, kind)})
        if request.param == "marquet":
            return write(table, path, page_rows=page_rows)
        pq.write_table(table, path, max_rows_per_page=page_rows, write_page_index=True)
        return path

    return make


def one_page(path, field, data, definition, statistics, **options):
    chunk = Chunk([data_page(data, definition=definition)], statistics=statistics)
    return craft.build(path, [field], [chunk], **options)


def cost(path, where):
    scan = marquet.read(str(path), where=where)
    scan.to_pylist()
    return scan.stats


def bounds(path):
    statistics = craft.Editor(path).metadata()[12]
    return statistics[6], statistics[5]


@pytest.mark.parametrize("where", ["x != 3", "not (x < 10)", "x is nan", "x not in (3)"])
def test_bounds_do_not_rule_out_nan(where, written, path):
    assert_same_values(column(written([3, math.nan, 3]), where=where), [math.nan])
    three = plain("d", 3)
    one_page(
        path,
        leaf("x", DOUBLE),
        plain("d", 3, math.nan, 3),
        [1, 1, 1],
        {3: I64(0), 5: three, 6: three},
    )
    assert_same_values(column(path, where=where), [math.nan])


def test_a_nan_count_of_zero_rules_nan_out(path):
    assert cost(write(pa.table({"x": [3.0, 3.0]}), path), "x != 3")["row_groups_read"] == 0


@pytest.mark.parametrize(("low", "high"), [(math.nan, 1), (1, math.nan), (math.nan, math.nan)])
def test_a_bound_that_is_nan_is_ignored(low, high, path):
    statistics = {5: plain("d", high), 6: plain("d", low)}
    one_page(path, leaf("x", DOUBLE), plain("d", 1, math.nan, 0, 5), [1] * 4, statistics)
    assert column(path, where="x = 5 or x = 0") == [0, 5]


def test_zero_bounds_enclose_both_zeros(path):
    assert bounds(write(pa.table({"x": [0.0]}), path)) == (plain("d", -0.0), plain("d", 0.0))
    one_page(
        path, leaf("x", DOUBLE), plain("d", -0.0, 1), [1, 1], {5: plain("d", 1), 6: plain("d", 0)}
    )
    assert_same_values(column(path, where="x = -0.0"), [-0.0])


def test_unsigned_bounds_are_unsigned_and_swapped_ones_are_ignored(path):
    write(pa.table({"x": pa.array([1, 2**63], pa.uint64())}), path)
    assert bounds(path) == (plain("Q", 1), plain("Q", 2**63))
    with craft.Editor(path) as file:
        file.metadata()[12].update({5: plain("Q", 1), 6: plain("Q", 2**63)})
        file.edit_index(6, lambda index: index.update({2: index[3], 3: index[2]}))
    assert column(path, where="x = 1") == [1]


def test_decimals_in_bytes_compare_signed_and_sign_extended(path):
    stored = [b"\xff", b"\x00\x80", b"\x05"]
    chunk = Chunk(
        [data_page(plain("s", value), definition=[1]) for value in stored],
        statistics={5: b"\x00\x80", 6: b"\xff"},
        column_index={1: [False] * 3, 2: stored, 3: stored, 4: 0},
    )
    craft.build(path, [leaf("x", BYTE_ARRAY, converted=craft.DECIMAL, precision=5)], [chunk])
    for number in (-1, 128, 5):
        assert column(path, where=f"x = {number}") == [number]
        assert cost(path, f"x = {number}")["pages_read"] == 1

    write(pa.table({"x": pa.array([-1, 128, 5], pa.decimal128(30))}), path, page_rows=1)
    statistics = pq.read_metadata(path).row_group(0).column(0).statistics
    assert (statistics.min, statistics.max) == (Decimal(-1), Decimal(128))


@pytest.mark.parametrize(
    "value", ["a" * 5000 + "z", "a" + "é" * 5000, "\U0010ffff" * 2000, b"\xff" * 5000], ids=range(4)
)
def test_long_bounds_are_cut_soundly(value, path):
    write(pa.table({"x": [value]}), path)
    low, high = bounds(path)
    if isinstance(value, str):
        low, high = low.decode(), high.decode()
    assert low < value <= high
    assert len(low) < 1000
    statistics = craft.Editor(path).metadata()[12]
    assert (statistics[8], statistics[7]) == (False, high == value)
    assert column(path, where="x = ?", params=[value]) == [value]


def test_pages_of_nulls_are_kept_only_for_is_null(written):
    path = written([None, None, 5], page_rows=2)
    assert column(path, where="x is null") == [None, None]
    assert column(path, where="x is not null") == [5]


def test_a_null_page_with_no_nulls_voids_the_column_index(path):
    pages = [data_page(plain("i", number), definition=[1]) for number in (4, 5)]
    edges = [b"", plain("i", 9)]
    index = {1: [True, False], 2: edges, 3: edges, 4: 0, 5: [I64(0), I64(0)]}
    craft.build(path, [leaf("x", INT32)], [Chunk(pages, column_index=index)])
    assert column(path, where="x < 9") == [4, 5]


def test_null_pages_need_no_null_counts(path):
    pages = [data_page(b"", definition=[0, 0, 0]), data_page(plain("i", 5), definition=[1, 0])]
    edges = [b"", plain("i", 5)]
    index = {1: [True, False], 2: edges, 3: edges, 4: 0}
    craft.build(path, [leaf("x", INT32)], [Chunk(pages, column_index=index)])
    assert column(path, "_row", where="x is null") == [0, 1, 2, 4]
    assert column(path, "_row", where="x = 5") == [3]


@pytest.mark.parametrize(
    ("count", "writer"),
    [
        (None, "a test"),
        (I64(0), "parquet-cpp-arrow version 5.0.0"),
        (I64(0), "parquet-cpp version 1.5.1"),
    ],
)
def test_a_missing_or_doubtful_null_count_is_unknown(count, writer, path):
    statistics = {3: count, 5: plain("i", 100), 6: plain("i", 100)}
    one_page(path, leaf("x", INT32), plain("i", 100), [0, 1], statistics, created_by=writer)
    assert column(path, where="x is null") == [None]
    assert column(path, where="x = 100") == [100]


def test_a_chunks_null_count_is_that_of_all_its_pages(path):
    write(pa.table({"x": [None, 100]}), path, page_rows=1)
    assert pq.read_metadata(path).row_group(0).column(0).statistics.null_count == 1


def test_deprecated_bounds_are_believed_only_of_signed_numbers(path):
    words = ["aé".encode(), b"az", b"b"]
    one_page(
        path,
        leaf("x", BYTE_ARRAY, converted=craft.UTF8),
        plain("s", *words),
        [1] * 3,
        {1: b"b", 2: words[0]},
    )
    assert column(path, where="x = 'az'") == ["az"]

    numbers, statistics = plain("q", -1, 5, 3), {1: plain("q", 5), 2: plain("q", -1)}
    one_page(path, leaf("x", craft.INT64, converted=craft.UINT_64), numbers, [1] * 3, statistics)
    assert column(path, where="x = 3") == [3]
    one_page(path, leaf("x", craft.INT64), numbers, [1] * 3, statistics)
    assert cost(path, "x = 6")["row_groups_read"] == 0


def test_negation_keeps_a_page_that_may_match_and_drops_nulls(written):
    path = written([1, None, 3])
    assert column(path, where="not (x = 1)") == [3]
    assert column(path, where="x not in (1, null)") == []


@pytest.mark.parametrize("writer", ["pyarrow", "marquet"])
def test_a_dictionary_does_not_rule_out_the_pages_after_a_fallback(writer, path):
    words = [f"word {row % 10 if row % 1000 < 500 else row:05}" for row in range(4000)]
    table = pa.table({"x": words})
    if writer == "marquet":
        write(table, path, row_group_rows=1000, page_rows=100, dictionary_bytes=500)
    else:
        sizes = {"max_rows_per_page": 100, "write_batch_size": 100}
        pq.write_table(table, path, 1000, dictionary_pagesize_limit=500, **sizes)
    for group in range(4):
        counts = craft.Editor(path).metadata(row_group=group)[13]
        coded = {count[2] == craft.RLE_DICTIONARY for count in counts if count[1] == 0}
        assert coded == {True, False}
    assert column(path) == words
    for word in words[999::1000]:
        assert column(path, where="x = ?", params=[word]) == [word]


@pytest.mark.parametrize("dictionary_offset", [None, I64(0)])
@pytest.mark.parametrize("has_dictionary", [True, False])
def test_a_later_page_finds_a_dictionary_that_the_footer_does_not_locate(
    has_dictionary, dictionary_offset, path
):
    if has_dictionary:
        pages = [
            data_page(b"\x02" + craft.runs([n]), 1, encoding=craft.RLE_DICTIONARY) for n in range(4)
        ]
        pages.insert(0, craft.dictionary_page(plain("i", 10, 11, 12, 13), 4))
    else:
        pages = [data_page(plain("i", 10 + n), 1) for n in range(4)]
    chunk = Chunk(pages, indexed=True, overrides={11: dictionary_offset})
    craft.build(path, [leaf("x", INT32, craft.REQUIRED)], [chunk])
    assert column(path, rows=range(3, 4)) == [13]
    assert column(path, where="x = 12") == [12]
