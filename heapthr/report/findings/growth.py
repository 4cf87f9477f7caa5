# SPDX-License-Identifier: GPL-2.0-or-later
"""The stacks whose live bytes keep growing, judged from the snapshots.

The time since a stack began to rise is cut into periods. It grows if its lowest level never falls
from one period to the next and mostly rises, which a sawtooth fails; and if the last period still
set a record by a fair part of the average gain, which a cache that has filled fails. The threads of
one stack are judged together first, since many short threads may each leak once.

A buffer that doubles is level for up to half of its life, whether or not it still fills. It is
reported apart, for as long as its next step isn't overdue.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from .. import progress
from ..profile.model import Snapshot, Thread
from ..query.view import View

PERIODS = 6
LEAST_RISES = 4
LEAST_SNAPSHOTS = 5
LEAST_US = 500_000
LEAST_SHARE_OF_RUN = 1 / 3
LONG_RUN_US = 10_000_000
LEAST_BYTES, LEAST_BYTES_IN_LONG_RUN = 64 << 10, 4 << 10
LAST_PERIOD_SHARE = 0.25  # Of the average period's gain.
TEARDOWN_SHARE = 0.2  # The most of a run that is set aside as its teardown.
LEAST_FACTOR = 1.4  # What counts as doubling: some buffers grow by half.

_MOST_STACKS = 2000
_MOST_SNAPSHOTS = 128


class Growth(NamedTuple):
    site: int  # The row that grew most.
    rows: list[int]
    threads: list[Thread]  # Those that grew, the most first.
    bytes: int
    bytes_per_second: float
    doubles: bool  # If so, it may have levelled off since its last step.


class _Rise(NamedTuple):
    bytes: int
    microseconds: int
    doubles: bool


def growing(view: View) -> list[Growth]:
    """Over the view's window, or from the start up to its moment. The largest first."""
    if view.base is not None or not view.has("live_bytes"):
        return []
    moments = _moments(view)
    if len(moments) < LEAST_SNAPSHOTS:
        return []
    times = [moment.time_us for moment in moments]
    least = LEAST_BYTES if times[-1] - times[0] < LONG_RUN_US else LEAST_BYTES_IN_LONG_RUN
    gains = _gains(view, moments)
    stacks = _candidates(view, gains, least)
    alone = [_by_thread(view, rows, gains, least) for rows in stacks]
    series = _series(view, moments, stacks + [rows for threads in alone for rows in threads])

    ended = view.end == view.profile.snapshots[-1] and view.profile.header.reason == "exit"
    rises = iter([_rise(times, levels, ended) for levels in series])
    together = [next(rises) for _ in stacks]
    found = []
    for rows, whole, threads in zip(stacks, together, alone):
        own = [(part, next(rises)) for part in threads]
        for part, rise in [(rows, whole)] if whole else own:
            if rise and rise.bytes >= least:
                found.append(_growth(view, part, gains, rise))
    return sorted(found, key=lambda growth: -growth.bytes)


