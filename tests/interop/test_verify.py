"""`marquet verify` passes sound files, and names each fault that is put into one."""

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.craft import I64, INT32, REPEATED, REQUIRED, Chunk, data_page, group, leaf, plain
from interop.tables import write

TABLE = pa.table(
    {
        "x": pa.array([None if n == 15 else n * 7 % 30 for n in range(30)], pa.int32()),
        "s": [f"word {n % 4}" for n in range(30)],
        "l": [[{"a": n / 2, "b": [n] * (n % 3)}] * (n % 2) for n in range(30)],
    }
)


def faults(cli, path):
    result = cli("verify", path, check=False)
    lines = [line for line in (result.stdout + result.stderr).splitlines() if " fault" not in line]
    assert result.returncode == (1 if lines else 0), result.stderr
    return lines


def test_peers_files_are_sound(cli, path):
    pq.write_table(
        TABLE,
        path,
        write_page_index=True,
        write_page_checksum=True,
        max_rows_per_page=7,
        data_page_version="2.0",
    )
    assert faults(cli, path) == []
    pl.from_arrow(TABLE).write_parquet(path)
    assert faults(cli, path) == []
    duckdb.from_arrow(TABLE).write_parquet(str(path))
    assert faults(cli, path) == []


def flip_last_byte_of_page(file, page):
    location = file.struct_at(file.chunk()[4])[1][page]
    file.body[location[1] + location[2] - 1] ^= 1


def clear_bloom_filter(file):
    end = file.metadata()[14] + file.metadata()[15]
    size = file.struct_at(file.metadata()[14])[1]
    file.body[end - size : end] = bytes(size)


def in_index(key, field, page, value):
    return lambda file: file.edit_index(key, lambda index: index[field].__setitem__(page, value))


def in_location(page, field, change):
    def edit(index):
        index[1][page][field] = type(index[1][page][field])(index[1][page][field] + change)

    return lambda file: file.edit_index(4, edit)


X = 'row group 0, column "x"'
FAULTS = {
    "the file does not start with PAR1": lambda f: f.body.__setitem__(0, 0),
    "the row groups have 30 rows, but the footer's total is 31": lambda f: f.footer.update(
        {3: I64(31)}
    ),
    f"{X}, page 1: checksum mismatch": lambda f: flip_last_byte_of_page(f, 1),
    f"{X}: its pages have 30 values, but the footer says 29": lambda f: f.metadata().update(
        {5: I64(29)}
    ),
    f"{X}: the chunk (1000000 bytes": lambda f: f.metadata().update({7: I64(10**6)}),
    f"{X}: it has 1 nulls, but the footer says 0": lambda f: f.metadata()[12].update({3: I64(0)}),
    f'{X}: its greatest value is "29", but the footer says "28"': lambda f: f.metadata()[12].update(
        {5: plain("i", 28)}
    ),
    f'{X}: its least value is "0", but the footer says "-1"': lambda f: f.metadata()[12].update(
        {6: plain("i", -1)}
    ),
    f"{X}: the footer's count of its pages by encoding": lambda f: f.metadata()[13][-1].update(
        {3: 9}
    ),
    f'{X}, page 2: its least value is "2", but the column index says "3"': in_index(
        6, 2, 2, plain("i", 3)
    ),
    f"{X}, page 1: it has 1 nulls, but the column index says 0": in_index(6, 5, 1, I64(0)),
    f"{X}, page 1: it has values, but the column index says that all are null": in_index(
        6, 1, 1, True
    ),
    f"{X}: the footer gives it a min above": lambda f: f.metadata()[12].update({6: plain("i", 99)}),
    f"{X}, page 1: the column index gives it a min above": in_index(6, 2, 1, plain("i", 99)),
    f"{X}: it has 1 nulls, but the footer says 99": lambda f: f.metadata()[12].update({3: I64(99)}),
    f"{X}: the column index contradicts itself": in_index(6, 1, 0, True),
    f"{X}: the column index's bounds are not in the order": lambda f: f.edit_index(
        6, lambda index: index.update({4: 2})
    ),
    f"{X}, page 0: it has 10 rows, but the offset index says 11": in_location(1, 3, 1),
    f"{X}, page 2: it is ": in_location(2, 2, -1),
    f"{X}, page 0: 10 of its values are missing from the Bloom filter": clear_bloom_filter,
    f"{X}: the bytes of its offset index overlap": lambda f: f.chunk(1).update(
        {4: f.chunk()[4], 5: f.chunk()[5]}
    ),
    'column "s": it has 180 bytes of values, but the footer says 1': lambda f: f.metadata(1)[
        16
    ].update({1: I64(1)}),
}


@pytest.mark.parametrize(("message", "damage"), FAULTS.items(), ids=range(len(FAULTS)))
def test_a_fault_is_named_with_its_place(message, damage, cli, path):
    write(TABLE, path, page_rows=10, keys=["x"])
    assert faults(cli, path) == []
    with craft.Editor(path) as file:
        damage(file)
    assert message in "\n".join(faults(cli, path))


def test_every_fault_is_listed_and_not_only_the_first(cli, path):
    with craft.Editor(write(TABLE, path, page_rows=10)) as file:
        flip_last_byte_of_page(file, 0)
        flip_last_byte_of_page(file, 2)
        file.metadata(1)[12][3] = I64(3)
    assert len(faults(cli, path)) == 3


def test_an_indexed_page_must_start_with_a_record(cli, path):
    pages = [
        data_page(plain("i", 1, 2), definition=[1, 1], repetition=levels)
        for levels in ([0, 1], [1, 0])
    ]
    craft.build(path, [leaf("x", INT32, REPEATED)], [Chunk(pages, indexed=True)])
    assert any("middle of a record" in fault for fault in faults(cli, path))


def test_leaves_of_one_list_must_agree_on_its_lengths(cli, path):
    field = group("x", [leaf(name, INT32, REQUIRED) for name in "ab"], REPEATED)
    chunks = [
        Chunk([data_page(plain("i", 1, 2, 3), definition=[1] * 3, repetition=levels)])
        for levels in ([0, 1, 0], [0, 0, 1])
    ]
    (fault,) = faults(cli, craft.build(path, [field], chunks))
    assert 'column "x.b": it disagrees with "x.a"' in fault


def test_text_must_be_utf8(cli, path):
    chunk = Chunk([data_page(plain("s", b"caf\xe9"), definition=[1])])
    (fault,) = faults(
        cli, craft.build(path, [leaf("x", craft.BYTE_ARRAY, converted=craft.UTF8)], [chunk])
    )
    assert r'page 0: the string "caf\xe9" is not valid UTF-8' in fault
