"""Times engines, each in its own best case.

An engine's runs follow each other with no pause, since some allocators give memory back while they
idle, and only one process lives at a time. A heat tries every setting of every engine. Then
marquet and the peers that are near the lead take turns in new processes, so that a noisy machine
treats them alike.
"""

from __future__ import annotations

import contextlib
import dataclasses
import statistics
from collections.abc import Callable, Mapping, Sequence

from worker import Cost

Job = Callable[[], Cost]
# Starts an engine's process, and gives its jobs by setting. The first is the default.
Start = Callable[[str], contextlib.AbstractContextManager[Mapping[str, Job]]]

_WARM_RUNS = 5
_FINALS = 3
_NEAR_THE_LEAD = 1.3
_LONG_SECONDS = 0.2  # Such a job has its warm runs in one final only.


@dataclasses.dataclass(frozen=True)
class Timing:
    setting: str
    warm: float  # The best of the runs that were back to back.
    first: float  # The median first run of a new process.
    peak_bytes: int  # Of a first run. Later ones reuse its memory.


def back_to_back(job: Job, runs: int = _WARM_RUNS) -> float:
    return min(job().seconds for _ in range(runs))


def _heat(jobs: Mapping[str, Job], lead: float) -> Timing:
    first = jobs[""]()
    warm = {setting: job().seconds for setting, job in jobs.items()}
    if min(warm.values()) < 2 * lead:
        warm = {s: min(warm[s], back_to_back(job, 2)) for s, job in jobs.items()}
    setting = min(warm, key=warm.__getitem__)
    return Timing(setting, min(warm[setting], first.seconds), first.seconds, first.peak_bytes)


def _finalists(heats: Mapping[str, Timing]) -> list[str]:
    peers = [timing for name, timing in heats.items() if name != "marquet"]
    warm, first = min(t.warm for t in peers), min(t.first for t in peers)
    return [
        name
        for name, timing in heats.items()
        if name == "marquet" or timing.warm <= _NEAR_THE_LEAD * warm or timing.first == first
    ]


def race(names: Sequence[str], start: Start) -> dict[str, Timing]:
    """`names` starts with marquet, whose time tells which peers are worth more runs."""
    timings: dict[str, Timing] = {}
    for name in names:
        with start(name) as jobs:
            timings[name] = _heat(jobs, timings[names[0]].warm if timings else float("inf"))
    firsts: dict[str, list[float]] = {name: [] for name in _finalists(timings)}
    for final in range(_FINALS):
        for name, times in firsts.items():
            known = timings[name]
            with start(name) as jobs:
                times.append(jobs[known.setting]().seconds)
                is_due = final == 0 or known.warm < _LONG_SECONDS
                warm = back_to_back(jobs[known.setting]) if is_due else known.warm
            timings[name] = dataclasses.replace(
                known, warm=min(warm, known.warm), first=statistics.median(times)
            )
    return timings
