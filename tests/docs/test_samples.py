"""The code samples of the README and the manual run.

Pages that are not listed here have their samples run beside the tests of their subject. Commands
that install something are run by `make check-all`.
"""

import contextlib
import functools
import http.server
import os
import re
import subprocess
import sys
import threading
from datetime import datetime
from pathlib import Path

import marquet
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"


def samples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found, f"{page} has no {language} sample"
    return found


@pytest.fixture
def run(tmp_path, minio):
    """Runs a program among the files and buckets that the samples name."""
    rows = [
        {
            "id": n,
            "request_id": f"r{n}",
            "ts": datetime(2024, 4 + n % 2, 2),
            "tenant": "acme",
            "status": "failed",
            "delay": n % 60,
            "user": {"name": "ann"},
            "output": f"text {n}",
        }
        for n in range(10_000)
    ]
    (tmp_path / "logs").mkdir()
    for name in ("events", "old", "day", "logs/first"):
        marquet.write(rows, tmp_path / f"{name}.parquet")
    (tmp_path / "events.csv").write_text("id,ts,output\n123,2024-05-01 10:00:00,text 123\n")
    (tmp_path / "config").write_text("[profile work]\n")
    (tmp_path / "credentials").write_text(
        f"[work]\naws_access_key_id = {minio.env['AWS_ACCESS_KEY_ID']}\n"
        f"aws_secret_access_key = {minio.env['AWS_SECRET_ACCESS_KEY']}\n"
    )
    with contextlib.suppress(minio.client.exceptions.BucketAlreadyOwnedByYou):
        minio.client.create_bucket(Bucket="logs")
    for key in ("events.parquet", "day.parquet"):
        minio.client.upload_file(str(tmp_path / key), "logs", key)
    environment = {
        **os.environ,
        **minio.env,
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(BUILD / "python"),
    }

    def run_program(*command):
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_program


@pytest.fixture
def localised(tmp_path, minio):
    """Points a sample at servers on loopback."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            lambda text: (
                text.replace("https://example.com", f"http://127.0.0.1:{server.server_port}")
                .replace("http://localhost:9000", minio.endpoint)
                .replace("s3://b/", "s3://logs/")
                .replace("s3://bucket/", "s3://logs/")
                .replace("eu-west-1", minio.storage["region"])
            )
        )
        server.shutdown()


def test_the_readmes_commands_print_what_it_shows(run):
    for session in samples("README.md", "console"):
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
            assert run("bash", "-c", command) == expected


@pytest.mark.parametrize(
    "page", ["lookups", "key-index", "ordering", "storage", "writing", "folders", "iceberg"]
)
def test_shell_samples(run, localised, page):
    run("bash", "-e", "-c", localised("".join(samples(f"docs/{page}.md", "sh"))))


GIVEN_IN_PYTHON = """
import datetime, os, marquet, pyarrow
file = marquet.open("events.parquet")
table = events = part = pyarrow.table(file.read())
deadline, token = "2025-01-01", "a token"
results = (globals()["manifests"] for _ in range(1))
files = [("day.parquet", 10_000, os.path.getsize("day.parquet"), datetime.date(2024, 5, 2))]
"""


@pytest.mark.parametrize(
    "page",
    [
        "README",
        "docs/key-index",
        "docs/filters",
        "docs/ordering",
        "docs/storage",
        "docs/writing",
        "docs/folders",
        "docs/iceberg",
        "docs/delta",
        "docs/serving",
        "docs/loading",
    ],
)
def test_python_samples(run, localised, page):
    program = "\n".join([GIVEN_IN_PYTHON, *samples(f"{page}.md", "python")])
    run(sys.executable, "-c", localised(program))


def test_the_sample_filter(run):
    (where,) = samples("docs/filters.md", "sql")
    assert run("marquet", "read", "events.parquet", "--where", where, "--count") == "5000\n"


GIVEN_IN_RUBY = {
    "ruby": """
        rows = first = second = [[1, BigDecimal("9.50"), ["a"]]]
        batches = [rows.transpose]
        io = StringIO.new
    """,
    "rails": f"require '{ROOT / 'tests/ruby/rails/traces'}'",
    "ruby-tables": "",
}


@pytest.mark.parametrize("page", GIVEN_IN_RUBY)
def test_ruby_samples(run, localised, page):
    program = localised("\n".join([GIVEN_IN_RUBY[page], *samples(f"docs/{page}.md", "ruby")]))
    run("ruby", f"-I{BUILD / 'ruby'}", f"-I{ROOT / 'ruby/lib'}", "-rmarquet", "-e", program)


def test_cpp_samples_against_the_installed_package(run, localised, tmp_path):
    pages = ("cpp", "filters", "iceberg")
    blocks = [block for page in pages for block in samples(f"docs/{page}.md", "cpp")]
    bodies = [localised(re.sub(r"#include .*", "", block)) for block in blocks]
    frame = (Path(__file__).parent / "samples.cpp.in").read_text()
    (tmp_path / "app.cpp").write_text(
        frame.replace(
            "// SAMPLES", "".join(f"{{\n{body}}}\nco_await NewThread();\n" for body in bodies)
        )
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
        + samples("docs/cpp.md", "cmake")[0]
    )
    run("cmake", "--install", BUILD, "--component", "library", "--prefix", "installed")
    run("cmake", "-B", "app", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}")
    run("cmake", "--build", "app")
    assert run("app/app") == "used 1 rows\n"
