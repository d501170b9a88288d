"""The Ruby gem's rows beside pyarrow's, and its memory over many lazy rows."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from inputs import Inputs, UnavailableError
from programs import BUILD, build
from report import Report, check_agreement, milliseconds, size

ROOT = Path(__file__).resolve().parents[2]

Result = dict[str, float]


def ruby(*arguments: object) -> Result:
    command = ["ruby", f"-I{BUILD / 'ruby'}", f"-I{ROOT / 'ruby' / 'lib'}"]
    command += [str(Path(__file__).with_suffix(".rb")), *map(str, arguments)]
    result: Result = json.loads(subprocess.check_output(command))
    return result


def total_delay(path: Path) -> int:
    return int(pc.sum(pq.read_table(path, columns=["delay"])["delay"]).as_py())


def pyarrow_each_row(source: Path) -> Result:
    start = time.perf_counter()
    batches = pq.ParquetFile(source).iter_batches(batch_size=4096)
    delay = sum(row["delay"] for batch in batches for row in batch.to_pylist())
    return {"seconds": time.perf_counter() - start, "delay": delay}


def pyarrow_to_list(source: Path) -> Result:
    start = time.perf_counter()
    rows = pq.read_table(source).to_pylist()
    return {"seconds": time.perf_counter() - start, "delay": sum(row["delay"] for row in rows)}


def pyarrow_write(source: Path, target: Path) -> Result:
    table = pq.read_table(source)
    rows = table.to_pylist()
    start = time.perf_counter()
    pq.write_table(pa.Table.from_pylist(rows, table.schema), target, compression="zstd")
    return {"seconds": time.perf_counter() - start, "delay": total_delay(target)}


def compare_speed(report: Report, source: Path, target: Path, repeats: int) -> None:
    cases: dict[str, tuple[Callable[[], Result], Callable[[], Result]]] = {
        "`each_row { }`, `to_pylist` by batch": (
            lambda: ruby("each_row", source),
            lambda: pyarrow_each_row(source),
        ),
        "`each_row.to_a`, `to_pylist`": (
            lambda: ruby("to_a", source),
            lambda: pyarrow_to_list(source),
        ),
        "`write_rows`, `from_pylist` and `write_table`": (
            lambda: ruby("write_rows", source, target) | {"delay": total_delay(target)},
            lambda: pyarrow_write(source, target),
        ),
    }
    expected = total_delay(source)
    for case, engines in cases.items():
        runs = [[engine() for engine in engines] for _ in range(repeats)]
        for gem, peer in runs:
            check_agreement(case, expected, {"marquet": gem["delay"], "pyarrow": peer["delay"]})
        ours, theirs = (min(run[side]["seconds"] for run in runs) for side in (0, 1))
        cells = {"marquet": milliseconds(ours), "pyarrow": milliseconds(theirs)}
        cells["speed-up"] = f"{theirs / ours:.1f}x"
        report.add("Flights as rows (ms)", {"work": case, **cells})


def measure_memory(report: Report, target: Path, most_rows: int) -> None:
    for rows in (most_rows // 4, most_rows // 2, most_rows):
        written = ruby("write_lazily", rows, target)
        read = ruby("each_row", target)
        check_agreement("lazy rows", sum(i % 97 for i in range(rows)), {"marquet": read["delay"]})
        cells = {
            "`write_rows`": size(written["peak_bytes"]),
            "`each_row`": size(read["peak_bytes"]),
        }
        report.add("Peak memory of the Ruby process", {"lazy rows": f"{rows:,}", **cells})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    build("marquet_ruby")
    inputs, report = Inputs(arguments.scale), Report()
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "rows.parquet"
        try:
            compare_speed(report, inputs.flights(), target, arguments.repeats)
        except UnavailableError as error:
            report.add("Skipped", {"benchmark": "flights as rows", "reason": str(error)})
        measure_memory(report, target, inputs.scaled(10_000_000))
    print(report.markdown())


if __name__ == "__main__":
    main()
