# SPDX-License-Identifier: GPL-2.0-or-later
"""The resident set as a native profile has it: its size over time, and its divisions into parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .schema import ALLOCATORS, PARTS, Table


class Step(NamedTuple):
    """The resident bytes are at most `high` until `end_us`, and then `end`."""

    start_us: int
    end_us: int
    high: int
    end: int


class Division(NamedTuple):
    """One process's resident set at one moment. docs/file-format.md describes the fields."""

    parts: dict[str, int]
    time_us: int
    allocator: str
    page_size: int
    thread_heaps: int
    peak_bytes: int
    thread_peaks_bytes: int
    padding: int
    free_pages: int
    returnable: int
    heap_tops: int


class ResidentSet(NamedTuple):
    steps: list[Step]  # In order of time. Empty if the recorder keeps none.
    # By a snapshot's position, where one was measured. A joint profile has one for each process.
    divisions: dict[int, list[Division]]

    def highs(self, width_us: int, bins: int) -> list[int]:
        """The highest value in each bin. The last takes in any later steps, and a straight line
        bridges the bins that have no sample."""
        highs, level, filled = [0] * bins, 0, 0
        for step in self.steps:
            first, last = (
                min(bins - 1, time_us // width_us)
                for time_us in (step.start_us, max(step.start_us, step.end_us - 1))
            )
            unsampled = range(1, first - filled + 1)
            rise = (step.end - level) / (len(unsampled) + 1) if filled and unsampled else 0
            highs[filled:first] = [level + round(rise * count) for count in unsampled]
            highs[first : last + 1] = [max(step.high, high) for high in highs[first : last + 1]]
            level, filled = step.end, last + 1
        highs[filled:] = [level] * (bins - filled)
        return highs


def read(timeline: Table, divisions: Table, named: Sequence[int]) -> ResidentSet:
    """`named` has the positions of the stored snapshots that have a name, and then that of `end`."""
    samples = zip(*(timeline[key] for key in ("start_us", "width_us", "high", "end")))
    steps = sorted(Step(start, start + width, high, end) for start, width, high, end in samples)
    found = {}
    for row, before in enumerate(divisions["named_before"]):
        fields = {key: divisions[key][row] for key in Division._fields[1:]}
        fields["allocator"] = dict(enumerate(ALLOCATORS)).get(fields["allocator"], "the allocator")
        parts = {part: divisions[part][row] for part in PARTS}
        if before < len(named) and fields["page_size"]:
            found[named[before]] = [Division(parts, **fields)]
    return ResidentSet(steps, found)
