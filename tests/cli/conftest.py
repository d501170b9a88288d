"""Rows and ways to read them back, for the tests of the command."""

import json
import random

import marquet
import pyarrow as pa
import pytest


@pytest.fixture(scope="session")
def rows_of(cli):
    """The rows that `marquet read` prints."""

    def read(*arguments, **options):
        printed = cli("read", *arguments, "--format", "jsonl", **options).stdout
        return [json.loads(line) for line in printed.splitlines()]

    return read


@pytest.fixture(scope="session")
def events():
    """200,000 rows, nearly all of whose bytes are `noise`."""
    draw = random.Random(7)
    return pa.table(
        {
            "id": range(200_000),
            "kind": [draw.choice(["a", "a", "b", "c", None]) for _ in range(200_000)],
            "noise": [draw.randbytes(20).hex() for _ in range(200_000)],
        }
    )


@pytest.fixture(scope="session")
def stored_events(events, minio):
    """The URL of `events` as four files in MinIO, with pages of 500 rows, and their bytes."""
    url = minio.url("shell-events/")
    files = [
        marquet.write(part, f"{url}{n}.parquet", storage=minio.storage, page_rows=500)
        for n, part in enumerate(events.to_batches(50_000))
    ]
    return url, sum(file.file_bytes for file in files)
