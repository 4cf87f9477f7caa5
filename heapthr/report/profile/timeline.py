# SPDX-License-Identifier: GPL-2.0-or-later
"""Live bytes over time, as dense series made on demand from the file's sparse rows."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate

from .schema import DamageError, Table

MAX_BINS = 4096


class Timeline:
    """`bins` bins of `width_us` each, from the program's start to this write."""

    def __init__(self, table: Table, end_us: int) -> None:
        self._table = table
        widths = set(table["width_us"]) or {max(1, end_us)}
        self.width_us: int = widths.pop()
        if widths or not self.width_us:
            raise DamageError("its timeline's bins are not of one width")
        used: int = max(table["start_us"], default=0) // self.width_us + 1
        if used > MAX_BINS:
            raise DamageError(f"its timeline has more than the limit of {MAX_BINS:,} bins")
        self.bins = max(used, min(MAX_BINS, -(-end_us // self.width_us)))
        self._rows: dict[int | None, list[int]] = {}
        for row, thread in enumerate(table["thread"]):
            self._rows.setdefault(thread, []).append(row)

    def series(self, threads: Iterable[int] | None, column: str = "at_high") -> list[int]:
        """For each bin, the sum over rows of threads, or the whole process's figure for None.

        `at_high` is taken at the process's highest moment in the bin and `end` at its last, so both
        add up over threads. `high`, each thread's own highest value, doesn't.
        """
        start, value, end = (self._table[key] for key in ("start_us", column, "end"))
        steps = [0] * (self.bins + 1)
        for thread in [None] if threads is None else threads:
            level = 0
            for row in self._rows.get(thread, ()):
                position = start[row] // self.width_us
                steps[position] += value[row] - level
                level = end[row]
                steps[position + 1] += level - value[row]
        return list(accumulate(steps[:-1]))
