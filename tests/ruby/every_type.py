"""`every_type.py OURS THEIRS`: checks Ruby's file with pyarrow, and writes pyarrow's own.

The values are those of types_test.rb. Each column ends with a null.
"""

import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

BEFORE_1970 = datetime(1969, 12, 31, 23, 59, 59, 500_000)
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])

COLUMNS = {
    "boolean": (pa.bool_(), True, False),
    "int8": (pa.int8(), -(2**7), 2**7 - 1),
    "int16": (pa.int16(), -(2**15), 2**15 - 1),
    "int32": (pa.int32(), -(2**31), 2**31 - 1),
    "int64": (pa.int64(), -(2**63), 2**63 - 1),
    "uint8": (pa.uint8(), 0, 2**8 - 1),
    "uint16": (pa.uint16(), 0, 2**16 - 1),
    "uint32": (pa.uint32(), 0, 2**32 - 1),
    "uint64": (pa.uint64(), 0, 2**64 - 1),
    "float16": (pa.float16(), 0.1, -2.5),
    "float": (pa.float32(), 0.1, float("-inf")),
    "double": (pa.float64(), 0.1, 1e300),
    "string": (pa.string(), "é😀", ""),
    "json": (pa.json_(), '{"a":1}', "[]"),
    "binary": (pa.binary(), b"\xff\x00", b""),
    "fixed_len_byte_array(2)": (pa.binary(2), b"\xff\x00", b"ab"),
    "uuid": (pa.uuid(), UUID("00112233-4455-6677-8899-aabbccddeeff").bytes, bytes(16)),
    "decimal(5,2)": (pa.decimal128(5, 2), Decimal("-999.99"), Decimal("0.10")),
    "decimal(38,4)": (pa.decimal128(38, 4), Decimal(f"-{'9' * 34}.9991"), Decimal(0)),
    "decimal(76,0)": (pa.decimal256(76, 0), Decimal("9" * 76), Decimal(-1)),
    "date32": (pa.date32(), date(2024, 1, 1), date(1, 1, 1)),
    "time_millis": (pa.time32("ms"), time(23, 59, 59, 999_000), time(0)),
    "time_micros": (pa.time64("us"), time(23, 59, 59, 999_999), time(0)),
    "time_nanos": (pa.time64("ns"), 86_399_999_999_999, 0),
    "timestamp_second": (pa.timestamp("ms", "UTC"), -1000, 1_704_067_200_000),
    "timestamp_millis": (pa.timestamp("ms", "UTC"), BEFORE_1970.replace(tzinfo=UTC), 0),
    "timestamp_micros": (pa.timestamp("us", "UTC"), datetime.max.replace(tzinfo=UTC), 0),
    "timestamp_nanos": (pa.timestamp("ns", "UTC"), -1, 1_704_067_200_123_456_789),
    "duration_micros": (pa.duration("us"), timedelta(seconds=-1.5), timedelta(days=1)),
    "list<list<int32>>": (pa.list_(pa.list_(pa.int32())), [[1, None], [], None], []),
    "map<string,int64>": (pa.map_(pa.string(), pa.int64()), [("a", 1), ("b", None)], []),
    "zoneless": (pa.timestamp("ms"), BEFORE_1970, datetime(2024, 7, 1, 12)),
    "points": (pa.list_(POINT), [{"x": 1, "tags": ["a"]}, None], [{"x": None, "tags": None}]),
}


def main():
    ours, theirs = sys.argv[1:]
    expected = pa.table(
        {name: pa.array([*values, None], kind) for name, (kind, *values) in COLUMNS.items()}
    )
    found = pq.read_table(ours)
    assert found.column_names == expected.column_names
    for name in COLUMNS:
        assert found[name].equals(expected[name]), f"{name}: {found[name].type} {found[name]}"
    pq.write_table(expected, theirs)


if __name__ == "__main__":
    main()
