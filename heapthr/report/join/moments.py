# SPDX-License-Identifier: GPL-2.0-or-later
"""The joint snapshots, and which of its own snapshots stands for each image at each of them.

Snapshots of one name are one moment, so that `heapthr_control snapshot --tree` marks a window in
all processes at once. At other moments an image is seen at the snapshot before or after, whichever
is nearer to what its timeline says that it held.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .. import units
from .image import Image

_MOST_TIMED = 100


class Moment(NamedTuple):
    time_us: int
    name: str | None
    searched: bool


def choose(images: Sequence[Image], end_us: int) -> list[Moment]:
    moments: dict[str | int, Moment] = {}
    for image in images:
        for snapshot in image.snapshots:
            time_us = image.offset_us + snapshot.time_us
            key = snapshot.name or time_us * _MOST_TIMED // (end_us + 1)
            old = moments.get(key) or Moment(0, None, False)
            searched = old.searched or snapshot.searched
            moments[key] = Moment(max(old.time_us, time_us), snapshot.name, searched)
    return sorted(moments.values(), key=lambda moment: moment.time_us)


def find(moments: Sequence[Moment], when: str, end_us: int) -> Moment:
    """The moment that --from or --to names, by the rules of query/selection.py."""
    known = [Moment(0, "start", False), *moments, Moment(end_us, "end", False)]
    time_us = units.parse_time(when) or 0
    return min(known, key=lambda moment: (moment.name != when, abs(moment.time_us - time_us)))


class States:
    """An image's states, as numbered in its own histories."""

    def __init__(self, image: Image) -> None:
        self._image, self._history = image, image.own["sites"]
        self._named = {s.name: state for state, s in enumerate(image.snapshots, 1) if s.name}
        self.live_bytes = self._history.totals("live_bytes")
        self.at_end, self.gone = image.final + 1, image.final + 2

    def has(self, moment: Moment) -> bool:
        """Whether the image took a snapshot of this name."""
        return moment.name in self._named

    def time_us(self, moment: Moment) -> int:
        if not self.has(moment):
            return moment.time_us
        return self._image.offset_us + self._history.times[self.at(moment)]

    def at(self, moment: Moment) -> int:
        if moment.name == "start":
            return 0
        if moment.name in self._named:
            return self._named[moment.name or ""]
        return self.near(moment.time_us)

    def near(self, joint_us: int) -> int:
        image = self._image
        if joint_us < image.start_us:
            return 0
        if joint_us >= image.until_us:
            return self.gone
        time_us, times = joint_us - image.offset_us, self._history.times
        before = min(self._history.at(time_us), image.final)
        high, low = image.curve.high(time_us), image.curve.low(time_us)

        def distance(state: int) -> tuple[int, int]:
            level = self.live_bytes[state]
            return max(0, level - high, low - level), abs(
                max(times[state], image.birth_us) - time_us
            )

        if times[before] == time_us or before == image.final:
            return before
        return min(before, before + 1, key=distance)
