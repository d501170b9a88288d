"""The types of keys, their spread, and the layouts of the files that hold them."""

import datetime
import decimal
import uuid

import marquet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from key_index.samples import key_of, part


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (None, "no key index to bring up to date"),
        (["keys"], 'did you mean "key"'),
        (["boxes"], 'column "boxes" is struct<a: int64>, not a single value'),
        (["text['a']"], "inside a map, JSON or a variant, so it cannot be a key"),
        (["day"], 'column "day" names folders'),
    ],
)
def test_what_cannot_be_a_key(tmp_path, keys, message):
    marquet.write([{"key": 1, "boxes": [{"a": 1}], "text": ""}], tmp_path / "data/day=1/a.parquet")
    with pytest.raises(marquet.InvalidArgumentError, match=message):
        marquet.index(tmp_path / "data", keys=keys)
    assert not list(tmp_path.glob("_marquet/*/*"))


def moment(n, **zone):
    return datetime.datetime(2024, 5, 1, **zone) + datetime.timedelta(seconds=n)


KEY_TYPES = [
    (pa.bool_(), lambda n: n == 77),
    (pa.int8(), lambda n: n - 128),
    (pa.uint32(), lambda n: 2**32 - 1 - n),
    (pa.uint64(), lambda n: 2**64 - 1 - n),
    (pa.float16(), lambda n: -(n - 77) / 4),
    (pa.float32(), lambda n: -(n - 77) / 4),
    (pa.float64(), lambda n: -float(n - 77)),
    (pa.decimal128(9, 2), lambda n: decimal.Decimal(n - 100) / 100),
    (pa.decimal256(50, 2), lambda n: decimal.Decimal(n - 100) / 100),
    (pa.date32(), lambda n: datetime.date(1500 + n, 1, 1)),
    (pa.time32("ms"), lambda n: moment(n).time()),
    (pa.timestamp("ns"), moment),
    (pa.timestamp("s", "Asia/Tokyo"), lambda n: moment(n, tzinfo=datetime.UTC)),
    (pa.duration("s"), lambda n: datetime.timedelta(seconds=n)),
    (pa.large_string(), lambda n: "" if n == 77 else f"é{n}"),
    (pa.dictionary(pa.int32(), pa.string()), str),
    (pa.binary(), lambda n: bytes([n, 255])),
    (pa.binary(3), lambda n: bytes([0, n, 255])),
    (pa.uuid(), lambda n: uuid.UUID(int=n)),
]


@pytest.mark.parametrize(
    ("type", "value"),
    KEY_TYPES,
    ids=lambda each: str(each)[:22] if isinstance(each, pa.DataType) else "",
)
def test_a_key_of_any_type_even_in_a_struct(tmp_path, type, value):
    keys = pa.array([value(n) if n % 10 else None for n in range(200)], type)
    inside = pa.StructArray.from_arrays([keys], ["k"], mask=pa.array([n == 1 for n in range(200)]))
    (tmp_path / "data").mkdir()
    pq.write_table(pa.table({"n": range(200), "k": keys, "s": inside}), tmp_path / "data/a.parquet")
    marquet.index(tmp_path / "data", keys=["k", "s.k"])
    wanted = abs(value(77)) if pa.types.is_floating(type) else value(77)
    for column in "k", "s.k":
        scan = marquet.read(tmp_path / "data", ["n"], f"{column} = ?", [wanted], explain=True)
        assert (scan.to_pydict(), scan.stats["files_unindexed"]) == ({"n": [77]}, 0)
        assert f'the key index on "{column}" (1 run) left 1 row in 1 file' in scan.explain()


def test_keys_with_one_hash_are_told_apart(tmp_path):
    """Both have the same 48 bits under the name `id`, as the plan shows."""
    twins = [9_084_302, 42_897_551]
    for twin in twins:
        marquet.write([{"id": twin}, {"id": 1}], tmp_path / f"data/{twin}.parquet")
    marquet.index(tmp_path / "data", keys="id")
    for twin in twins:
        scan = marquet.read(tmp_path / "data", where=f"id = {twin}", explain=True)
        assert scan.to_pylist() == [{"id": twin}]
        assert "left 2 rows in 2 files" in scan.explain()


def test_explain_does_not_call_the_index_a_part_of_the_files(tmp_path):
    marquet.write([{"id": 1}, {"id": 2}], tmp_path / "data/a.parquet")
    marquet.index(tmp_path / "data", keys="id")
    scan = marquet.read(tmp_path / "data", where="id = 1", explain=True)
    assert scan.count() == 1
    assert scan.stats["bytes_fetched"] > scan.stats["file_bytes"]
    assert " of " not in scan.explain().splitlines()[-1]


def test_int96_read_in_another_unit_is_not_covered(tmp_path):
    (tmp_path / "data").mkdir()
    table = pa.table({"at": pa.array([1_000_000_500, 5], pa.timestamp("ns"))})
    pq.write_table(
        table, tmp_path / "data/a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    marquet.index(tmp_path / "data", keys="at")
    where = {"where": "at = '1970-01-01 00:00:01'", "int96_unit": "us"}
    found = marquet.read(tmp_path / "data", **where).count()
    marquet.drop_index(tmp_path / "data")
    assert found == marquet.read(tmp_path / "data", **where).count()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"data_page_version": "2.0"},
        {"write_page_index": True},
        {"dictionary_pagesize_limit": 5000},
    ],
)
def test_any_writers_files_are_read_by_the_page(tmp_path, options):
    table = part(0, 60_000)
    table = table.append_column("tags", pa.array([[n] * (n % 3) for n in range(60_000)]))
    (tmp_path / "data").mkdir()
    options = {"use_dictionary": "dictionary_pagesize_limit" in options, **options}
    pq.write_table(
        table,
        tmp_path / "data/a.parquet",
        row_group_size=25_000,
        data_page_size=4000,
        write_batch_size=100,
        **options,
    )
    marquet.index(tmp_path / "data", keys="key", memory_bytes="1MiB")
    data = marquet.open(tmp_path / "data")
    ids = [0, 24_999, 25_000, 31_234, 59_999]
    found = data.read(where="key IN (?)", params=[[key_of(n) for n in ids]]).to_arrow()
    assert found.to_pylist() == table.take(ids).to_pylist()
    scan = data.read(["key", "text"], "key = ?", [key_of(44_444)])
    assert scan.count() == len(scan.to_pylist()) == 1
    assert scan.stats["pages_read"] == 2
    assert scan.stats["bytes_fetched"] < 25_000


def test_a_heavy_key_has_a_list_until_a_scan_is_cheaper(tmp_path):
    ids = pa.array(range(200_000))
    keys = [
        0 if n % 3 == 0 else 1 if n % 200 == 1 else 2 if n > 100_000 else n for n in range(200_000)
    ]
    table = pa.table({"id": ids, "key": keys})
    for number in range(4):
        marquet.write(table.slice(number * 50_000, 50_000), tmp_path / f"data/{number}.parquet")
        status = marquet.index(tmp_path / "data", keys="key")
    assert status.bytes < 4 * status.rows
    for key, is_scanned in (0, True), (1, False), (2, True), (5, False):
        scan = marquet.read(tmp_path / "data", where=f"key = {key}", explain=True)
        assert scan.to_arrow().equals(table.filter(pc.field("key") == key))
        assert (
            ("a scan is cheaper" in scan.explain())
            == is_scanned
            == (scan.stats["files_unindexed"] != 0)
        )
