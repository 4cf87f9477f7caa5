# SPDX-License-Identifier: GPL-2.0-or-later
"""The columns of figures that the text report's tables share, and how many rows they get."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ... import units
from ...profile.model import Thread
from ...query import margins
from ...query.view import View
from .page import Heading

DEFAULT_THRESHOLD = 1.0

_TITLES = {"peak_bytes": "at peak", "thread_peak_bytes": "own peak", "live_blocks": "live blocks"}
_TITLES.update(survivor_bytes="survivors", kernel_time_us="kernel time")
_LEVELS = (
    "peak_",
    "thread_peak_",
    "live_",
    "lost_",
    "reachable_",
    "mapped_",
    "resident_",
    "pinned_",
)


def threshold(view: View) -> float:
    return view.options.threshold_or(DEFAULT_THRESHOLD)


def limit(view: View, values: Sequence[int], usual: int) -> int:
    """How many of these values, which come largest first, to show. Without --threshold, a short
    list is shown whole."""
    whole = view.weight if view.options.inclusive else sum(map(abs, values))  # Those rows overlap.
    least = whole * threshold(view) / 100
    large = sum(abs(value) >= least and bool(value or not threshold(view)) for value in values)
    if view.options.threshold is not None:
        return large
    return len(values) if len(values) <= usual + 1 else min(2 * usual, max(large, usual))


class Figures:
    """A table's columns of figures: the metric, its margin if it is an estimate, its share, and any
    of the other counters that the view has."""

    def __init__(self, view: View, keys: Iterable[str]) -> None:
        self._view = view
        self.keys = list(filter(view.has, dict.fromkeys([view.metric.key, *keys])))
        self.headings = [
            Heading(_TITLES.get(key, key.removesuffix("_bytes")), spare=index)
            for index, key in enumerate(self.keys)
        ]
        if not view.signed:
            self.headings.insert(1, Heading("share", spare=1))
        self._margins = margins.of(view) if view.metric.key in margins.ESTIMATED else None
        if self._margins:
            self.headings.insert(1, Heading("margin"))

    def of_threads(
        self,
        values: Sequence[int],
        threads: Sequence[Thread],
        skip: str = "",
        largest: bool = False,
    ) -> list[str]:
        """With `largest`, the own peak is that of the largest of the threads."""
        key, margin = self.keys[0], 0
        if self._margins:
            parts = [[t] for t in threads] if largest and key == "thread_peak_bytes" else [threads]
            margin = max(self._margins.of_threads(key, part) for part in parts)
        return self._cells(values, margin, skip, largest)

    def of_sites(self, rows: Sequence[int]) -> list[str]:
        margin = self._margins.of_sites(self.keys[0], rows) if self._margins else 0
        return self._cells([self._view.sum(key, rows) or 0 for key in self.keys], margin)

    def _cells(
        self, values: Sequence[int], margin: int, skip: str = "", largest: bool = False
    ) -> list[str]:
        view, cells = self._view, []
        for key, value in zip(self.keys, values):
            # In a window a count of events can only rise, so a plus sign would say nothing.
            signed = view.base is not None or (view.signed and key.startswith(_LEVELS))
            unit = units.of_key(key)
            mark = "max " * (largest and key == "thread_peak_bytes")
            cells.append("" if key == skip else mark + units.amount(value, unit, signed))
        if not view.signed:
            cells.insert(1, "" if self.keys[0] == skip else units.percent(values[0], view.total))
        if self._margins:
            cells.insert(1, "" if self.keys[0] == skip else margins.shown(self.keys[0], margin))
        return cells
