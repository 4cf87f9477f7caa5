# SPDX-License-Identifier: GPL-2.0-or-later
"""--format=text: the report for a terminal. This module orders the sections and writes the first."""

from __future__ import annotations

import shlex
from typing import TextIO

from ... import progress, units
from ...findings import answer
from ...query import margins, selection, snapshots
from ...query.processes import headline, shown_by_process
from ...query.view import View, snapshot_label
from ...symbols.names import printable
from . import findings, graph, grouped, kernel, processes, resident, threads, trees
from .page import BOLD, YELLOW, Heading, Page
from .thread_groups import ThreadGroups

_LABELS = 5
_INTERPRETED_LINES = 8


def write(view: View, out: TextIO) -> None:
    page = Page(out, view.options.full_names)
    _summary(page, view)
    if view.options.snapshots:
        _snapshots(page, view)
    else:
        _body(page, view, ThreadGroups(view))
    progress.stop()
    out.writelines(f"{line}\n" for line in page.lines)


def _body(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    by = view.options.by
    if by == "size":
        grouped.sizes(page, view, thread_groups)
    elif by == "lifetime":
        grouped.lifetimes(page, view, thread_groups)
    elif by in ("function", "line", "object", "type", "label"):
        grouped.table(page, view, thread_groups, by)
    else:
        if view.base is None:
            graph.draw(page, view, thread_groups)
        if shown_by_process(view):
            processes.table(page, view)
        else:
            threads.table(page, view, thread_groups)
        if view.has_labels:
            grouped.table(page, view, thread_groups, "label", _LABELS)
        threads.handoffs(page, view, thread_groups)
        resident.sections(page, view, thread_groups)
        findings.growing(page, view, thread_groups)
        findings.lost(page, view, thread_groups)
        findings.keepers(page, view)
        kernel.advice(page, view, thread_groups)
        if view.stacks.interpreted:
            grouped.table(page, view, thread_groups, "line", _INTERPRETED_LINES)
        trees.draw(page, view, thread_groups)
        kernel.stacks(page, view)


def _summary(page: Page, view: View) -> None:
    header = view.profile.header
    page.line(printable(shlex.join(header.command)), BOLD)
    if view.options.by in (None, "thread", "thread-name", "process") and not view.options.snapshots:
        _answer(page, view)
    count = sum(thread.threads for thread in view.profile.threads)
    run = f"{headline(view)}, {units.plural(count, 'thread')}, {selection.ending(view.profile)}"
    facts = {
        "Run": run,
        "Counted": view.counted,
        **({} if view.options.snapshots else _figures(view)),
    }
    for name, text in facts.items():
        page.paragraph(text, f"  {name:<11}")
    for note in view.notes:
        page.paragraph(printable(note.text), f"  {'Note':<11}", YELLOW)


def _answer(page: Page, view: View) -> None:
    found = answer.lines(view)
    for line in found:
        first = len(page.lines)
        page.paragraph(line.text, f"  {line.title:<11}")
        page.lines[first] = page.lines[first].replace(line.title, page.paint(line.title, BOLD), 1)
    if found:
        page.line()


def _figures(view: View) -> dict[str, str]:
    header, diff = view.profile.header, view.base is not None

    def size(key: str, signed: bool = view.signed) -> str:
        return units.size(view.sum(key) or 0, signed)

    def blocks(key: str, signed: bool = view.signed) -> str:
        number = view.sum(key) or 0
        return "+" * (signed and number > 0) + units.plural(number, "block")

    def estimate(key: str, signed: bool = view.signed) -> str:
        return size(key, signed) + margins.suffix(view, key, view.threads)

    facts = {"Metric": view.title}
    if view.has("peak_bytes"):
        facts["Peak"] = estimate("peak_bytes")
        if not (view.whole_process and view.all_stacks) and not diff:
            facts["Peak"] += (
                f" of the process's {units.size(view.process_peak().rise, view.signed)}"
            )
        facts["Peak"] += f", at {units.duration(view.peak_time_us())}" * (not diff)
    facts["Live"] = f"{estimate('live_bytes')} in {blocks('live_blocks')}"
    ending = " at each process's end" if len(view.profile.processes) > 1 else " at the end"
    facts["Live"] += ending * (view.at_end and header.reason in ("exit", "signal"))
    facts["Allocated"] = f"{estimate('allocated_bytes', diff)} in {blocks('allocs', diff)}"
    temporary, allocs = view.sum("temporary"), view.sum("allocs")
    if temporary and allocs and not diff:
        facts["Allocated"] += f", {units.percent(temporary, allocs)} of them temporary"
    if view.signed:
        facts["Freed"] = f"{estimate('freed_bytes', diff)} in {blocks('frees', diff)}"
    if view.has("survivor_bytes"):
        facts["Survivors"] = (
            f"{estimate('survivor_bytes', diff)} in {blocks('survivor_blocks', diff)}"
        )
        facts["Survivors"] += f" at {snapshot_label(view.survivors_at or view.end)}"
    if view.has("lost_bytes"):
        facts["Lost"] = (
            f"{size('lost_bytes')} in {blocks('lost_blocks')}; {size('possibly_lost_bytes')}"
            f" possibly lost, {size('reachable_bytes')} reachable"
        )
        if view.sum("suppressed_blocks"):
            facts["Lost"] += f", {size('suppressed_bytes')} suppressed"
    if view.sum("mapped_bytes"):
        facts["Mapped"] = f"{size('mapped_bytes')} outside malloc"
    if size_in_ram := resident.fact(view):
        facts["Resident"] = size_in_ram
    return {**facts, **kernel.facts(view)}


def _snapshots(page: Page, view: View) -> None:
    rows, before = [], 0
    for snapshot, sums in snapshots.totals(view):
        live = sums.get("live_bytes", 0)
        rows.append(
            [
                printable(snapshot.name or "(timed)"),
                f"{snapshot.time_us / 10**6:.3f}s",
                units.size(live),
                units.size(live - before, signed=True),
                *(units.count(sums.get(key, 0)) for key in ("live_blocks", "allocs", "frees")),
                "leak search" * view.profile.made_search(snapshot),
            ]
        )
        before = live
    page.section("Snapshots", "give a name or a time to --at, --from and --to")
    figures = [Heading("time"), Heading("live"), Heading("change"), Heading("live blocks", spare=2)]
    figures += [Heading("allocs"), Heading("frees", spare=3)]
    page.table([Heading("name", text=True), *figures, Heading("", text=True)], rows)
