# SPDX-License-Identifier: GPL-2.0-or-later
"""Survivors: the blocks allocated between two named snapshots that are still live at a third.

Named snapshots cut a run into *phases*. A block's free is *late* if it comes in a later phase than
its allocation, and the table `late_frees` counts those. A window's survivors at its own end are its
net change, plus the older blocks that it freed. From then on, late frees take them away.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..errors import ReportError
from ..profile.model import Counter, Profile, Snapshot
from .view import snapshot_label

COUNTERS = [
    Counter("survivor_bytes", "Surviving bytes", "bytes", "Survivors"),
    Counter("survivor_blocks", "Surviving blocks", "blocks", "SurvivorBlocks"),
]
_SOURCES = {
    "survivor_bytes": ("allocated_bytes", "freed_bytes", "bytes"),
    "survivor_blocks": ("allocs", "frees", "blocks"),
}


def _bounds(profile: Profile) -> list[Snapshot]:
    """Phase n begins at the nth of these."""
    return [snapshot for snapshot in profile.snapshots if snapshot.name is not None]


def refusal(profile: Profile, *moments: Snapshot) -> ReportError | None:
    """Why survivors are not known for a window's two ends and the later moment, if they aren't."""
    phases, bounds = profile.tables["phases"], _bounds(profile)
    needed = {key for gained, lost, _ in _SOURCES.values() for key in (gained, lost)}
    if len(phases) != 1 or not needed <= profile.tables["sites"].schema.keys():
        return ReportError(
            f"{profile.name} has no record of survivors. They take --lifetimes=yes, and with several"
            " processes, each named snapshot in all that then ran: see --process."
        )
    for moment in moments:
        if moment.name is None:
            names = ", ".join(snapshot.name or "" for snapshot in bounds[:12])
            return ReportError(
                f"survivors are known at named snapshots, and that at {snapshot_label(moment)} is a"
                f" timed one. Choose from: {names}{', ...' * (len(bounds) > 12)}."
            )
    last = bounds[min(phases["with_late_frees"][0], len(bounds) - 1)]
    if moments[-1].position > last.position:
        return ReportError(
            f"{profile.name} has survivors only up to {snapshot_label(last)}, where their table was"
            " full. Give that or an earlier snapshot to --at, or take fewer named snapshots."
        )
    return None


class Survivors:
    def __init__(self, profile: Profile, start: Snapshot, end: Snapshot) -> None:
        self._profile, self._start, self._end = profile, start, end
        self._bounds = _bounds(profile)

    def _late_frees(self, key: str) -> Iterator[tuple[int, int, int, int]]:
        table = self._profile.tables["late_frees"]
        return zip(table["site"], table["born"], table["freed"], table[_SOURCES[key][2]])

    def column(self, key: str, at: Snapshot) -> list[int]:
        gained, lost, _ = _SOURCES[key]
        ends = [
            self._profile.column_at(m, k) for m in (self._start, self._end) for k in (gained, lost)
        ]
        column = [more - less - (had - gone) for had, gone, more, less in zip(*ends)]
        first, last, until = map(self._bounds.index, (self._start, self._end, at))
        for site, born, freed, amount in self._late_frees(key):
            if born < first <= freed < last:
                column[site] += amount
            elif first <= born < last <= freed < until:
                column[site] -= amount
        return column

    def thread_levels(self, key: str, at: Snapshot) -> Iterator[tuple[Snapshot, list[int]]]:
        """Each thread's figure at the window's start, then at each named snapshot from its end."""
        site_thread = self._profile.tables["sites"]["thread"]
        levels = [0] * len(self._profile.threads)
        yield self._start, levels[:]
        first, last, until = map(self._bounds.index, (self._start, self._end, at))
        changes: dict[int, list[tuple[int, int]]] = {}
        changes[last] = list(enumerate(self.column(key, self._end)))
        for site, born, freed, amount in self._late_frees(key):
            if first <= born < last <= freed:
                changes.setdefault(freed + 1, []).append((site, -amount))
        for bound in range(last, until + 1):
            for site, change in changes.get(bound, ()):
                levels[site_thread[site]] += change
            yield self._bounds[bound], levels[:]
