"""Whatever happens to the files and to the index, a lookup gives what a full scan would."""

import itertools
import random
from pathlib import Path

import marquet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import LongType


class World:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.ids = itertools.count()
        self.with_index = 0

    def key(self):
        """Null, very heavy, repeated or rare."""
        return self.draw.choice(
            [None, 7, 7, self.draw.randrange(30), self.draw.randrange(-120, 120)]
        )

    def rows(self, key_type):
        count = self.draw.choice([0, 1, 40, 400, 3000])
        keys = [self.key() for _ in range(count)]
        if self.draw.random() < 0.15:
            keys = [None] * count
        ids = list(itertools.islice(self.ids, count))
        names = pa.array([f"n{id % 997}" for id in ids], pa.string())
        return pa.table(
            {
                "id": pa.array(ids, pa.int64()),
                "key": pa.array(keys, pa.int64()).cast(key_type),
                "name": names,
            }
        )

    def harm(self, folder):
        paths = sorted(Path(folder).glob("*"), key=lambda path: (path.suffix, path.stat().st_size))
        if not paths:
            return
        path = self.draw.choice(paths)
        data = bytearray(path.read_bytes())
        how = self.draw.choice(["flip", "flip", "cut", "remove", "swap"])
        if how == "remove" or not data:
            return path.unlink()
        if how == "flip":
            for _ in range(1 + len(data) // 5000):
                data[self.draw.randrange(len(data))] ^= 1 << self.draw.randrange(8)
        other = self.draw.choice(paths).read_bytes()
        path.write_bytes({"flip": data, "cut": data[: len(data) // 2], "swap": other}[how])

    def check(self, source, truth):
        """`truth` is all the rows, as another reader gave them."""
        key, name = pc.field("key").cast(pa.float64()), pc.field("name")
        for _ in range(4):
            keys = [self.key() or 0 for _ in range(self.draw.choice([1, 1, 5]))]
            text = f"n{self.draw.randrange(997)}"
            where, test = self.draw.choice(
                [
                    ("key IN (?)", key.isin(keys)),
                    (f"key IN (?) AND name = '{text}'", key.isin(keys) & (name == text)),
                    (f"key IN (?) OR name = '{text}'", key.isin(keys) | (name == text)),
                    ("key IN (?) AND id > 500", key.isin(keys) & (pc.field("id") > 500)),
                ]
            )
            scan = source.read(["id", "name"], where, [keys], explain=True)
            assert (
                scan.to_arrow().sort_by("id").to_pylist()
                == truth.filter(test).select(["id", "name"]).sort_by("id").to_pylist()
            )
            self.with_index += "with no footer" in scan.explain()


@pytest.mark.parametrize("seed", range(6))
def test_a_folder(tmp_path, seed):
    world, folder = World(seed), tmp_path / "data"
    draw = world.draw
    folder.mkdir()

    def write(name):
        rows = world.rows(
            draw.choice([pa.int8(), pa.int32(), pa.int64(), pa.float32(), pa.float64()])
        )
        if name != "first" and draw.random() < 0.1:
            rows = rows.drop_columns("key")
        rows = rows.select(draw.sample(rows.column_names, rows.num_columns))
        if draw.random() < 0.5:
            return marquet.write(rows, folder / name, page_rows=100, row_group_rows=1000)
        return pq.write_table(
            rows,
            folder / name,
            row_group_size=draw.choice([100, 5000]),
            data_page_size=500,
            write_batch_size=50,
        )

    def truth():
        schema = pa.schema({"id": pa.int64(), "key": pa.float64(), "name": pa.string()})
        return pq.read_table(folder, schema=schema)

    write("first")
    for step in range(30):
        others = sorted(path for path in folder.iterdir() if path.name != "first")
        action = draw.choice(["add"] * 4 + ["index"] * 4 + ["replace", "remove", "rewrite", "harm"])
        if action == "add" or not others:
            write(f"{step}.parquet")
        elif action == "replace":
            write(draw.choice(others).name)
        elif action == "remove":
            draw.choice(others).unlink()
        elif action == "rewrite":
            path = draw.choice(others)
            pq.write_table(pq.read_table(path).sort_by([("id", "descending")]), path)
        else:
            kept = marquet.open(folder)
            if action == "harm":
                world.harm(tmp_path / "_marquet/data")
            else:
                assert (
                    marquet.index(
                        folder, keys=["key", "name"][: draw.randint(1, 2)]
                    ).files_unindexed
                    == 0
                )
            world.check(kept, truth())
        world.check(marquet.open(folder), truth())
    assert world.with_index >= 30


@pytest.mark.parametrize("seed", range(4))
def test_a_table(tmp_path, seed):
    world, uri = World(seed), f"sqlite:///{tmp_path}/catalog.db"
    draw, key_type = world.draw, pa.int32()
    catalog = marquet.iceberg.Catalog(uri, warehouse=tmp_path / "lake")
    table = catalog.create_table(
        "db.t", world.rows(key_type).schema, partition_by=["truncate(5000, id)"] * (seed % 2)
    )
    place = table.index(keys=["key", "name"]).location
    theirs = SqlCatalog("default", uri=uri)
    history = {}

    for step in range(20):
        other = theirs.load_table("db.t")
        action = draw.choice(
            ["append"] * 4 + ["index"] * 2 + ["their append", "their delete", "compact", "harm"]
        )
        if step == 10:
            key_type = pa.int64()
            other.update_schema().update_column("key", LongType()).commit()
        elif action == "append" or not history:
            table.append(world.rows(key_type))
        elif action == "their append" and seed % 2 == 0:
            other.append(world.rows(key_type))
        elif action == "their delete" and seed % 2 == 0:
            other.delete(f"name = 'n{draw.randrange(40)}'")
        elif action == "compact":
            table.compact()
        elif action == "harm":
            world.harm(place)
        else:
            assert table.index(keys=["key", "name"]).files_unindexed == 0

        table.refresh()
        history[table.current_snapshot.id] = truth = theirs.load_table("db.t").scan().to_arrow()
        earlier = draw.choice(list(history))
        for handle in table, catalog.load_table("db.t"):
            world.check(handle, truth)
            world.check(handle.at(earlier), history[earlier])
    assert world.with_index >= 60
