# SPDX-License-Identifier: GPL-2.0-or-later
"""--by in text: a table of functions, lines, objects or types, and the two histograms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ... import units
from ...query import groups
from ...query.thread_groups import ThreadGroup
from ...query.view import Span, View
from ...symbols.names import printable
from .figures import Figures, limit, threshold
from .page import DIM, Heading, Page
from .thread_groups import ThreadGroups

_ROWS = 20
_HISTOGRAMS = 8
_SITES_BEHIND = 3
_THREAD_GROUPS_PER_TYPE = 4
_BAR = 20


def table(page: Page, view: View, thread_groups: ThreadGroups, by: str, usual: int = _ROWS) -> None:
    extra = ["allocs", "live_blocks", "allocated_bytes"] if by == "type" else ["allocs"]
    figures = Figures(view, extra)
    found = [group for group in groups.group(view, by) if group.value]
    shown = limit(view, [group.value for group in found], usual)
    several = len(view.threads) > 1
    rows: list[Sequence[str] | str] = []
    for group in found[:shown]:
        parts = [part for part in groups.group(view, "thread", group.rows) if part.value]
        threads = thread_groups.naming(view.site_thread[part.rows[0]] for part in parts)
        rows.append([*figures.of_sites(group.rows), group.label, threads * several])
        shares = thread_groups.split(group.rows) if by == "type" else []
        shares = [share for share in shares if view.sum(view.metric.key, share[1])]
        if len(shares) > 1:
            shares.sort(key=lambda share: -abs(view.sum(view.metric.key, share[1]) or 0))
            for thread_group, sites in shares[:_THREAD_GROUPS_PER_TYPE]:
                rows.append([*figures.of_sites(sites), f"  in {thread_group.label}", ""])
    if found[shown:] and view.options.inclusive:
        rows.append(f"and {len(found) - shown:,} more; see --threshold")
    elif found[shown:]:
        rest = [row for group in found[shown:] for row in group.rows]
        rows.append([*figures.of_sites(rest), f"{len(found) - shown:,} more", ""])
    page.section(
        f"By {by}", "each with all that it calls, so the rows overlap" * view.options.inclusive
    )
    if not rows:
        page.paragraph(f"Nothing to show of {view.metric.meaning}. Try another --metric.")
        return
    texts = [Heading(by, text=True), Heading("threads" * several, text=True, spare=2)]
    page.table([*figures.headings, *texts], rows)
    if by == "type":
        _explain_types(page, view)


def _explain_types(page: Page, view: View) -> None:
    named, whole = groups.named_share(view)
    text = f"{units.percent(named, whole)} of these {view.metric.unit} have a known type."
    if named < whole:
        text += " A row with ? shows the site and block size instead."
        ways_out = (
            (view.types.newer_sources, "newer than the program", "build and profile again"),
            (view.types.missing_sources, "not found", "try --source-dir"),
        )
        for files, fault, way_out in ways_out:
            if files:
                some = f"{units.plural(len(files), 'source file')}, such as {printable(max(files))}"
                text += f" Not read, as {fault}: {some}; {way_out}."
    page.line()
    page.paragraph(text)


def _bar(page: Page, value: int, longest: int) -> str:
    cells = -(-abs(value) * _BAR // longest) if longest else 0
    return (page.glyph("█", "#") if value > 0 else "-") * cells


def _behind(view: View, amounts: Iterable[tuple[int, int]], unit: str) -> list[str]:
    """The sites that make up most of a bucket, from (row, amount) pairs."""
    sums: dict[str, int] = {}
    for row, amount in amounts:
        if amount:
            label = groups.site_label(view, row)
            sums[label] = sums.get(label, 0) + amount
    ranked = sorted(sums.items(), key=lambda item: -abs(item[1]))
    least = sum(map(abs, sums.values())) * threshold(view) / 100
    shown = [item for item in ranked if abs(item[1]) >= least] or ranked[:1]
    if view.options.threshold is None:
        del shown[_SITES_BEHIND:]
    if ranked[len(shown) :]:
        rest = [amount for _, amount in ranked[len(shown) :]]
        shown.append((f"in {units.plural(len(rest), 'more place')}", sum(rest)))
    return [f"{units.amount(amount, unit, view.signed):>14}  {label}" for label, amount in shown]


def _histograms(
    page: Page, view: View, parts: list[tuple[ThreadGroup, list[int]]]
) -> Iterable[list[int]]:
    """Heads each thread group's histogram in turn, and ends with a word on those left out."""
    shown = _HISTOGRAMS if view.options.threshold is None else len(parts)
    for thread_group, rows in parts[:shown]:
        page.line()
        page.line(f"  {thread_group.label}")
        yield rows
    if parts[shown:]:
        rest = sum(len(thread_group.members) for thread_group, _ in parts[shown:])
        page.line()
        page.line(f"  and {units.plural(rest, 'more thread')}; see --thread", DIM)
    if not parts:
        page.paragraph("No block to show.")


def sizes(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    page.section("By block size", "with the sites behind each bucket")
    figures, values = Figures(view, ["allocs", "allocated_bytes"]), view.values
    columns = [view.column(key) or () for key in figures.keys]
    active = (row for row in view.rows if any(column[row] for column in columns))
    for sites in _histograms(page, view, thread_groups.split(active)):
        buckets = groups.group(view, "size", sites)
        longest = max(abs(bucket.value) for bucket in buckets)
        rows: list[Sequence[str] | str] = []
        for bucket in buckets:
            bar = _bar(page, bucket.value, longest)
            rows.append([bucket.label, *figures.of_sites(bucket.rows), bar])
            rows += _behind(view, ((row, values[row]) for row in bucket.rows), view.metric.unit)
            if not bucket.value and view.has("allocs"):
                allocs = view.column("allocs") or ()
                first = _behind(view, ((row, allocs[row]) for row in bucket.rows), "blocks")[:1]
                rows += [f"{line}, by allocs" for line in first]
        page.table([Heading("size", text=True), *figures.headings, Heading("", text=True)], rows)


def lifetimes(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    unit = view.metric.unit if view.options.metric else "blocks"
    ages = view.ages()
    blocks = "all blocks" if ages is not None else "freed blocks only, as snapshots record no ages"
    page.section("By lifetime", f"{blocks}; bars and sites are by {unit}")
    freed: dict[int, list[Span]] = {}
    live: dict[int, list[Span]] = {}
    for spans, by_site in ((view.lifetimes(), freed), (ages or [], live)):
        for span in spans:
            by_site.setdefault(span.site, []).append(span)
    signed = view.base is not None
    for sites in _histograms(page, view, thread_groups.split({**freed, **live})):
        buckets = groups.lifetimes(
            (span for site in sites for span in freed.get(site, ())),
            (span for site in sites for span in live.get(site, ())),
        )
        longest = max(abs(getattr(bucket, unit)) for bucket in buckets)
        rows: list[Sequence[str] | str] = []
        for bucket in buckets:
            amounts = units.count(bucket.blocks, signed), units.size(bucket.bytes, signed)
            rows.append([bucket.label, *amounts, _bar(page, getattr(bucket, unit), longest)])
            rows += _behind(view, ((span.site, getattr(span, unit)) for span in bucket.spans), unit)
        headings = [Heading("lifetime", text=True), Heading("blocks"), Heading("bytes")]
        page.table([*headings, Heading("", text=True)], rows)
