"""`marquet inspect` agrees with pyarrow, and its estimates with what a lookup fetches."""

import json

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop.tables import write


def inspect(cli, path, *options):
    return json.loads(cli("inspect", path, "--json", *options).stdout)


def test_json_agrees_with_pyarrows_metadata(cli, path):
    table = pa.table({"n": [None, *range(99)], "s": [["é", str(n)] for n in range(100)]})
    pq.write_table(table, path, row_group_size=60, max_rows_per_page=25, write_page_index=True)
    theirs, ours = pq.read_metadata(path), inspect(cli, path, "--pages")
    assert (ours["rows"], ours["footer_bytes"], ours["created_by"]) == (
        100,
        theirs.serialized_size,
        theirs.created_by,
    )
    assert ours["columns"][0]["statistics"] == {
        "min": 0,
        "max": 98,
        "null_count": 1,
        "nan_count": None,
    }
    assert [group["rows"] for group in ours["row_groups"]] == [60, 40]
    for group in ours["row_groups"]:
        for index, chunk in enumerate(group["chunks"]):
            expected = theirs.row_group(group["ordinal"]).column(index)
            assert (chunk["column"], chunk["offset"]) == (
                expected.path_in_schema,
                expected.dictionary_page_offset,
            )
            assert chunk["statistics"]["max"] == expected.statistics.max
            assert sum(page["bytes"] for page in chunk["pages"]) == expected.total_compressed_size
            assert [page["first_row"] for page in chunk["pages"]] == [
                None,
                *range(0, group["rows"], 25),
            ]


def test_text_has_bars_and_cannot_drive_the_terminal(cli, path):
    nasty = "\x1b[2J\x9b\n"
    write(pa.table({nasty: [nasty]}, metadata={nasty: b"\xff" + nasty.encode()}), path)
    text = cli("inspect", path, "--pages").stdout
    assert "█" * 16 in text
    assert "\nPages\n" in text
    assert not {"\x1b", "\x9b"} & set(text + cli("inspect", path, "--json").stdout)


@pytest.fixture(scope="module")
def events():
    random = np.random.default_rng(1)
    count = 200_000
    keys = random.integers(0, 2**62, count)
    return pa.table({"id": np.arange(count), "key": keys, "score": random.random(count)})


def lookups(cli, path):
    return {column["name"]: column["lookup"] for column in inspect(cli, path)["columns"]}


def test_advice_names_what_the_file_lacks(cli, path, events):
    pq.write_table(events, path, row_group_size=50_000)
    before = lookups(cli, path)
    assert (before["id"]["row_groups"], before["key"]["row_groups"]) == (1, 4)
    assert before["id"]["advice"] == 'a page index: --key "id"'
    assert before["key"]["advice"] == 'Bloom filters: --key "key"'

    after = lookups(cli, write(events, path, keys=["id", "key"], row_group_rows=50_000))
    assert after["id"]["advice"] is None
    assert after["key"]["row_groups"] == 1
    assert after["key"]["advice"].startswith("sorting")


@pytest.mark.parametrize(("name", "whole_row"), [("id", True), ("id", False), ("key", False)])
def test_the_estimate_is_close_to_what_a_lookup_fetches(name, whole_row, cli, path, events):
    write(events, path, keys=["id", "key"], row_group_rows=50_000, page_rows=5000)
    estimate = lookups(cli, path)[name]
    file = marquet.open(str(path), tail_bytes=8)
    for row in (10, 70_000):
        columns = events.column_names if whole_row else [name]
        scan = file.read(columns=columns, where=f"{name} = {events[name][row]}")
        assert len(scan.to_pylist()) == 1
    expected = estimate["search_bytes"] + (estimate["row_bytes"] if whole_row else 0)
    assert scan.stats["bytes_fetched"] == pytest.approx(expected, rel=0.25)
