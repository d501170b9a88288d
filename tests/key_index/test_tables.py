"""The key index of Iceberg tables."""

import concurrent.futures
import shutil
from pathlib import Path

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog


@pytest.fixture
def ours(tmp_path):
    return marquet.iceberg.Catalog(f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path / "lake")


@pytest.fixture
def theirs(tmp_path):
    return SqlCatalog("default", uri=f"sqlite:///{tmp_path}/catalog.db")


def rows(number):
    ids = range(number * 100, number * 100 + 100)
    return pa.table({"id": ids, "key": [f"k{n % 100}-{n}" for n in ids], "day": [number % 2] * 100})


@pytest.fixture
def table(ours):
    table = ours.create_table("db.t", rows(0).schema, partition_by=["day"], keys="key")
    table.append(rows(0))
    table.index()
    return table


def find(table, n, column="key"):
    scan = table.read(["id"], f"{column} = ?", [f"k{n % 100}-{n}"])
    return scan.to_pydict()["id"], scan.stats["files_unindexed"]


def test_commits_keep_it_current(table, ours, tmp_path, warnings):
    assert table.properties["marquet.index"] == f"{tmp_path}/lake/db/_marquet/t"
    table.append(rows(1))
    table.commit(table.stage(rows(2)))
    pq.write_table(rows(3), tmp_path / "added.parquet")
    table.add_files(tmp_path / "added.parquet")
    table.compact()
    assert table.index_status()[1:5] == (("key",), 4, 0, 400)

    # A lookup reads no manifest.
    for manifest in table.manifests():
        Path(manifest.path).unlink()
    for handle in table, ours.load_table("db.t"):
        assert [find(handle, n) for n in (5, 105, 205, 305, 405)] == [
            ([5], 0),
            ([105], 0),
            ([205], 0),
            ([305], 0),
            ([], 0),
        ]
    assert warnings() == []


def test_another_engine_only_leaves_files_uncovered(table, theirs, warnings):
    table.append(rows(1))
    first = table.current_snapshot.id
    other = theirs.load_table("db.t")
    assert other.scan().to_arrow().num_rows == 200
    other.append(rows(2))
    other.delete("id = 7")
    table.refresh()
    assert [find(table, n)[0] for n in (7, 8, 105, 205)] == [[], [8], [105], [205]]
    assert 1 <= find(table, 105)[1] <= table.index_status().files_unindexed == 2
    assert len(warnings()) == 1
    assert find(table.at(first), 7) == ([7], 0)

    assert table.index()[2:5] == (3, 0, 299)
    assert [find(table, n) for n in (7, 8, 205)] == [([], 0), ([8], 0), ([205], 0)]
    assert find(table.at(first), 7)[0] == [7]


def test_a_key_is_known_by_its_field_id(table, theirs):
    with theirs.load_table("db.t").update_schema() as update:
        update.rename_column("key", "name")
    with theirs.load_table("db.t").update_schema() as update:
        update.add_column("key", theirs.load_table("db.t").schema().find_type("name"))
    table.refresh()
    table.append(rows(1))
    assert (find(table, 5, "name"), find(table, 5)[0], find(table, 105)[0]) == (([5], 0), [], [105])
    assert table.index_status().keys == ("name",)


def test_a_changed_name_mapping_uncovers_files_without_ids(ours, theirs, tmp_path):
    table = ours.create_table("db.m", "a int64, id int64")
    pq.write_table(pa.table({"a": [1, 2], "id": [0, 1]}), tmp_path / "f.parquet")
    table.add_files(tmp_path / "f.parquet")
    table.index(keys="a")
    mapping = '[{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["a"]}]'
    theirs.load_table("db.m").transaction().set_properties(
        {"schema.name-mapping.default": mapping}
    ).commit_transaction()
    table.refresh()
    scan = table.read(where="a = 1")
    assert (scan.to_pylist(), scan.stats["files_unindexed"]) == ([{"a": 1, "id": 2}], 1)


def test_the_index_of_another_table_is_neither_used_nor_harmed(table, ours, warnings):
    place = table.properties["marquet.index"]
    twin = ours.create_table("db.twin", rows(0).schema)
    twin.alter(properties={"marquet.index": place})
    twin.append(rows(0))
    assert "was committed, but is not in the key index" in warnings()[0]
    assert find(twin, 5) == ([5], 1)
    assert "it is that of another table" in warnings()[0]
    with pytest.raises(marquet.AlreadyExistsError, match="holds the key index of a table"):
        twin.index(keys="key")
    twin.drop_index()
    assert "marquet.index" not in twin.properties
    assert find(ours.load_table("db.t"), 5) == ([5], 0)

    ours.drop_table("db.t")
    again = ours.create_table("db.t", rows(0).schema)
    assert again.index(keys="key").location.startswith(place + "-")


def test_a_lost_index_fails_no_commit(table, warnings):
    shutil.rmtree(table.properties["marquet.index"])
    table.append(rows(1))
    assert find(table, 105)[0] == [105]
    assert len(warnings()) == 2
    table.index()
    assert find(table, 105) == ([105], 0)
    table.drop_index()
    assert (table.index_status().keys, find(table, 105)[0]) == ((), [105])


def test_writers_at_once_all_reach_the_index(table, ours, warnings):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: ours.load_table("db.t").append(rows(number)), range(1, 25)))
    table.refresh()
    status = table.index_status()
    assert (status[2:5], warnings()) == ((25, 0, 2500), [])
    assert len(list(Path(status.location).iterdir())) == status.runs + 1 <= 7


def test_a_commit_during_the_first_build_is_covered(ours):
    table = ours.create_table("db.new", rows(0).schema)
    table.append(rows(0))
    others = [lambda: ours.load_table("db.new").append(rows(1))]
    assert table.index(keys="key", progress=lambda _: others and others.pop()())[2:4] == (2, 0)
    with pytest.raises(marquet.AlreadyExistsError, match="holds the key index of a table"):
        marquet.drop_index(table.location)


def test_a_read_only_table_is_indexed_elsewhere(ours, tmp_path):
    table = ours.create_table("db.r", rows(0).schema)
    table.append(rows(0))
    with pytest.raises(marquet.InvalidArgumentError, match="take an index there for orphans"):
        table.index(keys="key", index_location=f"{table.location}/metadata/index")
    with pytest.raises(marquet.UnsupportedError, match="needs an index_location"):
        marquet.iceberg.open_table(table.metadata_location).index(keys="key")
    read_only = marquet.iceberg.open_table(
        table.metadata_location, index_location=tmp_path / "mine"
    )
    read_only.index(keys="key")
    assert find(read_only, 5) == ([5], 0)


def test_the_command(ours, tmp_path, cli):
    ours.create_table("db.c", rows(0).schema).append(rows(0))
    env = {"MARQUET_CATALOG": f"sqlite:///{tmp_path}/catalog.db"}
    cli("table", "index", "db.c", "--key", "key", env=env)
    assert "1 of 1 covered" in cli("table", "index", "db.c", "--status", env=env).stdout
    assert (
        "the key index on"
        in cli("table", "read", "db.c", "--where", "key = 'k5-5'", "--explain", env=env).stderr
    )
    cli("table", "index", "db.c", "--drop", env=env)
    assert "no key index" in cli("table", "index", "db.c", "--status", env=env).stdout
