"""Reading and writing with marquet, and comparing tables whatever their Arrow layouts."""

import marquet
import pyarrow as pa

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def write(table, path, **options):
    with marquet.Writer(str(path), table.schema, **options) as writer:
        writer.write(table)
    return path


def read(path, **options):
    table = pa.table(marquet.read(str(path), **options))
    table.validate(full=True)
    return table


def column(path, name="x", **options):
    return values(read(path, columns=[name], **options)[name])


def values(array):
    """Python values: nanoseconds for times, days for dates, tuples for structs and map entries."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in values(chunk)]
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return values(array.storage)
    if pa.types.is_dictionary(kind):
        entries = values(array.dictionary)
        return [None if index is None else entries[index] for index in array.indices.to_pylist()]
    if kind.num_fields:
        pairs = zip(nested_values(array), array.is_valid().to_pylist(), strict=True)
        return [value if valid else None for value, valid in pairs]
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        scale = NANOSECONDS[kind.unit] if hasattr(kind, "unit") else 1
        counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
        return [None if count is None else count * scale for count in counts]
    return (array.cast(pa.float64()) if pa.types.is_floating(kind) else array).to_pylist()


def nested_values(array):
    if pa.types.is_struct(array.type):
        children = (values(array.field(index)) for index in range(array.type.num_fields))
        return list(zip(*children, strict=True))
    items = values(array.values)
    if pa.types.is_fixed_size_list(array.type):
        ends = [(array.offset + row) * array.type.list_size for row in range(len(array) + 1)]
    else:
        ends = array.offsets.to_pylist()
    return [items[ends[row] : ends[row + 1]] for row in range(len(array))]


def assert_same_values(actual, expected, where=""):
    """By `repr`, so that NaN equals itself and the two zeros differ."""
    if repr(actual) == repr(expected):
        return
    assert len(actual) == len(expected), where
    for row, (left, right) in enumerate(zip(actual, expected, strict=True)):
        assert repr(left) == repr(right), f"{where}, row {row}"


def assert_same(actual, expected):
    assert actual.column_names == expected.column_names
    for name, left, right in zip(
        actual.column_names, actual.columns, expected.columns, strict=True
    ):
        assert_same_values(values(left), values(right), f"column {name}")
