# SPDX-License-Identifier: GPL-2.0-or-later
"""One line on a terminal that says what a slow report is doing.

Long loops call `step`, which costs a look at the clock. Nothing shows in the first two seconds.
"""

from __future__ import annotations

import sys
import time

QUIET_S = 2.0
_PAUSE_S = 0.2

_due: float | None = None
_shown = False


def start() -> None:
    global _due
    _due = time.monotonic() + QUIET_S if sys.stderr.isatty() else None


def step(task: str, done: int = 0, total: int = 0) -> None:
    global _due, _shown
    if _due is None or time.monotonic() < _due:
        return
    share = f" {min(100, 100 * done // total)}%" if total else ""
    print(f"\r\x1b[Kheapthr_print: {task}...{share}", end="", file=sys.stderr, flush=True)
    _due, _shown = time.monotonic() + _PAUSE_S, True


def stop() -> None:
    """Wipes the line, and shows no other."""
    global _due, _shown
    if _shown:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    _due, _shown = None, False
