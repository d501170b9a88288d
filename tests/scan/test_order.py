"""`order_by` gives DuckDB's order, and cursors page through it."""

import asyncio
import json
import pickle
import random
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path

import duckdb
import marquet
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from marquet import splits

from scan import logs

KEYS = ["id", "ts", "day", "tenant", "x", "path", "price", "ok", "user.age"]
FILTERS = [None, None, "tenant = 't3'", "ok", "id > 200 AND price < 0", "day = 99"]


def draw_order(draw):
    return ", ".join(
        f"{key} {draw.choice(['asc', 'desc'])} nulls {draw.choice(['first', 'last'])}"
        for key in draw.sample(KEYS, draw.choice([1, 1, 2, 3]))
    )


def expected_ids(table, where, order):
    """Ties are in file order, which is that of `id`."""
    query = f"SELECT id FROM t WHERE {where or 'true'} ORDER BY {order}, id"
    return [
        row[0]
        for row in duckdb.from_arrow(table).query("t", query.replace("user.", '"user".')).fetchall()
    ]


def ids(scan):
    return scan.to_pydict()["id"]


def pages(read, **query):
    cursor = None
    while page := ids(scan := read(after=cursor, **query)):
        yield page
        cursor = scan.cursor
        assert re.fullmatch(r"[A-Za-z][\w-]+", cursor)
    assert scan.cursor is None


def check_orders(data, table, draw, count):
    for _ in range(count):
        where, order = draw.choice(FILTERS), draw_order(draw)
        expected = expected_ids(table, where, order)
        query = {"where": where, "order_by": order, "columns": draw.choice([["id"], None])}
        # So small a budget has every row go through the sorter.
        query["read_ahead_bytes"] = draw.choice(["256MiB", "256MiB", "8KiB"])
        limit = draw.choice([None, 1, 7, 50, 10_000])
        assert ids(data.read(limit=limit, **query)) == expected[:limit], (query, limit)
        paged = pages(data.read, limit=draw.choice([41, 170]), **query)
        assert [n for page in paged for n in page] == expected, query


@pytest.mark.parametrize("writer", logs.WRITERS)
def test_a_file_is_in_duckdbs_order(writer, tmp_path):
    table = logs.rows(1, 500)
    logs.WRITERS[writer](table, tmp_path / "f.parquet")
    check_orders(marquet.open(tmp_path / "f.parquet"), table, random.Random(writer), 25)


@pytest.mark.parametrize("seed", range(3))
def test_so_is_a_folder_of_several_writers(seed, tmp_path):
    draw, table = random.Random(seed), logs.rows(seed, 700)
    folder = logs.write_folder(tmp_path / "logs", table, list(logs.WRITERS), draw)
    if seed == 0:
        marquet.index(folder, keys=["tenant"])
    check_orders(marquet.open(folder), table, draw, 25)


@pytest.mark.parametrize("indexed", [False, True])
def test_and_a_table_with_deletes(indexed, tmp_path):
    draw, rows = random.Random(5), logs.rows(5, 600)
    table = marquet.iceberg.Catalog(str(tmp_path)).create_table(
        "db.t", rows.schema, properties={"write.delete.mode": "merge-on-read"}
    )
    for first in range(0, 600, 50):
        table.append(rows[first : first + 50])
    table.delete("price > 20 OR id BETWEEN 590 AND 597")
    if indexed:
        table.index(keys=["tenant"])
    left = duckdb.from_arrow(rows).filter("(price > 20 OR id BETWEEN 590 AND 597) IS NOT TRUE")
    check_orders(table, pa.table(left), draw, 25)


@pytest.fixture
def folder(tmp_path):
    return logs.write_folder(
        tmp_path / "logs", logs.rows(0, 600), ["marquet"] * 4, random.Random(0)
    )


