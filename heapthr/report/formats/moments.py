# SPDX-License-Identifier: GPL-2.0-or-later
"""A view through time, for the formats that have a time axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..profile.model import Snapshot
from ..query.metrics import PEAKS, PINNING, SURVIVORS, comes_from_search
from ..query.view import View, snapshot_label
from ..query.windows import Window

# The metrics whose curve is the timeline of live bytes. The others are known at snapshots alone.
ON_TIMELINE = (*PEAKS, "live_bytes")

# The counters that only rise in a run. The others are levels, and may fall within a window.
KERNEL = ("faults", "repeated_faults", "other_faults", "kernel_time_us")
FLOWS = ("allocated_bytes", "allocs", "freed_bytes", "frees", "temporary", *KERNEL)


class Step(NamedTuple):
    """What changed in a column on the way to a snapshot from the one before."""

    snapshot: Snapshot
    rows: Sequence[int]
    changes: Sequence[int]


def is_change(view: View, key: str) -> bool:
    """Whether a counter's figures are differences that may have either sign."""
    return view.base is not None or (view.signed and key not in (*FLOWS, *SURVIVORS))


def snapshots(view: View) -> list[Snapshot]:
    """The snapshots from the view's start to its end, both included."""
    first = view.start.position if view.start else 0
    return view.profile.snapshots[first : view.end.position + 1]


def thinned(moments: Sequence[Snapshot], most: int) -> list[Snapshot]:
    """At most `most` snapshots, evenly spread. Both ends are chosen first, then named ones."""
    chosen = {moments[0], moments[-1]}
    for named in (True, False):
        kind = [moment for moment in moments[1:-1] if (moment.name is not None) == named]
        count = max(0, min(len(kind), most - len(chosen)))
        chosen.update(kind[(2 * i + 1) * len(kind) // (2 * count)] for i in range(count))
    return sorted(chosen)


def steps(view: View, key: str, table: str = "sites") -> Iterator[Step]:
    """A column's changes at each snapshot up to the view's end, in time linear in the changes."""
    profile = view.profile
    column = [0] * len(profile.tables[table])
    everything = profile.snapshots[-1], range(len(column)), profile.tables[table][key]
    for snapshot, rows, values in (*profile.changes(key, table), everything):
        if snapshot.position > view.end.position:
            return
        changed, changes = [], []
        for row, value in zip(rows, values):
            if value != column[row]:
                changed.append(row)
                changes.append(value - column[row])
                column[row] = value
        yield Step(snapshot, changed, changes)


def thread_levels(view: View, key: str) -> Iterator[tuple[Snapshot, list[int]]]:
    """A counter for each of `all_threads`, at each of the view's snapshots that records it."""
    if key in SURVIVORS and isinstance(view, Window):
        yield from view.survivor_levels(key)
        return
    levels = [0] * len(view.all_threads)
    first = snapshots(view)[0].position
    if first == 0:
        yield view.profile.snapshots[0], levels[:]
    for snapshot, rows, changes in steps(view, key):
        for row, change in zip(rows, changes):
            levels[view.site_thread[row]] += change
        if snapshot.position >= first and _records(view, snapshot, key):
            yield snapshot, levels[:]


def _records(view: View, snapshot: Snapshot, key: str) -> bool:
    if key in PINNING:
        return snapshot.position in view.profile.resident.divisions
    return snapshot.searched or not comes_from_search(key)


def bins(view: View) -> list[tuple[int, int]]:
    """The timeline's bins that touch the view's time, each with its start within that time."""
    timeline = view.profile.timeline
    start_us, width_us = snapshots(view)[0].time_us, timeline.width_us
    last = min(timeline.bins - 1, view.end.time_us // width_us)
    first = min(last, start_us // width_us)
    return [(number, max(start_us, number * width_us)) for number in range(first, last + 1)]


def series(view: View, threads: Sequence[int] | None, column: str = "at_high") -> list[int]:
    """Timeline.series for a view. A window's end bins reach outside it, so its peak caps them."""
    levels = view.profile.timeline.series(threads, column)
    ceiling = view.ceiling(threads) if isinstance(view, Window) else None
    if ceiling is not None:
        within = bins(view)
        for number, _ in (within[0], within[-1]):
            levels[number] = min(levels[number], ceiling)
    return levels


def title(view: View) -> str:
    """The view's title, for a format that draws the levels within a window and not their change."""
    if view.start is None or view.metric.key in SURVIVORS:
        return view.title
    first, last = snapshot_label(view.start), snapshot_label(view.end)
    what = f"{view.metric.name}: {view.metric.meaning}"
    return ", ".join([what, f"as they stood from {first} to {last}", *view.narrowing])
