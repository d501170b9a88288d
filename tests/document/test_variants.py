"""Variants: the format's own cases, and those that DuckDB shreds."""

import datetime as dt
import json
import pickle
import random
import struct
import uuid
from decimal import Decimal

import duckdb
import marquet
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from marquet import splits

EPOCH = dt.datetime(1970, 1, 1)
BINARY = pa.struct([pa.field(name, pa.binary(), nullable=False) for name in ("metadata", "value")])


def numbers(data, start, count, width):
    return [int.from_bytes(data[start + n * width :][:width], "little") for n in range(count)]


def names_and_size(metadata):
    width = (metadata[0] >> 6) + 1
    (count,) = numbers(metadata, 1, 1, width)
    offsets, start = numbers(metadata, 1 + width, count + 1, width), 1 + (count + 2) * width
    names = [metadata[start + offsets[n] : start + offsets[n + 1]].decode() for n in range(count)]
    return names, start + offsets[-1]


def tree(names, value):
    """An encoded value, with each scalar as its type's number and its bytes."""
    basic, header = value[0] & 3, value[0] >> 2
    if basic == 1:
        return 16, value[1 : 1 + header]
    if basic == 0:
        if header in (15, 16):
            return header, value[5 : 5 + numbers(value, 1, 1, 4)[0]]
        return header, value[1:][
            : [0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17, 4, 8, 8, 4, 0, 0, 8, 8, 8, 16][header]
        ]
    start = 5 if header >> (4 if basic == 2 else 2) & 1 else 2
    (count,) = numbers(value, 1, 1, start - 1)
    id_width, width = (header >> 2 & 3) + 1 if basic == 2 else 0, (header & 3) + 1
    offsets = numbers(value, start + count * id_width, count, width)
    items = [
        tree(names, value[start + count * id_width + (count + 1) * width + at :]) for at in offsets
    ]
    if basic == 3:
        return items
    return {
        names[n]: item
        for n, item in zip(numbers(value, start, count, id_width), items, strict=True)
    }


