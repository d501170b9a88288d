"""Which schema each way of naming a snapshot is read with."""

import pickle
import shutil
from pathlib import Path

import marquet
import pytest


@pytest.fixture
def table(lake):
    """Its secret has been dropped, and a new column has taken the name."""
    table = lake.ours.create_table("db.t", "id int64, secret string")
    snapshot = table.append([(1, "x")]).id
    lake.theirs.load_table("db.t").manage_snapshots().create_tag(snapshot, "then").create_branch(
        snapshot, "dev"
    ).commit()
    table.refresh()
    table.alter(drop=["secret"])
    table.alter(add={"secret": "string"})
    return table


@pytest.mark.parametrize(("name", "secret"), [("main", None), ("dev", None), ("then", "x")])
def test_a_branch_has_the_tables_schema_and_a_tag_its_snapshots(table, name, secret):
    current = Path(table.metadata_location.removeprefix("file://"))
    shutil.copy(current, current.with_name("v1.metadata.json"))
    current.with_name("version-hint.text").write_text("1")
    views = [table.at(name), marquet.open(current.parent.parent, table_version=name)]
    for view in *views, *pickle.loads(pickle.dumps(views)):
        assert view.read().to_pylist() == [{"id": 1, "secret": secret}]


def test_a_pickle_does_not_bring_a_dropped_column_back(table):
    scans = [table.take([0]), table.read(rows=range(1)), table.shuffled()]
    pickled = pickle.dumps(scans)
    table.append([(2, "y")])
    for scan in pickle.loads(pickled):
        assert scan.to_pylist() == [{"id": 1, "secret": None}]


def test_nor_does_that_of_a_tables_root(tmp_path):
    table = marquet.iceberg.Catalog(tmp_path).create_table("db.t", "id int64, secret string")
    snapshot = table.append([(1, "x")])
    table.alter(drop=["secret"])
    root = marquet.open(table.location)
    pickled = pickle.dumps(root)
    table.append([(2,)])
    assert root.table_version == snapshot.id
    assert pickle.loads(pickled).read().to_pylist() == [{"id": 1}]
