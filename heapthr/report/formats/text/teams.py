# SPDX-License-Identifier: GPL-2.0-or-later
"""The threads as the text report shows them: each alone, or a large pool as one.

The graph, the table, the handoffs and the trees all speak of the same teams.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ... import groups, names
from ...profile import Thread
from ...view import View

_FEW_THREADS = 12  # Up to this many are all shown alone.
_LEAST_POOL = 3


class Team(NamedTuple):
    name: str  # Raw, with * for the numbers that differ.
    members: list[Thread]

    @property
    def label(self) -> str:
        if len(self.members) == 1:
            return names.thread_label(self.members[0])
        return groups.pool_label(self.name, self.members)

    @property
    def brief(self) -> str:
        first, *others = self.members
        if others or first.threads > 1:
            return groups.pool_label(self.name, self.members)
        return f"{first.number} {names.printable(first.name)}"

    def sum(self, totals: list[int]) -> int:
        return sum(totals[thread.row] for thread in self.members)


def form(view: View, threads: Iterable[Thread] | None = None) -> list[Team]:
    """Unnamed threads all have the program's name, so a pool also shares its start function."""
    threads = list(view.threads if threads is None else threads)
    if view.options.by == "thread-name":
        return [Team(*pool) for pool in groups.pools(threads).items()]
    if view.options.by == "thread" or len(threads) <= _FEW_THREADS:
        return [Team(thread.name, [thread]) for thread in threads]
    by_start: dict[str | None, list[Thread]] = {}
    for thread in threads:
        by_start.setdefault("main" if thread.number == 1 else thread.start_function, []).append(
            thread
        )
    teams = []
    for alike in by_start.values():
        for name, members in groups.pools(alike).items():
            if len(members) >= _LEAST_POOL:
                teams.append(Team(name, members))
            else:
                teams += [Team(thread.name, [thread]) for thread in members]
    return teams


class Teams:
    """The selected threads' teams, the largest by the metric first."""

    def __init__(self, view: View) -> None:
        self._view = view
        keys = (view.metric.key, "thread_peak_bytes", "allocs")
        ranks = [totals for key in keys if (totals := view.thread_totals(key))]
        self.ranked = sorted(form(view), key=lambda team: [-abs(team.sum(t)) for t in ranks])
        chosen = {thread.row for thread in view.threads}
        others = form(view, (thread for thread in view.all_threads if thread.row not in chosen))
        self.all = self.ranked + others
        self.index = {t.row: index for index, team in enumerate(self.all) for t in team.members}

    def split(self, rows: Iterable[int]) -> list[tuple[Team, list[int]]]:
        """Sites by team, in the teams' order."""
        parts: dict[int, list[int]] = {}
        index, threads = self.index, self._view.site_thread
        for row in rows:
            parts.setdefault(index[threads[row]], []).append(row)
        return [(self.all[team], part) for team, part in sorted(parts.items())]

    def naming(self, threads: Iterable[int]) -> str:
        """A few words for some rows of threads, of which the first matter most."""
        rows = list(dict.fromkeys(threads))
        members: dict[int, list[Thread]] = {}
        for row in rows:
            members.setdefault(self.index[row], []).append(self._view.all_threads[row])
        teams = [Team(self.all[team].name, part) for team, part in members.items()]
        more = sum(len(team.members) for team in teams[2:])
        return ", ".join(team.brief for team in teams[:2]) + (f" and {more:,} more" if more else "")
