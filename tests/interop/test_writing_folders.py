"""Hive-style folders that marquet writes, as other programs and marquet read them."""

import datetime
import logging
import os
import random
import resource
from pathlib import Path

import duckdb
import marquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

AWKWARD = [
    None,
    "",
    "Zürich",
    "東京",
    "a/b",
    "a b+c",
    "x=y",
    "50%2F",
    "NULL",
    "..",
    "a\\b?#*\n",
    "_",
]


def files_in(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def ids_in(folder, **options):
    return sorted(marquet.read(folder, **options).to_pydict()["id"])


def numbered(count, partitions=3, first=0):
    return pa.table(
        {"id": range(first, first + count), "k": [n % partitions for n in range(count)]}
    )


READERS = {
    "marquet": lambda folder: marquet.read(folder).to_arrow(),
    "pyarrow": lambda folder: ds.dataset(folder, partitioning="hive").to_table(),
    "duckdb": lambda folder: pa.table(duckdb.sql(f"from '{folder}/**/*.parquet'")),
    "polars": lambda folder: pl.scan_parquet(folder).collect().to_arrow(),
}


@pytest.mark.parametrize("reader", READERS)
def test_every_reader_gets_the_values_that_were_written(tmp_path, reader):
    days = [datetime.date(2024, 5, 1), None]
    rows = [
        {"id": n, "name": AWKWARD[n % 12], "day": days[n // 12 % 2], "n": n // 24 - 1}
        for n in range(96)
    ]
    marquet.write(rows, tmp_path / "out", partition_by=["name", "day", "n"])
    found = READERS[reader](tmp_path / "out").sort_by("id").to_pylist()
    if reader == "pyarrow":  # It infers no dates.
        rows = [{**row, "day": row["day"] and str(row["day"])} for row in rows]
    assert found == rows


def test_awkward_values_reach_a_bucket(minio):
    url = minio.url("awkward-partitions")
    rows = [{"id": n, "k": value} for n, value in enumerate(AWKWARD)]
    marquet.write(rows, url, partition_by="k", storage=minio.storage)
    assert marquet.read(url, storage=minio.storage).to_arrow().sort_by("id").to_pylist() == rows
    with pytest.raises(marquet.AlreadyExistsError):
        marquet.write(rows, url, partition_by="k", storage=minio.storage)
    marquet.write(rows[3:5], url, partition_by="k", existing="replace", storage=minio.storage)
    assert ids_in(url, storage=minio.storage) == [3, 4]


def test_empty_text_gets_one_note_about_spark(tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "marquet"):
        marquet.write({"id": [1, 2], "k": ["", ""], "j": [1, 2]}, tmp_path, partition_by=["k", "j"])
    assert ["Spark" in record.message for record in caplog.records] == [True]


@pytest.mark.parametrize("name", ["_k", ".k"])
def test_a_columns_name_does_not_hide_its_folders(tmp_path, name):
    marquet.write({"id": [1], name: ["a"]}, tmp_path, partition_by=name)
    for reader in ("marquet", "pyarrow"):
        assert READERS[reader](tmp_path).to_pylist() == [{"id": 1, name: "a"}]


def test_files_roll_at_their_size_and_keep_the_order(tmp_path):
    draw = random.Random(1)
    table = pa.table({"id": range(40_000), "noise": [draw.randbytes(50) for _ in range(40_000)]})
    files = marquet.write(table, tmp_path, file_bytes="200kB")
    assert [file.location for file in files] == list(map(str, files_in(tmp_path)))
    assert [file.file_bytes for file in files] == [
        path.stat().st_size for path in files_in(tmp_path)
    ]
    assert all(170_000 < file.file_bytes < 230_000 for file in files[:-1])
    assert sum(file.num_rows for file in files) == 40_000
    assert pq.read_table(tmp_path) == table


def test_many_partitions_take_few_descriptors_and_one_file_each(cli, tmp_path):
    marquet.write(numbered(300_000, 300), tmp_path / "in.parquet")
    flags = ["--partition-by", "k", "--memory-bytes", "2MiB"]

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    cli("write", tmp_path / "in.parquet", tmp_path / "out", *flags, preexec_fn=few_descriptors)
    assert len(files_in(tmp_path / "out")) == 300
    for k in (0, 7, 299):
        assert pq.read_table(tmp_path / f"out/k={k}")["id"].to_pylist() == list(
            range(k, 300_000, 300)
        )


def test_options_apply_to_each_file_and_may_name_a_partition_column(tmp_path):
    options = {"sort_by": ["k", "id desc"], "keys": ["k", "id"], "compression": {"id": "gzip"}}
    for file in marquet.write(numbered(60, 6), tmp_path, partition_by="k", **options):
        stored = pq.ParquetFile(file.location)
        ids = stored.read()["id"].to_pylist()
        assert ids == sorted(ids, reverse=True) and stored.schema_arrow.names == ["id"]
        assert stored.metadata.row_group(0).sorting_columns[0].descending
        assert stored.metadata.row_group(0).column(0).compression == "GZIP"


def test_pandas_gets_its_index_and_categories_back(tmp_path):
    sizes = pd.CategoricalDtype(["small", "unused", "large"], ordered=True)
    frame = pd.DataFrame({"size": pd.Series(["large", "small"] * 6, dtype=sizes), "k": range(12)})
    frame.index.name = "id"
    marquet.write(frame, tmp_path, partition_by="k")
    found = pd.read_parquet(tmp_path).sort_index()
    assert found["size"].equals(frame["size"]) and list(found["k"]) == list(found.index)
    assert pd.read_parquet(tmp_path / "k=11")["size"].dtype == sizes


@pytest.mark.parametrize("options", [{"partition_by": "k"}, {"file_bytes": "1MB"}])
def test_no_rows_leave_the_columns(tmp_path, options):
    marquet.write(numbered(3).slice(0, 0), tmp_path, **options)
    found = marquet.read(tmp_path).to_arrow()
    assert (found.num_rows, found.column_names) == (0, ["id", "k"])
    assert marquet.write(numbered(3).slice(0, 0), tmp_path, existing="add", **options) == []


def test_a_folder_with_files_is_refused_whatever_overwrite_says(tmp_path):
    (tmp_path / "_SUCCESS").write_text("hidden")
    marquet.write(numbered(6), tmp_path, partition_by="k")
    before = files_in(tmp_path)
    with pytest.raises(marquet.AlreadyExistsError, match=r"holds 3 files.*add or replace"):
        marquet.write(numbered(6), tmp_path, partition_by="k", overwrite=True)
    assert files_in(tmp_path) == before


def test_add_keeps_the_old_files_and_replace_removes_all(tmp_path):
    (tmp_path / "_SUCCESS").write_text("hidden")
    marquet.write(numbered(6), tmp_path, partition_by="k")
    marquet.write(numbered(3, first=6), tmp_path, partition_by="k", existing="add")
    assert marquet.read(tmp_path, where="k = 0").to_pydict()["id"] == [0, 3, 6]
    marquet.write(numbered(1, first=9), tmp_path, partition_by="k", existing="replace")
    assert ids_in(tmp_path) == [9]
    assert sorted(os.listdir(tmp_path)) == ["_SUCCESS", "k=0"]


def test_what_would_spoil_the_folder_is_refused(tmp_path):
    marquet.write(numbered(6), tmp_path, partition_by="k")
    with pytest.raises(marquet.Error, match='partitioned by "k", and the new ones by "id"'):
        marquet.write(numbered(6), tmp_path, partition_by="id", existing="add")
    with pytest.raises(marquet.Error, match='"k" is int64 in its files, and string in the new'):
        marquet.write({"id": [1], "k": ["a"]}, tmp_path, partition_by="k", existing="add")
    with pytest.raises(marquet.Error, match="overwrite=False"):
        marquet.write(numbered(6), tmp_path, existing="replace", overwrite=False)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(marquet.Error, match=r"notes\.txt"):
        marquet.write(numbered(6), tmp_path, existing="replace")
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log/00000000000000000000.json").write_text("{}")
    for existing in ("add", "replace"):
        with pytest.raises(marquet.Error, match="Delta Lake table"):
            marquet.write(numbered(6), tmp_path, partition_by="k", existing=existing)
    assert len(files_in(tmp_path)) == 5


@pytest.mark.parametrize("existing", ["add", "replace"])
def test_a_failure_leaves_the_old_files_alone(tmp_path, existing):
    marquet.write(numbered(2), tmp_path, partition_by="k")
    before = sorted(tmp_path.rglob("*"))

    def rows():
        draw = random.Random(2)
        yield from ({"id": draw.getrandbits(60), "k": n % 3} for n in range(200_000))
        assert len(files_in(tmp_path)) > 2
        raise KeyboardInterrupt

    options = {"partition_by": "k", "file_bytes": "50kB", "schema": "id int64, k int64"}
    with pytest.raises(KeyboardInterrupt):
        marquet.write(rows(), tmp_path, existing=existing, **options)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"k": [1]}, {"partition_by": "kk"}, 'did you mean "k"'),
        ({"k": [1]}, {"partition_by": ["k", "k"]}, "twice"),
        ({"k": [1]}, {"partition_by": ["k", "id"]}, "every column"),
        ({"k": [[1]]}, {"partition_by": "k"}, "cannot name a folder"),
        ({"k": [{"a": 1}]}, {"partition_by": "k.a"}, "top-level"),
        ({"k": ["x" * 254]}, {"partition_by": "k"}, "256 bytes, and the limit is 255"),
        ({"k": ["__HIVE_DEFAULT_PARTITION__"]}, {"partition_by": "k"}, "stands for null"),
        ({"k": [1]}, {"existing": "append"}, "not refuse, add or replace"),
        ({"k": [1]}, {"file_bytes": 0}, "file_bytes"),
        ({"k": [1]}, {"partition_by": "k", "keys": "di"}, 'no column "di"'),
    ],
)
def test_wrong_input_is_named_and_writes_nothing(tmp_path, columns, options, message):
    with pytest.raises(marquet.Error, match=message):
        marquet.write({"id": [1], **columns}, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_file_is_not_taken_for_a_folder(cli, tmp_path):
    marquet.write(numbered(3), tmp_path / "a.parquet")
    with pytest.raises(marquet.AlreadyExistsError, match="it is a file"):
        marquet.write(numbered(3), tmp_path / "a.parquet", existing="replace")
    with (tmp_path / "b").open("wb") as file, pytest.raises(marquet.Error, match="path or URL"):
        marquet.write(numbered(3), file, partition_by="k")
    cli.error("write", tmp_path / "a.parquet", "-", "--file-bytes", "1MB", status=2)


def test_a_folder_can_replace_itself_but_not_double_its_rows(cli, tmp_path):
    out = tmp_path / "out"
    marquet.write(numbered(6), out, partition_by="k")
    for source, existing in ((out, "add"), (tmp_path, "add")):
        assert "doubled" in cli.error("write", source, out, "--existing", existing)
    marquet.write(numbered(1), tmp_path / "other.parquet")
    assert "doubled" in cli.error("write", tmp_path, out, "--existing", "replace")
    cli("write", out, out, "--existing", "replace")
    (only,) = files_in(out)
    assert pq.read_table(only).sort_by("id") == numbered(6)


def test_text_whose_types_change_late_is_written_once(tmp_path):
    lines = [f"{n % 2},{n},{'x' * 60}\n" for n in range(400_000)]
    (tmp_path / "in.csv").write_text("".join(["k,id,text\n", *lines, "0,0.5,x\n"]))
    files = marquet.convert(
        tmp_path / "in.csv", tmp_path / "out", partition_by="k", file_bytes="200kB"
    )
    assert [file.location for file in files] == list(map(str, files_in(tmp_path / "out")))
    assert ids_in(tmp_path / "out") == [0, 0.5, *range(1, 400_000)]


def test_replace_removes_nothing_through_a_link(tmp_path):
    marquet.write({"id": [1]}, tmp_path / "other/kept.parquet")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to("../other")
    with pytest.raises(marquet.AlreadyExistsError, match="a link leads out"):
        marquet.write({"id": [2]}, tmp_path / "out", existing="replace")
    assert marquet.read(tmp_path / "other").to_pylist() == [{"id": 1}]
