"""Tests against Iceberg's own REST server, which Maven fetches. They need Java 17 and MinIO.

They are slow, so they run only when named: pytest tests/iceberg/rest_fixture/check.py
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import marquet
import pytest
import servers
from iceberg.samples import SPECS, every_type, rows_of
from pyiceberg.catalog.rest import RestCatalog

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """The command that runs a class of this folder."""
    folder = tmp_path_factory.mktemp("classes")
    resolve = ["mvn", "-B", "-q", "-f", HERE / "pom.xml", "dependency:build-classpath"]
    subprocess.run([*resolve, f"-Dmdep.outputFile={folder}/path"], check=True)
    path = f"{folder}:{(folder / 'path').read_text()}"
    subprocess.run(["javac", "-cp", path, "-d", folder, *HERE.glob("*.java")], check=True)
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", path]


@pytest.fixture(scope="module")
def url(java, minio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    port = servers.free_port()
    properties = {
        "catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
        "uri": f"jdbc:sqlite:{folder}/catalog.db?busy_timeout=30000",
        "jdbc.schema-version": "V1",
        "jdbc.strict-mode": "true",
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "warehouse": minio.url("rest"),
        "include-credentials": "true",
        "client.region": minio.region,
        "s3.endpoint": minio.endpoint,
        "s3.path-style-access": "true",
        "s3.access-key-id": minio.access_key_id,
        "s3.secret-access-key": minio.secret_access_key,
    }
    command = [*java, "org.apache.iceberg.rest.LoopbackServer", str(port)]
    command += [f"{name}={value}" for name, value in properties.items()]
    with servers.serving(command, port, "/v1/config"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def ours(url, minio):
    """It has no keys of its own: the server hands them out."""
    storage = {"endpoint": minio.endpoint, "region": minio.region}
    return marquet.iceberg.Catalog(url, storage=storage, properties={"credential": "any:one"})


@pytest.fixture(scope="module")
def theirs(url, minio):
    return RestCatalog(
        "rest", uri=url, **{"s3.endpoint": minio.endpoint, "s3.region": minio.region}
    )


def test_java_reads_our_manifests_of_every_type_and_transform_and_we_read_its(
    ours, theirs, java, url, minio
):
    data, files = every_type(), {}
    # Java reads a partition value of the type fixed as if a length came before it.
    identity = ["uid" if term == "code" else term for term in SPECS["identity"]]
    for spec, terms in {**SPECS, "identity": identity}.items():
        table = ours.create_table(f"a.b.{spec}", data.schema, partition_by=terms, sort_by="n")
        table.append(data)
        assert rows_of(theirs.load_table(table.name).scan().to_arrow()) == rows_of(data)
        files[table.name] = sorted(table.files(), key=lambda file: file.path)

    subprocess.run([*java, "RewriteManifests", url, minio.endpoint, "a.b"], check=True)
    for name, before in files.items():
        table = ours.load_table(name)
        assert table.current_snapshot.summary["entries-processed"] == "3"
        assert sorted(table.files(), key=lambda file: file.path) == before
        table.append(every_type(3))
        assert rows_of(table.read(where="local < '1970-01-01'")) == [
            rows_of(every_type(first))[0] for first in (0, 3)
        ]


def test_rivals_take_turns(ours, theirs, minio):
    table = ours.create_table("db.t", "n int64")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: ours.load_table("db.t").append([(n,)]), range(8)))
    theirs.load_table("db.t").append(every_type(8).select(["n"]))
    marquet.write({"n": [11]}, minio.url("plain.parquet"), storage=minio.storage)
    table.add_files(minio.url("plain.parquet"))
    table.compact()
    assert sorted(table.read().to_pydict()["n"]) == list(range(12))
    assert sorted(theirs.load_table("db.t").scan().to_arrow()["n"].to_pylist()) == list(range(12))

    assert ours.list_tables("db") == ["db.t"]
    with pytest.raises(marquet.AlreadyExistsError):
        ours.create_table("db.t", "n int64")
    ours.drop_table("db.t")
    with pytest.raises(marquet.NotFoundError):
        ours.load_table("db.t")


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_it_takes_every_kind_of_commit(ours, theirs, mode):
    name, modes = (
        f"changes.{mode.replace('-', '_')}",
        {"write.delete.mode": mode, "write.merge.mode": mode},
    )
    table = ours.create_table(name, "id int32, v string", properties=modes)
    for first in 0, 3:
        table.append([(n, "old") for n in range(first, first + 3)])
    table.index(keys="id")
    table.delete("id = 1")
    table.upsert([(2, "new"), (9, "new")], on="id")
    table.overwrite([(5, "over")], where="id BETWEEN 4 AND 5")
    table.alter(rename={"v": "w"}, widen={"id": "int64"}, add={"x": "double"})
    expected = [
        {"id": n, "w": w, "x": None}
        for n, w in [(0, "old"), (2, "new"), (3, "old"), (5, "over"), (9, "new")]
    ]
    assert theirs.load_table(name).scan().to_arrow().sort_by("id").to_pylist() == expected
    assert not table.maintain(keep_history=0).notes
    assert len(theirs.load_table(name).snapshots()) == 1
    assert theirs.load_table(name).scan().to_arrow().sort_by("id").to_pylist() == expected
