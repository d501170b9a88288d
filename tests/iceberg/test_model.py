"""Every operation in a random order. `MODEL_SEEDS` asks for more orders."""

import os

import pytest
from iceberg.model import Model, as_bag


def check_every_snapshot(model):
    theirs = model.theirs()
    assert as_bag(theirs.scan().to_arrow().to_pylist()) == as_bag(model.rows), model.log
    for snapshot_id, rows in model.kept():
        ours = as_bag(model.table.at(snapshot_id).read().to_pylist())
        assert rows is None or ours == as_bag(rows), model.log
        found = theirs.scan(snapshot_id=snapshot_id).to_arrow().to_pylist()
        assert as_bag(found) == ours, model.log


@pytest.mark.parametrize("seed", range(int(os.environ.get("MODEL_SEEDS", 2))))
@pytest.mark.parametrize("indexed", [False, True], ids=["plain", "indexed"])
@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_marquet_and_pyiceberg_give_the_rows_of_the_model(lake, mode, indexed, seed):
    # A seed's layout is its remainder by three.
    Model(lake, seed + indexed, mode, indexed).run(check_every_snapshot)
