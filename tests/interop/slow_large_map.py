"""The one test file that takes seconds and gigabytes to read. Run it by its path."""

import marquet
import pyarrow as pa
import pyarrow.compute as pc


def test_a_map_with_over_2_gib_of_keys_reads_in_full(data_dir):
    scan = marquet.read(str(data_dir / "parquet-testing/large_string_map.brotli.parquet"))
    entries = []
    for batch in pa.RecordBatchReader.from_stream(scan):
        keys, items = batch["arr"].keys, batch["arr"].items
        assert pc.all(pc.ends_with(keys, "aaa")).as_py()
        entries += zip(pc.binary_length(keys).to_pylist(), items.to_pylist(), strict=True)
    assert entries == [(2**30, 1), (2**30, 1)]
