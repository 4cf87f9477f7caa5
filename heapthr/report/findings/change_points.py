# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether one series of live bytes is still growing at its end, and since when.

The *floor* at a moment is the lowest level from then on: the bytes that were never given back. It
leaves out bursts, and the teeth of a sawtooth. The *onset* is the point of change, from which the
floor has risen at about its recent rate. The stretch from there to the end is growth if it is long
enough, rose throughout, isn't dying away, and has left the range that the series had before.

tests/support/histories.py measures the misses and false alarms. Run it after any change here.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from operator import sub
from statistics import median
from typing import NamedTuple

LEAST_SNAPSHOTS = 5
LEAST_US = 500_000
LEAST_SHARE_OF_RUN = 1 / 14
TEARDOWN_SHARE = 0.2  # The most of a run that is set aside as its teardown.

_RECENT_SHARES = (1, 1 / 2, 1 / 4, 1 / 8)  # The parts of the run that a rate is taken from.
_PARTS, _LEAST_RISING_PARTS = 6, 4
_LEAST_PART_GAIN = 0.25  # Times the usual part's gain, for a part to count as rising.
_LOAD_FACTOR = 3  # A step this many times the usual one is a load, and no part of the growth.
_PAUSE_FACTOR, _PAUSE_SHARE = 2, 0.08  # What ends a rise: times its usual pause, and of the run.
_DYING_FACTOR = 0.8  # Of the rate, from each third of the stretch to the next.
_NOISE_FACTOR = 4  # The least gain, in times the usual height of the level above the floor.
_EARLIER_QUANTILE, _LEAST_NEW_SHARE = 0.8, 0.4  # This share of the gain lies above that level.
_MOST_OF_RUN = 0.6
_DOUBLING_FACTOR = 1.4  # Some buffers grow by half.
_DOUBLING_SHARE_OF_RUN = 1 / 3


class Rise(NamedTuple):
    first: int  # Indexes of the series: the last moment before the growth, and its end.
    last: int
    bytes: int
    doubles: bool


def find(times: Sequence[int], levels: Sequence[int], exited: bool) -> Rise | None:
    """The rise that the series ends in, or None if it doesn't keep growing."""
    count = _before_teardown(times, levels) if exited else len(levels)
    run_us = times[-1] - times[0]
    series = _Series(times[:count], levels[:count])
    if series.doubles(max(LEAST_US, run_us * _DOUBLING_SHARE_OF_RUN)):
        first = bisect_right(series.floors, series.floors[0]) - 1
        return Rise(first, count - 1, series.floors[-1] - series.floors[0], doubles=True)
    least_us = max(LEAST_US, run_us * LEAST_SHARE_OF_RUN)
    tried = set()
    for share in _RECENT_SHARES:
        onset: int | None = series.index_at(series.times[-1] - run_us * share)
        for _ in range(3):  # Each guess gives a better rate, and that a better guess.
            onset = None if onset is None else series.onset(onset)
        if onset is None or onset in tried:
            continue
        tried.add(onset)
        long_enough = count - onset >= LEAST_SNAPSHOTS and series.since(onset) >= least_us
        if long_enough and (gain := series.gain(onset)):
            return Rise(onset, count - 1, gain, doubles=False)
    return None


def _before_teardown(times: Sequence[int], levels: Sequence[int]) -> int:
    """How many moments come before the final fall: freeing all at the end undoes no growth."""
    top = len(levels) - 1
    while top and levels[top - 1] >= levels[top]:
        top -= 1
    while top + 1 < len(levels) and levels[top + 1] == levels[top]:
        top += 1
    late = times[-1] - times[top] <= (times[-1] - times[0]) * TEARDOWN_SHARE
    return top + 1 if late else len(levels)


def _is_dying(gains: list[int]) -> bool:
    """A cache that misses less as it fills gains less in each third than in the one before."""
    first, second, third = (sum(gains[part : part + 2]) for part in (0, 2, 4))
    return second < _DYING_FACTOR * first and third < _DYING_FACTOR**2 * first


