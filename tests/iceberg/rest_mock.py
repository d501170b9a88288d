"""A REST catalog on loopback that can misbehave. PyIceberg parses and applies the requests."""

import contextlib
import dataclasses
import json
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, HTTPServer

from pyiceberg import exceptions
from pyiceberg.catalog.rest import CreateTableRequest
from pyiceberg.table import CommitTableRequest

_STATUSES = {
    ValueError: 400,
    exceptions.NoSuchTableError: 404,
    exceptions.NoSuchNamespaceError: 404,
    exceptions.CommitFailedException: 409,
    exceptions.TableAlreadyExistsError: 409,
    exceptions.NamespaceAlreadyExistsError: 409,
}


@dataclasses.dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return urllib.parse.urlsplit(self.target).path

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.target).query))


class RestMock(HTTPServer):
    """`faults` lists (whether to apply, status or 0 to hang up) for the next commits.

    Such a reply is not JSON if its status is a success.
    """

    base, prefix = "", "a/b"  # What comes before and after /v1 in a path.

    def __init__(self, catalog):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.catalog = catalog
        self.log = []
        self.faults = []
        self.tokens = None  # Those that are accepted, or None for any request.
        self.token_life = 3600
        self.table_extras = dict

    def answer(self, request):
        if request.path.endswith("/tokens"):
            return self._grant(dict(urllib.parse.parse_qsl(request.body.decode())))
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            return 401, {"error": {"message": f"the token {token} is wrong"}}
        if request.path == f"{self.base}/v1/config":
            return self.configuration(request)
        root = f"{self.base}/v1/{self.prefix}/namespaces"
        if not request.path.startswith(root):
            return 404, b""
        parts = request.path.removeprefix(root).split("/")[1:]
        try:
            return self._route(request, [urllib.parse.unquote(part) for part in parts])
        except tuple(_STATUSES) as error:
            return _STATUSES[type(error)], {"error": {"message": str(error)}}

    def configuration(self, request):
        return 200, {"defaults": {"prefix": "unused"}, "overrides": {"prefix": self.prefix}}

    def create_namespace(self, name):
        self.catalog.create_namespace(name)
        return 200, {}

    def create_table(self, space, request):
        new = CreateTableRequest.model_validate({"location": None, **json.loads(request.body)})
        name = (*space, new.name)
        self.catalog.create_table(
            name,
            new.table_schema,
            new.location,
            new.partition_spec,
            new.write_order,
            new.properties,
        )
        return self._load(name)

    def drop_table(self, name, purge):
        (self.catalog.purge_table if purge else self.catalog.drop_table)(name)
        return 204, b""

    def _grant(self, form):
        if (form["client_id"], form["client_secret"]) != ("me", "s&cr:et"):
            return 400, {"error": "invalid_client", "error_description": form["client_secret"]}
        self.tokens.append(f"token-{len(self.log)}")
        return 200, {"access_token": self.tokens[-1], "expires_in": self.token_life}

    def _route(self, request, parts):
        if not parts:
            return self.create_namespace(tuple(json.loads(request.body)["namespace"]))
        name = (*parts[0].split("\x1f"), *parts[2:])
        if len(parts) == 1:
            return 200, {"properties": self.catalog.load_namespace_properties(name)}
        if len(parts) == 2 and request.method == "GET":
            page, tables = int(request.query.get("pageToken", 0)), self.catalog.list_tables(name)
            more = str(page + 1) if page + 1 < len(tables) else None
            return 200, {"identifiers": [{"name": tables[page][-1]}], "next-page-token": more}
        if len(parts) == 2:
            return self.create_table(name, request)
        if request.method == "DELETE":
            return self.drop_table(name, request.query["purgeRequested"] == "true")
        if request.method == "POST":
            applies, status = self.faults.pop(0) if self.faults else (True, None)
            if applies:
                commit = CommitTableRequest.model_validate_json(request.body)
                # As servers on Java's library before 1.9 demand.
                assert all(len(getattr(step, "snapshot_ids", [0])) == 1 for step in commit.updates)
                table = self.catalog.load_table(name)
                self.catalog.commit_table(table, commit.requirements, commit.updates)
            if status is not None:
                return status, b"<html>" if status == 200 else {"error": {"message": "a fault"}}
        return self._load(name)

    def _load(self, name):
        table = self.catalog.load_table(name)
        metadata = json.loads(table.metadata.model_dump_json())
        result = {"metadata-location": table.metadata_location, "metadata": metadata}
        return 200, result | self.table_extras()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self.server.log.append(Request(self.command, self.path, headers, body))
        status, reply = self.server.answer(self.server.log[-1])
        if status:
            text = json.dumps(reply).encode() if isinstance(reply, dict) else reply
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(catalog, kind=RestMock):
    with kind(catalog) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
