# SPDX-License-Identifier: GPL-2.0-or-later
"""A window's peak in a joint profile, which join/windows.py has worked out from the timelines."""

from __future__ import annotations

from ..profile.model import Profile
from ..profile.processes import WindowPeak
from .view import Peak
from .window_peaks import Shares


class JointPeaks:
    """Answers as WindowPeaks does, but knows no thread's own peak."""

    def __init__(self, profile: Profile, peak: WindowPeak) -> None:
        table, rises = profile.tables["window_rises"], [0] * len(profile.site_node)
        for site, rise in zip(table["site"], table["peak_bytes"]):
            rises[site] = rise
        self._peak, self.of_process, self.of_threads = peak, Shares(rises, {}), Shares([], {})

    def time_us(self, thread: int | None = None) -> int:
        return self._peak.time_us

    def of_whole_process(self) -> Peak:
        return Peak(self._peak.height, self._peak.rise)
