"""Attaching to real servers while they are under load, twice each."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from attaching import Program, attached
from servers import Memcached, Postgres, Redis

pytestmark = pytest.mark.slow


def figures_under_load(folder, pid, load):
    """`load(round)` runs again and again, and at least once wholly within each recording."""
    ends, rounds = threading.Event(), threading.Semaphore(0)

    def keep_loading():
        try:
            for number in range(sys.maxsize):
                load(number)
                rounds.release()
                if ends.is_set():
                    break
        finally:
            rounds.release(100)

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(keep_loading)
        try:
            rounds.acquire()
            for _ in range(2):
                with attached(folder, pid) as recording:
                    while rounds.acquire(blocking=False):
                        continue
                    for _ in range(3):
                        rounds.acquire()
                        assert not loading.done(), loading.exception()
        finally:
            ends.set()
        loading.result()
    figures = recording.figures()
    assert {thread["lwp"] for thread in figures["threads"]} >= {pid}
    return figures


def functions_in(figures):
    return {frame["function"] for site in figures["sites"] for frame in site["frames"]}


def test_redis(tmp_path):
    with Redis(tmp_path) as server:
        figures = figures_under_load(tmp_path, server.pid, server.store_and_check)
    assert "aeMain" in functions_in(figures)
    # Two whole rounds stored 300 values each, of 4 kB on average.
    assert figures.thread(1)["live_bytes"] > 2 * 300 * 4000


def test_memcached(tmp_path):
    with Memcached(tmp_path) as server:
        figures = figures_under_load(tmp_path, server.pid, server.store_and_check)
        lwps = set(map(int, os.listdir(f"/proc/{server.pid}/task")))
    assert {thread["lwp"] for thread in figures["threads"]} == lwps
    assert "event_base_loop" in functions_in(figures)


def test_a_postgresql_backend(tmp_path):
    with Postgres(tmp_path) as server, server.session() as session:
        pid = int(server.ask(session, "select pg_backend_pid();"))
        figures = figures_under_load(
            tmp_path, pid, lambda n: server.store_and_check(n, 900, session)
        )
    assert "PostgresMain" in functions_in(figures)


def test_cpython(tmp_path):
    script = """if True:
        import sys
        kept = []
        print("ready", flush=True)
        for line in sys.stdin:
            kept.append(bytearray(10_000))
            print(sum(range(100_000)), flush=True)
        print("done")"""
    with Program(sys.executable, "-c", script) as program:

        def load(_):
            assert program.ask("more") == "4999950000"

        figures = figures_under_load(tmp_path, program.pid, load)
        program.finish()
    assert figures.thread(1)["live_bytes"] >= 2 * 10_000
