# SPDX-License-Identifier: GPL-2.0-or-later
"""A process of a joint profile, which is several processes' profiles made into one."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(eq=False)
class Process:
    """Times count from the joint profile's start. Text is raw, as in the rest of the model."""

    pid: int
    parent_pid: int
    title: str  # What ps would show.
    command: list[str]
    files: list[str]  # One for each program that it ran.
    start_us: int
    last_write_us: int
    reason: str  # Of the last write, as in the header.
    signal: int | None
    ended: bool
    inherited_bytes: int  # Live at its fork.
    parent: Process | None = None  # Its nearest ancestor that has a profile here.
    kind: tuple[int, Hashable] = (0, None)  # Its depth and role: equal for like workers of any run.
    own_peak_bytes: int = 0
    own_peak_time_us: int = 0
    count: int = 1  # More than 1 for a pool in a diff.


class WindowPeak(NamedTuple):
    """The highest sum of the processes' live bytes in the window that the options name."""

    height: int
    rise: int
    time_us: int
