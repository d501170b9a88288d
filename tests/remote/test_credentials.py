"""Each source of credentials, against mocks on loopback."""

import datetime
import json
import re
import threading
import time
import urllib.parse

import marquet
import pytest


def expiry(seconds):
    zone = datetime.timezone(datetime.timedelta(hours=-5))
    return datetime.datetime.now(zone) + datetime.timedelta(seconds=seconds)


def as_json(key, seconds=3600, token="Token"):
    expiration = expiry(seconds).isoformat()
    return json.dumps(
        {
            "AccessKeyId": key,
            "SecretAccessKey": "s",
            token: f"{key}-token",
            "Expiration": expiration,
        }
    )


def signer_of(request):
    found = re.search(r"Credential=([^/]*)", request.headers["Authorization"] or "")
    return found and found[1]


@pytest.fixture
def store(mock, sample):
    return mock(lambda request: request.ranged(sample.data))


@pytest.fixture
def key_used(store):
    """Open an object, and give the access key that signed the request."""

    def open_(**storage):
        marquet.open("s3://b/k", storage={"endpoint": store.url, **storage}, tail_bytes=1 << 14)
        return signer_of(store.requests[-1])

    return open_


@pytest.fixture
def configure(monkeypatch, tmp_path):
    def apply(config="", credentials="", **env):
        (tmp_path / "config").write_text(config)
        (tmp_path / "credentials").write_text(credentials)
        env = {"CONFIG_FILE": tmp_path / "config", **env}
        for name, value in {"SHARED_CREDENTIALS_FILE": tmp_path / "credentials", **env}.items():
            monkeypatch.setenv(f"AWS_{name}", str(value))

    return apply


def keys(profile, key):
    return f"[{profile}]\naws_access_key_id = {key}\naws_secret_access_key = s\n"


@pytest.fixture
def sts(mock, monkeypatch):
    def answer(request):
        request.form = dict(urllib.parse.parse_qsl(request.body.decode()))
        action = request.form["Action"]
        fields = json.loads(as_json(request.form["RoleArn"], token="SessionToken"))
        body = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        for name in ("Credentials", f"{action}Result", f"{action}Response"):
            body = f"<{name}>{body}</{name}>"
        return 200, {}, body

    server = mock(answer)
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", server.url)
    return server


def test_options_come_before_the_environment_and_that_before_profiles(configure, key_used):
    assert key_used() is None
    files = {"config": keys("profile work", "WORK"), "credentials": keys("default", "DEFAULT")}
    configure(**files)
    assert key_used() == "DEFAULT"
    configure(**files, PROFILE="work")
    assert key_used() == "WORK"
    configure(**files, ACCESS_KEY_ID="ENV", SECRET_ACCESS_KEY="s")
    assert key_used() == "ENV"
    assert key_used(profile="work") == "WORK"
    assert key_used(access_key_id="OPTION", secret_access_key="s") == "OPTION"
    assert key_used(anonymous=True) is None


def test_a_profile_gives_endpoint_and_region(configure, store):
    configure(keys("default", "KEY") + f"region = eu-west-3\nendpoint_url = {store.url}\n")
    marquet.open("s3://b/k")
    assert "/eu-west-3/s3/" in store.requests[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("aws_access_key_id = KEY", "needs both its id and its secret"),
        ("role_arn = R\nsource_profile = default", "loop"),
        ("role_arn = R\nsource_profile = none", 'no AWS profile "none"'),
        ("role_arn = R", "no credentials to assume its role with"),
        ("sso_session = work", 'uses SSO, but there is no sso-session "work"'),
        ("sso_start_url = https://a.example/start", "uses SSO, but has no sso_account_id"),
        ("region = x.example/", "not the name of a region"),
        ("credential_process = exit 3", "credential_process: it ended with status 3"),
        ("credential_process = echo hunter2", "credential_process: its answer is not JSON"),
        ("credential_process = yes hunter2", "is over 1048576 bytes long"),
    ],
)
def test_a_wrong_profile_is_explained(configure, key_used, failure, sts, config, message):
    configure(f"[default]\n{config}\n")
    error = failure(key_used)
    assert message in error
    assert "hunter2" not in error


def test_a_process_is_run_once_for_many_files(configure, key_used, store, tmp_path):
    (tmp_path / "answer").write_text(as_json("PROCESS", token="SessionToken"))
    configure(f"[default]\ncredential_process = tee -a {tmp_path}/runs < {tmp_path}/answer")
    assert [key_used(), key_used()] == ["PROCESS"] * 2
    assert store.requests[-1].headers["x-amz-security-token"] == "PROCESS-token"
    assert (tmp_path / "runs").read_text().count("AccessKeyId") == 1


