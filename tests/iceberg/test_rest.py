import time

import marquet
import pyarrow as pa
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from iceberg.rest_mock import serving
from marquet.iceberg import Catalog
from pyiceberg.types import StringType

QUICK = {"commit.retry.max-wait-ms": 0}


@pytest.fixture
def rest(lake):
    with serving(lake.theirs) as server:
        yield server


def test_tables_are_created_listed_extended_and_dropped(rest, lake):
    catalog = Catalog(rest.url, warehouse="s3://a b", properties={"prefix": "mine"})
    assert rest.log[0].target == "/v1/config?warehouse=s3%3A%2F%2Fa%20b"
    name = "x.y z.t&+é"
    table = catalog.create_table("x.y z.t", "n int64", partition_by="bucket(2, n)", sort_by="n")
    catalog.create_table(name, "n int64")
    assert sorted(catalog.list_tables("x.y z")) == ["x.y z.t", name]
    with pytest.raises(marquet.AlreadyExistsError):
        catalog.create_table(name, "n int64")
    catalog.drop_table(name)
    with pytest.raises(marquet.NotFoundError, match="404"):
        catalog.load_table(name)

    catalog.load_table("x.y z.t").append([(1,)])
    table.append([(2,)])
    marquet.write({"n": [3]}, lake.folder / "plain")
    table.add_files(lake.folder / "plain")
    table.compact()
    assert table.read().to_pydict() == {"n": [1, 2, 3]}
    assert sorted(lake.theirs.load_table("x.y z.t").scan().to_arrow()["n"].to_pylist()) == [1, 2, 3]


@pytest.mark.parametrize(
    "faults",
    [
        [(True, 0)],
        [(True, 200)],
        [(True, 412)],
        [(False, 429)] * 7,
        [(True, 504)],
        [(False, 503), (False, 409)],
        [(False, 0), (True, 500)],
    ],
)
def test_a_commit_lands_once_whatever_becomes_of_its_replies(rest, lake, faults):
    table = Catalog(rest.url).create_table("db.t", "n int64", properties=QUICK)
    rest.faults = list(faults)
    snapshot = table.append([(1,)])
    assert (rest.faults, table.history()) == ([], [snapshot])
    assert lake.theirs.load_table("db.t").scan().to_arrow().to_pydict() == {"n": [1]}
    assert len(lake.stored("*.avro")) == 2


def test_files_are_removed_after_a_refusal_and_kept_while_in_doubt(rest, lake):
    table = Catalog(rest.url).create_table("db.t", "n int64", properties=QUICK)
    rest.faults = [(False, 403)]
    with pytest.raises(marquet.PermissionDeniedError, match="a fault"):
        table.append([(1,)])
    assert lake.stored("*.parquet") == lake.stored("*.avro") == []
    rest.faults = [(False, 502)] * 6
    with pytest.raises(marquet.StorageError, match="outcome is unknown"):
        table.append([(1,)])
    assert (len(lake.stored("*.parquet")), len(lake.stored("snap-*"))) == (1, 6)


@pytest.mark.parametrize(("status", "sendings"), [(429, 2), (503, 1), (500, 1), (0, 1)])
def test_a_change_is_sent_again_only_if_it_cannot_have_been_made(rest, status, sendings):
    catalog = Catalog(rest.url, storage={"max_tries": 2})
    rest.answer = lambda request: (status, b"")
    with pytest.raises(marquet.StorageError):
        catalog.drop_table("db.t")
    assert [request.method for request in rest.log[1:]] == ["DELETE"] * sendings


def test_a_commit_to_another_branch_does_not_stop_an_older_handle(rest, lake):
    table = Catalog(rest.url).create_table("db.t", "n int64", properties=QUICK)
    first = table.append([(1,)])
    theirs = lake.theirs.load_table("db.t")
    theirs.manage_snapshots().create_branch(first.id, "audit").commit()
    theirs.append(pa.table({"n": [2]}), branch="audit")
    assert table.append([(3,)]).sequence_number == 3
    assert table.read().to_pydict() == {"n": [1, 3]}

    rest.faults = [(False, 400)]
    with pytest.raises(marquet.InvalidArgumentError, match="a fault"):
        table.append([(4,)])


def test_a_snapshot_names_the_schema_that_the_table_has_when_it_lands(rest, lake):
    table = Catalog(rest.url).create_table("db.t", "n int64", properties=QUICK)
    with lake.theirs.load_table("db.t").update_schema() as update:
        update.add_column("s", StringType())
    assert table.at(table.append([(1,)]).id).read().to_pylist() == [{"n": 1, "s": None}]


