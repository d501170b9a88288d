"""Mixed reads, writes and commits under faults: `python -m stress.soak SECONDS [SEED]`.

The seed fixes what each thread does and which faults follow, but not how they interleave.
"""

import argparse
import contextlib
import itertools
import os
import random
import sys
import time
from pathlib import Path

import deltalake
import marquet
import pyarrow.parquet as pq
import servers
from link import start_link

from . import faults, rows
from .disk import enter_mount_namespace, small_disk
from .gauges import Gauges
from .judge import Judge
from .ledger import Ledger
from .processes import Worker
from .scene import CACHE_DISK_BYTES, DELTA, DELTA_BATCH, FIXED, REPLACED, Scene
from .worker import OPERATIONS

_RESIDENTS = 2
_FILE_SECONDS = 40  # A new file is judged at this age, so that many have been through a restart.


def _store_first_files(scene, minio):
    for name, batch in {**FIXED, REPLACED: rows.batch_number(2, rows.Size.FILE)}.items():
        path, data = Path(scene.disk, name), rows.rows_of(rows.ids_of(batch))
        path.parent.mkdir(exist_ok=True)
        if "pyarrow" in name:
            pq.write_table(data, path, row_group_size=10_000)
        else:
            marquet.write(data, path, keys=["id", "tag"], row_group_rows=20_000)
        minio.put(name, path)
    deltalake.write_deltalake(Path(scene.disk, DELTA), rows.rows_of(rows.ids_of(DELTA_BATCH)))
    for path in filter(Path.is_file, Path(scene.disk, DELTA).rglob("*")):
        minio.put(str(path.relative_to(scene.disk)), path)
    marquet.iceberg.Catalog(scene.catalog).create_table("db.first", rows.SCHEMA)


class _Soak:
    def __init__(self, scene, minio, link, disk):
        self._scene, self._minio, self._link, self._disk = scene, minio, link, disk
        self._ledger = Ledger()
        self._judge = Judge(scene, minio, self._ledger)
        self._residents = [
            Worker("resident", 1 + number, scene, self._ledger) for number in range(_RESIDENTS)
        ]
        self._gauges = [Gauges(resident) for resident in self._residents]
        self._visitors = faults.Visitors(scene, self._ledger, 1 + _RESIDENTS)

    def close(self):
        self._visitors.stop()
        for resident in self._residents:
            resident.kill()

    def run(self, seconds):
        self._bring_faults(seconds)
        self._visitors.stop()
        self._link.configure()
        for resident in self._residents:
            resident.finish()
        self._check_workers()
        print(f"Judging what is stored, after {self._scene.elapsed:.0f} seconds.", flush=True)
        self._judge.judge_the_end()
        self._conclude()

    def _bring_faults(self, seconds):
        draw = random.Random(self._scene.seed)
        self._link.configure(
            latency=0.002, faults=faults.LINK_FAULTS, delay=0.3, seed=self._scene.seed
        )
        for turn in itertools.count():
            calm_until = self._scene.elapsed + draw.uniform(8, 20)
            while self._scene.elapsed < min(calm_until, seconds):
                self._wait(1)
                self._judge.retire_files(_FILE_SECONDS)
                if draw.random() < 0.3:
                    faults.damage_the_cache(self._scene.cache_directory, self._ledger, draw)
            if calm_until >= seconds:
                return
            if turn % 2 == 0:
                faults.fill_the_disk(self._disk, self._pids, self._ledger, draw, self._wait)
            else:
                faults.restart_minio(self._minio, self._ledger, draw, self._wait)

    def _pids(self):
        return [worker.pid for worker in [*self._residents, self._visitors.current] if worker]

    def _wait(self, seconds):
        time.sleep(seconds)
        self._check_workers()
        held = faults.cache_bytes(self._scene.cache_directory)
        rows.expect(held <= CACHE_DISK_BYTES, f"the cache on disk has {held} bytes")
        for gauges in self._gauges:
            gauges.sample()
        for request in self._link.traffic().log:
            self._ledger.count(f"link {request.fault or 'passed'}")
            if "partNumber=2" in request.target:
                self._ledger.count("second part sent")

    def _check_workers(self):
        for resident in self._residents:
            resident.check_for_hang()
        rows.expect(not self._ledger.wrong, "\n".join(self._ledger.wrong))

    def _conclude(self):
        seen = self._ledger.seen()
        for happening, count in sorted(seen.items()):
            print(f"{count:8} {happening}")
        for gauges in self._gauges:
            print(gauges.report())
        # Each resident runs each operation once more after the faults, which does not count.
        missing = [name for name in OPERATIONS if seen[f"{name} acknowledged"] <= _RESIDENTS]
        missing += [happening for happening in faults.REQUIRED if not seen[happening]]
        wrong = [growth for gauges in self._gauges for growth in gauges.growth()]
        wrong += [f"the run never had: {name}" for name in missing]
        rows.expect(not wrong, "\n".join(wrong))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int)
    parser.add_argument("seed", type=int, nargs="?", default=random.randrange(1 << 32))
    options = parser.parse_args()
    if options.seconds < 60:
        parser.error("a run needs 60 seconds to meet every fault")
    enter_mount_namespace()
    servers.isolate_environment()
    print(f"Soaking for {options.seconds} seconds with the seed {options.seed}.", flush=True)
    with (
        small_disk((512 << 20) + options.seconds * (256 << 10)) as disk,
        servers.start_minio() as minio,
        start_link(minio.s3) as link,
    ):
        scene = Scene(options.seed, time.monotonic(), disk.folder, link.port)
        _store_first_files(scene, minio)
        with contextlib.closing(_Soak(scene, minio, link, disk)) as soak:
            try:
                soak.run(options.seconds)
            except rows.WrongError as wrong:
                sys.exit(f"FAILED after {scene.elapsed:.0f} seconds: {wrong}")
    print(f"Passed, on {sum(os.times()[:4]) / scene.elapsed:.2f} cores.")


if __name__ == "__main__":
    main()
