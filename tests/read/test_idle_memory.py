"""What a large scan leaves in the process once its result is dropped."""

import os
import subprocess
import sys
from pathlib import Path

import marquet
import pyarrow as pa

SCAN_AND_WAIT = """
import marquet, os, sys, time, pyarrow as pa

def resident_mib():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20

def sweepers():
    tasks = os.listdir("/proc/self/task")
    return [task for task in tasks if "memory" in open(f"/proc/self/task/{task}/comm").read()]

before = resident_mib()
table = pa.RecordBatchReader.from_stream(marquet.read([sys.argv[1]] * 80)).read_all()
assert resident_mib() > before + 600
del table
while resident_mib() > before + 350:
    time.sleep(0.2)
time.sleep(2)
assert not sweepers()
"""


def test_memory_past_256_mib_goes_back_to_the_system_unasked(tmp_path):
    marquet.write(pa.table({"x": pa.repeat(7, 1 << 20)}), tmp_path / "sevens.parquet")
    environment = {**os.environ, "PYTHONPATH": str(Path(marquet.__file__).parent.parent)}
    command = [sys.executable, "-c", SCAN_AND_WAIT, tmp_path / "sevens.parquet"]
    subprocess.run(command, env=environment, check=True, timeout=120)
