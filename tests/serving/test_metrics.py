"""A handle's running totals, and the log of its retries and hedges."""

import logging
import math
import pickle

import marquet
import pytest
from link import start_link
from serving.rows import SCHEMA, by_marquet, eventually, find, rows


@pytest.fixture(scope="module")
def url(minio):
    return minio.put("metrics.parquet", by_marquet(rows(0, 30_000), keys="id"))


@pytest.mark.parametrize("cached", [False, True])
def test_totals_are_those_of_the_opening_and_every_run(link, url, cached):
    link.configure(latency=0.03)
    file = marquet.open(url, storage=link.storage, cache=marquet.Cache() if cached else None)
    opening = file.stats
    scans = [file.read(where="id = ?", params=[n]) for n in (1, 9000, 1)]
    assert [len(scan.to_pylist()) for scan in scans] == [1, 1, 1]
    metrics, traffic = file.metrics, link.traffic()
    assert (metrics["requests"], metrics["bytes_fetched"]) == (traffic.requests, traffic.bytes)
    for name in "rows", "rounds", "pages_read", "cache_hits":
        assert metrics[name] == opening[name] + sum(scan.stats[name] for scan in scans)
    times = metrics["request_seconds"]
    assert times["count"] == times["buckets"][math.inf] == traffic.requests
    assert times["buckets"][0.025] == 0 and times["sum"] >= 0.03 * traffic.requests
    assert list(times["buckets"].values()) == sorted(times["buckets"].values())
    assert file.stats == opening


def test_totals_outlast_a_refresh_and_start_anew_in_a_pickle(tmp_path):
    table = marquet.iceberg.Catalog(tmp_path / "lake").create_table("db.t", SCHEMA)
    table.append(rows(0, 5))
    marquet.write(rows(0, 5), tmp_path / "a.parquet")
    for handle in table, marquet.open(tmp_path / "a.parquet"), marquet.open(table.location):
        find(handle, 1)
        handle.refresh()
        find(handle, 2)
        assert handle.metrics["rows"] == 2
        assert pickle.loads(pickle.dumps(handle)).metrics["rows"] == 0


def test_retries_and_hedges_are_logged_with_no_secret(minio, url, caplog):
    names = {"Bucket": minio.bucket, "Key": "metrics.parquet"}
    with start_link(minio.s3) as link, caplog.at_level(logging.INFO, "marquet.requests"):
        link.configure(script=["503", "", "delay"], delay=5)
        file = marquet.open(url, storage=link.storage)
        file.read(["text"], "id = 1").to_pylist()
        assert file.metrics["retries"] == 1 and file.metrics["hedges"] >= 1
        eventually(lambda: "hedging GET" in caplog.text)
        assert (
            f"retrying GET {link.endpoint}/{minio.bucket}/metrics.parquet: HTTP 503" in caplog.text
        )

        caplog.clear()
        link.configure(script=["503"])
        signed = minio.client.generate_presigned_url("get_object", names)
        through = signed.replace(minio.endpoint, link.endpoint)
        host = {"headers": {"Host": minio.endpoint.removeprefix("http://")}}
        marquet.open(through, storage=host)
        eventually(lambda: "retrying GET" in caplog.text)
        assert "?" not in caplog.text
