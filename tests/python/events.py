"""A file that pyarrow wrote, and a source of it that records and fails on request."""

import functools
import io

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 20_000


@functools.cache
def events_bytes():
    table = pa.table({"id": range(ROWS), "text": [f"row {n}" for n in range(ROWS)]})
    buffer = io.BytesIO()
    pq.write_table(
        table,
        buffer,
        row_group_size=5000,
        data_page_size=4096,
        write_batch_size=250,
        compression="none",
        use_dictionary=False,
        write_page_index=True,
        write_page_checksum=True,
    )
    return buffer.getvalue()


def ids(scan):
    return scan.to_pydict()["id"]


class Source:
    def __init__(self):
        self.ranges = []
        self.error = None

    def byte_length(self):
        return len(events_bytes())

    def read_range(self, offset, length):
        if self.error is not None:
            raise self.error
        self.ranges.append((offset, length))
        return events_bytes()[offset : offset + length]
