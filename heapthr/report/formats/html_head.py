# SPDX-License-Identifier: GPL-2.0-or-later
"""The small parts of the HTML page's data: its heading, its threads and their timeline."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence

from .. import units
from ..profile.model import Thread
from ..query import processes, selection, thread_groups
from ..query.diff import Diff
from ..query.view import View, snapshot_label
from ..symbols import names
from ..symbols.names import printable
from . import moments
from .html_tables import Json


def _facts(view: View) -> list[tuple[str, str, str]]:
    """The main figures at the top of the page, each as a name, a value and a remark."""

    def figure(key: str) -> str:
        unit = units.of_key(key)
        return units.amount(view.sum(key) or 0, unit, moments.is_change(view, key))

    def blocks(key: str) -> str:
        return f"in {figure(key)} block{'s' * (abs(view.sum(key) or 0) != 1)}"

    facts = []
    if view.has("peak_bytes"):
        when = "" if view.base else f"at {units.duration(view.peak_time_us())}"
        name = "Peak" if view.whole_process and view.all_stacks else "Held at the process's peak"
        facts.append((name, figure("peak_bytes"), when))
    moment = printable(view.end.name or units.duration(view.end.time_us))
    live = "Change in live" if view.start else f"Live at {moment}"
    if view.at_end and len(view.profile.processes) > 1:
        live = "Live at each process's end"
    facts.append((live, figure("live_bytes"), blocks("live_blocks")))
    facts.append(("Allocated", figure("allocated_bytes"), blocks("allocs")))
    if view.has("lost_bytes"):
        facts.append(("Lost", figure("lost_bytes"), blocks("lost_blocks")))
    if view.base is not None:
        return [("Compared with", printable(names.base_name(view.base.profile.name)), ""), *facts]
    if len(owners := processes.threads_of(view.threads)) > 1:
        facts.append(("Processes", f"{len(owners):,}", ""))
    count = sum(thread.threads for thread in view.threads)
    everyone = sum(thread.threads for thread in view.all_threads)
    return [*facts, ("Threads", f"{count:,}", "" if view.whole_process else f"of {everyone:,}")]


def head(view: View) -> Json:
    header = view.profile.header
    scope = (
        [f"from {snapshot_label(view.start)} to {snapshot_label(view.end)}"] if view.start else []
    )
    if view.start is None and view.end != view.profile.snapshots[-1]:
        scope.append(f"up to {snapshot_label(view.end)}")
    if view.base is not None:
        scope.append(f"minus {printable(view.base.profile.name)}")
    chosen = printable(" ".join(view.options.threads))
    threads = f"in threads {chosen}" if chosen else "in all threads"
    process = processes.headline(view).replace("pid", "process")
    return {
        "command": printable(shlex.join(header.command)),
        "origin": f"{process}, {selection.ending(view.profile)}; counting {view.counted}",
        "facts": _facts(view),
        "metric": view.metric.key,
        "compared": view.base is not None,
        "windowed": view.start is not None,
        "threadScope": threads,
        "stackScope": ", ".join(view.narrowing),
        "timeScope": ", ".join(scope),
    }


def _ranked(view: View, most: int) -> list[Thread]:
    """The largest first. If not all fit, groups take turns, so that no pool crowds out the rest."""
    sizes = view.thread_totals("thread_peak_bytes") or view.thread_totals("allocated_bytes") or []
    ranked = sorted(view.threads, key=lambda thread: -abs(sizes[thread.row]))
    if len(ranked) > most:
        groups = thread_groups.form(view, ranked)
        turns = {t.row: turn for group in groups for turn, t in enumerate(group.members)}
        ranked.sort(key=lambda thread: turns[thread.row])
    return ranked


def threads(view: View, most: int) -> tuple[list[Json], list[int]]:
    """The page's threads, and the place there of each thread row, or -1.

    One that is `summed` stands for several, and its own peak is the sum of theirs.
    """
    ranked = _ranked(view, most)
    places = [-1] * len(view.all_threads)
    for rank, thread in enumerate(ranked):
        places[thread.row] = min(rank, most - 1)
    owned = processes.threads_of(view.all_threads)
    shown: list[Json] = [
        {
            "label": names.thread_label(thread),
            "name": names.thread_name(thread),
            "number": thread.number,
            "lwp": f"{thread.threads:,} threads" if thread.threads > 1 else thread.lwp,
            "peakTime": view.peak_time_us(thread),
            "summed": view.sums_peaks([thread]),
            "isProcess": thread.process is not None and len(owned[thread.process]) == 1,
        }
        for thread in ranked[:most]
    ]
    for group in thread_groups.form(view, ranked[: most - 1]):
        pool = {"pool": places[group.members[0].row], "poolName": group.label}
        for thread in group.members if len(group.members) > 1 else ():
            shown[places[thread.row]].update(pool)
    if len(ranked) > most:
        name = f"{len(ranked) - most + 1:,} smaller threads"
        shown[-1] = {"label": name, "name": name, "number": None, "lwp": None, "summed": True}
    return shown, places


def process_tree(view: View, places: Sequence[int]) -> list[Json]:
    """A row for each process or pool, unless all its threads are summed under "smaller threads"."""
    if len(processes.threads_of(view.threads)) < 2:
        return []
    uses = Counter(places)

    def row(group: processes.ProcessGroup) -> Json:
        count = sum(member.count for member in group.members)
        own_peak, ran = processes.facts(view, group)
        median = group.pool_median
        owned = processes.threads_of(group.threads) if len(group.members) > 1 else {}
        members = (
            row(processes.ProcessGroup(process.title, [process], own, group.depth + 1, None))
            for process, own in owned.items()
        )
        pool_label = names.process_pool_label(group.title, count)
        return {
            "name": pool_label if count > 1 else names.title(group.title),
            "pid": None if count > 1 else group.members[0].pid,
            "depth": group.depth,
            "threads": [places[t.row] for t in group.threads if uses[places[t.row]] == 1],
            "ownPeak": own_peak,
            "ran": ran,
            "median": None if median is None else units.amount(round(median), view.metric.unit),
            "members": [member for member in members if member["threads"]],
        }

    return [found for found in map(row, processes.tree(view)) if found["threads"]]


def _runs(series: Sequence[int]) -> Json:
    """A series as the bins in which it changes, and its values from there on."""
    bins = [i for i, value in enumerate(series) if value != (series[i - 1] if i else 0)]
    return {"bins": bins, "bytes": [series[i] for i in bins]}


def timeline(view: View, places: Sequence[int]) -> Json:
    """The page's timeline of live bytes by thread. A diff shows the newer profile's."""
    bins = moments.bins(view)
    members: list[list[int]] = [[] for _ in range(max(places, default=-1) + 1)]
    for row, own in enumerate(view.merged_thread if isinstance(view, Diff) else range(len(places))):
        if places[own] >= 0:
            members[places[own]].append(row)

    def runs(rows: list[int], column: str) -> Json:
        series = moments.series(view, rows, column if len(rows) == 1 else "at_high")
        return _runs([series[number] for number, _ in bins])

    marks: list[Json] = [
        {"name": printable(snapshot.name), "time": snapshot.time_us}
        for snapshot in moments.snapshots(view)[1:-1]
        if snapshot.name is not None
    ]
    if bins[0][1] <= view.peak_time_us() <= view.end.time_us:
        marks.insert(0, {"name": "peak", "time": view.peak_time_us(), "isPeak": True})
    before = [0] * len(members)  # Each thread's live bytes where the page's time starts.
    if view.start is not None and view.base is None:
        _, levels = next(moments.thread_levels(view, "live_bytes"))
        before = [sum(levels[row] for row in rows) for rows in members]
    return {
        "time": [*(time for _, time in bins), view.end.time_us],
        "atHigh": [runs(rows, "at_high") for rows in members],
        "high": [runs(rows, "high") for rows in members],
        "before": before,
        "marks": marks,
    }
