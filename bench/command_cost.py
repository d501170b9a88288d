"""What one run of the command costs."""

import dataclasses
import subprocess
import sys

from programs import BUILD

# A child's peak memory starts at its parent's, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
"""


@dataclasses.dataclass(frozen=True)
class CommandCost:
    seconds: float
    cpu_seconds: float
    peak_bytes: float


def run_command(*arguments: object) -> CommandCost:
    command = [
        sys.executable,
        "-S",
        "-c",
        _MEASURE,
        str(BUILD / "bin" / "marquet"),
        *map(str, arguments),
    ]
    return CommandCost(*map(float, subprocess.check_output(command).split()))
