"""The catalog with no server."""

import pickle
import shutil

import marquet
import pytest
from iceberg.bucket_mock import serving_bucket
from iceberg.test_reading import numbers
from marquet.iceberg import Catalog
from pyiceberg.table import StaticTable

QUICK = {"commit.retry.max-wait-ms": 0}
HINT = "w/db/t/metadata/version-hint.text"


@pytest.fixture
def bucket():
    with serving_bucket() as server:
        yield server


def writers(bucket, **properties):
    """Two handles of a table that holds the row 0."""
    first = Catalog("s3://b/w", storage=bucket.storage).create_table(
        "db.t", "n int64", properties=QUICK | properties
    )
    first.append([(0,)])
    return first, Catalog("s3://b/w", storage=bucket.storage).load_table("db.t")


def newest_rows(table):
    table.refresh()
    return sorted(numbers(table))


def versions(folder):
    return sorted(int(path.name[1:].split(".")[0]) for path in folder.glob("metadata/v*.json"))


@pytest.mark.parametrize("on_s3", [False, True])
def test_tables_live_in_the_layout_that_other_engines_read(tmp_path, request, on_s3):
    minio = request.getfixturevalue("minio") if on_s3 else None
    place = minio.url(tmp_path.name) if minio else f"{tmp_path}/new/warehouse"
    storage = minio.storage if minio else {}
    catalog = Catalog(place, storage=storage)
    table = catalog.create_table("a.b.t/é", "n int64")
    catalog.create_table("a.b.t", "n int64").append([(1,), (2,)])
    assert (catalog.list_tables("a.b"), catalog.list_tables("a")) == (["a.b.t", "a.b.t/é"], [])
    with pytest.raises(marquet.AlreadyExistsError):
        catalog.create_table("a.b.t", "n int64")
    with pytest.raises(marquet.NotFoundError, match="no table"):
        catalog.load_table("a.b.u")
    table = catalog.load_table("a.b.t")
    assert table.metadata_location == f"{place}/a/b/t/metadata/v2.metadata.json"
    settings = {f"s3.{name.replace('_', '-')}": value for name, value in storage.items()}
    theirs = StaticTable.from_metadata(table.location, settings)
    assert theirs.scan().to_arrow()["n"].to_pylist() == [1, 2]


@pytest.mark.parametrize(
    "uri",
    ["catalog.db", "there", "s3://b/c.db", "s3://", "ftp://b/w", "sqlite:c", "localhost:8181", ""],
)
def test_what_is_no_folder_starts_no_catalog(tmp_path, monkeypatch, uri):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "there").write_text("")
    with pytest.raises(marquet.InvalidArgumentError, match="a catalog is"):
        Catalog(uri)


def test_a_relative_folder_stays_where_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = pickle.dumps(Catalog("my.lake/"))
    monkeypatch.chdir("/")
    pickle.loads(saved).create_table("db.t", "n int64").append([(1,)])
    assert numbers(Catalog(f"file://{tmp_path}/my.lake").load_table("db.t")) == [1]


def test_a_table_is_written_only_at_its_own_place(tmp_path):
    catalog = Catalog(f"{tmp_path}/w")
    with pytest.raises(marquet.InvalidArgumentError, match="only at"):
        catalog.create_table("db.t", "n int64", location=tmp_path / "elsewhere")
    table = catalog.create_table("db.t", "n int64")
    for n in range(2):
        table.append([(n,)])
    shutil.copytree(tmp_path / "w", tmp_path / "copy")
    copy = Catalog(f"{tmp_path}/copy").load_table("db.t")
    for write in (lambda: copy.maintain(keep_history=0), lambda: copy.append([(2,)])):
        with pytest.raises(marquet.InvalidArgumentError, match="only at"):
            write()
    assert newest_rows(table) == numbers(copy) == [0, 1]


def test_a_handle_of_a_dropped_table_reaches_neither_it_nor_the_next(tmp_path):
    catalog = Catalog(tmp_path)
    old = catalog.create_table("db.t", "n int64", properties=QUICK)
    old.append([(1,)])
    catalog.drop_table("db.t")
    assert catalog.list_tables("db") == []
    for act in (lambda: old.append([(2,)]), lambda: catalog.drop_table("db.t")):
        with pytest.raises(marquet.NotFoundError, match="no table"):
            act()
    new = catalog.create_table("db.t", "n int64")
    new.append([(3,)])
    report = new.maintain(keep_history=0, orphan_age=0)
    with pytest.raises(marquet.ChangedError):
        old.append([(4,)])
    assert (newest_rows(new), numbers(old), "not its own" in str(report)) == ([3], [1], True)
    assert versions(tmp_path / "db/t") == [1, 2, 3, 5]


