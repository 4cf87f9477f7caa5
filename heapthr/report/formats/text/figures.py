# SPDX-License-Identifier: GPL-2.0-or-later
"""The columns of figures that the text report's tables share, and how many rows they get."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ... import units
from ...query.view import View
from .page import Heading

DEFAULT_THRESHOLD = 1.0

_TITLES = {"peak_bytes": "at peak", "thread_peak_bytes": "own peak", "live_blocks": "live blocks"}
_TITLES["survivor_bytes"] = "survivors"
_LEVELS = ("peak_", "thread_peak_", "live_", "lost_", "reachable_", "mapped_", "resident_")


def threshold(view: View) -> float:
    given = view.options.threshold
    return DEFAULT_THRESHOLD if given is None else given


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
    """A table's columns of figures: the metric, its share, and any of the other counters that the
    view has."""

    def __init__(self, view: View, keys: Iterable[str]) -> None:
        self._view = view
        self.keys = list(filter(view.has, dict.fromkeys([view.metric.key, *keys])))
        self.headings = [
            Heading(_TITLES.get(key, key.removesuffix("_bytes")), spare=index)
            for index, key in enumerate(self.keys)
        ]
        if not view.signed:
            self.headings.insert(1, Heading("share", spare=1))

    def cells(self, values: Sequence[int], skip: str = "", largest: bool = False) -> list[str]:
        """With `largest`, the own peak is that of the largest of several threads."""
        view, cells = self._view, []
        for key, value in zip(self.keys, values):
            # In a window a count of events can only rise, so a plus sign would say nothing.
            signed = view.base is not None or (view.signed and key.startswith(_LEVELS))
            unit = "bytes" if key.endswith("_bytes") else "blocks"
            mark = "max " * (largest and key == "thread_peak_bytes")
            cells.append("" if key == skip else mark + units.amount(value, unit, signed))
        if not view.signed:
            cells.insert(1, "" if self.keys[0] == skip else units.percent(values[0], view.total))
        return cells

    def of_sites(self, rows: Sequence[int]) -> list[str]:
        return self.cells([self._view.sum(key, rows) or 0 for key in self.keys])
