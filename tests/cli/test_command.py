"""The command as a shell sees it: flags, output, exit statuses, signals and terminals."""

import datetime as dt
import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbers") / "numbers.parquet"
    table = pa.table({"n": range(100_000), "a,b": [f"s{n % 7}" for n in range(100_000)]})
    pq.write_table(table, path, row_group_size=10_000, write_page_checksum=True)
    return path


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--limit 2", [0, 1]),
        ("--rows 5:7,99999:", [5, 6, 99999]),
        ("--row-groups 3,1 --where 'n in (1, 10001, 30001)'", [10001, 30001]),
        ("--where 'n < ? and \"a,b\" = ?' --param 10 --param s2", [2, 9]),
        ("--where '\"a,b\" = ?' --param \"s2' or '1' = '1\"", []),
        ("--take 90000,3,3", [90000, 3, 3]),
        ("--count --where 'n >= 99990'", [10]),
    ],
)
def test_flags_choose_the_rows(cli, numbers, flags, expected):
    result = cli("read", numbers, "-c", "n", "-f", "csv", "--no-header", *shlex.split(flags))
    assert [int(line) for line in result.stdout.splitlines()] == expected


def test_data_goes_to_stdout_and_all_else_to_stderr(cli, numbers):
    flags = ["--columns", '"a,b",n', "--where", "n = 8", "--format", "jsonl"]
    result = cli("read", "--stats=json", numbers, *flags)
    assert result.stdout == '{"a,b":"s1","n":8}\n'
    stats = json.loads(result.stderr)
    assert (stats["rows"], stats["row_groups_read"], stats["row_groups_total"]) == (1, 1, 10)
    assert "row group" in cli("read", "--stats", numbers, *flags, "--explain").stderr


def test_write_flags_reach_the_file(cli, numbers, tmp_path):
    out = tmp_path / "out.parquet"
    flags = "--row-group-rows 40000 --compression snappy --compression n=gzip --metadata k=v=w"
    cli("read", numbers, "-o", out, *flags.split(), "--column-encoding", "n=delta_binary_packed")
    metadata = pq.read_metadata(out)
    first, second = (metadata.row_group(0).column(index) for index in (0, 1))
    assert (metadata.num_row_groups, metadata.metadata[b"k"]) == (3, b"v=w")
    assert (first.compression, second.compression) == ("GZIP", "SNAPPY")
    assert "DELTA_BINARY_PACKED" in first.encodings
    assert "exists" in cli.error("write", numbers, out, "--no-overwrite")


AWKWARD_TEXT = ["", " a ", 'q"q', "1,5", "two\r\nlines", "007", "\0\x1b", "null", "é😀", None]
INFERABLE = {
    "text": pa.array(AWKWARD_TEXT),
    "digits": pa.array([str(n) for n in range(9)] + [None]),
    "2024": pa.array([-(2**63), 2**63 - 1, *range(7), None]),
    "real": pa.array([0.1, -0.0, 1e300, 5e-324, float("inf"), 1.0, 1 / 3, 1e15, 2.0**70, None]),
    "ok": pa.array([True, False, True] * 3 + [None]),
    "day": pa.array([dt.date(1, 1, 1)] * 9 + [None]),
    "at": pa.array([-1, 0, 10**15] * 3 + [None], pa.timestamp("us", "UTC")),
}
NEEDS_SCHEMA = {
    "decimal(38, 2)": pa.array([Decimal("-" + "9" * 36 + ".10")], pa.decimal128(38, 2)),
    "float32": pa.array([0.1], pa.float32()),
    "uint64": pa.array([2**64 - 1], pa.uint64()),
    "binary": pa.array([b' \xff\\x41"\0']),
    "uuid": pa.array([uuid.UUID(int=5).bytes], pa.uuid()),
    "time(ms)": pa.array([1], pa.time32("ms")),
    "duration(ms)": pa.array([-1500], pa.duration("ms")),
    "timestamp(ns)": pa.array([-1], pa.timestamp("ns")),
    "list<struct<a: string, b: date>>": pa.array([[{"a": '"', "b": dt.date(2024, 1, 2)}, None]]),
    "map<int64, list<float64>>": pa.array(
        [[(1, [0.5])]], pa.map_(pa.int64(), pa.list_(pa.float64()))
    ),
}


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl"])
def test_printed_text_reads_back_to_the_same_values(cli, tmp_path, extension):
    source, text, back = (tmp_path / name for name in ("a.parquet", f"b.{extension}", "c.parquet"))
    declared = ", ".join(f"c{index} {name}" for index, name in enumerate(NEEDS_SCHEMA))
    others = {f"c{index}": array for index, array in enumerate(NEEDS_SCHEMA.values())}
    for columns, flags in [(INFERABLE, []), (others, ["--schema", declared])]:
        pq.write_table(pa.table(columns), source)
        cli("read", source, "-o", text)
        cli("write", text, back, *flags)
        assert pq.read_table(back).equals(pq.read_table(source))


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_duckdb_reads_printed_text_as_it_reads_the_parquet(cli, data_dir, tmp_path, extension):
    source, text = data_dir / "flights-3m.parquet", tmp_path / f"flights.{extension}"
    cli("read", source, "--limit", 20_000, "-o", text)
    expected = duckdb.sql(f"FROM '{source}' LIMIT 20000").fetchall()
    assert duckdb.sql(f"FROM '{text}'").fetchall() == expected


