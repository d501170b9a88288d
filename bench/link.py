"""A loopback HTTP proxy that behaves like the network to an object store, faults included.

    with start_link(minio.s3) as link:
        link.configure(latency=0.02, bytes_per_second=100e6, faults={"reset": 0.05})
        marquet.read(url, storage=link.storage) ...
        link.traffic().rounds

It runs in a process of its own, and passes requests on unchanged, so signatures stay valid.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import random
import re
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from servers import S3


@dataclasses.dataclass
class Settings:
    """How the link behaves. By default it passes everything on at once.

    `faults` gives the share of requests that meet each fault:

    | 503   | answered with SlowDown, and not passed on |
    | reset | the connection is reset, and the request is not passed on |
    | lost  | passed on, and the connection is reset in place of the reply |
    | cut   | the connection is closed halfway through the reply's body |
    | stall | the reply stops, before its head or halfway, until the client gives up |
    | delay | the reply comes `delay` seconds late |

    `script` names the faults of the next requests in turn, with "" for none. Only requests whose
    "METHOD target" the regular expression `only` finds meet any fault.
    """

    latency: float = 0.0
    bytes_per_second: float | None = None  # Of one connection.
    faults: dict[str, float] = dataclasses.field(default_factory=dict)
    script: list[str] = dataclasses.field(default_factory=list)
    only: str = ""
    delay: float = 1.0
    seed: int = 0


@dataclasses.dataclass
class Request:
    """One line of the log. `bytes` counts the reply's body, and `uploaded` the request's."""

    method: str
    target: str
    range: str
    uploaded: int
    connection: int
    fault: str
    start: float
    end: float | None = None
    status: int = 0
    bytes: int = 0


@dataclasses.dataclass(frozen=True)
class Traffic:
    log: list[Request]

    @property
    def requests(self) -> int:
        return len(self.log)

    @property
    def bytes(self) -> int:
        return sum(request.bytes for request in self.log)

    @property
    def connections(self) -> int:
        return len({request.connection for request in self.log})

    @property
    def rounds(self) -> int:
        """The longest chain of requests that each began after the one before had ended.

        It is only as good as the latency is long beside the time that a client takes to send.
        """
        ends = sorted((r.end, r.start) for r in self.log if r.end is not None)
        rounds, reached = 0, float("-inf")
        for end, start in ends:
            if start >= reached:
                rounds, reached = rounds + 1, end
        return rounds


class Link:
    """A running proxy. It has the attributes of `S3` (`endpoint`, `storage`, `env`, `url`)."""

    def __init__(self, process: subprocess.Popen[str], upstream: S3, hedge: bool) -> None:
        self._process = process
        self.s3 = dataclasses.replace(upstream, port=self._ask("port"))
        self._client = {} if hedge else {"hedge": "false"}

    @property
    def storage(self) -> dict[str, str]:
        return self.s3.storage | self._client

    @property
    def flags(self) -> list[str]:
        """What the command needs beside `env`."""
        return [f"--storage={name}={value}" for name, value in self._client.items()]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.s3, name)

    def configure(self, **settings: Any) -> None:
        """Replace all the `Settings`, and empty the log."""
        self._ask("configure", **dataclasses.asdict(Settings(**settings)))

    def traffic(self) -> Traffic:
        """The requests since the last call of this or of `configure`."""
        return Traffic([Request(**fields) for fields in self._ask("traffic")])

    def _ask(self, command: str, **arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([command, arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextlib.contextmanager
def start_link(upstream: S3, *, hedge: bool = True, **settings: Any) -> Iterator[Link]:
    """Run a proxy to the server on `upstream`'s port of loopback, which need not speak S3.

    Turn `hedge` off to count traffic exactly: a busy machine makes a client repeat requests.
    """
    command = [sys.executable, __file__, str(upstream.port)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            link = Link(process, upstream, hedge)
            link.configure(**settings)
            yield link
        finally:
            process.kill()


_BLOCK_BYTES = 256 << 10
_SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


def _header(head: bytes, name: bytes) -> bytes:
    found = re.search(rb"\r\n" + name + rb": *([^\r]*)", head, re.IGNORECASE)
    return found[1] if found else b""


def _sleep_until(moment: float) -> None:
    if (left := moment - time.monotonic()) > 0:
        time.sleep(left)


class _Peer:
    """One end of a connection, read as HTTP/1.1 messages."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self._input = connection.makefile("rb")
        self._block = memoryview(bytearray(_BLOCK_BYTES))

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def head(self) -> bytes:
        lines = [self._line()]
        while lines[-1] != b"\r\n":
            lines.append(self._line())
        return b"".join(lines)

    def body(self, head: bytes) -> Iterator[bytes | memoryview]:
        """The body in blocks, each valid until the next. Chunks keep their framing."""
        if _header(head, b"transfer-encoding").lower() != b"chunked":
            yield from self._blocks(int(_header(head, b"content-length") or 0))
            return
        while size := int((line := self._line()).split(b";")[0], 16):
            yield line
            yield from self._blocks(size + 2)
        yield line + self.head()

    def _line(self) -> bytes:
        if not (line := self._input.readline()):
            raise ConnectionError
        return line

    def _blocks(self, size: int) -> Iterator[memoryview]:
        while size:
            if not (count := self._input.readinto(self._block[:size])):
                raise ConnectionError
            size -= count
            yield self._block[:count]


