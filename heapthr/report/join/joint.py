# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads what a command line names, and joins it if there is more than one image."""

from __future__ import annotations

import fnmatch
import os

from .. import progress
from ..errors import ReportError, suggest
from ..options import Options
from ..profile import reader
from ..profile.model import Header, Profile
from ..profile.processes import Process
from ..query.metrics import asked_keys
from . import family, inheritance, moments, notes, resident, windows
from .image import Image
from .sources import Sources
from .tables import Builder
from .timeline import Timeline


def read(options: Options) -> list[Profile]:
    """The profile, and then any base of a diff. Either both are joint profiles, or neither is."""
    names = [options.files] + ([] if options.diff is None else [[options.diff]])
    asked = bool(options.processes) or options.by == "process"
    if not asked and all(len(paths) == 1 and not os.path.isdir(paths[0]) for paths in names):
        profiles = [reader.read(paths[0]) for paths in names]
    else:
        sides = [Sources(paths) for paths in names]
        for side in sides:
            if side.unread and options.fail_if:
                raise ReportError(f"--fail-if can't judge a part of {side.name}: {side.unread[0]}")
        profiles = [side.only for side in sides if side.only and not asked]
        if len(profiles) < len(sides):
            profiles = _join_sides(sides, options)
        for profile, side in zip(profiles, sides):
            profile.notes[:0] = notes.of_files(side)
            profile.files = side.files
    return profiles


def _join_sides(sides: list[Sources], options: Options) -> list[Profile]:
    """In a diff, a pid is one of the newer run, and chooses the processes of its kind in both."""
    runs = [family.runs(side.images) for side in sides]
    known = [list({image.process: None for image in side.images}) for side in sides]
    chosen: set[Process] = set()
    for pattern in options.processes:
        found = _matching(pattern, known[0])
        if not found:
            raise ReportError(_no_such_process(pattern, sides[0].name, known[0]))
        chosen.update(found)
    if len(sides) > 1:
        kinds = {process.kind for process in chosen}
        chosen.update(p for processes in known for p in processes if p.kind in kinds)
    return [_join(side, own, chosen, options) for side, own in zip(sides, runs)]


def _matching(pattern: str, processes: list[Process]) -> list[Process]:
    if pattern.isascii() and pattern.isdigit():
        return [process for process in processes if str(process.pid) == pattern]
    return [p for p in processes if p.title == pattern or fnmatch.fnmatchcase(p.title, pattern)]


def _no_such_process(pattern: str, name: str, processes: list[Process]) -> str:
    if pattern.isdigit():
        hint = "See --by=process for their pids."
    elif _matching(f"*{pattern}*", processes):
        hint = f"A pattern must match the whole title. Did you mean '*{pattern}*'?"
    else:
        hint = suggest(pattern, (process.title for process in processes))
    return f"--process={pattern} matches no process in {name}. {hint}"


def _join(
    sources: Sources, runs: list[list[Image]], chosen: set[Process], options: Options
) -> Profile:
    """Who answers for what is settled among all images, whichever of them are chosen."""
    everyone = [image for run in runs for image in run]
    inheritance.count_shared_mappings_once(everyone)
    inheritance.pass_on(everyone)
    images = [image for image in everyone if not chosen or image.process in chosen]
    end_us = max(image.until_us for image in images or everyone) - 1
    counters = {counter.key: counter for image in everyone for counter in image.counters}
    if any(image.header.sample_bytes for image in everyone):
        counters.pop("temporary", None)
    timeline = Timeline(images, end_us)
    times = moments.choose(images, end_us)
    start = moments.find(times, options.start or "start", end_us)
    builder = Builder(list(counters), times, timeline, start)
    order = {process: rank for rank, process in enumerate({i.process: None for i in images})}
    for done, image in enumerate(sorted(images, key=lambda i: (order[i.process], -i.start_us))):
        progress.step("joining sites", done, len(images))
        builder.add(image)
    builder.add_snapshots(sources.catalog)
    timeline.fill(builder.tables["timeline"], builder.thread_rows)
    windows.add_survivors(builder, times)
    sources.catalog.fill(builder.tables)

    header = _header(images or everyone, everyone, builder, timeline.peak.time_us)
    told = [*notes.of_runs(runs), *notes.of_images(images, everyone)]
    windowed = options.start is not None or options.end is not None
    if not windowed and options.at is None:
        told.append(notes.of_peak(images, timeline.peak, builder.estimated_bytes))
    profile = Profile(sources.name, header, list(counters.values()), told, builder.tables)
    profile.processes, profile.least_peak_bytes = list(order), timeline.peak.least_bytes
    profile.resident = resident.joined(images, profile.snapshots)
    for image, rows in builder.thread_rows.items():
        for row in rows.values():
            profile.threads[row] = profile.threads[row]._replace(process=image.process)
    if windowed and "peak_bytes" in asked_keys(options):
        end = moments.find(times, options.end or "end", end_us)
        windows.add_peak(profile, builder, timeline, start, end)
        profile.notes.append(notes.OF_WINDOW_PEAK)
    return profile


def _header(images: list[Image], everyone: list[Image], builder: Builder, peak_us: int) -> Header:
    """The joint header: the first process's, with the joint figures and the last one's ending."""
    first, last = everyone[0], max(images, key=lambda image: (not image.ended, image.until_us))
    sites = builder.tables["sites"]
    return first.header._replace(
        command=first.process.command,
        start_unix_us=first.header.start_unix_us - first.offset_us,
        start_monotonic_us=first.header.start_monotonic_us - first.offset_us,
        time_us=max(image.until_us for image in images) - 1,
        reason=last.header.reason,
        signal=last.header.signal,
        peak_bytes=sum(sites["peak_bytes"]) if "peak_bytes" in sites.schema else 0,
        peak_time_us=peak_us,
        features=list({feature: None for image in everyone for feature in image.header.features}),
        # Margins by the coarsest rate hold for the finer ones too.
        sample_bytes=max(image.header.sample_bytes or 0 for image in everyone) or None,
        final_search=any(image.header.final_search for image in images),
    )
