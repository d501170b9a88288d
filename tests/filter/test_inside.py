"""Filters and columns inside lists, maps and JSON give what DuckDB gives, and prune."""

import json
import pickle
import random

import duckdb
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from marquet import splits
from scan.logs import LONG, sometimes_null

from scan import logs

BOX = pa.struct({"cls": pa.int32(), "score": pa.float64(), "marks": pa.list_(pa.int64())})
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "tags": pa.list_(pa.string()),
        "boxes": pa.list_(BOX),
        "attrs": pa.map_(pa.string(), pa.string()),
        "meta": pa.struct({"sizes": pa.map_(pa.int32(), pa.list_(pa.int64())), "n": pa.int64()}),
        "payload": pa.string(),
    }
)


def rows(seed, count):
    draw = random.Random(seed)

    def some(make):
        return sometimes_null(
            draw, [sometimes_null(draw, make()) for _ in range(draw.randrange(4))]
        )

    def entries(keys, make):
        chosen = draw.sample(keys, draw.randrange(len(keys) + 1))
        return sometimes_null(draw, [(key, sometimes_null(draw, make())) for key in chosen])

    def row(n):
        def near():
            return n // 25 + draw.randrange(2)

        def box():
            score = draw.choice([near() / 2, float("nan"), None])
            return {"cls": sometimes_null(draw, near()), "score": score, "marks": some(near)}

        def anything():
            return draw.choice(
                [near(), float(near()), near() + 0.5, str(near()), True, None, [near()], {}]
            )

        payload = draw.choice(
            [{"user": {"id": anything()}, "tags": some(anything)}] * 6 + [{"user": 1}, [], 7]
        )
        return {
            "id": n,
            "tags": some(lambda: f"{draw.choice(['', LONG])}t{near():02}"),
            "boxes": some(box),
            "attrs": entries(["src", "dst", f"k{near()}"], lambda: f"s{near():02}"),
            "meta": sometimes_null(draw, {"sizes": entries([1, 2], lambda: some(near)), "n": n}),
            "payload": sometimes_null(draw, json.dumps(payload)),
        }

    return pa.Table.from_pylist([row(n) for n in range(count)], SCHEMA)


def any_item(items, test):
    """SQL's ANY. DuckDB's own takes a null list for an empty one."""
    truths = f"list_transform({items}, lambda item: {test})"
    return (
        f"CASE WHEN {items} IS NULL THEN NULL WHEN list_contains({truths}, true) THEN true "
        f"WHEN list_count({truths}) < len({items}) THEN NULL ELSE false END"
    )


def as_number(json_value):
    is_number = f"json_type({json_value}) IN ('UBIGINT', 'BIGINT', 'DOUBLE')"
    return f"CASE WHEN {is_number} THEN ({json_value})::DOUBLE END"


def draw_test(draw):
    """In marquet's words and in DuckDB's."""
    n, op = draw.randrange(14), draw.choice(["=", "=", "!=", "<", "<=", ">", ">="])
    tag = f"'{draw.choice(['', LONG])}t{n:02}'"
    user = "(payload::JSON->'$.user.id')"
    # marquet follows IEEE 754, and DuckDB ranks NaN above every number.
    score = f"CASE WHEN isnan(item.score) THEN {op == '!='} ELSE {n / 2} {op} item.score END"
    return draw.choice(
        [
            (f"{tag} {op} ANY(tags)", any_item("tags", f"{tag} {op} item")),
            (f"ANY(tags) IN ({tag}, 't03')", any_item("tags", f"item IN ({tag}, 't03')")),
            (f"ANY(tags) LIKE '%{n}'", any_item("tags", f"item LIKE '%{n}'")),
            ("ANY(tags) IS NULL", any_item("tags", "item IS NULL")),
            (f"{n} {op} ANY(boxes.cls)", any_item("boxes", f"{n} {op} item.cls")),
            (f"{n / 2} {op} ANY(boxes.score)", any_item("boxes", score)),
            (
                f"ANY(boxes.marks) {op} {n}",
                any_item(
                    "boxes",
                    any_item("item.marks", f"mark {op} {n}").replace("lambda item", "lambda mark"),
                ),
            ),
            (f"ANY(meta.sizes[2]) {op} {n}", any_item("meta.sizes[2]", f"item {op} {n}")),
            (f"attrs['src'] {op} 's{n:02}'",) * 2,
            (f"attrs['k{n}'] IS NULL",) * 2,
            (f"attrs['dst'] BETWEEN 's03' AND 's{n:02}'",) * 2,
            ("meta.sizes[1] IS NOT NULL",) * 2,
            ("tags IS NULL",) * 2,
            (f"id {op} {n * 25}",) * 2,
            (f"payload['user'].id {op} {n}", f"{as_number(user)} {op} {n}"),
            (
                f"payload['user'].id {op} '{n}'",
                f"CASE WHEN json_type({user}) = 'VARCHAR' THEN {user}->>'$' END {op} '{n}'",
            ),
            ("payload['user'].id IS NULL", f"({user}->>'$') IS NULL"),
        ]
    )


