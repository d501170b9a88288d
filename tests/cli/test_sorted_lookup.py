"""What sorting buys a reader."""

import datetime as dt

import duckdb
import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import workloads


def test_one_tenants_hour_takes_one_round_and_few_bytes(cli, minio, link, tmp_path):
    source, url = tmp_path / "events.parquet", minio.url("sorted/events.parquet")
    pq.write_table(workloads.events(), source, compression="none", use_dictionary=False)
    cli("write", source, url, "--sort-by", "tenant, ts", env=minio.env)

    file = marquet.open(url, storage=link.storage)
    where = "tenant = ? and ts >= ? and ts < ?"
    for turn, tenant in enumerate(range(7, 500, 61)):
        start = dt.datetime(2024, 5, 1 + turn, 2 * turn)
        params = [f"tenant-{tenant:03}", start, start + dt.timedelta(hours=1)]
        scan = file.read(where=where, params=params)
        rows = pa.table(scan)
        query = f"SELECT id FROM '{source}' WHERE {where} ORDER BY ts"
        expected = [row[0] for row in duckdb.execute(query, params).fetchall()]
        assert rows["id"].to_pylist() == expected != []
        if turn > 0:
            assert scan.stats["rounds"] == 1
            assert scan.stats["bytes_fetched"] <= 300_000
