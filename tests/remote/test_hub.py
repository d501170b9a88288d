"""Hugging Face's data sets, against a mock of the hub and of the host that it redirects to."""

import hashlib
import json
import urllib.parse

import marquet
import pyarrow as pa
import pytest
from remote.test_stores import numbered, numbers

ROOT = "hf://datasets/me/data"


class Hub:
    """Lists two entries a page. A redirect is signed for the range that was asked for, if any."""

    def __init__(self, mock, files):
        self.revisions = {"main": files}
        self.blobs = {}
        self.signature = "first"
        self.site, self.cdn = mock(self.answer), mock(self.serve)
        self.storage = {"hf_endpoint": self.site.url, "hedge": False}

    def answer(self, request):
        path = urllib.parse.urlsplit(request.target).path
        _, owner, _, action, revision, *rest = path.removeprefix("/api").split("/", 6)[1:]
        files = self.revisions.get(urllib.parse.unquote(revision))
        name = urllib.parse.unquote("".join(rest))
        if owner != "me":
            return 401, {"X-Error-Message": "Invalid username or password."}, ""
        if files is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, ""
        if action == "tree":
            return self.tree(request, files, name and name + "/")
        if name not in files:
            return 404, {"X-Error-Code": "EntryNotFound"}, ""
        digest = hashlib.sha256(files[name]).hexdigest()
        if name.startswith("plain/"):  # In Git itself.
            whole = 200, {"ETag": f'"{digest}"'}, files[name]
            return request.ranged(files[name], **whole[1]) if request.headers["Range"] else whole
        self.blobs[digest] = files[name]
        signed = {"signature": self.signature, "range": request.headers["Range"] or ""}
        return 302, {"Location": f"{self.cdn.url}/{digest}?{urllib.parse.urlencode(signed)}"}, ""

    def tree(self, request, files, folder):
        entries = {}
        for name in (name for name in files if name.startswith(folder)):
            if "/" in (below := name.removeprefix(folder)):
                entries[folder + below.split("/")[0]] = {"type": "directory", "size": 0}
            if "/" not in below or request.query["recursive"] == "true":
                entries[name] = {"type": "file", "size": len(files[name])}
        if not entries:
            return 404, {"X-Error-Code": "EntryNotFound"}, ""
        first = int(request.query.get("cursor", 0))
        page = [{"path": path, **entry} for path, entry in entries.items()][first : first + 2]
        query = urllib.parse.urlencode(request.query | {"cursor": first + 2})
        link = f'<{self.site.url}{request.target.split("?")[0]}?{query}>; rel="next"'
        return 200, {"Link": link if first + 2 < len(entries) else None}, json.dumps(page)

    def serve(self, request):
        asked, query = request.headers["Range"], request.query
        if query["signature"] != self.signature or query.get("range", asked) != asked:
            return 403, {}, "Auth failed"
        digest = request.target[1:65]
        return request.ranged(self.blobs[digest], ETag=f'"{digest}"')

    def trips(self):
        """To the hub and to the other host, since the last call. A look for an index is none."""
        trips = [r for r in self.site.requests if "_marquet" not in r.target], self.cdn.requests
        self.site.requests, self.cdn.requests = [], []
        return tuple(map(len, trips))


@pytest.fixture
def hub(mock, sample):
    names = ["train/z.parquet", "train/a b/é.parquet", "train/b.parquet", "test/a.parquet"]
    files = {name: numbered(number) for number, name in enumerate(names)}
    return Hub(mock, files | {"README.md": b"# Data", "a.pq": sample.data, "plain/a": sample.data})


def look_up(file, key):
    assert file.read(["id"], "id = ?", [key]).to_pylist() == [{"id": key}]