@pytest.mark.parametrize("hint", ["1", "3\n", "999", "junk", "", None])
def test_a_wrong_hint_misleads_no_reader_and_is_mended_by_a_writer(tmp_path, hint):
    table = Catalog(str(tmp_path)).create_table("db.t", "n int64")
    for n in range(10):
        table.append([(n,)])
    table.maintain()
    path = tmp_path / "db/t/metadata/version-hint.text"
    path.unlink() if hint is None else path.write_text(hint)
    table = Catalog(str(tmp_path)).load_table("db.t")
    assert numbers(table) == list(range(10))
    assert (path.read_text() if path.exists() else None) == hint
    table.append([(10,)])
    assert (path.read_text(), table.num_rows) == (str(versions(tmp_path / "db/t")[-1]), 11)


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_only_a_writer_refuses_a_store_that_ignores_a_condition(bucket, header):
    writers(bucket)
    bucket.ignored, before = [header], dict(bucket.objects)
    bucket.log.clear()
    catalog = Catalog("s3://b/w", storage=bucket.storage)
    table = catalog.load_table("db.t")
    assert numbers(table) == [0] and all(line.startswith("GET") for line in bucket.log)
    for write in (lambda: table.append([(1,)]), lambda: catalog.create_table("db.u", "n int64")):
        with pytest.raises(marquet.UnsupportedError, match=f"does not enforce {header}"):
            write()
    assert bucket.objects == before


def rival_goes_on(rival, rows, keep_history=0):
    def act():
        for n in rows:
            rival.append([(n,)])
        rival.maintain(keep_history=keep_history)

    return act


def test_a_paused_writer_that_wins_a_freed_number_commits_again(bucket):
    paused, rival = writers(bucket)
    bucket.once("PUT .*v3.metadata", rival_goes_on(rival, [1, 2]))
    paused.append([(3,)])
    assert bucket.log.count("DELETE w/db/t/metadata/v3.metadata.json") == 2
    assert newest_rows(rival) == [0, 1, 2, 3]


def test_a_paused_writer_whose_commit_landed_and_expired_does_not_commit_again(bucket):
    paused, rival = writers(bucket)
    bucket.once("PUT .*hint", rival_goes_on(rival, [1, 2]))
    own = paused.append([(3,)])
    assert newest_rows(rival) == [0, 1, 2, 3] and own not in rival.history()


@pytest.mark.parametrize("pause", ["PUT .*v3.metadata", "PUT .*hint"])
def test_a_writer_that_the_log_no_longer_reaches_goes_on_only_if_it_can_tell(bucket, pause):
    paused, rival = writers(bucket, **{"write.metadata.previous-versions-max": 1})
    bucket.once(pause, rival_goes_on(rival, [1, 2], keep_history="1d"))
    paused.append([(3,)])
    assert newest_rows(rival) == [0, 1, 2, 3]

    paused.refresh()
    pause = pause.replace("v3", r"v\d+")
    bucket.once(pause, rival_goes_on(rival, [4]))
    paused.append([(5,)], idempotency_key="five")
    assert newest_rows(rival) == [0, 1, 2, 3, 4, 5]

    paused.refresh()
    bucket.once(pause, rival_goes_on(rival, [6]))
    with pytest.raises(marquet.StorageError, match="outcome is unknown"):
        paused.append([(7,)])
    assert newest_rows(rival) == list(range(8 if "hint" in pause else 7))


def test_a_handle_that_lay_idle_through_upkeep_commits_without_doubt(bucket):
    idle, rival = writers(bucket, **{"write.metadata.previous-versions-max": 1})
    rival_goes_on(rival, [1, 2])()
    idle.append([(3,)])
    assert newest_rows(rival) == [0, 1, 2, 3]


def test_the_hint_is_current_when_a_commit_that_met_a_fault_returns(bucket):
    table, _ = writers(bucket)
    for _ in range(4):
        bucket.once("PUT .*hint", lambda: 500)
    table.append([(1,)])
    assert (bucket.objects[HINT], numbers(table)) == (b"3", [0, 1])


def test_a_reader_whose_version_is_removed_looks_again(bucket):
    reader, rival = writers(bucket)
    bucket.once("GET .*v2.metadata", rival_goes_on(rival, [1]))
    assert newest_rows(reader) == [0, 1]


def test_upkeep_removes_the_versions_below_the_hint_whatever_their_age(tmp_path):
    table = Catalog(str(tmp_path)).create_table("db.t", "n int64")
    table.append([(1,)])
    table.append([(2,)])
    (tmp_path / "db/t/metadata/version-hint.text").write_text("2")
    fresh = Catalog(str(tmp_path)).load_table("db.t")
    assert [name[-16:] for name in fresh.maintain(dry_run=True).removed] == ["v1.metadata.json"]
    fresh.maintain()
    assert len(versions(tmp_path / "db/t")) == 1 and len(fresh.history()) > 2
    assert StaticTable.from_metadata(table.location).scan().to_arrow().num_rows == 2