def plain(node):
    """A tree as Python's values."""
    if isinstance(node, list):
        return [plain(item) for item in node]
    if isinstance(node, dict):
        return {name: plain(item) for name, item in node.items()}
    kind, data = node
    number = int.from_bytes(data, "little", signed=True)
    if kind in (8, 9, 10):
        return Decimal(f"{number >> 8}e-{data[0]}")
    if kind in (12, 13, 17, 18, 19):
        moment = EPOCH + dt.timedelta(microseconds=number // (1000 if kind > 17 else 1))
        return (
            moment.time()
            if kind == 17
            else moment.replace(tzinfo=dt.UTC if kind in (12, 18) else None)
        )
    others = {
        7: lambda: struct.unpack("<d", data)[0],
        11: lambda: EPOCH.date() + dt.timedelta(number),
        14: lambda: struct.unpack("<f", data)[0],
        15: lambda: data,
        16: data.decode,
        20: lambda: uuid.UUID(bytes=data),
    }
    return [None, True, False][kind] if kind < 3 else others.get(kind, lambda: number)()


def alike(node):
    """Without the width of its decimals, which a column's precision decides."""
    if isinstance(node, list):
        return [alike(item) for item in node]
    if isinstance(node, dict):
        return {name: alike(item) for name, item in node.items()}
    return str(plain(node)) if node and node[0] in (8, 9, 10) else node


def decoded_trees(scan, column):
    chunks = scan.to_arrow()[column].chunks
    stored = [row for chunk in chunks for row in getattr(chunk, "storage", chunk).to_pylist()]
    return [row and tree(names_and_size(row["metadata"])[0], row["value"]) for row in stored]


def write_variants(path, values, metadata=b"\x01\x00\x00"):
    field = pa.field("v", BINARY, metadata={"ARROW:extension:name": "arrow.parquet.variant"})
    rows = [{"metadata": metadata, "value": value} for value in values]
    marquet.write(pa.table([pa.array(rows, BINARY)], schema=pa.schema([field])), path)
    return marquet.open(path)


@pytest.fixture
def cases(data_dir):
    return data_dir / "parquet-testing-variant"


def test_every_shredded_case_gives_its_value_or_an_error(cases):
    folder, seen = cases / "shredded_variant", 0
    for case in json.loads((folder / "cases.json").read_text()):
        if "parquet_file" not in case:
            continue
        seen += 1
        file = marquet.open(folder / case["parquet_file"])
        file.read().to_arrow().validate(full=True)  # As its storage, whatever that holds.
        pl.DataFrame(file.read())
        if "error_message" in case:
            for variants in "json", "values":
                with pytest.raises(
                    (marquet.CorruptError, marquet.UnsupportedError), match="variant"
                ):
                    file.read(variants=variants).to_pylist()
            continue
        expected = []
        for name in case.get("variant_files") or [case["variant_file"]]:
            both = name and (folder / name).read_bytes()
            expected.append(both and tree(names_and_size(both)[0], both[names_and_size(both)[1] :]))
        scan = file.read(variants="values")
        assert alike(decoded_trees(scan, "var")) == alike(expected), case
        assert scan.to_pydict()["var"] == [
            node if node is None else plain(node) for node in expected
        ], case
        for text in file.read(variants="json").to_pydict()["var"]:
            json.loads(text or "null")
    assert seen == 137


def test_every_encoded_case_gives_its_value(cases, tmp_path):
    paths = sorted((cases / "variant").glob("*.value"))
    assert len(paths) == 29
    texts = {}
    for path in paths:
        metadata, value = path.with_suffix(".metadata").read_bytes(), path.read_bytes()
        file = write_variants(tmp_path / "f.parquet", [value], metadata)
        expected = plain(tree(names_and_size(metadata)[0], value))
        assert file.read(variants="values").to_pydict()["v"] == [expected], path.stem
        (texts[path.stem],) = file.read(variants="json").to_pydict()["v"]
        if "primitive_" in path.stem and expected is not None and "nanos" not in path.stem:
            assert file.read(where="v = ?", params=[expected]).count() == 1, path.stem
    assert texts["array_nested"] == (
        '[{"id":1,"thing":{"names":["Contrarian","Spider"]}},null,'
        '{"id":2,"names":["Apple","Ray",null],"type":"if"}]'
    )
    assert texts["primitive_decimal16"] == "12345678912345678.90"
    assert texts["primitive_date"] == '"2025-04-16"'
    assert texts["primitive_timestamp_nanos"] == '"2024-11-07T12:33:54.123456789Z"'
    assert texts["primitive_uuid"] == '"f24f9b64-81fa-49d1-b74e-8c09a6e31c56"'


def documents(seed, count):
    """Mostly alike, so that DuckDB shreds them. Of JSON's integers, it shreds the negative ones."""
    draw = random.Random(seed)

    def usually(value):
        return value if draw.random() < 0.8 else draw.choice([None, "7", 2.5, [7], {"id": 7}, True])

    def document(n):
        user = usually({"id": usually(n // 10 - 30), "name": usually(f"n{n % 7}")})
        tags = usually([usually(n // 10 + step) for step in range(draw.randrange(3))])
        return usually(
            {"user": user, "tags": tags, "value": n, **({"rare": n} if n % 50 == 0 else {})}
        )

    return [document(n) for n in range(count)]


def write_with_duckdb(path, values, first=0):
    table = pa.table(
        {"id": range(first, first + len(values)), "text": [json.dumps(value) for value in values]}
    )
    query = f"COPY (SELECT id, text::JSON::VARIANT AS v FROM t) TO '{path}' (ROW_GROUP_SIZE 2048)"
    duckdb.from_arrow(table).query("t", query)


def at(value, *names):
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def check_paths(data, values):
    assert data.read(variants="values").to_pydict()["v"] == values
    assert [
        json.loads(text or "null") for text in data.read(variants="json").to_pydict()["v"]
    ] == values
    for path in ("user", "id"), ("user",), ("tags",), ("rare",), ("absent", "x"):
        name = ".".join(("v", *path))
        assert data.read([name], variants="values").to_pydict()[name] == [
            at(value, *path) for value in values
        ]

    texts = pa.table({"id": range(len(values)), "text": [json.dumps(value) for value in values]})
    number = (
        "CASE WHEN json_type(text, '{0}') IN ('UBIGINT', 'BIGINT', 'DOUBLE') "
        "THEN (text->>'{0}')::DOUBLE END"
    )
    user_id, rare = number.format("$.user.id"), number.format("$.rare")
    for ours, theirs in [
        ("v.user.id IN (-7, 7)", f"{user_id} IN (-7, 7)"),
        ("NOT v.user.id > -22", f"NOT {user_id} > -22"),
        (
            "v.user.id BETWEEN 2.1 AND 2.9 OR v.rare < 200",
            f"{user_id} BETWEEN 2.1 AND 2.9 OR {rare} < 200",
        ),
        ("v.user.id = '7'", "(text->'$.user.id') = '\"7\"'"),
        ("v.user.name LIKE 'n3'", "(text->>'$.user.name') = 'n3'"),
        ("v.user.id IS NULL", "(text->>'$.user.id') IS NULL"),
        ("v.user IS NOT NULL", "(text->>'$.user') IS NOT NULL"),
        ("v.tags[1] = 8", number.format("$.tags[1]") + " = 8"),
        (
            "7 = ANY(v.tags)",
            "json_type(text, '$.tags') = 'ARRAY' AND regexp_matches(text->'$.tags', '[[,]7[],]')",
        ),
        ("v['value'] = 30", number.format("$.value") + " = 30"),
        ("v = 2.5", "text = '2.5'"),
    ]:
        expected = (
            duckdb.from_arrow(texts).query("t", f"SELECT id FROM t WHERE {theirs}").fetchall()
        )
        assert data.read(["id"], ours).to_pydict()["id"] == [row[0] for row in expected], ours


@pytest.mark.parametrize("form", ["shredded", "rewritten", "unshredded"])
def test_paths_give_what_duckdb_does(form, tmp_path):
    values, path = documents(0, 600), tmp_path / "f.parquet"
    write_with_duckdb(path, values)
    assert "typed_value" in str(pq.read_schema(path))
    if form != "shredded":
        scan = marquet.read(
            path.read_bytes(), variants="values" if form == "unshredded" else "stored"
        )
        marquet.write(scan, path, row_group_rows=100, page_rows=10)
        read_back = duckdb.sql(f"SELECT v::JSON FROM '{path}'").fetchall()
        assert [json.loads(row[0] or "null") for row in read_back] == values
    check_paths(marquet.open(path), values)


@pytest.mark.parametrize(
    "others", [[{"user": {"id": "text"}}] * 9, [{"rare": 1, "more": 2}] * 9, [7] * 9]
)
def test_each_file_of_a_folder_has_its_own_shredding(others, tmp_path):
    values = documents(1, 200)
    write_with_duckdb(tmp_path / "0.parquet", values)
    write_with_duckdb(tmp_path / "1.parquet", others, len(values))
    check_paths(marquet.open(tmp_path), values + others)
    assert marquet.read(tmp_path).to_arrow().num_rows == 209


@pytest.fixture
def shredded(tmp_path):
    document = "{'user': {'id': id}, 'text': repeat('text ' || id, 20), 'value': 1}::VARIANT"
    query = f"SELECT id, {document} AS v FROM range(20000) t(id)"
    duckdb.sql(f"COPY ({query}) TO '{tmp_path}/duck.parquet'")
    marquet.write(
        marquet.read(tmp_path / "duck.parquet"),
        tmp_path / "f.parquet",
        row_group_rows=5000,
        page_rows=500,
    )
    return marquet.open(tmp_path / "f.parquet")


def test_a_shredded_path_prunes_and_fetches_only_its_leaves(shredded):
    scan = shredded.read(["id"], "v.user.id = 7777", explain=True)
    assert scan.to_pylist() == [{"id": 7777}]
    assert "statistics ruled out 3" in scan.explain()
    assert "the page index ruled out 4500 rows" in scan.explain()
    whole, part = shredded.read(["v"]), shredded.read(["v.user.id"])
    assert part.to_pydict()["v.user.id"] == [str(n) for n in range(len(whole.to_pylist()))]
    assert part.stats["bytes_fetched"] * 3 < whole.stats["bytes_fetched"]


def test_by_default_it_is_its_storage_whose_names_win(shredded):
    assert set(shredded.read(limit=1).to_pylist()[0]["v"]) == {"metadata", "value", "typed_value"}
    assert shredded.read(["v.value", "v['value']"], limit=1).to_pylist() == [
        {"v.value": None, "v['value']": "1"}
    ]
    field = pa.schema(shredded.schema).field("v")
    name = (
        getattr(field.type, "extension_name", None)
        or field.metadata[b"ARROW:extension:name"].decode()
    )
    assert name == "arrow.parquet.variant"


def test_the_command_and_splits_decode_them_too(shredded, cli):
    wanted = {"v": {"text": "text 0" * 20, "user": {"id": 0}, "value": 1}}
    for variants in "json", "values":
        printed = cli(
            "read", shredded.name, "-c", "v", "-n", "1", "-f", "jsonl", "--variants", variants
        )
        assert json.loads(printed.stdout) == wanted
    (split,) = splits.plan(shredded.read(["v"], "v.user.id = 0", variants="values"))
    assert pickle.loads(pickle.dumps(split)).read().to_pylist() == [wanted]


def test_variants_in_lists_and_null_structs_are_decoded(tmp_path):
    field = pa.field("v", BINARY, False, {"ARROW:extension:name": "arrow.parquet.variant"})
    seven = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x07"}
    items = pa.array([[{"v": seven}, None], None], pa.list_(pa.struct([field])))
    marquet.write(pa.table({"items": items}), tmp_path / "f.parquet")
    file = marquet.open(tmp_path / "f.parquet")
    assert file.read(variants="values").to_pydict() == {"items": [[{"v": 7}, None], None]}
    assert file.read(["items.v"], "7 = ANY(items.v)", variants="json").to_pylist() == [
        {"items.v": ["7", None]}
    ]


def nested(depth, header, ids):
    value = b"\x00"
    for _ in range(depth):
        offsets = bytes(2 * max(len(ids), 1)) + len(value).to_bytes(2, "little")
        value = bytes([header, max(len(ids), 1)]) + ids + offsets + value
    return value


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (b"\x18\x01", marquet.CorruptError, "cut short"),
        (b"\x05\xff", marquet.CorruptError, "not UTF-8"),
        (b"\xfc", marquet.UnsupportedError, "unknown type 63"),
        (b"\x02\x01\x09\x00\x01\x00", marquet.CorruptError, "not in its metadata"),
        (nested(60, 0x06, b"\x00\x01"), marquet.CorruptError, "overlap"),
        (nested(501, 0x07, b""), marquet.LimitExceededError, "more than 500 deep"),
    ],
    ids=range(6),
)
def test_damage_is_an_error_that_names_its_place(tmp_path, value, error, message):
    file = write_variants(tmp_path / "f.parquet", [value], b"\x01\x02\x00\x01\x02ab")
    with pytest.raises(error, match=rf'f\.parquet: row group 0, column "v.*{message}'):
        file.read(variants="json").to_pylist()


def test_one_may_be_500_deep(tmp_path):
    file = write_variants(tmp_path / "f.parquet", [nested(500, 0x07, b"")])
    assert file.read(variants="json").to_pydict()["v"] == ["[" * 500 + "null" + "]" * 500]
