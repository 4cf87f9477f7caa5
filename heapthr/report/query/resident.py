# SPDX-License-Identifier: GPL-2.0-or-later
"""The resident set in a view: its size over time, its parts, and the sites that pin it.

The size and the parts are the whole process's, whichever threads and stacks are selected. In a
window or a diff, the parts are changes.
"""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from ..profile.resident import Division
from ..profile.schema import PARTS
from . import wrappers
from .diff import Diff
from .view import View

_MOST_STACKS = 5000  # Only the largest stacks are named: naming is slow.

MEANINGS = {
    "live": "live blocks",
    "allocator_unused": "held by the allocator, unused",
    "mappings": "the program's own mappings",
    "stacks": "stacks",
    "globals": "zeroed globals (.bss)",
    "files": "files: code, data and mapped files",
    "shared": "shared memory",
    "heapthr": "heapthr's own",
    "other": "other anonymous memory",
    "undivided": "undivided: blocks that weren't recorded, and unused memory",
}
KINDS_OF_UNUSED = {
    "free_pages": "wholly free pages",
    "gaps": "gaps within used pages",
    "padding": "headers and rounding",
}


class Memory(NamedTuple):
    parts: dict[str, int]  # By the keys of MEANINGS.
    unused: dict[str, int]  # The part `allocator_unused`, by the keys of KINDS_OF_UNUSED.

    @property
    def resident_bytes(self) -> int:
        return sum(self.parts.values())

    @property
    def ranked_parts(self) -> list[tuple[str, int]]:
        """Each part's key and bytes, the largest first."""
        return sorted(self.parts.items(), key=lambda part: -abs(part[1]))


class Pinner(NamedTuple):
    """The sites that have the same innermost callers."""

    label: str
    rows: list[int]
    pinned: int
    unused: dict[str, int]  # `pinned`, by the keys of KINDS_OF_UNUSED.
    live: int
    pages: int  # The pages that its live blocks touch.
    fewest_pages: int | None  # The pages that they would fit in; None in a window or diff.


def over_time(view: View) -> list[int] | None:
    """The highest resident bytes in each bin of the profile's timeline, if they were recorded."""
    resident, timeline = view.profile.resident, view.profile.timeline
    return resident.highs(timeline.width_us, timeline.bins) if resident.steps else None


def highest(view: View) -> int | None:
    """The most resident bytes up to the view's end, or within its window. None in a diff."""
    highs, width_us = over_time(view), view.profile.timeline.width_us
    if highs is None or view.base is not None:
        return None
    first = min(len(highs) - 1, view.start.time_us // width_us if view.start else 0)
    return max(highs[first : view.end.time_us // width_us + 1], default=0)


def divisions(view: View) -> list[Division]:
    """Each process's, at the view's end. Empty if none was measured then."""
    return view.profile.resident.divisions.get(view.end.position, [])


def memory(view: View) -> Memory | None:
    """None unless the resident set was divided at each moment that the view refers to."""
    terms = _terms(view)
    if terms is None:
        return None
    parts = {key: sum(sign * each.parts[key] for sign, each in terms) for key in PARTS}
    pages = sum(sign * each.free_pages for sign, each in terms)
    padding = sum(sign * each.padding for sign, each in terms)
    if not any(each.parts["undivided"] for _, each in terms):
        del parts["undivided"]
    return Memory(parts, _kinds(parts["allocator_unused"], pages, padding))


def _terms(view: View) -> list[tuple[int, Division]] | None:
    if isinstance(view, Diff):
        new, base = _terms(view.new), _terms(view.base)
        return new and base and [*new, *((-sign, each) for sign, each in base)]
    known, terms = view.profile.resident.divisions, []
    for sign, snapshot in ((1, view.end), (-1, view.start)):
        if snapshot is not None and snapshot.position:
            if snapshot.position not in known:
                return None
            terms += [(sign, each) for each in known[snapshot.position]]
    return terms or None


def _kinds(unused: int, pages: int, padding: int) -> dict[str, int]:
    return {"free_pages": pages, "gaps": unused - pages - padding, "padding": padding}


def fewest_pages(view: View, rows: Sequence[int]) -> int | None:
    """The pages that these sites' live blocks would fill if they lay side by side."""
    if view.signed or not view.has("live_pages") or not (known := divisions(view)):
        return None
    return -(-(view.sum("live_bytes", rows) or 0) // known[0].page_size)


def pinners(view: View) -> list[Pinner]:
    """The selected sites that pin most; after an attach, that touch most pages."""
    weights, live = (
        view.column("pinned_bytes") or view.column("live_pages"),
        view.column("live_bytes"),
    )
    if not weights or not live:
        return []
    by_node: dict[int | None, list[int]] = {}
    for row in view.rows:
        if weights[row] or live[row]:
            by_node.setdefault(view.site_node[row], []).append(row)

    def weight(rows: list[int]) -> int:
        return abs(sum(map(weights.__getitem__, rows)))

    by_stack: dict[str, list[int]] = {}
    for rows in heapq.nlargest(_MOST_STACKS, by_node.values(), weight):
        by_stack.setdefault(wrappers.stack_label(view, rows[0]), []).extend(rows)
    found = [_pinner(view, label, rows) for label, rows in by_stack.items()]
    found = [pinner for pinner in found if pinner.pinned or pinner.pages]
    return sorted(found, key=lambda pinner: (-abs(pinner.pinned), -abs(pinner.pages)))


def _pinner(view: View, label: str, rows: list[int]) -> Pinner:
    keys = "pinned_bytes", "pinned_page_bytes", "pinned_padding_bytes", "live_bytes", "live_pages"
    pinned, in_pages, padding, live, pages = (view.sum(key, rows) or 0 for key in keys)
    unused = _kinds(pinned, in_pages, padding)
    return Pinner(label, rows, pinned, unused, live, pages, fewest_pages(view, rows))
