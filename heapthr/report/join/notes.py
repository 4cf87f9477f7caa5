# SPDX-License-Identifier: GPL-2.0-or-later
"""What the reader of a joint report must know: what was left out, and how exact the figures are."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from .. import units
from ..profile.model import Note
from .image import Image
from .sources import Sources
from .timeline import Peak

_MOST_NAMED = 3

OF_WINDOW_PEAK = Note(
    "joint-peak",
    "The window's peak is the highest sum of the processes' timelines, so the true one may be lower."
    " The stacks' shares are from each process's nearest snapshot or peak.",
)


def _some(words: Sequence[object]) -> str:
    more = len(words) - _MOST_NAMED
    return ", ".join(map(str, words[:_MOST_NAMED])) + f" and {more:,} more" * (more > 0)


def _processes(images: Sequence[Image]) -> str:
    pids = list(dict.fromkeys(image.header.pid for image in images))
    return f"process{'es' * (len(pids) > 1)} {_some(pids)}"


def of_files(sources: Sources) -> Iterator[Note]:
    if sources.unread:
        more = len(sources.unread) - _MOST_NAMED
        reasons = " ".join(f"{why.rstrip('.')}." for why in sources.unread[:_MOST_NAMED])
        yield Note(
            "unread-files",
            f"{units.plural(len(sources.unread), 'file')} could not be read, so the figures may be"
            f" too low: {reasons}" + f" And {more:,} more." * (more > 0),
        )
    left_out = []
    if sources.foreign:
        left_out.append(f"{_some(list(map(os.path.basename, sources.foreign)))} (no profile)")
    if sources.superseded:
        count = units.plural(sources.superseded, "file")
        left_out.append(f"{count} (a copy, or an earlier write of a process)")
    if left_out:
        yield Note("other-files", f"Left out: {'; '.join(left_out)}.")


def of_runs(runs: list[list[Image]]) -> Iterator[Note]:
    if len(runs) > 1:
        yield Note(
            "unrelated-runs",
            f"These files come from {len(runs):,} unrelated runs, begun by"
            f" {_processes([run[0] for run in runs])}. They are added up on the wall clock. Give"
            " each run a folder of its own, and compare two with --diff.",
        )


def of_images(images: Sequence[Image], everyone: Sequence[Image]) -> Iterator[Note]:
    if old := [image for image in images if image.is_old]:
        yield Note(
            "old-files",
            f"An older heapthr recorded {_processes(old)}, without titles, and without telling"
            " inherited blocks from a child's own. A child counts for what it added to each site"
            " since its fork, so its figures may be too low, and shared mappings may count twice."
            " Profile again for exact figures.",
        )
    known = {image.identity for image in everyone}
    orphans = [image for image in images if image.ancestors and image.ancestors[0] not in known]
    if orphans:
        parents = _some(sorted({image.parent_pid for image in orphans}))
        yield Note(
            "missing-parent",
            f"There is no profile here of the parent ({parents}) of {_processes(orphans)}. What"
            " its descendants still hold of it counts once, under the oldest.",
        )
    if running := [image for image in images if image.header.reason == "checkpoint"]:
        yield Note(
            "checkpoint",
            f"The last write of {_processes(running)} is a checkpoint, so what came later is not"
            " here. Such a process is taken to hold the same until the run's last write.",
        )
    recordings = {
        (image.header.sample_bytes, "pages-as-heap" in image.header.features) for image in images
    }
    if len(recordings) > 1:
        text = (
            "These files differ in --sample or --pages-as-heap, so their sums mix unlike figures."
        )
        yield Note("mixed-recordings", text)
    searched = [image.searched for image in images]
    if any(searched) and not all(searched):
        unsearched = _processes([image for image in images if not image.searched])
        yield Note("partly-searched", f"No leak search was made in {unsearched}.")
    yield from _of_files_themselves(images)


def _has_mapped(image: Image) -> bool:
    histories = image.own["sites"], image.adopted
    return not image.fork or any(any(h.columns.get("mapped_bytes", ())) for h in histories)


def _of_files_themselves(images: Sequence[Image]) -> Iterator[Note]:
    """Like workers have like notes, so those that differ only in their figures are told once."""
    kinds: dict[tuple[str, str], tuple[str, list[Image]]] = {}
    for image in images:
        for note in image.notes:
            # A child's file speaks of what it inherited too. The report judges names for itself.
            if note.kind == "unnamed" or (note.kind == "mapped" and not _has_mapped(image)):
                continue
            wording = re.sub(r"\d[\d,.]*( ?[KMGT]?i?B\b)?", "", note.text)
            kinds.setdefault((note.kind, wording), (note.text, []))[1].append(image)
    for (kind, _), (text, (first, *others)) in kinds.items():
        alike = f" (and likewise in {len(others):,} more)" * bool(others)
        yield Note(kind, f"In process {first.header.pid}{alike}: {text}")


def of_peak(images: Sequence[Image], peak: Peak, estimated_bytes: int) -> Note:
    text = "The joint peak is the highest sum of the processes' timelines"
    if any(image.is_old and image.fork for image in images):
        text += ", less what each child had at its fork. With these files it is only an estimate."
    elif peak.least_bytes == peak.bytes:
        text += ", and is exact here."
    else:
        gap = peak.bytes - peak.least_bytes
        text += (
            f". The true one is up to {units.size(gap)} ({units.percent(gap, peak.bytes)}) lower, as"
            " their highs within a time slice may not have met."
        )
    if estimated_bytes:
        share = units.percent(min(estimated_bytes, peak.bytes), peak.bytes)
        text += f" For {share} of it, the stacks' shares are scaled from the nearest snapshot."
    return Note("joint-peak", text)
