"""A table and a list of dicts, put through the same random operations."""

import collections
import copy
import json
import random
import warnings

import pyarrow as pa

SCHEMA = "id int64, part int32, n int32, note string, user struct<age: int32>"
LAYOUTS = [{}, {"partition_by": "part"}, {"partition_by": "bucket(2, id)", "sort_by": "n"}]
IDS = range(60)


def as_bag(rows):
    return collections.Counter(json.dumps(row, sort_keys=True) for row in rows)


def age(row):
    return row["user"] and row["user"]["age"]


class Model:
    """`history` has the rows that each snapshot must give, in the schema that it had."""

    def __init__(self, lake, seed, mode, indexed):
        self.random = random.Random(seed)
        self.lake = lake
        self.name = f"db.t{seed}_{mode[:4]}_{indexed:d}"
        properties = {
            "write.delete.mode": mode,
            "write.merge.mode": mode,
            "write.delete.granularity": ["partition", "file"][seed % 2],
            "commit.manifest.min-count-to-merge": 6,
        }
        self.table = lake.ours.create_table(
            self.name, SCHEMA, keys="id", properties=properties, **LAYOUTS[seed % 3]
        )
        if indexed:
            self.table.index(keys=["id"])
        self.rows, self.history, self.log = [], {}, []
        self.note, self.extras, self.in_user = "note", [], ["age"]

    def run(self, check):
        """Does each operation at least once, and calls `check` before any snapshot may expire."""
        common = [self.append, self.upsert, self.upsert, self.delete, self.overwrite]
        others = [self.stream, self.evolve, self.add_nested, self.rename, self.drop, self.widen]
        others += [self.their_append, self.their_delete, self.their_column, self.repeat]
        upkeep = [self.compact, self.rewrite_files, self.expire, self.maintain]
        steps = common * 3 + others + upkeep
        self.random.shuffle(steps)
        for step in [self.append, self.append, *steps]:
            self.log.append(step.__name__)
            if step in (self.expire, self.maintain):
                check(self)
            step()
            self._note_snapshots(is_ours=not step.__name__.startswith("their"))
        check(self)

    def kept(self):
        """Each snapshot's id and rows. They are `None` midway through a commit of PyIceberg's."""
        return [(each.id, self.history.get(each.id)) for each in self.table.history()]

    def _note_snapshots(self, is_ours):
        self.table.refresh()
        for snapshot in self.table.history():
            is_known = is_ours or snapshot == self.table.current_snapshot
            self.history.setdefault(snapshot.id, copy.deepcopy(self.rows) if is_known else None)
        assert as_bag(self.table.read().to_pylist()) == as_bag(self.rows), self.log
        ids = self.random.sample(IDS, 3)
        found = self.table.read(where="id IN (?)", params=[ids]).to_pylist()
        assert as_bag(found) == as_bag(row for row in self.rows if row["id"] in ids), self.log

    def _new_rows(self, **fixed):
        def number():
            return self.random.choice([None, *range(9)])

        def row(id):
            user = None if number() is None else {name: number() for name in self.in_user}
            values = {"id": id, "part": self.random.choice([None, 0, 1, 2]), "n": number()}
            values |= {self.note: f"s{number()}", "user": user}
            return values | {name: number() for name in self.extras} | fixed

        return [row(id) for id in self.random.sample(IDS, self.random.randrange(1, 16))]

    def _condition(self):
        k, ids = self.random.randrange(9), self.random.sample(IDS, 6)
        return self.random.choice([
            (f"id IN ({str(ids)[1:-1]})", lambda row: row["id"] in ids),
            (f"part = {k % 3}", lambda row: row["part"] == k % 3),
            (f"NOT n < {k} AND id > 30", lambda row: row["n"] in range(k, 9) and row["id"] > 30),
            (f"user.age = {k} OR n IS NULL", lambda row: age(row) == k or row["n"] is None),
            (f"{self.note} = 's{k}'", lambda row: row[self.note] == f"s{k}"),
        ])  # fmt: skip

    def _replace(self, test, rows=()):
        """Gives the rows that go."""
        gone = [row for row in self.rows if test(row)]
        self.rows = [row for row in self.rows if not test(row)] + list(rows)
        return gone

    def _name(self):
        return f"c{len(self.log)}"

    def _gain(self, name):
        self.extras.append(name)
        for row in self.rows:
            row[name] = None

    def append(self):
        self.table.append(rows := self._new_rows())
        self.rows += rows

    def stream(self):
        with self.table.appender(max_delay=600) as out:
            for row in (rows := self._new_rows()):
                out.write([row])
        self.rows += rows

    def upsert(self):
        on = self.random.choice([["id"], ["id"], ["part", "id"]])
        report = self.table.upsert(rows := self._new_rows(), on=on)
        keys = {tuple(map(row.get, on)) for row in rows}
        gone = self._replace(lambda row: tuple(map(row.get, on)) in keys, rows)
        updated = len({tuple(map(row.get, on)) for row in gone})
        counts = report.rows_inserted, report.rows_updated, report.rows_deleted
        assert counts == (len(rows) - updated, updated, len(gone) - updated), self.log

    def delete(self):
        where, test = self._condition()
        assert self.table.delete(where).rows_deleted == len(self._replace(test)), (where, self.log)

    def overwrite(self):
        part = self.random.randrange(3)
        report = self.table.overwrite(rows := self._new_rows(part=part), "part = ?", [part])
        gone = self._replace(lambda row: row["part"] == part, rows)
        assert (report.rows_inserted, report.rows_deleted) == (len(rows), len(gone)), self.log

    def repeat(self):
        rows, key = self._new_rows(), self._name()
        first = self.table.upsert(rows, on="id", idempotency_key=key)
        again = self.table.upsert(self._new_rows(), on="id", idempotency_key=key)
        assert again.snapshot == first.snapshot
        self._replace(lambda row: row["id"] in {new["id"] for new in rows}, rows)

    def evolve(self):
        self._gain(self._name())
        self.table.append(rows := self._new_rows(**{self._name(): 7}), evolve=True)
        self.rows += rows

    def add_nested(self):
        self.table.alter(add={f"user.{self._name()}": "int32"})
        self.in_user.append(self._name())
        for row in self.rows:
            if row["user"]:
                row["user"][self._name()] = None

    def rename(self):
        self.table.alter(rename={self.note: self._name()})
        for row in self.rows:
            row[self._name()] = row.pop(self.note)
        self.note = self._name()

    def drop(self):
        """A column that takes the name of a dropped one has none of its values."""
        self.table.alter(drop=[self.note], add={self.note: "string"})
        for row in self.rows:
            row[self.note] = None

    def widen(self):
        self.table.alter(widen={"n": "int64", "user.age": "int64"})

    def compact(self):
        self.table.compact()

    def rewrite_files(self):
        self.table.rewrite_files()

    def expire(self):
        self.table.expire_snapshots(older_than=0)
        self.table.remove_orphans(older_than=0)

    def maintain(self):
        self.table.maintain(keep_history=0)

    def theirs(self):
        return self.lake.theirs.load_table(self.name)

    def their_append(self):
        table = self.theirs()
        table.append(pa.Table.from_pylist(rows := self._new_rows(), table.schema().as_arrow()))
        self.rows += rows

    def their_delete(self):
        low = self.random.choice(IDS)
        with warnings.catch_warnings(action="ignore"):  # That it only copies, or found no row.
            self.theirs().delete(f"id >= {low} and id < {low + 10}")
        self._replace(lambda row: low <= row["id"] < low + 10)

    def their_column(self):
        with self.theirs().update_schema() as update:
            update.union_by_name(pa.schema({self._name(): pa.int64()}))
        self._gain(self._name())
