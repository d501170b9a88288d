import json
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import marquet
import pytest
from serving.rows import SCHEMA, eventually, key_of, row_of, rows

SERVICE = Path(__file__).resolve().parents[2] / "examples/lookup_service.py"


def test_the_service_answers_and_follows_its_table(tmp_path):
    table = marquet.iceberg.Catalog(tmp_path / "lake").create_table("db.t", SCHEMA, keys="key")
    command = [sys.executable, SERVICE, table.location, "key", "--port=0", "--revalidate=0.05"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            address = service.stdout.readline().split()[-1]

            def get(path):
                with urllib.request.urlopen(address + path) as reply:
                    return reply.read().decode()

            assert get(f"/rows/{key_of(1)}") == "[]"
            table.append(rows(0, 3))
            eventually(lambda: json.loads(get(f"/rows/{key_of(1)}")) == [row_of(1)])
            assert get("/rows/%27%20OR%201%3D1") == "[]"
            assert 'marquet_request_seconds_bucket{le="+Inf"}' in get("/metrics")
            with pytest.raises(urllib.error.HTTPError, match="404"):
                get("/other")
        finally:
            service.kill()