def test_the_hub_is_asked_once_and_its_token_goes_nowhere_else(hub, sample):
    file = marquet.open(f"{ROOT}/a.pq", storage=hub.storage | {"hf_token": "hunter2"})
    assert pa.table(file.read()).equals(sample.table)
    assert {r.headers["Authorization"] for r in hub.site.requests} == {"Bearer hunter2"}
    assert {r.headers["Authorization"] for r in hub.cdn.requests} == {None}
    assert hub.trips()[0] == 1
    look_up(file, 7)
    assert hub.trips() == (0, 1)


def test_a_plain_url_that_is_signed_for_one_range_is_resolved_for_all(hub, sample):
    url = f"{hub.site.url}/datasets/me/data/resolve/main/a.pq"
    file = marquet.open(url, storage={"hedge": False})
    look_up(file, 7)
    hub.trips()
    for key in 5000, 10_000:
        look_up(file, key)
        assert hub.trips() == (0, 1)


def test_a_url_that_has_expired_is_resolved_again(hub, sample, other_sample, failure):
    file = marquet.open(f"{ROOT}/a.pq", storage=hub.storage)
    hub.signature = "second"
    sample.check_lookup(file)
    hub.signature, hub.revisions["main"]["a.pq"] = "third", other_sample.data
    assert "replaced" in failure(lambda: sample.check_lookup(file, 9000))


def test_a_file_that_the_hub_serves_itself_is_read_by_ranges(hub, sample):
    file = marquet.open(f"{ROOT}/plain/a", storage=hub.storage)
    hub.trips()
    look_up(file, 7)
    assert all(r.headers["Range"] for r in hub.site.requests if "_marquet" not in r.target)
    assert hub.trips() == (1, 0)


@pytest.mark.parametrize(
    ("path", "expected"),
    [("train", [1, 2, 0]), ("train/*.parquet", [2, 0]), ("**/*.parquet", [3, 1, 2, 0])],
)
def test_folders_and_patterns_are_listed_in_order(hub, path, expected):
    rows = marquet.read(f"{ROOT}/{path}", storage=hub.storage).to_pylist()
    assert [row["n"] for row in rows] == expected


@pytest.mark.parametrize(
    "revision", ["~parquet", "refs/convert/parquet", "refs%2Fconvert%2Fparquet"]
)
def test_a_revision_is_named_after_an_at_sign(hub, setenv, revision):
    hub.revisions["refs/convert/parquet"] = {"default/0.parquet": numbered(9)}
    setenv(HF_ENDPOINT=hub.site.url)
    for path in "", "/", "/default/0.parquet":
        assert numbers(marquet.open(f"{ROOT}@{revision}{path}")) == [9]


def test_the_token_is_found_where_the_hubs_tools_keep_it(hub, setenv, tmp_path):
    def token_used(**storage):
        marquet.open(f"{ROOT}/test/a.parquet", storage=hub.storage | storage)
        return hub.site.requests[-1].headers["Authorization"]

    assert token_used() is None
    (tmp_path / "token").write_text("kept\n")
    setenv(HF_HOME=tmp_path, HF_TOKEN_PATH="")
    assert token_used() == "Bearer kept"
    setenv(HF_TOKEN="set")
    assert (token_used(), token_used(anonymous=True)) == ("Bearer set", None)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (f"{ROOT}/none", "not found (HTTP 404 EntryNotFound)"),
        (f"{ROOT}/none/", "the folder has no files"),
        (f"{ROOT}@none/train/", "not found (HTTP 404 RevisionNotFound)"),
        ("hf://datasets/you/data/a", 'password."); it was sent without Hugging Face credentials'),
        ("hf://me/model/a", "is hf://datasets/OWNER/NAME[@REVISION]/PATH"),
        (f"{ROOT}@/a", "has no revision after its @"),
    ],
)
def test_errors_are_explained(hub, failure, url, message):
    assert failure(lambda: marquet.open(url, storage=hub.storage)).endswith(message)


def test_it_cannot_be_written(hub, failure):
    error = failure(lambda: marquet.write([{"n": 1}], f"{ROOT}/new.parquet", storage=hub.storage))
    assert error == f"{ROOT}/new.parquet: an hf:// URL can be read, but not written"
