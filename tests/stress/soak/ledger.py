"""What the journals of all processes say: what began, how it ended, and what went wrong."""

import collections
import dataclasses
import math
import threading
import time


@dataclasses.dataclass
class Entry:
    """An operation, or the write of a batch to a file or a table that is part of one."""

    operation: str = ""
    store: str = ""
    file: str = ""
    table: str = ""
    batch: int = -1
    keys: list[int] = dataclasses.field(default_factory=list)  # That are upserted, or deleted.
    ended: float = math.inf
    began: float = dataclasses.field(default_factory=time.monotonic)
    outcome: str = "running"  # Then "acknowledged", "failed" or "killed".
    error: str = ""

    @property
    def kind(self):
        return (
            self.operation
            or f"{self.store} {'file' if self.file else 'change' if self.keys else 'commit'}"
        )


class Ledger:
    """Safe from any thread."""

    def __init__(self):
        self.wrong = []
        self._seen = collections.Counter()
        self._writes = []
        self._begun = collections.Counter()
        self._running = collections.defaultdict(dict)
        self._lock = threading.RLock()

    def record(self, process, event):
        with self._lock:
            if "wrong" in event:
                self.wrong.append(f"{process}: {event['wrong']}")
            elif "error" in event:
                entry = self._running[process].pop(event["entry"])
                entry.error, entry.ended = event["error"] or "", event["ended"]
                self._end(entry, "acknowledged" if event["error"] is None else "failed")
            else:
                number = event.pop("entry")
                self._running[process][number] = Entry(**event)
                self._begun[process] += "operation" in event

    def record_end_of(self, process):
        with self._lock:
            for entry in self._running.pop(process, {}).values():
                self._end(entry, "killed")

    def _end(self, entry, outcome):
        entry.outcome = outcome
        if not entry.operation:
            self._writes.append(entry)
        self.count(f"{entry.kind} {outcome}")
        if entry.operation and "a temporary file" in entry.error:
            self.count("spill failed")

    def count(self, happening):
        with self._lock:
            self._seen[happening] += 1

    def seen(self):
        with self._lock:
            return self._seen.copy()

    def operations_begun(self, process):
        with self._lock:
            return self._begun[process]

    def running(self, process):
        with self._lock:
            return list(self._running.get(process, {}).values())

    def writes(self):
        """Those that have ended."""
        with self._lock:
            return list(self._writes)
