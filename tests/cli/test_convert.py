"""`marquet write` from text, judged by DuckDB, pyarrow and Python's own readers."""

import csv
import datetime as dt
import gzip
import json
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import workloads

TEXT, INTEGER, FLOAT, DATE = "string", "int64", "double", "date32[day]"
REAL_FILES = {
    "airports.csv": [TEXT] * 5 + [FLOAT] * 2,
    "birdstrikes.csv": [TEXT] * 3 + [DATE] + [TEXT] * 6 + [INTEGER] * 4,
    "seattle-weather.csv": [DATE] + [FLOAT] * 4 + [TEXT],
    "unemployment.tsv": [INTEGER, FLOAT],
    "zipcodes.csv": [TEXT, FLOAT, FLOAT, TEXT, TEXT, TEXT],
}
READERS = {TEXT: str, INTEGER: int, FLOAT: float, DATE: dt.date.fromisoformat}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


@pytest.fixture
def convert(cli, tmp_path, out):
    def run(data, *flags, name="in.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        cli("write", tmp_path / name, out, *flags)
        return pq.read_table(out)

    return run


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_get_the_types_that_a_person_would_choose(cli, data_dir, out, name):
    assert cli("write", data_dir / name, out).stderr == ""
    table = pq.read_table(out)
    assert [str(field.type) for field in table.schema] == REAL_FILES[name]
    with open(data_dir / name, newline="") as file:
        names, *rows = csv.reader(file, delimiter="\t" if name.endswith("tsv") else ",")
    assert table.column_names == names
    for index, kind in enumerate(REAL_FILES[name]):
        expected = [READERS[kind](row[index]) if row[index] else None for row in rows]
        assert table[index].to_pylist() == expected


def test_real_json_lines_keep_every_value(cli, data_dir, out):
    cli("write", data_dir / "earthquakes.jsonl", out)
    table = pq.read_table(out)
    lines = (data_dir / "earthquakes.jsonl").read_text().splitlines()
    assert table.to_pylist() == [json.loads(line) for line in lines]
    properties = table.schema.field("properties").type
    assert [str(properties.field(name).type) for name in ("mag", "time")] == [FLOAT, INTEGER]


ORDERS = [
    {"zip": "00501", "day": dt.date(2024, 2, 1), "price": 1234.5, "note": 'Café, "Zoë"'},
    {"zip": "10001", "day": dt.date(2024, 1, 31), "price": -0.25, "note": None},
]
PLAIN = 'zip,day,price,note\n00501,2024-02-01,1234.5,"Café, ""Zoë"""\n10001,2024-01-31,-0.25,\n'
GERMAN = 'zip;day;price;note\r\n00501;01.02.2024;1.234,5;"Café, ""Zoë"""\r\n10001;31.01.2024;-0,25;'
AMERICAN = (
    "Orders,,,\n,,,\nzip,day,price,note\n"
    '00501,2/1/2024,"1,234.50","Café, ""Zoë"""\n10001,1/31/2024,(0.25),\n,,,\n'
)
SPELLINGS = {
    "german windows-1252": GERMAN.encode("cp1252"),
    "excel's unicode text": GERMAN.replace(";", "\t").encode("utf-16"),
    "american with a title": AMERICAN.encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "gzip of two members": gzip.compress(PLAIN[:30].encode()) + gzip.compress(PLAIN[30:].encode()),
    "zstd": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(convert, spelling):
    assert convert(SPELLINGS[spelling]).to_pylist() == ORDERS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_quoted_line_ends_survive_the_cuts_between_chunks(convert, tmp_path, encoding):
    draw = random.Random(1)
    pieces = ["\r\n", '"', ",", "é", "\n", "😀", "word " * 20]
    notes = ["x" + "".join(draw.choices(pieces, k=8)) for _ in range(15_000)]
    notes[7_000] *= 20_000
    with open(tmp_path / "notes", "w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows([("id", "note"), *enumerate(notes)])
    table = convert((tmp_path / "notes").read_bytes())
    assert table.to_pydict() == {"id": list(range(len(notes))), "note": notes}


def test_doubles_keep_every_bit(convert):
    draw = random.Random(2)
    values = [draw.random() * 10.0 ** draw.randint(-8, 20) for _ in range(20_000)]
    table = convert("short,long\n" + "".join(f"{value!r},{value:.17g}\n" for value in values))
    assert table.to_pydict() == {"short": values, "long": values}


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("7", "2.5", [7.0, 2.5]),
        ("7", "007", ["7", "007"]),
        ("7", "12345678901234567890", [Decimal(7), Decimal(12345678901234567890)]),
        ("1.50", "n/a", ["1.50", "n/a"]),
        ("", "3", [None, 3]),
        ("01/02/2024", "01/13/2024", [dt.date(2024, 1, 2), dt.date(2024, 1, 13)]),
        ("2024-01-02", "2024-01-02 03:00", [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3)]),
    ],
)
def test_a_value_on_the_last_line_widens_its_column(convert, usual, last, expected):
    row = "x" * 100 + ",{}\n"
    values = convert("pad,a\n" + row.format(usual) * 12_000 + row.format(last))["a"].to_pylist()
    assert len(values) == 12_001
    assert [repr(values[0]), repr(values[-1])] == [repr(value) for value in expected]


