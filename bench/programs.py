"""Where the release build keeps what the benchmarks run."""

import json
import subprocess
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build" / "release"
PYTHON_PACKAGES = BUILD / "python"


def build(*targets: str) -> None:
    made = subprocess.run(["cmake", "--build", BUILD, "--target", *targets], capture_output=True)
    if made.returncode != 0:
        raise SystemExit(f"cannot build {', '.join(targets)}:\n{made.stdout.decode()}")


def run_bench(name: str, *arguments: object) -> Any:
    """Run one of the C++ benchmarks, and return the JSON that it prints."""
    command = [str(part) for part in (BUILD / "bench" / name, *arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
