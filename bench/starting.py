"""How long the command and `import marquet` take to start, beside the peers' imports."""

import os
import statistics
import subprocess
import sys
import time

from inputs import Inputs
from programs import BUILD, PYTHON_PACKAGES, build
from report import Report, milliseconds

_TURNS = 15
_IMPORT = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def _command() -> float:
    start = time.perf_counter()
    subprocess.run([BUILD / "bin/marquet", "--version"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def _import(module: str) -> float:
    environment = os.environ | {"PYTHONPATH": str(PYTHON_PACKAGES)}
    command = [sys.executable, "-c", _IMPORT.format(module)]
    return float(subprocess.check_output(command, env=environment))


def run(inputs: Inputs, report: Report) -> None:
    build("marquet_cli")
    times = {"the command": [_command() for _ in range(_TURNS)]}
    for module in "marquet", "pyarrow.parquet", "duckdb", "polars":
        times[f"`import {module}`"] = [_import(module) for _ in range(_TURNS)]
    row = {name: milliseconds(statistics.median(each)) for name, each in times.items()}
    report.add("Starting (ms)", row)
