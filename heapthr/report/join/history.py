# SPDX-License-Identifier: GPL-2.0-or-later
"""The values of some rows through numbered states, stored as what changed."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence

from ..query.metrics import comes_from_search

State = dict[int, int]  # For each row, its entry.
Values = dict[str, Iterable[int]]

_LEVELS = ("live_", "mapped_", "resident_", "pinned_")


def is_level(key: str) -> bool:
    """Whether a counter tells what is held at a moment. The others count events, and only rise."""
    return key.startswith(_LEVELS) or comes_from_search(key)


class History:
    """An *entry* is one row's values in one state. Entry 0 and state 0 are all zeros."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.rows = array("q", [-1])
        self.columns = {key: array("q", [0]) for key in keys}
        self.times = [0]  # Of each state, in order.
        self._ends = [1]

    def add(self, time_us: int, rows: Sequence[int], values: Mapping[str, Iterable[int]]) -> int:
        """Adds a state in which these rows changed, and returns its number. A missing key is 0."""
        self.rows.extend(rows)
        for key, column in self.columns.items():
            column.extend(values.get(key) or [0] * len(rows))
        self.times.append(time_us)
        self._ends.append(len(self.rows))
        return self.last

    @property
    def last(self) -> int:
        return len(self.times) - 1

    def at(self, time_us: int) -> int:
        """The latest state at this time."""
        return max(0, bisect_right(self.times, time_us) - 1)

    def between(self, old: int, new: int) -> State:
        """The rows that may differ in two states, as they are in the second."""
        first, last = self._ends[old], self._ends[new]
        if old <= new:
            return dict(zip(self.rows[first:last], range(first, last)))
        state = self.between(0, new)
        return {row: state.get(row, 0) for row in self.rows[last:first]}

    def values(self, key: str, entries: Iterable[int]) -> list[int]:
        column = self.columns.get(key)
        return [0 for _ in entries] if column is None else list(map(column.__getitem__, entries))

    def totals(self, key: str) -> list[int]:
        """A column's sum in each state."""
        column, totals = self.columns.get(key), [0]
        levels: dict[int, int] = {}
        for first, last in zip(self._ends, self._ends[1:]):
            total = totals[-1]
            for row, value in zip(self.rows[first:last], column[first:last] if column else ()):
                total += value - levels.get(row, 0)
                levels[row] = value
            totals.append(total)
        return totals
