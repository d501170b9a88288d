"""What a schema says beyond its values: Arrow's types, pandas' metadata, ids and annotations."""

import base64

import marquet
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.craft import INT32, LIST, REPEATED, REQUIRED, Chunk, data_page, group, leaf, plain
from interop.tables import assert_same, column, read, write

ARROW_ONLY = pa.table(
    {
        "zoned": pa.array([0, None], pa.timestamp("us", "America/New_York")),
        "offset": pa.array([[1], []], pa.list_(pa.timestamp("ms", "+05:30"))),
        "wait": pa.array([-5, 7], pa.duration("s")),
        "grade": pa.array(["b", "a"], pa.dictionary(pa.int8(), pa.string(), ordered=True)),
        "large": pa.array([["é"], None], pa.large_list(pa.large_string())),
        "view": pa.array(["a" * 20, None], pa.string_view()),
        "pair": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "inner": pa.array([{"d": 1}, None], pa.struct([("d", pa.duration("ms"))])),
        "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.duration("us"))),
        "id": pa.array([b"0123456789abcdef", None], pa.uuid()),
        "doc": pa.array(["{}", None], pa.json_()),
        "tensor": pa.array([[1, 2], [3, 4]], pa.fixed_shape_tensor(pa.int32(), [2])),
    }
)


def test_arrows_own_types_survive_in_both_directions(path):
    for writer, reader in [(write, pq.read_table), (pq.write_table, read), (write, read)]:
        writer(ARROW_ONLY, path)
        assert reader(path).schema == ARROW_ONLY.schema
        assert_same(reader(path), ARROW_ONLY)


def test_a_pandas_frame_survives_in_both_directions(path):
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2024-05-01", None, "1969-01-01"]).tz_localize("Europe/Paris"),
            "count": pd.array([1, None, 3], "Int32"),
            "wait": pd.to_timedelta([1, 2, 3], "s"),
            "size": pd.Categorical(["large", "small", "large"], ["small", "medium", "large"], True),
        },
        index=pd.Index(["a", "b", "c"], name="key"),
    )
    frame.to_parquet(path)
    pd.testing.assert_frame_equal(read(path).to_pandas(), frame)
    write(pa.table(frame), path)
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame)


def with_id(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number), "note": name})


@pytest.fixture(params=["python", "command"])
def rewrite(request, tmp_path, cli):
    def run(source):
        copy = tmp_path / "copy.parquet"
        if request.param == "python":
            return write(marquet.read(str(source)), copy)
        cli("write", source, copy)
        return copy

    return run


def test_field_ids_and_metadata_survive_a_rewrite(path, rewrite):
    element = with_id("element", pa.struct([with_id("a", pa.int32(), 4)]), 3)
    fields = [with_id("x", pa.int64(), 1), with_id("y", pa.list_(element), 2)]
    schema = pa.schema(fields, metadata={"owner": "é", "raw": b"\xff\x00"})
    pq.write_table(pa.table([[1], [[{"a": 2}]]], schema=schema), path)
    copy = rewrite(path)
    assert pq.read_schema(copy).equals(pq.read_schema(path), check_metadata=True)
    assert [element.get(9) for element in craft.Editor(copy).footer[2][1:]] == [1, 2, None, 3, 4]


VARIANT = {16: {1: craft.I8(1)}}
GEOMETRY = {17: {1: b"EPSG:3857"}}
FROM_THE_FUTURE = {2555: {1: [b"a", b"b"]}}


def test_annotations_that_are_read_as_storage_survive_a_rewrite(path, rewrite):
    parts = pa.struct([pa.field("metadata", pa.binary(), False), ("value", pa.binary())])
    table = pa.table({"g": [b"\x01"], "f": [7], "v": pa.array([(b"\x01\0\0", b"\0")], parts)})
    pq.write_table(table, path, store_schema=False)
    with craft.Editor(path) as file:
        for element, annotation in zip(
            file.footer[2][1:], [GEOMETRY, FROM_THE_FUTURE, VARIANT], strict=False
        ):
            element[10] = annotation
    assert_same(read(path), table)
    copy = craft.Editor(rewrite(path))
    assert [element.get(10) for element in copy.footer[2][1:4]] == [
        GEOMETRY,
        FROM_THE_FUTURE,
        VARIANT,
    ]
    assert copy.metadata()[12].get(6) is None, "a geometry has no order"


