"""The command and the module load libcurl only for work that needs it."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

TRACE = {"LD_DEBUG": "files"}


def test_the_command_loads_libcurl_only_to_make_a_request(cli, minio, tmp_path):
    path = tmp_path / "one.parquet"
    pq.write_table(pa.table({"id": [7]}), path)
    local = cli("read", path, env=TRACE)
    remote = cli("read", minio.put("startup/one.parquet", path), env=minio.env | TRACE)
    assert local.stdout == remote.stdout
    assert "libcurl" not in local.stderr
    assert "libcurl" in remote.stderr


def test_importing_the_module_does_not_load_libcurl():
    program = "import marquet; marquet.Cache(); print(open('/proc/self/maps').read())"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "_native" in loaded
    assert "libcurl" not in loaded
