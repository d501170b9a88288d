"""What lookups in events cost, in rounds and bytes, as marquet and as the proxy count them."""

import json

import duckdb
import marquet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import workloads

FLIGHTS_FILTER = "date between '2001-03-15 08:00' and '2001-03-15 09:00' and origin = 'SFO'"
ROWS = [1_234_567, 17, 1_999_999, 654_321]


@pytest.fixture(scope="module")
def events():
    return workloads.events()


@pytest.fixture(scope="module")
def laid_out(events, minio):
    url = minio.url("lookup-cost/laid-out.parquet")
    marquet.write(events, url, keys=["id", "request_id"], storage=minio.storage)
    return url


@pytest.fixture(scope="module")
def from_pyarrow(events, minio, tmp_path_factory):
    path = tmp_path_factory.mktemp("lookup-cost") / "pyarrow.parquet"
    pq.write_table(events, path, compression="zstd", write_page_index=True)
    return minio.put("lookup-cost/pyarrow.parquet", path)


def look_up(file, events, key, row):
    """Checks the row, and returns the scan's counters."""
    scan = file.read(columns=[key, "output"], where=f"{key} = ?", params=[events[key][row].as_py()])
    assert scan.to_pylist() == events.select([key, "output"]).slice(row, 1).to_pylist()
    return scan.stats


@pytest.mark.parametrize(
    ("layout", "key", "cold", "after"),
    [
        ("laid_out", "id", (2, 550_000), (1, 150_000)),
        ("laid_out", "request_id", (4, 8_000_000), (2, 2_500_000)),
        ("from_pyarrow", "id", (2, 3_500_000), (1, 3_000_000)),
    ],
)
def test_a_lookup_stays_within_its_rounds_and_bytes(
    request, link, events, layout, key, cold, after
):
    url = request.getfixturevalue(layout)
    link.configure(latency=0.02)
    file = marquet.open(url, storage=link.storage)
    stats = look_up(file, events, key, ROWS[0])
    traffic = link.traffic()
    assert file.stats["rounds"] + stats["rounds"] <= cold[0]
    assert file.stats["bytes_fetched"] + stats["bytes_fetched"] <= cold[1]
    assert file.stats["requests"] + stats["requests"] <= traffic.requests
    assert traffic.bytes >= file.stats["bytes_fetched"] + stats["bytes_fetched"]

    for row in ROWS[1:]:
        stats = look_up(file, events, key, row)
        assert stats["rounds"] <= after[0]
        assert stats["bytes_fetched"] <= after[1]


def test_the_proxy_sees_what_the_counters_say(link, events, laid_out):
    link.configure(latency=0.2)
    scan = marquet.read(
        laid_out, where="id = ?", params=[events["id"][5].as_py()], storage=link.storage
    )
    assert scan.to_pylist() == events.slice(5, 1).to_pylist()
    traffic = link.traffic()
    assert (traffic.rounds, traffic.requests, traffic.bytes) == tuple(
        scan.stats[name] for name in ("rounds", "requests", "bytes_fetched")
    )


def test_a_thousand_keys_take_one_round_on_a_kept_handle(minio, events, laid_out):
    file = marquet.open(laid_out, storage=minio.storage)
    look_up(file, events, "id", 0)
    wanted = events.select(["id", "output"]).take(list(range(7, events.num_rows, 2000)))
    scan = file.read(columns=["id", "output"], where="id in (?)", params=[wanted["id"].to_pylist()])
    assert pa.table(scan) == wanted
    assert scan.stats["rounds"] == 1


def test_a_repeated_lookup_with_a_cache_fetches_and_decompresses_nothing(minio, events, laid_out):
    file = marquet.open(laid_out, storage=minio.storage, cache=marquet.Cache(memory_bytes=1 << 28))
    for key in ("id", "request_id"):
        look_up(file, events, key, ROWS[0])
        again = look_up(file, events, key, ROWS[0])
        assert (again["requests"], again["pages_decompressed"]) == (0, 0)


def test_a_file_of_ten_times_events_takes_three_rounds_cold_and_one_after(events, tmp_path):
    path = tmp_path / "large.parquet"
    step = pc.max(events["id"]).as_py() + 1
    with marquet.Writer(path, events.schema, keys=["id", "request_id"]) as writer:
        for copy in range(10):
            writer.write(events.set_column(0, "id", pc.add(events["id"], copy * step)))

    file = marquet.open(path, tail_bytes=384 << 10)
    for copy, most_rounds in [(7, 3 - file.stats["rounds"]), (0, 1), (9, 1), (3, 1)]:
        key = events["id"][ROWS[0]].as_py() + copy * step
        scan = file.read(columns=["id", "output"], where="id = ?", params=[key])
        assert scan.to_pylist() == [{"id": key, "output": events["output"][ROWS[0]].as_py()}]
        assert scan.stats["rounds"] <= most_rounds
    path.unlink()


def test_an_hour_of_flights_takes_two_rounds_and_little_once_rewritten(cli, minio, data_dir):
    path = data_dir / "flights-3m.parquet"
    query = f"select date, delay, origin from read_parquet(?) where {FLIGHTS_FILTER}"
    expected = duckdb.execute(query, [str(path)]).to_arrow_table().to_pylist()
    assert len(expected) == 31

    def read(url):
        options = ["--columns", "date,delay,origin", "--where", FLIGHTS_FILTER, "--stats=json"]
        result = cli("read", url, *options, "--format", "parquet", env=minio.env, text=False)
        assert pq.read_table(pa.BufferReader(result.stdout)).to_pylist() == expected
        return json.loads(result.stderr)

    original = minio.put("lookup-cost/flights-3m.parquet", path)
    assert read(original)["rounds"] == 2

    rewritten = minio.url("lookup-cost/flights-rewritten.parquet")
    cli("write", original, rewritten, env=minio.env)
    stats = read(rewritten)
    assert stats["rounds"] == 2
    assert stats["bytes_fetched"] <= (384 << 10) + 150_000
