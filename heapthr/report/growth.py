# SPDX-License-Identifier: GPL-2.0-or-later
"""The stacks whose live bytes keep growing, judged from the snapshots.

The run is cut into periods. A stack grows if its lowest level never falls from one period to the
next and mostly rises, which a sawtooth fails; and if the last period still set a record by a fair
part of the average gain, which a cache that has filled fails. The threads of one stack are judged
together first, since many short threads may each leak once.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from . import progress
from .profile import Snapshot, Thread
from .view import View

PERIODS = 6
LEAST_RISES = 3
LEAST_SNAPSHOTS = 5
LEAST_US = 500_000
LONG_RUN_US = 10_000_000
LEAST_BYTES, LEAST_BYTES_IN_LONG_RUN = 64 << 10, 4 << 10
LAST_PERIOD_SHARE = 0.25  # Of the average period's gain.
TEARDOWN_SHARE = 0.25  # The most of a run that is set aside as its teardown.

_MOST_STACKS = 2000
_MOST_SNAPSHOTS = 128


class Growth(NamedTuple):
    site: int  # The row that grew most.
    rows: list[int]
    threads: list[Thread]  # Those that grew, the most first.
    bytes: int
    bytes_per_second: float


def growing(view: View) -> list[Growth]:
    """Over the view's window, or from the start up to its moment. The largest first."""
    if view.base is not None or not view.has("live_bytes"):
        return []
    moments = _moments(view)
    length = moments[-1].time_us - moments[0].time_us
    if len(moments) < LEAST_SNAPSHOTS or length < LEAST_US:
        return []
    least = LEAST_BYTES if length < LONG_RUN_US else LEAST_BYTES_IN_LONG_RUN
    first, last = (view.profile.column_at(moments[end], "live_bytes") for end in (0, -1))
    gains = [after - before for before, after in zip(first, last)]
    stacks = _candidates(view, gains, least)

    # One series for each stack, then one for each of its threads that might count alone.
    alone = [_by_thread(view, rows, gains, least) for rows in stacks]
    judged = stacks + [rows for threads in alone for rows in threads]
    series: list[list[int]] = [[] for _ in judged]
    wanted = set(moments)
    for snapshot, column in view.profile.history("live_bytes"):
        progress.step("looking for growth", snapshot.position, len(view.profile.snapshots))
        if snapshot in wanted:
            for levels, rows in zip(series, judged):
                levels.append(sum(map(column.__getitem__, rows)))

    times = [moment.time_us for moment in moments]
    rates = iter([_rate(times, levels) for levels in series])
    together = [next(rates) for _ in stacks]
    found = []
    for rows, rate, threads in zip(stacks, together, alone):
        own = [(part, next(rates)) for part in threads]
        for part, speed in [(rows, rate)] if rate else own:
            if speed:
                found.append(_growth(view, part, gains, speed))
    return sorted(found, key=lambda growth: -growth.bytes)


def _moments(view: View) -> list[Snapshot]:
    """The snapshots to judge by. A program that frees all as it ends has grown no less for that."""
    profile = view.profile
    moments = profile.snapshots[view.start.position if view.start else 0 : view.end.position + 1]
    if view.end == profile.snapshots[-1] and profile.header.reason == "exit":
        timeline = profile.timeline
        levels = timeline.series(None, "end")
        since = view.end.time_us - (view.end.time_us - moments[0].time_us) * TEARDOWN_SHARE
        late = {
            moment: levels[min(moment.time_us // timeline.width_us, timeline.bins - 1)]
            for moment in moments[:-1]
            if moment.time_us >= since
        }
        full = [moment for moment, level in late.items() if level >= 0.95 * max(late.values())]
        if full:
            del moments[moments.index(full[-1]) + 1 :]
    stride = -(-len(moments) // _MOST_SNAPSHOTS)
    return [*moments[:-1:stride], moments[-1]]


def _candidates(view: View, gains: Sequence[int], least: int) -> list[list[int]]:
    nodes = view.site_node
    sums: dict[int | None, int] = {}
    for row in view.rows:
        if gains[row] > 0:
            sums[nodes[row]] = sums.get(nodes[row], 0) + gains[row]
    large = sorted((node for node in sums if sums[node] >= least), key=lambda node: -sums[node])
    rows: dict[int | None, list[int]] = {node: [] for node in large[:_MOST_STACKS]}
    for row in view.rows:
        if nodes[row] in rows:
            rows[nodes[row]].append(row)
    return [part for part in rows.values() if sum(gains[row] for row in part) >= least]


def _by_thread(view: View, rows: list[int], gains: Sequence[int], least: int) -> list[list[int]]:
    parts: dict[int, list[int]] = {}
    for row in rows:
        parts.setdefault(view.site_thread[row], []).append(row)
    large = [part for part in parts.values() if sum(gains[row] for row in part) >= least]
    return large if len(parts) > 1 else []


def _rate(times: list[int], levels: list[int]) -> float:
    """Bytes a second since the rise began, or 0 if the series doesn't keep growing."""
    start, length = times[0], times[-1] - times[0]
    cuts = [bisect_left(times, start + length * period / PERIODS) for period in range(PERIODS)]
    # The last period needs two snapshots to show a gain, so it may reach further back.
    recent = min(cuts[-1], len(times) - 2)
    periods = [levels[first:last] for first, last in zip(cuts, [*cuts[1:], len(times)])]
    floors = [min(period) for period in periods if period]
    steps = [after - before for before, after in zip(floors, floors[1:])]
    if min(steps, default=0) < 0 or sum(step > 0 for step in steps) < LEAST_RISES:
        return 0
    began = next(index for index, level in enumerate(levels) if level > levels[0]) - 1
    average = (levels[-1] - levels[began]) / max(1, times[-1] - times[began])
    record = max(levels[recent + 1 :]) - max(levels[: recent + 1])
    expected = average * (times[-1] - times[recent])
    return average * 10**6 if average > 0 and record > LAST_PERIOD_SHARE * expected else 0


def _growth(view: View, rows: list[int], gains: Sequence[int], rate: float) -> Growth:
    by_thread: dict[int, int] = {}
    for row in rows:
        by_thread[view.site_thread[row]] = by_thread.get(view.site_thread[row], 0) + gains[row]
    ranked = sorted(by_thread, key=lambda thread: -by_thread[thread])
    threads = [view.all_threads[thread] for thread in ranked if by_thread[thread] > 0]
    return Growth(max(rows, key=gains.__getitem__), rows, threads, sum(by_thread.values()), rate)