def test_web_identity(configure, key_used, sts, tmp_path):
    (tmp_path / "token").write_text("a+b&c\n")
    configure(ROLE_ARN="WEB", WEB_IDENTITY_TOKEN_FILE=tmp_path / "token")
    assert key_used() == "WEB"
    (request,) = sts.requests
    assert request.form["WebIdentityToken"] == "a+b&c"
    assert signer_of(request) is None


def test_a_chain_of_roles(configure, key_used, sts):
    configure(
        "[default]\nrole_arn = OUTER\nsource_profile = inner\nexternal_id = x\n"
        "[profile inner]\nrole_arn = INNER\nsource_profile = base\n",
        keys("base", "BASE"),
    )
    assert key_used() == "OUTER"
    assert [signer_of(request) for request in sts.requests] == ["BASE", "INNER"]
    assert sts.requests[1].form["ExternalId"] == "x"


def test_minio_accepts_a_role_that_it_granted(configure, minio, sample, sample_url):
    configure(
        f"[default]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = default\n"
        f"aws_access_key_id = {minio.access_key_id}\n"
        f"aws_secret_access_key = {minio.secret_access_key}\n",
        ENDPOINT_URL=minio.endpoint,
    )
    sample.check(sample_url)


def test_a_container_role_is_renewed_before_it_expires_without_a_wait(
    configure, key_used, mock, tmp_path
):
    renewing, release = threading.Event(), threading.Event()

    def answer(request):
        if len(service.requests) == 1:
            return 200, {}, as_json("FIRST", seconds=12)
        renewing.set()
        release.wait(30)
        return 200, {}, as_json("SECOND")

    service = mock(answer)
    (tmp_path / "token").write_text("pod\n")
    configure(
        CONTAINER_CREDENTIALS_FULL_URI=service.url + "/role",
        CONTAINER_AUTHORIZATION_TOKEN_FILE=tmp_path / "token",
    )
    while not renewing.wait(0.1):
        assert key_used() == "FIRST"
    release.set()
    while key_used() != "SECOND":
        time.sleep(0.01)
    assert [request.headers["Authorization"] for request in service.requests] == ["pod"] * 2


def test_an_instance_role(configure, key_used, mock):
    def answer(request):
        if (request.method, request.target) == ("PUT", "/latest/api/token"):
            return 200, {}, "session"
        if request.headers["x-aws-ec2-metadata-token"] != "session":
            return 401, {}, ""
        role = request.target.removeprefix("/latest/meta-data/iam/security-credentials/")
        return 200, {}, as_json(role.upper()) if role else "reader\n"

    service = mock(answer)
    configure(EC2_METADATA_SERVICE_ENDPOINT=service.url)
    assert key_used() is None
    assert service.requests == []
    configure(EC2_METADATA_SERVICE_ENDPOINT=service.url, EC2_METADATA_DISABLED="false")
    assert key_used() == "READER"


def test_an_instance_role_outlives_a_failure_to_renew_it(configure, key_used, mock):
    refused = threading.Event()

    def answer(request):
        if len(service.requests) > 3:
            refused.set()
            return 403, {}, ""
        is_role = request.target.endswith("/reader")
        return 200, {}, as_json("READER", seconds=8) if is_role else "reader"

    service = mock(answer)
    configure(EC2_METADATA_SERVICE_ENDPOINT=service.url, EC2_METADATA_DISABLED="false")
    while not refused.wait(0.1):
        assert key_used() == "READER"
    time.sleep(0.1)
    assert key_used() == "READER"


def test_an_instance_with_no_role_is_asked_once(configure, key_used, mock):
    service = mock(lambda request: (200 if request.method == "PUT" else 404, {}, "session"))
    configure(EC2_METADATA_SERVICE_ENDPOINT=service.url, EC2_METADATA_DISABLED="false")
    assert [key_used(), key_used()] == [None, None]
    assert len(service.requests) == 2


def test_a_callback_runs_on_the_caller_and_again_when_the_store_says_expired(mock, sample):
    threads = []

    def credentials():
        threads.append(threading.current_thread())
        return {"access_key_id": f"KEY{len(threads)}", "secret_access_key": "s"}

    def answer(request):
        if signer_of(request) == "KEY1":
            return 400, {}, "<Error><Code>ExpiredToken</Code></Error>"
        return request.ranged(sample.data)

    sample.check("s3://b/k", endpoint=mock(answer).url, credentials=credentials)
    assert threads == [threading.current_thread()] * 2


def test_a_callback_serves_an_upload(minio, folder, sample):
    keys = {"access_key_id": minio.access_key_id, "secret_access_key": minio.secret_access_key}
    storage = {"endpoint": minio.endpoint, "part_bytes": 5 << 20}
    storage["credentials"] = lambda: {**keys, "expires": expiry(-1)}  # So it is asked every time.
    url = minio.url(folder)
    with marquet.Writer(url, sample.table.schema, storage=storage, compression="none") as writer:
        for _ in range(5):
            writer.write(sample.table)
    assert len(minio.get(folder)) > 10 << 20
