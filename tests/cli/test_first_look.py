"""`read --tail`, `--sample` and `--count-by`: the right rows, for few bytes."""

import collections
import json

import deltalake
import duckdb
import marquet
import pandas as pd
import pyarrow as pa
import pytest

ROWS = [{"id": n, "odd": n % 2 == 1} for n in range(30_000)]


@pytest.fixture(scope="module", params=["file", "folder", "indexed", "iceberg", "delta", "text"])
def source(request, cli, tmp_path_factory):
    """Something that holds just `ROWS`, in order."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param in ("file", "text"):
        marquet.write(ROWS, folder / "a.parquet", row_group_rows=7000)
        cli("read", folder / "a.parquet", "-o", folder / "a.csv")
        return folder / ("a.parquet" if request.param == "file" else "a.csv")
    if request.param == "delta":
        deltalake.write_deltalake(folder, pa.Table.from_pylist(ROWS))
        return folder
    if request.param == "iceberg":
        table = marquet.iceberg.Catalog(str(folder)).create_table(
            "db.t", "id int64, odd boolean", properties={"write.delete.mode": "merge-on-read"}
        )
        doomed = [{"id": -1, "odd": True}] * 50
        table.append(ROWS[:29_990] + doomed)
        table.append(ROWS[29_990:] + doomed)
        table.delete("id < 0")
        return folder / "db/t"
    for n, (begin, end) in enumerate([(0, 20_000), (20_000, 29_998), (0, 0), (29_998, 30_000)]):
        marquet.write(ROWS[begin:end], folder / f"d/{n}.parquet", schema="id int64, odd boolean")
    if request.param == "indexed":
        marquet.index(folder / "d", keys=["id"])
    return folder / "d"


FILTERS = {
    "": ROWS,
    "odd": ROWS[1::2],
    "id in (3, 4, 25000)": [ROWS[3], ROWS[4], ROWS[25_000]],
    "id > 40000": [],
}


@pytest.mark.parametrize("where", FILTERS)
def test_tail_gives_the_last_rows_that_match(rows_of, source, where):
    for count in (0, 2, 15, 40_000):
        expected = FILTERS[where][-count:] if count else []
        assert rows_of(source, "--tail", count, "--where", where) == expected


@pytest.mark.parametrize("where", FILTERS)
def test_a_sample_is_distinct_matches_in_order(rows_of, source, where):
    matches = FILTERS[where]
    ids = [row["id"] for row in rows_of(source, "--sample", 400, "--where", where, "--seed", 1)]
    assert ids == sorted(set(ids)) and len(ids) == min(400, len(matches))
    assert set(ids) <= {row["id"] for row in matches}
    if len(matches) > 400:
        quarters = collections.Counter(n // 7500 for n in ids)
        assert all(65 < quarters[quarter] < 135 for quarter in range(4))
    assert rows_of(source, "--sample", 40_000, "--where", where) == matches


def test_a_seed_repeats_a_sample_which_can_be_ordered(rows_of, source):
    first = rows_of(source, "--sample", 20, "--seed", 5)
    assert rows_of(source, "--sample", 20, "--seed", 5, "--order-by", "id desc") == first[::-1]
    assert rows_of(source, "--sample", 20) != rows_of(source, "--sample", 20)


def test_count_by_counts_live_rows(rows_of, source):
    counts = rows_of(source, "--count-by", "odd", "--where", "id != 0")
    assert counts == [{"odd": True, "count": 15_000}, {"odd": False, "count": 14_999}]


@pytest.mark.parametrize("columns", ["kind", "n", "kind,n", "x", "count", "s.a"])
def test_count_by_agrees_with_duckdb_when_it_spills(cli, events, tmp_path, columns):
    path, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    duckdb.from_arrow(events).select(
        "kind, id * 7919 % 90001 as n, id % 3 as count, {'a': id % 5} as s, "
        "[0.5::double, 'nan'::double, null, -1][id % 7 % 4 + 1] as x"
    ).write_parquet(str(path), row_group_size=30_000)
    cli("read", path, "--count-by", columns, "--memory-bytes", "1MiB", "-o", out)
    theirs = (
        f"select {columns}, count(*) from '{path}' group by all order by count(*) desc, {columns}"
    )
    assert str(duckdb.sql(f"from '{out}'").fetchall()) == str(duckdb.sql(theirs).fetchall())
    assert (
        len(cli("read", path, "--count-by", columns, "-n", 2, "-f", "jsonl").stdout.splitlines())
        == 2
    )


@pytest.fixture
def beyond_footers(cli, link, stored_events):
    """The requests of a read of `stored_events`, without those of opening it."""

    def fetched(*flags):
        cli("read", stored_events[0], "--count", *link.flags, env=link.env)
        opening = {(request.target, request.range) for request in link.traffic().log}
        stats = cli(
            "read", stored_events[0], *flags, "--stats=json", *link.flags, env=link.env
        ).stderr
        traffic = link.traffic()
        counted = json.loads(stats)["requests"]
        assert traffic.requests - 1 <= counted <= traffic.requests  # The index's root is missing.
        return [
            request for request in traffic.log if (request.target, request.range) not in opening
        ]

    return fetched


@pytest.mark.parametrize("flags", [[], ["--where", "kind = 'b'"]])
def test_tail_fetches_the_last_pages_of_the_last_file(beyond_footers, stored_events, flags):
    requests = beyond_footers("--tail", 10, *flags)
    assert all(request.target.endswith("/3.parquet") for request in requests)
    assert len(requests) <= 5
    assert sum(request.bytes for request in requests) < stored_events[1] / 40


@pytest.mark.parametrize("flags", [[], ["--where", "kind = 'b'"]])
def test_a_sample_fetches_the_pages_of_its_rows(beyond_footers, stored_events, flags):
    requests = beyond_footers("--sample", 3, "--seed", 1, *flags)
    assert sum(request.bytes for request in requests) < stored_events[1] / 15


def test_count_by_fetches_one_column(beyond_footers, stored_events):
    requests = beyond_footers("--count-by", "kind")
    assert len(requests) <= 4
    assert sum(request.bytes for request in requests) < stored_events[1] / 40


def test_count_by_a_partition_fetches_no_page(cli, tmp_path, events):
    marquet.write(events, tmp_path, partition_by="kind")
    result = cli("read", tmp_path, "--count-by", "kind", "-f", "csv", "--stats=json")
    expected = collections.Counter(events["kind"].to_pylist()).most_common()
    assert result.stdout.split() == ["kind,count", *(f"{kind or ''},{n}" for kind, n in expected)]
    assert json.loads(result.stderr)["pages_read"] == 0


def test_a_saved_tail_keeps_the_labels_of_pandas(cli, tmp_path):
    frame = pd.DataFrame({"n": range(10)}, index=pd.RangeIndex(100, 110, name="label"))
    frame.to_parquet(tmp_path / "in.parquet")
    cli("read", tmp_path / "in.parquet", "--tail", 3, "-o", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").equals(frame.tail(3))


def test_a_table_in_a_catalog_takes_the_same_flags(cli, tmp_path):
    marquet.iceberg.Catalog(str(tmp_path)).create_table("db.t", "id int64, odd boolean").append(
        ROWS
    )
    read = ("table", "read", "db.t", "--catalog", tmp_path, "-f", "csv", "--no-header")
    assert cli(*read, "--tail", 1).stdout == "29999,true\n"
    assert cli(*read, "--sample", 9, "--count").stdout == "9\n"
    assert cli(*read, "--count-by", "odd").stdout == "false,15000\ntrue,15000\n"


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--tail 1 --sample 1", 2, "not both"),
        ("--tail 1 --order-by id", 2, "reverse the order"),
        ("--sample 1 --limit 1", 2, "cannot go with --limit"),
        ("--tail -1", 2, "--tail"),
        ("--seed 1", 2, "needs --sample"),
        ("--count-by id --columns id", 2, "cannot go with"),
        ("--tail 1 --take 0", 1, "does not go with take"),
        ("--count-by tags", 1, 'cannot count by "tags"'),
        ("--count-by tagz", 1, 'did you mean "tags"'),
    ],
)
def test_flags_that_make_no_sense_are_refused(cli, tmp_path, flags, status, message):
    marquet.write({"id": [1], "tags": [["a"]]}, tmp_path / "a.parquet")
    assert message in cli.error("read", tmp_path / "a.parquet", *flags.split(), status=status)