def _moments(view: View) -> list[Snapshot]:
    """The snapshots to judge by, less those of Valgrind's own start, when nothing is allocated."""
    profile = view.profile
    busy = (when.position for when, _, values in profile.changes("live_bytes") if any(values))
    first = max(next(busy, 1) - 1, view.start.position if view.start else 0)
    moments = profile.snapshots[first : view.end.position + 1]
    return moments[: -1 : len(moments) // _MOST_SNAPSHOTS + 1] + moments[-1:]


def _teardown_us(first_us: int, last_us: int) -> float:
    return last_us - (last_us - first_us) * TEARDOWN_SHARE


def _gains(view: View, moments: list[Snapshot]) -> list[int]:
    """For each row, what it had gained by the end, or before a teardown could have begun."""
    since = _teardown_us(moments[0].time_us, moments[-1].time_us)
    late = [moment for moment in moments if moment.time_us <= since][-1]
    columns = [view.profile.column_at(m, "live_bytes") for m in (moments[0], late, moments[-1])]
    return [max(before, end) - start for start, before, end in zip(*columns)]


def _candidates(view: View, gains: Sequence[int], least: int) -> list[list[int]]:
    nodes = view.site_node
    sums: dict[int | None, int] = {}
    for row in view.rows:
        if gains[row] > 0:
            sums[nodes[row]] = sums.get(nodes[row], 0) + gains[row]
    large = sorted((node for node in sums if sums[node] >= least / 2), key=lambda node: -sums[node])
    rows: dict[int | None, list[int]] = {node: [] for node in large[:_MOST_STACKS]}
    for row in view.rows if rows else ():
        if nodes[row] in rows:
            rows[nodes[row]].append(row)
    return list(rows.values())


def _by_thread(view: View, rows: list[int], gains: Sequence[int], least: int) -> list[list[int]]:
    parts: dict[int, list[int]] = {}
    for row in rows:
        parts.setdefault(view.site_thread[row], []).append(row)
    large = [part for part in parts.values() if sum(gains[row] for row in part) >= least / 2]
    return large if len(parts) > 1 else []


def _series(view: View, moments: list[Snapshot], parts: list[list[int]]) -> list[list[int]]:
    """For each list of rows, its live bytes at each moment."""
    series: list[list[int]] = [[] for _ in parts]
    wanted = set(moments)
    for snapshot, column in view.profile.history("live_bytes") if parts else ():
        progress.step("looking for growth", snapshot.position, len(view.profile.snapshots))
        if snapshot in wanted:
            for levels, rows in zip(series, parts):
                levels.append(sum(map(column.__getitem__, rows)))
    return series


def _rise(times: list[int], levels: list[int], ended: bool) -> _Rise | None:
    """None unless the series keeps growing."""
    began = next((index for index, level in enumerate(levels) if level > levels[0]), 1) - 1
    last, high = len(levels) - 1, 0.9 * max(levels)
    if ended:  # A program that frees all as it ends has grown no less for that.
        full = max((index for index, level in enumerate(levels) if level >= high), default=0)
        last = full if times[full] >= _teardown_us(times[0], times[-1]) else last
    length = times[last] - times[began]
    least_us = max(LEAST_US, (times[-1] - times[0]) * LEAST_SHARE_OF_RUN)
    if length < least_us:
        return None
    times, levels = times[began : last + 1], levels[began : last + 1]
    if gain := _steady_gain(times, levels):
        return _Rise(gain, length, doubles=False)
    if _doubles(times, levels, least_us):
        return _Rise(levels[-1] - levels[0], length, doubles=True)
    return None


def _doubles(times: list[int], levels: list[int], least_us: float) -> bool:
    """Whether the last three steps multiplied the level, and the next could still come in time."""
    # A snapshot may catch the old buffer beside the new one.
    floors = list(accumulate(reversed(levels), min))[::-1]
    steps = [index for index in range(1, len(floors)) if floors[index] > floors[index - 1]][-3:]
    if len(steps) < 3 or times[-1] - times[steps[0]] < least_us:
        return False
    if not all(floors[step] >= LEAST_FACTOR * floors[step - 1] > 0 for step in steps):
        return False
    _, before, latest = steps
    factor = floors[latest] / floors[before]
    return times[-1] - times[latest] <= factor * (times[latest] - times[before - 1])


def _steady_gain(times: list[int], levels: list[int]) -> int:
    """0 unless the rise is steady. One step that outweighs the rest, as a load may, is left out."""
    length = times[-1] - times[0]
    cuts = [bisect_left(times, times[0] + length * period / PERIODS) for period in range(PERIODS)]
    periods = [levels[first:last] for first, last in zip(cuts, [*cuts[1:], len(times)])]
    floors = [min(period) for period in periods if period]
    steps = [after - before for before, after in zip(floors, floors[1:])]
    if min(steps, default=0) < 0 or sum(step > 0 for step in steps) < LEAST_RISES:
        return 0
    # The last period is judged from the snapshot before it, which may be all that a burst has.
    recent = min(bisect_right(times, times[-1] - length / PERIODS) - 1, len(times) - 2)
    record = max(levels[recent + 1 :]) - max(levels[: recent + 1])
    gain = levels[-1] - levels[0]
    rest = (sum(steps) - max(steps)) * PERIODS // (len(steps) - 1)
    gain = rest if rest < gain / 2 else gain
    expected = gain * (times[-1] - times[recent]) / length
    return gain if record > LAST_PERIOD_SHARE * expected else 0


def _growth(view: View, rows: list[int], gains: Sequence[int], rise: _Rise) -> Growth:
    by_thread: dict[int, int] = {}
    for row in rows:
        by_thread[view.site_thread[row]] = by_thread.get(view.site_thread[row], 0) + gains[row]
    ranked = sorted(by_thread, key=lambda thread: -by_thread[thread])
    threads = [view.all_threads[thread] for thread in ranked if by_thread[thread] > 0]
    rate = rise.bytes * 10**6 / rise.microseconds
    return Growth(max(rows, key=gains.__getitem__), rows, threads, rise.bytes, rate, rise.doubles)
