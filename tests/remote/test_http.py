"""HTTP and HTTPS against nginx, and against servers that bend the rules."""

import gzip
import io
import os

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers

DIRECTIVES = """
location /whole/ { max_ranges 0; rewrite ^/whole(.*) $1 break; }
location /untagged/ { etag off; rewrite ^/untagged(.*) $1 break; }
location /moved/ { rewrite ^/moved(.*) $1 permanent; }
location /loop { return 302 /loop; }
location /downgrade { return 302 http://127.0.0.1:$server_port/sample.parquet; }
location /private/ {
  if ($http_x_key != "open sesame") { return 403; }
  rewrite ^/private(.*) $1 break;
}
"""


@pytest.fixture(scope="module")
def nginx(start_server, sample):
    server = start_server(servers.start_nginx(DIRECTIVES))
    (server.root / "sample.parquet").write_bytes(sample.data)
    return server


@pytest.mark.parametrize("place", ["", "/whole", "/untagged", "/moved"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_reads_from_nginx(nginx, sample, scheme, place):
    sample.check(f"{getattr(nginx, scheme)}{place}/sample.parquet", ca_bundle=nginx.certificate)


def test_certificates_and_their_names_are_verified(nginx, failure):
    assert "certificate" in failure(lambda: marquet.open(f"{nginx.https}/sample.parquet"))
    misnamed = f"https://localhost:{nginx.tls_port}/sample.parquet"
    assert "localhost" in failure(
        lambda: marquet.open(misnamed, storage={"ca_bundle": nginx.certificate})
    ).removeprefix(misnamed)


def test_sends_custom_headers(nginx, sample, failure):
    url = f"{nginx.http}/private/sample.parquet"
    sample.check(url, headers={"X-Key": "open sesame"})
    assert failure(lambda: marquet.open(url)) == f"{url}: access denied (HTTP 403)"


def test_an_error_shows_neither_query_nor_password(nginx, failure):
    url = f"http://me:secret@127.0.0.1:{nginx.port}/none?signature=secret"
    assert failure(lambda: marquet.open(url)) == f"{nginx.http}/none: not found (HTTP 404)"


def test_refuses_endless_and_insecure_redirects(nginx, failure):
    assert "more than 10 times" in failure(lambda: marquet.open(f"{nginx.http}/loop"))
    assert "to plain HTTP" in failure(
        lambda: marquet.open(f"{nginx.https}/downgrade", storage={"ca_bundle": nginx.certificate})
    )


@pytest.mark.parametrize("place", ["", "/whole"])
def test_reads_files_shorter_than_the_tail_and_footers_longer(nginx, place, failure):
    for name, note in [("short file é", ""), ("long-footer", "x" * (5 << 20))]:
        table = pa.table({"a": [1, 2]}, metadata={"note": note})
        pq.write_table(table, nginx.root / name, store_schema=bool(note))
        assert pa.table(marquet.read(f"{nginx.http}{place}/{name}"))["a"].to_pylist() == [1, 2]
    (nginx.root / "empty").write_bytes(b"")
    assert "Parquet" in failure(lambda: marquet.open(f"{nginx.http}{place}/empty"))


@pytest.mark.parametrize("place", ["", "/untagged"])
def test_a_replaced_file_is_an_error(nginx, sample, other_sample, place, failure):
    path = nginx.root / "replaced"
    path.write_bytes(sample.data)
    os.utime(path, (1e9, 1e9))
    file = marquet.open(f"{nginx.http}{place}/replaced")
    path.write_bytes(other_sample.data)
    assert "replaced or removed" in failure(lambda: sample.check_lookup(file))


def test_a_cache_never_serves_a_file_overwritten_in_the_same_second(nginx, sample, other_sample):
    cache = marquet.Cache(memory_bytes=1 << 26)
    for each in (sample, other_sample):
        (nginx.root / "twice").write_bytes(each.data)
        each.check_lookup(marquet.open(f"{nginx.http}/twice", cache=cache))


def is_suffix(request):
    return (request.headers["Range"] or "").startswith("bytes=-")


ODD_SERVERS = {
    "ignores suffixes": lambda r, data: (200, {}, data) if is_suffix(r) else r.ranged(data),
    "refuses suffixes": lambda r, data: (416, {}, "") if is_suffix(r) else r.ranged(data),
    "ignores all but suffixes": lambda r, data: r.ranged(data) if is_suffix(r) else (200, {}, data),
    "refuses ranges": lambda r, data: (501, {}, "") if r.headers["Range"] else (200, {}, data),
    "tells no length": lambda r, data: (200, {"Content-Length": None}, data),
    "shortens ranges": lambda r, data: r.ranged(data, most=100_000),
    "says 200 for a range": lambda r, data: (200, *r.ranged(data)[1:]),
    "compresses unless told not to": lambda r, data: (
        r.ranged(data)
        if r.headers["Accept-Encoding"] == "identity"
        else r.ranged(gzip.compress(data, 1), **{"Content-Encoding": "gzip"})
    ),
}


@pytest.mark.parametrize("habit", ODD_SERVERS)
def test_reads_from_a_server_that(mock, sample, habit):
    sample.check(mock(lambda request: ODD_SERVERS[habit](request, sample.data)).url + "/file")


def test_without_ranges_the_object_is_fetched_once(mock, sample):
    server = mock(lambda request: (200, {}, sample.data))
    sample.check(server.url + "/file", hedge=False)
    assert len(server.requests) == 2  # The first is dropped at its head.


def test_other_bytes_than_were_asked_for_are_an_error(mock, sample, failure):
    def answer(request):
        if not is_suffix(request):
            request.headers.replace_header("Range", "bytes=-100")
        return request.ranged(sample.data)

    file = marquet.open(mock(answer).url + "/file")
    assert "other bytes" in failure(lambda: sample.check_lookup(file))


def test_headers_and_passwords_stay_on_their_own_host(mock, sample):
    elsewhere = mock(lambda request: request.ranged(sample.data))
    front = mock(lambda request: (302, {"Location": elsewhere.url + "/file"}, ""))
    sample.check(front.url.replace("//", "//me:secret@") + "/file", headers={"X-Key": "secret"})
    assert front.requests[0].headers["X-Key"] == "secret"
    assert front.requests[0].headers["Authorization"]
    for request in elsewhere.requests:
        assert not request.headers["X-Key"] and not request.headers["Authorization"]


def test_a_redirect_is_remembered_until_it_expires(mock, sample):
    valid = ["/first"]
    elsewhere = mock(lambda r: r.ranged(sample.data) if r.target in valid else (403, {}, ""))
    front = mock(lambda request: (307, {"Location": elsewhere.url + valid[0]}, ""))
    file = marquet.open(front.url + "/file", storage={"hedge": False})
    sample.check_lookup(file, 7)
    assert len(front.requests) == 1
    valid[0] = "/second"
    sample.check_lookup(file, 9000)


def test_a_url_cannot_be_written(failure, nginx):
    schema = pq.read_schema(io.BytesIO((nginx.root / "sample.parquet").read_bytes()))
    assert "can be read, but not written" in failure(
        lambda: marquet.Writer(f"{nginx.http}/new", schema)
    )
