# SPDX-License-Identifier: GPL-2.0-or-later
"""Why memory is still there: the sites that keep growing, what is lost, and who keeps the rest."""

from __future__ import annotations

from collections.abc import Sequence

from ... import units
from ...findings import growth, kept
from ...query import groups, labels, margins, wrappers
from ...query.view import View, snapshot_label
from .figures import limit
from .page import DIM, Heading, Page
from .thread_groups import ThreadGroups

_SHOWN, _KEEPERS = 5, 4
_CALLERS = 3


def growing(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    found = growth.by_reading(view)
    if steady := [site for site in found if not site.doubles]:
        early = view.profile.header.reason == "checkpoint"
        span = " by the checkpoint" * early
        page.section("Growing sites", f"live bytes rose steadily, and had not levelled off{span}")
        _growth_table(page, view, thread_groups, steady)
    if doubling := [site for site in found if site.doubles]:
        page.section("Doubling buffers", "may still be filling: the next step was not yet due")
        _growth_table(page, view, thread_groups, doubling)


def _growth_table(
    page: Page, view: View, thread_groups: ThreadGroups, found: list[growth.Growth]
) -> None:
    shown = len(found) if view.options.threshold == 0 else _SHOWN
    sampled = margins.of(view) is not None
    rows: list[Sequence[str] | str] = [
        [
            units.size(site.bytes, signed=True),
            *([units.size(growth.margin(view, site) or 0)] if sampled else []),
            units.rate(site.bytes_per_second),
            units.duration(site.since.time_us),
            thread_groups.naming(thread.row for thread in site.threads),
            *[labels.naming(site.labels)] * view.has_labels,
            wrappers.stack_label(view, site.site),
        ]
        for site in found[:shown]
    ]
    if found[shown:]:
        size = units.size(sum(site.bytes for site in found[shown:]), signed=True)
        rows.append(f"and {size} in {units.plural(len(found) - shown, 'more site')}")
    texts = [
        Heading("threads", text=True),
        *[Heading("label", text=True)] * view.has_labels,
        Heading("site", text=True),
    ]
    page.table(
        [
            Heading("growth"),
            *[Heading("margin")] * sampled,
            Heading("rate", spare=1),
            Heading("since"),
            *texts,
        ],
        rows,
    )


def lost(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    remark = "no pointer leads to these; --metric=lost shows their stacks"
    columns = {"lost": "lost_bytes", "blocks": "lost_blocks"}
    if view.sum("indirectly_lost_bytes"):
        columns["indirectly"] = "indirectly_lost_bytes"
    _class_table(page, view, thread_groups, ("Lost", remark), columns)
    remark = "only pointers into the middle of a block lead to these"
    columns = {"bytes": "possibly_lost_bytes", "blocks": "possibly_lost_blocks"}
    _class_table(page, view, thread_groups, ("Possibly lost", remark), columns)
    remark = "a suppression matches these, so they count in no other class"
    columns = {"bytes": "suppressed_bytes", "blocks": "suppressed_blocks"}
    _class_table(page, view, thread_groups, ("Suppressed", remark), columns)


def _class_table(
    page: Page,
    view: View,
    thread_groups: ThreadGroups,
    title: tuple[str, str],
    columns: dict[str, str],
) -> None:
    """The sites of one class of the search, ranked by the first column."""
    sizes = view.column(next(iter(columns.values())))
    if sizes is None:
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
            *(
                units.amount(view.sum(key, rows) or 0, key.rpartition("_")[2], view.signed)
                for key in columns.values()
            ),
            thread_groups.naming(view.site_thread[row] for row in rows),
            label,
        ]
        for _, label, rows in found[:shown]
    ]
    if found[shown:]:
        size = sum(size for size, _, _ in found[shown:])
        table.append(f"and {units.size(size, view.signed)} in {len(found) - shown:,} more sites")
    page.section(*title)
    texts = [Heading("threads", text=True), Heading("site", text=True)]
    page.table([*map(Heading, columns), *texts], table)


def keepers(page: Page, whole: View) -> None:
    view = kept.before_shutdown(whole)
    found = kept.keepers(view)
    if not found:
        if view.base is None and view.sum("reachable_bytes") and kept.kept(view) is None:
            page.section("Kept", "not known: the file has the roots of its last nine searches only")
        return
    shown = limit(view, [keeper.bytes for keeper in found], _SHOWN)
    shown = min(shown, _KEEPERS) if view.options.threshold is None else shown
    when = f" at the search {snapshot_label(view.end)}" if view is not whole else ""
    doubt = " or possibly lost" * any(keeper.possibly_lost for keeper in found[:shown])
    page.section(
        "Kept", f"{'newly' if view.signed else 'still'} reachable{doubt}{when}, and from where"
    )
    for keeper in found[:shown]:
        # One line where it can be, so that a search finds the whole sentence.
        if page.clips:
            page.paragraph(kept.sentence(view, keeper.entries))
        else:
            page.line(f"  {kept.sentence(view, keeper.entries)}")
        blocks = units.plural(keeper.blocks, f"{'possibly lost ' * keeper.possibly_lost}block")
        label = labels.naming(keeper.labels(view))
        stack = groups.stack_label(view, keeper.entries[0].site, kept.FRAMES)
        page.line(f"      {blocks} allocated {f'for {label} ' * bool(label)}in {stack}", DIM)
    if found[shown:]:
        size = units.size(sum(keeper.bytes for keeper in found[shown:]))
        page.line(f"  and {size} kept in {units.plural(len(found) - shown, 'more way')}", DIM)
