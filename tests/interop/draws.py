"""Random schemas, rows, writer settings and filters, with what each filter should keep."""

import math
import operator
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
from interop.tables import NANOSECONDS

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
DECIMALS = [pa.decimal128(digits, 2) for digits in (4, 9, 18, 19, 38)] + [pa.decimal256(76, 10)]
LEAVES = [
    *INTEGERS,
    *DECIMALS,
    *[pa.bool_(), pa.float16(), pa.float32(), pa.float64(), pa.float64(), pa.date32(), pa.null()],
    *[pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.duration("s"), pa.duration("ns")],
    *[pa.timestamp("ms"), pa.timestamp("us", "Asia/Tokyo"), pa.timestamp("ns", "UTC")],
    *[pa.string(), pa.string(), pa.large_string(), pa.binary(), pa.binary(3)],
    pa.dictionary(pa.int32(), pa.string()),
]
WORDS = ["", "a", "ab", "az", "aé", "b", "é", "\U0010ffff", "a'b", "x" * 70, "\U0010ffff" * 20]
FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 1.5, -1.5]


def draw_field(random, name, depth=0):
    shape = random.choice(["leaf"] * 5 + ["list", "struct", "struct", "map"]) if depth < 3 else ""
    if shape == "list":
        kind = random.choice([pa.list_, pa.large_list])(draw_field(random, "element", depth + 1))
    elif shape == "struct":
        kind = pa.struct(
            [draw_field(random, f"f{i}", depth + 1) for i in range(random.randint(1, 3))]
        )
    elif shape == "map":
        kind = pa.map_(
            random.choice([pa.string(), pa.int32()]), draw_field(random, "value", depth + 1)
        )
    else:
        # Under a null struct, pyarrow builds a dictionary array that is not valid.
        kind = random.choice(LEAVES if depth == 0 else LEAVES[:-1])
    return pa.field(name, kind, nullable=kind == pa.null() or random.random() < 0.75)


def draw_integer(random, low, high):
    near_zero = min(max(random.randint(-40, 40), low), high)
    return random.choice([near_zero, near_zero, random.randint(low, high), low, high])


