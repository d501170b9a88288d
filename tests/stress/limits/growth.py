"""Ten times the work takes about ten times the CPU time, and not a hundred.

Each case prepares its input for a size, and gives the work, which must return that size.
"""

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .cap import GIB, measured

# Larger work falls out of the processor's caches, and a sort has its logarithm.
MOST_RATIO = 30


def wide(size):
    column = pa.array(range(10))
    return pa.table({f"c{at}": column for at in range(size)})


def long(size):
    ids = np.random.default_rng(1).permutation(size)
    return pa.table({"id": ids, "text": pa.array(ids).cast(pa.string())})


def rows_read(scan):
    return sum(batch.num_rows for batch in scan)


def rows_written(path, size):
    table = long(size)
    return lambda: marquet.write(table, path, keys=["id"]).num_rows


def rows_sorted(path, size):
    table = long(size)
    return lambda: marquet.write(table, path, sort_by="text", memory_bytes="4MiB").num_rows


def rows_scanned(path, size):
    pq.write_table(long(size), path)
    return lambda: rows_read(marquet.read(path, where="id >= 0 and text != 'x'"))


def rows_taken(path, size):
    table = long(size)
    pq.write_table(table, path, write_page_index=True)
    order = table["id"].to_pylist()
    return lambda: rows_read(marquet.open(path).take(order))


def columns_written(path, size):
    table = wide(size)
    return lambda: len(marquet.write(table, path).columns)


def columns_read_by_name(path, size):
    table = wide(size)
    pq.write_table(table, path)
    names = table.column_names[::-1]
    return lambda: len(marquet.read(path, columns=names).to_pydict())


def columns_written_in_another_order(path, size):
    table = wide(size)
    schema = table.select(table.column_names[::-1]).schema
    return lambda: len(marquet.write(table, path, schema=schema).columns)


def columns_of_two_files(path, size):
    table = wide(size)
    pq.write_table(table, path)
    pq.write_table(table.drop_columns("c0"), path.with_name("other"))
    return lambda: len(marquet.read(path.parent).to_pydict())


def other_columns_in_each_file(path, size):
    table = wide(size)
    pq.write_table(table, path)
    others = table.rename_columns([f"d{at}" for at in range(size)])
    pq.write_table(others, path.with_name("other"))
    return lambda: len(marquet.read(path.parent).to_pydict()) // 2


def columns_of_an_added_file(path, size):
    def add_and_read():
        catalog = marquet.iceberg.Catalog(f"sqlite:///{path}.db")
        table = catalog.create_table("db.t", data.schema)
        table.add_files([path])
        return len(table.read().to_pydict())

    data = wide(size)
    pq.write_table(data, path)
    return add_and_read


def columns_of_a_table(path, size):
    def append_and_read():
        table = marquet.iceberg.Catalog(f"sqlite:///{path}").create_table("db.t", data.schema)
        table.append(data)
        return len(table.read().to_pydict())

    data = wide(size)
    return append_and_read


def columns_of_text(path, size):
    path.write_text(",".join(wide(size).column_names) + ("\n" + ",".join("1" * size)) * 10)
    return lambda: len(marquet.convert(path, path.with_name("out")).columns)


def fields_of_a_struct(path, size):
    pq.write_table(pa.table({"all": wide(size).to_struct_array()}), path)
    return lambda: len(marquet.read(path).to_pydict()["all"][0])


def row_groups_written(path, size):
    table = long(size * 10)
    return lambda: len(marquet.write(table, path, keys=["id"], row_group_rows=10).row_groups)


def row_groups_of_one_key_each(path, size):
    table = long(size)
    return lambda: len(marquet.write(table, path, keys=["id"], row_group_by="id").row_groups)


def row_groups_read(path, size):
    pq.write_table(long(size * 10), path, row_group_size=10, write_page_index=True)
    return lambda: rows_read(marquet.open(path).read(where="text != 'x'")) // 10


def write_files(folder, size):
    for number in range(size):
        (folder / f"part={number}").mkdir()
        pq.write_table(pa.table({"id": [number]}), folder / f"part={number}/data.parquet")


def files_read(path, size):
    write_files(path.parent, size)
    return lambda: rows_read(marquet.read(path.parent))


def files_of_a_table(path, size):
    def append_and_read():
        catalog = marquet.iceberg.Catalog(f"sqlite:///{path}")
        table = catalog.create_table("db.t", data.schema, partition_by="id")
        table.append(data)
        return rows_read(table.read())

    data = long(size)
    return append_and_read


def keys_looked_up(path, size):
    """In a file that grows with them, so that each key has more row groups to be in."""
    table = long(size * 10)
    measured(lambda: marquet.write(table, path, keys=["id"], row_group_rows=5000).num_rows)
    keys = list(range(0, size * 10, 10))
    return lambda: rows_read(marquet.read(path, where="id in (?)", params=[keys]))


def terms_of_a_filter(path, size):
    pq.write_table(long(100_000), path)
    where = " or ".join(f"id = {key * 2}" for key in range(size))
    return lambda: marquet.read(path, where=where).count()


CASES = {
    rows_written: 300_000,
    rows_sorted: 200_000,
    rows_scanned: 500_000,
    rows_taken: 100_000,
    columns_written: 2000,
    columns_read_by_name: 5000,
    columns_written_in_another_order: 2000,
    columns_of_two_files: 2000,
    other_columns_in_each_file: 2000,
    columns_of_an_added_file: 1200,
    columns_of_a_table: 2000,
    columns_of_text: 2000,
    fields_of_a_struct: 5000,
    row_groups_written: 2000,
    row_groups_of_one_key_each: 2000,
    row_groups_read: 2000,
    files_read: 500,
    files_of_a_table: 200,
    keys_looked_up: 20_000,
    terms_of_a_filter: 4000,
}


@pytest.mark.parametrize("case", CASES)
def test_time_grows_with_the_work(tmp_path, case):
    seconds = []
    for size in (CASES[case], 10 * CASES[case]):
        (tmp_path / str(size)).mkdir()
        outcome = measured(case(tmp_path / str(size) / "input", size), seconds=30, memory=GIB)
        assert outcome.value == size
        seconds.append(outcome.seconds)
    print(f"{case.__name__}: {seconds[0]:.3f} s, then {seconds[1]:.3f} s")
    assert seconds[1] < MOST_RATIO * seconds[0]
