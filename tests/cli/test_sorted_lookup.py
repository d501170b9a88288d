"""What sorting buys a reader."""

import datetime as dt

import marquet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import workloads


def test_one_tenants_hour_takes_one_round_and_few_bytes(cli, minio, link, tmp_path):
    source, url = tmp_path / "events.parquet", minio.url("sorted/events.parquet")
    events = workloads.events()
    pq.write_table(events, source, compression="none", use_dictionary=False)
    cli("write", source, url, "--sort-by", "tenant, ts", env=minio.env)

    keys = events.select(["id", "tenant", "ts"])
    file = marquet.open(url, storage=link.storage)
    where = "tenant = ? and ts >= ? and ts < ?"
    for turn, tenant in enumerate(range(7, 500, 61)):
        start = dt.datetime(2024, 5, 1 + turn, 2 * turn)
        params = [f"tenant-{tenant:03}", start, start + dt.timedelta(hours=1)]
        scan = file.read(where=where, params=params)
        rows = pa.table(scan)
        in_hour = (pc.field("ts") >= params[1]) & (pc.field("ts") < params[2])
        expected = keys.filter((pc.field("tenant") == params[0]) & in_hour)["id"].to_pylist()
        assert rows["id"].to_pylist() == expected != []
        if turn > 0:
            assert scan.stats["rounds"] == 1
            assert scan.stats["bytes_fetched"] <= 300_000
