# SPDX-License-Identifier: GPL-2.0-or-later
"""The resident sets of several processes, added up. A page that they share counts in each."""

from __future__ import annotations

from collections.abc import Sequence

from ..profile.model import Snapshot
from ..profile.resident import Division, ResidentSet, Step
from . import curves
from .image import Image


def joined(images: Sequence[Image], snapshots: Sequence[Snapshot]) -> ResidentSet:
    """A sum is given only if every process that it covers has its figure."""
    divisions = {
        snapshot.position: found
        for snapshot in snapshots[1:]
        if snapshot.name and (found := _divisions(images, snapshot, snapshot == snapshots[-1]))
    }
    return ResidentSet(_steps(images), divisions)


def _steps(images: Sequence[Image]) -> list[Step]:
    if any(image.header.recorder != "native" for image in images):
        return []
    total = curves.total(map(_curve, images))
    times, highs = total.times[1:], total.highs[1:]
    return [Step(start, end, high, high) for start, end, high in zip(times, times[1:], highs)]


def _curve(image: Image) -> curves.Curve:
    curve = curves.Curve()
    for step in image.resident.steps:
        if step.end_us > image.birth_us:  # A child's file begins with its parent's past.
            start_us = min(max(step.start_us, image.birth_us), image.last_write_us)
            curve.add(image.offset_us + start_us, step.high, step.high)
            curve.add(image.offset_us + step.end_us, step.end, step.end)
    curve.add(image.until_us, 0, 0)
    return curve


def _divisions(images: Sequence[Image], joint: Snapshot, is_end: bool) -> list[Division]:
    found: list[Division] = []
    for image in images:
        own = next((s.position for s in image.snapshots if s.name == joint.name), None)
        if is_end:
            counts, own = not image.replaced, image.end_position
        else:
            counts = own is not None or image.start_us <= joint.time_us < image.until_us
        if counts:
            if own not in image.resident.divisions:
                return []
            found += image.resident.divisions[own]
    return found
