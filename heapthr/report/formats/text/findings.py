# SPDX-License-Identifier: GPL-2.0-or-later
"""Why memory is still there: the sites that keep growing, what is lost, and who keeps the rest."""

from __future__ import annotations

from collections.abc import Sequence

from ... import groups, growth, kept, units
from ...view import View
from .figures import limit
from .page import DIM, Heading, Page
from .teams import Teams

_SHOWN = 6
_CALLERS = 3


def growing(page: Page, view: View, teams: Teams) -> None:
    found = growth.growing(view)
    if steady := [site for site in found if not site.doubles]:
        page.section("Growing sites", "live bytes rose through the run, and had not levelled off")
        _growth_table(page, view, teams, steady)
    if doubling := [site for site in found if site.doubles]:
        page.section("Doubling buffers", "may still be filling: the next step was not yet due")
        _growth_table(page, view, teams, doubling)


def _growth_table(page: Page, view: View, teams: Teams, found: list[growth.Growth]) -> None:
    shown = len(found) if view.options.threshold == 0 else _SHOWN
    rows: list[Sequence[str] | str] = [
        [
            units.size(site.bytes, signed=True),
            units.rate(site.bytes_per_second),
            teams.naming(thread.row for thread in site.threads),
            groups.stack_label(view, site.site, _CALLERS),
        ]
        for site in found[:shown]
    ]
    if found[shown:]:
        size = units.size(sum(site.bytes for site in found[shown:]), signed=True)
        rows.append(f"and {size} in {units.plural(len(found) - shown, 'more site')}")
    texts = [Heading("threads", text=True), Heading("site", text=True)]
    page.table([Heading("growth"), Heading("rate"), *texts], rows)


def lost(page: Page, view: View, teams: Teams) -> None:
    sizes, blocks = view.column("lost_bytes"), view.column("lost_blocks")
    if sizes is None or blocks is None:
        return
    by_stack: dict[str, list[int]] = {}
    for row in sorted((row for row in view.rows if sizes[row]), key=lambda row: -abs(sizes[row])):
        by_stack.setdefault(groups.stack_label(view, row, _CALLERS), []).append(row)
    found = [(sum(sizes[row] for row in rows), label, rows) for label, rows in by_stack.items()]
    found = sorted((entry for entry in found if entry[0]), key=lambda entry: -abs(entry[0]))
    if not found:
        return
    shown = limit(view, [size for size, _, _ in found], _SHOWN)
    table: list[Sequence[str] | str] = [
        [
            units.size(size, view.signed),
            units.count(sum(blocks[row] for row in rows), view.signed),
            teams.naming(view.site_thread[row] for row in rows),
            label,
        ]
        for size, label, rows in found[:shown]
    ]
    if found[shown:]:
        size = sum(size for size, _, _ in found[shown:])
        table.append(f"and {units.size(size, view.signed)} in {len(found) - shown:,} more sites")
    page.section("Lost", "no pointer leads to these; --metric=lost shows their stacks")
    texts = [Heading("threads", text=True), Heading("site", text=True)]
    page.table([Heading("lost"), Heading("blocks"), *texts], table)


def keepers(page: Page, view: View) -> None:
    found = kept.kept(view)
    if not found:
        return
    shown = limit(view, [entry.bytes for entry in found], _SHOWN)
    shown = min(shown, _SHOWN + 1) if view.options.threshold is None else shown
    page.section("Kept", "still reachable, and from where")
    for entry in found[:shown]:
        # One line where it can be, so that a search finds the whole sentence.
        if page.clips:
            page.paragraph(kept.sentence(view, entry))
        else:
            page.line(f"  {kept.sentence(view, entry)}")
        stack = groups.stack_label(view, entry.site, kept.FRAMES)
        page.line(f"      {units.plural(entry.blocks, 'block')} allocated in {stack}", DIM)
    if found[shown:]:
        size = units.size(sum(entry.bytes for entry in found[shown:]))
        page.line(f"  and {size} kept in {units.plural(len(found) - shown, 'more way')}", DIM)
