import json

import marquet
import pytest


@pytest.fixture
def table(cli, tmp_path):
    def run(*arguments, **options):
        return cli("table", *arguments, "--catalog", "sqlite:///c.db", cwd=tmp_path, **options)

    run.rows = lambda *arguments: [
        json.loads(line) for line in run(*arguments, "--format", "jsonl").stdout.splitlines()
    ]
    return run


def test_a_table_is_made_filled_read_and_maintained(table, cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,zip,day\n2,00501,2024-05-01\n1,00544,2024-05-02\n")
    layout = ["--partition-by", "day", "--key", "id", "--sort-by", "id", "--property", "owner=me"]
    table("create", "db.t", "a.csv", *layout)
    assert "2 rows added" in table("append", "db.t", "a.csv").stderr
    for _ in range(2):  # The table's types keep this zip as text.
        piped = "zip,id,day\n10001,3,2024-05-03\n"
        table("append", "db.t", "-", "--idempotency-key", "k", input=piped)
    marquet.write([(4, "2024-05-04")], tmp_path / "b.parquet", schema="id int64, day date")
    table("add-files", "db.t", "b.parquet")
    assert "3 manifests merged" in table("compact", "db.t").stderr

    assert [row["zip"] for row in table.rows("read", "db.t")] == ["00501", "00544", "10001", None]
    found = table("read", "db.t", "-w", "id = ?", "-p", 3, "-c", "zip", "-f", "csv", "--stats=json")
    assert found.stdout == 'zip\n"10001"\n'
    assert json.loads(found.stderr)["rounds"] <= 5
    [file] = table.rows("files", "db.t", "--where", "id = 1")
    assert (file["partition"], file["rows"]) == ("2024-05-02", 1)
    history = table.rows("history", "db.t")
    assert [(row["operation"], row["total_rows"]) for row in history] == [
        ("append", 2), ("append", 3), ("append", 4), ("replace", 4),
    ]  # fmt: skip
    assert table("read", "db.t", "--snapshot", history[0]["snapshot_id"], "--count").stdout == "2\n"

    newest = max(tmp_path.glob("warehouse/db/t/metadata/*.json"))
    assert cli("table", "read", "any.name", "--catalog", newest, "--count").stdout == "4\n"
    assert table.rows("list", "db") == [{"table": "db.t"}]
    table("drop", "db.t")
    assert table.rows("list", "db") == []


def test_mistakes_get_one_line(table, cli, tmp_path):
    table("create", "db.t", "--schema", "id int64")
    env = {"MARQUET_CATALOG": f"sqlite:///{tmp_path}/c.db"}
    assert "--catalog" in cli.error("table", "read", "db.t", status=2, env={"MARQUET_CATALOG": ""})
    assert "--schema" in cli.error("table", "create", "db.u", status=2, env=env)
    assert 'no table "db.u"' in cli.error("table", "read", "db.u", env=env)
    assert "no namespace" in cli.error("table", "read", "t", env=env)
    assert "no snapshot 5" in cli.error("table", "read", "db.t", "--snapshot", 5, env=env)
    assert "hush" not in cli.error("table", "read", "db.t", "--catalog", "postgresql://me:hush@db")


def test_a_struct_field_that_the_table_lacks_is_refused_and_never_dropped(table, tmp_path):
    table("create", "db.t", "--schema", "p struct<x: int32>")
    marquet.write([{"p": {"x": 1, "y": 2}}], tmp_path / "wide.parquet")
    assert 'no column "y"' in table("append", "db.t", "wide.parquet", check=False).stderr
    table("append", "db.t", "-", input='{"p": {"x": 3}}\n')
    assert table.rows("read", "db.t") == [{"p": {"x": 3}}]


def test_daily_exports_that_drift_arrive_as_the_tables_types(table, tmp_path):
    def append(text, *flags, **options):
        (tmp_path / "day.csv").write_text(text)
        return table("append", "db.t", "day.csv", *flags, **options).stderr

    (tmp_path / "first.csv").write_text("id,zip,price,note\n1,00501,9.5,\n")
    assert 'column "note" has no value' in table("create", "db.t", "first.csv").stderr
    append("PRICE,Id,Zip,note\n7,2,10001,\n")
    append("id,zip,price,note\n3,10002,1.50,1.50\n", "--schema", "id int32")
    notes = append("Export of Monday,,\n\nid,zip,price\n4,10003,2\n")
    assert "below a title" in notes
    assert 'no column "note", so it is null' in notes

    wider = "id,zip,coupon\n5,10004,x\n"
    assert 'day.csv: the table has no column "coupon" (--columns' in append(wider, check=False)
    assert "1 rows added" in append(wider, "--columns", "id,zip", "--idempotency-key", "5")
    assert "nothing added" in append(wider, "--columns", "id,zip", "--idempotency-key", "5")
    assert append("id\n6.5\n", "-q", check=False).endswith(
        'line 2, column "id": "6.5" does not fit int64, its type in the table\n'
    )
    assert 'no column "ID"' in append("id,ID\n6,7\n", check=False)
    assert [tuple(row.values()) for row in table.rows("read", "db.t")] == [
        (2, "10001", 7.0, None),
        (3, "10002", 1.5, "1.50"),
        (4, "10003", 2.0, None),
        (5, "10004", None, None),
    ]
