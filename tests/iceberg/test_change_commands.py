import datetime as dt
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import marquet
import pytest


@pytest.fixture
def table(cli, lake):
    def run(command, *arguments, **options):
        return cli("table", command, "db.t", *arguments, "--catalog", lake.uri, **options)

    run.error = lambda *given, **options: run(*given, check=False, **options).stderr
    run.rows = lambda *given: list(
        map(json.loads, run("read", *given, "-f", "jsonl").stdout.splitlines())
    )
    run("create", "--schema", "id int32, zip string", "--if-not-exists")
    run("create", "--schema", "other string", "--if-not-exists")
    run("append", "-", input="id,zip\n1,00501\n2,00544\n3,10001\n")
    return run


def test_rows_are_deleted_upserted_and_overwritten(table):
    before = dt.datetime.now(dt.UTC).isoformat()
    time.sleep(0.002)
    assert table("delete", "-w", "id = ?", "-p", 1).stderr.endswith(": 1 rows deleted\n")
    upsert = ["upsert", "-", "--on", "id", "--idempotency-key", "k"]
    assert "1 rows inserted, 1 updated" in table(*upsert, input="id,zip\n2,7\n4,8\n").stderr
    assert "no rows changed" in table(*upsert, input="id,zip\n5,9\n").stderr
    assert "1 deleted" in table("overwrite", "-", "-w", "id = 3", input="id,zip\n3,0\n").stderr
    assert sorted(tuple(row.values()) for row in table.rows()) == [(2, "7"), (3, "0"), (4, "8")]
    assert len(table.rows("--at", before, "-w", "zip LIKE '00%'")) == 2
    assert "--where is needed" in table.error("delete")
    assert "a key twice" in table.error("upsert", "-", "--on", "id", input="id,zip\n1,a\n1,b\n")


def test_columns_are_altered_and_evolved(table, lake):
    assert 'no column "cost"' in table.error("append", "-", input="id,cost\n4,0.5\n")
    table("append", "-", "--evolve", input="id,zip,cost\n4,1,0.5\n")
    changes = ["--add", "user struct<a: int32>, b date", "--add", "c=string", "--drop", "zip"]
    table("alter", *changes, "--rename", "cost=price", "--widen", "id=int64", "--property", "a=b=c")
    assert table.rows("-w", "id = 4") == [
        {"id": 4, "price": 0.5} | dict.fromkeys(["user", "b", "c"])
    ]
    assert lake.ours.load_table("db.t").properties == {"a": "b=c"}
    table("alter", "--remove-property", "a")
    assert lake.ours.load_table("db.t").properties == {}
    assert "say what to change" in table.error("alter")


def test_the_samples_of_the_manual_run(cli, tmp_path):
    page = (Path(__file__).parents[2] / "docs/changing.md").read_text()
    (tmp_path / "events.csv").write_text("id,ts,output\n123,2024-05-01 10:00:00,text\n")
    paths = {"PATH": f"{cli.path.parent}:{os.environ['PATH']}", "PYTHONPATH": ":".join(sys.path)}
    for language, command in {"python": [sys.executable], "sh": ["bash", "-e"]}.items():
        program = "".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S))
        subprocess.run([*command, "-c", program], cwd=tmp_path, env=os.environ | paths, check=True)
    catalog = marquet.iceberg.Catalog(f"sqlite:///{tmp_path}/catalog.db")
    assert [catalog.load_table(name).num_rows for name in ("db.spans", "db.events")] == [3, 2]


def test_a_stream_keeps_its_rows_up_to_a_bad_one(table):
    table("append", "-", "--max-rows", 1, input="id,zip\n4,a\n5,b")
    table("append", "-", "--max-rows", 1, "--evolve", input='{"id": 6}\n\n{"id": 7, "new": 1}')
    error = table.error("append", "-", "--max-delay", "1h", input='{"id": 8}\n{"id": "x"}')
    assert "after 1 rows were added" in error
    assert [(row["id"], row["new"]) for row in table.rows("-w", "id > 5")] == [
        (6, None), (7, 1), (8, None),
    ]  # fmt: skip


def test_a_stream_is_committed_while_its_pipe_is_open(table, cli, lake):
    command = [
        cli.path,
        "table",
        "append",
        "db.t",
        "-",
        "--max-delay",
        "10ms",
        "--catalog",
        lake.uri,
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as stream:
        for rows in (4, 5):
            stream.stdin.write(b'{"id": %d, "zip": "x"}\n' % rows)
            stream.stdin.flush()
            deadline = time.monotonic() + 20
            while lake.ours.load_table("db.t").num_rows != rows:
                assert time.monotonic() < deadline
                time.sleep(0.01)
        assert b"2 rows added" in stream.communicate()[1]
