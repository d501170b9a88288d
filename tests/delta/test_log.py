"""What the protocol allows in a log, and what is wrong there."""

import concurrent.futures
import datetime as dt
import decimal
import json
import uuid

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta.logs import Log, definition, field, mapped, protocol, removal
from delta.test_delta_rs import theirs
from deltalake import DeltaTable
from marquet import _native, splits


def numbers(root, where=None, **options):
    return marquet.open(root, **options).read(["n"], where).to_pydict()["n"]


@pytest.mark.parametrize("storage", ["u", "p", "i"])
def test_a_new_vector_replaces_the_old_in_whatever_order_the_commit_has_them(tmp_path, storage):
    log = Log(tmp_path)
    whole = log.file("a.parquet", range(70_000))
    first = log.without(whole, [1], storage)
    second = log.without(whole, [1, *range(3, 69_999)], storage)
    log.commit(whole)
    log.commit(removal(whole), first)
    log.commit(second, removal(first))
    assert numbers(tmp_path) == [row["n"] for row in theirs(tmp_path)] == [0, 2, 69_999]
    assert numbers(tmp_path, "n < 3", table_version=2) == [0, 2]
    marquet.index(tmp_path, keys="n")
    table = marquet.open(tmp_path)
    assert (table.num_rows, numbers(tmp_path, "n IN (1, 2, 3)")) == (3, [2])
    assert [part.read().count() for part in splits.plan(table.read())] == [3]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda vector, path: path.write_bytes(path.read_bytes()[:-5] + b"\xff" * 5), "checksum"),
        (lambda vector, path: vector.update(cardinality=1), "more than its table says"),
        (lambda vector, path: vector.update(cardinality=10**9), "fewer rows"),
        (lambda vector, path: vector.update(cardinality=10**12), "is limited to"),
        (lambda vector, path: vector.update(offset=1), "another length"),
        (lambda vector, path: vector.update(storageType="x"), "not supported"),
        (lambda vector, path: path.unlink(), "deletion_vector_"),
    ],
)
def test_a_vector_that_cannot_be_trusted_fails_the_read(tmp_path, damage, message):
    log = Log(tmp_path)
    add = log.without(log.file("a.parquet", range(9)), [1, 5])
    damage(add["add"]["deletionVector"], next(tmp_path.glob("ab/*.bin")))
    log.commit(add)
    with pytest.raises(marquet.Error, match=message):
        numbers(tmp_path)


@pytest.fixture
def checkpointed(tmp_path):
    """A log of the numbers 0 to 3, and the rows of its checkpoint at version 3."""
    log = Log(tmp_path, protocol("v2Checkpoint"), definition([field("n", "long")]))
    classic = Log(tmp_path / "_classic")
    for n in range(3):
        classic.commit(add := log.file(f"{n}.parquet", [n]))
        log.commit(add)
    DeltaTable(classic.root).create_checkpoint()
    log.commit(log.file("3.parquet", [3]))
    return log, pq.read_table(classic.path("checkpoint.parquet"))


def drop_commits(log):
    for version in range(4):
        log.path(version=version).unlink()


def test_a_checkpoint_in_parts_counts_only_when_it_is_whole(checkpointed):
    log, rows = checkpointed
    parts = [log.path(f"checkpoint.{n:010}.{2:010}.parquet", 3) for n in (1, 2)]
    pq.write_table(rows[:2], parts[0])
    assert numbers(log.root) == [0, 1, 2, 3]
    drop_commits(log)
    with pytest.raises(marquet.CorruptError, match="no longer has commit 0"):
        numbers(log.root)
    pq.write_table(rows[2:], parts[1])
    assert (numbers(log.root), numbers(log.root, table_version=3)) == ([0, 1, 2, 3], [0, 1, 2])
    with pytest.raises(marquet.NotFoundError, match="which version 2 needs"):
        numbers(log.root, table_version=2)


