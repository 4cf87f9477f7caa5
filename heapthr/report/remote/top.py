# SPDX-License-Identifier: GPL-2.0-or-later
"""A live table of threads or processes, and their growth. Only on a terminal does it redraw."""

from __future__ import annotations

import contextlib
import itertools
import os
import select
import shutil
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator

from .. import units
from ..errors import ReportError
from . import status, vgdb
from .status import Status, Thread

_OWN_SCREEN, _USUAL_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_HOME, _CLEAR_LINE, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"
_SORT_KEYS = {"l": "live", "g": "grown", "a": "allocs"}
ORDERS = list(_SORT_KEYS.values())


def _changes(earlier: Status, now: Status, counter: str) -> dict[int, int]:
    before = {thread.number: getattr(thread, counter) for thread in earlier.threads}
    return {t.number: getattr(t, counter) - before.get(t.number, 0) for t in now.threads}


def frame(first: Status, previous: Status, now: Status, order: str) -> list[str]:
    seconds = (now.time_us - previous.time_us) / 1e6
    grown, step = _changes(first, now, "live_bytes"), _changes(previous, now, "live_bytes")
    allocs = _changes(previous, now, "allocs")

    def rank(thread: Thread) -> tuple[int, int]:
        by = {"live": 0, "grown": grown[thread.number], "allocs": allocs[thread.number]}
        return -by[order], -thread.live_bytes

    rows = [[*now.HEADS, "live", "grown", "growth/s", "allocs/s"]]
    for thread in sorted(now.threads, key=rank):
        number = thread.number
        figures = ["-"] * 3
        if seconds > 0:
            figures = [units.size(size, True) for size in (grown[number], step[number] / seconds)]
            figures.append(units.count(round(allocs[number] / seconds)))
        rows.append([*thread.cells(), units.size(thread.live_bytes), *figures])
    since = (
        f"grown {units.size(now.live_bytes - first.live_bytes, True)} "
        f"in the {units.duration(now.time_us - first.time_us)} since top began"
    )
    return [now.headline(), since, *now.caveat_lines(), "", *status.table(rows)]


@contextlib.contextmanager
def _screen() -> Iterator[None]:
    settings = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        print(_OWN_SCREEN, end="")
        yield
    finally:
        print(_USUAL_SCREEN, end="", flush=True)
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def _draw(lines: list[str], footer: str) -> None:
    width, height = shutil.get_terminal_size()
    room = max(height - 2, 1)
    hidden = f"{len(lines) - room:,} more rows" if len(lines) > room else ""
    shown = [line[: width - 1] + _CLEAR_LINE for line in [*lines[:room], hidden, footer]]
    print(_HOME + "\n".join(shown) + _CLEAR_BELOW, end="", flush=True)


def _key_before(deadline: float) -> str | None:
    if not select.select([sys.stdin], [], [], max(deadline - time.monotonic(), 0))[0]:
        return None
    return os.read(sys.stdin.fileno(), 1).decode(errors="replace") or "q"


def run(
    pid: int, ask: Callable[[], Status], interval_s: float, count: int | None, order: str
) -> None:
    first = previous = now = ask()
    interactive = count is None and sys.stdin.isatty() and sys.stdout.isatty()
    remark = ""
    with _screen() if interactive else contextlib.nullcontext():
        for shown in itertools.count(1):
            deadline = time.monotonic() + interval_s
            while interactive:
                keys = f"sorted by {order}; l live, g grown, a allocs, q quits"
                _draw(frame(first, previous, now, order), remark or keys)
                if (key := _key_before(deadline)) is None:
                    break
                if key == "q":
                    return
                order = _SORT_KEYS.get(key, order)
            else:
                print(remark or "\n".join(frame(first, previous, now, order)), flush=True)
                if shown == count:
                    return
                print()
                time.sleep(interval_s)
            try:
                previous, now, remark = now, ask(), ""
            except vgdb.Unanswered:
                remark = "no new figures: the program is blocked, or busy with another call"
            except ReportError:
                if not vgdb.has_ended(pid):
                    raise
                break
    if interactive:
        print("\n".join(frame(first, previous, now, order)))
    print(f"process {pid} has ended")
