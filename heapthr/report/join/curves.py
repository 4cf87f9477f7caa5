# SPDX-License-Identifier: GPL-2.0-or-later
"""Live bytes over time, as steps. Within a step, only their highest and lowest values are known."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate


class Curve:
    """Starts at 0 bytes. A step lasts until the next."""

    def __init__(self) -> None:
        self.times, self.highs, self.lows = array("q", [-1]), array("q", [0]), array("q", [0])

    def add(self, time_us: int, high: int, low: int) -> None:
        """Replaces any steps from this time on."""
        time_us = max(0, time_us)
        while self.times[-1] >= time_us:
            del self.times[-1], self.highs[-1], self.lows[-1]
        if (high, low) != (self.highs[-1], self.lows[-1]):
            self.times.append(time_us)
            self.highs.append(high)
            self.lows.append(low)

    def shifted(self, by_us: int) -> Curve:
        curve = Curve()
        for time_us, high, low in zip(self.times[1:], self.highs[1:], self.lows[1:]):
            curve.add(time_us + by_us, high, low)
        return curve

    def high(self, time_us: int) -> int:
        return self.highs[bisect_right(self.times, time_us) - 1]

    def low(self, time_us: int) -> int:
        return self.lows[bisect_right(self.times, time_us) - 1]

    def highest(self, start_us: int, end_us: int) -> tuple[int, int]:
        """The highest value from the first time up to the second, and when its step begins."""
        first = bisect_right(self.times, start_us) - 1
        highs = self.highs[first : max(first + 1, bisect_left(self.times, end_us))]
        high = max(highs)
        return high, max(start_us, self.times[first + highs.index(high)])


def total(curves: Iterable[Curve]) -> Curve:
    high_changes: dict[int, int] = {}
    low_changes: dict[int, int] = {}
    for curve in curves:
        for changes, values in ((high_changes, curve.highs), (low_changes, curve.lows)):
            for time_us, before, value in zip(curve.times[1:], values, values[1:]):
                changes[time_us] = changes.get(time_us, 0) + value - before
    result, times = Curve(), sorted(high_changes)
    result.times.extend(times)
    result.highs.extend(accumulate(map(high_changes.__getitem__, times)))
    result.lows.extend(accumulate(map(low_changes.__getitem__, times)))
    return result
