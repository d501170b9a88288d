"""Times engines in turns, so that a noisy machine treats them all alike."""

import dataclasses
import time
from collections.abc import Callable, Mapping

from report import milliseconds
from worker import Cost

Job = Callable[[], Cost]

_LEAST_TURNS = 5
_MOST_TURNS = 25
_TURNS_FOR_EVERY_JOB = 2
_OUT_OF_THE_RACE = 2.5  # Times as slow as the second-fastest engine.


@dataclasses.dataclass(frozen=True)
class Timing:
    seconds: float
    setting: str
    first: Cost  # With the default setting. Later turns reuse the memory that this one touched.

    def __str__(self) -> str:
        return milliseconds(self.seconds) + (f" ({self.setting})" if self.setting else "")


def take_turns(jobs: Mapping[str, Mapping[str, Job]], seconds: float) -> dict[str, Timing]:
    """The best time of each engine, whose jobs are given by setting.

    Engines take turns for about `seconds`, and at least five times. After two turns only each
    engine's best setting goes on, and an engine that is far behind stops.
    """
    deadline = time.monotonic() + seconds
    costs: dict[tuple[str, str], list[Cost]] = {
        (name, setting): [] for name in jobs for setting in jobs[name]
    }

    def best(name: str) -> tuple[float, str]:
        return min((run.seconds, setting) for setting in jobs[name] for run in costs[name, setting])

    def in_the_race(name: str, setting: str) -> bool:
        second = sorted(best(other)[0] for other in jobs)[1]
        return setting == best(name)[1] and best(name)[0] < _OUT_OF_THE_RACE * second

    for turn in range(_MOST_TURNS):
        if turn >= _LEAST_TURNS and time.monotonic() > deadline:
            break
        for (name, setting), runs in costs.items():
            if turn < _TURNS_FOR_EVERY_JOB or in_the_race(name, setting):
                runs.append(jobs[name][setting]())
    return {name: Timing(*best(name), costs[name, ""][0]) for name in jobs}
