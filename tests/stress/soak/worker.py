"""A process that runs operations until its standard input ends. Its output is its journal.

A resident lives for the whole run, and reads and writes on several threads. A visitor writes files,
tables and the shared cache.
"""

import faulthandler
import json
import os
import random
import select
import signal
import sys
import threading
import time
import traceback
import warnings

from .client import EXCUSED, Client, tell
from .reads import READS
from .scene import STORES, Scene
from .writes import WRITES

OPERATIONS = {
    f"{store} {work.__name__}": (work, store) for work in READS + WRITES for store in STORES
}

_RESIDENT_THREADS = 3
_SHARE_OF_A_CORE = 0.15


def _run(client, draw, name, excused=EXCUSED):
    work, store = OPERATIONS[name]
    try:
        with client.journal(operation=name):
            work(client, draw, store)
    except excused:
        pass
    except BaseException:
        tell(wrong=f"{name}: {traceback.format_exc()[-2000:]}")
        os._exit(1)


class _Pace:
    """Holds the process to its share of a core."""

    def __init__(self):
        self._due, self._used = time.monotonic(), time.process_time()
        self._lock = threading.Lock()

    def wait(self):
        """Returns whether to go on."""
        with self._lock:
            now, used = time.monotonic(), time.process_time()
            self._due = max(self._due, now - 1) + (used - self._used) / _SHARE_OF_A_CORE
            self._used = used
            pause = max(self._due - now, 0)
        return not select.select([sys.stdin], [], [], pause)[0]


def _run_rounds(client, draw, names, pace):
    while True:
        for name in draw.sample(names, len(names)):
            if not pace.wait():
                return
            _run(client, draw, name)


def main(role, number, scene):
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    client, pace = Client(scene, number), _Pace()
    draws = [random.Random(f"{scene.seed} {number} {n}") for n in range(_RESIDENT_THREADS)]
    if role == "visitor":
        writes = [name for name, (work, _) in OPERATIONS.items() if work in WRITES]
        writes += ["s3 disk_lookup"] * 3
        return _run_rounds(client, draws[0], writes, pace)
    threads = [
        threading.Thread(target=_run_rounds, args=(client, draw, list(OPERATIONS), pace))
        for draw in draws
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    # The faults are over, and none may have left a mark.
    for name in OPERATIONS:
        _run(client, draws[0], name, excused=())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Scene(**json.loads(sys.argv[3])))
