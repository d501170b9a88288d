"""asyncio."""

import asyncio
import os
import threading

import marquet
import pytest
from python.events import ROWS, Source, events_bytes, ids


class CoroutineSource(Source):
    connections = 4

    def __init__(self):
        super().__init__()
        self.gate, self.loops, self.waiting, self.most_waiting = None, set(), 0, 0

    async def read_range(self, offset, length):
        self.loops.add(asyncio.get_running_loop())
        self.waiting += 1
        self.most_waiting = max(self.most_waiting, self.waiting)
        try:
            await (self.gate.wait() if self.gate else asyncio.sleep(0.001))
        finally:
            self.waiting -= 1
        return super().read_range(offset, length)


async def ids_async(scan):
    return [number async for batch in scan for number in batch.to_pydict()["id"]]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def test_500_lookups_at_once_use_a_handful_of_threads(minio):
    async def main():
        file = await marquet.open_async(url, storage=minio.storage)
        found = await asyncio.gather(*(ids_async(file.read(where=f"id = {n}")) for n in keys))
        return found, len(os.listdir("/proc/self/task"))

    url, keys = minio.put("python/async.parquet", events_bytes()), range(0, ROWS, 40)
    before = len(os.listdir("/proc/self/task"))
    found, threads = asyncio.run(main())
    assert found == [[n] for n in keys]
    assert threads <= before + os.cpu_count() + 4


def test_a_coroutine_source_runs_on_the_callers_loop_within_its_connections():
    async def main():
        file = await marquet.open_async(source)
        found = await asyncio.gather(*(ids_async(file.read(where=f"id = {n}")) for n in keys))
        assert found == [[n] for n in keys]
        assert await asyncio.to_thread(ids, file.read(limit=2)) == [0, 1]
        assert source.loops == {asyncio.get_running_loop()}
        with pytest.raises(marquet.InvalidArgumentError, match="use async for"):
            file.read().to_pylist()
        return file

    source, keys = CoroutineSource(), range(0, ROWS, 500)
    file = asyncio.run(main())
    assert 1 < source.most_waiting <= 4
    assert ids(file.read(where="id = 5")) == [5]


def test_a_blocking_source_does_not_block_the_loop():
    class WaitsForTheLoop(Source):
        def read_range(self, offset, length):
            answered = threading.Event()
            self.loop.call_soon_threadsafe(answered.set)
            assert answered.wait(60)
            return super().read_range(offset, length)

    async def main():
        source = WaitsForTheLoop()
        source.loop = asyncio.get_running_loop()
        return await ids_async((await marquet.open_async(source)).read())

    assert asyncio.run(main()) == list(range(ROWS))


def test_cancelling_a_task_cancels_its_reads():
    async def main():
        source = CoroutineSource()
        file = await marquet.open_async(source)
        source.gate = asyncio.Event()
        for work in (ids_async(file.read()), marquet.open_async(source)):
            task = asyncio.create_task(work)
            await until(lambda: source.waiting > 0)
            task.cancel()
            await until(lambda: source.waiting == 0)
        source.gate.set()
        assert await ids_async(file.read(limit=1)) == [0]

    asyncio.run(main())


def test_errors_and_time_limits_reach_the_awaiter():
    async def main():
        with pytest.raises(FileNotFoundError):
            await marquet.open_async("missing.parquet")
        source = CoroutineSource()
        file = await marquet.open_async(source)
        source.error = KeyError("lost")
        with pytest.raises(KeyError) as caught:
            await ids_async(file.read())
        assert caught.value.__cause__ is source.error
        source.gate = asyncio.Event()
        async with asyncio.timeout(30):
            with pytest.raises(marquet.DeadlineError):
                await marquet.open_async(source, timeout=0.05)
            with pytest.raises(marquet.DeadlineError):
                await ids_async(file.read(timeout=0.05))

    asyncio.run(main())


def test_event_loops_leave_no_descriptors_behind():
    async def main():
        return await ids_async(file.read(limit=1))

    file = marquet.open(events_bytes())
    before = len(os.listdir("/proc/self/fd"))
    assert [asyncio.run(main()) for _ in range(20)] == [[0]] * 20
    assert len(os.listdir("/proc/self/fd")) <= before