def test_the_other_columns_belong_to_their_rows(folder):
    query = {"columns": ["path", "_file", "ts", "_row", "user", "ts"]}
    whole = marquet.read(folder, **query).to_pylist()
    wanted = sorted((row for row in whole if row["ts"]), key=lambda row: row["ts"], reverse=True)
    for limit in 30, 500:
        assert (
            marquet.read(folder, order_by=["ts desc"], limit=limit, **query).to_pylist()
            == wanted[:limit]
        )
    assert ids(marquet.read(folder, order_by="_file desc, _row desc", limit=2)) == [599, 598]


def test_it_goes_with_the_other_options(folder):
    data = marquet.open(folder)
    assert ids(data.read(rows=(100, 400), order_by="id desc", limit=2)) == [399, 398]
    assert (
        ids(data.files[0].read(row_groups=[0], order_by="id desc", limit=2))
        == ids(data.files[0].read(row_groups=[0]))[:-3:-1]
    )
    assert ids(data.read(order_by="id", limit=0)) == []
    first = data.read(order_by="day", limit=200, batch_rows=64, batch_multiple=64)
    assert [batch.num_rows for batch in first] == [64, 64, 64, 8]
    assert data.read(order_by="day", after=first.cursor).count() == 400
    assert data.read(order_by="day", limit=5).count() == 5
    scan = pickle.loads(pickle.dumps(marquet.read(folder, order_by="id desc", limit=2)))
    assert ids(scan) == [599, 598]

    async def read():
        return [n async for batch in scan for n in batch.to_pydict()["id"]]

    assert asyncio.run(read()) == [599, 598]


def test_categories_and_an_index_stay_with_their_rows(tmp_path):
    frame = pd.DataFrame(
        {"size": pd.Categorical(list("SLMS"), list("SML"), ordered=True), "n": [3, 1, 2, 0]}
    )
    frame.to_parquet(tmp_path / "f.parquet")
    found = marquet.read(tmp_path / "f.parquet", order_by="n", limit=3).to_pandas()
    pd.testing.assert_frame_equal(
        found.reset_index(drop=True), frame.sort_values("n")[:3].reset_index(drop=True)
    )


def test_the_last_rows_of_a_large_file_take_a_few_pages(tmp_path):
    table = pa.table({"n": range(400_000), "text": [f"text {n}" for n in range(400_000)]})
    marquet.write(table, tmp_path / "f.parquet", row_group_rows=100_000, page_rows=1000)
    file, cursor = marquet.open(tmp_path / "f.parquet"), None
    for end in 400_000, 399_950:
        scan = file.read(order_by="n desc", limit=50, after=cursor, explain=True)
        assert scan.to_pydict()["text"] == [f"text {n}" for n in range(end - 1, end - 51, -1)]
        assert scan.stats["pages_read"] <= 4
        assert "order_by looked at 1 of 1 file, and at most 1000 rows" in scan.explain()
        cursor = scan.cursor


def test_rows_that_all_tie_are_read_only_as_far_as_they_are_wanted(tmp_path):
    table = pa.table({"id": range(100_000), "same": [7] * 100_000})
    marquet.write(table, tmp_path / "f.parquet", row_group_rows=10_000, page_rows=1000)
    scan = marquet.read(tmp_path / "f.parquet", order_by="same desc", limit=3)
    assert ids(scan) == [0, 1, 2]
    assert scan.stats["pages_read"] <= 4


