# SPDX-License-Identifier: GPL-2.0-or-later
"""A window's own peaks: how far live bytes rose above their level at its start.

The table `highs` has the highest level of the process and of each thread in every *interval*, the
time from one snapshot to the next, so the height of a peak is exact in any window. Sites' shares
are recorded only for the peaks of a *phase*, the time from one named snapshot to the next. They are
known if the window's peak is also its phase's, as it always is between named snapshots.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ..profile.model import Profile, Snapshot
from .metrics import PEAKS
from .view import Peak


class High(NamedTuple):
    """A row of `highs`."""

    position: int  # Of the snapshot that ends the interval.
    thread: int | None  # None for the process.
    start: int
    high: int
    at_high: int
    end: int
    time_us: int


class Shares(NamedTuple):
    """One of the two peaks, divided up."""

    of_sites: list[int]
    of_threads: dict[int, int]  # For the threads whose sites are not known.


def recorded(profile: Profile) -> bool:
    has_counters = {"live_bytes", *PEAKS} <= profile.tables["sites"].schema.keys()
    return has_counters and len(profile.tables["highs"]) > 0


def _highest(highs: Iterable[High]) -> dict[int | None, High]:
    """For each thread and the process, the first interval in which it was at its highest."""
    best: dict[int | None, High] = {}
    for high in highs:
        if high.high > best.setdefault(high.thread, high).high:
            best[high.thread] = high
    return best


class WindowPeaks:
    def __init__(self, profile: Profile, start: Snapshot, end: Snapshot) -> None:
        self._profile, self._start = profile, start
        self._phase_ends = [s.position for s in profile.snapshots if s.name is not None]
        self._highs = self._read(start.position, end.position)
        self._at_start = {high.thread: high.start for high in reversed(self._highs)}
        self._peaks = {
            thread: high
            for thread, high in _highest(self._highs).items()
            if high.high > self._at_start[thread]
        }

    def _read(self, start: int, end: int) -> list[High]:
        table = self._profile.tables["highs"]
        first, last = (bisect_left(table["snapshot"], position) for position in (start, end))
        positions = (snapshot + 1 for snapshot in table["snapshot"][first:last])
        return list(map(High, positions, *(table[key][first:last] for key in High._fields[1:])))

    def time_us(self, thread: int | None = None) -> int:
        peak = self._peaks.get(thread)
        return peak.time_us if peak else self._start.time_us

    def ceiling(self, threads: Iterable[int] | None) -> int:
        """What these threads' sum, or with None the process, never exceeded in the window."""
        if threads is None:
            return self.of_whole_process().height
        return sum(map(self._thread_heights.__getitem__, threads))

    @cached_property
    def _thread_heights(self) -> list[int]:
        profile = self._profile
        heights = [0] * len(profile.threads)
        at_start = profile.column_at(self._start, "live_bytes")
        for thread, live in zip(profile.tables["sites"]["thread"], at_start):
            heights[thread] += live
        for thread, peak in self._peaks.items():
            if thread is not None:
                heights[thread] = peak.high
        return heights

    def of_whole_process(self) -> Peak:
        start = self._at_start.get(None, 0)
        height = self._peaks[None].high if None in self._peaks else start
        return Peak(height, height - start)

    def _phases_of(self, peaks: Sequence[High]) -> dict[int | None, int]:
        """For each peak that is its phase's too, the position of that phase's end."""
        ends, best = self._phase_ends, {}
        found = {}
        for peak in peaks:
            phase = bisect_left(ends, peak.position)
            if phase not in best:
                best[phase] = _highest(self._read(ends[phase - 1], ends[phase]))
            if best[phase].get(peak.thread) == peak:
                found[peak.thread] = ends[phase]
        return found

    @cached_property
    def of_process(self) -> Shares:
        peak, key = self._peaks.get(None), "peak_bytes"
        if peak is None:
            return Shares(self._site_shares(key, {}), {})
        if phases := self._phases_of([peak]):
            everyone = dict.fromkeys(range(len(self._profile.threads)), phases[None])
            return Shares(self._site_shares(key, everyone), {})
        rises = {
            high.thread: (high.at_high if high.position == peak.position else high.end)
            - self._at_start[high.thread]
            for high in self._highs
            if high.thread is not None and high.position <= peak.position
        }
        return Shares(self._site_shares(key, {}), rises)

    @cached_property
    def of_threads(self) -> Shares:
        peaks = {thread: peak for thread, peak in self._peaks.items() if thread is not None}
        phases = self._phases_of(list(peaks.values()))
        known = {thread: phases[thread] for thread in peaks if thread in phases}
        rises = {t: peak.high - self._at_start[t] for t, peak in peaks.items() if t not in known}
        return Shares(self._site_shares("thread_peak_bytes", known), rises)

    def _site_shares(self, key: str, phase_of_thread: dict[int, int]) -> list[int]:
        """Each site's bytes at a peak of its thread's phase, less those at the window's start."""
        profile = self._profile
        site_thread = profile.tables["sites"]["thread"]
        shares = [0] * len(site_thread)
        rows_of_phase: dict[int, list[int]] = {phase: [] for phase in phase_of_thread.values()}
        for row, thread in enumerate(site_thread if phase_of_thread else ()):
            if thread in phase_of_thread:
                rows_of_phase[phase_of_thread[thread]].append(row)
        for snapshot, live in profile.history("live_bytes") if rows_of_phase else ():
            if snapshot == self._start:
                for rows in rows_of_phase.values():
                    for row in rows:
                        shares[row] = -live[row]
            if snapshot.position in rows_of_phase:
                at_peak = self._at_phase_peak(key, snapshot, live)
                for row in rows_of_phase.pop(snapshot.position):
                    shares[row] += at_peak[row]
                if not rows_of_phase:
                    break
        return shares

    def _at_phase_peak(self, key: str, end: Snapshot, live: Sequence[int]) -> Sequence[int]:
        if len(self._phase_ends) == 2:  # The run is one phase.
            return self._profile.tables["sites"][key]
        table, column = self._profile.tables["phase_peaks"], list(live)
        first, last = (bisect_left(table["snapshot"], end.position - back) for back in (1, 0))
        for row, value in zip(table["site"][first:last], table[key][first:last]):
            column[row] = value
        return column
