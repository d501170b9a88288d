"""`read` and `inspect` take what `write` takes, and `write` takes a filter."""

import gzip
import json
import subprocess

import marquet
import pyarrow.parquet as pq
import pytest

ROWS = [{"id": 1, "city": "Oslo"}, {"id": 2, "city": "Lima"}, {"id": 3, "city": None}]
CSV = b"id,city\n1,Oslo\n2,Lima\n3,\n"
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


@pytest.fixture(params=["a.csv", "a.jsonl", "a.csv.gz", "no-ending", "parquet.csv"])
def path(request, tmp_path):
    path = tmp_path / "in" / request.param
    marquet.write(ROWS, path)
    texts = {"a.csv": CSV, "a.jsonl": JSONL, "a.csv.gz": gzip.compress(CSV), "no-ending": CSV}
    path.write_bytes(texts.get(request.param) or path.read_bytes())
    return path


def test_read_takes_a_file_folder_bucket_pipe_or_stdin(cli, rows_of, path, minio):
    minio.put(f"any-input/{path.name}", path.read_bytes())
    for source in (path, path.parent, minio.url(f"any-input/{path.name}")):
        assert rows_of(source, env=minio.env) == ROWS
    with path.open("rb") as stdin:
        assert rows_of("-", "--where", "id > ?", "-p", 1, "-n", 1, stdin=stdin) == ROWS[1:2]
    command = f"{cli.path} read <(cat {path}) --count"
    assert subprocess.check_output(["bash", "-c", command]) == b"3\n"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-c", "city", "-w", "id = 2"], [{"city": "Lima"}]),
        (["-c", "_row", "-w", "id = 2"], [{"_row": 1}]),
        (["--order-by", "id desc", "-n", 1], ROWS[2:]),
        (["--rows", "1:", "-w", "city is not null"], ROWS[1:2]),
        (["--take", "2,0"], [ROWS[2], ROWS[0]]),
        (["--schema", "id string", "-w", "id = '1'"], [{"id": "1", "city": "Oslo"}]),
    ],
)
def test_every_flag_of_read_applies(rows_of, path, flags, expected):
    assert rows_of(path, *flags) == expected


def test_input_and_output_have_their_own_separator_and_header(cli):
    flags = ["--input-separator", ";", "--no-input-header", "--separator", "|", "--no-header"]
    assert cli("read", "-", "-f", "csv", *flags, input="a;b,c\nd;e\n").stdout == 'a|"b,c"\nd|e\n'


def test_a_limit_ends_the_reading_of_text(cli, minio, link):
    endless = f"yes '{{\"n\": 1}}' | {cli.path} read - -n 2 -f jsonl"
    assert subprocess.check_output(endless, shell=True, timeout=60) == b'{"n":1}\n' * 2
    text = b"id,text\n" + (b"1," + b"x" * 97 + b"\n") * 1_000_000
    minio.put("long.csv", text)
    cli("read", minio.url("long.csv"), "-n", 2, *link.flags, env=link.env)
    assert link.traffic().bytes < len(text) * 0.7


def test_a_late_value_widens_the_type_before_any_row_is_printed(rows_of, tmp_path):
    (tmp_path / "a.csv").write_text("n,text\n" + f"1,{'x' * 97}\n" * 200_000 + "n/a?,y\n")
    assert rows_of(tmp_path / "a.csv", "-c", "n", "--tail", 2) == [{"n": "1"}, {"n": "n/a?"}]


def test_what_text_cannot_give_is_refused(cli, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_bytes(CSV)
    assert "row groups" in cli.error("read", tmp_path / "a.csv", "--row-groups", 0)
    assert "_file" in cli.error("read", tmp_path, "-c", "_file")
    assert "only once" in cli.error("read", "-", "-", status=2)
    assert "empty" in cli.error("read", "-")


def test_inspect_sums_up_text_and_describes_piped_parquet(cli, path):
    with path.open("rb") as stdin:
        reports = [cli("inspect", path, "--json"), cli("inspect", "-", "--json", stdin=stdin)]
    for report in (json.loads(result.stdout) for result in reports):
        assert report["rows"] == 3
        assert [(c["name"], c["type"]) for c in report["columns"]] == [
            ("id", "int64"),
            ("city", "string"),
        ]
        assert ("row_groups" in report) == (path.name == "parquet.csv")


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
@pytest.mark.parametrize("command", ["read", "write", "inspect --summary", "inspect", "diff"])
def test_every_command_gives_the_pattern_that_leaves_a_readme_out(cli, tmp_path, ending, command):
    marquet.write(ROWS, tmp_path / "a.parquet")
    cli("read", "a.parquet", "-o", f"in/a{ending}", cwd=tmp_path)
    (tmp_path / "in/README.md").write_text("# Cities\n\nOne file a day.\n")
    more = ["a.parquet"] if command in ("write", "diff") else []
    status = 2 if command == "diff" else 1
    message = cli.error(*command.split(), "in", *more, cwd=tmp_path, status=status)
    assert "in/README.md" in message and message.endswith(f"give 'in/**/*{ending}')")


def test_write_filters_any_input_by_columns_that_it_need_not_keep(cli, path, tmp_path):
    out = tmp_path / "out.parquet"
    cli("write", path, out, "--where", "city = ? or city is null", "-p", "Lima", "-c", "id")
    assert pq.read_table(out).to_pydict() == {"id": [2, 3]}
    cli("write", path, out, "--where", "id like '1%'", "--schema", "id string")
    assert pq.read_table(out).to_pylist() == [{"id": "1", "city": "Oslo"}]
    marquet.convert(path, out, where="id > ?", params=[5])
    assert pq.read_table(out).shape == (0, 2)
    assert 'did you mean "city"' in cli.error("write", path, out, "-w", "cty = 'a'")
    assert 'no column "cty"' in cli.error("write", path, out, "-w", "cty = 'a'", "-c", "id")


def test_a_filter_takes_a_column_that_an_input_lacks_for_null(cli, tmp_path):
    marquet.write(ROWS, tmp_path / "a.parquet")
    marquet.write({"id": [4]}, tmp_path / "b.parquet")
    (tmp_path / "c.jsonl").write_text(
        '{"id": 5, "user": {"tags": ["x"]}}\n{"id": 6, "city": "A"}\n'
    )
    inputs = ["a.parquet", "b.parquet", "c.jsonl"]
    for where, ids in (("city is null", [3, 4, 5]), ("'x' = ANY(user.tags) or id = 1", [1, 5])):
        cli("write", *inputs, "out.parquet", "-w", where, "-c", "id", cwd=tmp_path)
        assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {"id": ids}


@pytest.mark.parametrize("flags", [["--where", "id between 7 and 9"], ["--columns", "kind"]])
def test_write_fetches_only_the_pages_that_it_needs(cli, link, stored_events, tmp_path, flags):
    url, size = stored_events
    cli("write", url, tmp_path / "out.parquet", *flags, *link.flags, env=link.env)
    assert link.traffic().bytes < size / 8
