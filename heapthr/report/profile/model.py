# SPDX-License-Identifier: GPL-2.0-or-later
"""A profile in memory. Small tables become tuples; the large ones stay columns.

Snapshots stay as the file has them, lists of what changed, and one counter is replayed when it is
asked for. Text is raw here: pass it through `names.printable` before showing it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from . import older, resident
from .processes import Process, WindowPeak
from .schema import CHANGES, Tables
from .stacks import Frame, Object, Stacks
from .timeline import Timeline


class Header(NamedTuple):
    version: int
    creator: str
    valgrind: str
    command: list[str]
    options: list[str]
    pid: int
    parent_pid: int
    start_unix_us: int
    start_monotonic_us: int
    time_us: int
    reason: str
    signal: int | None
    peak_bytes: int
    peak_time_us: int
    features: list[str]
    recorder: str  # "valgrind" or "native".
    attached: bool  # Whether recording began in a process that was already running.
    sample_bytes: int | None  # The mean distance between samples; None if every block is counted.
    alloc_fns: list[str]
    final_search: bool  # Whether a leak search was made as the program ended.
    unnamed_note_percent: int  # From this share on, code without symbols gets a note.


class Counter(NamedTuple):
    key: str
    name: str
    unit: str
    event: str


class Note(NamedTuple):
    kind: str
    text: str


class Thread(NamedTuple):
    row: int
    number: int
    lwp: int | None
    name: str
    start_function: str | None
    creator: int | None
    creation_node: int | None
    start_us: int
    end_us: int | None
    threads: int  # More than 1 in a shared row, and for a thread pool in a diff.
    peak_time_us: int
    entry_function: str | None = None  # Not in the file: see symbols/entry_functions.py.
    process: Process | None = None  # In a joint profile, where `number` counts within it.


class Snapshot(NamedTuple):
    position: int  # In Profile.snapshots.
    name: str | None
    time_us: int
    searched: bool


class Profile:
    def __init__(
        self, name: str, header: Header, counters: list[Counter], notes: list[Note], tables: Tables
    ) -> None:
        self.name, self.header, self.tables = name, header, tables
        self.counters, self.notes = counters, notes
        self.files = [name]
        # A joint profile has processes, and its header's peak is an upper bound: see join/.
        self.processes: list[Process] = []
        self.window_peak: WindowPeak | None = None
        self.least_peak_bytes = header.peak_bytes
        self.strings: Sequence[str] = tables["strings"]["text"]
        self.timeline = Timeline(tables["timeline"], header.time_us)
        self.objects = [
            Object(path or "", build_id, mtime_s or None, older.is_runtime(path or "", runtime))
            for path, build_id, mtime_s, runtime in zip(
                self.texts("objects", "path"),
                self.texts("objects", "build_id"),
                tables["objects"]["mtime_s"],
                tables["objects"]["runtime"],
            )
        ]
        self.stacks = Stacks(self._frames(), tables["nodes"]["up"], tables["nodes"]["frame"])
        self.site_node: Sequence[int | None] = tables["sites"]["node"]
        self.threads = self._threads()
        self.snapshots = self._snapshots()  # With `start` first and `end` last.
        named = [snapshot.position for snapshot in self.snapshots[1:] if snapshot.name is not None]
        self.resident = resident.read(tables["resident_timeline"], tables["divisions"], named)

    @property
    def fork_snapshot(self) -> Snapshot | None:
        """The snapshot that a forked child starts with; None in any other profile."""
        return next((snapshot for snapshot in self.snapshots if snapshot.name == "fork"), None)

    def texts(self, table: str, column: str) -> list[str | None]:
        """A column of text."""
        strings = self.strings
        return [None if row is None else strings[row] for row in self.tables[table][column]]

    def _frames(self) -> list[Frame]:
        table = self.tables["frames"]
        objects = [None if row is None else self.objects[row] for row in table["object"]]
        names = self.texts("frames", "function"), self.texts("frames", "file")
        return list(map(Frame, *names, table["line"], objects, table["offset"], table["kind"]))

    def _threads(self) -> list[Thread]:
        table = self.tables["threads"]
        columns = [
            self.texts("threads", key) if key in ("name", "start_function") else table[key]
            for key in Thread._fields[1:]
            if key in table.schema
        ]
        threads = map(Thread, range(len(table)), *columns)
        return [thread._replace(threads=max(1, thread.threads)) for thread in threads]

    def _snapshots(self) -> list[Snapshot]:
        table = self.tables["snapshots"]
        stored = zip(self.texts("snapshots", "name"), table["time_us"], table["searched"])
        end_us = max([self.header.time_us, *table["time_us"][-1:]])
        searched = "leak-check" in self.header.features or any(table["searched"])
        return [
            Snapshot(position, name, time_us, bool(flag))
            for position, (name, time_us, flag) in enumerate(
                [("start", 0, False), *stored, ("end", end_us, searched)]
            )
        ]

    @property
    def latest_search(self) -> Snapshot | None:
        """Where the end's lost and kept figures come from. Only --leak-check searches at exit."""
        final = self.header.final_search
        searches = [snapshot for snapshot in self.snapshots if snapshot.searched]
        return searches[-1 if final or len(searches) == 1 else -2] if searches else None

    def made_search(self, snapshot: Snapshot) -> bool:
        return snapshot.searched and (
            snapshot != self.snapshots[-1] or snapshot == self.latest_search
        )

    def changes(
        self, key: str, table: str = "sites"
    ) -> Iterator[tuple[Snapshot, Sequence[int], Sequence[int]]]:
        """Each stored snapshot, the rows that changed since the one before, and their values."""
        [name] = [name for name, target in CHANGES.items() if target == table]
        skips, values, first = self.tables[name]["skip"], self.tables[name][key], 0
        for snapshot, rows in zip(self.snapshots[1:], self.tables["snapshots"][name]):
            last = first + rows
            changed = [row + skipped for row, skipped in enumerate(accumulate(skips[first:last]))]
            yield snapshot, changed, values[first:last]
            first = last

    def history(self, key: str, table: str = "sites") -> Iterator[tuple[Snapshot, Sequence[int]]]:
        """A column at every snapshot in turn. Each column is valid only until the next."""
        column = [0] * len(self.tables[table])
        yield self.snapshots[0], column
        for snapshot, rows, values in self.changes(key, table):
            for row, value in zip(rows, values):
                column[row] = value
            yield snapshot, column
        yield self.snapshots[-1], self.tables[table][key]

    def column_at(self, snapshot: Snapshot, key: str, table: str = "sites") -> Sequence[int]:
        if snapshot == self.snapshots[-1]:
            return self.tables[table][key]
        return next(column for when, column in self.history(key, table) if when == snapshot)
