"""Pages that have tripped other readers."""

import datetime
import gzip
import struct

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.craft import BYTE_ARRAY, INT32, REPEATED, REQUIRED, Chunk, data_page, leaf, plain
from interop.tables import column, read, values, write

LISTS = [["a", "b"], [], None, ["c"], [None, "d", "e"], ["f"], None, None, [], ["g", "h"]]


def check_every_range(path, expected):
    file = marquet.open(str(path))
    for begin in range(len(expected)):
        for end in range(begin + 1, len(expected) + 1):
            assert values(pa.table(file.read(rows=range(begin, end)))["x"]) == expected[begin:end]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_every_row_range_of_lists_is_a_slice(version, indexed, path):
    options = {"data_page_version": version, "write_page_index": indexed, "max_rows_per_page": 3}
    pq.write_table(pa.table({"x": LISTS}), path, **options)
    check_every_range(path, LISTS)


def test_a_record_may_span_pages_that_have_no_index(path):
    parts = [([1, 2, 3], [0, 0, 1]), ([4, 5], [1, 1]), ([6, 7], [1, 0]), ([8], [0]), ([9], [1])]
    pages = [
        data_page(plain("i", *items), definition=[1] * len(items), repetition=levels)
        for items, levels in parts
    ]
    craft.build(path, [leaf("x", INT32, REPEATED)], [Chunk(pages)])
    check_every_range(path, [[1], [2, 3, 4, 5, 6], [7], [8, 9]])


@pytest.mark.parametrize(
    "writer", ["parquet-rs version 40.0.0", "parquet-go version 18.6.0", "hyparquet"]
)
def test_a_record_may_span_indexed_pages_of_writers_known_to_split_them(writer, path):
    parts = [([1, 2, 3], [0, 0, 1]), ([4, 5], [1, 0]), ([6, 7], [1, 0])]
    pages = [
        data_page(plain("i", *items), definition=[1] * len(items), repetition=levels)
        for items, levels in parts
    ]
    craft.build(path, [leaf("x", INT32, REPEATED)], [Chunk(pages, indexed=True)], created_by=writer)
    check_every_range(path, [[1], [2, 3, 4], [5, 6], [7]])


@pytest.mark.parametrize(
    ("writer", "repetition", "pages_read"),
    [
        ("parquet-rs version 40.0.0", REPEATED, 3),
        ("parquet-rs version 40.0.0", craft.OPTIONAL, 1),
        ("parquet-rs version 41.0.0", REPEATED, 1),
    ],
)
def test_only_the_lists_of_those_writers_lose_their_index(writer, repetition, pages_read, path):
    page = data_page(plain("i", 7), 1, [1], [0] if repetition == REPEATED else None)
    chunk = Chunk([page] * 3, indexed=True)
    craft.build(path, [leaf("x", INT32, repetition)], [chunk], created_by=writer)
    scan = marquet.open(path).take([1])
    assert len(scan.to_pylist()) == 1
    assert scan.stats["pages_read"] == pages_read


def test_predicates_on_columns_whose_pages_do_not_line_up_touch_only_their_pages(path):
    def chunk(size):
        parts = [range(start, min(start + size, 300)) for start in range(0, 300, size)]
        lows, highs = ([plain("i", part[edge]) for part in parts] for edge in (0, -1))
        pages = [data_page(plain("i", *part), len(part)) for part in parts]
        for page, part in zip(pages, parts, strict=True):
            if 5 not in part and 295 not in part:
                page.body = b""  # Decoding it would fail.
        return Chunk(pages, column_index={1: [False] * len(parts), 2: lows, 3: highs, 4: 1})

    craft.build(path, [leaf(name, INT32, REQUIRED) for name in "ab"], [chunk(100), chunk(70)])
    scan = marquet.read(str(path), where="a in (5, 295) and (b < 10 or b > 290)")
    assert scan.to_pylist() == [{"a": 5, "b": 5}, {"a": 295, "b": 295}]
    assert scan.stats["pages_read"] == 4


@pytest.mark.parametrize(
    ("array", "encoding"),
    [
        (pa.array(["aa", "aab", "aabc"]), "DELTA_BYTE_ARRAY"),
        (pa.array([-(2**31), 2**31 - 1, 0], pa.int32()), "DELTA_BINARY_PACKED"),
    ],
)
def test_deltas_skip_and_wrap(array, encoding, path):
    table = pa.table({"x": array})
    pq.write_table(table, path, use_dictionary=False, column_encoding=encoding)
    check_every_range(path, array.to_pylist())
    assert pq.read_table(write(table, path, column_encoding={"x": encoding})) == table


