# SPDX-License-Identifier: GPL-2.0-or-later
"""The few lines that open a report: what grows and since when, who keeps it, and who holds most."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from .. import units
from ..profile.model import Thread
from ..query import groups, labels, margins, processes, resident, thread_groups, wrappers
from ..query.metrics import PEAKS
from ..query.view import View
from . import growth, kept, resident_gap, ways

_MOST_OF_POOL = 2 / 3  # A worker with more of its pool's bytes is named alone.
_MOST_STACKS = 2000  # Only the largest stacks are named and compared: naming is slow.
_LEAST_KEPT_SHARE = 0.1  # Of the growth or the peak, for its keeper to be worth a line.


class Line(NamedTuple):
    title: str
    text: str  # Control characters are already escaped.
    topic: str  # The part of a report that tells more: growing, kept, largest, lost or resident.
    threads: Sequence[Thread] = ()  # Those that the line is about, if it is about some only.


def lines(view: View) -> list[Line]:
    rising = growth.by_reading(view)
    found = [_growing(view, rising), _keeper(view, rising), _largest(view), _lost(view)]
    found.append(_resident(view))
    return [line for line in found if line]


def _for_label(shares: Sequence[tuple[str | None, int]]) -> str:
    return f", for {labels.naming(shares)}" if labels.leading(shares) else ""


def _growing(view: View, rising: Sequence[growth.Growth]) -> Line | None:
    if not rising:
        text = "No site keeps growing" + " by more than the sample's noise" * bool(margins.of(view))
        return Line("Growing", f"{text}.", "growing") if growth.is_judged(view) else None
    first, *others = rising
    pace = "by doubling" if first.doubles else f"at {units.rate(first.bytes_per_second)}"
    text = (
        f"{units.size(first.bytes, signed=True)} since {units.duration(first.since.time_us)},"
        f" {pace}: {wrappers.stack_label(view, first.site)}, in {thread_groups.phrase(first.threads)}"
        f"{_for_label(first.labels)}."
    )
    if others:
        size = units.size(sum(other.bytes for other in others), signed=True)
        text += f" And {size} in {units.plural(len(others), 'more site')}."
    return Line("Growing", text, "growing")


def _keeper(whole: View, rising: Sequence[growth.Growth]) -> Line | None:
    """The line on who keeps the top growing site's blocks, or with no growth the most bytes."""
    view = kept.before_shutdown(whole)
    keepers = kept.keepers(view)
    if rising:
        grown = set(rising[0].rows)
        keepers = [k for k in keepers if any(entry.site in grown for entry in k.entries)]
        # A cache and a leak may share a stack; the label then tells them apart.
        label = labels.leading(rising[0].labels)
        keepers.sort(key=lambda keeper: labels.leading(keeper.labels(view)) != label)
    scale = rising[0].bytes if rising else whole.sum("peak_bytes") or whole.sum("live_bytes") or 0
    if not keepers or keepers[0].bytes < _LEAST_KEPT_SHARE * scale:
        return None
    keeper = keepers[0]
    entry = keeper.entries[0]
    source = "that site" if rising else wrappers.stack_label(view, entry.site)
    size = units.size(keeper.bytes, view.signed)
    text = f"{keeper.root}{ways.through(entry.path[1:])}: {size} from {source}."
    return Line("Kept by", text, "kept")


def _holders(view: View) -> list[Thread]:
    """The thread, pool or process that has most of the metric."""
    key = view.metric.key
    found = thread_groups.form(view)
    if key != "thread_peak_bytes" and not processes.shown_by_process(view):
        # A few like workers are not folded in the tables, yet none of them is the answer alone.
        pools = groups.thread_pools(thread for thread in view.threads if thread.number != 1)
        totals = view.thread_totals(key) or []
        for name, members in pools.items():
            sizes = [abs(totals[member.row]) for member in members]
            if max(sizes) <= _MOST_OF_POOL * sum(sizes) and not any(
                len(group.members) > 1 for group in found
            ):
                found.append(thread_groups.ThreadGroup(name, members))
    best = max(found, key=lambda group: abs(group.figure(view, key)))
    if key == "thread_peak_bytes":  # Peaks of different moments make no sum.
        peaks = view.thread_totals(key) or []
        return [max(best.members, key=lambda thread: abs(peaks[thread.row]))]
    return best.members


def _largest_site(view: View, rows: Sequence[int], values: Sequence[int]) -> str:
    """Names the largest site among these rows: `62% of that from grow (a.c:10) < main`."""
    by_node: dict[int | None, list[int]] = {}
    for row in rows:
        if values[row]:
            by_node.setdefault(view.site_node[row], []).append(row)
    total = sum(values[row] for row in rows)
    sign = -1 if total < 0 else 1

    def size(part: Sequence[int]) -> int:
        return sign * sum(values[row] for row in part)

    by_name: dict[str, list[int]] = {}
    for part in heapq.nlargest(_MOST_STACKS, by_node.values(), lambda part: abs(size(part))):
        by_name.setdefault(wrappers.stack_label(view, part[0]), []).extend(part)
    name, part = max(by_name.items(), key=lambda item: size(item[1]))
    label = _for_label(labels.ranked((view.site_labels[row], sign * values[row]) for row in part))
    if size(part) == sign * total:
        return f"all from {name}{label}"
    is_partial = len(by_node) > _MOST_STACKS
    share = view.amount(sign * size(part)) if view.signed else units.percent(size(part), total)
    return f"{'about ' * is_partial}{share} of that from {name}{label}"


def _largest(view: View) -> Line | None:
    if not view.threads or not view.weight:
        return None
    threads = _holders(view)
    chosen = {thread.row for thread in threads}
    rows = [row for row in view.rows if view.site_thread[row] in chosen]
    value = view.sum(view.metric.key, rows) or 0
    if not value:
        return None
    text = f"{thread_groups.phrase(threads)}, with {view.amount(value)}"
    text += margins.suffix(view, view.metric.key, threads)
    if view.metric.key in PEAKS and not view.signed:
        text += " at the peak" if view.metric.key == "peak_bytes" else " at its own peak"
    else:
        text += f" of the metric {view.metric.name}"
    if value != view.total and not view.signed and view.metric.key != "thread_peak_bytes":
        text += f" ({units.percent(value, view.total)})"
    title = "Changed" if view.signed else "Largest"
    return Line(title, f"{text}; {_largest_site(view, rows, view.values)}.", "largest", threads)


def _lost(view: View) -> Line | None:
    values, size = view.column("lost_bytes"), view.sum("lost_bytes")
    if values is None or not size or view.signed or view.metric.key == "lost_bytes":
        return None
    text = f"{units.size(size)} that no pointer leads to; {_largest_site(view, view.rows, values)}."
    return Line("Leaked", text, "lost")


def _resident(view: View) -> Line | None:
    memory = resident_gap.mostly_unused(view)
    if memory is None:
        return None
    unused = memory.parts["allocator_unused"]
    text = (
        f"{units.size(unused)} of the {units.size(memory.resident_bytes)} that are resident, beside"
        f" {units.size(memory.parts['live'])} of live blocks"
    )
    if (pinners := resident.pinners(view)) and pinners[0].pinned:
        share = units.percent(pinners[0].pinned, unused)
        text += f"; blocks from {pinners[0].label} pin {share} of that"
    return Line("Unused", f"{text}.", "resident")
