# SPDX-License-Identifier: GPL-2.0-or-later
"""The resident set and the kernel's share, in the HTML page's data."""

from __future__ import annotations

from collections.abc import Sequence

from ..findings import kernel, remedies, resident_gap
from ..query import resident, wrappers
from ..query.view import View, snapshot_label
from . import moments
from .html_findings import places
from .html_tables import Json

MOST_PINNERS = 100


def over_time(view: View) -> Json | None:
    """The resident size in each bin of the page's timeline, and whether it is shown at first."""
    highs = resident.over_time(view)
    if highs is None:
        return None
    heap_top = max(moments.series(view, None), default=0)
    return {
        "bytes": [highs[number] for number, _ in moments.bins(view)],
        "shown": bool(resident_gap.outline(view, heap_top)),
    }


def division(view: View, page_thread: Sequence[int]) -> Json | None:
    """The parts, the sites that pin them, and the remedies; None if they weren't measured."""
    memory = resident.memory(view)
    if memory is None:
        return None
    kinds = [[resident.KINDS_OF_UNUSED[kind], size] for kind, size in memory.unused.items() if size]
    return {
        "when": "The change in each part" if view.signed else f"At {snapshot_label(view.end)}",
        "parts": [
            {
                "name": resident.MEANINGS[key],
                "bytes": size,
                "kinds": kinds * (key == "allocator_unused"),
            }
            for key, size in memory.ranked_parts
            if size
        ],
        "pins": view.has("pinned_bytes"),
        "pinners": [
            {
                "name": pinner.label,
                "threads": _threads(view, pinner.rows, page_thread),
                "pinned": pinner.pinned,
                "freePages": pinner.unused["free_pages"],
                "live": pinner.live,
                "pages": pinner.pages,
                "fewest": pinner.fewest_pages,
            }
            for pinner in resident.pinners(view)[:MOST_PINNERS]
        ],
        "remedies": [remedy._asdict() for remedy in remedies.remedies(view)],
    }


def kernel_advice(view: View, page_thread: Sequence[int]) -> list[Json]:
    return [
        {
            "name": wrappers.stack_label(view, each.rows[0]),
            "threads": _threads(view, each.rows, page_thread),
            "time": each.time_us,
            "faults": each.faults,
            "remedy": kernel.REMEDIES[each.remedy],
        }
        for each in kernel.advice(view)
    ]


def _threads(view: View, rows: Sequence[int], page_thread: Sequence[int]) -> list[int]:
    return places((view.all_threads[view.site_thread[row]] for row in rows), page_thread)
