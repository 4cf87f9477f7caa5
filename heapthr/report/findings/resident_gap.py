# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether the distance from the heap to the resident set is worth a reader's attention."""

from __future__ import annotations

from ..query import resident
from ..query.view import View

_LARGE_RESIDENT_SET = 32 * 2**20
_FLATTENING_FACTOR = 6  # A graph that is this much higher than the heap hides its shape.
_LEAST_UNUSED, _LEAST_UNUSED_SHARE = 2**20, 0.25


def outline(view: View, heap_top: int) -> list[int]:
    """The resident set's line for a graph of the heap. Empty if it would only flatten the heap's
    shape, or if the graph shows just some threads or stacks."""
    highs = resident.over_time(view)
    if not highs or not (view.whole_process and view.all_stacks):
        return []
    flattens = max(highs) > _FLATTENING_FACTOR * heap_top
    # A large gap is worth the flattening, unless it may be only the blocks from before an attach,
    # or pages that several processes share and that the sum counts in each.
    is_comparable = not view.profile.header.attached and len(view.profile.processes) <= 1
    gap_matters = is_comparable and max(highs) >= _LARGE_RESIDENT_SET
    return [] if flattens and not gap_matters else highs


def mostly_unused(view: View) -> resident.Memory | None:
    """The resident set, if the allocator holds much of it unused."""
    memory = None if view.signed else resident.memory(view)
    least = max(_LEAST_UNUSED, _LEAST_UNUSED_SHARE * memory.resident_bytes) if memory else 0
    return memory if memory and memory.parts["allocator_unused"] >= least else None
