"""Starts MinIO and nginx on loopback, for tests and benchmarks."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import http.client
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any


class MissingProgramError(RuntimeError):
    """A server's program is not installed."""


_CLOUD_VARIABLES = (
    *("AWS_", "AZURE_", "IDENTITY_", "GOOGLE_", "GCE_", "STORAGE_EMULATOR_HOST"),
    *("HF_TOKEN", "HF_ENDPOINT"),
)


def isolate_environment() -> None:
    """Keep this process and its children from the user's cloud accounts, and from any proxy."""
    for name in list(os.environ):
        if name.startswith(_CLOUD_VARIABLES) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AWS_CONFIG_FILE"] = os.devnull
    os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull
    # The first two keep Azure's and Google's chains from the machine's metadata address.
    os.environ["AZURE_TOKEN_CREDENTIALS"] = "EnvironmentCredential"
    os.environ["NO_GCE_CHECK"] = "true"
    os.environ["CLOUDSDK_CONFIG"] = os.devnull
    os.environ["HF_TOKEN_PATH"] = os.devnull


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def find_program(name: str) -> str:
    folders = [os.environ.get("PATH", ""), str(Path(sys.executable).parent), "/usr/sbin"]
    program = shutil.which(name, path=os.pathsep.join(folders))
    if program is None:
        raise MissingProgramError(f"{name} is not on PATH")
    return program


@dataclasses.dataclass(frozen=True)
class S3:
    """The way to one bucket."""

    port: int
    bucket: str = "marquet"
    region: str = "us-east-1"
    access_key_id: str = "marquet-test"
    secret_access_key: str = "marquet-test-secret"

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def storage(self) -> dict[str, str]:
        """Marquet's `storage` option."""
        return {
            "endpoint": self.endpoint,
            "region": self.region,
            "access_key_id": self.access_key_id,
            "secret_access_key": self.secret_access_key,
        }

    @property
    def env(self) -> dict[str, str]:
        """The same settings as environment variables."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": self.region,
            "AWS_ACCESS_KEY_ID": self.access_key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret_access_key,
        }

    def url(self, key: str) -> str:
        return f"s3://{self.bucket}/{key}"


class Minio:
    """A running MinIO with one bucket. It has the attributes of `S3`, and a boto3 `client`."""

    def __init__(self, s3: S3, run: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        import boto3  # type: ignore[import-untyped]
        from botocore.config import Config  # type: ignore[import-untyped]

        self.s3 = s3
        self.client: Any = boto3.client(
            "s3",
            endpoint_url=s3.endpoint,
            region_name=s3.region,
            aws_access_key_id=s3.access_key_id,
            aws_secret_access_key=s3.secret_access_key,
            config=Config(signature_version="s3v4", retries={"max_attempts": 8}),
        )
        self._run = run
        self._running = contextlib.ExitStack()
        self._running.enter_context(run())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.s3, name)

    def close(self) -> None:
        self._running.close()

    @contextlib.contextmanager
    def killed(self) -> Iterator[None]:
        """Kill the server, and afterwards start it again on the same port and data."""
        self.close()
        yield
        self._running.enter_context(self._run())

    def put(self, key: str, data: bytes | Path) -> str:
        """Store `data`, or that file's bytes, and return the object's URL."""
        body = data.read_bytes() if isinstance(data, Path) else data
        self.client.put_object(Bucket=self.s3.bucket, Key=key, Body=body)
        return self.s3.url(key)

    def get(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=self.s3.bucket, Key=key)["Body"].read())


def _answers(port: int, path: str) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as server:
        try:
            server.request("GET", path)
            return server.getresponse().status < 500
        except OSError:
            return False


@contextlib.contextmanager
def serving(
    command: Sequence[str], port: int, ready_path: str, env: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Run `command` and wait until it answers for `ready_path`. It ends by SIGKILL."""
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(
            command, stdout=log, stderr=log, env={**os.environ, **(env or {})}
        )
        try:
            deadline = time.monotonic() + 120
            while not _answers(port, ready_path):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.05)
            yield
        finally:
            server.kill()
            server.wait()


@contextlib.contextmanager
def start_minio() -> Iterator[Minio]:
    """Run MinIO on a temporary folder."""
    program = find_program("minio")
    s3 = S3(free_port())
    env = {
        "MINIO_ROOT_USER": s3.access_key_id,
        "MINIO_ROOT_PASSWORD": s3.secret_access_key,
        "MINIO_SITE_REGION": s3.region,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CI_CD": "on",  # Sets less memory aside.
        "MINIO_API_REQUESTS_MAX": "4096",
        "MINIO_API_ODIRECT": "off",
    }
    with tempfile.TemporaryDirectory(prefix="minio-") as folder:
        command = [program, "server", "--quiet", "--address", f"127.0.0.1:{s3.port}"]
        command += ["--certs-dir", f"{folder}/certs", f"{folder}/data"]
        run = functools.partial(serving, command, s3.port, "/minio/health/cluster", env)
        with contextlib.closing(Minio(s3, run)) as minio:
            minio.client.create_bucket(Bucket=s3.bucket)
            yield minio


@dataclasses.dataclass(frozen=True)
class Nginx:
    """A running nginx that serves `root` at `http` and, with a certificate of its own, `https`."""

    root: Path
    port: int
    tls_port: int
    certificate: Path

    @property
    def http(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def https(self) -> str:
        return f"https://127.0.0.1:{self.tls_port}"


_NGINX_CONFIG = """
daemon off;
master_process off;
pid {folder}/pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{
    listen 127.0.0.1:{nginx.port};
    listen 127.0.0.1:{nginx.tls_port} ssl;
    ssl_certificate {nginx.certificate};
    ssl_certificate_key {folder}/key.pem;
    root {nginx.root};
    {directives}
  }}
}}
"""


@contextlib.contextmanager
def start_nginx(directives: str = "") -> Iterator[Nginx]:
    """Run nginx on a temporary folder, with `directives` in its server block."""
    program = find_program("nginx")
    with tempfile.TemporaryDirectory(prefix="nginx-") as folder:
        nginx = Nginx(Path(folder, "root"), free_port(), free_port(), Path(folder, "cert.pem"))
        nginx.root.mkdir()
        certify = [find_program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=marquet"]
        certify += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        certify += ["-addext", "subjectAltName=IP:127.0.0.1"]
        certify += ["-keyout", f"{folder}/key.pem", "-out", str(nginx.certificate)]
        subprocess.run(certify, check=True, capture_output=True)
        config = Path(folder, "nginx.conf")
        config.write_text(_NGINX_CONFIG.format(folder=folder, nginx=nginx, directives=directives))
        with serving([program, "-e", "stderr", "-p", folder, "-c", str(config)], nginx.port, "/"):
            yield nginx
