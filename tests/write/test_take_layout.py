"""Files that are laid out for `take`, and pages that are sized by column."""

import duckdb
import marquet
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 20_000
WIDTH = 768


def embeddings(rows):
    random = np.random.default_rng(0)
    numbers = pa.array(random.standard_normal(rows * WIDTH, np.float32))
    return pa.table(
        {
            "id": np.arange(rows),
            "label": pa.array(["cat", "dog", "bird"]).take(random.integers(0, 3, rows)),
            "vector": pa.FixedSizeListArray.from_arrays(numbers, WIDTH),
        }
    )


def chunks_of(path):
    group = pq.read_metadata(path).row_group(0)
    chunks = map(group.column, range(group.num_columns))
    return {chunk.path_in_schema.split(".")[0]: chunk for chunk in chunks}


def bytes_of_one_row(path, column):
    scan = marquet.open(path, tail_bytes=8).take([1000], columns=[column])
    scan.to_pylist()
    return scan.stats["bytes_fetched"]


def test_a_row_costs_about_its_own_bytes_in_a_file_no_larger_than_its_values(minio, link):
    table = embeddings(ROWS)
    url = minio.url("take-layout/embeddings.parquet")
    written = marquet.write(table, url, layout="take", storage=minio.storage)
    assert written.file_bytes <= table["vector"].nbytes

    rows = np.random.default_rng(1).choice(ROWS, 256, replace=False).tolist()
    link.configure(latency=0.02)
    file = marquet.open(url, storage=link.storage)
    assert link.traffic().bytes <= 400_000
    scan = file.take(rows, columns=["id", "vector"])
    assert pa.table(scan) == table.select(["id", "vector"]).take(rows)
    assert scan.stats["rounds"] == 1
    assert link.traffic().bytes <= 1.15 * len(rows) * WIDTH * 4


@pytest.fixture(scope="module")
def mixed():
    random = np.random.default_rng(2)
    words = [f"word {number}" for number in random.integers(0, 20_000, 3000)]
    return (
        embeddings(3000)
        .append_column("image", pa.array([random.bytes(n % 7 * 900) for n in range(3000)]))
        .append_column("name", pa.array([f"{word} of a long name" for word in words]))
        .append_column("late", pa.array([None] * 2990 + words[:10]))
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"keys": "id", "compression_level": 3}, {"row_group_bytes": "1MiB", "sort_by": "id"}],
)
def test_peers_read_it(mixed, tmp_path, cli, options):
    path = tmp_path / "mixed.parquet"
    marquet.write(mixed, path, layout="take", **options)
    cli("verify", path)
    assert pq.read_table(path) == mixed
    assert pl.read_parquet(path).equals(pl.from_arrow(mixed))
    assert pa.table(duckdb.read_parquet(str(path))).cast(mixed.schema) == mixed


def test_a_codec_and_a_dictionary_are_used_only_where_they_pay(mixed, tmp_path):
    path = tmp_path / "mixed.parquet"
    marquet.write(mixed, path, layout="take")
    chunks = chunks_of(path)
    assert chunks["image"].compression == "UNCOMPRESSED"
    assert chunks["name"].compression == chunks["late"].compression == "ZSTD"
    assert chunks["label"].has_dictionary_page
    assert not chunks["vector"].has_dictionary_page
    assert not chunks["name"].has_dictionary_page

    marquet.write(mixed, path, layout="take", compression={"image": "zstd"})
    assert chunks_of(path)["image"].compression == "ZSTD"


def test_page_bytes_may_be_given_by_column(mixed, tmp_path, cli):
    ours, commands = tmp_path / "ours.parquet", tmp_path / "commands.parquet"
    marquet.write(mixed, ours, page_bytes={"image": "16KiB"})
    cli("write", ours, commands, "--layout", "take", "--page-bytes", "vector=256KiB")
    assert bytes_of_one_row(ours, "image") < 40_000 < bytes_of_one_row(ours, "vector")
    assert bytes_of_one_row(commands, "image") < 60_000
    assert 200_000 < bytes_of_one_row(commands, "vector") < 300_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "rows"}, '"rows" is not a layout'),
        ({"page_bytes": {"vectr": 100}}, 'did you mean "vector"'),
        ({"page_bytes": {"id": 0}}, '"page_bytes.id": "0" is not a size'),
    ],
)
def test_wrong_options_are_named(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        marquet.write(embeddings(1), tmp_path / "out.parquet", **options)
