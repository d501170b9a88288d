"""What a commit does to keep its table small, and what the table remembers of it."""

import json

import marquet
import pytest
from iceberg.rest_mock import serving
from iceberg.test_reading import local, numbers
from marquet.iceberg import Catalog


def their_numbers(lake):
    return sorted(lake.theirs.load_table("db.t").scan().to_arrow()["n"].to_pylist())


def expire_by_pyiceberg(lake):
    theirs = lake.theirs.load_table("db.t")
    old = [s.snapshot_id for s in theirs.snapshots() if s != theirs.current_snapshot()]
    theirs.maintenance.expire_snapshots().by_ids(old).commit()


def roll_back(lake, snapshot):
    lake.theirs.load_table("db.t").manage_snapshots().set_current_snapshot(snapshot.id).commit()


@pytest.mark.parametrize("enabled", [True, False])
def test_commits_merge_manifests_and_entries_keep_their_sequence_numbers(lake, enabled):
    properties = {
        "commit.manifest.min-count-to-merge": 4,
        "commit.manifest-merge.enabled": enabled,
        "write.delete.mode": "merge-on-read",
    }
    table = lake.ours.create_table("db.t", "n int64", properties=properties)
    for n in range(0, 14, 2):
        table.append([(n,), (n + 1,)])
        table.delete("n = ?", [n])
        assert not enabled or len(table.manifests()) <= 6
    assert enabled or len(table.manifests()) == 14
    assert numbers(table) == their_numbers(lake) == list(range(1, 14, 2))
    entries = lake.theirs.load_table("db.t").inspect.entries()
    assert sorted(entries["sequence_number"].to_pylist()) == list(range(1, 15))


def test_merged_manifests_roll_at_the_target_size(lake):
    properties = {
        "commit.manifest.min-count-to-merge": 30,
        "commit.manifest.target-size-bytes": 6000,
    }
    properties["write.avro.compression-codec"] = "uncompressed"
    table = lake.ours.create_table("db.t", "n int64", properties=properties)
    for n in range(30):
        table.append([(n,)])
    sizes = [manifest.length for manifest in table.manifests()]
    assert 2 < len(sizes) < 10 and max(sizes) < 6600 and numbers(table) == list(range(30))


@pytest.mark.parametrize("kind", ["sqlite", "folder"])
@pytest.mark.parametrize(("gc", "files"), [(True, 3), (False, 7)])
def test_metadata_files_that_drop_out_of_the_log_are_removed_if_asked(lake, kind, gc, files):
    properties = {
        "write.metadata.delete-after-commit.enabled": True,
        "write.metadata.previous-versions-max": 2,
        "gc.enabled": gc,
    }
    catalog = lake.ours if kind == "sqlite" else Catalog(lake.warehouse)
    table = catalog.create_table("db.t", "n int64", properties=properties)
    for n in range(6):
        table.append([(n,)])
    assert len(lake.stored("*.metadata.json")) == files


@pytest.mark.parametrize("expirer", ["marquet", "pyiceberg"])
def test_keys_and_staged_manifests_outlive_their_snapshots_and_files(lake, expirer):
    table = lake.ours.create_table("db.t", "n int64")
    first = table.append([(1,)], idempotency_key="job")
    staged = table.stage([(2,)])
    table.commit(staged)
    table.rewrite_files()
    table.maintain(keep_history=0) if expirer == "marquet" else expire_by_pyiceberg(lake)
    assert table.append([(1,)], idempotency_key="job").id == first.id
    table.commit(staged)
    with pytest.raises(marquet.AlreadyExistsError):
        table.commit(staged + table.stage([(3,)]))
    assert their_numbers(lake) == [1, 2]


def test_any_number_of_keys_is_remembered_in_metadata_of_a_fixed_size(tmp_path):
    table = Catalog(str(tmp_path)).create_table("db.t", "n int64")
    for n in range(150):
        table.append([(n,)], idempotency_key=f"job {n}")
        if n % 25 == 24:
            table.maintain(keep_history=0, orphan_age=0 if n == 99 else None)
    table = Catalog(str(tmp_path)).load_table("db.t")
    for n in range(150):
        table.append([(n,)], idempotency_key=f"job {n}")
    assert table.num_rows == 150 and len(json.dumps(table.properties)) < 4500
    [file] = tmp_path.rglob("marquet-commits-*")

    file.unlink()
    table = Catalog(str(tmp_path)).load_table("db.t")
    table.append([(149,)], idempotency_key="job 149")
    table.append([(150,)], idempotency_key="job 150")
    assert table.num_rows == 151


def test_a_key_is_forgotten_after_its_time(lake):
    properties = {"marquet.idempotency.keep-ms": 0, "history.expire.max-snapshot-age-ms": 0}
    table = lake.ours.create_table("db.t", "n int64", properties=properties)
    table.append([(1,)], idempotency_key="a")
    table.append([(2,)])
    table.maintain()
    table.append([(1,)], idempotency_key="a")
    assert their_numbers(lake) == [1, 1, 2]


def test_expiry_remembers_a_key_that_only_a_snapshot_has(lake):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(1,)], summary={"marquet.idempotency-key": "old"})
    table.append([(2,)])
    table.expire_snapshots(older_than=0)
    table.append([(1,)], idempotency_key="old")
    assert their_numbers(lake) == [1, 2]


@pytest.mark.parametrize("expires", [False, True])
def test_a_job_that_was_rolled_back_can_run_again(lake, expires):
    table = lake.ours.create_table("db.t", "n int64")
    first = table.append([(1,)])
    table.append([(2,)], idempotency_key="undone")
    roll_back(lake, first)
    table.append([(3,)])
    if expires:
        table.expire_snapshots(older_than=0)
    table.append([(2,)], idempotency_key="undone")
    assert their_numbers(lake) == [1, 2, 3]


def test_a_catalog_that_serves_one_snapshot_is_followed_and_keeps_keys(lake):
    """As Nessie does, whose reset of a branch also takes the sequence number back."""
    served = []

    def one_snapshot():
        metadata = json.loads(lake.theirs.load_table("db.t").metadata.model_dump_json())
        served.append({"metadata": metadata | {"snapshots": metadata["snapshots"][-1:]}})
        return served[-1]

    with serving(lake.theirs) as rest:
        rest.table_extras = one_snapshot
        table = Catalog(rest.url).create_table("db.t", "n int64")
        for n, key in enumerate("aba"):
            table.append([(n,)], idempotency_key=key)
        assert their_numbers(lake) == [0, 1]
        rest.table_extras = lambda: next(r for r in served if r["metadata"]["snapshots"])
        table.refresh()
        assert numbers(table) == [0]


def test_a_commit_of_staged_rows_reads_no_manifest_from_before_they_were_staged(lake):
    table = lake.ours.create_table("db.t", "n int64")
    table.append([(1,)])
    [earlier] = table.manifests()
    staged = table.stage([(2,)])
    hidden = local(earlier.path).rename(lake.folder / "hidden")
    table.commit(staged)
    hidden.rename(local(earlier.path))
    assert their_numbers(lake) == [1, 2]
