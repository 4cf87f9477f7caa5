"""Allocates blocks of telltale sizes in many ways. A comment names each line that a test expects.

Its argument is python_extension.c as a library.
"""

import asyncio
import contextlib
import ctypes
import faulthandler
import os
import sys
import threading
import time

library = ctypes.CDLL(sys.argv[1])
Callback = ctypes.CFUNCTYPE(None)
kept = []


def grab(size):
    library.grab(size)  # grab


def lines():
    grab(100_001)  # first
    grab(100_002)  # second
    kept.append(bytearray(7_000_000))  # bytearray
    library.map(3 << 20)  # map


def called_back():
    grab(100_003)  # called back


def through_c():
    library.call_back(Callback(called_back))  # through c


def generator():
    try:
        while True:
            size = yield
            grab(size)  # resumed
    except KeyError:
        grab(100_006)  # thrown into


def resumer(running):
    running.send(100_005)  # resumer


def generators():
    running = generator()
    next(running)
    running.send(100_004)  # sender
    resumer(running)  # to resumer
    with contextlib.suppress(StopIteration):
        running.throw(KeyError())  # thrower


def catcher():
    try:
        yield
    except KeyError:
        grab(100_017)  # caught
    yield


def delegator(inner):
    yield from inner  # delegator


def thrown_through():
    running = delegator(delegator(catcher()))
    next(running)
    (running.throw(KeyError()), grab(100_018))  # through


def deep_after_idle_threads():
    """Neither thread leaves 3.11 on the C stack, which this depth would overflow."""
    faulthandler.dump_traceback_later(600)
    faulthandler.cancel_dump_traceback_later()
    tracer = threading.Thread(target=sys.settrace, args=(None,))
    tracer.start()
    tracer.join()
    while len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.01)
    if sys.version_info >= (3, 11):
        sys.setrecursionlimit(60_000)
        descend(50_000)


def descend(depth):
    return depth and descend(depth - 1)


def fail(depth):
    return fail(depth - 1) if depth else 1 / 0


def exceptions():
    try:
        fail(5)
    except ZeroDivisionError:
        grab(100_007)  # handler


async def step(size):
    await asyncio.sleep(0)
    grab(size)  # awaited


async def one_task():
    await step(100_008)  # one task


async def other_task():
    await step(100_009)  # other task


async def both_tasks():
    await asyncio.gather(one_task(), other_task())


def recurse(depth):
    return recurse(depth - 1) if depth else grab(100_010)  # recurse


def work(size, new_name=None, go=None):
    if new_name:
        threading.current_thread().name = new_name
    if go:
        go.wait()
    grab(size)  # work


def threads():
    go = threading.Event()
    started = [
        threading.Thread(target=work, args=(100_011,), name="a name longer than fifteen, ü"),
        threading.Thread(target=work, args=(100_012, "renamed by itself")),
        threading.Thread(target=work, args=(100_013, None, go)),
    ]
    for thread in started:
        thread.start()  # start
    started[2].name = "renamed by another"
    go.set()
    for thread in started:
        thread.join()


def in_foreign_thread():
    grab(50_007)  # foreign


def after_own_tracer():
    events = []
    sys.settrace(lambda frame, event, argument: events.append(event))
    threading.main_thread()
    sys.settrace(None)
    assert events == ["call"]
    grab(100_015)  # after tracer


deep_after_idle_threads()
library.start_collecting()
lines()  # lines
through_c()  # to c
generators()  # generators
thrown_through()  # thrown through
exceptions()  # exceptions
asyncio.run(both_tasks())  # asyncio
sys.setrecursionlimit(5000)
recurse(2000)
threads()
library.call_back_twice_in_thread(Callback(in_foreign_thread))
after_own_tracer()  # tracer
grab(100_016)  # last
