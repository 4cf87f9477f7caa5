# SPDX-License-Identifier: GPL-2.0-or-later
"""Thread groups: the units that reports show, each one thread or one pool of like threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..profile.model import Thread
from ..symbols import names
from ..symbols.cxx import shorten
from . import groups, processes
from .view import View

_FEW_THREADS = 12  # Up to this many are all shown alone.
_SMALLEST_THREAD_POOL = 3


class ThreadGroup(NamedTuple):
    name: str  # Raw, with * for the numbers that differ.
    members: list[Thread]
    by_process: bool = False  # If so, these are the threads of a process, or of a pool of them.

    @property
    def label(self) -> str:
        if self.by_process:
            return processes.label(self.name, list(processes.threads_of(self.members)))
        if len(self.members) == 1:
            return names.thread_label(self.members[0])
        return groups.thread_pool_label(self.name, self.members)

    @property
    def brief(self) -> str:
        first, *others = self.members
        if self.by_process:
            return self.label.removeprefix("process ")
        if others or first.threads > 1:
            return groups.thread_pool_label(self.name, self.members)
        return f"{first.number} {names.thread_name(first)}"

    @property
    def size(self) -> int:
        """How many threads, or processes."""
        return len(processes.threads_of(self.members) if self.by_process else self.members)

    def sum(self, totals: list[int]) -> int:
        return sum(totals[thread.row] for thread in self.members)

    def figure(self, view: View, key: str) -> int:
        """A counter's sum; but of the members' own peaks, which needn't coincide, the largest."""
        totals = view.thread_totals(key) or []
        if key != "thread_peak_bytes":
            return self.sum(totals)
        return max((totals[thread.row] for thread in self.members), key=abs, default=0)


def form(view: View, threads: Iterable[Thread] | None = None) -> list[ThreadGroup]:
    """The groups for these threads, by default the selected ones. A thread pool shares a name and
    an entry function, since unnamed threads all have the program's name."""
    threads = list(view.threads if threads is None else threads)
    if processes.shown_by_process(view):
        return [ThreadGroup(g.title, g.threads, True) for g in processes.tree(view, threads)]
    if view.options.by == "thread-name":
        return [ThreadGroup(*pool) for pool in groups.thread_pools(threads).items()]
    if view.options.by == "thread" or len(threads) <= _FEW_THREADS:
        return [ThreadGroup(thread.name, [thread]) for thread in threads]
    by_entry: dict[str | None, list[Thread]] = {}
    for thread in threads:
        by_entry.setdefault("main" if thread.number == 1 else _entry(thread), []).append(thread)
    thread_groups = []
    for alike in by_entry.values():
        for name, members in groups.thread_pools(alike).items():
            if len(members) >= _SMALLEST_THREAD_POOL:
                thread_groups.append(ThreadGroup(name, members))
            else:
                thread_groups += [ThreadGroup(thread.name, [thread]) for thread in members]
    return _told_apart(thread_groups)


def phrase(threads: Iterable[Thread]) -> str:
    """For a sentence: thread 3 `loader`, or 4 threads `worker-*`. The most important comes first."""
    members = list(dict.fromkeys(threads))
    name, pool = next(iter(groups.thread_pools(members).items()))
    owned = processes.threads_of(pool)
    where = processes.label(processes.common_title(list(owned)), list(owned)) if owned else ""
    if len(pool) > 1:
        text = f"{sum(thread.threads for thread in pool):,} threads `{names.printable(name)}`"
    else:
        text = f"thread {pool[0].number} `{names.printable(pool[0].name)}`"
    if owned:  # A main thread adds nothing to its process's title.
        text = where if all(thread.number == 1 for thread in pool) else f"{text} of {where}"
    more = len(members) - len(pool)
    return f"{text} and {more:,} more" if more else text


def _entry(thread: Thread) -> str | None:
    return thread.entry_function or thread.start_function


def _told_apart(thread_groups: list[ThreadGroup]) -> list[ThreadGroup]:
    """Thread pools of one name get their entry functions added: `app: read_requests`."""
    uses = Counter(group.name for group in thread_groups if len(group.members) > 1)
    return [
        group._replace(name=f"{group.name}: {shorten(entry)}")
        if len(group.members) > 1 and uses[group.name] > 1 and (entry := _entry(group.members[0]))
        else group
        for group in thread_groups
    ]