def test_a_cursor_outlives_appends_deletes_and_outside_a_tie_rewrites(tmp_path):
    rows = pa.table({"id": range(12), "day": [n // 4 for n in range(12)]})
    table = marquet.iceberg.Catalog(str(tmp_path)).create_table(
        "db.t", rows.schema, properties={"write.delete.mode": "merge-on-read"}
    )
    for first in range(0, 12, 3):
        table.append(rows[first : first + 3])
    inside, between = (table.read(order_by="day desc", limit=limit) for limit in (2, 4))
    assert (ids(inside), ids(between)) == ([8, 9], [8, 9, 10, 11])

    table.append([{"id": 12, "day": 3}, {"id": 13, "day": 0}])
    table.delete("id = 9")
    rest = [4, 5, 6, 7, 0, 1, 2, 3, 13]
    assert ids(table.read(order_by="day desc", after=inside.cursor)) == [10, 11, *rest]

    table.maintain(keep_history=0)
    assert sorted(ids(table.read(order_by="day desc", after=between.cursor))) == sorted(rest)
    with pytest.raises(marquet.ChangedError, match="rows that tie"):
        ids(table.read(order_by="day desc", after=inside.cursor))


def test_a_tie_is_not_gone_on_with_once_a_file_that_gave_its_rows_has_changed(tmp_path):
    table = marquet.iceberg.Catalog(tmp_path).create_table("db.t", "id int64, k int64")
    for first in range(0, 12, 3):
        table.append([(n, 0) for n in range(first, first + 3)])
    first_page = table.read(order_by="k", limit=4)
    assert ids(first_page) == [0, 1, 2, 3]
    table.delete("id = 10")
    second_page = table.read(order_by="k", limit=3, after=first_page.cursor)
    assert ids(second_page) == [4, 5, 6]
    table.delete("id = 1")
    with pytest.raises(marquet.ChangedError, match="rows that tie"):
        ids(table.read(order_by="k", after=second_page.cursor))

    path = tmp_path / "folder/a.parquet"
    marquet.write({"id": [0, 1], "k": [0, 0]}, path)
    pages = {source: marquet.read(source, order_by="k", limit=1) for source in (path, path.parent)}
    assert [ids(page) for page in pages.values()] == [[0], [0]]
    marquet.write({"id": [1, 0], "k": [0, 0]}, path)
    for source, page in pages.items():
        with pytest.raises(marquet.ChangedError, match="rows that tie"):
            ids(marquet.read(source, order_by="k", after=page.cursor))


def test_a_row_that_comes_later_with_the_last_keys_is_on_the_next_page(tmp_path):
    table = marquet.iceberg.Catalog(tmp_path).create_table("db.t", "id int64, k int64")
    table.append([(0, 1), (1, 2)])
    page = table.read(where="k IN (?)", params=[[1, 2]], order_by="k", limit=5)
    assert ids(page) == [0, 1]
    table.append([(2, 2)])
    # A set's values come in any order.
    assert ids(table.read(where="k IN (?)", params=[[2, 1]], order_by="k", after=page.cursor)) == [
        2
    ]


def test_keys_that_outgrow_the_budget_still_give_the_first_rows(tmp_path):
    keys = [f"{n * 7919 % 3000:04}" + "x" * 2000 for n in range(3000)]
    for first in range(0, 3000, 1000):
        rows = {"id": range(first, first + 1000), "k": keys[first : first + 1000]}
        pq.write_table(pa.table(rows), tmp_path / f"{first}.parquet")
    query = {"order_by": "k", "limit": 1200, "read_ahead_bytes": "1MiB"}
    first_page = marquet.read(tmp_path, **query)
    found = ids(first_page) + ids(marquet.read(tmp_path, **query, after=first_page.cursor))
    assert found == sorted(range(3000), key=keys.__getitem__)[:2400]


def test_a_key_is_spelled_as_in_a_filter(tmp_path):
    maps = pa.array([[("x,y", 2)], [("x,y", 1)]], pa.map_(pa.string(), pa.int64()))
    rows = pa.table({"id": [0, 1], "a b": [{"c d": 2}, {"c d": 1}], "m": maps})
    pq.write_table(rows, tmp_path / "a.parquet")
    for key in '"a b"."c d"', "m['x,y'] asc, id":
        assert ids(marquet.read(tmp_path, order_by=key)) == [1, 0]


def test_a_file_that_is_listed_twice_is_paged_through_twice(folder):
    data = marquet.open([folder / "0.parquet"] * 2)
    paged = [n for page in pages(data.read, order_by="ok", limit=90) for n in page]
    assert paged == ids(data.read(order_by="ok"))


def test_another_process_takes_a_cursor_back(folder, cli):
    scan = marquet.read(folder, order_by="day", limit=3)
    assert ids(scan) == [0, 1, 2]
    command = [
        "read",
        "logs",
        "-c",
        "id",
        "-f",
        "jsonl",
        "--order-by",
        "day",
        "-n",
        "2",
        "--cursor",
    ]
    result = cli(*command, "--after", scan.cursor, cwd=folder.parent)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == [3, 4]
    assert ids(marquet.read(folder, order_by="day", limit=1, after=result.stderr.strip())) == [5]
    assert "--cursor needs --order-by" in cli.error("read", folder, "--cursor", status=2)


def test_sort_by_reads_as_little_as_order_by(folder, cli):
    sorted_by, ordered_by = (
        cli("read", folder, "-c", "id", flag, "ts desc", "-n", "3", "--stats")
        for flag in ("--sort-by", "--order-by")
    )
    assert (sorted_by.stdout, sorted_by.stderr) == (ordered_by.stdout, ordered_by.stderr)


def test_a_cursor_is_checked(folder):
    data = marquet.open(folder)
    query = {"where": "ok", "order_by": "tenant, ts desc"}
    scan = data.read(limit=5, **query)
    with pytest.raises(marquet.InvalidArgumentError, match="once all its rows have been read"):
        _ = scan.cursor
    ids(scan)
    cursor = scan.cursor
    damaged = [
        cursor[:at] + ("B" if cursor[at] == "A" else "A") + cursor[at + 1 :]
        for at in range(len(cursor))
    ]
    for text in [*damaged, cursor[:-1], cursor + "A", " ", "é", "A" * 100_000]:
        with pytest.raises(marquet.InvalidArgumentError, match="not a cursor"):
            data.read(after=text, **query)
    for other in {"where": "NOT ok"}, {"order_by": "tenant, ts"}, {"order_by": "tenant"}:
        with pytest.raises(marquet.InvalidArgumentError, match="another where or order_by"):
            data.read(after=cursor, **query | other)
    later = b"\x02" + urlsafe_b64decode(cursor + "==")[1:-4]
    later = urlsafe_b64encode(later + zlib.crc32(later).to_bytes(4, "little")).rstrip(b"=")
    with pytest.raises(marquet.UnsupportedError, match="format 2"):
        data.read(after=later.decode(), **query)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda data: data.read(order_by="tss"), 'no column "tss" .did you mean "ts"'),
        (lambda data: data.read(order_by="user"), 'cannot sort by "user"'),
        (lambda data: data.read(order_by="path['a']"), "may be of any type"),
        (lambda data: data.read(after="AAAA"), "after needs the order_by"),
        (lambda data: data.read().cursor, "only a read with order_by"),
        (lambda data: data.take([1], order_by="id"), "take does not go with order_by"),
        (lambda data: splits.plan(data.read(order_by="id")), "cannot be split"),
    ],
)
def test_what_cannot_be_ordered_is_refused(folder, read, message):
    with pytest.raises(marquet.InvalidArgumentError, match=message):
        read(marquet.open(folder))


def test_files_may_lack_a_key_or_hold_it_narrower_or_in_their_folders(tmp_path):
    for name, columns in {
        "day=2/a": {"id": [0, 1], "n": pa.array([5, 1], pa.int8())},
        "day=1/b": {"id": [2, 3], "n": [2**40, 3]},
        "day=3/c": {"id": [4]},
    }.items():
        (tmp_path / name).parent.mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
    data = marquet.open(tmp_path)
    assert list(pages(data.read, order_by="n desc", limit=2)) == [[2, 0], [3, 1], [4]]
    assert list(pages(data.read, order_by="day desc, n", limit=2)) == [[4, 1], [0, 3], [2]]


def test_cursors_of_format_1_still_stand_for_their_rows():
    stored = Path(__file__).parents[1] / "stored"
    file = marquet.open(stored / "0.1/rows.parquet")
    for saved in json.loads((stored / "cursors/1.json").read_text()):
        query = {"where": "id < 1000", "order_by": saved["order_by"]}
        rest = ids(file.read(**query))[saved["rows"] :]
        assert ids(file.read(**query, after=saved["cursor"])) == rest
