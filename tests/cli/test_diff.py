"""`marquet diff`."""

import decimal
import random
import subprocess

import duckdb
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def diff(cli, tmp_path):
    """The status, and the lines after the two names."""

    def run(before, after, *flags):
        for name, columns in (("a.parquet", before), ("b.parquet", after)):
            pq.write_table(pa.table(columns), tmp_path / name, row_group_size=len(name) * 1000)
        result = cli("diff", "a.parquet", "b.parquet", *flags, check=False, cwd=tmp_path)
        lines = result.stdout.splitlines()
        assert lines[:2] in ([], ["--- a.parquet", "+++ b.parquet"])
        return result.returncode, lines[2:] or result.stderr.splitlines()

    return run


def test_by_position(diff):
    before, after = {"n": [1, 2, 3], "s": ["a", "", "c"]}, {"s": ["a", None], "n": [1, 5]}
    assert diff(before, after) == (
        1,
        [
            '~ row 1: s="" -> null, n=2 -> 5',
            '- row 2: n=3, s="c"',
            "1 row changed, 1 removed, 0 added, 1 the same",
        ],
    )


def test_by_key_with_nulls_and_repeats(diff):
    before = {"k": [None, 2, 2, 1], "v": ["n", "x", "y", "gone"]}
    after = {"k": [2, 3, None], "v": ["x", "new", "m"]}
    assert diff(before, after, "--key", "k") == (
        1,
        [
            '- k=1: v="gone"',
            '- k=2: v="y"',
            '+ k=3: v="new"',
            '~ k=null: v="n" -> "m"',
            "1 row changed, 2 removed, 1 added, 1 the same",
        ],
    )
    assert diff(before, after, "--key", "k", "--limit", 0)[1] == [
        "1 row changed, 2 removed, 1 added, 1 the same"
    ]
    assert diff(before, after, "--key", "k", "--brief") == (1, [])


def test_columns_are_compared_first_and_values_by_meaning(diff):
    before = {"k": pa.array([1], pa.int32()), "n": [7], "zip": [1], "gone": [1]}
    after = {"k": [1], "n": [7.0], "zip": ["1"], "new": [True]}
    assert diff(before, after, "--key", "k") == (
        1,
        [
            "- column gone: int64",
            "~ column k: int32 -> int64",
            "~ column n: int64 -> float64",
            "~ column zip: int64 -> string (values not compared)",
            "+ column new: boolean",
            "0 rows changed, 0 removed, 0 added, 1 the same",
        ],
    )
    assert diff(before, after, "--columns", "zip", "--schema", "zip string") == (0, [])


@pytest.mark.parametrize(
    "values",
    [
        pa.array([float("nan"), 1.0, None]),
        pa.array([True, False, None]),
        pa.array(["a", "b", None]).dictionary_encode(),
        pa.array([decimal.Decimal("1.50"), decimal.Decimal("1.51"), None]),
        pa.array([1, 2, None], pa.timestamp("ns", "UTC")),
        pa.array([[1, None], [1, 2], [1], [], None]),
        pa.array([{"a": [{"b": 1}]}, {"a": [{"b": None}]}, {"a": [None]}, {"a": None}, None]),
        pa.array([[("a", 1)], [("a", 2)], [("b", 1)], []], pa.map_(pa.string(), pa.int8())),
        pa.array([[1, 2], [1, 3]], pa.list_(pa.int8(), 2)),
    ],
    ids=lambda values: str(values.type),
)
@pytest.mark.parametrize("flags", [[], ["--key", "i"]])
def test_each_value_equals_itself_alone(diff, values, flags):
    count = len(values)
    pairs = [(one, other) for one in range(count) for other in range(count)]
    before, after = (
        {"i": range(count**2), "v": values.take(side)}
        for side in map(list, zip(*pairs, strict=True))
    )
    assert diff(before, before, *flags) == (0, [])
    assert (
        diff(before, after, *flags)[1][-1]
        == f"{count**2 - count} rows changed, 0 removed, 0 added, {count} the same"
    )


def test_the_counts_are_duckdbs_when_the_sort_spills(diff):
    draw = random.Random(3)
    before, after = (
        pa.table(
            {"k": keys, "j": [str(k % 7) for k in keys], "v": [draw.random() < 0.9 for _ in keys]}
        )
        for keys in (draw.sample(range(150_000), 120_000) for _ in range(2))
    )
    counts = duckdb.sql(
        "select count_if(a.v != b.v), count_if(b.v is null), count_if(a.v is null), "
        "count_if(a.v = b.v) from before a full join after b using (j, k)"
    ).fetchone()
    status, lines = diff(before, after, "--key", "j,k", "--memory-bytes", "1MiB")
    assert (status, len(lines)) == (1, sum(counts[:3]) + 1)
    assert lines[-1] == "{} rows changed, {} removed, {} added, {} the same".format(*counts)


def test_text_equals_the_folder_that_was_made_of_it(cli, tmp_path):
    text = "id,day,price\n1,2024-05-02,1.5\n2,2024-05-01,\n"
    cli("write", "-", tmp_path, "--partition-by", "day", input=text)
    assert cli("diff", "-", tmp_path, "--key", "id", input=text).stdout == ""
    assert cli("diff", "-", tmp_path, input=text, check=False).returncode == 1
    assert cli("diff", "-", tmp_path, "--where", "id = 2", input=text).stdout == ""


def test_trouble_is_status_2(cli, diff, tmp_path):
    assert diff({"k": [1]}, {"j": [1]}, "--key", "k")[0] == 2
    status, (message,) = diff({"k": [1]}, {"k": ["1"]}, "--key", "k")
    assert status == 2 and "--schema 'k string'" in message
    assert "missing" in cli.error("diff", tmp_path / "a.parquet", tmp_path / "missing", status=2)
    cli.error("diff", tmp_path / "a.parquet", status=2)


def test_a_closed_pipe_still_means_that_they_differ(cli, tmp_path):
    for name, first in (("a", 0), ("b", 1)):
        marquet.write({"n": range(first, 100_000)}, tmp_path / f"{name}.parquet")
    command = f"set -o pipefail; {cli.path} diff a.parquet b.parquet | head -1"
    result = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (1, "--- a.parquet\n", "")


def test_values_cannot_drive_the_terminal(diff):
    assert "\x1b" not in "".join(diff({"\x1b": ["\x1b"], "\x1b1": [1]}, {"\x1b": ["\x9b\n"]})[1])


def test_each_side_is_fetched_once_and_only_in_the_columns_compared(cli, link, stored_events):
    url, size = stored_events
    cli("diff", url, url, "--key", "id", *link.flags, env=link.env)
    assert link.traffic().bytes < 2.2 * size
    cli("diff", url, url, "--key", "id", "--columns", "kind", *link.flags, env=link.env)
    assert link.traffic().bytes < size / 4


def test_nested_fields_may_differ_in_order_and_nullability(cli, tmp_path):
    strict = pa.struct([pa.field("b", pa.int64(), False), pa.field("a", pa.int64())])
    pq.write_table(pa.table({"s": [{"a": 1, "b": 2}]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"s": pa.array([{"a": 1, "b": 2}], strict)}), tmp_path / "b.parquet")
    assert cli("diff", tmp_path / "a.parquet", tmp_path / "b.parquet").stdout == ""