def draw_filter(draw, depth=2):
    if depth == 0 or draw.random() < 0.4:
        ours, theirs = draw_test(draw)
    else:
        word, left, right = (
            draw.choice(["AND", "OR"]),
            draw_filter(draw, depth - 1),
            draw_filter(draw, depth - 1),
        )
        ours, theirs = (f"({one}) {word} ({other})" for one, other in zip(left, right, strict=True))
    return (f"NOT ({ours})", f"NOT ({theirs})") if draw.random() < 0.3 else (ours, theirs)


def ids(data, where, *params):
    return data.read(columns=["id"], where=where, params=params).to_pydict()["id"]


def check_filters(data, table, draw):
    db = duckdb.connect()
    db.from_arrow(table).create("t")
    for _ in range(120):
        ours, theirs = draw_filter(draw)
        expected = [
            row[0] for row in db.sql(f"SELECT id FROM t WHERE {theirs} ORDER BY id").fetchall()
        ]
        assert ids(data, ours) == expected, ours
        assert data.read(where=ours).count() == len(expected), ours


def check_columns(data, table):
    in_payload = "CASE WHEN json_exists(payload, '{0}') THEN payload::JSON->'{0}' END"
    forms = {
        "boxes.cls": "list_transform(boxes, lambda box: box.cls)",
        "boxes.marks": "list_transform(boxes, lambda box: box.marks)",
        "attrs['src']": "attrs['src']",
        "meta.sizes[2]": "meta.sizes[2]",
        "payload['user'].id": in_payload.format("$.user.id"),
        "payload['tags'][1]": in_payload.format("$.tags[1]"),
    }
    for where in "true", "attrs['dst'] > 's02'":
        query = f"SELECT {', '.join(forms.values())} FROM t WHERE {where}"
        expected = duckdb.from_arrow(table).query("t", query).fetchall()
        found = data.read(columns=list(forms), where=where).to_arrow()
        found.validate(full=True)
        assert [tuple(row.values()) for row in found.to_pylist()] == expected


@pytest.mark.parametrize("writer", [*logs.WRITERS, "marquet with keys"])
def test_a_file_gives_what_duckdb_does(writer, tmp_path):
    table, path = rows(0, 300), tmp_path / "f.parquet"
    if writer in logs.WRITERS:
        logs.WRITERS[writer](table, path)
    else:
        marquet.write(table, path, keys=["tags", "boxes.cls"], row_group_rows=40, page_rows=8)
    check_filters(marquet.open(path), table, random.Random(writer))
    check_columns(marquet.open(path), table)


def test_so_does_an_indexed_folder(tmp_path):
    draw, table = random.Random(1), rows(1, 300)
    folder = logs.write_folder(
        tmp_path / "logs", table, ["marquet", "pyarrow", "duckdb", "datafusion"], draw
    )
    marquet.index(folder, keys=["tags", "boxes.cls", "boxes.marks"])
    check_filters(marquet.open(folder), table, draw)
    for where in "'t03' = ANY(tags)", "ANY(boxes.marks) IN (1, 2) AND id > 3":
        scan = marquet.read(folder, where=where)
        assert scan.to_pylist()
        assert scan.stats["files_unindexed"] == 0