@pytest.mark.parametrize(
    "name", ["parquet", f"{uuid.UUID(int=7)}.parquet", f"{uuid.UUID(int=7)}.json"]
)
def test_a_checkpoint_of_any_name_may_keep_its_files_in_sidecars(checkpointed, name):
    log, rows = checkpointed
    (log.folder / "_sidecars").mkdir()
    pq.write_table(rows.select(["add"]), log.folder / "_sidecars/a b.parquet")
    sidecar = {"path": "a%20b.parquet", "sizeInBytes": 1, "modificationTime": 1}
    path = log.path(f"checkpoint.{name}", 3)
    if name.endswith("json"):
        path.write_text(log.path(version=0).read_text() + json.dumps({"sidecar": sidecar}))
    else:
        sidecars = pa.array([sidecar] + [None] * (len(rows) - 1))
        pq.write_table(
            rows.select(["protocol", "metaData"]).append_column("sidecar", sidecars), path
        )
    drop_commits(log)
    assert numbers(log.root) == [0, 1, 2, 3]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_follow_renames_and_keep_their_index(tmp_path, mode):
    def defined(first, second):
        inner = {"type": "struct", "fields": [mapped(second, "long", 4, "c4")]}
        fields = [mapped(first, "long", 1, "c1"), mapped("s", inner, 2, "c2")]
        fields.append(mapped("p", "integer", 3, "c3"))
        return definition(fields, ["p"], **{"delta.columnMapping.mode": mode})

    def stored(name, kind, number):
        """What the mode must not go by is misleading."""
        number = number if mode == "id" else 9 - number
        name = name if mode == "name" else f"other {name}"
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    inner = stored("c4", pa.int64(), 4)
    schema = pa.schema([stored("c1", pa.int64(), 1), stored("c2", pa.struct([inner]), 2)])
    log = Log(tmp_path, protocol("columnMapping"), defined("a", "b"))
    rows = pa.table([[1], [{inner.name: 2}]], schema=schema)
    log.commit(log.file("a.parquet", rows, partitionValues={"c3": "7"}))
    marquet.index(tmp_path, keys="a")
    far = log.file("b.parquet", rows, {"minValues": {"c1": 5}}, partitionValues={"c3": ""})
    log.commit(defined("b", "a"), far)
    (tmp_path / "b.parquet").unlink()
    scan = marquet.open(tmp_path).read(where="b = 1")
    assert scan.to_pylist() == [{"b": 1, "s": {"a": 2}, "p": 7}]
    assert scan.stats["files_unindexed"] == 0
    assert [part.read().to_pylist() for part in splits.plan(scan)] == [scan.to_pylist()]


@pytest.mark.parametrize(
    ("stored", "old", "new", "value"),
    [
        (pa.array([3], pa.int8()), "byte", "long", 3),
        (pa.array([3], pa.int32()), "integer", "double", 3.0),
        (pa.array([3], pa.int64()), "long", "decimal(22,2)", decimal.Decimal("3.00")),
        (pa.array([1.1], pa.float32()), "float", "double", 1.100000023841858),
        (
            pa.array([decimal.Decimal("1.5")]),
            "decimal(2,1)",
            "decimal(20,3)",
            decimal.Decimal("1.5"),
        ),
        (pa.array([dt.date(2024, 5, 1)]), "date", "timestamp_ntz", dt.datetime(2024, 5, 1)),
    ],
)
def test_old_files_are_read_and_filtered_in_a_widened_type(tmp_path, stored, old, new, value):
    column = field("n", new, **{"delta.typeChanges": [{"fromType": old, "toType": new}]})
    log = Log(tmp_path, protocol("typeWidening", "timestampNtz"), definition([column]))
    bound = {"n": 1.1 if old == "float" else str(stored[0])}
    log.commit(
        log.file("a.parquet", pa.table({"N": stored}), {"minValues": bound, "maxValues": bound})
    )
    for _ in "plain", "indexed":
        table = marquet.open(tmp_path)
        assert table.read(where="n = ?", params=[value]).to_pylist() == [{"n": value}]
        assert table.read(where="n > ?", params=[value]).count() == 0
        marquet.index(tmp_path, keys="n")


def test_text_that_spark_has_cut_is_still_found(tmp_path):
    log = Log(tmp_path, protocol(), definition([field("n", "string")]))
    texts = ["a" * 32 + "\U0001f600", "b" * 31 + "\U0001f600!", "c" * 40]
    maxima = ["a" * 32 + "\ufffd", "b" * 31 + "?\ufffd", "c" * 32]
    for text, most in zip(texts, maxima, strict=True):
        log.commit(log.file(f"{text[0]}.parquet", [text], {"maxValues": {"n": most}}))
    assert [numbers(tmp_path, f"n = '{text}'") for text in texts] == [[text] for text in texts]


def test_one_file_is_known_under_each_spelling_of_its_path(tmp_path):
    log = Log(tmp_path / "t")
    own, other = log.file("a %20.parquet", [1]), log.file("../b.parquet", [2])
    own["add"]["path"], other["add"]["path"] = (
        "a%20%2520.parquet",
        (tmp_path / "b.parquet").as_uri(),
    )
    log.commit(own, other, {"unknown": {"x": 1}})
    assert sorted(numbers(log.root)) == [1, 2]
    log.commit({"remove": {"path": (log.root / "a %20.parquet").as_uri()}})
    (tmp_path / "link").symlink_to(log.root)
    for root in log.root, f"{log.root}//", f"{log.root}/../t", tmp_path / "link":
        assert numbers(root) == [2]


def test_a_file_that_was_replaced_is_not_read_with_the_old_ones_vector(tmp_path):
    log = Log(tmp_path)
    log.commit(log.without(log.file("a.parquet", range(5)), [0]))
    log.file("a.parquet", range(500))
    with pytest.raises(marquet.CorruptError, match=r"a\.parquet: it has .* so it was replaced"):
        numbers(tmp_path)


