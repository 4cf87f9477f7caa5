# SPDX-License-Identifier: GPL-2.0-or-later
"""What every format writes from: chosen threads' sites, at a moment or as a difference.

A site is a row number. Columns (`site_*`, `values`, `column(key)`) are indexed by it and cover all
sites; `rows` lists the selected ones. Several rows may share a thread and a stack: add them up, or
use `sites()`. A diff is a View too, with threads, stacks and sites of its own, so a format never
asks which kind it has, but only whether figures are `signed`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from operator import sub
from typing import NamedTuple

from .. import units
from ..options import Options
from ..profile.model import Note, Profile, Snapshot, Thread
from ..symbols import block_types
from ..symbols.names import printable
from . import recording
from .metrics import PEAKS, PINNING, SURVIVORS, Metric, comes_from_search


class Handoff(NamedTuple):
    owner: Thread
    freer: Thread
    blocks: int
    bytes: int


class Span(NamedTuple):
    """Blocks of one site whose lifetime or age falls in one bucket."""

    site: int
    bucket: int
    blocks: int
    bytes: int


class Peak(NamedTuple):
    height: int
    rise: int  # Above the level at the view's start.


def snapshot_label(snapshot: Snapshot) -> str:
    time = units.duration(snapshot.time_us)
    return time if snapshot.name is None else f"{printable(snapshot.name)} ({time})"


class View:
    base: View | None = None  # In a diff, the view that is subtracted.
    survivors_at: Snapshot | None = None  # Where a window's survivors are counted, if they are.

    def __init__(
        self,
        profile: Profile,
        options: Options,
        metric: Metric,
        threads: list[Thread],
        start: Snapshot | None,
        end: Snapshot,
    ) -> None:
        self.profile, self.options, self.metric = profile, options, metric
        self.start, self.end = start, end  # `start` is None unless this is a window.
        self.signed = start is not None
        self.counters = profile.counters
        self.notes: list[Note] = list(profile.notes)  # Every format must show these, if it can.
        self.stacks = profile.stacks
        self.all_threads = profile.threads  # By row, which is what `site_thread` holds.
        self.threads = threads
        sites = profile.tables["sites"]
        self.site_thread: Sequence[int] = sites["thread"]
        self.site_node: Sequence[int | None] = profile.site_node
        self.site_bucket: Sequence[int] = sites["size_bucket"]
        self.site_block_size: Sequence[int | None] = sites["block_size"]
        self.site_labels: Sequence[str | None] = profile.texts("sites", "label")
        self._columns: dict[str, Sequence[int] | None] = {}
        self._thread_totals: dict[str, list[int]] = {}

    @property
    def sides(self) -> Sequence[View]:
        """The views of single profiles behind this one: itself, or the two that a diff compares."""
        return (self,)

    @property
    def command(self) -> str:
        """The profiled command line, printable and without shell quoting."""
        return printable(" ".join(self.profile.header.command))

    @property
    def thread_scope(self) -> str:
        return "all threads" if self.whole_process else "selected threads"

    @property
    def at_end(self) -> bool:
        """Whether this is the profile as it was written: no earlier moment, window or diff."""
        return not self.signed and self.end == self.profile.snapshots[-1]

    @property
    def whole_process(self) -> bool:
        return len(self.threads) == len(self.all_threads)

    def unselected(self) -> View:
        """The same moments of the profile, for all of its threads."""
        profile = self.profile
        return View(profile, self.options, self.metric, profile.threads, self.start, self.end)

    @cached_property
    def rows(self) -> Sequence[int]:
        if self.whole_process:
            return range(len(self.site_thread))
        chosen = {thread.row for thread in self.threads}
        return [row for row, thread in enumerate(self.site_thread) if thread in chosen]

    @cached_property
    def types(self) -> block_types.Types:
        return block_types.find(self.profile, self.options)

    @property
    def site_types(self) -> Sequence[str | None]:
        return self.types.of_site

    @cached_property
    def has_labels(self) -> bool:
        return any(self.site_labels)

    def has(self, key: str) -> bool:
        """Whether a counter has a record and a meaning here."""
        if all(counter.key != key for counter in self.counters):
            return False
        if key in PEAKS:
            return self.start is None and self.end == self.profile.snapshots[-1]
        if key in PINNING:
            measured = {0, *self.profile.resident.divisions}
            return {self.end.position, (self.start or self.end).position} <= measured
        if not comes_from_search(key):
            return True
        # No search came after the latest, so a window from there has nothing to compare.
        if self.start is not None and self.start == self.profile.latest_search:
            return False
        return all(end.searched or not end.position for end in (self.end, self.start or self.end))

    def column(self, key: str) -> Sequence[int] | None:
        """A counter for every site, or None unless the view `has` it."""
        if key not in self._columns:
            self._columns[key] = self._make_column(key) if self.has(key) else None
        return self._columns[key]

    def _make_column(self, key: str, table: str = "sites") -> Sequence[int]:
        column = self.profile.column_at(self.end, key, table)
        if self.start is None:
            return column
        return list(map(sub, column, self.profile.column_at(self.start, key, table)))

    @property
    def values(self) -> Sequence[int]:
        """The metric's column."""
        return self.column(self.metric.key) or ()

    def sum(self, key: str, rows: Iterable[int] | None = None) -> int | None:
        """A counter's sum over some sites; by default, over the selected ones."""
        column = self.column(key)
        if column is None:
            return None
        return sum(map(column.__getitem__, self.rows if rows is None else rows))

    @cached_property
    def total(self) -> int:
        return self.sum(self.metric.key) or 0

    @cached_property
    def weight(self) -> int:
        """The whole that shares and thresholds refer to: the total, or all gains plus all
        losses."""
        if not self.signed:
            return abs(self.total)
        net: dict[tuple[int, int | None], int] = {}
        values = self.values
        for row in self.rows:
            if values[row]:
                key = self.site_thread[row], self.site_node[row]
                net[key] = net.get(key, 0) + values[row]
        return sum(map(abs, net.values()))

    def thread_totals(self, key: str) -> list[int] | None:
        """A counter for each of `all_threads`."""
        column = self.column(key)
        if column is None:
            return None
        if key not in self._thread_totals:
            totals = self._thread_totals[key] = [0] * len(self.all_threads)
            for thread, value in compress(zip(self.site_thread, column), column):
                totals[thread] += value
        return self._thread_totals[key]

    def sites(self, rows: Iterable[int] | None = None, by_type: bool = True) -> list[list[int]]:
        """The selected rows, in one list for each thread, type, label, and stack of the same
        functions and lines."""
        same, types = self._look_alikes, self.site_types if by_type else None
        merged: dict[tuple[int, int, str | None, str | None], list[int]] = {}
        for row in self.rows if rows is None else rows:
            node = self.site_node[row]
            stack = -1 if node is None else same[node]
            tags = (types[row], self.site_labels[row]) if types else (None, None)
            key = self.site_thread[row], stack, *tags
            merged.setdefault(key, []).append(row)
        return list(merged.values())

    @cached_property
    def _look_alikes(self) -> Sequence[int]:
        return self.stacks.look_alikes()

    def handoffs(self) -> list[Handoff]:
        """The handoffs from or to a selected thread, the largest first."""
        table, chosen = self.profile.tables["handoffs"], {thread.row for thread in self.threads}
        amounts = (self._make_column(key, "handoffs") for key in ("blocks", "bytes"))
        found = [
            Handoff(self.all_threads[owner], self.all_threads[freer], blocks, size)
            for owner, freer, blocks, size in zip(table["from"], table["to"], *amounts)
            if (blocks or size) and (owner in chosen or freer in chosen)
        ]
        return sorted(found, key=lambda handoff: -abs(handoff.bytes))

    def lifetimes(self) -> list[Span]:
        """The selected sites' freed blocks, by how long they lived."""
        amounts = (self._make_column(key, "lifetimes") for key in ("blocks", "bytes"))
        return self._spans("lifetimes", *amounts)

    def ages(self) -> list[Span] | None:
        """The selected sites' live blocks by age, which is known only for the time of the write."""
        if self.start is not None or self.end != self.profile.snapshots[-1]:
            return None
        table = self.profile.tables["ages"]
        return self._spans("ages", table["blocks"], table["bytes"])

    def _spans(self, name: str, blocks: Sequence[int], sizes: Sequence[int]) -> list[Span]:
        table, chosen = self.profile.tables[name], {thread.row for thread in self.threads}
        spans = map(Span, table["site"], table["bucket"], blocks, sizes)
        return [span for span in spans if span.blocks and self.site_thread[span.site] in chosen]

    def amount(self, value: int) -> str:
        """A value of the metric, for people."""
        return units.amount(value, self.metric.unit, self.signed)

    def own_meaning(self, metric: Metric) -> str | None:
        """What a metric means in a window, where its usual meaning would mislead."""
        return None

    def process_peak(self) -> Peak:
        """The peak of the whole process, whichever threads and stacks are selected."""
        return Peak(self.profile.header.peak_bytes, self.profile.header.peak_bytes)

    def peak_time_us(self, thread: Thread | None = None) -> int:
        """When the process, or one thread, was at the peak that this view shows."""
        return (thread or self.profile.header).peak_time_us

    def sums_peaks(self, threads: Sequence[Thread]) -> bool:
        """Whether these threads' figure for thread-peak adds up peaks that came at different times.

        A shared row has one peak of its own, but a pool in a diff is a sum.
        """
        return len(threads) > 1 or (self.base is not None and any(t.threads > 1 for t in threads))

    @property
    def title(self) -> str:
        """One printable line that names the metric, the moment and the threads."""
        own = self.own_meaning(self.metric)
        change = self.base is not None or (self.signed and self.metric.key not in SURVIVORS)
        parts = [f"{self.metric.name}: {'change in ' * change}{own or self.metric.meaning}"]
        if self.metric.key == "thread_peak_bytes" and self.sums_peaks(self.threads):
            parts.append("so totals are sums of separate peaks")
        if self.start is not None:
            parts.append(f"from {snapshot_label(self.start)} to {snapshot_label(self.end)}")
        elif self.metric.key not in PEAKS:
            parts.append(f"at {snapshot_label(self.end)}")
        if self.base is not None:
            parts.append(f"against {printable(self.base.profile.name)}")
        if self.options.threads:
            parts.append(f"threads {printable(' '.join(self.options.threads))}")
        return ", ".join([*parts, *self.narrowing])

    @property
    def narrowing(self) -> list[str]:
        """A printable phrase for each of --label, --focus, --ignore-fn and --alloc-fn that was given."""
        options = self.options
        given = {"under": options.focus, "ignoring": options.ignore_fns, "past": options.alloc_fns}
        given["labelled"] = options.labels
        return [f"{word} {printable(' or '.join(fns))}" for word, fns in given.items() if fns]

    @property
    def all_stacks(self) -> bool:
        return not self.options.drops_sites

    @property
    def counted(self) -> str:
        """Printable: whether blocks or pages were counted, and by which recorder."""
        return recording.describe(self.profile.header)
