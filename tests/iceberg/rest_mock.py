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


class RestMock(HTTPServer):
    """`faults` lists (whether to apply, status or 0 to hang up) for the next commits.

    Such a reply is not JSON if its status is a success.
    """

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
        url = urllib.parse.urlsplit(request.target)
        query = dict(urllib.parse.parse_qsl(url.query))
        if url.path.endswith("/tokens"):
            return self._grant(dict(urllib.parse.parse_qsl(request.body.decode())))
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            return 401, {"error": {"message": f"the token {token} is wrong"}}
        if url.path == "/v1/config":
            return 200, {"defaults": {"prefix": "unused"}, "overrides": {"prefix": "a/b"}}
        parts = url.path.removeprefix("/v1/a/b/namespaces").split("/")[1:]
        try:
            return self._route(request, [urllib.parse.unquote(part) for part in parts], query)
        except tuple(_STATUSES) as error:
            return _STATUSES[type(error)], {"error": {"message": str(error)}}

    def _grant(self, form):
        if (form["client_id"], form["client_secret"]) != ("me", "s&cr:et"):
            return 400, {"error": "invalid_client", "error_description": form["client_secret"]}
        self.tokens.append(f"token-{len(self.log)}")
        return 200, {"access_token": self.tokens[-1], "expires_in": self.token_life}

    def _route(self, request, parts, query):
        if not parts:
            self.catalog.create_namespace(tuple(json.loads(request.body)["namespace"]))
            return 200, {}
        name = (*parts[0].split("\x1f"), *parts[2:])
        if len(parts) == 2 and request.method == "GET":
            page, tables = int(query.get("pageToken", 0)), self.catalog.list_tables(name)
            more = str(page + 1) if page + 1 < len(tables) else None
            return 200, {"identifiers": [{"name": tables[page][-1]}], "next-page-token": more}
        if len(parts) == 2:
            new = CreateTableRequest.model_validate({"location": None, **json.loads(request.body)})
            name = (*name, new.name)
            self.catalog.create_table(
                name, new.table_schema, None, new.partition_spec, new.write_order, new.properties
            )
        elif request.method == "DELETE":
            self.catalog.drop_table(name)
            return 204, b""
        elif request.method == "POST":
            applies, status = self.faults.pop(0) if self.faults else (True, None)
            if applies:
                commit = CommitTableRequest.model_validate_json(request.body)
                table = self.catalog.load_table(name)
                self.catalog.commit_table(table, commit.requirements, commit.updates)
            if status is not None:
                return status, b"<html>" if status == 200 else {"error": {"message": "a fault"}}
        table = self.catalog.load_table(name)
        metadata = json.loads(table.metadata.model_dump_json())
        result = {"metadata-location": table.metadata_location, "metadata": metadata}
        return 200, result | self.table_extras()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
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
def serving(catalog):
    with RestMock(catalog) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
