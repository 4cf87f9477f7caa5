# SPDX-License-Identifier: GPL-2.0-or-later
"""The thread groups of a text report, ranked once so that all of its sections agree."""

from __future__ import annotations

from collections.abc import Iterable

from ...profile.model import Thread
from ...query.thread_groups import ThreadGroup, form
from ...query.view import View


class ThreadGroups:
    """The groups of the selected threads, the largest by the metric first."""

    def __init__(self, view: View) -> None:
        self._view = view
        keys = list(filter(view.has, (view.metric.key, "thread_peak_bytes", "allocs")))
        self.ranked = sorted(
            form(view), key=lambda group: [-abs(group.figure(view, key)) for key in keys]
        )
        chosen = {thread.row for thread in view.threads}
        others = form(view, (thread for thread in view.all_threads if thread.row not in chosen))
        self.all = self.ranked + others
        self.index = {t.row: index for index, group in enumerate(self.all) for t in group.members}

    def split(self, rows: Iterable[int]) -> list[tuple[ThreadGroup, list[int]]]:
        """Sites by thread group, in the order of the groups."""
        parts: dict[int, list[int]] = {}
        index, threads = self.index, self._view.site_thread
        for row in rows:
            parts.setdefault(index[threads[row]], []).append(row)
        return [(self.all[group], part) for group, part in sorted(parts.items())]

    def naming(self, threads: Iterable[int]) -> str:
        """A short label for some threads, given by row with the most important first."""
        rows = list(dict.fromkeys(threads))
        members: dict[int, list[Thread]] = {}
        for row in rows:
            members.setdefault(self.index[row], []).append(self._view.all_threads[row])
        thread_groups = [self.all[group]._replace(members=part) for group, part in members.items()]
        more = sum(len(group.members) for group in thread_groups[2:])
        return ", ".join(group.brief for group in thread_groups[:2]) + (
            f" and {more:,} more" if more else ""
        )
