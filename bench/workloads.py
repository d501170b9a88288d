"""The synthetic tables that benchmarks and tests share. The same arguments give the same rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EVENTS_ROWS = 2_000_000
NESTED_ROWS = 1_000_000
WIDE_COLUMNS = 5_000
WIDE_ROW_GROUPS = 20
WIDE_ROWS = 2_000

EVENTS_SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("ts", pa.timestamp("us")),
        ("tenant", pa.string()),
        ("status", pa.string()),
        ("score", pa.float64()),
        ("request_id", pa.string()),
        ("output", pa.string()),
    ]
)

_BATCH_ROWS = 50_000
_FIRST_MICROSECOND = 1_714_521_600_000_000  # 2024-05-01
_VOCABULARY_WORDS = 20_000
_ZIPF_EXPONENT = 1.1


def _strings(characters: np.ndarray, lengths: np.ndarray) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pa.StringArray.from_buffers(
        len(lengths), pa.py_buffer(offsets), pa.py_buffer(characters)
    )


def _lists(items: pa.Array, lengths: np.ndarray) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items)


class _Words:
    """Draws from a vocabulary of made-up words, with Zipf's distribution."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng([seed, 0])
        lengths = random.integers(2, 10, _VOCABULARY_WORDS)
        letters = random.integers(ord("a"), ord("z") + 1, lengths.sum(), dtype=np.uint8)
        self._vocabulary = _strings(letters, lengths)
        # A table of quantiles makes a draw one random index.
        shares = np.cumsum(np.arange(1, _VOCABULARY_WORDS + 1) ** -_ZIPF_EXPONENT)
        quantiles = np.linspace(0, shares[-1], 1 << 19, endpoint=False)
        self._ranks = np.searchsorted(shares, quantiles).astype(np.int16)

    def draw(self, random: np.random.Generator, count: int) -> pa.Array:
        places = random.integers(0, len(self._ranks), count, dtype=np.uint32)
        return self._vocabulary.take(self._ranks[places])


def _hex_digits(random: np.random.Generator, rows: int, digits: int) -> pa.Array:
    text = random.bytes(rows * digits // 2).hex().encode()
    return _strings(np.frombuffer(text, np.uint8), np.full(rows, digits))


def event_batches(rows: int = EVENTS_ROWS, seed: int = 0) -> Iterator[pa.RecordBatch]:
    """`events`, a batch at a time. A shorter log is the start of a longer one."""
    words = _Words(seed)
    tenants = pa.array([f"tenant-{number:03}" for number in range(500)])
    statuses = pa.array(["ok", "error", "timeout"])
    last_id, last_time = 0, _FIRST_MICROSECOND
    for first in range(0, rows, _BATCH_ROWS):
        random = np.random.default_rng([seed, 1, first])
        ids = last_id + np.cumsum(random.integers(1, 5, _BATCH_ROWS))
        times = last_time + np.cumsum(random.integers(1, 1_000_000, _BATCH_ROWS))
        last_id, last_time = ids[-1], times[-1]
        word_counts = random.integers(10, 51, _BATCH_ROWS)
        columns = [
            pa.array(ids),
            pa.array(times, pa.timestamp("us")),
            tenants.take(random.integers(0, len(tenants), _BATCH_ROWS)),
            statuses.take(random.choice(3, _BATCH_ROWS, p=[0.9, 0.07, 0.03])),
            pa.array(random.random(_BATCH_ROWS), mask=random.random(_BATCH_ROWS) < 0.1),
            _hex_digits(random, _BATCH_ROWS, 32),
            pc.binary_join(_lists(words.draw(random, word_counts.sum()), word_counts), " "),
        ]
        yield pa.record_batch(columns, schema=EVENTS_SCHEMA).slice(0, rows - first)


def events(rows: int = EVENTS_ROWS, seed: int = 0) -> pa.Table:
    """A log in order of `id` and `ts`, with a random `request_id` and 200 bytes of `output`."""
    return pa.Table.from_batches(event_batches(rows, seed), EVENTS_SCHEMA)


def nested(rows: int = NESTED_ROWS, seed: int = 0) -> pa.Table:
    """One column, `items`, of lists of up to eight `struct<id: int64, tag: string>`."""
    random = np.random.default_rng([seed, 2])
    lengths = random.integers(0, 9, rows)
    count = int(lengths.sum())
    items = pa.StructArray.from_arrays(
        [pa.array(random.integers(0, 1_000_000, count)), _Words(seed).draw(random, count)],
        names=["id", "tag"],
    )
    return pa.table({"items": _lists(items, lengths)})


def wide(rows: int = WIDE_ROWS, columns: int = WIDE_COLUMNS, seed: int = 0) -> pa.Table:
    """Random doubles in columns `c0`, `c1` and so on, to be written as `WIDE_ROW_GROUPS` groups."""
    values = np.random.default_rng([seed, 3]).random((columns, rows))
    return pa.table({f"c{index}": column for index, column in enumerate(values)})
