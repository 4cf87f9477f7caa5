# SPDX-License-Identifier: GPL-2.0-or-later
"""The joint peak and the joint timeline, from each image's curve.

No process knows what another held at its peak. A curve only gives each step's highest and lowest
value, so the sum of the highs is an upper bound of the joint peak, and is what the report shows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import progress
from ..profile.schema import Table
from . import curves
from .curves import Curve
from .image import Image

_BINS = 512


class Peak(NamedTuple):
    bytes: int  # No less than the true peak.
    least_bytes: int  # No more than it.
    time_us: int


class Timeline:
    def __init__(self, images: Sequence[Image], end_us: int) -> None:
        self.own = {image: _own_curve(image) for image in images}
        self.adopted = {image: _adopted_curve(image) for image in images}
        self.whole = {i: curves.total([self.own[i], self.adopted[i]]) for i in images}
        self._total, self._end_us = curves.total(self.whole.values()), end_us
        self.peak = self._peak()
        for image, curve in self.whole.items():
            high, time_us = curve.highest(0, end_us + 1)
            if high > image.process.own_peak_bytes:
                image.process.own_peak_bytes, image.process.own_peak_time_us = high, time_us

    def _peak(self) -> Peak:
        total = self._total
        high, time_us = total.highest(0, self._end_us + 1)
        least = max(total.lows)
        for image, curve in self.own.items():
            at_us = image.offset_us + image.peak_time_us
            own_peak = sum(image.peaks.get("peak_bytes", {}).values())
            least = max(least, total.low(at_us) - curve.low(at_us) + own_peak)
        return Peak(high, min(high, least), time_us)

    def fill(self, table: Table, thread_rows: dict[Image, dict[int, int]]) -> None:
        width_us = self._end_us // _BINS + 1
        starts = range(0, self._end_us + 1, width_us)
        moments = [self._total.highest(start, start + width_us)[1] for start in starts]

        def add(rows: list[tuple[int | None, int, int, int, int]]) -> None:
            keys = "thread", "start_us", "high", "at_high", "end"
            columns = dict(zip(keys, map(list, zip(*rows))))
            table.add(len(rows), {**columns, "width_us": [width_us] * len(rows)})

        def points(curve: Curve, since_us: int, until_us: int) -> Iterator[_Point]:
            for start in starts[since_us // width_us : until_us // width_us + 1]:
                last_us = min(start + width_us - 1, self._end_us)
                high, at_us = curve.highest(start, last_us + 1)[0], moments[start // width_us]
                yield _Point(start, high, at_us, curve.high(at_us), last_us, curve.high(last_us))

        whole = points(self._total, 0, self._end_us)
        add([(None, point.start_us, point.high, point.at_high, point.end) for point in whole])
        for done, (image, curve) in enumerate(self.whole.items()):
            progress.step("joining timelines", done, len(self.whole))
            rows = thread_rows[image]
            own = list(points(curve, max(0, image.start_us), image.until_us))
            add([(rows[row[0]], *row[1:]) for row in _by_thread(image, own)])


class _Point(NamedTuple):
    start_us: int
    high: int
    at_high_us: int  # When all processes together were highest in the bin.
    at_high: int
    end_us: int
    end: int


def _own_curve(image: Image) -> Curve:
    curve = image.curve.shifted(image.offset_us)
    curve.add(image.until_us, 0, 0)
    return curve


def _adopted_curve(image: Image) -> Curve:
    """Snapshots tell what an heir answers for, and its timeline when it freed any of that."""
    curve, history = Curve(), image.adopted
    if not history.last:
        return curve
    held, totals = image.held.shifted(image.offset_us), history.totals("live_bytes")
    for time_us in sorted({*history.times[1:-1], *held.times[1:]}):
        state = history.at(time_us)
        freed = held.high(history.times[state]) - held.low(time_us)
        high = min(totals[state], held.high(time_us))
        curve.add(time_us, high, max(0, min(high, totals[state] - freed)))
    return curve


def _by_thread(image: Image, points: list[_Point]) -> Iterator[tuple[int, int, int, int, int]]:
    """Divides an image's points among its threads. The first thread, whose own timeline may count
    inherited blocks, gets what the others leave."""
    timeline = image.timeline

    def position(time_us: int) -> int:
        last: int = timeline.bins - 1
        return max(0, min(last, (time_us - image.offset_us) // timeline.width_us))

    places = [
        [position(time_us) for time_us in (point.start_us, point.at_high_us, point.end_us)]
        for point in (points if len(image.threads) > 1 else ())
    ]
    left = [[point.at_high, point.end] for point in points]
    for thread in reversed(image.threads):
        is_first = thread.row == image.leader
        highs = timeline.series([thread.row], "high") if places else []
        if not is_first and not any(highs):
            continue
        levels, before = [] if is_first else timeline.series([thread.row]), 0
        for index, (point, rest) in enumerate(zip(points, left)):
            (at_high, end), high = rest, point.high
            if places:
                first, middle, last = places[index]
                high = min(high, max(highs[first : last + 1]))
                if not is_first:
                    at_high, end = min(at_high, levels[middle]), min(end, levels[last])
                    rest[:] = rest[0] - at_high, rest[1] - end
            high = max(high, at_high, end)
            if not before == high == at_high == end:
                yield thread.row, point.start_us, high, at_high, end
            before = end
