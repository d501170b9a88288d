"""Fixtures for every folder of tests. Under `CI`, a test that is skipped fails the run."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
import servers
from link import start_link

ROOT = Path(__file__).resolve().parent.parent

servers.isolate_environment()


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    for reason in sorted({str(report.longrepr[-1]) for report in skipped}):
        terminalreporter.write_line(f"NOT TESTED: {reason}", red=True, bold=True)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data."""
    folder = os.environ.get("MARQUET_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MARQUET_TEST_DATA names no folder of test data")
    return Path(folder)


class Cli:
    """Runs the command: `cli("read", path, env=minio.env).stdout`."""

    path = ROOT / "build/release/bin/marquet"

    def __call__(self, *arguments, env=None, check=True, text=True, timeout=120, **options):
        """`env` adds to the environment. With `check`, any exit status but 0 fails the test."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            [self.path, *map(str, arguments)],
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=text,
            timeout=timeout,
            **options,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def error(self, *arguments, status=1, **options):
        """The one line that the command must fail with."""
        result = self(*arguments, check=False, **options)
        assert result.returncode == status, result.stderr
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr.rstrip("\n")


@pytest.fixture(scope="session")
def cli():
    return Cli()


@pytest.fixture(scope="session")
def start_server():
    """Enters a server's context until the session ends, or skips if it is not installed."""
    with contextlib.ExitStack() as running:

        def start(server):
            try:
                return running.enter_context(server)
            except servers.MissingProgramError as error:
                pytest.skip(str(error))

        yield start


@pytest.fixture(scope="session")
def minio(start_server):
    """A real MinIO: `bucket`, `client`, `storage`, `env`, `url(key)`, `put` and `get`."""
    return start_server(servers.start_minio())


@pytest.fixture(scope="session")
def session_link(start_server, minio):
    return start_server(start_link(minio.s3, hedge=False))


@pytest.fixture
def link(session_link):
    """A proxy to `minio`: see `Link`. It starts out faultless, and its clients do not hedge."""
    session_link.configure()
    return session_link
