"""Brings the faults about, while the residents work."""

import contextlib
import itertools
import random
import threading
import time
from pathlib import Path

from .processes import Worker

LINK_FAULTS = {"503": 0.02, "reset": 0.01, "lost": 0.01, "cut": 0.01, "stall": 0.002, "delay": 0.01}

_KINDS_OF_WRITE = ["local file", "s3 file", "local commit", "s3 commit", "s3 disk_lookup"]
_OF_A_FULL_DISK = ["local file failed", "local commit failed", "spill failed"]

# What the ledger must have seen, for a run to have shown anything.
REQUIRED = [
    *(f"link {fault}" for fault in LINK_FAULTS),
    *(f"{kind} killed" for kind in _KINDS_OF_WRITE),
    *_OF_A_FULL_DISK,
    "failure while MinIO was down",
    "second part sent",
    "cache damaged",
    "hit on disk acknowledged",
    "lookup by an index acknowledged",
]


class Visitors:
    """Short-lived writers, one after another. Most are killed in the middle of a write."""

    def __init__(self, scene, ledger, first_number):
        self.current = None
        self._scene, self._ledger = scene, ledger
        self._numbers = itertools.count(first_number)
        self._draw = random.Random(f"{scene.seed} visitors")
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while not self._stopped.wait(self._draw.uniform(0, 1)):
            self.current = Worker("visitor", next(self._numbers), self._scene, self._ledger)
            self._wait_for_operations(self._draw.randint(1, 8))
            if self._draw.random() < 0.15:
                self.current.finish()
            else:
                self._wait_for_a_write()
                self.current.kill()

    def _wait_until(self, happened):
        deadline = time.monotonic() + 10
        while not happened() and time.monotonic() < deadline and not self._stopped.wait(0.002):
            pass

    def _wait_for_operations(self, count):
        self._wait_until(lambda: self._ledger.operations_begun(self.current.name) >= count)

    def _wait_for_a_write(self):
        seen, name = self._ledger.seen(), self.current.name
        kind = min(_KINDS_OF_WRITE, key=lambda kind: seen[f"{kind} killed"])
        self._wait_until(lambda: any(entry.kind == kind for entry in self._ledger.running(name)))
        time.sleep(self._draw.uniform(0, 0.01 if kind.startswith("local") else 0.05))

    def stop(self):
        self._stopped.set()
        self._thread.join()


def damage_the_cache(directory, ledger, draw):
    """Writes over some of its bytes, cuts it short or removes it."""
    for path in Path(directory).glob("*"):
        with contextlib.suppress(OSError), path.open("r+b", buffering=0) as file:
            size, harm = path.stat().st_size, draw.random()
            if harm < 0.05:
                path.unlink()
            elif harm < 0.15:
                file.truncate(draw.randint(0, size))
            for _ in range(0 if harm < 0.15 else 4):
                # The header and the slots lie at the start.
                file.seek(int(draw.random() ** 3 * max(size - 64, 0)))
                file.write(draw.randbytes(draw.randint(1, min(max(size, 1), 64))))
            ledger.count("cache damaged")


def cache_bytes(directory):
    with contextlib.suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in Path(directory).glob("*"))
    return 0


def fill_the_disk(disk, pids, ledger, draw, wait):
    """Leaves little room, and then none until each kind of write has met that."""
    before = ledger.seen()
    for second in range(20):
        disk.leave_room(draw.randrange(200_000 >> second) if second < 4 else 0, pids())
        wait(1)
        if all((ledger.seen() - before)[failure] for failure in _OF_A_FULL_DISK):
            break
    disk.clear(pids())
    ledger.count("disk filled")


def restart_minio(minio, ledger, draw, wait):
    """Some outages are short enough to ride out. The first lasts until an operation gives up."""
    long = not ledger.seen()["failure while MinIO was down"] or draw.random() < 0.5
    with minio.killed():
        before = ledger.seen()
        for _ in range(20 if long else 0):
            wait(1)
            if any(
                new.startswith("s3 ") and new.endswith(" failed") for new in ledger.seen() - before
            ):
                ledger.count("failure while MinIO was down")
                break
    ledger.count("MinIO restarted")