def test_enum_and_bson_survive_a_rewrite(path, rewrite):
    chunk = Chunk([data_page(plain("s", b"a"), definition=[1])])
    fields = [
        leaf("e", craft.BYTE_ARRAY, converted=craft.ENUM),
        leaf("b", craft.BYTE_ARRAY, converted=craft.BSON),
    ]
    copy = rewrite(craft.build(path, fields, [chunk, chunk]))
    assert [str(each.logical_type) for each in pq.ParquetFile(copy).schema] == ["Enum", "BSON"]


@pytest.mark.parametrize("other", [b"not base64!", base64.b64encode(b"\xff" * 64), "stale"])
def test_an_arrow_schema_that_is_damaged_or_of_other_columns_is_ignored(other, path):
    if other == "stale":
        other = base64.b64encode(pa.schema([("y", pa.duration("s"))]).serialize().to_pybytes())
    pq.write_table(pa.table({"x": pa.array([5], pa.duration("s"))}), path)
    with craft.Editor(path) as file:
        file.footer[5] = [{1: b"ARROW:schema", 2: other}]
    assert read(path) == pa.table({"x": [5]})


def as_list(repeated):
    return group("x", [repeated], REQUIRED, LIST)


NUMBER = leaf("n", INT32, REQUIRED)
INNER_LIST = group("array", [leaf("array", INT32, REPEATED)], REPEATED, LIST)
LEGACY_LISTS = {
    "bare repeated field": (leaf("x", INT32, REPEATED), [42, 7]),
    "bare repeated group": (group("x", [NUMBER], REPEATED), [(42,), (7,)]),
    "repeated leaf": (as_list(leaf("element", INT32, REPEATED)), [42, 7]),
    "group named array": (as_list(group("array", [NUMBER], REPEATED)), [(42,), (7,)]),
    "group named x_tuple": (as_list(group("x_tuple", [NUMBER], REPEATED)), [(42,), (7,)]),
    "group named y_tuple": (as_list(group("y_tuple", [NUMBER], REPEATED)), [42, 7]),
    "map with no values": (
        group("x", [group("map", [NUMBER], REPEATED)], REQUIRED, craft.MAP),
        [42, 7],
    ),
}


@pytest.mark.parametrize(("field", "row"), LEGACY_LISTS.values(), ids=LEGACY_LISTS)
def test_legacy_lists_follow_the_formats_rules(field, row, path):
    page = data_page(plain("i", 42, 7), definition=[1, 1, 0], repetition=[0, 1, 0])
    assert column(craft.build(path, [field], [Chunk([page])])) == [row, []]


def test_a_repeated_group_that_is_itself_a_list_gives_a_list_of_lists(path):
    page = data_page(plain("i", 1, 2, 3), definition=[2, 2, 1, 2], repetition=[0, 2, 1, 1])
    assert column(craft.build(path, [as_list(INNER_LIST)], [Chunk([page])])) == [[[1, 2], [], [3]]]


def test_a_map_may_be_annotated_as_its_entries(path):
    entries = group("map", [leaf("k", INT32, REQUIRED), leaf("v", INT32, REQUIRED)], REPEATED)
    chunk = Chunk([data_page(plain("i", 1, 2), definition=[1, 1], repetition=[0, 1])])
    craft.build(path, [group("x", [entries], REQUIRED, craft.MAP_KEY_VALUE)], [chunk, chunk])
    assert pa.types.is_map(read(path)["x"].type)
    assert column(path) == [[(1, 1), (2, 2)]]


def test_deeply_nested_lists_pass_both_ways(path):
    kind, value = pa.int32(), 1
    for _ in range(45):
        kind, value = pa.list_(kind), [value, None]
    table = pa.table({"x": pa.array([value, []], kind)})
    assert_same(pq.read_table(write(table, path)), table)
    pq.write_table(table, path)
    assert_same(read(path), table)
