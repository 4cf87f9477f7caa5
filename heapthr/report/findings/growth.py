# SPDX-License-Identifier: GPL-2.0-or-later
"""The stacks whose live bytes keep growing, and since when, judged from the snapshots.

This module makes a series of live bytes for each likely stack, and change_points.py judges it. The
threads of one stack are judged together first, since many short threads may each leak once.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress
from operator import sub
from typing import NamedTuple

from .. import progress
from ..profile.model import Snapshot, Thread
from ..query import labels, margins, wrappers
from ..query.view import View
from ..symbols import names
from . import change_points
from .change_points import LEAST_SNAPSHOTS, LEAST_US, TEARDOWN_SHARE, Rise

LONG_RUN_US = 10_000_000
LEAST_BYTES, LEAST_BYTES_IN_LONG_RUN = 64 << 10, 4 << 10

_MOST_SERIES = 2000  # Of stacks, and as many again of their single threads.
_MOST_SNAPSHOTS = 128
# A sample of a level heap drifts as its blocks are replaced. Growth must exceed this many standard
# deviations of that drift, which is more than a margin does, since many series and onsets are tried.
_LEAST_DEVIATIONS, _LEAST_LATE_DEVIATIONS = 3.5, 2
_PARTS = 6
_MOST_MARKS, _LEAST_MARKED_SHARE = 3, 0.05


class Growth(NamedTuple):
    site: int  # The row that grew most.
    rows: list[int]
    threads: list[Thread]  # Those that grew, the most first.
    bytes: int  # Gained since `since`.
    bytes_per_second: float
    doubles: bool  # If so, it may have levelled off since its last step.
    since: Snapshot  # The last one before the growth began.
    until: Snapshot  # The end, or the last one before the program freed its heap to exit.
    labels: list[tuple[str | None, int]]  # Those that grew, each with its gain, the most first.
    variance: int  # Of `bytes`, from sampling.


@lru_cache(maxsize=1)  # Several sections of one report ask.
def growing(view: View) -> Sequence[Growth]:
    """Over the view's window, or from the start up to its moment. The largest first."""
    if not is_judged(view):
        return []
    moments = _moments(view)
    times = [moment.time_us for moment in moments]
    least = LEAST_BYTES if times[-1] - times[0] < LONG_RUN_US else LEAST_BYTES_IN_LONG_RUN
    exited = view.end == view.profile.snapshots[-1] and view.profile.header.reason == "exit"
    gains = _Gains(view, moments, least // 2)
    nodes, threads = view.site_node, view.site_thread
    stacks = gains.likeliest(view.rows, nodes.__getitem__)
    steps = _Steps(view, moments, chain.from_iterable(stacks))

    def rising(parts: list[list[int]]) -> list[Growth]:
        rises = ((rows, change_points.find(times, steps.series(rows), exited)) for rows in parts)
        large = ((rows, rise) for rows, rise in rises if rise and rise.bytes >= least)
        real = ((rows, rise) for rows, rise in large if _is_beyond_drift(view, steps, rows, rise))
        return [_growth(view, moments, steps, rows, rise) for rows, rise in real]

    found = rising(stacks)
    # One label's or one thread's growth may hide in the swings of the others at the same stack.
    for part in (view.site_labels, threads):
        grown = {nodes[growth.site] for growth in found}
        mixed = [rows for rows in stacks if len({part[row] for row in rows}) > 1]
        rest = {
            row: (nodes[row], part[row])
            for rows in mixed
            for row in rows
            if nodes[row] not in grown
        }
        found += rising(gains.likeliest(list(rest), rest.__getitem__))
    return sorted(found, key=lambda growth: -growth.bytes)


@lru_cache(maxsize=1)
def by_reading(view: View) -> Sequence[Growth]:
    """`growing`, with the stacks joined that a reader can't tell apart: those with the same innermost
    frames of the user's code. Each has the start of its largest part."""
    alike: dict[Hashable, list[Growth]] = {}
    for found in growing(view):
        key = wrappers.stack_label(view, found.site), labels.leading(found.labels)
        alike.setdefault((key, found.doubles), []).append(found)
    joined = (
        parts[0]._replace(
            rows=[row for part in parts for row in part.rows],
            threads=list(dict.fromkeys(thread for part in parts for thread in part.threads)),
            bytes=sum(part.bytes for part in parts),
            variance=sum(part.variance for part in parts),
            bytes_per_second=sum(part.bytes_per_second for part in parts),
            labels=labels.ranked(share for part in parts for share in part.labels),
        )
        for parts in alike.values()
    )
    return sorted(joined, key=lambda growth: -growth.bytes)


def margin(view: View, found: Growth) -> int | None:
    """The sampling margin of the bytes gained; None if they are exact."""
    sampled = margins.of(view)
    return sampled.from_variance("live_bytes", found.variance) if sampled else None


def onsets(view: View) -> list[tuple[str, Growth]]:
    """The few that a graph marks, each with its function's name."""
    marks: dict[str, Growth] = {}
    for found in by_reading(view):
        if not found.doubles:
            frames = wrappers.frames_past(view, found.site)
            name = names.function_label(frames[0], False) if frames else names.NO_FRAMES
            marks.setdefault(name, found)
    largest = next(iter(marks.values())).bytes if marks else 0
    large = [mark for mark in marks.items() if mark[1].bytes >= _LEAST_MARKED_SHARE * largest]
    return large[:_MOST_MARKS]


def is_judged(view: View) -> bool:
    """Whether the view is long enough, with enough snapshots, for growth to show."""
    if view.base is not None or not view.has("live_bytes"):
        return False
    moments = _moments(view)
    return len(moments) >= LEAST_SNAPSHOTS and moments[-1].time_us - moments[0].time_us >= LEAST_US


def _moments(view: View) -> list[Snapshot]:
    """The snapshots to judge by, less those of Valgrind's own start, when nothing is allocated."""
    profile = view.profile
    busy = (when.position for when, _, values in profile.changes("live_bytes") if any(values))
    first = max(next(busy, 1) - 1, view.start.position if view.start else 0)
    moments = profile.snapshots[first : view.end.position + 1]
    if view.end == profile.snapshots[-1] and sum(p.ended for p in profile.processes) > 1:
        del moments[-1]  # There each process is as at its own end, which is no moment of the run.
    return moments[: -1 : len(moments) // _MOST_SNAPSHOTS + 1] + moments[-1:]


class _Gains:
    """A quick look at a few moments, which leaves few enough series to judge."""

    def __init__(self, view: View, moments: list[Snapshot], least: int) -> None:
        def at(share: float) -> Snapshot:
            time_us = moments[0].time_us + (moments[-1].time_us - moments[0].time_us) * share
            return [moment for moment in moments if moment.time_us <= time_us][-1]

        # The end may come after a teardown.
        chosen = [moments[0], at(0.5), at(1 - TEARDOWN_SHARE), at(0.95), *moments[-2:]]
        history = view.profile.history("live_bytes")
        columns = {when: list(column) for when, column in history if when in chosen}
        start, middle, *late = map(columns.__getitem__, chosen)
        highs, lows = list(map(max, *late)), list(map(min, middle, late[0]))
        self._recent = list(map(sub, highs, lows))
        self._whole = list(map(sub, highs, map(min, start, lows)))
        self._least = least

    def likeliest(self, rows: Sequence[int], key: Callable[[int], Hashable]) -> list[list[int]]:
        """The rows by their key, for the keys that gained enough: the most of late first."""
        whole: dict[Hashable, int] = {}
        recent: dict[Hashable, int] = {}
        for row in compress(rows, map(self._whole.__getitem__, rows)):
            if self._whole[row] > 0:
                part = key(row)
                whole[part] = whole.get(part, 0) + self._whole[row]
                if self._recent[row]:
                    recent[part] = recent.get(part, 0) + self._recent[row]
        large = [part for part, gain in whole.items() if gain >= self._least]
        best = heapq.nlargest(_MOST_SERIES, large, lambda part: (recent.get(part, 0), whole[part]))
        parts: dict[Hashable, list[int]] = {part: [] for part in best}
        for row in compress(rows, map(parts.__contains__, map(key, rows))) if parts else ():
            parts[key(row)].append(row)
        return list(parts.values())


class _Steps:
    """The changes in some rows' live bytes, read once from the snapshots."""

    def __init__(self, view: View, moments: list[Snapshot], rows: Iterable[int]) -> None:
        profile, levels = view.profile, dict.fromkeys(rows, 0)
        self._count = len(moments)
        self._of_row: dict[int, list[tuple[int, int]]] = {row: [] for row in levels}
        final = profile.tables["sites"]["live_bytes"]
        end = profile.snapshots[-1], list(levels), [final[row] for row in levels]
        moment = 0
        for when, changed, values in chain(profile.changes("live_bytes"), [end]) if levels else ():
            if when.position > moments[-1].position:
                break
            progress.step("looking for growth", when.position, view.end.position)
            while moments[moment].position < when.position:
                moment += 1
            for row, value in compress(zip(changed, values), map(levels.__contains__, changed)):
                if value != levels[row]:
                    self._of_row[row].append((moment, value - levels[row]))
                    levels[row] = value

    def series(self, rows: Iterable[int]) -> list[int]:
        """Their live bytes at each moment."""
        changes = [0] * self._count
        for row in rows:
            for moment, change in self._of_row[row]:
                changes[moment] += change
        return list(accumulate(changes))

    def gain(self, row: int, rise: Rise) -> int:
        steps = self._of_row[row]
        return sum(change for moment, change in steps if rise.first < moment <= rise.last)


def _variance(view: View, steps: _Steps, rows: list[int], first: int, last: int) -> int:
    """The variance that sampling adds to the rows' gain between two moments."""
    sampled = margins.of(view)
    if sampled is None:
        return 0
    each = zip(rows, (steps.series([row]) for row in rows))
    return sum(sampled.variance_of_rise(row, at[first], at[last]) for row, at in each)


def _is_beyond_drift(view: View, steps: _Steps, rows: list[int], rise: Rise) -> bool:
    """Drift can make one load look steady, so the part that gained most doesn't count. It can also
    hide that growth has ended, so the later half must show it too."""
    variance = _variance(view, steps, rows, rise.first, rise.last)
    if not variance:
        return True
    levels = steps.series(rows)
    cuts = [rise.first + (rise.last - rise.first) * part // _PARTS for part in range(_PARTS + 1)]
    gains = [levels[after] - levels[before] for before, after in zip(cuts, cuts[1:])]
    late = _variance(view, steps, rows, cuts[_PARTS // 2], rise.last)
    is_steady = sum(gains) - max(gains) > _LEAST_DEVIATIONS * math.sqrt(variance)
    return is_steady and sum(gains[_PARTS // 2 :]) >= _LEAST_LATE_DEVIATIONS * math.sqrt(late)


def _growth(
    view: View, moments: list[Snapshot], steps: _Steps, rows: list[int], rise: Rise
) -> Growth:
    """Blames the row and the threads that gained during the rise, whatever they held before."""
    gains = {row: steps.gain(row, rise) for row in rows}
    by_thread: dict[int, int] = {}
    for row, gain in gains.items():
        by_thread[view.site_thread[row]] = by_thread.get(view.site_thread[row], 0) + gain
    ranked = sorted(by_thread, key=lambda thread: -by_thread[thread])
    threads = [view.all_threads[thread] for thread in ranked if by_thread[thread] > 0]
    since, site = moments[rise.first], max(rows, key=gains.__getitem__)
    until = moments[rise.last]
    rate = rise.bytes * 10**6 / (until.time_us - since.time_us)
    shares = labels.ranked((view.site_labels[row], gain) for row, gain in gains.items())
    variance = _variance(view, steps, rows, rise.first, rise.last)
    return Growth(
        site, rows, threads, rise.bytes, rate, rise.doubles, since, until, shares, variance
    )
