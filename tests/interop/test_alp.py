"""The ALP encoding. No peer writes it yet, so pages are made here, and pyarrow judges them."""

import random
import struct

import marquet
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.craft import DOUBLE, FLOAT, REQUIRED, Chunk, data_page, leaf, plain
from interop.tables import assert_same_values, column, read, values

ALP = 10


def vector(width, exponent, factor, least, bits, deltas, exceptions):
    """`exceptions` maps places to the bytes of values."""
    packed = sum(delta << bits * place for place, delta in enumerate(deltas))
    return b"".join(
        [
            struct.pack("<BBH", exponent, factor, len(exceptions)),
            least.to_bytes(width, "little", signed=True) + bytes([bits]),
            packed.to_bytes((bits * len(deltas) + 7) // 8, "little"),
            plain("H", *exceptions),
            *exceptions.values(),
        ]
    )


def page(log_size, count, vectors):
    offsets = [4 * len(vectors) + sum(map(len, vectors[:at])) for at in range(len(vectors))]
    return struct.pack("<BBBi", 0, 0, log_size, count) + plain("I", *offsets) + b"".join(vectors)


def random_page(rng, width, log_size, count):
    vectors = []
    for first in range(0, count, 1 << log_size):
        size = min(1 << log_size, count - first)
        exponent, bits = rng.randint(0, 10 if width == 4 else 18), rng.randint(0, 8 * width)
        least = rng.randint(-(2 ** (8 * width - 1)), 2 ** (8 * width - 1) - 2**bits)
        least = least >> rng.randint(0, 8 * width - bits)
        deltas = [rng.getrandbits(bits) for _ in range(size)]
        places = rng.sample(range(size), rng.choice([0, 1, size // 4, size]))
        exceptions = {place: rng.randbytes(width) for place in sorted(places)}
        factor = rng.randint(0, exponent)
        vectors.append(vector(width, exponent, factor, least, bits, deltas, exceptions))
    return page(log_size, count, vectors)


def test_the_example_of_the_specification(path):
    only = vector(8, 4, 3, 3335, 15, [11665, 11665, 21665, 0], {1: plain("d", float("nan"))})
    assert len(only) == 31
    pages = [data_page(page(10, 4, [only]), 4, encoding=ALP)]
    craft.build(path, [leaf("x", DOUBLE, REQUIRED)], [Chunk(pages)])
    assert_same_values(column(path), [1500.0, float("nan"), 2500.0, 333.5])


@pytest.mark.parametrize(("log_size", "count"), [(3, 20_003), (10, 5000), (15, 33_000)])
@pytest.mark.parametrize(("physical", "width"), [(FLOAT, 4), (DOUBLE, 8)])
def test_every_bit_is_as_pyarrow_reads_it(path, physical, width, log_size, count):
    body = random_page(random.Random(log_size), width, log_size, count)
    pages = [data_page(body, count, encoding=ALP)]
    craft.build(path, [leaf("x", physical, REQUIRED)], [Chunk(pages)])
    ours, theirs = (
        table["x"].combine_chunks().to_numpy().tobytes()
        for table in (read(path), pq.ParquetFile(path).read())
    )
    assert ours == theirs


def test_nulls_filters_and_single_rows(path, cli):
    rng = random.Random(1)
    levels = [[int(rng.random() < share) for _ in range(300)] for share in (0.8, 0, 1)]
    pages = [
        craft.data_page_v2(random_page(rng, 8, 4, sum(each)), each, encoding=ALP) for each in levels
    ]
    craft.build(path, [leaf("x", DOUBLE)], [Chunk(pages, indexed=True, overrides={2: [ALP]})])
    expected = values(pq.ParquetFile(path).read()["x"])
    assert_same_values(column(path), expected)
    assert column(path, where="x > 0") == [x for x in expected if x is not None and x > 0]
    rows = [0, 17, 18, 299, 450, 640, 899]
    taken = marquet.open(path).take(rows).to_pydict()["x"]
    assert_same_values(taken, [expected[row] for row in rows])
    cli("verify", path)


def test_damage_is_named_with_its_column(path):
    pages = [data_page(page(3, 1, [vector(4, 11, 0, 1, 0, [0], {})]), 1, encoding=ALP)]
    craft.build(path, [leaf("x", FLOAT, REQUIRED)], [Chunk(pages)])
    with pytest.raises(marquet.CorruptError, match=r'column "x".*vector 0 has the exponent 11'):
        read(path)
