"""Files of known rows, and a lookup among them."""

import marquet
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 500


def part(number, rows=ROWS):
    ids = range(number * rows, (number + 1) * rows)
    return pa.table(
        {
            "id": ids,
            "key": [f"k{n * 7919 % 1_000_003}" for n in ids],
            "tenant": [n % 3 for n in ids],
            "text": [f"text {n}" * 4 for n in ids],
        }
    )


def key_of(n):
    return f"k{n * 7919 % 1_000_003}"


def add(folder, *numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        pq.write_table(part(number), folder / f"{number:03}.parquet")


def home(folder):
    return folder.parent / "_marquet" / folder.name


def find(source, n, **options):
    """The ids under a key, and how many files were searched without the index."""
    arguments = {"columns": ["id"], "where": "key = ?", "params": [key_of(n)], **options}
    scan = (
        source.read(**arguments) if hasattr(source, "read") else marquet.read(source, **arguments)
    )
    return scan.to_pydict()["id"], scan.stats["files_unindexed"]
