"""Azurite and fake-gcs-server on loopback, in the shape of `servers.Minio`.

Each has the attributes of its way in (`storage`, `env`, `url`), and `put` and `get` that do not go
through marquet.
"""

import base64
import contextlib
import dataclasses
import hmac
import http.client
import json
import tempfile
import urllib.parse

from servers import find_program, free_port, serving


def _quote(text, safe=""):
    return urllib.parse.quote(text, safe=safe)


@dataclasses.dataclass(frozen=True)
class Azure:
    """The way to one container."""

    port: int
    bucket: str = "marquet"
    account: str = "lake"
    key: str = base64.b64encode(b"marquet-test-secret").decode()

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}/{self.account}"

    @property
    def address(self):
        """The `storage` option, without credentials."""
        return {"azure_endpoint": self.endpoint, "azure_account": self.account}

    @property
    def storage(self):
        return {**self.address, "azure_account_key": self.key}

    @property
    def env(self):
        fields = f"AccountName={self.account};AccountKey={self.key};BlobEndpoint={self.endpoint}"
        return {"AZURE_STORAGE_CONNECTION_STRING": fields}

    def url(self, key):
        return f"abfss://{self.bucket}@{self.account}.dfs.core.windows.net/{key}"

    def sas(self, permissions="rwdlac"):
        """An account SAS."""
        fields = {"sp": permissions, "ss": "b", "srt": "sco", "se": "2200-01-01T00:00:00Z"}
        fields["sv"] = "2019-12-12"
        names = ["sp", "ss", "srt", "st", "se", "sip", "spr", "sv"]
        text = "\n".join([self.account, *(fields.get(name, "") for name in names), ""])
        signature = hmac.digest(base64.b64decode(self.key), text.encode(), "sha256")
        return urllib.parse.urlencode({**fields, "sig": base64.b64encode(signature)})


@dataclasses.dataclass(frozen=True)
class Gcs:
    """The way to one bucket."""

    port: int
    bucket: str = "marquet"

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def storage(self):
        return {"gcs_endpoint": self.endpoint}

    @property
    def env(self):
        return {"STORAGE_EMULATOR_HOST": f"127.0.0.1:{self.port}"}

    def url(self, key):
        return f"gs://{self.bucket}/{key}"


class _Emulator:
    def __init__(self, way):
        self.way = way

    def __getattr__(self, name):
        return getattr(self.way, name)

    def ask(self, method, target, body=b"", headers=None):
        """The headers and body of a reply that must be a success."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as server:
            server.request(method, target, body, headers or {})
            reply = server.getresponse()
            data = reply.read()
        assert reply.status < 300, data
        return reply.headers, data


class Azurite(_Emulator):
    def target(self, key):
        return f"/{self.account}/{self.bucket}/{_quote(key, '/')}?{self.sas()}"

    def put(self, key, data, headers=None):
        self.ask("PUT", self.target(key), data, {"x-ms-blob-type": "BlockBlob", **(headers or {})})
        return self.url(key)

    def get(self, key):
        return self.ask("GET", self.target(key))[1]


class FakeGcs(_Emulator):
    def target(self, key):
        return f"/storage/v1/b/{self.bucket}/o/{_quote(key)}"

    def put(self, key, data, **query):
        query = urllib.parse.urlencode({"uploadType": "media", "name": key, **query})
        self.ask("POST", f"/upload/storage/v1/b/{self.bucket}/o?{query}", data)
        return self.url(key)

    def get(self, key):
        return self.ask("GET", self.target(key) + "?alt=media")[1]


@contextlib.contextmanager
def start_azurite():
    way = Azure(free_port())
    command = [find_program("azurite-blob"), "--disableTelemetry", "--silent"]
    command += ["--inMemoryPersistence", "--blobHost", "127.0.0.1", "--blobPort", str(way.port)]
    with serving(command, way.port, "/", {"AZURITE_ACCOUNTS": f"{way.account}:{way.key}"}):
        azurite = Azurite(way)
        azurite.ask("PUT", f"/{way.account}/{way.bucket}?restype=container&{way.sas()}")
        yield azurite


@contextlib.contextmanager
def start_fake_gcs():
    way = Gcs(free_port())
    command = [find_program("fake-gcs-server"), "-backend", "memory", "-log-level", "error"]
    command += ["-scheme", "http", "-host", "127.0.0.1", "-port", str(way.port)]
    with (
        tempfile.TemporaryDirectory(prefix="gcs-") as seed,
        serving([*command, "-data", seed], way.port, "/_internal/healthcheck"),
    ):
        gcs = FakeGcs(way)
        gcs.ask("POST", "/storage/v1/b", json.dumps({"name": way.bucket}))
        yield gcs
