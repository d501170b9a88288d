"""Runs marquet beside pyarrow, DuckDB, Polars and DataFusion, and prints Markdown tables.

Engines run in processes of their own, and their results are checked to be equal. The name
`headline` stands for the benchmarks of the chart in docs/performance.md.
It needs Linux and the release build.
"""

import argparse
import functools
import importlib.metadata
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import caching
import local_lookups
import over_link
import programs
import starting
import whole_files
from engines import NAMES
from inputs import Inputs, UnavailableError
from report import Report, progress
from servers import MissingProgramError, isolate_environment
from worker import usable_cores

Benchmark = Callable[[Inputs, Report], None]
_BENCH = Path(__file__).resolve().parent
_HEADLINE = (
    *("scan-flights", "scan-events", "scan-nested", "scan-lineitem", "write-flights"),
    *("lookup-beside-requests", "lookup-cpu-file"),
)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="benchmarks, or how their names start")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument("--scale", type=float, default=1, help="times the usual amount of data")
    parser.add_argument("--runs", type=int, default=1, help="to give the spread over")
    parser.add_argument("--cores", type=int, default=usable_cores(), help="for whole files")
    parser.add_argument("--chart", type=Path, help="also draw the comparisons in this SVG file")
    return parser.parse_args()


def _run_suite(command: list[str], inputs: Inputs, report: Report) -> None:
    paths = os.pathsep.join([str(_BENCH), str(programs.PYTHON_PACKAGES)])
    environment = {**os.environ, "PYTHONPATH": paths}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    report.add_text(Path(command[-1]).stem, output.stdout)


def _kernels(inputs: Inputs, report: Report) -> None:
    programs.build("kernel_bench")
    options = ("--benchmark_format=json", "--benchmark_min_time=0.05")
    for case in programs.run_bench("kernel_bench", *options)["benchmarks"]:
        rate = f"{case['items_per_second'] / 1e6:,.0f}"
        report.add("Kernels", {"kernel": case["name"], "million values a second": rate})


def _benchmarks(arguments: argparse.Namespace) -> dict[str, Benchmark]:
    cases, cores = whole_files.CASES, arguments.cores
    return {
        **{name: functools.partial(case.run, cores=cores) for name, case in cases.items()},
        **{
            f"peers-scan-after-{name}": functools.partial(case.scan_by_peers, cores=cores)
            for name, case in cases.items()
            if isinstance(case, whole_files.Write)
        },
        **{name: lookup.run for name, lookup in over_link.LOOKUPS.items()},
        "lookup-beside-requests": over_link.beside_bare_requests,
        "lookup-cpu-file": local_lookups.in_a_file,
        "lookup-cpu-index": local_lookups.by_the_index,
        "lookup-cpu-ruby": local_lookups.from_ruby,
        "starting": starting.run,
        "remote-scan": over_link.scan,
        "remote-stragglers": over_link.stragglers,
        "kernels": _kernels,
        "cache-cpu": caching.cpu,
        "cache-memory": caching.memory,
    }


def _suites() -> dict[str, Benchmark]:
    """Benchmarks that stand alone. They run only when they are named."""
    commands = {
        path.stem: [sys.executable, str(path)] for path in sorted(_BENCH.glob("suites/*.py"))
    }
    return {name: functools.partial(_run_suite, command) for name, command in commands.items()}


def _choose(names: list[str], usual: Mapping[str, Benchmark]) -> dict[str, Benchmark]:
    names = [part for name in names for part in (_HEADLINE if name == "headline" else [name])]
    suites = {name: run for name, run in _suites().items() if name in names}
    for name in names:
        if name not in suites and not any(candidate.startswith(name) for candidate in usual):
            raise SystemExit(f'no benchmark "{name}" (try --list)')
    return {name: run for name, run in usual.items() if name.startswith(tuple(names))} | suites


def _conditions(scale: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in NAMES[1:])
    cpu = model[1] if model else platform.machine()
    return f"{cpu}, {usable_cores()} cores, at scale {scale:g}. {versions}.\n"


def _run_once(chosen: Mapping[str, Benchmark], inputs: Inputs, report: Report) -> None:
    report.start_run()
    for name, run in chosen.items():
        start = time.monotonic()
        try:
            run(inputs, report)
            progress(f"{name} took {time.monotonic() - start:.0f} s")
        except (UnavailableError, MissingProgramError) as error:
            report.add("Skipped", {"benchmark": name, "reason": str(error)})


def main() -> None:
    arguments = _arguments()
    chosen = _benchmarks(arguments)
    if arguments.list:
        print("\n".join([*chosen, *_suites()]))
        return
    if arguments.names:
        chosen = _choose(arguments.names, chosen)
    isolate_environment()
    programs.build("marquet_python", "cache_bench", "codec_bench")
    sys.path.insert(0, str(programs.PYTHON_PACKAGES))

    inputs, report = Inputs(arguments.scale), Report()
    try:
        for _ in range(arguments.runs):
            _run_once(chosen, inputs, report)
    finally:
        print(_conditions(arguments.scale), report.markdown(), sep="\n")
    if arguments.chart:
        arguments.chart.write_text(report.chart())


if __name__ == "__main__":
    main()
