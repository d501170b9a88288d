"""Watches a process for growth in its memory, threads and descriptors."""

import os
import re
import statistics
from pathlib import Path

# Pools of buffers, threads and connections follow the busiest moment so far, which is chance.
_SLACK = {"MiB resident": 32, "threads": 2, "descriptors": 12}


class Gauges:
    def __init__(self, worker):
        self._worker = worker
        self._samples = {name: [] for name in _SLACK}

    def sample(self):
        folder = Path(f"/proc/{self._worker.pid}")
        status = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
        self._samples["MiB resident"].append(int(status["VmRSS"]) >> 10)
        self._samples["threads"].append(int(status["Threads"]))
        self._samples["descriptors"].append(len(os.listdir(folder / "fd")))

    def _quarters(self, name):
        samples = self._samples[name]
        length = len(samples) // 4
        return [statistics.median_low(samples[at * length :][:length]) for at in range(4)]

    def report(self):
        levels = "; ".join(f"{name} {self._quarters(name)}" for name in _SLACK)
        return f"{self._worker.name}, in each quarter of the run: {levels}"

    def growth(self):
        """Of the last quarter over the second. The first is the warm-up."""
        for name, slack in _SLACK.items():
            _, warm, _, last = self._quarters(name)
            if last > warm + slack:
                yield f"{self._worker.name} grew from {warm} to {last} {name}"
