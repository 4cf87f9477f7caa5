# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the kernel's time on memory is large, the sites that could save it, and how."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..query import groups
from ..query.view import View

TIME = "kernel_time_us"
REUSE, HUGE_PAGES, HUGE_HEAP = "reuse", "huge-pages", "huge-heap"
REMEDIES = {
    REUSE: "the same pages are given back and set up again and again. Keep the memory and use it"
    " again, or have the allocator keep it: with glibc, set MALLOC_MMAP_MAX_=0 and a large"
    " MALLOC_TRIM_THRESHOLD_.",
    HUGE_PAGES: "large blocks are filled one small page at a time. Call madvise(MADV_HUGEPAGE) on"
    " them, or with glibc 2.35 or later set GLIBC_TUNABLES=glibc.malloc.hugetlb=1.",
    HUGE_HEAP: "small blocks make the heap grow one small page at a time. Have the allocator use"
    " huge pages: GLIBC_TUNABLES=glibc.malloc.hugetlb=1, or MALLOC_CONF=thp:always for jemalloc.",
}

_LEAST_TIME_US = 10_000
_LEAST_SHARE_OF_RUN = 0.02
_LEAST_SHARE_OF_SITE = 0.05
_PAGE, _HUGE_PAGE = 4 << 10, 2 << 20
_LONGEST_SMALL_FAULT_US = 25  # A longer one already sets up many pages.


class Advice(NamedTuple):
    remedy: str  # A key of REMEDIES.
    rows: list[int]  # The sites of one allocating stack, in any thread.
    time_us: int  # All that the kernel spent on them.
    faults: int
    repeated_faults: int


def _sum(view: View, key: str, rows: Sequence[int]) -> int:
    return view.sum(key, rows) or 0


def _fills_large_blocks(view: View, rows: Sequence[int]) -> bool:
    """Huge pages would waste memory on a block that is only touched here and there."""
    least = {row: groups.size_range(view.site_bucket[row])[0] for row in rows}
    large = [row for row in rows if least[row] > _HUGE_PAGE]
    faults = _sum(view, "faults", large)
    size = max([_sum(view, "allocated_bytes", large), *map(least.__getitem__, large)])
    return 2 * faults > _sum(view, "faults", rows) and 4 * faults * _PAGE >= size


def _remedy(view: View, found: Advice) -> str | None:
    if found.faults < _HUGE_PAGE // _PAGE:
        return None
    if 2 * found.repeated_faults >= found.faults:
        return REUSE
    if found.time_us > _LONGEST_SMALL_FAULT_US * found.faults:
        return None
    if _fills_large_blocks(view, found.rows):
        return HUGE_PAGES
    allocs = _sum(view, "allocs", found.rows)
    small = allocs and _sum(view, "allocated_bytes", found.rows) < allocs * _HUGE_PAGE // 16
    return HUGE_HEAP if small else None


def advice(view: View) -> list[Advice]:
    """The costliest first. A diff has none."""
    times = view.column(TIME)
    if times is None or view.base is not None:
        return []
    total = view.sum(TIME) or 0
    span_us = view.end.time_us - (view.start.time_us if view.start else 0)
    if total < max(_LEAST_TIME_US, span_us * _LEAST_SHARE_OF_RUN):
        return []
    stacks, same = view.stacks, view.stacks.look_alikes()
    by_stack: dict[int, list[int]] = {}
    for row in view.rows:
        if (node := view.site_node[row]) is not None:
            by_stack.setdefault(same[stacks.outside_kernel(node)], []).append(row)
    found = []
    for rows in by_stack.values():
        time_us = sum(map(times.__getitem__, rows))
        if time_us >= total * _LEAST_SHARE_OF_SITE:
            counts = _sum(view, "faults", rows), _sum(view, "repeated_faults", rows)
            each = Advice("", rows, time_us, *counts)
            if remedy := _remedy(view, each):
                found.append(each._replace(remedy=remedy))
    return sorted(found, key=lambda each: -each.time_us)
