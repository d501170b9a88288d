"""Starts, watches and ends the workers."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import threading
import time

HANG_SECONDS = 120

# pyarrow's allocator and malloc would keep the checks' large arrays, in steps that hide a leak.
_LEAN_ALLOCATORS = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_MMAP_THRESHOLD_": "131072"}


class Worker:
    """A running worker, whose journal goes to the ledger."""

    def __init__(self, role, number, scene, ledger):
        self.name = f"{role} {number}"
        self._ledger = ledger
        self._killed = False
        arguments = [role, str(number), json.dumps(dataclasses.asdict(scene))]
        self._process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.worker", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _LEAN_ALLOCATORS | {"TMPDIR": scene.disk, "OMP_NUM_THREADS": "1"},
            process_group=0,
        )
        self.pid = self._process.pid
        self._follower = threading.Thread(target=self._follow)
        self._follower.start()

    def _follow(self):
        with self._process.stdout as journal:
            for line in journal:
                self._ledger.record(self.name, json.loads(line))
        status = self._process.wait()
        if status != 0 and not (self._killed and status == -signal.SIGKILL):
            self._ledger.wrong.append(f"{self.name} ended with the status {status}")
        self._ledger.record_end_of(self.name)

    def check_for_hang(self):
        for entry in self._ledger.running(self.name):
            if entry.operation and time.monotonic() - entry.began > HANG_SECONDS:
                self._report_hang(entry.operation)

    def _report_hang(self, where):
        self._ledger.wrong.append(f"{self.name} hangs in {where}")
        self._process.send_signal(signal.SIGUSR1)  # It prints its stacks.
        time.sleep(1)

    def finish(self):
        """Lets it end by itself."""
        self._process.stdin.close()
        self._follower.join(HANG_SECONDS)
        if self._follower.is_alive():
            self._report_hang("its last round or its exit")
        self.kill()

    def kill(self):
        """With any child that it has forked."""
        self._killed = True
        if self._follower.is_alive():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.stdin.close()
        self._follower.join()
