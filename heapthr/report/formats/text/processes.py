# SPDX-License-Identifier: GPL-2.0-or-later
"""The tree of processes, with what each one holds of its own."""

from __future__ import annotations

from collections.abc import Sequence

from ... import units
from ...query import processes
from ...query.metrics import PEAKS
from ...query.processes import ProcessGroup
from ...query.view import View
from ...symbols import names
from .figures import Figures, limit
from .page import Heading, Page

_ROWS = 24
_DEEPEST_INDENT = 8


def table(page: Page, view: View) -> None:
    keys = ["peak_bytes", "live_bytes", "allocs", "allocated_bytes", "lost_bytes"]
    figures = Figures(view, keys + ["mapped_bytes"] * bool(view.sum("mapped_bytes")))
    groups = processes.tree(view)
    sums = [[processes.total(view, key, g.threads) or 0 for key in figures.keys] for g in groups]
    sizes = [
        sum(processes.size(view, *entry) for entry in processes.threads_of(group.threads).items())
        for group in groups
    ]
    ranked = sorted(range(len(groups)), key=lambda index: -sizes[index])
    everything = view.options.by == "process" and view.options.threshold is None
    count = len(groups) if everything else limit(view, sorted(sizes, reverse=True), _ROWS)
    shown, rest = sorted(ranked[:count]), ranked[count:]

    rows: list[Sequence[str] | str] = [
        [
            *_identity(groups[index]),
            *figures.of_threads(sums[index], groups[index].threads),
            *processes.facts(view, groups[index]),
        ]
        for index in shown
    ]
    more = f"{sum(len(groups[index].members) for index in rest):,} more"
    for label, part in ((more, rest), ("total", ranked if len(groups) > 1 else [])):
        if part:
            totals = list(map(sum, zip(*(sums[index] for index in part))))
            threads = [thread for index in part for thread in groups[index].threads]
            rows.append(["", label, *figures.of_threads(totals, threads), "", ""])
    folded = bool(rest) or any(len(group.members) > 1 for group in groups)
    threaded = len(view.threads) > sum(len(group.members) for group in groups)
    hints = "; --by=process lists all" * folded + "; --by=thread shows threads" * threaded
    page.section("Processes", f"each one's own blocks{hints}")
    headings = [Heading("pid"), Heading("title", text=True), *figures.headings]
    headings.append(Heading("own peak" * processes.has_own_peaks(view), spare=1))
    page.table([*headings, Heading("ran" * (view.base is None), text=True, spare=6)], rows)
    for group in groups:
        if group.pool_median is not None:
            page.paragraph(_outlier(view, group, group.pool_median))


def _identity(group: ProcessGroup) -> list[str]:
    first, indent = group.members[0], "  " * min(group.depth, _DEEPEST_INDENT)
    count = sum(member.count for member in group.members)
    if count > 1:
        return ["", indent + names.process_pool_label(group.title, count)]
    return [str(first.pid), indent + names.title(first.title)]


def _outlier(view: View, group: ProcessGroup, median: float) -> str:
    [process] = group.members
    by_peak = view.metric.key in PEAKS and processes.has_own_peaks(view)
    size, usual = (
        units.amount(round(value), view.metric.unit)
        for value in (processes.size(view, process, group.threads), median)
    )
    return (
        f"Outlier: process {process.pid} has {size} {'at its own peak' if by_peak else 'here'}, and"
        f" the median of its pool is {usual}. See --process={process.pid}."
    )
