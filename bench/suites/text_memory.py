"""Peak memory of converting flights as CSV, at its own size and at five times that."""

import shutil
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from command_cost import run_command
from inputs import Inputs
from report import Report, check_agreement, milliseconds, size

COPIES = (1, 5)


def main() -> None:
    inputs, report = Inputs(1), Report()
    rows = pq.read_metadata(inputs.flights()).num_rows
    with tempfile.TemporaryDirectory() as folder:
        text, written = Path(folder, "flights.csv"), Path(folder, "flights.parquet")
        for copies in COPIES:
            with text.open("wb") as out, inputs.flights_csv().open("rb") as source:
                header = source.readline()
                out.write(header)
                for _ in range(copies):
                    source.seek(len(header))
                    shutil.copyfileobj(source, out)
            cost = run_command("write", text, written)
            check_agreement("rows", copies * rows, {"marquet": pq.read_metadata(written).num_rows})
            cells = {
                "CSV": size(text.stat().st_size),
                "ms": milliseconds(cost.seconds),
                "CPU ms": milliseconds(cost.cpu_seconds),
                "peak memory": size(cost.peak_bytes),
            }
            report.add("CSV to Parquet", cells)
    print(report.markdown())


if __name__ == "__main__":
    main()
