# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds each thread's entry function: the first function of the user's own that it runs.

All of C++'s, Rust's or Python's threads start in one function of the runtime, which says nothing of
their work. The entry function is read from the stacks of a thread's blocks, so profiles of every
version have it.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, filterfalse, islice

from ..profile.model import Profile, Thread
from ..profile.stacks import CALL, CUT, INLINED, INTERPRETED, Frame, Stacks
from . import libraries
from .names import base_name

_STACKS_PER_THREAD = 32  # Its first ones; enough to see whether a closure calls several functions.
_CLOSURE = re.compile(r"\{closure|\{lambda|\$_\d|^operator\(\)")


def _library_starts(profile: Profile) -> set[str]:
    """The start functions that are a library's, by their name, their object or their frames."""
    starts = {thread.start_function for thread in profile.threads if thread.start_function}
    runtimes = {base_name(loaded.path) for loaded in profile.objects if loaded.runtime}
    frames = [frame for frame in profile.stacks.frames if frame.function in starts]
    frames += [Frame(start, None, None, None, None, CALL) for start in starts]
    found = {frame.function or "" for frame in frames if libraries.is_library(frame)}
    return found | {start for start in starts if start.rpartition("+0x")[0] in runtimes}


def _name(frame: Frame) -> str | None:
    """Spelled as a start function is."""
    if frame.function or frame.kind == INLINED or not frame.object or frame.offset is None:
        return frame.function
    return f"{base_name(frame.object.path)}+{frame.offset:#x}"


def _python_target(frames: list[Frame]) -> list[Frame]:
    """What `threading` was given to run, even if it is a library's: a pool's tasks vary."""
    pushed = [frame for frame in frames if frame.kind == INTERPRETED]
    outside = (i for i, f in enumerate(pushed) if base_name(f.file or "") != "threading.py")
    first = next(outside, None)
    if first is None:
        return []
    # `threading` also calls other modules for its own bookkeeping, but not through `run`.
    through_run = any((f.function or "").rpartition(".")[2] == "run" for f in pushed[: first + 1])
    return [pushed[first]] if through_run or not first else []


def _entries(stacks: Stacks, nodes: Iterable[int], native: bool) -> Iterator[tuple[Frame, Frame]]:
    """For each stack that has one: the user's first frame, and the first after any closures."""
    for node in nodes:
        frames = list(stacks.walk(node))[::-1]
        if frames[0].kind == CUT:
            continue
        own = filterfalse(libraries.is_library, frames) if native else iter(_python_target(frames))
        if first := next(own, None):
            named = (f for f in chain([first], own) if not _CLOSURE.search(f.function or ""))
            yield first, next(named, first)


def _agreed(frames: Iterable[Frame]) -> str | None:
    functions = {frame.function for frame in frames}
    return functions.pop() if len(functions) == 1 else None


def _name_siblings(stacks: Stacks, nodes: list[list[int]], native: bool) -> list[str | None]:
    """For threads that one stack created. One that allocated nothing takes the others' name.

    A closure that only ever calls one function, as `|| serve()` does, goes by that function's name.
    """
    entries = [list(islice(_entries(stacks, own, native), _STACKS_PER_THREAD)) for own in nodes]
    behind: dict[str | None, list[Frame]] = {}
    for first, named in (entry for own in entries for entry in own):
        behind.setdefault(first.function, []).append(named)
    agreed = {first: _agreed(named) for first, named in behind.items()}
    found = [(agreed[own[0][0].function] or _name(own[0][0])) if own else None for own in entries]
    known = set(found) - {None}
    return [known.pop()] * len(found) if len(known) == 1 else found


def name_entries(profile: Profile) -> None:
    """Fills in `entry_function` for each of the profile's threads."""
    stacks, library_starts = profile.stacks, _library_starts(profile)
    siblings: dict[Hashable, list[Thread]] = {}
    entry = {thread.row: thread.start_function for thread in profile.threads}
    for thread in profile.threads:
        if thread.number > 1 and (stacks.interpreted or thread.start_function in library_starts):
            siblings.setdefault((thread.creation_node, thread.start_function), []).append(thread)
    nodes: dict[int, list[int]] = {t.row: [] for threads in siblings.values() for t in threads}
    for row, node in zip(profile.tables["sites"]["thread"] if nodes else (), profile.site_node):
        if node is not None and row in nodes:
            nodes[row].append(node)
    for threads in siblings.values():
        native = threads[0].start_function in library_starts
        found = _name_siblings(stacks, [nodes[thread.row] for thread in threads], native)
        for thread, name in zip(threads, found):
            entry[thread.row] = name if native else name or thread.start_function
    profile.threads = [t._replace(entry_function=entry[t.row]) for t in profile.threads]
