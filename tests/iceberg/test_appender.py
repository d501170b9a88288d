import datetime as dt
import os
import subprocess
import sys
import threading

import marquet
import numpy as np
import pyarrow as pa
import pytest
from iceberg.rest_mock import serving
from marquet.iceberg import Catalog

NEVER = dt.timedelta(hours=1)


def numbers(lake):
    return sorted(lake.theirs.load_table("db.t").scan().to_arrow()["n"].to_pylist())


def sizes(table):
    return [int(snapshot.summary["added-records"]) for snapshot in table.history()]


def test_rows_from_many_threads_land_once_and_each_write_whole(lake):
    table = lake.ours.create_table("db.t", "n int64")
    with table.appender(NEVER, max_rows=500) as out:

        def work(first):
            for n in range(first, first + 1000, 10):
                out.write({"n": range(n, n + 10)})

        threads = [threading.Thread(target=work, args=[1000 * n]) for n in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (numbers(lake), out.durable_rows) == (list(range(4000)), 4000)
    assert sizes(table) == [500] * 8
    with pytest.raises(marquet.ClosedError):
        out.write([(1,)])


def test_rows_are_durable_by_age_by_size_or_on_a_flush(lake):
    table = lake.ours.create_table("db.t", "n int64")
    with table.appender(max_delay=0.05) as out:
        out.wait(out.write([(0,)]), timeout=60)
        assert numbers(lake) == [0]
    with table.appender(NEVER, max_bytes="8KiB") as out:
        values = np.array([1])
        position = out.write(pa.table({"n": values}))
        values[0] = -1  # The rows were copied.
        with pytest.raises(marquet.DeadlineError):
            out.wait(position, timeout=0.05)
        assert (out.durable_rows, numbers(lake)) == (0, [0])
        out.flush()
        assert (out.durable_rows, numbers(lake)) == (1, [0, 1])
        out.wait(out.write({"n": range(2, 2002)}), timeout=60)
    assert sizes(table) == [1, 1, 2000]


def test_a_bad_write_is_refused_whole_and_harms_no_other(lake):
    table = lake.ours.create_table("db.t", pa.schema([pa.field("n", "int32", False)]))
    with pytest.raises(KeyError), table.appender(NEVER) as out:
        out.write([(1,)])
        late_null = pa.concat_tables([pa.table({"n": [5]}), pa.table({"n": [6, None]})])
        for bad in (late_null, pa.table({"n": [2**40]}), [{"n": 1, "m": 2}]):
            with pytest.raises(marquet.InvalidArgumentError):
                out.write(bad)
        out.write([(2,)])
        raise KeyError
    assert numbers(lake) == [1, 2]


def test_rows_keep_their_columns_while_the_schema_changes(lake):
    table = lake.ours.create_table("db.t", "n int64")
    with table.appender(NEVER, evolve=True) as out:
        out.write([{"n": 1}])
        out.write([{"n": 2, "a": "x"}])
        table.alter(rename={"a": "b"})
        out.write([{"n": 3, "b": "y"}])
    assert table.read().to_pydict() == {"n": [1, 2, 3], "b": [None, "x", "y"]}


def test_a_slow_store_holds_the_writer_back(lake):
    lake.ours.create_table("db.t", "n int64")
    is_quick = threading.Event()
    with serving(lake.theirs) as rest:
        out = Catalog(rest.url).load_table("db.t").appender(NEVER, max_rows=1)
        rest.table_extras = lambda: is_quick.wait() and {}
        out.write([(1,)])
        out.write([(2,)])
        third = threading.Thread(target=out.write, args=[[(3,)]])
        third.start()
        third.join(0.2)
        was_held, durable = third.is_alive(), out.durable_rows
        is_quick.set()
        third.join()
        out.close()
    assert (was_held, durable, numbers(lake)) == (True, 0, [1, 2, 3])


def test_a_failed_commit_is_raised_by_every_later_call(lake):
    lake.ours.create_table("db.t", "n int64")
    with serving(lake.theirs) as rest:
        out = Catalog(rest.url).load_table("db.t").appender(max_delay=0)
        out.wait(out.write([(1,)]))
        rest.faults = [(False, 403)]
        position = out.write([(2,)])
        for call in (lambda: out.wait(position), lambda: out.write([(3,)]), out.flush, out.close):
            with pytest.raises(marquet.PermissionDeniedError, match="after 1 durable rows"):
                call()
    assert (out.durable_rows, numbers(lake), len(lake.stored("*.parquet"))) == (1, [1], 1)


def test_one_that_is_left_open_commits_at_exit_and_not_in_a_child(lake):
    lake.ours.create_table("db.t", "n int64")
    program = f"""if True:
        import marquet, os, sys
        out = marquet.iceberg.Catalog({lake.uri!r}).load_table("db.t").appender(3600)
        out.write([(1,)])
        if os.fork() == 0:
            try:
                out.write([(2,)])
            except marquet.ClosedError:
                sys.exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=60)
    assert numbers(lake) == [1]