def test_an_overwrite_of_a_folder_spares_a_table(tmp_path):
    log = Log(tmp_path / "t")
    log.commit(log.file("a.parquet", [1]))
    for step in _native.check_replaceable, _native.remove_other_files:
        for folder in log.root, tmp_path:
            with pytest.raises(marquet.Error, match="Delta Lake table, which an overwrite would"):
                step(f"{folder}/", None, "-new.parquet")
    assert numbers(log.root) == [1]


def test_a_folders_index_can_be_dropped_once_it_is_a_table(tmp_path):
    root = tmp_path / "t[1]"
    marquet.write({"n": [1]}, root / "a.parquet")
    marquet.index(root, keys="n")
    log = Log(root)
    log.commit(log.file("a.parquet", [1]))
    with pytest.raises(marquet.Error, match="drop that"):
        marquet.index(root, keys="n")
    marquet.drop_index(root)
    assert marquet.index(root, keys="n").files == 1


CHANGE = {"delta.typeChanges": [{"fromType": "long", "toType": "integer"}]}


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (protocol("catalogManaged"), marquet.UnsupportedError, 'feature "catalogManaged"'),
        ({"protocol": {"minReaderVersion": 4}}, marquet.UnsupportedError, "reader version 4"),
        (definition([field("n", "interval day")]), marquet.UnsupportedError, '"n".*"interval day"'),
        (definition([field("n", "integer", **CHANGE)]), marquet.UnsupportedError, "change from"),
        (definition([field("n", "long")], ["x"]), marquet.CorruptError, 'partitioned by "x"'),
        ({"add": {"path": "x"}}, marquet.CorruptError, r'1\.json: line 1: action "add": "size"'),
        ([1], marquet.CorruptError, r"1\.json: line 1"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_its_cause(tmp_path, action, error, message):
    Log(tmp_path).commit(action)
    with pytest.raises(error, match=message):
        marquet.open(tmp_path)
    assert numbers(tmp_path, table_version=0) == []


def test_a_refresh_reads_only_new_commits_unless_the_table_is_another(tmp_path):
    log = Log(tmp_path / "t")
    log.commit(log.file("a.parquet", [1]))
    table = marquet.open(log.root)
    log.path(version=0).write_text("damaged")
    log.commit(log.file("b.parquet", [2]))
    table.refresh()
    assert table.read().to_pydict() == {"n": [1, 2]}
    log.root.rename(tmp_path / "old")
    log = Log(tmp_path / "t")
    for n in (7, 8, 9):
        log.commit(log.file(f"{n}.parquet", [n]))
    table.refresh()
    assert table.read().to_pydict() == {"n": [7, 8, 9]}


def test_a_long_log_gives_the_newest_version_whatever_its_hint_says(tmp_path, minio):
    log = Log(tmp_path)
    log.commit(log.file("a.parquet", [1]))
    DeltaTable(tmp_path).create_checkpoint()
    objects = {f"_delta_log/{version:020}.json": b"" for version in range(2, 1105)}
    objects |= {
        f"_delta_log/{version:020}.json": log.path(version=version).read_bytes()
        for version in (0, 1)
    }
    objects[f"_delta_log/{1098:020}.checkpoint.parquet"] = log.path(
        "checkpoint.parquet"
    ).read_bytes()
    objects[f"_delta_log/{1104:020}.json"] = json.dumps(log.file("b.parquet", [2])).encode()
    objects |= {name: (tmp_path / name).read_bytes() for name in ("a.parquet", "b.parquet")}
    folder = uuid.uuid4().hex
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: minio.put(f"{folder}/{name}", objects[name]), objects))
    root = minio.url(folder) + "/"
    for hint in b'{"version": 1098}', b'{"version": 1100}', b"torn":
        minio.put(f"{folder}/_delta_log/_last_checkpoint", hint)
        assert numbers(root, storage=minio.storage) == [1, 2]
    assert numbers(root, storage=minio.storage, table_version=3) == [1]


def test_a_first_commit_may_lack_its_schema(tmp_path):
    log = Log(tmp_path)
    log.commit(log.file("a.parquet", range(3)))
    first = min(tmp_path.glob("_delta_log/*.json"))
    actions = [json.loads(line) for line in first.read_text().splitlines()]
    whole = next(action for action in actions if "metaData" in action)
    bare = {"metaData": {k: v for k, v in whole["metaData"].items() if k != "schemaString"}}
    first.write_text("".join(json.dumps(bare if a is whole else a) + "\n" for a in actions))
    log.commit(whole)
    assert numbers(tmp_path) == [0, 1, 2]
    with pytest.raises(marquet.CorruptError, match="no schema at this version"):
        numbers(tmp_path, table_version=0)
