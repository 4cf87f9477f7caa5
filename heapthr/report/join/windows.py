# SPDX-License-Identifier: GPL-2.0-or-later
"""The two figures of a window that are no plain difference: its peak, and its survivors."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from ..profile.model import Profile
from ..profile.processes import WindowPeak
from ..profile.schema import Table
from . import curves, shares
from .curves import Curve
from .image import Image
from .moments import Moment, States
from .tables import Builder
from .timeline import Timeline


def add_peak(
    profile: Profile, builder: Builder, timeline: Timeline, start: Moment, end: Moment
) -> None:
    """Sets `window_peak`. An image with a snapshot of either name has its own time for it."""
    parts: dict[Image, tuple[Curve, Curve]] = {}
    for image, states in builder.states.items():
        adopted = _between(timeline.adopted[image], start.time_us, end.time_us)
        parts[image] = _own_curve(image, states, timeline.own[image], start, end), adopted
    total = curves.total(curve for pair in parts.values() for curve in pair)
    height, time_us = total.highest(0, profile.header.time_us + 1)
    rises: dict[int, int] = {}
    for image, (own, adopted) in parts.items():
        states, rows, history = builder.states[image], builder.site_rows[image], image.own["sites"]
        at_us = min(max(time_us, states.time_us(start)), states.time_us(end))
        level = own.high(time_us)
        held = shares.live_bytes(image.adopted, image.adopted.at(time_us))
        for sign, part in (
            (1, shares.scaled(shares.nearest(image, states, at_us, level), level)),
            (1, shares.scaled(held, adopted.high(time_us))),
            (-1, shares.live_bytes(history, states.at(start))),
            (-1, shares.live_bytes(image.adopted, image.adopted.at(start.time_us))),
        ):
            for row in part.keys() & rows.keys():
                rises[rows[row]] = rises.get(rows[row], 0) + sign * part[row]
    # As a table, so that --focus and its kin narrow it with the others.
    table = profile.tables["window_rises"] = Table("", profile.tables["own_peaks"].schema)
    table.add(len(rises), {"site": list(rises), "peak_bytes": list(rises.values())})
    time_us = min(max(time_us, start.time_us), end.time_us)
    profile.window_peak = WindowPeak(height, sum(rises.values()), time_us)


def _between(curve: Curve, start_us: int, end_us: int, most: int = 2**62) -> Curve:
    """A part of a curve, level before and after."""
    part = Curve()
    part.add(0, min(most, curve.high(start_us)), 0)
    for time_us, high in zip(curve.times, curve.highs):
        if start_us < time_us <= end_us:
            part.add(time_us, min(most, high), 0)
    return part


def _own_curve(image: Image, states: States, curve: Curve, start: Moment, end: Moment) -> Curve:
    """A bin that straddles a snapshot may have its high outside the window, which `highs` tells."""
    first, last, most = states.at(start), states.at(end), 2**62
    start_us, end_us, table = states.time_us(start), states.time_us(end), image.tables.get("highs")
    if table and start.name and end.name and states.has(start) and states.has(end):
        before = image.fork.position if image.fork else 0
        rows = zip(table["snapshot"], table["thread"], table["high"])
        highs = [
            high for at, thread, high in rows if thread is None and first <= at - before < last
        ]
        most = max(highs, default=0) - image.held.low(end_us - image.offset_us)
        most = max(most, states.live_bytes[first], states.live_bytes[last])
    inside, part = _between(curve, start_us, end_us, most), Curve()
    part.add(0, states.live_bytes[first], 0)
    for time_us, high in zip([start_us, *inside.times[1:]], [inside.high(0), *inside.highs[1:]]):
        part.add(max(start_us, time_us), high, 0)
    if states.has(end):
        part.add(end_us + 1, states.live_bytes[last], 0)
    return part


def add_survivors(builder: Builder, moments: Sequence[Moment]) -> None:
    """Renumbers each image's phases. That takes every named snapshot in all that then ran."""
    named, table = [moment for moment in moments if moment.name], builder.tables["late_frees"]
    phases: dict[Image, list[int]] = {}
    for image, states in builder.states.items():
        at = [states.at(moment) for moment in named]
        missed = any(not states.has(m) and 0 < s < states.gone for m, s in zip(named, at))
        recorded = image.tables.get("phases", {}).get("with_late_frees", [0])[0]
        starts = [0, *(state for state, s in enumerate(image.snapshots, 1) if s.name)]
        if missed or at != sorted(at) or recorded < image.first_phase + len(starts):
            return
        phases[image] = [0] * image.first_phase + [bisect_right(at, state) for state in starts]
    for image, joint in phases.items():
        source, rows = image.tables.get("late_frees"), builder.site_rows[image]
        if source:
            picked = [
                (rows[site], joint[born], joint[freed], blocks, size)
                for site, born, freed, blocks, size in zip(*(source[key] for key in table.schema))
                if site in rows and image.first_phase <= born < freed < len(joint)
            ]
            table.add(len(picked), dict(zip(table.schema, map(list, zip(*picked)))))
    builder.tables["phases"].add(1, {"with_late_frees": [len(named) + 1]})
