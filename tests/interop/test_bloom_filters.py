"""Bloom filters that are built here from the specification lose no row, and are used."""

import ctypes
import ctypes.util
import math

import marquet
import pytest
from interop import craft
from interop.craft import DOUBLE, INT64, Chunk, data_page, leaf, plain
from interop.tables import assert_same_values, column

XXH64 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH64
XXH64.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
XXH64.restype = ctypes.c_uint64
SALTS = [0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D]
SALTS += [0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31]


def bloom_filter(stored, size):
    words = [0] * (size // 4)
    for value in stored:
        high, low = divmod(XXH64(value, len(value), 0), 2**32)
        block = high * (size // 32) >> 32
        for word, salt in enumerate(SALTS):
            words[8 * block + word] |= 1 << (low * salt % 2**32 >> 27)
    return craft.encode({1: size, 2: {1: {}}, 3: {1: {}}, 4: {1: {}}}) + plain("I", *words)


def with_filter(path, physical, code, items, size=32, states_length=True):
    """A file of one chunk with no statistics."""
    stored = [plain(code, item) for item in items if item is not None]
    page = data_page(b"".join(stored), definition=[int(item is not None) for item in items])
    craft.build(path, [leaf("x", physical)], [Chunk([page])])
    with craft.Editor(path) as file:
        encoded = bloom_filter(stored, size)
        file.metadata()[14] = craft.I64(len(file.body))
        file.metadata()[15] = len(encoded) if states_length else None
        file.body += encoded
    return path


def is_ruled_out(path, where):
    scan = marquet.read(path, where=where, tail_bytes=8)
    return scan.to_pylist() == [] and scan.stats["row_groups_read"] == 0


@pytest.mark.parametrize("states_length", [True, False])
@pytest.mark.parametrize("size", [32, 96, 32 * 10_001])
def test_a_filter_may_have_any_number_of_blocks_and_no_stated_length(size, states_length, path):
    keys = range(0, 24, 2)
    with_filter(path, INT64, "q", keys, size, states_length)
    for key in keys:
        assert column(path, where=f"x = {key}", tail_bytes=8) == [key]
        assert is_ruled_out(path, f"x = {key + 1}")


@pytest.mark.parametrize("zero", [-0.0, 0.0])
def test_either_zero_finds_the_other(zero, path):
    with_filter(path, DOUBLE, "d", [zero, 1.0])
    assert_same_values(column(path, where="x = ?", params=[-zero]), [zero])
    assert is_ruled_out(path, "x = 2")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("x is nan", [math.nan]),
        ("x != 2", [1.0, math.nan]),
        ("x is null", [None]),
        ("x = 2 or x is null", [None]),
        ("x = 2 or x is nan", [math.nan]),
    ],
)
def test_a_filter_says_nothing_of_nan_null_or_inequality(where, expected, path):
    with_filter(path, DOUBLE, "d", [1.0, -math.nan, None])
    assert_same_values(column(path, where=where), expected)
