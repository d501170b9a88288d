"""Random tables pass between pyarrow and marquet, and a filtered read is a full read filtered.

MARQUET_INTEROP_SEEDS asks for a longer run.
"""

import os
from random import Random

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import draws, peers
from interop.tables import assert_same, assert_same_values, read, values, write

SEEDS = range(int(os.environ.get("MARQUET_INTEROP_SEEDS", 120)))


def draw_ranges(random, count):
    edges = sorted(random.randint(0, count + 2) for _ in range(2 * random.randint(1, 3)))
    return [range(begin, end) for begin, end in zip(edges[::2], edges[1::2], strict=True)]


def check_partial_reads(random, path, table):
    columns = [draws.Operand(f.name, f.type, values(table[f.name])) for f in table.schema]
    operands = [operand for column in columns for operand in column.with_fields()]
    file = marquet.open(str(path))
    for _ in range(8):
        chosen = random.sample(operands, random.randint(1, min(3, len(operands))))
        options = {
            "columns": ["_row", *(operand.name for operand in chosen)],
            "strings": random.choice(["stored", "plain", "view", "dictionary"]),
            "batch_rows": random.choice([7, 100, 100_000]),
        }
        kept = range(len(table))
        if random.random() < 0.5:
            options["rows"] = draw_ranges(random, len(table))
            kept = [row for row in kept if any(row in each for each in options["rows"])]
        if random.random() < 0.85:
            condition = draws.draw_condition(random, operands)
            options |= {"where": condition.text, "params": condition.params}
            kept = [row for row in kept if condition.truth[row]]
        if random.random() < 0.15:
            options["limit"] = random.randint(0, 20)
            kept = kept[: options["limit"]]

        found = pa.table(file.read(**options)) if random.random() < 0.5 else read(path, **options)
        assert found["_row"].to_pylist() == list(kept), options
        for operand in chosen:
            expected = [operand.values[row] for row in kept]
            assert_same_values(values(found[operand.name]), expected, (operand.name, options))


@pytest.mark.parametrize("seed", SEEDS)
def test_marquet_reads_what_pyarrow_writes(seed, path):
    random = Random(seed)
    table = draws.draw_table(random)
    pq.write_table(table, path, **draws.draw_pyarrow_settings(random, table.schema))
    ours = read(path)
    assert ours.schema == table.schema
    assert_same(ours, table)
    check_partial_reads(random, path, table)


@pytest.mark.parametrize("seed", SEEDS)
def test_pyarrow_reads_what_marquet_writes(seed, path, cli):
    random = Random(f"written {seed}")
    table = draws.draw_table(random)
    write(table, path, **draws.draw_marquet_settings(random, table.schema))
    theirs = pq.ParquetFile(path, page_checksum_verification=True).read()
    assert theirs.schema == table.schema
    assert_same(theirs, table)
    assert_same(read(path), table)
    check_partial_reads(random, path, table)
    cli("verify", path)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_a_filter_that_keeps_few_scattered_rows_gives_just_those(seed, path):
    random = Random(f"scattered {seed}")
    table = draws.draw_table(random)
    while len(table) < 50:
        table = draws.draw_table(random)
    table = table.take([random.randrange(len(table)) for _ in range(4000)])
    shares = [random.randrange(100) for _ in range(len(table))]
    table = table.append_column("share", pa.array(shares))
    if seed % 2 == 0:
        settings = draws.draw_pyarrow_settings(random, table.schema)
        pq.write_table(table, path, **settings | {"row_group_size": len(table)})
    else:
        settings = draws.draw_marquet_settings(random, table.schema)
        write(table, path, **{k: v for k, v in settings.items() if not k.startswith("row_group")})
    for where, kept in [("share < 4", range(4)), ("share < 15 AND share > 9", range(10, 15))]:
        rows = [row for row, share in enumerate(shares) if share in kept]
        assert_same(read(path, where=where), table.take(rows))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 6])
@pytest.mark.parametrize("peer", ["duckdb v2", "polars", "datafusion"])
def test_other_writers_statistics_lose_no_row(peer, seed, path):
    random = Random(f"{peer} {seed}")
    table = draws.draw_table(random)
    while not table or any(peers.lacks(peer, kind) for kind in table.schema.types):
        table = draws.draw_table(random)
    peers.WRITERS[peer](
        table.take(list(range(len(table)))), path
    )  # DataFusion fails on some slices.
    # DuckDB keeps one of the two zeros, and writes deltas that pyarrow refuses.
    stored = peers.READERS["duckdb"](path) if peer.startswith("duckdb") else table
    assert_same(read(path), stored)
    check_partial_reads(random, path, stored)