class _Proxy:
    def __init__(self, upstream_port: int) -> None:
        self.upstream = ("127.0.0.1", upstream_port)
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.lock = threading.Lock()
        self.configure()

    def port(self) -> int:
        return int(self.listener.getsockname()[1])

    def configure(self, **settings: Any) -> None:
        with self.lock:
            self.settings = Settings(**settings)
            self.random = random.Random(self.settings.seed)
            self.log: list[Request] = []

    def traffic(self) -> list[dict[str, Any]]:
        with self.lock:
            log, self.log = self.log, []
        return [vars(request) for request in log]

    def accept(self) -> None:
        for number in itertools.count():
            relay = _Relay(self, self.listener.accept()[0], number)
            threading.Thread(target=relay.run, daemon=True).start()

    def record(self, head: bytes, connection: int) -> Request:
        method, target, _ = head.decode("latin-1").split(" ", 2)
        byte_range = _header(head, b"range").decode("latin-1")
        with self.lock:
            fault = (
                self._next_fault() if re.search(self.settings.only, f"{method} {target}") else ""
            )
            request = Request(method, target, byte_range, 0, connection, fault, time.monotonic())
            self.log.append(request)
        return request

    def _next_fault(self) -> str:
        if self.settings.script:
            return self.settings.script.pop(0)
        draw = self.random.random()
        for fault, share in self.settings.faults.items():
            if (draw := draw - share) < 0:
                return fault
        return ""


class _Relay:
    """Serves one client connection, over one connection to the server."""

    def __init__(self, proxy: _Proxy, client: socket.socket, number: int) -> None:
        self._proxy = proxy
        self._client = _Peer(client)
        self._number = number

    def run(self) -> None:
        with contextlib.suppress(OSError), contextlib.closing(self._client):
            self._server = _Peer(socket.create_connection(self._proxy.upstream))
            try:
                while True:
                    head = self._client.head()
                    self._reconnect_if_dropped()
                    self._serve(head)
            finally:
                self._server.close()

    def _reconnect_if_dropped(self) -> None:
        """A server drops idle connections, which must not reach the client as a fault."""
        events = select.poll()
        events.register(self._server.socket, select.POLLIN)
        if events.poll(0):
            self._server.close()
            self._server = _Peer(socket.create_connection(self._proxy.upstream))

    def _serve(self, head: bytes) -> None:
        request = self._proxy.record(head, self._number)
        settings = self._proxy.settings
        self._pass_request(head, request, settings)
        if request.fault == "reset":
            self._reset()
        if request.fault == "503":
            reply = b"HTTP/1.1 503 Slow Down\r\nContent-Length: %d\r\n\r\n" % len(_SLOW_DOWN)
        else:
            while (reply := self._server.head()).startswith(b"HTTP/1.1 100"):
                pass
        if request.fault == "lost":
            self._reset()
        time.sleep(settings.latency + (settings.delay if request.fault == "delay" else 0))
        self._pass_reply(reply, request, settings)
        if _header(reply, b"connection").lower() == b"close":
            raise ConnectionError

    def _pass_request(self, head: bytes, request: Request, settings: Settings) -> None:
        passed_on = request.fault not in ("503", "reset")
        if _header(head, b"expect"):
            self._client.socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        if passed_on:
            self._server.socket.sendall(head)
        for block in self._client.body(head):
            request.uploaded += len(block)
            if settings.bytes_per_second:
                _sleep_until(request.start + request.uploaded / settings.bytes_per_second)
            if passed_on:
                self._server.socket.sendall(block)

    def _pass_reply(self, head: bytes, request: Request, settings: Settings) -> None:
        request.status = int(head[9:12])
        empty = request.method == "HEAD" or request.status in (204, 304)
        length = 0 if empty else int(_header(head, b"content-length") or 0)
        broken = request.fault in ("cut", "stall")
        if broken and (length < 2 or (request.fault == "stall" and self._number % 2)):
            self._break_off(request)
        start = request.end = time.monotonic()
        self._client.socket.sendall(head)
        if empty:
            return
        for block in [_SLOW_DOWN] if request.fault == "503" else self._server.body(head):
            part = block[: length // 2 - request.bytes] if broken else block
            if settings.bytes_per_second:
                _sleep_until(start + (request.bytes + len(part)) / settings.bytes_per_second)
            # Logged before it is sent, so that a client who has it finds it in the log.
            request.bytes += len(part)
            request.end = time.monotonic()
            self._client.socket.sendall(part)
            if len(part) < len(block):
                self._break_off(request)

    def _break_off(self, request: Request) -> None:
        if request.fault == "stall":
            self._client.socket.recv(1)
        raise ConnectionError

    def _reset(self) -> None:
        self._client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        raise ConnectionError


def _main() -> None:
    proxy = _Proxy(int(sys.argv[1]))
    threading.Thread(target=proxy.accept, daemon=True).start()
    for line in sys.stdin:
        command, arguments = json.loads(line)
        print(json.dumps(getattr(proxy, command)(**arguments)), flush=True)


if __name__ == "__main__":
    _main()
