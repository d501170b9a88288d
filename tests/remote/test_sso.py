"""AWS profiles that use SSO, against a mock of its two services. botocore shares the cache."""

import hashlib
import json
import time

import boto3
import botocore.tokens
import marquet
import pytest
from remote.test_credentials import expiry, signer_of

START = "https://work.example/start"
ROLE = "[default]\nsso_account_id = 123\nsso_role_name = Reader\n"
PLACE = f"sso_start_url = {START}\nsso_region = eu-west-1\n"
SESSION = f"{ROLE}sso_session = work\n[sso-session work]\n{PLACE}"


@pytest.fixture
def sso(mock, sample, setenv, tmp_path):
    """One server as the portal, the token service and the store. A key is named as its token."""

    def answer(request):
        if request.target == "/token":
            renewed = {"accessToken": "renewed", "expiresIn": 3600, "refreshToken": "next"}
            is_known = json.loads(request.body)["refreshToken"] == "refresh"
            return (200, {}, json.dumps(renewed)) if is_known else (400, {}, '{"error": "x"}')
        if not request.target.startswith("/federation/credentials?"):
            return request.ranged(sample.data)
        assert request.query == {"account_id": "123", "role_name": "Reader"}
        token = request.headers["x-amz-sso_bearer_token"]
        keys = {"accessKeyId": token, "secretAccessKey": "s", "sessionToken": "t"}
        keys["expiration"] = int(time.time() + 3600) * 1000
        return 401 if token == "revoked" else 200, {}, json.dumps({"roleCredentials": keys})

    def sign_in(config, name, seconds, **fields):
        (tmp_path / "config").write_text(config)
        path = tmp_path / f".aws/sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json"
        path.parent.mkdir(parents=True)
        path.touch(0o600)
        fields = {"accessToken": "cached", "expiresAt": expiry(seconds).isoformat(), **fields}
        path.write_text(json.dumps(fields))
        return path

    def key_used():
        marquet.open("s3://b/k")
        return signer_of(server.requests[-1])

    server = mock(answer)
    server.sign_in, server.key_used = sign_in, key_used
    setenv(HOME=tmp_path, AWS_CONFIG_FILE=tmp_path / "config", AWS_ENDPOINT_URL=server.url)
    return server


def renewable(token="refresh"):
    client = {"clientId": "cli", "clientSecret": "hunter2", "refreshToken": token}
    return {**client, "registrationExpiresAt": expiry(86400).isoformat()}


@pytest.mark.parametrize(("config", "name"), [(SESSION, "work"), (ROLE + PLACE, START)])
def test_the_cached_token_buys_the_roles_keys_once(sso, config, name):
    sso.sign_in(config, name, 3600)
    assert [sso.key_used(), sso.key_used()] == ["cached"] * 2
    assert sum("federation" in request.target for request in sso.requests) == 1


def test_an_expired_token_is_renewed_where_the_cli_finds_it(sso, monkeypatch):
    path = sso.sign_in(SESSION, "work", -60, **renewable())
    assert sso.key_used() == "renewed"
    assert json.loads(path.read_text())["refreshToken"] == "next"
    assert path.stat().st_mode & 0o777 == 0o600
    monkeypatch.setattr(botocore.tokens.SSOTokenProvider, "_SSO_TOKEN_CACHE_DIR", str(path.parent))
    assert boto3.Session().get_credentials().access_key == "renewed"


def test_a_token_that_is_still_valid_outlives_a_refused_renewal(sso):
    sso.sign_in(SESSION, "work", 120, **renewable("spent"))
    assert sso.key_used() == "cached"


@pytest.mark.parametrize(
    ("name", "seconds", "fields", "reason"),
    [
        ("another", 3600, {}, "nobody has signed in"),
        ("work", -60, {}, "the sign-in has expired"),
        ("work", -60, renewable("spent"), "the sign-in has expired"),
        ("work", 3600, {"accessToken": "revoked"}, "the sign-in was refused"),
        ("work", 3600, {"accessToken": None}, "the cached token is damaged"),
    ],
)
def test_without_a_sign_in_the_way_out_is_given(sso, failure, name, seconds, fields, reason):
    sso.sign_in(SESSION, name, seconds, **fields)
    assert failure(sso.key_used) == (
        f's3://b/k: SSO for AWS profile "default": {reason} (run: aws sso login --profile default)'
    )
