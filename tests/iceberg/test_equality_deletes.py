"""Equality deletes, as Flink writes them. tests/spark has Iceberg's Java library judge them too."""

import random
import uuid

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg.test_reading import commit_deletes, numbers, position_deletes
from marquet import splits
from marquet.iceberg import DataFile

COLUMNS = {"n": (1, pa.int64()), "key": (2, pa.string()), "p": (3, pa.int32())}


def with_id(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def equality_deletes(folder, rows, ids, **details):
    path = folder / f"{uuid.uuid4()}.parquet"
    pq.write_table(rows, path)
    size = path.stat().st_size
    return DataFile(
        str(path), len(rows), size, content="equality_deletes", equality_ids=ids, **details
    )


def deletes_of(folder, columns, rows, **details):
    schema = pa.schema(with_id(name, *reversed(COLUMNS[name])) for name in COLUMNS)
    ids = [COLUMNS[name][0] for name in columns]
    return equality_deletes(folder, pa.Table.from_pylist(rows, schema), ids, **details)


def stream_changes(lake, seed, partitioned, check):
    """Appends, deletes by keys, and marquet's own changes. Gives `check` the table and its rows."""
    generator = random.Random(seed)
    partitions = {"partition_by": "p"} if partitioned else {}
    mode = {"write.delete.mode": generator.choice(["merge-on-read", "copy-on-write"])}
    table = lake.ours.create_table(
        "db.t", "n int64, key string, p int32", properties=mode, **partitions
    )
    rows, count = [], 0
    for step in range(12):
        keys = generator.choices([None, *"abcdefgh"], k=20)
        new = [{"n": count + at, "key": key, "p": at % 2} for at, key in enumerate(keys)]
        count += len(new)
        columns = generator.choice([["key"], ["n"], ["key", "p"]])
        gone = [row for row in generator.sample(rows + new, 3) if not partitioned or row["p"] == 1]
        with table.new_manifest("deletes") as manifest:
            manifest.add(deletes_of(lake.folder, columns, gone, partition=[1] * partitioned))
        # Those of one commit leave its own rows alone.
        table.commit([manifest.close(), *table.stage(new)])
        dead = {tuple(row[name] for name in columns) for row in gone}
        rows = [
            row
            for row in rows
            if tuple(row[name] for name in columns) not in dead or (partitioned and row["p"] != 1)
        ] + new
        if step == 3:
            table.index(keys="key")
        elif step % 3 == 2:
            doomed = sum(row["n"] % 9 == step % 9 for row in rows)
            assert table.delete(f"n IN {tuple(range(step % 9, count, 9))}").rows_deleted == doomed
            rows = [row for row in rows if row["n"] % 9 != step % 9]
        elif step == 7:
            table.maintain()
        check(table, rows)
    return table, rows


@pytest.mark.parametrize(("seed", "partitioned"), [(0, False), (1, True), (5, False), (7, True)])
def test_they_take_away_older_rows_of_their_partition_however_those_are_read(
    lake, seed, partitioned
):
    def check(table, rows):
        def expected(test=lambda row: True):
            return [row["n"] for row in rows if test(row)]

        assert (sorted(numbers(table)), table.num_rows) == (expected(), len(rows))
        assert sorted(numbers(table, "key = 'c'")) == expected(lambda row: row["key"] == "c")
        assert table.read([], "p = 1").count() == len(expected(lambda row: row["p"] == 1))
        assert table.read(["n"], order_by="n", limit=5).to_pydict()["n"] == expected()[:5]
        parts = splits.plan(table.read(["n"], "n > 4"))
        found = sorted(n for part in parts for n in part.read().to_pydict()["n"])
        assert found == expected(lambda row: row["n"] > 4)

    table, rows = stream_changes(lake, seed, partitioned, check)
    table.maintain(keep_history=0)
    assert {file.content for file in table.files()} == {"data"}
    check(table, rows)


def test_their_columns_count_though_they_were_dropped_widened_or_added_later(lake):
    table = lake.ours.create_table("db.t", "n int64, small int32, s struct<a: int64, b: int64>")
    table.append([(n, n, {"a": n, "b": n}) for n in range(4)] + [(4, 4, None)])
    inner = pa.struct([with_id("a", pa.int64(), 4)])
    narrow = pa.table([[0]], schema=pa.schema([with_id("small", pa.int32(), 2)]))
    nested = pa.table([[{"a": 1}, None]], schema=pa.schema([with_id("s", inner, 3)]))
    commit_deletes(
        table,
        equality_deletes(lake.folder, narrow, [2]),
        equality_deletes(lake.folder, nested, [4]),
    )
    table.alter(widen="small int64", drop=["s.a"])
    assert numbers(table) == [2, 3]
    table.alter(drop=["small", "s"], add="later string")
    assert numbers(table) == [2, 3]
    table.append([(5, "x")])
    absent = pa.table([[None]], schema=pa.schema([with_id("later", pa.string(), 6)]))
    commit_deletes(table, equality_deletes(lake.folder, absent, [6]))
    assert numbers(table) == [5]


def test_those_of_no_partition_apply_in_all_and_beside_positions(lake):
    table = lake.ours.create_table("db.t", "n int64, key string, p int32")
    with table.new_manifest("deletes") as manifest:
        manifest.add(deletes_of(lake.folder, ["n"], [{"n": 1}, {"n": 2}]))
    with lake.theirs.load_table("db.t").update_spec() as update:
        update.add_identity("p")
    table.refresh()
    table.append([(n, "", n // 2) for n in range(4)])
    table.commit([manifest.close()])
    [first] = (file.path for file in table.files("p = 0") if file.content == "data")
    commit_deletes(table, position_deletes(lake.folder / "a", [(first, 0)], partition=[0]))
    assert numbers(table) == [3]


def test_a_file_that_lacks_its_column_deletes_no_nulls(lake):
    table = lake.ours.create_table("db.t", "n int64, key string")
    table.append([(1, None)])
    rows = pa.table([[7]], schema=pa.schema([with_id("n", pa.int64(), 1)]))
    commit_deletes(table, equality_deletes(lake.folder, rows, [2]))
    with pytest.raises(marquet.CorruptError, match='delete file has no column "key"'):
        numbers(table)