@pytest.mark.parametrize(("block", "miniblocks"), [(128, 4), (128, 1), (384, 4), (2048, 8)])
def test_delta_blocks_may_have_any_legal_size_and_junk_in_unused_widths(block, miniblocks, path):
    header = craft.varint(block) + craft.varint(miniblocks) + craft.varint(4) + craft.zigzag(7)
    deltas = bytes([0, 200, 3]).ljust(block // miniblocks, b"\xff")
    data = header + craft.zigzag(-1) + b"\x08" + b"\xfe" * (miniblocks - 1) + deltas
    craft.build(
        path, [leaf("x", INT32, REQUIRED)], [Chunk([data_page(data, 4, encoding=craft.DELTA)])]
    )
    check_every_range(path, [7, 6, 205, 207])


def test_a_v2_page_is_compressed_unless_it_says_not_and_may_have_no_value_bytes(path):
    data = plain("i", 5)
    pages = [
        craft.data_page_v2(b"", [0, 0]),
        craft.data_page_v2(pa.compress(data, "snappy", asbytes=True), [1, 0], uncompressed=4),
        craft.data_page_v2(data, [1]),
    ]
    pages[2].header[8][7] = False
    craft.build(path, [leaf("x", INT32)], [Chunk(pages, craft.SNAPPY)])
    assert column(path) == [None, None, 5, None, 5]


def test_rle_booleans_keep_their_length_in_a_v2_page(path):
    page = craft.data_page_v2(craft.prefixed(craft.runs([1, 0, 1])), [1, 0, 1, 1], craft.RLE)
    check_every_range(
        craft.build(path, [leaf("x", craft.BOOLEAN)], [Chunk([page])]), [True, None, False, True]
    )


def test_bit_packed_levels_start_at_the_highest_bit(path):
    page = data_page(bytes([0b1100_0001, 0b1000_0000]) + plain("i", 1, 2, 3, 4), 9)
    page.header[5][3] = craft.BIT_PACKED
    craft.build(path, [leaf("x", INT32)], [Chunk([page])])
    assert column(path) == [1, 2, None, None, None, None, None, 3, 4]


@pytest.mark.parametrize("moment", [datetime.datetime.min, datetime.datetime.max])
def test_distant_int96_times_are_exact_in_microseconds_and_never_wrap(moment, path):
    table = pa.table({"x": pa.array([moment, None], pa.timestamp("us"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert read(path, int96_unit="us") == table
    with pytest.raises(marquet.Error, match=f"{moment.year:04}-.*int96_unit"):
        marquet.read(str(path)).to_pylist()


def lz4_block(data):
    return pa.compress(data, "lz4_raw", asbytes=True)


def hadoop_frames(data):
    parts = (data[start : start + 131072] for start in range(0, len(data), 131072))
    return b"".join(
        struct.pack(">II", len(part), len(lz4_block(part))) + lz4_block(part) for part in parts
    )


def two_members(data):
    return gzip.compress(data[:1001], 1) + gzip.compress(data[1001:], 1)


@pytest.mark.parametrize(
    ("codec", "compress"),
    [(craft.LZ4, lz4_block), (craft.LZ4, hadoop_frames), (craft.GZIP, two_members)],
)
def test_a_page_reads_whole_in_each_framing(codec, compress, path):
    numbers = [n // 7 for n in range(100_000)]
    page = data_page(plain("i", *numbers), len(numbers)).compressed(compress)
    assert (
        column(craft.build(path, [leaf("x", INT32, REQUIRED)], [Chunk([page], codec)])) == numbers
    )


def test_lz4_is_written_raw(path):
    write(pa.table({"x": [1] * 1000}), path, compression="lz4")
    assert craft.Editor(path).metadata()[4] == 7


@pytest.mark.parametrize("indexed", [True, False])
def test_empty_row_groups_and_pages_end_nothing(indexed, path):
    def chunk(*pages):
        return [Chunk([data_page(plain("i", *page), len(page)) for page in pages], indexed=indexed)]

    groups = [chunk([], [1], [], [2]), chunk(), chunk([]), chunk([3], [], [4, 5], [])]
    check_every_range(craft.build(path, [leaf("x", INT32, REQUIRED)], *groups), [1, 2, 3, 4, 5])


def test_a_file_with_no_rows_keeps_its_schema(path):
    table = pa.table({"x": LISTS, "y": range(len(LISTS))}).slice(0, 0)
    for writer, reader in [(write, pq.read_table), (pq.write_table, read)]:
        writer(table, path)
        assert reader(path) == table


@pytest.mark.parametrize("in_lists", [False, True])
@pytest.mark.parametrize("in_one_page", [False, True])
def test_a_row_group_may_hold_over_2_gib_of_strings(in_lists, in_one_page, path):
    def levels(count):
        return {
            "definition": [1] * count,
            "repetition": [0, 1, 1] * (count // 3) if in_lists else None,
        }

    def zstd(page):
        return page.compressed(lambda data: pa.compress(data, "zstd", asbytes=True))

    text = b"x" * (2**20 - 1) + b"y"
    if in_one_page:
        indices = data_page(
            b"\x01" + craft.runs([0] * 2100), encoding=craft.RLE_DICTIONARY, **levels(2100)
        )
        pages = [zstd(craft.dictionary_page(plain("s", text), 1)), zstd(indices)]
    else:
        pages = [zstd(data_page(plain("s", text, text, text), **levels(3)))] * 700
    field = leaf("x", BYTE_ARRAY, REPEATED if in_lists else craft.OPTIONAL)
    craft.build(path, [field], [Chunk(pages, craft.ZSTD)])

    count = 0
    for batch in pa.RecordBatchReader.from_stream(marquet.read(str(path))):
        batch.validate(full=True)
        strings = batch["x"].flatten() if in_lists else batch["x"]
        assert strings[-1].as_py() == text
        assert strings.total_values_length == len(strings) << 20
        count += len(strings)
    assert count == 2100
