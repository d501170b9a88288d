"""PyIceberg reads and extends our tables, and we do the same with its."""

import re
import sqlite3

import marquet
import pyarrow as pa
import pytest
from iceberg.samples import SPECS, every_type, rows_of
from pyiceberg import transforms
from pyiceberg.expressions import EqualTo, IsNull
from pyiceberg.types import DoubleType, IntegerType, LongType, StringType

FIRST, SECOND = every_type(), every_type(3)
BOTH = rows_of(FIRST) + rows_of(SECOND)


def column_of(term):
    return re.findall(r"[\w.]+", term)[-1]


def check_lookups(table, columns, rows):
    for column in columns:
        values = pa.table(table.read([column, "n"])).to_pylist()
        for value in {row[column] for row in values}:
            where, params = (
                (f"{column} IS NULL", []) if value is None else (f"{column} = ?", [value])
            )
            expected = sorted(row["n"] for row in values if row[column] == value)
            assert sorted(table.read(["n"], where, params).to_pydict()["n"]) == expected
            assert len(table.files(where, params)) < len(rows), where


@pytest.mark.parametrize("spec", SPECS)
def test_pyiceberg_reads_every_type_and_agrees_with_every_transform(any_lake, spec):
    ours = any_lake.ours.create_table("db.t", FIRST.schema, partition_by=SPECS[spec])
    ours.append(FIRST)
    assert ours.partition_by == SPECS[spec]
    assert rows_of(ours.read()) == rows_of(FIRST)

    theirs = any_lake.theirs.load_table("db.t")
    assert rows_of(theirs.scan().to_arrow()) == rows_of(FIRST)
    assert len(list(theirs.scan().plan_files())) == 3
    # It finds a row only if its partition value, summary and bounds are what it computes itself.
    # It cannot find a double's partition even in its own tables.
    for column in {column_of(term) for term in SPECS[spec]} - {"place.city", "uid", "double"}:
        for row in rows_of(FIRST):
            test = IsNull(column) if row[column] is None else EqualTo(column, row[column])
            assert len(list(theirs.scan(test).plan_files())) == 1, test
    check_lookups(ours, map(column_of, SPECS[spec]), rows_of(FIRST))


def their_transform(term):
    words = re.findall(r"[\w.]+", term)
    name = "identity" if len(words) == 1 else words[0]
    return transforms.parse_transform(f"{name}[{words[1]}]" if len(words) == 3 else name)


# PyIceberg cannot write these itself.
BEYOND_PYICEBERG = {"bucket(7, uid)", "bucket(7, clock)"}


@pytest.mark.parametrize("spec", SPECS)
def test_we_read_and_extend_its_tables_and_both_give_a_row_the_same_partition(any_lake, spec):
    terms = [term for term in SPECS[spec] if term not in BEYOND_PYICEBERG]
    theirs = any_lake.theirs.create_table("db.t", FIRST.schema)
    with theirs.update_spec() as update:
        for term in terms:
            update.add_field(column_of(term), their_transform(term))
    theirs.append(FIRST)

    ours = any_lake.ours.load_table("db.t")
    assert rows_of(ours.read()) == rows_of(FIRST)
    partitions = {file.partition for file in ours.files()}
    ours.append(SECOND)
    assert {file.partition for file in ours.files()} == partitions
    check_lookups(ours, map(column_of, terms), BOTH)
    ours.compact()
    assert rows_of(theirs.refresh().scan().to_arrow()) == BOTH


def test_pyiceberg_appends_to_and_deletes_from_our_table(any_lake):
    ours = any_lake.ours.create_table("db.t", FIRST.schema, partition_by=["day(local)"], keys="n")
    ours.append(FIRST)
    theirs = any_lake.theirs.load_table("db.t")
    theirs.append(SECOND)
    assert rows_of(ours.read()) == rows_of(FIRST)
    ours.refresh()
    assert rows_of(ours.read()) == BOTH
    assert ours.current_snapshot.summary["total-records"] == "6"

    theirs.delete("n = 1")
    ours.append(FIRST.slice(1, 1))
    assert rows_of(ours.read()) == rows_of(theirs.refresh().scan().to_arrow()) == BOTH


