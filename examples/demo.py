"""Fetches single rows from many files and from one, and shows what that took."""

import argparse
import datetime
import itertools
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import marquet

EVENT_COUNT = 500_000
FILE_COUNT = 500
EVENT_SCHEMA = "id int64, ts timestamp, status string, request_id string, message string"
KEY_TYPES = ("int", "uint", "string", "uuid", "timestamp", "date", "decimal")
CANDIDATE_KEYS = 20


def events() -> Iterator[tuple[Any, ...]]:
    draw = random.Random(1)
    words = [draw.randbytes(draw.randint(1, 4)).hex() for _ in range(2_000)]
    phrases = [" ".join(draw.choices(words, k=8)) for _ in range(20_000)]
    start = datetime.datetime(2024, 5, 1)
    for number in range(EVENT_COUNT):
        moment = start + datetime.timedelta(milliseconds=170 * number)
        status = "error" if draw.random() < 0.05 else "ok"
        yield number, moment, status, draw.randbytes(16).hex(), " ".join(draw.choices(phrases, k=3))


def matching(key: str, value: object) -> dict[str, Any]:
    column = '"' + key.replace('"', '""') + '"'
    if value is None:
        return {"where": f"{column} IS NULL"}
    return {"where": f"{column} = ?", "params": [value]}


def choose_key(file: marquet.File) -> str:
    """The column that best tells one row from the others."""
    names = [field.name for field in file.schema if field.type.startswith(KEY_TYPES)]
    if not names or file.num_rows == 0:
        raise SystemExit(f"{file.name} needs some rows, and a column of integers, text or times")
    [row] = file.take([file.num_rows // 3], columns=names[:CANDIDATE_KEYS]).to_pylist()
    return min(row, key=lambda name: file.read(**matching(name, row[name])).count())


def show_costs(lookups: Mapping[str, Callable[[], marquet.Scan]], all_bytes: int) -> None:
    print(f"\n  {'':<31}  rows  requests  rounds  bytes fetched  of the data      ms")
    for label, plan in lookups.items():
        start = time.perf_counter()
        scan = plan()
        list(scan)
        seconds, stats = time.perf_counter() - start, scan.stats
        share = stats["bytes_fetched"] / all_bytes
        print(
            f"  {label:<31}{stats['rows']:>6,}{stats['requests']:>10,}{stats['rounds']:>8}"
            f"{stats['bytes_fetched']:>15,}{share:>13.2%}{seconds * 1e3:>8.1f}"
        )


def look_up_among_files(folder: Path) -> None:
    rows, key = events(), "request_id"
    for number in range(FILE_COUNT):
        part = itertools.islice(rows, EVENT_COUNT // FILE_COUNT)
        marquet.write(part, folder / f"{number:03}.parquet", schema=EVENT_SCHEMA)
    plain = marquet.open(folder)
    all_bytes = plain.stats["file_bytes"]
    first, second = plain.take([EVENT_COUNT // 3, EVENT_COUNT // 2], [key]).to_pydict()[key]
    print(f"Wrote {EVENT_COUNT:,} rows in {FILE_COUNT} files of {all_bytes:,} bytes in all.")
    print(f"\nLooking up {key!r} = {first!r}:")
    show_costs({"with no index": lambda: marquet.read(folder, **matching(key, first))}, all_bytes)

    status = marquet.index(folder, keys=[key])
    print(f"\nIndexed them by {key!r} in {status.bytes:,} bytes.")
    indexed = marquet.open(folder)
    lookups = {
        "with the index": lambda: marquet.read(folder, **matching(key, first)),
        "another key, on an open folder": lambda: indexed.read(**matching(key, second)),
    }
    show_costs(lookups, all_bytes)
    print()


def look_up(path: Path, key: str, original: str | None) -> None:
    file = marquet.open(path, cache=marquet.Cache())
    samples = marquet.open(path).take([file.num_rows // 3, file.num_rows * 2 // 3], columns=[key])
    first, second = samples.to_pydict()[key]
    print(f"\nLooking up {key!r} = {first!r}:\n")
    for name, value in file.read(**matching(key, first), limit=1).to_pylist()[0].items():
        print(f"  {name!r}: {value!r:.80}")

    lookups: dict[str, Callable[[], marquet.Scan]] = {
        "with nothing known": lambda: marquet.read(path, **matching(key, first)),
        "another key, on an open file": lambda: file.read(**matching(key, second)),
        "the same key, from the cache": lambda: file.read(**matching(key, second)),
    }
    if original:
        lookups["in the file as it was"] = lambda: marquet.read(original, **matching(key, first))
    show_costs(lookups, file.metadata.file_bytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a Parquet file to copy, instead of made-up events")
    parser.add_argument("--key", help="the column to look rows up by")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demo.parquet")
        if arguments.file:
            source = marquet.open(arguments.file)
            key = arguments.key or choose_key(source)
            written = marquet.write(source.read(), path, keys=[key])
        else:
            look_up_among_files(Path(folder, "logs"))
            key = arguments.key or "id"
            written = marquet.write(events(), path, schema=EVENT_SCHEMA, keys=[key])
        print(f"Wrote {written.num_rows:,} rows in one file of {written.file_bytes:,} bytes.")
        look_up(path, key, arguments.file)


if __name__ == "__main__":
    try:
        main()
    except marquet.Error as error:
        sys.exit(f"demo: {error}")
