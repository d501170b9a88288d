"""Runs a function in a child process, under a cap on its CPU time and memory."""

import dataclasses
import os
import pickle
import re
import resource
import signal
import time
import traceback
from pathlib import Path

import marquet

MIB = 1 << 20
GIB = 1 << 30

_CORES = 2  # Threads have stacks and buffers, so a cap holds only for a given number.
_STACKS = 128 * MIB
_HANG_SECONDS = 300


@dataclasses.dataclass
class Outcome:
    value: object = None
    error: marquet.Error | None = None
    peak: int = 0  # How far resident memory rose.
    seconds: float = 0  # Of CPU.


def _status(name):
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def _run_in_child(work, seconds, memory):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
    resource.setrlimit(resource.RLIMIT_DATA, (_status("VmData") + _STACKS + memory,) * 2)
    signal.alarm(_HANG_SECONDS)
    outcome, resident, start = Outcome(), _status("VmRSS"), time.process_time()
    try:
        outcome.value = work()
    except marquet.Error as error:
        outcome.error = error
    outcome.peak, outcome.seconds = _status("VmHWM") - resident, time.process_time() - start
    return outcome


def _capped(work, seconds, memory):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(_run_in_child(work, seconds, memory), pipe)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 0, signal.strsignal(-status) if status < 0 else "not a marquet.Error"
    return pickle.loads(answer)


def measured(work, seconds=10, memory=512 * MIB):
    """The `Outcome` of `work()`, which must succeed."""
    outcome = _capped(work, seconds, memory)
    if outcome.error:
        raise outcome.error
    return outcome


def works(work, **cap):
    return measured(work, **cap).value


def refused(work, message, kind=marquet.LimitExceededError, seconds=3, memory=256 * MIB):
    """`work()` must fail with one short line, in which the expression `message` is found."""
    error = _capped(work, seconds, memory).error
    assert isinstance(error, kind), repr(error)
    assert re.search(message, str(error)), error
    assert "\n" not in str(error)
    assert len(str(error)) < 500, error