def test_a_key_or_an_accent_on_the_last_line_is_found(convert):
    table = convert('{"a": 1}\n' * 100_000 + '{"b": [true]}\n', name="in.jsonl")
    assert table.slice(99_999).to_pylist() == [{"a": 1, "b": None}, {"a": None, "b": [True]}]
    table = convert('{"a": 1}\n' * 100_000 + '{"b": 5}\n', "--sort-by", "b", name="in.jsonl")
    assert table["b"][0].as_py() == 5
    table = convert(b"a\n" + b"plain text\n" * 150_000 + b"caf\xe9\n")
    assert table["a"][-1].as_py() == "café"


def test_a_pipe_fails_with_the_line_and_a_flag_that_fixes_it(cli, out):
    text = "pad,price\n" + ("x" * 1000 + ",7\n") * 17_000 + "x,2.5\n"
    message = cli.error("write", "-", out, input=text)
    assert message.startswith('marquet: stdin, line 17002, column "price": "2.5"')
    assert message.endswith("(try --schema 'price double')")
    assert not out.exists()
    cli("write", "-", out, "--schema", "price double", input=text)
    assert pq.read_table(out)["price"][-1].as_py() == 2.5


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"a,b\n" + b"1,2\n" * 300_000 + b"3\n4,5\n", ", line 300002: 1 field"),
        ("a.csv", b"a,b\n" + b"1,2\n" * 300_000 + b'3,"x\n4,5\n', ", line 300002: a quote"),
        ("a.jsonl", b'{"a":1}\n' * 100_000 + b'{"a":\n', ", line 100001: broken JSON"),
        ("a.csv.gz", gzip.compress(b"a\n1\n")[:-4], ": the compressed data is cut short"),
        ("a.csv.zst", pa.compress(b"a\n1\n", "zstd", asbytes=True)[:-1], ": the compressed data"),
        ("a.csv.zst", b"\x28\xb5\x2f\xfd\0\x90\x21\0\0a\n1\n", ": its zstd window is over 128 MiB"),
    ],
    ids=["ragged", "open quote", "json", "gzip", "zstd", "zstd window"],
)
def test_broken_text_names_its_place_and_publishes_nothing(cli, tmp_path, out, name, data, cause):
    (tmp_path / name).write_bytes(data)
    out.write_text("old")
    assert f"{tmp_path / name}{cause}" in cli.error("write", tmp_path / name, out)
    assert out.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {name, out.name}


def test_a_record_past_the_limit_is_refused(cli, tmp_path, out):
    (tmp_path / "a.csv").write_text('a,b\n1,2\n3,"' + "x\n" * 1_500_000)
    message = cli.error("write", tmp_path / "a.csv", out, "--line-bytes", "1MB")
    assert "line 3: a record is longer than 1.0 MB" in message
    assert "longer than 2 MiB" in cli.error(
        "write", tmp_path / "a.csv", out, "--line-bytes", "2MiB"
    )


def test_inputs_of_every_kind_are_united_by_name(cli, tmp_path, out):
    (tmp_path / "1.csv").write_text("id,zip\n1,10001\n")
    (tmp_path / "2.csv").write_text("zip;id\n00501;2\n")
    pq.write_table(pa.table({"id": pa.array([4], pa.int8())}), tmp_path / "more")
    inputs = [tmp_path / "*.csv", "/dev/stdin", tmp_path / "more"]
    cli("write", *inputs, out, input='{"id": 3, "ok": true}\n')
    assert pq.read_table(out).to_pydict() == {
        "id": [1, 2, 3, 4],
        "zip": ["10001", "00501", None, None],
        "ok": [None, None, True, None],
    }


def test_text_is_converted_from_s3_to_s3(cli, minio):
    minio.put("convert/in/orders.csv.gz", gzip.compress(PLAIN.encode()))
    minio.put("convert/big.csv", b"n\n" + b"".join(b"%d\n" % n for n in range(400_000)))
    for source, expected in [
        ("convert/in/", ORDERS),
        ("convert/in/*.gz", ORDERS),
        ("convert/big.csv", [{"n": n} for n in range(400_000)]),
    ]:
        cli("write", minio.url(source), minio.url("convert/out.parquet"), env=minio.env)
        written = pa.BufferReader(minio.get("convert/out.parquet"))
        assert pq.read_table(written).to_pylist() == expected


def test_a_rewrite_keeps_field_ids_metadata_and_annotations(cli, tmp_path):
    fields = [
        pa.field("id", pa.int32(), False, {"PARQUET:field_id": "7"}),
        pa.field("doc", pa.json_()),
        pa.field("at", pa.timestamp("ms", "Europe/Paris")),
    ]
    table = pa.table([[1], ["{}"], [5]], schema=pa.schema(fields, {"owner": "us"}))
    pq.write_table(table, tmp_path / "old.parquet")
    piped = cli("write", "-", "-", input=(tmp_path / "old.parquet").read_bytes(), text=False)
    rewritten = pq.read_table(pa.BufferReader(piped.stdout))
    assert rewritten.equals(table)
    assert rewritten.schema.metadata[b"owner"] == b"us"
    assert rewritten.schema.field("id").metadata[b"PARQUET:field_id"] == b"7"


def test_a_sort_that_spills_agrees_with_duckdb(cli, tmp_path, out):
    source = tmp_path / "events.parquet"
    pq.write_table(workloads.events(50_000), source)
    cli(
        "write", source, out, "--sort-by", "status desc, score nulls first", "--memory-bytes", "4MB"
    )
    ordered = f"FROM '{source}' ORDER BY status DESC, score NULLS FIRST, id"
    assert duckdb.sql(f"FROM '{out}'").fetchall() == duckdb.sql(ordered).fetchall()
    assert pq.read_metadata(out).row_group(0).sorting_columns == (
        pq.SortingColumn(3, descending=True),
        pq.SortingColumn(4, nulls_first=True),
    )
