"""`inspect --summary`: one report for a folder or table, from its footers."""

import datetime
import json

import deltalake
import marquet
import pyarrow as pa
import pyarrow.parquet as pq


def summary_of(cli, *arguments, **options):
    report = json.loads(cli(*arguments, "--json", **options).stdout)
    return report, {column["name"]: column for column in report["columns"]}


def figures(column):
    return column["null_count"], column["min"], column["max"]


def forms(column):
    return [(form["type"], form["files"], form["first_file"]) for form in column["drift"]]


def test_a_folder_is_added_up_and_its_drift_is_shown(cli, tmp_path):
    tables = {
        "d/day=1/a.parquet": {
            "id": pa.array([5, None], pa.int32()),
            "zip": [1, 2],
            "u": [{"n": 1}, None],
        },
        "d/day=2/a.parquet": {
            "id": [-7, 9],
            "zip": ["x", "y"],
            "u": [{"n": 4}] * 2,
            "l": [[1], []],
        },
        "d/day=2/b.parquet": {"id": pa.array([None], pa.int64()), "zip": [[3]], "u": [{"n": 2}]},
    }
    a, b, c = tables
    for name, columns in tables.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name, write_page_index=name == a)
    report, columns = summary_of(cli, "inspect", "d", "--summary", cwd=tmp_path)
    assert (report["files"], report["rows"], report["row_groups"]) == (3, 5, 3)
    assert report["bytes"] == sum((tmp_path / name).stat().st_size for name in tables)
    chunks = [pq.read_metadata(tmp_path / name).row_group(0).column(0) for name in tables]
    assert columns["id"]["bytes"] == sum(chunk.total_compressed_size for chunk in chunks)
    assert columns["id"]["files_with_page_index"] == 1
    assert {name: figures(column) for name, column in columns.items()} == {
        "id": (2, -7, 9),
        "zip": (None, None, None),
        "u.n": (1, 1, 4),
        "l": (None, None, None),
        "day": (0, 1, 2),
    }
    assert {name: forms(column) for name, column in columns.items()} == {
        "id": [("int32", 1, a), ("int64", 2, b)],
        "zip": [("int64", 1, a), ("string", 1, b), ("list<int64>", 1, c)],
        "u.n": [],
        "l": [(None, 2, a), ("list<int64>", 1, b)],
        "day": [],
    }
    text = cli("inspect", "d", "--summary", cwd=tmp_path).stdout
    assert "(missing)" in text.partition("Where the files differ")[2]


def test_a_file_with_no_statistics_leaves_the_range_unknown(cli, tmp_path):
    for n in (0, 1):
        pq.write_table(pa.table({"id": [n]}), tmp_path / f"{n}.parquet", write_statistics=n == 0)
    assert figures(summary_of(cli, "inspect", tmp_path, "--summary")[1]["id"]) == (None, None, None)


def test_it_says_what_the_key_index_covers(cli, tmp_path):
    folder = tmp_path / "d"
    marquet.write({"id": [1, 2], "k": [1, 2]}, folder, partition_by="k")
    assert "key index   none" in cli("inspect", folder, "--summary").stdout
    marquet.index(folder, keys=["id"])
    marquet.write({"id": [3], "k": [1]}, folder, partition_by="k", existing="add")
    assert "id: 2 of 3 files covered" in cli("inspect", folder, "--summary").stdout


def test_an_iceberg_table_counts_live_rows_and_follows_renamed_columns(cli, tmp_path):
    table = marquet.iceberg.Catalog(str(tmp_path)).create_table(
        "db.t", "id int64, old string", properties={"write.delete.mode": "merge-on-read"}
    )
    inspect = ("table", "inspect", "db.t", "--summary", "--catalog", tmp_path)
    assert summary_of(cli, *inspect)[0]["files"] == 0
    table.append({"id": [1, 2, 3], "old": ["a", "b", "c"]})
    table.alter(rename={"old": "new"}, add={"more": "double"})
    table.append({"id": [4], "new": ["z"], "more": [0.5]})
    table.delete("id = 2")
    table.index(keys=["id"])
    for arguments in (inspect, ("inspect", tmp_path / "db/t", "--summary")):
        report, columns = summary_of(cli, *arguments)
        assert (report["files"], report["rows"], report["deleted_rows"]) == (2, 3, 1)
        assert (figures(columns["new"]), forms(columns["new"])) == ((0, "a", "z"), [])
        assert figures(columns["more"]) == (3, 0.5, 0.5)
        assert (report["key_index"]["keys"], report["key_index"]["files_unindexed"]) == (["id"], 0)


def test_a_delta_table_counts_only_its_current_files(cli, tmp_path):
    day = datetime.date(2024, 5, 1)
    for ids in ([1, 2, 3], [8, 9]):
        rows = pa.table({"id": ids, "day": [day] * len(ids)})
        deltalake.write_deltalake(tmp_path, rows, partition_by=["day"], mode="overwrite")
    report, columns = summary_of(cli, "inspect", tmp_path, "--summary")
    assert (report["files"], report["rows"], report["table_version"]) == (1, 2, "1")
    assert [figures(column) for column in columns.values()] == [(0, 8, 9), (0, str(day), str(day))]


def test_it_fetches_each_footer_once_and_no_page(cli, link, stored_events):
    report, _ = summary_of(cli, "inspect", stored_events[0], "--summary", *link.flags, env=link.env)
    assert (report["rows"], report["bytes"]) == (200_000, stored_events[1])
    of_files = [request for request in link.traffic().log if request.target.endswith(".parquet")]
    assert len(of_files) == 4
    assert all(request.bytes <= 1 << 16 for request in of_files)


def test_names_and_values_cannot_drive_the_terminal(cli, tmp_path):
    marquet.write({"\x1b[2J": ["\x1b[31m"]}, tmp_path / "\x1b[1m.parquet")
    marquet.write({"id": [1]}, tmp_path / "b.parquet")
    assert "\x1b" not in cli("inspect", tmp_path, "--summary").stdout


def test_a_file_with_no_rows_is_no_drift(cli, tmp_path):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": pa.array([], pa.int64())}), tmp_path / "b.parquet")
    assert "differ" not in cli("inspect", tmp_path, "--summary").stdout.replace(str(tmp_path), "")
