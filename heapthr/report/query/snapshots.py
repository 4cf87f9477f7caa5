# SPDX-License-Identifier: GPL-2.0-or-later
"""--snapshots: the selected threads' sums at each snapshot, at the cost of what changed."""

from __future__ import annotations

from collections.abc import Sequence

from ..profile.model import Snapshot
from .view import View

KEYS = ("live_bytes", "live_blocks", "allocs", "frees", "allocated_bytes", "freed_bytes")


def totals(view: View, keys: Sequence[str] = KEYS) -> list[tuple[Snapshot, dict[str, int]]]:
    """For every snapshot, `start` and `end` too, the sum of each counter."""
    profile, chosen = view.profile, {thread.row for thread in view.threads}
    selected = [thread in chosen for thread in view.site_thread]
    sums: list[dict[str, int]] = [{} for _ in profile.snapshots]
    for key in filter(view.has, keys):
        column, total = [0] * len(selected), 0
        sums[0][key] = 0
        for snapshot, rows, values in profile.changes(key):
            for row, value in zip(rows, values):
                if selected[row]:
                    total += value - column[row]
                    column[row] = value
            sums[snapshot.position][key] = total
        sums[-1][key] = sum(map(profile.tables["sites"][key].__getitem__, view.rows))
    return list(zip(profile.snapshots, sums))