def test_each_failure_is_one_clear_line(cli, numbers, tmp_path, minio):
    (tmp_path / "text.parquet").write_text("a,b\n1,2\n" * 10)
    (tmp_path / "cut.parquet").write_bytes(numbers.read_bytes()[:-100])
    minio.put("command/numbers.parquet", numbers.read_bytes())
    denied = [minio.url("command/numbers.parquet"), "--storage", "secret_access_key=hunter2"]
    for arguments, pattern in [
        ([tmp_path / "none.parquet"], "none.parquet: no such file"),
        ([minio.url("command/none.parquet")], "command/none.parquet: .*(no such|not found)"),
        ([*denied, "--storage", "access_key_id=nobody"], "numbers.parquet: .*(denied|403)"),
        ([tmp_path / "text.parquet"], "text.parquet: .*not a Parquet file"),
        ([tmp_path / "cut.parquet"], "cut.parquet: .*cut short"),
        ([numbers, "--columns", "a;b"], r'no column "a;b" \(did you mean "a,b"'),
        ([numbers, "--where", "n = = 1"], "expected"),
        ([numbers, "--max-footer-bytes", "10"], "footer"),
    ]:
        message = cli.error("read", *arguments, env=minio.env)
        assert re.search(f"^marquet: .*{pattern}", message, re.IGNORECASE), message
        assert "hunter2" not in message


def test_a_stalled_read_ends_at_the_timeout(cli, numbers, minio, link):
    minio.put("command/slow.parquet", numbers.read_bytes())
    link.configure(latency=5)
    url = minio.url("command/slow.parquet")
    assert "time limit" in cli.error("read", url, "--timeout", "0.1", env=link.env)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "reed a",
        "read",
        "read a --colums n",
        "read a --limit -1",
        "read a --rows 7:5",
        "read a --format xml",
        "read a --take 1 --limit 1",
        "read a --storage hunter2",
        "write a",
        "write a.csv b.csv",
        "write a b --row-group-bytes lots",
        "inspect",
    ],
)
def test_wrong_usage_exits_with_2(cli, arguments):
    assert "hunter2" not in cli.error(*arguments.split(), status=2)


def test_inspect_and_verify(cli, numbers, tmp_path):
    assert "100000" in re.sub(r"\D", " ", cli("inspect", numbers, "--json").stdout).split()
    assert cli("verify", numbers).stderr == ""
    damaged = bytearray(numbers.read_bytes())
    damaged[1000] ^= 1
    (tmp_path / "bad.parquet").write_bytes(damaged)
    result = cli("verify", tmp_path / "bad.parquet", check=False)
    assert result.returncode == 1
    assert re.search(r'bad.parquet: row group 0, column "n".*checksum', result.stdout)


def test_every_command_has_examples_and_every_flag_is_documented(cli):
    assert re.fullmatch(r"marquet \d+\.\d+\.\d+\n", cli("--version").stdout)
    documented = set(re.findall(r"--[\w-]+", "".join(p.read_text() for p in DOCS.glob("*.md"))))
    for command in ("read", "write", "inspect", "diff", "verify", "completion"):
        text = cli(command, "--help").stdout
        assert f"marquet {command}" in text.partition("Examples:")[2]
        assert set(re.findall(r"--[\w-]+", text)) <= documented


@pytest.mark.parametrize(
    ("words", "expected"),
    [("in", "index inspect"), ("read x --wh", "--where"), ("write --compression s", "snappy")],
)
def test_bash_completes_commands_flags_and_values(cli, words, expected):
    script = cli("completion", "bash").stdout
    script += f"COMP_WORDS=(marquet {words}); COMP_CWORD={len(words.split())}\n"
    script += '_marquet; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == expected


def test_a_closed_pipe_ends_it_quietly(cli, numbers):
    pipe = subprocess.PIPE
    with subprocess.Popen([cli.path, "read", numbers], stdout=pipe, stderr=pipe) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_refused(cli, numbers, no_color, coloured):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([cli.path, "read", numbers, "-n1"], stdout=terminal, env=environment, check=True)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


def test_ctrl_c_during_the_progress_bar_leaves_the_destination_as_it_was(cli, tmp_path):
    out = tmp_path / "out.parquet"
    out.write_text("old")
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [cli.path, "write", "-", out],
        stdin=subprocess.PIPE,
        stderr=terminal,
        bufsize=0,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        for _ in range(2000):
            process.stdin.write((b"x" * 1000 + b"\n") * 1000)
            if select.select([screen], [], [], 0)[0]:
                shown += os.read(screen, 4096)
            if b" rows" in shown:
                break
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT
    os.close(screen)
    os.close(terminal)
    assert b" rows" in shown
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("page", ["cli.md", "text.md"])
def test_the_examples_in_the_docs_print_what_they_show(cli, tmp_path, page):
    environment = {**os.environ, "PATH": f"{cli.path.parent}:{os.environ['PATH']}"}
    sessions = re.findall(r"```console\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(sessions), re.MULTILINE)
    assert steps
    for command, expected in steps:
        result = subprocess.run(
            ["bash", "-c", "exec 2>&1; " + command],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert result.stdout == expected, command
