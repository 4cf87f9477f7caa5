# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the resident set is, which sites pin it, and what would give it back."""

from __future__ import annotations

from collections.abc import Sequence

from ... import units
from ...findings import remedies
from ...query import resident
from ...query.view import View, snapshot_label
from .figures import limit
from .page import Heading, Page
from .thread_groups import ThreadGroups

_SHOWN = 5
_SHARED = ", with shared pages in each"


def fact(view: View) -> str | None:
    """The summary's line."""
    memory, highest = resident.memory(view), resident.highest(view)
    phrases = []
    if memory:
        phrases.append(units.size(memory.resident_bytes, view.signed))
    elif highest and view.at_end and not view.profile.processes:
        phrases.append(units.size(view.profile.resident.steps[-1].end))
    if highest:
        phrases.append(f"at most {units.size(highest)}")
    if phrases and (scope := _scope(view)):
        phrases.append(scope)
    is_all_there_is = view.profile.header.recorder != "native"
    if view.has("resident_bytes") and (is_all_there_is or view.metric.name == "resident"):
        large = units.size(view.sum("resident_bytes") or 0, view.signed)
        phrases.append(f"{large} of large blocks and mappings")
    return ", ".join(phrases) or None


def _scope(view: View) -> str:
    if len(view.profile.processes) > 1:
        return f"summed over the processes{_SHARED}"
    return "for the whole process" * (not (view.whole_process and view.all_stacks))


def sections(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    _parts(page, view)
    _pinners(page, view, thread_groups)
    if found := remedies.remedies(view):
        several = len(view.profile.processes) > 1
        page.section(
            "Remedies", "and what each would recover" + f" in all processes{_SHARED}" * several
        )
        for remedy in found:
            amount = f"{'up to' if remedy.is_bound else 'about'} {units.size(remedy.bytes)}"
            page.paragraph(remedy.text, f"  {amount:<16}")


def _parts(page: Page, view: View) -> None:
    memory = resident.memory(view)
    if memory is None:
        return
    whole = memory.resident_bytes

    def row(size: int, name: str) -> list[str]:
        return [units.size(size, view.signed), *[units.percent(size, whole)] * shares, name]

    shares, rows = not view.signed, []
    allocators = {division.allocator for division in resident.divisions(view)}
    for key, size in memory.ranked_parts:
        name = resident.MEANINGS[key]
        if key == "allocator_unused" and len(allocators) == 1 and view.base is None:
            name = name.replace("the allocator", min(allocators))
        if key == "live" and view.profile.header.attached:
            name += " allocated since the attach"
        rows += [row(size, name)] * bool(size)
        for kind, part in memory.unused.items() if key == "allocator_unused" and size else ():
            rows += [row(part, f"  {resident.KINDS_OF_UNUSED[kind]}")] * bool(part)
    when = "the change in each part" if view.signed else f"at {snapshot_label(view.end)}"
    page.section("Resident set", ", ".join(filter(None, [when, _scope(view)])))
    headings = [Heading("resident"), *[Heading("share")] * shares, Heading("part", text=True)]
    page.table(headings, [*rows, row(whole, "in all")])


def _pinners(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    found, pins = resident.pinners(view), view.has("pinned_bytes")
    if not found:
        return
    shown = limit(view, [pinner.pinned if pins else pinner.pages for pinner in found], _SHOWN)

    def figures(pinner: resident.Pinner) -> list[str]:
        pinned = pinner.pinned, pinner.unused["free_pages"], pinner.unused["gaps"]
        cells = [units.size(size, view.signed) for size in (*pinned * pins, pinner.live)]
        counts = (count for count in (pinner.pages, pinner.fewest_pages) if count is not None)
        return cells + [units.count(count, view.signed) for count in counts]

    rows: list[Sequence[str] | str] = [
        [
            *figures(pinner),
            thread_groups.naming(view.site_thread[row] for row in pinner.rows),
            pinner.label,
        ]
        for pinner in found[:shown]
    ]
    if found[shown:]:
        rest = (view.sum("pinned_bytes") or 0) - sum(pinner.pinned for pinner in found[:shown])
        rows.append(f"and {f'{units.size(rest, view.signed)} in ' * pins}smaller sites")
    headings = [Heading("pinned"), Heading("free pages", spare=1), Heading("gaps", spare=1)] * pins
    headings += [Heading("live", spare=2), Heading("pages")]
    headings += [Heading("fewest")] * (found[0].fewest_pages is not None)
    headings += [Heading("threads", text=True, spare=3), Heading("site", text=True)]
    if pins:
        page.section(
            "Pinning sites", "unused memory beside their blocks; the pages that those touch"
        )
    else:
        page.section("Locality", "the pages that live blocks touch, and the fewest that they could")
    page.table(headings, rows)
