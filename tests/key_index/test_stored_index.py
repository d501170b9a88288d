"""Indexes of format version 1, as they were stored, still answer lookups."""

from pathlib import Path

import marquet
import pytest

STORED = Path(__file__).parents[1] / "stored/key_index"


@pytest.fixture(scope="module")
def home(minio):
    for path in filter(Path.is_file, STORED.rglob("*")):
        minio.put(f"stored/key_index/{path.relative_to(STORED)}", path)
    return minio.url("stored/key_index")


def check_every_row(dataset):
    for n in range(200):
        key = f"k{n * 37 % 211}"
        for column, value in ("id", n), ("key", key):
            scan = dataset.read(where=f"{column} = ?", params=[value])
            assert scan.to_pylist() == [{"id": n, "key": key}]
            assert scan.stats["files_unindexed"] == 0


def test_of_a_folder(minio, home, warnings):
    check_every_row(marquet.open(f"{home}/logs/", storage=minio.storage))
    assert marquet.index_status(f"{home}/logs/", storage=minio.storage).files == 2
    assert not warnings()


def test_of_a_table(minio, home, warnings):
    table = marquet.iceberg.Catalog(f"{home}/lake", storage=minio.storage).load_table("db.t")
    check_every_row(table)
    assert table.index_status().files == 2
    assert not warnings()
