"""Nessie, Polaris, Lakekeeper, Glue and S3 Tables, each through its mock."""

import contextlib
import pickle

import marquet
import pytest
from iceberg.rest_mock import RestMock, serving
from iceberg.service_mocks import Glue, Lakekeeper, Nessie, Polaris, S3Tables
from marquet.iceberg import Catalog

KEYS = {"access_key_id": "id", "secret_access_key": "secret"}
CLIENT = {"credential": "me:s&cr:et"}
REALM = CLIENT | {"header.Polaris-Realm": "west", "scope": "PRINCIPAL_ROLE:ALL"}


def signing(name):
    return {
        "rest.auth.type": "SigV4",
        "rest.signing-name": name,
        "rest.signing-region": "eu-west-1",
    }


def connect(server):
    warehouse, properties = {
        Nessie: (None, {}),
        Polaris: ("lake", REALM),
        Lakekeeper: ("lake", CLIENT | {"oauth2-server-uri": f"{server.url}/provider/tokens"}),
        Glue: ("123456789012", signing("glue")),
        S3Tables: (S3Tables.arn, signing("s3tables")),
    }[type(server)]
    return Catalog(server.uri, warehouse=warehouse, storage=KEYS, properties=properties)


@pytest.fixture
def start(lake):
    with contextlib.ExitStack() as running:
        yield lambda kind=RestMock: running.enter_context(serving(lake.theirs, kind))


@pytest.mark.parametrize("kind", [Nessie, Polaris, Lakekeeper, Glue, S3Tables])
def test_a_table_is_created_changed_read_and_dropped(start, lake, kind):
    lake.theirs.create_namespace("sales", {"location": f"{lake.warehouse}/sales/"})
    catalog = connect(start(kind))
    table = catalog.create_table("sales.t", "n int64")
    for key, n in [("a", 1), ("b", 2), ("a", 1), ("c", 3)]:
        table.append([(n,)], idempotency_key=key)
    table.delete("n = 2")
    table.alter(add={"s": "string"})
    table.maintain()
    rows = [{"n": 1, "s": None}, {"n": 3, "s": None}]
    assert catalog.load_table("sales.t").read(order_by="n").to_pylist() == rows
    theirs = lake.theirs.load_table("sales.t")
    assert theirs.scan().to_arrow().sort_by("n").to_pylist() == rows
    assert theirs.location() == f"{lake.warehouse}/sales/t"
    assert catalog.list_tables("sales") == ["sales.t"]
    catalog.drop_table("sales.t", purge=kind is S3Tables)
    assert not lake.theirs.table_exists("sales.t")


def test_requests_follow_the_uri_of_the_configuration_to_another_server(start, lake):
    first, second = start(), start()
    first.configuration = lambda _: (200, {"overrides": {"uri": second.url, "prefix": "a/b"}})
    Catalog(first.url).create_table("db.t", "n int64")
    assert (len(first.log), len(second.log)) == (1, 1)


def test_a_prefix_that_is_given_plain_is_encoded(start):
    nessie = start(Nessie)
    table = Catalog(nessie.uri, properties={"prefix": "audit|lake"}).create_table("db.t", "n int64")
    assert nessie.log[-1].path == "/iceberg/v1/audit%7Clake/namespaces/db/tables"
    assert pickle.loads(pickle.dumps(table)).read().to_pylist() == []


@pytest.mark.parametrize("where", ["v1/oauth/tokens", "/v1/oauth/tokens"])
def test_a_relative_token_endpoint_is_under_the_catalogs_url(start, where):
    polaris = start(Polaris)
    Catalog(polaris.uri + "/", properties=REALM | {"oauth2-server-uri": where})
    assert [each.path for each in polaris.log] == [
        "/api/catalog/v1/oauth/tokens",
        "/api/catalog/v1/config",
    ]


def test_a_pickle_keeps_the_realm_and_no_other_header(start, monkeypatch):
    saved = pickle.dumps(Catalog(start(Polaris).uri, properties=REALM | {"header.X-Key": "hush"}))
    assert b"hush" not in saved
    monkeypatch.setenv("MARQUET_CATALOG_CREDENTIAL", CLIENT["credential"])
    assert pickle.loads(saved).create_table("db.t", "n int64").name == "db.t"


