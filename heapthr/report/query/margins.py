# SPDX-License-Identifier: GPL-2.0-or-later
"""How far the estimates of a sampled profile may be off. docs/sampling.md explains the method.

A *margin* is a distance from an estimate within which the true figure lies at least 19 times in 20.
Blocks are sampled independently, so the variances of sites add up, and one formula turns the
variance of any sum of sites into its margin.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress
from operator import add, mul
from typing import NamedTuple

from .. import units
from ..profile.model import Thread
from . import groups
from .diff import Diff
from .metrics import PEAKS, SURVIVORS
from .view import View

# For each level, the counters that raise and lower it.
_FLOWS = {
    "live_blocks": ("allocs", "frees"),
    **dict.fromkeys(("live_bytes", *PEAKS), ("allocated_bytes", "freed_bytes")),
}
# Any other counter, such as the mapped bytes, is not scaled from the sample.
ESTIMATED = (*_FLOWS, "allocs", "frees", "allocated_bytes", "freed_bytes", *SURVIVORS)

_DEVIATIONS = 2
_SMALL_BLOCK = 16  # The size that blocks are taken to have if none of them was sampled.


class Terms(NamedTuple):
    """The constants of `Margins.from_variance`, for the HTML page to apply to its own sums."""

    half: float  # Half the margin of a sum that drew no sample.
    deviations: float
    peak_deviations: float  # 0 unless the counter is a peak.


def weight(size: int, sample_bytes: int) -> int:
    """How many blocks a sampled one stands for, as in engine/model/sampling.h."""
    span = size + 1
    return 1 if size >= sample_bytes else (5 * sample_bytes + 3 * span) // (5 * span) + 1


@lru_cache(maxsize=4)
def of(view: View) -> Margins | None:
    """The view's sampling margins, or None if its figures are exact."""
    sampled = [side for side in view.sides if side.profile.header.sample_bytes]
    return Margins(view, sampled) if sampled else None


def suffix(view: View, key: str, threads: Iterable[Thread]) -> str:
    """What follows these threads' sum in a sentence: ` (+/- 2.50 MiB)`, or nothing if it is exact."""
    sampled = of(view)
    margin = sampled.of_threads(key, threads) if sampled else 0
    return f" (+/- {shown(key, margin)})" if margin else ""


def shown(key: str, margin: int) -> str:
    return units.amount(margin, "bytes" if key.endswith("_bytes") else "blocks")


class Margins:
    """Every method gives 0 for a counter that is not in ESTIMATED, or that the view lacks."""

    def __init__(self, view: View, sampled: list[View]) -> None:
        self._view = view
        self._sample_bytes = max(side.profile.header.sample_bytes or 0 for side in sampled)
        self._variances: dict[str, Sequence[int]] = {}
        self._of_threads: dict[str, list[int]] = {}
        # An estimate can turn downward only when a sample is freed, so a peak is the highest of
        # that many. The chance that any of them is this far off is that of one at _DEVIATIONS.
        turns = 1 + max(map(_freed_samples, sampled))
        self._peak_deviations = math.sqrt(_DEVIATIONS**2 + 2 * math.log(turns))

    def variances(self, key: str) -> Sequence[int]:
        """The variance of a counter, for every site."""
        if key not in self._variances:
            view = self._view
            if isinstance(view, Diff):
                self._variances[key] = view.added(
                    _variances(view.new, key), _variances(view.base, key)
                )
            else:
                self._variances[key] = _variances(view, key)
        return self._variances[key]

    def from_variance(self, key: str, variance: float, block_size: int | None = None) -> int:
        """The upper end of a score interval. It allows for blocks that drew no sample, so it is
        above 0 even where the variance is 0."""
        if key not in ESTIMATED or not self._view.has(key):
            return 0
        terms = self.terms(key, block_size)
        margin = terms.half + math.sqrt(terms.half**2 + terms.deviations**2 * variance)
        return math.ceil(max(margin, terms.peak_deviations * math.sqrt(variance)))

    def terms(self, key: str, block_size: int | None = None) -> Terms:
        if key.endswith("_bytes"):
            one_sample = 1.25 * self._sample_bytes
        else:
            size = _SMALL_BLOCK if block_size is None else block_size
            one_sample = weight(size, self._sample_bytes) - 1
        half = _DEVIATIONS**2 * one_sample / 2
        return Terms(half, _DEVIATIONS, self._peak_deviations * (key in PEAKS))

    def of_sites(self, key: str, rows: Sequence[int]) -> int:
        """The margin of a counter's sum over some sites."""
        sizes = {self._view.site_block_size[row] for row in rows}
        size = sizes.pop() if len(sizes) == 1 else None
        variance = sum(map(self.variances(key).__getitem__, rows))
        return self.from_variance(key, variance, size)

    def of_threads(self, key: str, threads: Iterable[Thread]) -> int:
        """The margin of a counter's sum over some threads; for the total, pass `view.threads`."""
        if key not in self._of_threads:
            sums = self._of_threads[key] = [0] * len(self._view.all_threads)
            column = self.variances(key)
            for thread, variance in compress(zip(self._view.site_thread, column), column):
                sums[thread] += variance
        return self.from_variance(key, sum(self._of_threads[key][t.row] for t in threads))

    def variance_of_rise(self, row: int, before: int, after: int) -> int:
        """The variance of the change in a site's live bytes between two moments. Not for a diff."""
        freed: int = self._view.profile.tables["sites"]["freed_bytes"][row]
        changed = min(before + after, after - before + 2 * freed)
        return _per_unit(self._view, row, True) * max(0, changed)


def _per_unit(view: View, row: int, in_bytes: bool) -> int:
    """A site's variance for each byte or block of its estimate. With mixed sizes, a bound."""
    sample_bytes, size = view.profile.header.sample_bytes or 0, view.site_block_size[row]
    if size is not None:
        return (weight(size, sample_bytes) - 1) * (size if in_bytes else 1)
    least, most = groups.size_range(view.site_bucket[row])
    if least >= sample_bytes:
        return 0
    if in_bytes:
        return sample_bytes + 3 * min(most, sample_bytes) // 5
    return weight(max(least, _SMALL_BLOCK // 2), sample_bytes) - 1


def _variances(view: View, key: str) -> Sequence[int]:
    rows = range(len(view.site_thread))
    column = view.column(key) if key in ESTIMATED else None
    if column is None:
        return [0] * len(rows)
    amounts: Iterable[int] = map(abs, column)
    if view.start is not None and key in _FLOWS:
        # A block counts in a change only if it was live at just one of the two moments.
        level = "live_bytes" if key in PEAKS else key
        before = view.profile.column_at(view.start, level)
        both = (max(0, 2 * start + change) for start, change in zip(before, column))
        gained, lost = (view.column(flow) or () for flow in _FLOWS[key])
        amounts = map(max, amounts, map(min, both, map(add, gained, lost)))
    in_bytes = key.endswith("_bytes")
    return list(map(mul, amounts, (_per_unit(view, row, in_bytes) for row in rows)))


def _freed_samples(view: View) -> float:
    """About how many of the blocks that are not all recorded were sampled, and then freed."""
    sites = view.profile.tables["sites"]
    freed = sites["freed_bytes"] if "freed_bytes" in sites.schema else ()
    small: list[int] = [
        size for row, size in enumerate(freed) if size > 0 and _per_unit(view, row, True)
    ]
    return sum(small) / (view.profile.header.sample_bytes or 1)