def test_and_an_indexed_table_whose_columns_were_renamed(tmp_path):
    table, catalog = rows(2, 300), marquet.iceberg.Catalog(str(tmp_path))
    earlier = table.rename_columns({"tags": "labels"})
    stored = catalog.create_table("db.t", earlier.schema, keys=["boxes.cls"])
    stored.append(earlier[:100])
    stored.index(keys=["labels"])
    stored.alter(rename={"labels": "tags"})
    stored.append(table[100:])
    check_filters(stored, table, random.Random(2))
    check_columns(stored, table)
    scan = stored.read(where="'t04' = ANY(tags)")
    found = scan.count()
    assert found > 0
    assert scan.stats["files_unindexed"] == 0
    assert stored.delete("'t04' = ANY(tags)").rows_deleted == found
    assert stored.num_rows == 300 - found


@pytest.fixture
def large(tmp_path):
    count = 40_000
    table = pa.table(
        {
            "id": range(count),
            "ordered": [[n, n + 1] for n in range(count)],
            "tags": [[f"{n * 7919 % count}", "all"] for n in range(count)],
            "boxes": [[{"cls": n // 100, "text": f"text {n}" * 9}] for n in range(count)],
            "attrs": pa.array(
                [[("n", n), (f"k{n // 1000:02}", n)][n % 2 :] for n in range(count)],
                pa.map_(pa.string(), pa.int64()),
            ),
        }
    )
    marquet.write(
        table, tmp_path / "f.parquet", keys=["tags"], row_group_rows=10_000, page_rows=500
    )
    return marquet.open(tmp_path / "f.parquet")


@pytest.mark.parametrize(
    ("where", "found", "step", "most_pages"),
    [
        ("12345 = ANY(ordered)", 2, "statistics ruled out 3", 3),
        ("'7919' = ANY(tags)", 1, "Bloom filters ruled out 3", 41),
        ("398 < ANY(boxes.cls)", 100, "the page index ruled out 9500 rows", 4),
        ("attrs['n'] = 20002", 1, "statistics ruled out 3", 5),
        ("attrs['absent'] IS NOT NULL", 0, "statistics ruled out 4", 0),
    ],
)
def test_they_prune(large, where, found, step, most_pages):
    scan = large.read(columns=["id"], where=where, explain=True)
    assert len(scan.to_pylist()) == found
    assert step in scan.explain()
    assert scan.stats["pages_read"] <= most_pages


def test_a_column_inside_a_list_fetches_only_its_leaf(large):
    whole, part = (large.read(columns=[name]) for name in ("boxes", "boxes.cls"))
    assert part.to_pydict()["boxes.cls"] == [
        [box["cls"] for box in row] for row in whole.to_pydict()["boxes"]
    ]
    assert part.stats["bytes_fetched"] * 10 < whole.stats["bytes_fetched"]


DOCUMENTS = [
    '{"a": 7}',
    '{"a": 7.0}',
    '{"a": "7"}',
    '{"a": 18446744073709551615}',
    '{"a": 0.1}',
    '{"a": true}',
    '{"a": null}',
    '{"a": 1, "\\u0061": 2}',
    '{"a": [7, [8], {"b": 9}]}',
    '{"a": []}',
    '{"a": 7',
    '[{"a": 7}]',
    '{"a": NaN, "odd key": "é"}',
    None,
]


@pytest.fixture
def documents(tmp_path):
    table = pa.table({"id": range(len(DOCUMENTS)), "doc": pa.array(DOCUMENTS, pa.json_())})
    pq.write_table(table, tmp_path / "documents.parquet")
    return marquet.open(tmp_path / "documents.parquet")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("doc.a = 7", [0, 1]),
        ("doc.a = '7'", [2]),
        ("doc.a != 7", [3, 4, 7, 12]),
        ("NOT doc.a = 7", [3, 4, 7, 12]),
        ("doc.a IN (0.1, '7', TRUE)", [2, 4, 5]),
        ("doc.a = 18446744073709551615", [3]),
        ("doc.a = 18446744073709551614", []),
        ("doc.a = 2", [7]),
        ("doc.a", [5]),
        ("doc.a LIKE '_'", [2]),
        ("doc.a IS NAN", [12]),
        ("doc.a IS NULL", [6, 10, 11, 13]),
        ("doc.a[0] = 7", [8]),
        ("doc.\"odd key\" = 'é'", [12]),
        ("7 = ANY(doc.a)", [8, 11]),
        ("8 = ANY(doc.a)", [8]),
        ("9 = ANY(doc.a.b)", [8]),
        ("NOT 5 = ANY(doc.a)", [9, 11]),
        ("doc = '{\"a\": 7}'", [0]),
    ],
)
def test_a_value_of_another_type_does_not_match(documents, where, expected):
    assert ids(documents, where) == expected


def test_parameters_are_keys_and_values(documents):
    assert ids(documents, "doc[?] = ?", "a", 0.1) == [4]


def test_a_path_in_json_gives_json_or_values(documents):
    query = {"columns": ["doc.a"], "where": "id IN (0, 2, 6, 8, 10)"}
    assert documents.read(**query).to_pydict()["doc.a"] == [
        "7",
        '"7"',
        "null",
        '[7,[8],{"b":9}]',
        None,
    ]
    assert documents.read(**query, variants="values").to_pydict()["doc.a"] == [
        7,
        "7",
        None,
        [7, [8], {"b": 9}],
        None,
    ]


def test_the_last_of_a_maps_equal_keys_counts():
    table = pa.table(
        {"id": [0], "m": pa.array([[("k", 1), ("k", 2)]], pa.map_(pa.string(), pa.int8()))}
    )
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    assert marquet.read(sink.getvalue().to_pybytes(), ["m['k']"], "m['k'] = 2").to_pylist() == [
        {"m['k']": 2}
    ]


def test_files_may_lack_the_column_or_hold_it_narrower(tmp_path):
    pq.write_table(
        pa.table({"id": [0], "l": pa.array([[{"a": 3}]], pa.list_(pa.struct({"a": pa.int8()})))}),
        tmp_path / "0.parquet",
    )
    pq.write_table(pa.table({"id": [1], "l": [[{"b": 1, "a": 2**40}]]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"id": [2]}), tmp_path / "2.parquet")
    pq.write_table(pa.table({"id": [3], "l": [[]]}), tmp_path / "3.parquet")
    data = marquet.open(tmp_path)
    assert ids(data, "ANY(l.a) < 1000") == [0]
    assert ids(data, "NOT ANY(l.a) < 1000") == [1, 3]
    assert ids(data, "ANY(l.b) IS NULL") == [0]
    assert data.read(columns=["l.b"]).to_pydict() == {"l.b": [[None], [1], None, []]}


def test_a_split_carries_them(large):
    scan = large.read(
        columns=["boxes.cls"], where="'all' = ANY(tags) AND attrs[?] < 5", params=["n"]
    )
    parts = pickle.loads(pickle.dumps(splits.plan(scan)))
    assert [row for part in parts for row in part.read().to_pylist()] == [{"boxes.cls": [0]}] * 3


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("boxes.cls = 1", r"inside a list .write ANY\(boxes.cls\)"),
        ("1 = ANY(boxes.clss)", 'no column "boxes.clss".*did you mean "cls"'),
        ("1 = ANY(id)", "ANY needs a list, and this is int64"),
        ("1 = ANY(boxes)", "can be tested only with IS NULL"),
        ("1 = ANY(tags)", "text goes in single quotes"),
        ("1 = ANY(?)", "a list of values goes with IN"),
        ("tags[0] = 'a'", "reached by ANY"),
        ("attrs.src = 'a'", r"key goes in brackets, as in \['src'\]"),
        ("attrs[src] = 'a'", "expected a key"),
        ("attrs[1] = 'a'", "cannot be compared"),
        ("payload.user = 1", r"if that is JSON, write \['user'\]"),
        ("payload[-1] = 1", "neither a name nor an item's number"),
        ("ANY(boxes.cls) BETWEEN 1 AND 2", "ANY goes with"),
        ("ANY(boxes.cls) NOT IN (1)", "NOT goes before it"),
    ],
)
def test_a_mistake_is_named(tmp_path, where, message):
    marquet.write(rows(0, 5), tmp_path / "f.parquet")
    with pytest.raises(marquet.InvalidArgumentError, match=message):
        marquet.read(tmp_path / "f.parquet", where=where)


def test_a_page_of_lists_that_is_wrongly_flagged_as_null_is_read(tmp_path):
    """DataFusion flags one that has as many nulls as rows."""
    logs.WRITERS["datafusion"](
        pa.table({"id": range(64), "l": [[n, None] for n in range(64)]}), tmp_path / "f.parquet"
    )
    assert ids(marquet.open(tmp_path / "f.parquet"), "40 = ANY(l)") == [40]
