# SPDX-License-Identifier: GPL-2.0-or-later
"""The type of each site's blocks, where it is certain, and None where it is not.

In order of trust: what the program declared, what the standard library's frames say (`library`),
and what the allocating source line says (`source`).
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .. import names, progress
from ..profile import Profile
from . import library
from .source import Sources


class Types(NamedTuple):
    of_site: Sequence[str | None]
    newer_sources: set[str]  # Files that were not used, since they changed after the build.
    missing_sources: set[str]


def find(profile: Profile, source_dirs: Sequence[str]) -> Types:
    stacks, sites = profile.stacks, profile.tables["sites"]
    sources = Sources(source_dirs, profile.header.start_unix_us // 10**6)
    from_library = cache(lambda node: library.type_of(stacks.walk(node)))
    in_library = cache(lambda frame: names.is_cxx_library(stacks.frames[frame]))
    from_source = cache(lambda frame: sources.allocation_at(stacks.frames[frame]))
    types = profile.texts("sites", "type")
    single: dict[tuple[str | None, int | None], list[int]] = {}
    for row, node in enumerate(profile.site_node):
        if not row & 0xFFF:
            progress.step("naming types", row, len(types))
        if node is None or types[row] is not None:
            continue
        frame = stacks.node_frame[node]
        if in_library(frame):
            types[row] = from_library(node)
        elif allocation := from_source(frame):
            types[row] = allocation.type
            if allocation.single:
                single.setdefault(stacks.frames[frame][1:3], []).append(row)

    # One object has one size. A line with several also holds a call that left no frame.
    allocs = sites["allocs"] if "allocs" in sites.schema else [1] * len(types)
    for rows in single.values():
        if len({sites["block_size"][row] for row in rows if allocs[row]}) > 1:
            for row in rows:
                types[row] = None
    return Types(types, sources.newer, sources.missing)
