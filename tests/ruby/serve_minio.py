"""Runs MinIO until stdin closes. Prints one line: its settings, or why it cannot run."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
import servers

try:
    with servers.start_minio() as minio:
        print(json.dumps({"bucket": minio.bucket, "storage": minio.storage}), flush=True)
        sys.stdin.read()
except servers.MissingProgramError as error:
    print(json.dumps({"missing": str(error)}))
