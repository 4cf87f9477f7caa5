# SPDX-License-Identifier: GPL-2.0-or-later
"""One line on a terminal that says what a slow report is doing.

Long loops call `step`, which costs a look at the clock. Nothing shows in the first two seconds.
"""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator

QUIET_S = 2.0
_PAUSE_S = 0.2

_due: float | None = None
_shown = False
_whole: tuple[str, int, int] | None = None


def start() -> None:
    global _due
    _due = time.monotonic() + QUIET_S if sys.stderr.isatty() else None


def step(task: str, done: int = 0, total: int = 0) -> None:
    global _due, _shown
    if _due is None or time.monotonic() < _due:
        return
    task, done, total = _whole or (task, done, total)
    share = f" {min(100, 100 * done // total)}%" if total else ""
    print(f"\r\x1b[Kheapthr_print: {task}...{share}", end="", file=sys.stderr, flush=True)
    _due, _shown = time.monotonic() + _PAUSE_S, True


@contextlib.contextmanager
def within(task: str, done: int, total: int) -> Iterator[None]:
    """One of many like parts of a task: its own steps show the progress of the whole."""
    global _whole
    _whole = task, done, total
    try:
        yield
    finally:
        _whole = None


def stop() -> None:
    """Wipes the line, and shows no other."""
    global _due, _shown
    if _shown:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    _due, _shown = None, False
