# SPDX-License-Identifier: GPL-2.0-or-later
"""The one set of teams that the graph, the table, the handoffs and the trees all speak of."""

from __future__ import annotations

from collections.abc import Iterable

from ...profile.model import Thread
from ...query.thread_groups import Team, form
from ...query.view import View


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
