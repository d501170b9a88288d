"""A lookup service on one handle, which follows its file, folder or table.

python examples/lookup_service.py s3://bucket/logs/ request_id --cache-directory /var/cache/logs
curl localhost:8080/rows/r7
curl localhost:8080/metrics
"""

from __future__ import annotations

import argparse
import functools
import http.server
import json
import logging
import math
import urllib.parse
from collections.abc import Mapping
from typing import Any

import marquet


def as_prometheus(metrics: Mapping[str, Any]) -> str:
    counters = dict(metrics)
    times = counters.pop("request_seconds")
    lines = [f"marquet_{name}_total {count}" for name, count in counters.items()]
    for end, count in times["buckets"].items():
        bound = "+Inf" if end == math.inf else end
        lines.append(f'marquet_request_seconds_bucket{{le="{bound}"}} {count}')
    lines += [f"marquet_request_seconds_{part} {times[part]}" for part in ("sum", "count")]
    return "".join(f"{line}\n" for line in lines)


class Handler(http.server.BaseHTTPRequestHandler):
    """Each connection has a thread, and all of them share the handle."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, data: marquet.File | marquet.Dataset, key: str, *connection: Any) -> None:
        self._data = data
        self._where = '"{}" = ?'.format(key.replace('"', '""'))
        super().__init__(*connection)

    def do_GET(self) -> None:
        if self.path == "/metrics":
            self._reply(200, as_prometheus(self._data.metrics))
        elif self.path.startswith("/rows/"):
            self._look_up(urllib.parse.unquote(self.path.removeprefix("/rows/")))
        else:
            self._reply(404, "try /rows/KEY or /metrics\n")

    def _look_up(self, value: str) -> None:
        try:
            rows = self._data.read(where=self._where, params=[value], timeout=10).to_pylist()
        except marquet.InvalidArgumentError as error:
            self._reply(400, f"{error}\n")
        except marquet.Error:
            logging.exception("a lookup failed")
            self._reply(503, "the store did not answer\n")
        else:
            self._reply(200, json.dumps(rows, default=str), "application/json")

    def _reply(self, status: int, text: str, content_type: str = "text/plain") -> None:
        body = text.encode()
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves the rows that have a key, as JSON.")
    parser.add_argument("source", help="a file, a folder or the root of a table")
    parser.add_argument("key", help="the column to look rows up by")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--revalidate", default="5s")
    parser.add_argument("--memory-bytes", default="256MiB")
    parser.add_argument("--cache-directory")
    options = parser.parse_args()

    logging.basicConfig(level=logging.INFO)  # Retries and hedges too.
    cache = marquet.Cache(options.memory_bytes, options.cache_directory)
    data = marquet.open(options.source, cache=cache, revalidate=options.revalidate)
    handler = functools.partial(Handler, data, options.key)
    with Server(("127.0.0.1", options.port), handler) as server:
        print(f"Serving at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