def test_a_token_comes_from_the_environment_unless_one_is_given(rest, monkeypatch):
    rest.tokens = ["ambient", "given"]
    monkeypatch.setenv("MARQUET_CATALOG_TOKEN", "ambient")
    for properties, token in [({}, "ambient"), ({"token": "given"}, "given")]:
        Catalog(rest.url, properties=properties)
        assert rest.log[-1].headers["authorization"] == f"Bearer {token}"


def test_tokens_are_sent_renewed_and_never_shown(rest):
    rest.tokens = ["fixed"]
    Catalog(rest.url, properties={"token": "fixed", "header.X-Team": "a"}).create_table(
        "db.t", "n int64"
    )
    assert rest.log[-1].headers["x-team"] == "a"
    for properties in [{"token": "hush"}, {"credential": "me:hush"}]:
        with pytest.raises(marquet.PermissionDeniedError) as refusal:
            Catalog(rest.url, properties=properties)
        assert "hush" not in str(refusal.value)

    oauth = {"credential": "me:s&cr:et", "oauth2-server-uri": f"{rest.url}/elsewhere/tokens"}
    table = Catalog(rest.url, properties=oauth).load_table("db.t")
    assert len(rest.tokens) == 2
    rest.tokens.clear()
    rest.token_life = 0
    table.append([(1,)])
    rest.log.clear()
    table.refresh()
    assert [request.target for request in rest.log][0::2] == ["/elsewhere/tokens"]

    rest.tokens.append("for the table")
    rest.table_extras = lambda: {"config": {"token": "for the table"}}
    table.refresh()
    table.append([(2,)])
    assert rest.log[-1].headers["authorization"] == "Bearer for the table"


def test_requests_are_signed_as_botocore_signs_them(rest):
    storage = {"access_key_id": "id", "secret_access_key": "secret"}
    signing = {
        "rest.sigv4-enabled": True,
        "rest.signing-name": "glue",
        "rest.signing-region": "eu-west-1",
    }
    catalog = Catalog(rest.url, warehouse="a:b/c", storage=storage, properties=signing)
    catalog.create_table("a.b.t", "n int64").append([(1,)])

    signer = SigV4Auth(Credentials("id", "secret"), "glue", "eu-west-1")
    assert {request.method for request in rest.log} == {"GET", "POST"}
    for sent in rest.log:
        parts = dict(part.strip().split("=") for part in sent.headers["authorization"].split(","))
        headers = {name: sent.headers[name] for name in parts["SignedHeaders"].split(";")}
        request = AWSRequest(sent.method, rest.url + sent.target, headers, sent.body)
        request.context["timestamp"] = headers["x-amz-date"]
        text = signer.string_to_sign(request, signer.canonical_request(request))
        assert parts["Signature"] == signer.signature(text, request), sent.target


def test_vended_credentials_are_chosen_by_prefix_and_renewed(s3_lake, minio):
    def vend(secret, life):
        keys = {
            "s3.access-key-id": minio.access_key_id,
            "s3.secret-access-key": secret,
            "s3.session-token-expires-at-ms": str(int((time.time() + life) * 1000)),
        }
        wrong = {**keys, "s3.secret-access-key": "wrong"}
        return lambda: {
            "config": {"s3.endpoint": minio.endpoint, "client.region": minio.region, **wrong},
            "storage-credentials": [
                {"prefix": s3_lake.warehouse, "config": keys},
                {"prefix": "s3", "config": wrong},
            ],
        }

    with serving(s3_lake.theirs) as rest:
        catalog = Catalog(rest.url)
        rest.table_extras = vend(minio.secret_access_key, 3600)
        catalog.create_table("db.t", "n int64").append([(1,)])
        assert rest.log[1].headers["x-iceberg-access-delegation"] == "vended-credentials"

        rest.table_extras = vend("expired", -1)
        table = catalog.load_table("db.t")
        rest.table_extras = vend(minio.secret_access_key, 3600)
        assert table.read().to_pylist() == [{"n": 1}]


def test_a_vended_token_with_no_stated_life_is_renewed_when_the_store_refuses_it(rest, lake):
    def vend(token):
        keys = {"s3.access-key-id": "id", "s3.secret-access-key": "s", "s3.session-token": token}
        rest.table_extras = lambda: {"config": {"s3.endpoint": rest.url, **keys}}

    def answer(request, as_catalog=rest.answer):
        if not request.target.startswith("/bucket/"):
            return as_catalog(request)
        if request.headers["x-amz-security-token"] == "old":
            return 400, b"<Error><Code>ExpiredToken</Code></Error>"
        return 200, (lake.folder / "file").read_bytes()

    rest.answer = answer
    marquet.write({"n": [1]}, lake.folder / "file")
    vend("old")
    table = Catalog(rest.url).create_table("db.t", "n int64")
    vend("new")
    assert table.add_files("s3://bucket/file").summary["added-records"] == "1"
