# SPDX-License-Identifier: GPL-2.0-or-later
"""The table of threads, and of who frees whose blocks."""

from __future__ import annotations

from collections.abc import Sequence

from ... import units
from ...query.thread_groups import ThreadGroup
from ...query.view import View
from ...symbols import names
from ...symbols.cxx import shorten
from .figures import Figures, limit
from .page import Heading, Page
from .thread_groups import ThreadGroups

_ROWS = 16
_MEMBERS_SHOWN = 3
_HANDOFFS = 4


def table(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    keys = ["peak_bytes", "thread_peak_bytes", "live_bytes", "allocs", "frees", "allocated_bytes"]
    if not view.signed:
        keys.remove("frees")
    figures = Figures(view, [*keys, "lost_bytes", "temporary"])
    totals = [view.thread_totals(key) or [] for key in figures.keys]

    def row(group: ThreadGroup, indent: str = "") -> list[str]:
        first, alone = group.members[0], len(group.members) == 1
        name = names.thread_name(first) if alone and first.threads == 1 else group.brief
        starts = {thread.entry_function or thread.start_function for thread in group.members}
        start = starts.pop() if len(starts) == 1 else None
        values = [group.figure(view, key) for key in figures.keys]
        cells = figures.of_threads(values, group.members, largest=not alone)
        return [
            str(first.number) if alone else "",
            str(first.lwp or "") if alone else "",
            indent + name,
            *cells,
            names.printable(shorten(start or "")),
        ]

    shown = limit(
        view, [group.figure(view, figures.keys[0]) for group in thread_groups.ranked], _ROWS
    )
    if view.options.by == "thread" and view.options.threshold is None:
        shown = len(thread_groups.ranked)
    rows: list[Sequence[str] | str] = []
    for group in thread_groups.ranked[:shown]:
        rows.append(row(group))
        if len(group.members) > 1:
            rank = totals[0] if group.sum(totals[0]) else totals[min(1, len(totals) - 1)]
            largest = sorted(group.members, key=lambda thread: -abs(rank[thread.row]))
            rows += [row(ThreadGroup("", [thread]), "  ") for thread in largest[:_MEMBERS_SHOWN]]
    rest = ThreadGroup(
        "", [thread for group in thread_groups.ranked[shown:] for thread in group.members]
    )
    if rest.members:
        label = f"{sum(thread.threads for thread in rest.members):,} more"
        rows.append(["", "", label, *row(rest)[3:-1], ""])
    if len(thread_groups.ranked) > 1:
        sums = [sum(column[thread.row] for thread in view.threads) for column in totals]
        cells = figures.of_threads(sums, view.threads, skip="thread_peak_bytes")
        rows.append(["", "", "total", *cells, ""])
    folded = bool(rest.members) or any(len(group.members) > 1 for group in thread_groups.ranked)
    page.section("Threads", "a pool shows its sum and its largest; --by=thread lists all" * folded)
    headings = [Heading("#"), Heading("LWP"), Heading("name", text=True), *figures.headings]
    started = any(thread.start_function for thread in view.threads)
    page.table([*headings, Heading("started in" * started, text=True, spare=5)], rows)


def handoffs(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    sums: dict[tuple[int, int], tuple[int, int]] = {}
    for owner, freer, blocks, size in view.handoffs():
        key = thread_groups.index[owner.row], thread_groups.index[freer.row]
        old_size, old_blocks = sums.get(key, (0, 0))
        sums[key] = old_size + size, old_blocks + blocks
    if not sums:
        return
    ranked = sorted(sums.items(), key=lambda item: -abs(item[1][0]))
    shown = len(ranked) if view.options.threshold == 0 else _HANDOFFS
    signed = view.base is not None
    rows: list[Sequence[str] | str] = [
        [
            *(thread_groups.all[group].brief for group in pair),
            units.size(size, signed),
            units.count(blocks, signed),
        ]
        for pair, (size, blocks) in ranked[:shown]
    ]
    if ranked[shown:]:
        size = sum(size for _, (size, _) in ranked[shown:])
        rows.append(f"and {units.size(size, signed)} in {len(ranked) - shown:,} more pairs")
    page.section("Handoffs", "blocks that another thread freed")
    headings = [Heading("allocated by", text=True), Heading("freed by", text=True)]
    page.table([*headings, Heading("bytes"), Heading("blocks")], rows)
