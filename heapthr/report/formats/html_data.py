# SPDX-License-Identifier: GPL-2.0-or-later
"""Everything that the HTML page shows of a view, as the JSON that web/core/data.js reads.

The costly passes over the profile are made once. `build` then cuts their results down to a level of
detail, and says in the page's notes what it cut.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from ..findings import growth
from ..profile.model import Snapshot
from ..query import groups, labels, margins
from ..query.metrics import METRICS, SURVIVORS, in_snapshots
from ..query.view import Span, View
from ..symbols import names
from ..symbols.names import printable
from . import html_findings, html_head, html_resident, moments
from .html_tables import (
    PRUNED,
    Json,
    Numbering,
    Rows,
    Source,
    StackPruner,
    between,
    breakdown,
    importance,
    ledger,
    merge,
    page_stacks,
)

# The budgets at full detail. They bound the time that the page takes to answer a click.
MOST_SITES = 30_000
MOST_TOP_SITES = 300  # For each metric.
MOST_CHANGES = 500_000  # Of sites, over all steps.
MOST_MOMENTS = 300
MOST_THREADS = 400
MOST_BREAKDOWN_ROWS = 3_000
MOST_KEYS = 300  # Types, labels or keepers.

_LEAK_CLASSES = ("indirectly_lost_bytes", "possibly_lost_bytes")
_OFFERED_IF_SEEN = ("mapped", "resident", "suppressed", "pinned")
_AMOUNTS = ("blocks", "bytes")


class PageData:
    def __init__(self, view: View) -> None:
        self._view = view
        self._names: Numbering[str] = Numbering()
        self._detail = 1.0
        self._moments = [] if view.base else moments.snapshots(view)
        self._kept: list[Snapshot] = []
        self._site_label: Callable[[int], str] = cache(lambda row: groups.site_label(view, row))

        keys = [*(metric.key for metric in METRICS.values()), *_LEAK_CLASSES]
        columns = {key: column for key in keys if (column := view.column(key)) is not None}
        stepped = filter(in_snapshots, columns) if self._moments else ()
        self._sites = Source(columns, {key: list(moments.steps(view, key)) for key in stepped})

        self._threads, self._page_thread = html_head.threads(view, MOST_THREADS)
        self._site_thread = [self._page_thread[thread] for thread in view.site_thread]
        weighed = [*filter(any, columns.values()), *self._movements()]
        self._weights = importance(weighed, self._site_thread)
        self._used = [row for row, weight in enumerate(self._weights) if weight]
        self._labels, self._site_tag = self._choose_labels()
        self._pruner = StackPruner(view, self._site_thread, self._site_tag, self._weights)
        tops = [
            heapq.nlargest(MOST_TOP_SITES, self._used, key=list(map(abs, column)).__getitem__)
            for column in weighed
        ]
        self._top_rows = [g.site for g in growth.by_reading(view)[: html_findings.MOST_GROWING]]
        self._top_rows += [row for of_one_rank in zip(*tops) for row in of_one_rank]

    def _choose_labels(self) -> tuple[list[str], list[int]]:
        """The page's labels, of which the first stands for none, and each site's place among them."""
        of_site = self._view.site_labels
        weights: dict[str, float] = defaultdict(float)
        for row in self._used:
            if label := of_site[row]:
                weights[label] += self._weights[row]
        chosen = heapq.nlargest(MOST_KEYS, weights, weights.__getitem__)
        places = {label: place for place, label in enumerate([None, *chosen])}
        shown = [*map(labels.shown, places), "(smaller labels)"]
        return shown, [places.get(label or None, len(places)) for label in of_site]

    def _movements(self) -> list[list[int]]:
        """A mapping that came and went shows in no total, but its site must be on the page."""
        movements = []
        for key in ("mapped_bytes", "resident_bytes"):
            moved = [0] * len(self._site_thread)
            for step in self._sites.steps.get(key, ()):
                for row, change in zip(step.rows, step.changes):
                    moved[row] += abs(change)
            movements.append(moved)
        return list(filter(any, movements))

    def _most(self, budget: int) -> int:
        return max(2, int(budget * self._detail))

    def _choose_moments(self, sites: Rows) -> list[Snapshot]:
        """The snapshots for the page: as many as fit into MOST_CHANGES."""
        changed: list[set[int]] = [set() for _ in range(self._view.end.position)]
        for steps in self._sites.steps.values():
            for rows, step in zip(changed, steps):
                rows.update(map(sites.places.__getitem__, step.rows))
        most = self._most(MOST_MOMENTS)
        while self._moments:
            chosen = moments.thinned(self._moments, most)
            cost = sum(len(set().union(*part)) for part in between(changed, chosen))
            if cost <= self._most(MOST_CHANGES) or len(chosen) <= 2:
                return chosen
            most = len(chosen) * 3 // 4
        return []

    def _counters(self) -> list[Json]:
        """Describes each counter to the page, which offers those with a label as metrics."""
        view, counters = self._view, []
        metrics = {metric.key: metric for metric in METRICS.values()}
        for key, column in self._sites.columns.items():
            metric = metrics.get(key)
            level = key not in (*moments.FLOWS, *SURVIVORS)
            counter: Json = {"key": key, "unit": "bytes", "level": level}
            if metric:
                seen = any(column) or any(step.rows for step in self._sites.steps.get(key, ()))
                offered = seen or metric == view.metric or metric.name not in _OFFERED_IF_SEEN
                meaning = view.own_meaning(metric) or metric.meaning
                counter.update(unit=metric.unit, name=meaning[:1].upper() + meaning[1:])
                counter.update(option=metric.name)
                counter.update(label=offered and metric.name.replace("-", " ").capitalize())
            counters.append({**counter, "stepped": key in self._sites.steps})
        return counters

    def _by_site(self, key_of: Sequence[int]) -> Json:
        keys = [
            (thread, key, self._site_label(row)) if weight else None
            for row, (thread, key, weight) in enumerate(
                zip(self._site_thread, key_of, self._weights)
            )
        ]
        rows = breakdown(keys, self._weights, self._most(MOST_BREAKDOWN_ROWS), self._names)
        return ledger(rows, self._sites, self._kept)

    def _type_ledger(self) -> Json:
        """Blocks of no known type stay apart by site and size, as in --by=type."""
        view, members = self._view, defaultdict(list)
        for row in self._used:
            unknown = self._site_label(row), view.site_bucket[row], view.site_block_size[row]
            members[view.site_types[row] or unknown].append(row)
        ranked = sorted(members.values(), key=lambda rows: -sum(self._weights[r] for r in rows))
        key: Numbering[tuple[str, bool]] = Numbering()
        key_of = [0] * len(self._weights)
        for rank, rows in enumerate(ranked):
            known = view.site_types[rows[0]] is not None
            label = "(other types)" if known else "? (other sites)"
            if rank < self._most(MOST_KEYS):
                label = groups.group(view, "type", rows[:1])[0].label
            number = key((label, known))
            for row in rows:
                key_of[row] = number
        labels, known_flags = ([entry[part] for entry in key.numbers] for part in (0, 1))
        return {**self._by_site(key_of), "keys": labels, "known": known_flags}

    def _label_ledger(self) -> Json | None:
        if not self._view.has_labels:
            return None
        return {**self._by_site(self._site_tag), "keys": self._labels}

    def _size_ledger(self) -> Json:
        buckets = self._view.site_bucket
        labels = list(map(groups.size_label, range(max(buckets, default=0) + 1)))
        return {**self._by_site(buckets), "keys": labels}

    def _amounts(self, table: str) -> Source:
        """Blocks and bytes for each row of a table of the profile that snapshots record."""
        view, columns = self._view, {}
        steps = {key: list(moments.steps(view, key, table)) for key in _AMOUNTS}
        for key in _AMOUNTS:
            column = columns[key] = [0] * len(view.profile.tables[table])
            for step in steps[key][self._moments[0].position :]:
                for row, change in zip(step.rows, step.changes):
                    column[row] += change
        return Source(columns, steps)

    def _time_ledger(self, sites: Sequence[int], buckets: Sequence[int], source: Source) -> Json:
        keys = [
            (thread, bucket, self._site_label(site)) if thread >= 0 else None
            for site, bucket, thread in zip(
                sites, buckets, map(self._site_thread.__getitem__, sites)
            )
        ]
        weights = importance(list(source.columns.values()), [key[0] if key else -1 for key in keys])
        rows = breakdown(keys, weights, self._most(MOST_BREAKDOWN_ROWS), self._names)
        labels = list(map(groups.lifetime_label, range(max(buckets, default=0) + 1)))
        return {**ledger(rows, source, self._kept), "keys": labels}

    def _span_ledger(self, spans: Sequence[Span]) -> Json:
        source = Source({key: [getattr(span, key) for span in spans] for key in _AMOUNTS}, {})
        return self._time_ledger([s.site for s in spans], [s.bucket for s in spans], source)

    def _lifetimes(self) -> Json:
        view = self._view
        if any(
            "lifetimes" not in side.profile.header.features for side in (view, view.base or view)
        ):
            return {}
        ages, table = view.ages(), view.profile.tables["lifetimes"]
        return {
            "ages": None if ages is None else self._span_ledger(ages),
            "lifetimes": self._span_ledger(view.lifetimes())
            if view.base
            else self._time_ledger(table["site"], table["bucket"], self._amounts("lifetimes")),
        }

    def _handoffs(self) -> Json:
        """The thread at the other end may not be on the page, so each end has a label."""
        view = self._view
        if view.base:
            found = view.handoffs()
            pairs = [(handoff.owner.row, handoff.freer.row) for handoff in found]
            source = Source({key: [getattr(each, key) for each in found] for key in _AMOUNTS}, {})
        else:
            table = view.profile.tables["handoffs"]
            pairs, source = list(zip(table["from"], table["to"])), self._amounts("handoffs")

        def end(row: int) -> int:
            thread = self._page_thread[row]
            return (
                thread if thread >= 0 else ~self._names(names.thread_label(view.all_threads[row]))
            )

        shown = [max(self._page_thread[row] for row in pair) >= 0 for pair in pairs]
        keys = [(end(a), end(b)) if is_shown else None for (a, b), is_shown in zip(pairs, shown)]
        return ledger(merge(keys, "thread", "freer"), source, self._kept)

    def _margins(self, sites: Rows) -> Json | None:
        """For each estimated counter, what web/core/margins.js needs."""
        view, found = self._view, margins.of(self._view)
        if found is None:
            return None
        count = len(sites.columns["thread"])

        def of_counter(key: str) -> Json:
            variances, halves = [0] * count, [0.0] * count
            for row, (place, variance) in enumerate(zip(sites.places, found.variances(key))):
                if place >= 0:
                    variances[place] += variance
                    half = found.terms(key, view.site_block_size[row]).half
                    halves[place] = max(halves[place], half)
            half, deviations, peak_deviations = found.terms(key)
            terms = {"half": half, "deviations": deviations, "peakDeviations": peak_deviations}
            return {**terms, "variances": variances, "halves": set(halves) != {half} and halves}

        return {key: of_counter(key) for key in self._sites.columns if key in margins.ESTIMATED}

    def _cuts(self, pruned: Rows) -> list[str]:
        view, cuts = self._view, []
        is_pruned = pruned.columns["pruned"]
        rows = [row for row in self._used if is_pruned[pruned.places[row]]]
        if rows:
            cuts.append(
                f"{len(rows):,} of {len(self._used):,} sites have frames replaced by {PRUNED},"
                f" with {view.amount(view.sum(view.metric.key, rows) or 0)} of the metric"
                f" {view.metric.name}"
            )
        if len(self._kept) < len(self._moments):
            cuts.append(f"{len(self._kept):,} of {len(self._moments):,} snapshots are kept")
        if len(view.threads) > MOST_THREADS:
            cuts.append(f"all but {MOST_THREADS - 1} of the threads are shown as one")
        note = (
            f"Pruned to keep this page small: {'; '.join(cuts)}. All totals are exact."
            " For more detail, make a page with --thread, --from or --to."
        )
        return [note] if cuts else []

    def build(self, detail: float) -> Json:
        """`detail`, up to 1, scales the budgets."""
        view = self._view
        self._detail, self._names = detail, Numbering()
        top_rows = self._top_rows[: self._most(len(self._top_rows))]
        pruned = self._pruner.prune(self._most(MOST_SITES), top_rows)
        sites, stacks = page_stacks(view, pruned, self._labels, self._names)
        self._kept = self._choose_moments(sites)
        return {
            **html_head.head(view),
            "notes": [printable(note.text) for note in view.notes] + self._cuts(pruned),
            "counters": self._counters(),
            "threads": self._threads,
            "timeline": html_head.timeline(view, self._page_thread),
            "moments": [
                {"name": s.name and printable(s.name), "time": s.time_us} for s in self._kept
            ],
            **stacks,
            "sites": ledger(sites, self._sites, self._kept),
            "types": self._type_ledger(),
            "sizes": self._size_ledger(),
            **self._lifetimes(),
            "handoffs": self._handoffs(),
            "margins": self._margins(sites),
            "labels": self._label_ledger(),
            "processes": html_head.process_tree(view, self._page_thread),
            "opening": html_findings.opening(view, self._page_thread),
            "growing": html_findings.growing(view, self._page_thread, sites.places, self._kept),
            "kept": html_findings.keepers(view, self._page_thread, self._most(MOST_KEYS)),
            "resident": html_resident.over_time(view),
            "division": html_resident.division(view, self._page_thread),
            "kernelAdvice": html_resident.kernel_advice(view, self._page_thread),
            "prunedName": self._names(PRUNED),
            "names": list(self._names.numbers),
        }
