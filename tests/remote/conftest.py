import contextlib
import dataclasses
import http.client
import http.server
import io
import itertools
import random
import re
import threading
import urllib.parse
from email.message import Message

import marquet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from remote import emulators

_numbers = itertools.count()


@pytest.fixture
def folder():
    """A prefix that no other test uses."""
    return f"remote-{next(_numbers)}"


class Sample:
    """A file from pyarrow, several times as long as a tail read."""

    def __init__(self, seed, rows=30_000):
        generator = random.Random(seed)
        self.table = pa.table(
            {"id": range(rows), "text": [generator.randbytes(40).hex() for _ in range(rows)]}
        )
        out = io.BytesIO()
        options = {"compression": "none", "use_dictionary": False, "write_page_index": True}
        pq.write_table(
            self.table,
            out,
            row_group_size=5000,
            write_batch_size=100,
            data_page_size=8192,
            **options,
        )
        self.data = out.getvalue()

    def check_lookup(self, file, key=7):
        assert (
            file.read(where="id = ?", params=[key]).to_pylist()
            == self.table.slice(key, 1).to_pylist()
        )

    def check(self, url, **storage):
        """Open `url`, look a row up, and scan it all."""
        file = marquet.open(url, storage=storage)
        self.check_lookup(file)
        assert pa.table(file.read()).equals(self.table)


@pytest.fixture(scope="session")
def sample():
    return Sample(1)


@pytest.fixture(scope="session")
def other_sample(sample):
    """Other values in a file of the same length."""
    other = Sample(2)
    assert len(other.data) == len(sample.data)
    return other


@pytest.fixture(scope="session")
def sample_url(minio, sample):
    return minio.put("remote-sample.parquet", sample.data)


@pytest.fixture(scope="session")
def azurite(start_server):
    return start_server(emulators.start_azurite())


@pytest.fixture(scope="session")
def fake_gcs(start_server):
    return start_server(emulators.start_fake_gcs())


@pytest.fixture(scope="session")
def large():
    """A little over three of the smallest parts."""
    generator = random.Random(1)
    return pa.table({"blob": [generator.randbytes(8192) for _ in range(2000)]})


@pytest.fixture(params=["one request", "in parts"])
def table(request, large):
    return large if request.param == "in parts" else large.slice(0, 10)


@pytest.fixture
def failure():
    """`failure(work)` is the message of the error that `work()` must raise."""

    def message_of(work):
        with pytest.raises(marquet.Error) as caught:
            work()
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message_of


@dataclasses.dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    def ranged(self, data, most=None, **headers):
        """What a server with ranges answers, giving at `most` so many bytes."""
        first, last = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"]).groups()
        begin = int(first) if first else max(len(data) - int(last), 0)
        part = data[begin : int(last) + 1 if first else None][:most]
        content_range = f"bytes {begin}-{begin + len(part) - 1}/{len(data)}"
        return 206, {"Content-Range": content_range, **headers}, part

    def passed_to(self, port, body=None):
        """What the server on that port of loopback answers, perhaps to another `body`."""
        connection = http.client.HTTPConnection("127.0.0.1", port)
        with contextlib.closing(connection):
            connection.request(self.method, self.target, body or self.body, dict(self.headers))
            reply = connection.getresponse()
            own = ("connection", "transfer-encoding", "content-length")
            headers = {name: text for name, text in reply.getheaders() if name.lower() not in own}
            return reply.status, headers, reply.read()

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.target).query))

    @property
    def fields(self):
        """Of a form."""
        return dict(urllib.parse.parse_qsl(self.body.decode()))


class Mock(http.server.ThreadingHTTPServer):
    """Answers each `Request` with the status, headers and body that `answer` gives for it.

    A header whose value is None is left out.
    """

    request_queue_size = 128

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        """Clients hang up on replies that they do not need."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        status, headers, body = self.server.answer(request)
        body = body.encode() if isinstance(body, str) else body
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


@pytest.fixture
def setenv(monkeypatch):
    """`setenv(NAME=value, ...)`, until the test ends."""

    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def mock():
    """`mock(answer)` starts a `Mock`."""
    started = []

    def start(answer):
        started.append(Mock(answer))
        threading.Thread(target=started[-1].serve_forever, args=[0.01], daemon=True).start()
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()
