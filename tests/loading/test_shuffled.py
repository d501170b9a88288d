"""`shuffled` gives each row once, well mixed, for about one fetch of the data."""

import io
import os
import pickle
import random
import subprocess
import sys

import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def batches(handle, *arguments, **options):
    return [batch.to_pydict()["id"] for batch in handle.shuffled(*arguments, **options)]


def flat(lists):
    return [item for items in lists for item in items]


def part(ids):
    return pa.table({"id": pa.array(ids, pa.int64()), "text": [f"row {n}" * (n % 9) for n in ids]})


def make_file(folder, draw, count):
    options = {"row_group_size": draw.choice([7, 300, 10**6]), "data_page_size": 512}
    pq.write_table(
        part(range(count)), folder / "a", write_page_index=draw.random() < 0.5, **options
    )
    return marquet.open(folder / "a"), list(range(count))


def make_folder(folder, draw, count):
    cuts = [0, *sorted(draw.choices(range(count + 1), k=4)), count]
    for number in range(5):
        (folder / f"logs/n={number}").mkdir(parents=True)
        marquet.write(
            part(range(*cuts[number : number + 2])), folder / f"logs/n={number}/a.parquet"
        )
    if draw.random() < 0.5:
        marquet.index(folder / "logs", keys="id")
    return marquet.open(folder / "logs"), list(range(count))


def make_table(folder, draw, count):
    table = marquet.iceberg.Catalog(folder).create_table(
        "db.t", "id int64, text string", properties={"write.delete.mode": "merge-on-read"}
    )
    table.append(part(range(count // 2)))
    table.append(part(range(count // 2, count)))
    gone = set(draw.sample(range(count), count // 3))
    table.delete("id in (?)", [gone])
    return table, [n for n in range(count) if n not in gone]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("make", [make_file, make_folder, make_table])
def test_ranks_share_the_rows_out_in_equal_numbers_of_batches(tmp_path, make, seed):
    draw = random.Random(seed)
    handle, ids = make(tmp_path, draw, draw.choice([64, 65, 1000, 3001]))
    ranks, size = draw.choice([1, 2, 3, 8]), draw.choice([2, 8, 100, 5000])
    options = {"seed": seed, "read_ahead_bytes": draw.choice([2000, 30_000, 1 << 28])}
    shares = [batches(handle, size, shard=(rank, ranks), **options) for rank in range(ranks)]
    assert sorted(flat(flat(shares))) == ids
    assert len({len(share) for share in shares}) == 1
    for rank, share in enumerate(shares):
        assert all(len(batch) == size for batch in share[:-2])
        assert all(1 <= len(batch) <= size for batch in share)
        start = draw.randint(0, len(share))
        scan = handle.shuffled(size, shard=(rank, ranks), start_batch=start, **options)
        assert scan.count() == len(flat(share[start:]))
        assert [b.to_pydict()["id"] for b in pickle.loads(pickle.dumps(scan))] == share[start:]
    for row in handle.shuffled(size, **options).to_pylist():
        assert row["text"] == f"row {row['id']}" * (row["id"] % 9)


def test_the_order_follows_from_the_seed_and_the_epoch(tmp_path):
    marquet.write({"id": range(12)}, tmp_path / "a")
    file = marquet.open(tmp_path / "a")
    orders = [
        flat(batches(file, 5, seed, epoch)) for seed, epoch in [(1, 0), (1, 1), (0, 1), (1, 0)]
    ]
    assert orders[0] == orders[3] == [10, 7, 4, 11, 5, 3, 6, 0, 1, 8, 2, 9]  # On every machine.
    assert len(set(map(tuple, orders))) == 3


def test_rows_heavier_than_their_footer_shows_stay_within_the_budget(tmp_path):
    """A dictionary hides 400 MB of text in a file of a few kilobytes."""
    texts = pa.DictionaryArray.from_arrays(np.arange(40_000) % 3, ["a", "m" * 30_000, "z"])
    pq.write_table(
        pa.table({"id": range(40_000), "text": texts}), tmp_path / "a", store_schema=False
    )
    program = """
import re, sys, marquet
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
file, before = marquet.open(sys.argv[1]), peak()
assert sum(map(len, file.shuffled(64, read_ahead_bytes="32MiB"))) == 40_000
print(peak() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", program, tmp_path / "a"])) < 100


@pytest.fixture(scope="module")
def vectors():
    return {"id": np.arange(20_000), "x": np.random.default_rng(0).random((20_000, 256), "f4")}


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("writer", ["take", "scan", "pyarrow"])
def test_an_epoch_fetches_the_data_about_once(minio, link, vectors, writer, ranks):
    sink = io.BytesIO()
    marquet.write(vectors, sink, layout="take" if writer == "take" else "scan")
    if writer == "pyarrow":
        table, sink = pq.read_table(sink), io.BytesIO()
        pq.write_table(table, sink, row_group_size=500)
    url = minio.put(f"shuffled-{writer}", sink.getvalue())
    file = marquet.open(url, storage=link.storage)
    ids = [
        flat(batches(file, 256, shard=(rank, ranks), read_ahead_bytes="16MiB"))
        for rank in range(ranks)
    ]
    assert sorted(flat(ids)) == list(range(20_000))
    assert link.traffic().bytes <= 1.2 * len(sink.getvalue())
    if writer == "take":  # The others have few places to cut.
        for share in ids:
            assert abs(np.corrcoef(share, np.arange(len(share)))[0, 1]) < 0.3
            assert len({n // 2000 for n in share[:256]}) >= 8


def test_ranks_that_share_a_row_group_each_get_rows_from_all_of_it(tmp_path):
    pq.write_table(
        pa.table({"id": range(20_000), "pad": [os.urandom(99) for _ in range(20_000)]}),
        tmp_path / "a",
    )
    for rank in range(4):
        first = batches(marquet.open(tmp_path / "a"), 256, shard=(rank, 4))[0]
        assert {n // 2000 for n in first} == set(range(10))


def test_what_cannot_be_done_is_refused(tmp_path):
    marquet.write({"id": range(5)}, tmp_path / "a")
    file = marquet.open(tmp_path / "a")
    for options, message in [
        ({"shard": (2, 2)}, "no rank 2 among 2"),
        ({"shard": 2}, "a pair"),
        ({"shard": (0, 6)}, "5 rows cannot give 6 ranks as many batches each"),
        ({"shard": (0, 2), "batch_rows": 1}, "5 rows cannot give 2 ranks"),
        ({"batch_rows": 0}, "batch_rows must be from 1"),
        ({"seed": -1}, "seed"),
        ({"start_batch": 2}, r"no batch 2 to start at \(a rank has 1\)"),
        ({"where": "id = 1"}, "shuffled does not go with where"),
    ]:
        with pytest.raises(marquet.InvalidArgumentError, match=message):
            file.shuffled(**options).to_pylist()
    assert batches(marquet.open(tmp_path / "none", schema="id int64"), shard=(1, 2)) == []