class _Series:
    def __init__(self, times: Sequence[int], levels: Sequence[int]) -> None:
        self.times, self.levels = times, levels
        self.floors = list(accumulate(reversed(levels), min))[::-1]
        self.steps = list(map(sub, self.floors[1:], self.floors))  # From each moment to the next.

    def index_at(self, time_us: float) -> int:
        """The last moment up to then."""
        return max(0, bisect_right(self.times, time_us) - 1)

    def since(self, first: int) -> int:
        return self.times[-1] - self.times[first]

    def _cuts(self, first: int, parts: int) -> list[int]:
        """The moments that divide the time since `first` evenly, with both ends."""
        start, length = self.times[first], self.since(first)
        inner = (self.index_at(start + length * part / parts) for part in range(1, parts))
        return [first, *inner, len(self.times) - 1]

    def _part_gains(self, first: int) -> tuple[list[int], float]:
        """The floor's gain in each part, and the usual one: the mean of all but the largest."""
        marks = [self.floors[cut] for cut in self._cuts(first, _PARTS)]
        gains = list(map(sub, marks[1:], marks))
        return gains, (sum(gains) - max(gains)) / (_PARTS - 1)

    def onset(self, recent: int) -> int | None:
        """Since when the floor has risen as it did after the moment `recent`.

        This is a cumulative sum, taken backwards, of each step less what half the rate would add.
        It climbs through the growth and falls through a plateau, so the change is at its top.
        """
        times, steps = self.times, self.steps
        usual = self._part_gains(recent)[1]
        if not usual or not self.since(recent):
            return None
        half_rate = usual * _PARTS / self.since(recent) / 2
        later = self.index_at(times[-1] - self.since(recent) / 2)
        rising = [index for index in range(later, len(steps)) if steps[index]]
        if not rising:
            return None
        sizes = sorted(steps[index] for index in rising)
        load = _LOAD_FACTOR * sizes[len(sizes) * 3 // 4]
        pauses = [times[b] - times[a] for a, b in zip(rising, rising[1:])]
        pause_us = max(_PAUSE_FACTOR * max(pauses, default=0), _PAUSE_SHARE * self.since(0))
        best, top, total = None, float("-inf"), 0.0
        for index in reversed(range(rising[-1] + 1)):
            step = steps[index] if steps[index] <= load or index >= later else 0
            total += step - half_rate * (times[index + 1] - times[index])
            if total > top:
                best, top = index, total
            elif index < later and top - total > half_rate * pause_us:
                break
        return best

    def gain(self, first: int) -> int:
        """What the series has grown by since `first`, or 0 if that is no growth."""
        gains, usual = self._part_gains(first)
        least = _LEAST_PART_GAIN * usual
        if sum(gain > least for gain in gains) < _LEAST_RISING_PARTS:
            return 0
        if self._has_stopped(first, usual, gains) or _is_dying(gains):
            return 0
        if not self._is_clear_of_noise(first, usual) or not self._is_new_ground(first):
            return 0
        # The last level may be the top of a burst.
        return sum(gains) if gains[-1] <= 2 * max(gains[:-1]) else round(usual * _PARTS)

    def _has_stopped(self, first: int, usual: float, gains: list[int]) -> bool:
        """Noise can hide or fake any one sign of a rise in the last part, so it takes two."""
        cuts, least = self._cuts(first, _PARTS), _LEAST_PART_GAIN * usual
        before, last = self.levels[cuts[-3] : cuts[-2] + 1], self.levels[cuts[-2] :]
        signs = [
            median(last) - median(before) > 1.5 * least,
            max(last) - max(before) > least,
            gains[-2] > 2.4 * least and gains[-1] > least,
        ]
        return gains[-1] + gains[-2] <= 2 * least or sum(signs) < 2

    def _is_clear_of_noise(self, first: int, usual: float) -> bool:
        """Noise alone lifts the floor a little, which must not make a few steps look steady."""
        start = self.index_at(self.times[first] - self.since(first))
        noise: float = median(map(sub, self.levels[start:], self.floors[start:]))
        return usual * _PARTS > _NOISE_FACTOR * noise

    def _is_new_ground(self, first: int) -> bool:
        """Whether the end is clear of the earlier levels, as a wave's or a tooth's top is not."""
        cuts = self._cuts(first, _PARTS)
        # What came before a rise that fills most of the run was its start-up.
        start = first if self.since(first) > self.since(0) * _MOST_OF_RUN else 0
        earlier = sorted(self.levels[start : cuts[1] + 1])
        high, floor = earlier[int((len(earlier) - 1) * _EARLIER_QUANTILE)], self.floors[cuts[-2]]
        return floor - high > _LEAST_NEW_SHARE * (floor - self.floors[first])

    def doubles(self, least_us: float) -> bool:
        """Whether the last three steps multiplied the floor, and the next could still come."""
        times, floors = self.times, self.floors
        steps = [index + 1 for index, step in enumerate(self.steps) if step][-3:]
        if len(steps) < 3 or self.since(steps[0]) < least_us:
            return False
        if not all(floors[step] >= _DOUBLING_FACTOR * floors[step - 1] > 0 for step in steps):
            return False
        _, before, latest = steps
        factor = floors[latest] / floors[before]
        return self.since(latest) <= factor * (times[latest] - times[before - 1])