def draw_leaf(random, kind):
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return draw_integer(random, int(limits.min), int(limits.max))
    if pa.types.is_decimal(kind):
        limit = 10**kind.precision - 1
        return Decimal(f"{draw_integer(random, -limit, limit)}e-{kind.scale}")
    if pa.types.is_floating(kind):
        return random.choice(FLOATS) if random.random() < 0.2 else random.randint(-400, 400) / 8
    if pa.types.is_time(kind):
        return draw_integer(random, 0, 86400 * 10**9 // NANOSECONDS[kind.unit] - 1)
    if pa.types.is_temporal(kind):
        limit = 9 * 10**18 // NANOSECONDS[kind.unit] if hasattr(kind, "unit") else 100_000
        return draw_integer(random, -limit, limit)
    if kind == pa.bool_():
        return random.random() < 0.5
    if kind in (pa.binary(), pa.binary(3)):
        length = random.choice([0, 1, 2, 80]) if kind == pa.binary() else 3
        return bytes(random.choices(b"\x00\x7f\x80\xff\xff", k=length))
    return None if kind == pa.null() else random.choice(WORDS) + random.choice(WORDS)


def draw_values(random, field, count):
    """A column's values may be sorted or repetitive, and its nulls rare, common or in runs."""
    kind = field.type
    if pa.types.is_struct(kind):
        children = zip(*(draw_values(random, child, count) for child in kind), strict=True)
        drawn = list(children)
    elif kind.num_fields:
        lengths = [random.choice([0, 1, 1, 2, 4]) for _ in range(count)]
        items = iter(draw_values(random, kind.field(0), sum(lengths)))
        drawn = [[next(items) for _ in range(length)] for length in lengths]
        if pa.types.is_map(kind):
            drawn = [list(dict(entries).items()) for entries in drawn]
    else:
        pool = [draw_leaf(random, kind) for _ in range(random.choice([1, 5, count + 1]))]
        drawn = random.choices(pool, k=count)
        if kind != pa.null() and random.random() < 0.5:
            drawn.sort(reverse=random.random() < 0.3)
    rate = random.choice([0, 0.1, 0.1, 0.5, 1]) if field.nullable else 0
    run = random.choice([1, 1, 25])
    nulls = [random.random() < rate for _ in range(count // run + 1)]
    return [None if nulls[row // run] else value for row, value in enumerate(drawn)]


def draw_table(random):
    count = random.choice([0, 1, 7, 64, 200, 200, 500])
    schema = pa.schema(draw_field(random, f"c{i}") for i in range(random.randint(1, 5)))
    arrays = [pa.array(draw_values(random, field, count), field.type) for field in schema]
    return pa.table(arrays, schema=schema).slice(random.choice([0, 0, 3]) if count > 3 else 0)


def encodings_for(kind):
    """Besides the dictionary, by the format's names."""
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        return ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
    if pa.types.is_floating(kind):
        return ["PLAIN", "BYTE_STREAM_SPLIT"]
    if kind in (pa.string(), pa.large_string(), pa.binary()):
        return ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
    if pa.types.is_fixed_size_binary(kind):
        return ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"]
    return ["PLAIN", "RLE"] if kind == pa.bool_() else []


def draw_encodings(random, schema):
    return {f.name: random.choice(options) for f in schema if (options := encodings_for(f.type))}


def draw_codec(random):
    return random.choice(["none", "snappy", "zstd", "gzip", "brotli", "lz4"])


def draw_pyarrow_settings(random, schema):
    settings = {
        "compression": draw_codec(random),
        "row_group_size": random.choice([33, 100, 1000]),
        "max_rows_per_page": random.choice([3, 16, 50, 1000]),
        "data_page_size": random.choice([64, 1 << 20]),
        "write_batch_size": random.choice([5, 1024]),
        "dictionary_pagesize_limit": random.choice([40, 1 << 20]),
        "data_page_version": random.choice(["1.0", "2.0"]),
        "write_page_index": random.random() < 0.7,
        "write_page_checksum": random.random() < 0.5,
        "write_statistics": random.random() < 0.9,
        "store_decimal_as_integer": random.random() < 0.5,
    }
    if random.random() < 0.4:
        settings |= {"use_dictionary": False, "column_encoding": draw_encodings(random, schema)}
    return settings


def draw_marquet_settings(random, schema):
    flat = [f.name for f in schema if not f.type.num_fields and f.type != pa.null()]
    return {
        "compression": draw_codec(random),
        "row_group_rows": random.choice([33, 100, None]),
        "page_rows": random.choice([3, 16, 50, None]),
        "page_bytes": random.choice([100, None]),
        "dictionary_bytes": random.choice([40, None]),
        "keys": [name for name in flat if random.random() < 0.4],
        "column_encoding": draw_encodings(random, schema) if random.random() < 0.4 else {},
    }


@dataclass
class Operand:
    """A column, or a struct's field, with the value that each row has there."""

    name: str
    kind: pa.DataType
    values: list

    def with_fields(self):
        yield self
        for index, child in enumerate(self.kind if pa.types.is_struct(self.kind) else []):
            inner = [None if value is None else value[index] for value in self.values]
            yield from Operand(f"{self.name}.{child.name}", child.type, inner).with_fields()

    def draw_literal(self, random):
        """A value as `tables.values` gives it, and as a parameter."""
        value = random.choice(self.values) if self.values and random.random() < 0.8 else None
        if value is None:
            value = draw_leaf(random, self.kind)
            if hasattr(self.kind, "unit"):
                value *= NANOSECONDS[self.kind.unit]
        if pa.types.is_date(self.kind):
            return value, str(np.datetime64(value, "D"))
        if pa.types.is_duration(self.kind):
            return value, f"{'-' * (value < 0)}PT{abs(value) // 10**9}.{abs(value) % 10**9:09}S"
        if pa.types.is_temporal(self.kind):
            text = str(np.datetime64(value, "ns"))
            return value, text[11:] if pa.types.is_time(self.kind) else text
        return value, value


@dataclass
class Condition:
    text: str
    params: list
    truth: list  # True, False or None for each row.


COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}


def draw_predicate(random, operand):
    def where(text, params, test):
        truth = [None if value is None else test(value) for value in operand.values]
        return Condition(f"{operand.name} {text}", params, truth)

    form = random.choice([*COMPARISONS, "=", "in", "between", "null", "special"])
    if form == "null" or operand.kind.num_fields or operand.kind == pa.null():
        return Condition(f"{operand.name} is null", [], [value is None for value in operand.values])
    (first, one), (second, two) = operand.draw_literal(random), operand.draw_literal(random)
    if form in COMPARISONS:
        return where(f"{form} ?", [one], lambda value: COMPARISONS[form](value, first))
    if form == "between":
        return where("between ? and ?", [one, two], lambda value: first <= value <= second)
    if form == "special" and isinstance(first, float):
        return where("is nan", [], math.isnan)
    if form == "special" and isinstance(first, str):
        return where("like ?", [first[:1] + "%"], lambda value: value.startswith(first[:1]))
    return where("in (?, ?)", [one, two], lambda value: (value == first) | (value == second))


def draw_condition(random, operands, depth=0):
    form = random.choice(["not", "and", "or", "", ""]) if depth < 3 else ""
    if not form:
        return draw_predicate(random, random.choice(operands))
    left = draw_condition(random, operands, depth + 1)
    if form == "not":
        truth = [None if each is None else not each for each in left.truth]
        return Condition(f"not ({left.text})", left.params, truth)
    right = draw_condition(random, operands, depth + 1)
    decisive = form == "or"
    truth = [
        decisive if decisive in pair else None if None in pair else not decisive
        for pair in zip(left.truth, right.truth, strict=True)
    ]
    return Condition(f"({left.text}) {form} ({right.text})", left.params + right.params, truth)
