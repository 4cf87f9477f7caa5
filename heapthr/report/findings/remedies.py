# SPDX-License-Identifier: GPL-2.0-or-later
"""What would give the allocator's unused memory back, and about how much.

Each figure is for its remedy alone, but that of `together` is what it adds to `trim`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .. import units
from ..profile.resident import Division
from ..query import resident
from ..query.view import View

# A remedy is worth naming if it recovers this much, and also this part of the resident set.
_LEAST_BYTES = 2**20
_LEAST_PART = 20
_MOST_SITES = 3

_TRIM = {
    "glibc": "Call malloc_trim(0) after freeing much: glibc then gives its free pages back.",
    "jemalloc": (
        'Call mallctl("arena.4096.purge") after freeing much, or run with'
        " MALLOC_CONF=background_thread:true: jemalloc then gives its free pages back."
    ),
    "tcmalloc": (
        "Call MallocExtension_ReleaseFreeMemory() after freeing much: tcmalloc then gives its free"
        " pages back, but for those in spans that are partly used."
    ),
    "mimalloc": (
        "Call mi_collect(true) after freeing much: mimalloc then gives its free pages back, but for"
        " those among blocks of one size that are partly used."
    ),
}
_TRIM_THRESHOLD = (
    "Run with MALLOC_TRIM_THRESHOLD_=131072: glibc then shrinks the heaps of threads, whose free"
    " ends malloc_trim leaves. Large blocks will be mapped and unmapped more often."
)
_ONE_ARENA = (
    "Run with MALLOC_ARENA_MAX=1: the threads then reuse each other's free memory, but share one"
    " lock. The heap never needed as much at once as their arenas now hold."
)
_FEWER_BLOCKS = (
    "Allocate fewer and larger blocks, or sizes that the allocator needn't round up: this much goes"
    " to headers and rounding."
)


class Remedy(NamedTuple):
    kind: str  # "trim", "trim-threshold", "arena-max", "together" or "fewer-blocks".
    bytes: int  # About what it recovers.
    text: str
    is_bound: bool = False  # Whether `bytes` is only the most that it could recover.


def remedies(view: View) -> list[Remedy]:
    """The remedies that apply at the view's end, the largest first. A window or diff has none."""
    divisions = resident.divisions(view)
    if view.signed or not divisions or not view.has("pinned_bytes"):
        return []
    summed: dict[str, Remedy] = {}
    for remedy in (remedy for division in divisions for remedy in _of_process(division)):
        known = summed.get(remedy.text)
        summed[remedy.text] = remedy._replace(bytes=remedy.bytes + (known.bytes if known else 0))
    whole = sum(sum(division.parts.values()) for division in divisions)
    found = [*summed.values(), *_together(view, divisions)]
    found = [remedy for remedy in found if remedy.bytes >= max(_LEAST_BYTES, whole // _LEAST_PART)]
    return sorted(found, key=lambda remedy: -remedy.bytes)


def _of_process(division: Division) -> Iterator[Remedy]:
    if text := _TRIM.get(division.allocator):
        is_bound = division.allocator not in ("glibc", "jemalloc")
        yield Remedy("trim", division.returnable, text, is_bound)
    yield Remedy("trim-threshold", division.heap_tops, _TRIM_THRESHOLD)
    yield Remedy("fewer-blocks", division.padding, _FEWER_BLOCKS, is_bound=True)
    if division.thread_heaps:
        yield Remedy("arena-max", max(0, _beyond_peak(division)), _ONE_ARENA)


def _beyond_peak(division: Division) -> int:
    """One arena grows to about the heap's peak, with the padding that today's blocks have. It gains
    only as far as the threads had their own peaks at different times."""
    live, unused = division.parts["live"], division.parts["allocator_unused"]
    padded = 1 + division.padding / live if live else 1
    apart = division.thread_peaks_bytes - division.peak_bytes
    return round(min(live + unused - division.peak_bytes * padded, apart * padded))


def _together(view: View, divisions: list[Division]) -> Iterator[Remedy]:
    """The gaps of the selected sites, and their share of the free pages that no trim gets."""
    pages = sum(division.free_pages for division in divisions)
    stuck = pages - sum(division.returnable + division.heap_tops for division in divisions)

    def gain(pinner: resident.Pinner) -> int:
        return pinner.unused["gaps"] + pinner.unused["free_pages"] * stuck // max(1, pages)

    ranked = sorted(resident.pinners(view), key=gain, reverse=True)[:_MOST_SITES]
    chosen = [pinner for pinner in ranked if gain(pinner) * 10 >= gain(ranked[0]) > 0]
    if not chosen:
        return
    *others, last = dict.fromkeys(pinner.label.partition(" < ")[0] for pinner in chosen)
    names = f"{', '.join(others)} and {last}" if others else last
    touched = units.count(sum(pinner.pages for pinner in chosen))
    fewest = units.count(sum(pinner.fewest_pages or 0 for pinner in chosen))
    text = (
        f"Allocate the survivors of {names} together, as from a pool of their own, or"
        f" copy them once the rest is freed: they touch {touched} pages, and would fit in {fewest}."
        " No trim recovers this part."
    )
    yield Remedy("together", sum(map(gain, chosen)), text)
