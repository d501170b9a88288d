"""Catalog servers, each as far as it departs from the plain protocol. None was tried for real.

Each class names where its behaviour comes from.
"""

import json
import urllib.parse

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from iceberg.rest_mock import RestMock


def refusal(status, message):
    return status, {"error": {"message": message, "code": status}}


def encoded(text):
    return urllib.parse.quote(text, safe="")


class Nessie(RestMock):
    """`IcebergConfigurer` and `ExternalBaseUri` in projectnessie/nessie.

    The configuration is served under a branch's name, and all else under the `uri` that it gives.
    A table shows only its current snapshot, and forbids removing files.
    """

    base, prefix = "/iceberg", encoded("audit|lake")

    def __init__(self, catalog):
        super().__init__(catalog)
        self.uri = f"{self.url}/iceberg/audit"

    def answer(self, request):
        if request.path == "/iceberg/audit/v1/config":
            return self.configuration(request)
        status, reply = super().answer(request)
        if "metadata" in dict(reply):
            table = reply["metadata"]
            current = table.get("current-snapshot-id")
            for key in ("snapshots", "snapshot-log"):
                table[key] = [each for each in table[key] if each["snapshot-id"] == current]
            table["properties"]["gc.enabled"] = "false"
        return status, reply

    def configuration(self, request):
        overrides = {"uri": f"{self.url}/iceberg/", "nessie.is-nessie-catalog": "true"}
        return 200, {"defaults": {"prefix": self.prefix}, "overrides": overrides}


class Polaris(RestMock):
    """The production guide and `IcebergCatalog` of apache/polaris.

    Credentials belong to a realm that is not the default one. `may_create_in` lists the namespaces
    that the principal may add namespaces to, or is None for all. Purging is off, as by default.
    """

    base, prefix = "/api/catalog", "lake"

    def __init__(self, catalog):
        super().__init__(catalog)
        self.uri, self.tokens, self.may_create_in = self.url + self.base, [], None

    def answer(self, request):
        if request.headers.get("polaris-realm") != "west":
            return 401, {"error": "unauthorized_client"}
        if request.path.endswith("/tokens") and request.path != f"{self.base}/v1/oauth/tokens":
            return 404, b""
        return super().answer(request)

    def create_namespace(self, name):
        parent = name[:-1]
        if parent and not self.catalog.namespace_exists(parent):
            return refusal(404, f"Namespace does not exist: {'.'.join(parent)}")
        if self.may_create_in is not None and parent not in self.may_create_in:
            return refusal(403, "Principal 'me' is not authorized for op CREATE_NAMESPACE")
        return super().create_namespace(name)

    def drop_table(self, name, purge):
        if purge:
            return refusal(403, f"Unable to purge entity: {name[-1]}")
        return super().drop_table(name, purge)


class Lakekeeper(RestMock):
    """`server/config.rs` in lakekeeper/lakekeeper.

    The warehouse must be named, its id is the prefix, and the `uri` is always overridden. Tokens
    come from an identity provider, which here has a path of its own.
    """

    base, prefix = "/catalog", "0195c7c4-6d1e-7a52-9f1b-3d2f5c1e8a77"

    def __init__(self, catalog):
        super().__init__(catalog)
        self.uri, self.tokens = self.url + self.base, []

    def answer(self, request):
        if request.path.endswith("/tokens") and request.path != "/provider/tokens":
            return 404, b""
        return super().answer(request)

    def configuration(self, request):
        if request.query.get("warehouse") != "lake":
            return refusal(400, "No warehouse specified")
        return 200, {"defaults": {"prefix": self.prefix}, "overrides": {"uri": self.uri}}


class Aws(RestMock):
    """Takes only what botocore would sign alike, and refuses the rest in AWS's own layout."""

    base, service = "/iceberg", ""

    def __init__(self, catalog):
        super().__init__(catalog)
        self.uri = self.url + self.base

    def answer(self, request):
        signed = request.headers.get("authorization", "")
        if not signed.startswith("AWS4-HMAC-SHA256"):
            return 403, {"message": "Missing Authentication Token"}
        parts = dict(part.strip().split("=") for part in signed.split(","))
        headers = {name: request.headers[name] for name in parts["SignedHeaders"].split(";")}
        again = AWSRequest(request.method, self.url + request.target, headers, request.body)
        again.context["timestamp"] = headers["x-amz-date"]
        signer = SigV4Auth(Credentials("id", "secret"), self.service, "eu-west-1")
        canonical = signer.canonical_request(again)
        if parts["Signature"] != signer.signature(signer.string_to_sign(again, canonical), again):
            return 403, {"message": f"The signature does not match\n{headers}"}
        return super().answer(request)


class Glue(Aws):
    """As users of duckdb-iceberg report it: it chooses no location, and never purges."""

    service, prefix = "glue", "catalogs/123456789012"

    def create_table(self, space, request):
        if not json.loads(request.body).get("location"):
            return refusal(
                400, "Location information cannot be null while creating an iceberg table"
            )
        return super().create_table(space, request)

    def drop_table(self, name, purge):
        if purge:
            return refusal(400, "PurgeRequested cannot be true for Glue iceberg tables.")
        return super().drop_table(name, purge)


class S3Tables(Aws):
    """As users of iceberg-go report it: it only purges. The prefix is the bucket's ARN, encoded."""

    arn = "arn:aws:s3tables:eu-west-1:123456789012:bucket/lake"
    service, prefix = "s3tables", encoded(arn)

    def drop_table(self, name, purge):
        if not purge:
            return refusal(400, "S3 Tables only supports dropping tables with purge enabled.")
        return super().drop_table(name, purge)
