"""A folder that can be made to run out of room."""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

_UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]
_INSIDE = "MARQUET_SOAK_HAS_NAMESPACE"


def enter_mount_namespace():
    """Starts this program again where it may mount, if the system allows that."""
    if _INSIDE in os.environ:
        return
    trial = [*_UNSHARE, "mount", "-t", "tmpfs", "soak", tempfile.gettempdir()]
    with contextlib.suppress(FileNotFoundError):
        if subprocess.run(trial, capture_output=True).returncode == 0:
            command = [*_UNSHARE, sys.executable, *sys.orig_argv[1:]]
            os.execvpe(command[0], command, os.environ | {_INSIDE: "1"})


class _Tmpfs:
    def __init__(self, folder):
        self.folder = folder
        self._filler = Path(folder, "filler")

    def leave_room(self, room, pids):
        status = os.statvfs(self.folder)
        excess = status.f_bavail * status.f_frsize - room
        with self._filler.open("ab") as filler, contextlib.suppress(OSError):
            # It fails if a writer has taken some of the room meanwhile. The next call makes up.
            os.posix_fallocate(filler.fileno(), filler.tell(), max(excess, 1))

    def clear(self, pids):
        self._filler.unlink()


class _FileSizeLimit:
    def __init__(self, folder):
        self.folder = folder
        self._usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def leave_room(self, room, pids):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, self._usual[1]))

    def clear(self, pids):
        self.leave_room(self._usual[0], pids)


@contextlib.contextmanager
def small_disk(size):
    """It has a `folder`, `leave_room(bytes, pids)` and `clear(pids)`."""
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        if _INSIDE not in os.environ:
            print("Cannot mount a tmpfs here: RLIMIT_FSIZE stands in for a full disk.")
            yield _FileSizeLimit(folder)
            return
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "soak", folder], check=True)
        try:
            yield _Tmpfs(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
