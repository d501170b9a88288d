"""A bucket on loopback, in which a test can act between two requests of a client."""

import contextlib
import hashlib
import re
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class BucketMock(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.storage = {
            "endpoint": f"http://127.0.0.1:{self.server_port}",
            "access_key_id": "a",
            "secret_access_key": "b",
            "region": "us-east-1",
            "max_tries": 1,
            "hedge": False,
        }
        self.objects = {}
        self.ignored = []  # Headers.
        self.log = []
        self._hooks = []

    def once(self, pattern, act):
        """Calls `act` before the next "METHOD key" that matches. It may return a status to give."""
        self._hooks.append((pattern, act))

    def answer(self, method, target, headers, body):
        url = urllib.parse.urlsplit(target)
        key = urllib.parse.unquote(url.path).removeprefix("/b").removeprefix("/")
        for hook in self._hooks:
            if re.search(hook[0], f"{method} {key}"):
                self._hooks.remove(hook)
                if status := hook[1]():
                    return status, b"", {}
                break
        self.log.append(f"{method} {key}")
        if not key:
            return 200, self._listing(urllib.parse.parse_qs(url.query)["prefix"][0]), {}
        wanted = {n: headers[n] for n in ("If-Match", "If-None-Match") if n not in self.ignored}
        if key in self.objects:
            if wanted.get("If-None-Match") or wanted.get("If-Match") not in (None, self._tag(key)):
                return 412, b"", {}
        elif method != "PUT" or wanted.get("If-Match"):
            return 404, b"<Error><Code>NoSuchKey</Code></Error>", {}
        if method == "DELETE":
            del self.objects[key]
            return 204, b"", {}
        if method == "PUT":
            self.objects[key] = body
            return 200, b"", {"ETag": self._tag(key)}
        return self._range(key, headers.get("Range", "bytes=0-"))

    def _tag(self, key):
        return f'"{hashlib.md5(self.objects[key]).hexdigest()}"'

    def _range(self, key, text):
        data = self.objects[key]
        first, last = text.removeprefix("bytes=").split("-")
        begin = int(first) if first else max(len(data) - int(last), 0)
        part = data[begin : int(last) + 1 if first and last else None]
        place = f"bytes {begin}-{begin + len(part) - 1}/{len(data)}"
        return 206, part, {"ETag": self._tag(key), "Content-Range": place}

    def _listing(self, prefix):
        entries = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(data)}</Size><ETag>{self._tag(key)}</ETag></Contents>"
            for key, data in sorted(self.objects.items())
            if key.startswith(prefix)
        )
        return f"<ListBucketResult>{entries}</ListBucketResult>".encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply, headers = self.server.answer(self.command, self.path, self.headers, body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_bucket():
    with BucketMock() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
