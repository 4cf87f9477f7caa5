# SPDX-License-Identifier: GPL-2.0-or-later
"""Puts images on one clock, and makes a tree of processes of them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from ..profile.processes import Process
from ..symbols.names import base_name
from .image import Identity, Image

_ENDINGS = ("exit", "signal", "exec")
_WORDS_OF_A_ROLE = (
    3  # The rest of a title tells a worker's state: `postgres: ann shop [local] idle`
)


def runs(images: Sequence[Image]) -> list[list[Image]]:
    """Each run's images, the oldest first. Sets all that Image leaves to this module."""
    _guess_runs([image for image in images if image.is_old])
    by_run: dict[Hashable, list[Image]] = {}
    for image in sorted(images, key=_birth):
        by_run.setdefault(image.run, []).append(image)
    found = sorted(by_run.values(), key=lambda run: run[0].header.start_unix_us)
    # The monotonic clock is exact within a run, but runs may come from different machines.
    for run in found:
        first = run[0].header
        for image in run:
            image.offset_us = first.start_unix_us - first.start_monotonic_us
            image.offset_us += image.header.start_monotonic_us
    origin_us = min(image.start_us for image in images)
    for image in images:
        image.offset_us -= origin_us
    for run in found:
        _guess_ancestors(run)
        _make_processes(run)
        _set_ends(run)
    return found


def _birth(image: Image) -> tuple[int, int]:
    return image.header.start_monotonic_us + image.birth_us, image.header.pid


def _guess_runs(images: list[Image]) -> None:
    """An old file names no run. Forks share a start; an exec has its parent's pid or its own."""
    by_start: dict[Hashable, Image] = {}
    by_pid: dict[int, Image] = {}
    for image in sorted(images, key=_birth):
        before = by_pid.get(image.header.pid)
        relative = by_start.get(image.identity[:2])
        if any(option.startswith("--exec-lineage=") for option in image.header.options):
            relative = relative or before or by_pid.get(image.parent_pid)
        image.run = relative.run if relative else image.identity[:2]
        by_start[image.identity[:2]] = by_pid[image.header.pid] = image


def _guess_ancestors(run: list[Image]) -> None:
    """An old file names its parent only while that lives. The orphan's is the latest to have ended."""
    elders: dict[Hashable, dict[int, Image]] = {}
    for image in run:
        known = elders.setdefault(image.identity[:2], {})
        if image.is_old and image.fork:
            orphaning = (e for e in reversed(known.values()) if _is_outlived(e, image))
            parent = known.get(image.parent_pid) or next(orphaning, None)
            absent = image.identity._replace(pid=image.parent_pid, fork_us=None)
            image.ancestors = [parent.identity, *parent.ancestors] if parent else [absent]
            image.parent_pid = image.ancestors[0].pid
        if image.parent_pid == image.header.parent_pid or not image.fork or len(known) < 2:
            known[image.header.pid] = image


def _is_outlived(elder: Image, image: Image) -> bool:
    return image.birth_us <= elder.last_write_us <= image.last_write_us


def _make_processes(run: list[Image]) -> None:
    latest: dict[int, Image] = {}
    by_identity: dict[Identity, Image] = {}
    processes: dict[Process, Image] = {}
    for image in run:
        header, before = image.header, latest.get(image.header.pid)
        if before and not image.fork and before.header.reason not in ("exit", "signal"):
            before.replaced, process = True, before.process
        else:
            elders = [by_identity.get(ancestor) for ancestor in image.ancestors]
            parent = next(filter(None, elders), None) or latest.get(image.parent_pid)
            process = Process(
                header.pid, image.parent_pid, "", [], [], image.start_us, 0, "", None, False, 0
            )
            process.parent, process.inherited_bytes = (
                parent.process if parent else None,
                image.inherited_bytes,
            )
        process.title, process.command = image.title or " ".join(header.command), header.command
        process.last_write_us = image.offset_us + image.last_write_us
        process.reason, process.signal = header.reason, header.signal
        process.files.append(image.name)
        image.process = process
        latest[header.pid] = by_identity[image.identity] = processes[process] = image
    for process, image in processes.items():
        process.kind = _kind(process, image.title)


def _kind(process: Process, title: str | None) -> tuple[int, Hashable]:
    """The key by which processes form pools and match in a diff: depth in the tree, and role.

    It holds nothing that a rebuild or another run would change.
    """
    depth, elder = 0, process.parent
    if elder is not None:
        depth = elder.kind[0] + 1
    if title is not None and elder is not None:
        return depth, tuple(re.sub(r"\d+", "*", title).split()[:_WORDS_OF_A_ROLE])
    if elder is None or elder.command[:1] == process.command[:1]:
        return depth, None
    return depth, base_name(next(iter(process.command), ""))


def _set_ends(run: list[Image]) -> None:
    """A killed process leaves a checkpoint, like one that still runs; but its child has a new parent."""
    orphaning = {i.ancestors[0] for i in run if i.ancestors and i.header.parent_pid != i.parent_pid}
    last_us = max(image.offset_us + image.last_write_us for image in run)
    for image in run:
        image.ended = (
            image.header.reason in _ENDINGS or image.replaced or image.identity in orphaning
        )
        image.until_us = 1 + (image.offset_us + image.last_write_us if image.ended else last_us)
        image.process.ended = image.ended
