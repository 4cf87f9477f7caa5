# SPDX-License-Identifier: GPL-2.0-or-later
"""The view of a window, with the figures that are no plain difference: its peaks and survivors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from operator import add

from ..errors import ReportError
from ..options import Options
from ..profile.model import Note, Profile, Snapshot, Thread
from . import survivors, window_peaks
from .joint_peaks import JointPeaks
from .metrics import PEAKS, SURVIVORS, Metric, asked_keys
from .view import Peak, View, snapshot_label

_MEANINGS = {
    "peak_bytes": "live bytes up to the process's highest moment",
    "thread_peak_bytes": "live bytes up to each thread's own highest moment",
}
_NO_SITES = (
    "Its sites are not known: they are recorded only for the highest moment from one named snapshot"
    " to the next. Give --from and --to named snapshots to see them."
)


class Window(View):
    start: Snapshot

    def __init__(
        self,
        profile: Profile,
        options: Options,
        metric: Metric,
        threads: list[Thread],
        moments: tuple[Snapshot, Snapshot, Snapshot],
    ) -> None:
        """The moments are its start, its end, and that at which survivors must be live."""
        start, end, at = moments
        # From a timed snapshot a peak may lack its sites, so it is shown only when asked for.
        named, asked = start.name is not None and end.name is not None, asked_keys(options)
        recorded = window_peaks.recorded(profile)
        self._peak_keys = [key for key in PEAKS if recorded and (named or key in asked)]
        self._peaks: window_peaks.WindowPeaks | JointPeaks
        self._peaks = window_peaks.WindowPeaks(profile, start, end)
        if profile.window_peak is not None:
            self._peak_keys, self._peaks = ["peak_bytes"], JointPeaks(profile, profile.window_peak)
        self._spare_rows = {} if named else self._add_spare_rows(profile)
        super().__init__(profile, options, metric, threads, start, end)
        if any(thread.row in self._spare_rows for thread in threads):
            if not self.all_stacks:
                raise ReportError(f"this window's peak can't be narrowed to stacks. {_NO_SITES}")
            text = f"A peak of this window is exact for the process and each thread. {_NO_SITES}"
            self.notes.append(Note("window-sites", text))
        self._no_survivors = survivors.refusal(profile, *moments)
        self._survivors = survivors.Survivors(profile, start, end)
        if self._no_survivors is None:
            self.survivors_at, self.counters = at, [*self.counters, *survivors.COUNTERS]

    def _shares(self, key: str) -> window_peaks.Shares:
        return self._peaks.of_process if key == "peak_bytes" else self._peaks.of_threads

    def _add_spare_rows(self, profile: Profile) -> dict[int, int]:
        """A site with no frames stands in for those of a thread whose peak has none recorded."""
        rises = (self._shares(key).of_threads for key in self._peak_keys)
        threads = sorted({thread for of in rises for thread, rise in of.items() if rise})
        first = len(profile.site_node)
        if threads:
            profile.site_node = [*profile.site_node, *[None] * len(threads)]
            profile.tables["sites"].add(len(threads), {"thread": threads})
        return {thread: first + index for index, thread in enumerate(threads)}

    def has(self, key: str) -> bool:
        return key in self._peak_keys if key in PEAKS else super().has(key)

    def require(self, metric: Metric) -> None:
        """Refuses one of the window's own metrics that the profile has no record of."""
        if metric.key in SURVIVORS and self._no_survivors:
            raise self._no_survivors
        if metric.key in PEAKS and not self.has(metric.key):
            raise ReportError(
                f"{self.profile.name} has no record of a window's own peak. An older heapthr wrote"
                " none, and a thread's takes the file of a single process. Leave out --from and"
                " --to, or use the metric live."
            )

    def _make_column(self, key: str, table: str = "sites") -> Sequence[int]:
        if key in SURVIVORS:
            return self._survivors.column(key, self.survivors_at or self.end)
        if key not in PEAKS:
            return super()._make_column(key, table)
        of_sites, of_threads = self._shares(key)
        column = of_sites + [0] * (len(self.site_thread) - len(of_sites))
        for thread, row in self._spare_rows.items():
            column[row] = of_threads.get(thread, 0)
        return column

    def process_peak(self) -> Peak:
        return self._peaks.of_whole_process() if self.has("peak_bytes") else super().process_peak()

    def peak_time_us(self, thread: Thread | None = None) -> int:
        if not self.has("thread_peak_bytes" if thread else "peak_bytes"):
            return super().peak_time_us(thread)
        return self._peaks.time_us(thread.row if thread else None)

    def ceiling(self, threads: Iterable[int] | None) -> int | None:
        """A bound on the live bytes of some threads, or with None of the process, if one is known."""
        if isinstance(self._peaks, JointPeaks) or not window_peaks.recorded(self.profile):
            return None
        return self._peaks.ceiling(threads)

    def at_peak(self, metric: Metric) -> View:
        """All that stood at one of the window's two peaks, and not just what it had gained."""
        before = self.profile.column_at(self.start, "live_bytes")
        return _Standing(self, metric, list(map(add, before, self.column(metric.key) or ())))

    def surviving_at(self, snapshot: Snapshot) -> View:
        return _Standing(self, self.metric, self._survivors.column(self.metric.key, snapshot))

    def survivor_levels(self, key: str) -> Iterator[tuple[Snapshot, list[int]]]:
        return self._survivors.thread_levels(key, self.survivors_at or self.end)

    def own_meaning(self, metric: Metric) -> str | None:
        if metric.key in SURVIVORS and self.survivors_at:
            return f"bytes still live at {snapshot_label(self.survivors_at)}, of those allocated"
        return _MEANINGS.get(metric.key)


class _Standing(View):
    """A moment at which one counter alone is known."""

    def __init__(self, window: Window, metric: Metric, column: Sequence[int]) -> None:
        super().__init__(window.profile, window.options, metric, window.threads, None, window.end)
        self._column = column

    def has(self, key: str) -> bool:
        return key == self.metric.key

    def _make_column(self, key: str, table: str = "sites") -> Sequence[int]:
        return self._column
