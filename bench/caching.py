"""Zipf-distributed lookups of events, through cache_bench.cpp."""

import os
from unittest import mock

from inputs import Inputs
from programs import run_bench
from report import Report
from servers import start_minio

_BUDGET_BYTES = 64 << 20


def cpu(inputs: Inputs, report: Report) -> None:
    path = inputs.events_for_marquet()
    lookups = max(500, inputs.scaled(10_000))
    with start_minio() as minio, mock.patch.dict(os.environ, minio.env):
        seconds = run_bench("cache_bench", "cpu", minio.put(path.name, path), lookups)
    ratio = seconds["raw bytes cached"] / seconds["pages cached"]
    row = {name: f"{cost * 1e6:.0f}" for name, cost in seconds.items()}
    row["pages beside raw bytes"] = f"{ratio:.1f}x cheaper"
    report.add("CPU time of a Zipf-distributed lookup (microseconds)", row)


def memory(inputs: Inputs, report: Report) -> None:
    lookups, budget = inputs.scaled(1_000_000), inputs.scaled(_BUDGET_BYTES)
    result = run_bench("cache_bench", "memory", inputs.events_for_marquet(), lookups, budget)
    ratio = result["resident_bytes"] / budget
    row = {
        "lookups": f"{lookups:,}",
        "budget": f"{budget / 1e6:.1f}",
        "most counted": f"{result['counted_bytes'] / 1e6:.1f}",
        "most resident": f"{result['resident_bytes'] / 1e6:.1f}",
        "hits": f"{result['hit_ratio']:.0%}",
        "beside the budget": f"{ratio:.2f}x",
    }
    report.add("Memory of the cache under Zipf-distributed lookups (MB)", row)
