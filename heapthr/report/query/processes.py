# SPDX-License-Identifier: GPL-2.0-or-later
"""The processes of a joint profile: their figures, their pools, and their tree.

A process's figures are those of its threads, so they follow every selection, window and diff.
For one ordinary profile, every list here is empty.
"""

from __future__ import annotations

import dataclasses
import os
import statistics
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .. import units
from ..profile.model import Profile, Thread
from ..profile.processes import Process
from ..symbols import names
from .metrics import PEAKS
from .view import View

_SMALLEST_POOL = 3
_MOST_OUTLIERS = 3
_OUTLIER_FACTOR = 2  # Times the pool's median.
_LEAST_EXCESS = {"bytes": 64 << 10, "blocks": 100, "faults": 100, "microseconds": 10_000}


class ProcessGroup(NamedTuple):
    """One process, or the like workers of a pool less its outliers."""

    title: str  # Raw, with * where the members' titles differ.
    members: list[Process]
    threads: list[Thread]
    depth: int  # In the tree.
    pool_median: float | None  # For an outlier, what `size` is for its pool's median member.


def label(title: str, members: Sequence[Process]) -> str:
    if len(members) == 1:
        return names.process_label(members[0])
    return names.process_pool_label(title, len(members))


def threads_of(threads: Iterable[Thread]) -> dict[Process, list[Thread]]:
    """The threads' processes, the oldest first."""
    found: dict[Process, list[Thread]] = {}
    for thread in threads:
        if thread.process is not None:
            found.setdefault(thread.process, []).append(thread)
    return found


def shown_by_process(view: View) -> bool:
    """Whether processes take the place of threads as the rows, layers and trees of a report."""
    by = view.options.by
    return by == "process" or (
        by not in ("thread", "thread-name") and len(threads_of(view.threads)) > 1
    )


def total(view: View, key: str, threads: Iterable[Thread]) -> int | None:
    totals = view.thread_totals(key)
    return None if totals is None else sum(totals[thread.row] for thread in threads)


def has_own_peaks(view: View) -> bool:
    """Whether Process.own_peak_bytes, which is of all its threads and stacks, fits the view."""
    return view.at_end and view.whole_process and view.all_stacks


def headline(view: View) -> str:
    """`pid 1234`, or `14 processes`."""
    count = len(view.profile.processes)
    pid = view.profile.processes[0].pid if count else view.profile.header.pid
    return units.plural(count, "process") if count > 1 else f"pid {pid}"


def size(view: View, process: Process, threads: Iterable[Thread]) -> int:
    """What outliers are judged by: the metric, but the own peak for the joint one, which a worker
    may have missed."""
    if view.metric.key in PEAKS and has_own_peaks(view):
        return process.own_peak_bytes
    return abs(total(view, view.metric.key, threads) or 0)


def common_title(processes: Sequence[Process]) -> str:
    """`worker 1 idle` and `worker 2 idle` are `worker * idle`."""
    titles = [list(words) for words in {tuple(p.title.split(" ")) for p in processes}]
    if len(set(map(len, titles))) > 1:
        return " ".join([*os.path.commonprefix(titles), "*"])
    return " ".join(words[0] if len(set(words)) == 1 else "*" for words in zip(*titles))


def tree(view: View, threads: Iterable[Thread] | None = None) -> list[ProcessGroup]:
    """Parents before their children, and siblings by age. --by=process folds no pool."""
    owned = threads_of(view.threads if threads is None else threads)
    keys: dict[Hashable, int] = {}
    pool_of: dict[Process, int] = {}
    pools: list[list[Process]] = []
    below: dict[int | None, list[int]] = {}
    for process in sorted(owned, key=lambda process: process.kind[0]):
        parent = process.parent
        while parent is not None and parent not in owned:
            parent = parent.parent
        above = None if parent is None else pool_of[parent]
        alone = view.options.by == "process" or view.base is not None
        key = process if alone else (above, process.kind, *process.command[:1])
        pool = pool_of[process] = keys.setdefault(key, len(keys))
        if pool == len(pools):
            pools.append([])
            below.setdefault(above, []).append(pool)
        pools[pool].append(process)
    groups: list[ProcessGroup] = []
    pending = [(0, pool) for pool in reversed(below.get(None, []))]
    while pending:
        depth, pool = pending.pop()
        groups += _divide(view, pools[pool], owned, depth)
        pending += [(depth + 1, child) for child in reversed(below.get(pool, []))]
    return groups


def _divide(
    view: View, pool: list[Process], owned: dict[Process, list[Thread]], depth: int
) -> Iterator[ProcessGroup]:
    def group(members: list[Process], median: float | None = None) -> ProcessGroup:
        threads = [thread for member in members for thread in owned[member]]
        return ProcessGroup(common_title(members), members, threads, depth, median)

    if len(pool) < _SMALLEST_POOL:
        yield from (group([process]) for process in pool)
        return
    sizes = {process: size(view, process, owned[process]) for process in pool}
    median = statistics.median_high(sizes.values())
    least = max(_OUTLIER_FACTOR * median, median + _LEAST_EXCESS[view.metric.unit])
    largest = sorted(pool, key=lambda process: -sizes[process])[:_MOST_OUTLIERS]
    outliers = [process for process in largest if sizes[process] >= least]
    yield group([process for process in pool if process not in outliers])
    yield from (group([process], median) for process in outliers)


def facts(view: View, group: ProcessGroup) -> list[str]:
    """Printable: the own peak, and when it ran. A pool has the highest and the whole span."""
    if view.base is not None:
        return ["", ""]
    members = group.members
    own_peak = "up to " * (len(members) > 1) + units.size(max(p.own_peak_bytes for p in members))
    start = units.duration(min(member.start_us for member in members))
    end = units.duration(max(member.last_write_us for member in members))
    ran = f"{start} to {end}" if all(member.ended for member in members) else f"since {start}"
    killed = sum(member.reason == "signal" for member in members)
    if killed:
        ran += f", {f'{killed:,} ' * (len(members) > 1)}ended by a signal"
    return [own_peak * has_own_peaks(view), ran]


def pooled(threads: list[Thread], new: Profile, base: Profile) -> list[Thread]:
    """The threads, with like processes merged into one, since pids mean nothing in a diff."""
    pools: dict[Hashable, Process] = {}
    for profile in (new, base):
        alike: dict[Hashable, list[Process]] = {}
        for process in profile.processes:
            alike.setdefault(process.kind, []).append(process)
        for kind, members in alike.items():
            parent = members[0].parent and pools.get(members[0].parent.kind)
            pool = dataclasses.replace(
                members[0], title=common_title(members), count=len(members), parent=parent
            )
            pools.setdefault(kind, pool)
    return [t._replace(process=pools[t.process.kind]) if t.process else t for t in threads]
