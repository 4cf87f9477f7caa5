# SPDX-License-Identifier: GPL-2.0-or-later
"""Divides an image's live bytes at any moment among its sites.

A file has them by site at snapshots and at peaks alone. Of those, the one whose total is nearest is
taken, and scaled if it must be.
"""

from __future__ import annotations

from .history import History
from .image import Image
from .moments import States

Shares = dict[int, int]  # By the image's rows of sites.


def live_bytes(history: History, state: int) -> Shares:
    entries = history.between(0, state)
    values = history.values("live_bytes", entries.values())
    return {row: value for row, value in zip(entries, values) if value > 0}


def nearest(image: Image, states: States, joint_us: int, level: int) -> Shares:
    if not level:
        return {}
    history, state = image.own["sites"], min(states.near(joint_us), image.final)
    at_own_peak = image.peaks.get("peak_bytes", {})
    known = [live_bytes(history, state), _at_phase_peak(image, joint_us), at_own_peak]
    if joint_us == image.offset_us + image.peak_time_us:
        known.reverse()
    known = [shares for shares in known if any(shares.values())]
    known = known or [live_bytes(history, states.live_bytes.index(max(states.live_bytes)))]
    return min(known, key=lambda shares: abs(sum(shares.values()) - level))


def _at_phase_peak(image: Image, joint_us: int) -> Shares:
    """At the highest moment between the two named snapshots around this time."""
    table = image.tables.get("phase_peaks")
    if table is None:
        return {}
    ends = [s for s in image.snapshots if s.name and image.offset_us + s.time_us >= joint_us]
    first = image.fork.position if image.fork else 0
    state = ends[0].position - first if ends else image.final
    shares, inherited = live_bytes(image.own["sites"], state), image.tables["sites"]["inherited"]
    for snapshot, site, size in zip(table["snapshot"], table["site"], table["peak_bytes"]):
        if snapshot + 1 == first + state and not inherited[site]:
            shares[site] = size
    return shares


def scaled(shares: Shares, total: int) -> Shares:
    """In the same proportions, but adding up to `total`."""
    known = sum(shares.values())
    if known == total:
        return shares
    if not known or not total:
        return {}
    result = {row: share * total // known for row, share in shares.items()}
    result[max(result, key=result.__getitem__)] += total - sum(result.values())
    return result
