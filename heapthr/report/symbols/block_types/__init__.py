# SPDX-License-Identifier: GPL-2.0-or-later
"""The type of each site's blocks, where it is certain, and None where it is not.

In order of trust: what the program declared, what the standard library's frames say (`library`),
and what the allocating source line says (`source`). Valgrind gives an inlined frame no class, so
where that leaves a type open and the program is at hand, its debug information is asked again.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from ... import progress
from ...errors import ReportError
from ...options import Options
from ...profile.model import Profile
from ...profile.stacks import INLINED, Frame, Stacks
from .. import addr2line, libraries
from . import library
from .files import Sources


class Types(NamedTuple):
    of_site: Sequence[str | None]
    newer_sources: set[str]  # Files that were not used, since they changed after the build.
    missing_sources: set[str]
    namesakes: dict[str, set[int]]  # Names that the source gives to objects of several sizes.


def find(profile: Profile, options: Options) -> Types:
    stacks, sites = profile.stacks, profile.tables["sites"]
    sources = Sources(options.source_dirs, profile.header)
    from_library = cache(lambda node: library.type_of(stacks.walk(node)))
    in_library = cache(lambda frame: libraries.is_standard_library(stacks.frames[frame]))
    from_source = cache(lambda frame: sources.allocation_at(stacks.frames[frame]))
    may_be_folded = cache(sources.may_be_folded)
    types = profile.texts("sites", "type")
    single: dict[tuple[str | None, int | None], list[int]] = {}
    crowded: dict[tuple[int, Hashable], list[int]] = {}
    unsettled: dict[Frame, list[int]] = {}
    for row, node in enumerate(profile.site_node):
        if not row & 0xFFF:
            progress.step("naming types", row, len(types))
        if node is None or types[row] is not None:
            continue
        frame = stacks.node_frame[node]
        if in_library(frame):
            types[row] = from_library(node)
            if types[row] is None and stacks.frames[frame].kind == INLINED:
                unsettled.setdefault(stacks.frames[frame], []).append(row)
        elif allocation := from_source(frame):
            caller = next(islice(stacks.walk(node), 1, None), None)
            if caller and may_be_folded(stacks.frames[frame], caller):
                continue
            types[row] = allocation.type
            if allocation.single:
                single.setdefault(stacks.frames[frame][1:3], []).append(row)
            elif allocation.most_calls:
                crowded.setdefault((allocation.most_calls, _place(stacks, node)), []).append(row)

    for inlined, name in _from_debug_information(list(unsettled), options.debug_dirs):
        for row in unsettled[inlined]:
            types[row] = name

    # One object has one size. A line with several also holds a call that left no frame.
    allocs = sites["allocs"] if "allocs" in sites.schema else [1] * len(types)
    sizes_of: dict[str, set[int]] = {}
    for rows in single.values():
        sizes = {sites["block_size"][row] for row in rows if allocs[row]}
        if len(sizes) > 1:
            for row in rows:
                types[row] = None
        elif name := types[rows[0]]:
            sizes_of.setdefault(name, set()).update(filter(None, sizes))
    namesakes = {name: sizes for name, sizes in sizes_of.items() if len(sizes) > 1}
    # An array has any size, but a line with more calls than it spells out holds such a call too.
    for (most_calls, _), rows in crowded.items():
        calls = {next(stacks.walk(profile.site_node[row])).offset for row in rows}
        if len(calls) > most_calls:
            for row in rows:
                types[row] = None
    return Types(types, sources.newer, sources.missing, namesakes)


def _place(stacks: Stacks, node: int) -> Hashable:
    """One compiled copy of a line: it, and the lines that it is inlined into."""
    lines = []
    for frame in stacks.walk(node):
        lines.append((frame.function, frame.file, frame.line))
        if frame.kind != INLINED:
            break
    return tuple(lines)


def _from_debug_information(
    frames: list[Frame], debug_dirs: Sequence[str]
) -> Iterator[tuple[Frame, str | None]]:
    by_build: dict[str, list[Frame]] = {}
    for frame in frames:
        if frame.object and frame.object.build_id and frame.offset is not None:
            by_build.setdefault(frame.object.build_id, []).append(frame)
    paths = sorted({frame.object.path for frame in frames if frame.object})
    for build_id, path in addr2line.find_files(set(by_build), debug_dirs, paths).items():
        progress.step("naming types")
        try:
            answers, _ = addr2line.ask(path, [frame.offset or 0 for frame in by_build[build_id]])
        except ReportError:
            continue  # These types stay unknown, and the report tells how many do.
        for frame in by_build[build_id]:
            calls = answers.get(frame.offset or 0, ())
            yield frame, library.type_of(Frame(*call, None, None, INLINED) for call in calls)
