# SPDX-License-Identifier: GPL-2.0-or-later
"""What is kept of one file: its own figures, apart from what it inherited.

A forked child's file repeats its ancestors' past. That part is dropped here, as each file is read.
Times are the file's own; `offset_us` puts them on the joint clock.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ..profile.model import Profile
from ..profile.processes import Process
from ..profile.schema import CHANGES, Table
from ..query.metrics import PEAKS
from ..symbols.names import program_name
from .catalog import SHARED, Catalog, Columns, renumbered
from .curves import Curve
from .history import History, Values, is_level

_NOT_COPIED = (
    *(*SHARED, *CHANGES, "timeline", "own_timeline", "forks", "process", "snapshots"),
    *("resident_timeline", "divisions"),
)


class Identity(NamedTuple):
    """Tells images apart, and is equal in all writes of one.

    No single field would do: a child has its parent's start time, and pids are reused.
    """

    start_monotonic_us: int
    start_unix_us: int
    pid: int
    fork_us: int | None


def identity(profile: Profile) -> Identity:
    header, fork = profile.header, profile.fork_snapshot
    return Identity(
        header.start_monotonic_us, header.start_unix_us, header.pid, fork and fork.time_us
    )


class Image:
    # Set by family.py.
    process: Process
    offset_us = 0
    ended = False
    replaced = False  # By a later image of its process.
    until_us = 0  # On the joint clock: when it ended, or else the last write of its run.

    def __init__(self, profile: Profile, catalog: Catalog) -> None:
        self.name, self.header, self.notes = profile.name, profile.header, profile.notes
        self.counters, self.identity = profile.counters, identity(profile)
        self.fork = profile.fork_snapshot
        self.birth_us = self.fork.time_us if self.fork else 0
        self.snapshots = profile.snapshots[self.fork.position + 1 if self.fork else 1 : -1]
        earlier = profile.snapshots[: self.fork.position] if self.fork else []
        self.first_phase = sum(snapshot.name is not None for snapshot in earlier)
        self.last_write_us = profile.snapshots[-1].time_us
        self.searched = profile.snapshots[-1].searched
        self.timeline, self.resident = profile.timeline, profile.resident
        self.end_position = profile.snapshots[-1].position
        self._read_identity(profile)
        maps = catalog.add(profile.tables)
        self.tables: dict[str, Columns] = {
            name: renumbered(table, maps)
            for name, table in profile.tables.items()
            if name not in _NOT_COPIED and len(table)
        }
        self._read_histories(profile)
        self._read_peaks(profile)
        for counter in self.counters:
            self.tables.get("sites", {}).pop(counter.key, None)
        self.adopted = History(())  # What it holds as an heir, on the joint clock.
        self.adopted_at_end = 0  # The state of `adopted` that counts at the end.

    def _read_identity(self, profile: Profile) -> None:
        header, facts, forks = self.header, profile.tables["process"], profile.tables["forks"]
        self.is_old = not len(facts)  # From before the tool told own blocks from inherited ones.
        self.run: Hashable = None if self.is_old else facts["run"][0]
        self.parent_pid: int = header.parent_pid if self.is_old else facts["parent_pid"][0]
        self.ancestors = [  # By forks alone, the parent first.
            self.identity._replace(pid=pid, fork_us=time_us)
            for pid, time_us in zip(forks["pid"], [None, *forks["time_us"]])
        ][::-1]
        threads = profile.threads
        leaders = [t.row for t in threads if t.lwp == header.pid] or [0]
        self.leader: int = forks["thread"][-1] if len(forks) else leaders[-1]
        self.threads = [
            thread
            for thread in threads
            if thread.end_us is None or thread.end_us > self.birth_us or not self.fork
            if thread.row != self.leader
        ]
        self.threads[:0] = threads[self.leader : self.leader + 1]
        [title] = profile.texts("process", "title")[:1] or [None]
        if title is None and self.fork and threads:
            # A worker that can't change its arguments names its main thread.
            name, program = threads[self.leader].name, program_name(profile)
            title = name if self.leader == 0 and name not in (program, program[:15]) else None
        self.title = title

    def _read_histories(self, profile: Profile) -> None:
        sites, keys = profile.tables["sites"], [c.key for c in self.counters if c.key not in PEAKS]
        generations = sites["inherited"]
        own = [not generation for generation in generations]
        self.own = {"sites": self._history(profile, "sites", keys, own)}
        own_lifetimes = [own[site] for site in profile.tables["lifetimes"]["site"]]
        handoffs = [True] * len(profile.tables["handoffs"])
        for name, chosen in (("handoffs", handoffs), ("lifetimes", own_lifetimes)):
            self.own[name] = self._history(profile, name, ["blocks", "bytes"], chosen)

        levels = list(filter(is_level, keys))
        self.inherited: dict[int, History] = {}  # By how many forks ago the blocks were allocated.
        for generation in (
            sorted({1} if self.is_old else set(generations) - {0}) if self.fork else ()
        ):
            chosen = [self.is_old or other == generation for other in generations]
            self.inherited[generation] = self._history(profile, "sites", levels, chosen, True)
        self.inherited_bytes = sum(
            sum(history.values("live_bytes", history.between(0, 1).values()))
            for history in self.inherited.values()
        )

    def _history(
        self,
        profile: Profile,
        name: str,
        keys: list[str],
        chosen: Sequence[bool],
        inherited: bool = False,
    ) -> History:
        """A state for each of `snapshots`, and one for the last write. Inherited rows start with
        one for the fork. A row that mixes both kinds, as in an old file, is split at the values
        that it had then."""
        [changes] = [profile.tables[changes] for changes, of in CHANGES.items() if of == name]
        history, first = History(keys), 0
        at_fork: dict[int, int] = {}

        def add(time_us: int, table: Table, entries: dict[int, int]) -> None:
            values: Values = {}
            bases = [at_fork.get(row) for row in entries] if at_fork else []
            mixed = bases.count(None) < len(bases)
            for key in keys:
                column = list(map(table[key].__getitem__, entries.values()))
                if mixed and (self.is_old or not inherited):
                    old = changes[key]
                    parts = [0 if at is None else min(old[at], v) for at, v in zip(bases, column)]
                    column = parts if inherited else [v - part for v, part in zip(column, parts)]
                values[key] = [] if inherited and self.is_old and not mixed else column
            history.add(time_us, list(entries), values)

        for snapshot, rows, _ in profile.changes(keys[0], name) if keys else ():
            entries = {row: first + i for i, row in enumerate(rows) if chosen[row]}
            first += len(rows)
            if self.fork is None or snapshot.position > self.fork.position:
                add(snapshot.time_us, changes, entries)
                continue
            at_fork.update(entries)
            if inherited and snapshot == self.fork:
                add(snapshot.time_us, changes, _not_zero(changes, keys, at_fork))
        table = profile.tables[name]
        final = _not_zero(table, keys, {row: row for row, taken in enumerate(chosen) if taken})
        final.update((row, row) for row in history.rows[1:])
        add(self.last_write_us, table, final)
        return history

    def _read_peaks(self, profile: Profile) -> None:
        """Each own site's share of the two own peaks, and the curve of own live bytes."""
        sites, self.curve, self.held = profile.tables["sites"], Curve(), Curve()
        self.peak_time_us = max(self.birth_us, self.header.peak_time_us)
        self.peaks: dict[str, dict[int, int]] = {}
        if self.fork and not self.is_old:
            table = profile.tables["own_peaks"]
            self.peaks = {key: dict(zip(table["site"], table[key])) for key in PEAKS}
            self.peak_time_us = profile.tables["process"]["own_peak_time_us"][0]
            self._read_own_timeline(profile.tables["own_timeline"])
            return
        base = self.fork and profile.column_at(self.fork, "live_bytes")
        for key in (key for key in PEAKS if key in sites.schema):
            shares = [v - old for v, old in zip(sites[key], base)] if base else sites[key]
            self.peaks[key] = {row: share for row, share in enumerate(shares) if share > 0}
        if self.fork and self.header.peak_time_us < self.birth_us:
            self.peaks["peak_bytes"] = {}
        self._read_timeline(profile)

    def _read_own_timeline(self, table: Table) -> None:
        held = self.inherited_bytes
        self.held.add(self.birth_us, held, held)
        keys = "start_us", "width_us", "high", "low", "end", "inherited"
        for start_us, width_us, high, low, end, left in zip(*(table[key] for key in keys)):
            self.curve.add(start_us, high, low)
            self.curve.add(start_us + width_us, end, end)
            self.held.add(start_us, held, left)
            self.held.add(start_us + width_us, left, left)
            held = left

    def _read_timeline(self, profile: Profile) -> None:
        """An old file has no lows, but a bin in which no thread has a row was level."""
        table, history, base = profile.tables["timeline"], self.own["sites"], self.inherited_bytes
        self.held.add(self.birth_us, base, base)
        changed = {
            at for at, thread in zip(table["start_us"], table["thread"]) if thread is not None
        }
        keys = "thread", "start_us", "width_us", "high", "low", "end"
        for thread, start_us, width_us, high, low, end in zip(*(table[key] for key in keys)):
            if thread is None and start_us + width_us > self.birth_us:
                low = low if low is not None else 0 if start_us in changed else high
                self.curve.add(
                    max(start_us, self.birth_us), max(0, high - base), max(0, low - base)
                )
                self.curve.add(start_us + width_us, max(0, end - base), max(0, end - base))
        if not len(table):
            for time_us, level in zip(history.times, history.totals("live_bytes")):
                self.curve.add(time_us, level, level)

    @property
    def start_us(self) -> int:
        """On the joint clock."""
        return self.offset_us + self.birth_us

    @property
    def final(self) -> int:
        """The state of its own histories at the last write."""
        return len(self.snapshots) + 1


def _not_zero(table: Table, keys: list[str], entries: dict[int, int]) -> dict[int, int]:
    columns = zip(*(map(table[key].__getitem__, entries.values()) for key in keys))
    return {row: entry for (row, entry), values in zip(entries.items(), columns) if any(values)}