def test_columns_and_partitions_are_followed_by_field_id(lake):
    point = pa.struct([("x", pa.int32())])
    schema = pa.schema({"n": pa.int32(), "a": pa.string(), "b": pa.float32(), "p": point})
    theirs = lake.theirs.create_table("db.t", schema)
    with theirs.update_spec() as update:
        update.add_identity("a")
    old = {"n": 1, "a": "old", "b": 0.5, "p": {"x": 7}}
    theirs.append(pa.Table.from_pylist([old], schema))
    first = theirs.current_snapshot().snapshot_id
    with theirs.update_spec() as update:
        update.remove_field("a").add_field("n", transforms.BucketTransform(4))
    with theirs.update_schema() as update:
        update.delete_column("a").update_column("n", LongType()).update_column("b", DoubleType())
        update.rename_column("p.x", "y").rename_column("b", "c")
    with theirs.update_schema() as update:
        update.add_column("b", StringType())
        update.add_column(("p", "x"), IntegerType())

    ours = lake.ours.load_table("db.t")
    new = {"n": 2**40, "c": 1.5, "p": {"y": 8, "x": 9}, "b": "new"}
    ours.append([new])
    ours.append([new])
    ours.compact()
    evolved = {"n": 1, "c": 0.5, "p": {"y": 7, "x": None}, "b": None}
    assert ours.read().to_pylist() == [evolved, new, new]
    for where in ["n = 1", "c < 1", "b IS NULL", "p.y = 7", "p.x IS NULL"]:
        assert ours.read(where=where).to_pylist() == [evolved], where
    assert [len(ours.files(where)) for where in ["n = 1", "n > 1", "c > 1"]] == [1, 2, 2]
    assert ours.at(first).read(where="a = 'old'").to_pylist() == [old]


def test_a_table_of_format_version_1_is_read_but_not_written(lake):
    theirs = lake.theirs.create_table("db.t", FIRST.schema, properties={"format-version": "1"})
    theirs.append(FIRST)
    theirs.append(SECOND)
    theirs.delete("n = 4")
    ours = lake.ours.load_table("db.t")
    assert rows_of(ours.read()) == [row for row in BOTH if row["n"] != 4]
    with pytest.raises(marquet.UnsupportedError, match="format version 1"):
        ours.append(FIRST)


def test_a_commit_keeps_tags_and_whatever_else_the_metadata_holds(lake):
    ours = lake.ours.create_table("db.t", "n int64", sort_by="n desc")
    first = ours.append([{"n": 1}])
    theirs = lake.theirs.load_table("db.t")
    theirs.manage_snapshots().create_tag(first.id, "v1", max_ref_age_ms=10**9).commit()
    with theirs.update_schema() as update:
        update.update_column("n", doc="a number")
    ours.append([{"n": 2}])

    metadata = theirs.refresh().metadata
    assert metadata.refs["v1"].max_ref_age_ms == 10**9
    assert theirs.schema().find_field("n").doc == "a number"
    assert str(theirs.sort_order().fields[0]) == "1 DESC NULLS LAST"
    assert [entry.snapshot_id for entry in metadata.snapshot_log] == [s.id for s in ours.history()]
    assert ours.at(ours.refs["v1"]).read().to_pylist() == [{"n": 1}]


@pytest.mark.parametrize("has_types", [True, False])
def test_catalogs_of_both_layouts_keep_odd_names_apart(lake, has_types):
    with sqlite3.connect(lake.folder / "catalog.db") as database:
        database.execute(
            "INSERT INTO iceberg_tables VALUES ('default', 'a.b', 'view', '/v', NULL, 'VIEW')"
            if has_types
            else "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type"
        )
    name = "a.b.it's; 100%/x"
    table = lake.ours.create_table(name, "n int64")
    table.append([{"n": 1}])
    assert table.location == f"{lake.warehouse}/a.b/it%27s%3B%20100%25%2Fx"
    assert lake.ours.list_tables("a.b") == [name]
    if has_types:
        assert lake.theirs.list_tables("a.b") == [("a", "b", "it's; 100%/x")]
    with pytest.raises(marquet.AlreadyExistsError):
        lake.ours.create_table(name, "n int64")
    assert len(lake.stored("*.metadata.json")) == 2
    with pytest.raises(marquet.NotFoundError):
        marquet.iceberg.Catalog(lake.uri, name="other").load_table(name)

    lake.ours.drop_table(name)
    lake.ours.create_table(name, "n int64")
    with pytest.raises(marquet.ChangedError):
        table.append([{"n": 2}])
    assert lake.ours.load_table(name).num_rows == 0
