"""Rows that follow from their ids, so that any row from anywhere can be checked.

A batch is a run of ids that one write stores. Its number gives its ids and its length.
"""

import enum

import numpy as np
import pyarrow as pa

_ID_BITS = 20
_PAYLOAD_WORDS = 8


class Size(enum.IntEnum):
    COMMIT = 0
    FILE = 1
    SPILLED = 2  # More than a sort holds in its least memory.
    PARTS = 3  # More than one part of an upload.


_LENGTHS = {Size.COMMIT: 120, Size.FILE: 4_000, Size.SPILLED: 15_000, Size.PARTS: 80_000}


class WrongError(Exception):
    """marquet broke a promise."""


def expect(holds, fault):
    if not holds:
        raise WrongError(fault)


def batch_number(serial, size):
    return serial * len(Size) + size


def ids_of(batch):
    return (batch << _ID_BITS) + np.arange(_LENGTHS[Size(batch % len(Size))])


def _scrambled(numbers):
    """One to one, and of no use to a codec."""
    words = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ((words ^ words >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)).view(np.int64)


def rows_of(ids):
    ids = np.asarray(ids, np.int64)
    words = _scrambled(ids[:, None] * _PAYLOAD_WORDS + np.arange(_PAYLOAD_WORDS))
    payloads = pa.Array.from_buffers(
        pa.binary(8 * _PAYLOAD_WORDS), len(ids), [None, pa.py_buffer(words.tobytes())]
    )
    lengths = ids % 3
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    items = pa.ListArray.from_arrays(offsets, np.repeat(ids // 2, lengths))
    return pa.table(
        {
            "id": ids,
            "tag": _scrambled(ids),
            "shard": pa.array(ids % 6).cast(pa.string()),
            "score": pa.array(ids % 1000 / 8, mask=ids % 5 == 0),
            "items": items,
            "payload": payloads.cast(pa.binary()),
        }
    )


SCHEMA = rows_of([]).schema


def check(table, ids):
    """`table` must be the rows of `ids`, in that order."""
    expected = rows_of(ids)
    expect(len(table) == len(expected), f"{len(table)} rows in place of {len(expected)}")
    if not table.cast(SCHEMA).equals(expected):
        pairs = zip(table.to_pylist(), expected.to_pylist(), strict=True)
        got, wanted = next(pair for pair in pairs if pair[0] != pair[1])
        raise WrongError(f"the row {got} in place of {wanted}")


def batches_in(table):
    """The batches that `table` has rows of. Each must be there whole, and once."""
    batches = np.unique(table["id"].to_numpy() >> _ID_BITS).tolist()
    check(table.sort_by("id"), np.concatenate([np.empty(0, np.int64), *map(ids_of, batches)]))
    return set(batches)