def test_an_extra_header_is_never_sent_beside_one_of_the_same_name(start):
    rest = start()
    rest.tokens = []
    extra = {"header.content-type": "text/plain", "header.x-iceberg-access-delegation": "none"}
    Catalog(rest.url, properties=CLIENT | extra).create_table("db.t", "n int64")
    token, _, create = (request.headers for request in rest.log)
    assert token["content-type"] == "application/x-www-form-urlencoded"
    assert create["content-type"] == "application/json"
    assert create["x-iceberg-access-delegation"] == "none"


def test_a_namespace_is_created_below_one_that_the_user_may_not_create(start, lake):
    polaris = start(Polaris)
    polaris.may_create_in = [("db",), ("db", "a")]
    catalog = connect(polaris)
    catalog.create_table("db.a.b.t", "n int64")
    assert lake.theirs.table_exists("db.a.b.t")
    for name in ("other.t", "other.a.t"):
        with pytest.raises(marquet.PermissionDeniedError, match="CREATE_NAMESPACE"):
            catalog.create_table(name, "n int64")


@pytest.mark.parametrize("name", ["db.t", "new.t"])
def test_glue_needs_a_location_from_the_namespace_or_the_caller(start, lake, name):
    catalog = connect(start(Glue))
    with pytest.raises(marquet.InvalidArgumentError, match=r"cannot be null.*give the table a loc"):
        catalog.create_table(name, "n int64")
    catalog.create_table(name, "n int64", location=f"{lake.warehouse}/here")
    assert lake.theirs.load_table(name).location() == f"{lake.warehouse}/here"


def test_a_refusal_by_aws_is_shown_without_the_headers_that_it_repeats(start):
    glue = start(Glue)
    with pytest.raises(marquet.PermissionDeniedError, match="Missing Authentication Token"):
        Catalog(glue.uri)
    storage = KEYS | {"session_token": "hush"}
    with pytest.raises(marquet.PermissionDeniedError, match=r'"The signature does not match"$'):
        Catalog(glue.uri, storage=storage, properties=signing("s3tables"))


def test_an_authentication_that_is_lacking_is_named(start):
    rest = start()
    rest.tokens = ["Basic abc"]
    basic = {"rest.auth.type": "basic"}
    with pytest.raises(marquet.PermissionDeniedError, match='"basic" is not supported'):
        Catalog(rest.url, properties=basic)
    Catalog(rest.url, properties=basic | {"header.Authorization": "Basic abc"})


@pytest.mark.parametrize(
    ("kind", "purge", "error"),
    [
        (S3Tables, False, marquet.InvalidArgumentError),
        (Glue, True, marquet.InvalidArgumentError),
        (Polaris, True, marquet.PermissionDeniedError),
    ],
)
def test_a_drop_that_is_refused_is_not_tried_the_other_way(start, lake, kind, purge, error):
    lake.ours.create_table("db.t", "n int64")
    server = start(kind)
    with pytest.raises(error, match=r"(?i)purge"):
        connect(server).drop_table("db.t", purge=purge)
    assert [each.method for each in server.log].count("DELETE") == 1
    assert lake.theirs.table_exists("db.t")


@pytest.mark.parametrize(("flags", "files_left"), [([], 1), (["--purge"], 0)])
def test_the_command_purges_only_when_told(start, lake, cli, flags, files_left):
    lake.ours.create_table("db.t", "n int64").append([(1,)])
    cli("table", "drop", "db.t", "--catalog", start().url, *flags)
    assert not lake.theirs.table_exists("db.t")
    assert len(lake.stored("*.parquet")) == files_left


def test_a_catalog_that_cannot_purge_keeps_the_table(lake, tmp_path):
    for catalog in (lake.ours, Catalog(tmp_path / "folder")):
        catalog.create_table("db.t", "n int64")
        with pytest.raises(marquet.UnsupportedError, match="only a REST catalog can purge"):
            catalog.drop_table("db.t", purge=True)
        with pytest.raises(TypeError, match="True or False"):
            catalog.drop_table("db.t", purge="false")
        assert catalog.list_tables("db") == ["db.t"]
