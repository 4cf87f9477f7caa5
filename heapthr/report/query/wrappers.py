# SPDX-License-Identifier: GPL-2.0-or-later
"""For a program whose blocks all seem to come from `xmalloc`: names past it, and the --alloc-fn to give.

A wrapper, here, is a function that calls the allocator or another wrapper, and either has many
callers or is named like an allocator. The hint is given if most of the metric comes through
wrappers, and they have many callers between them.
"""

from __future__ import annotations

import re
import shlex
from collections import Counter
from itertools import compress

from .. import units
from ..profile.model import Note
from ..profile.stacks import Frame
from ..symbols import libraries, names
from ..symbols.names import printable
from ..symbols.patterns import spellings
from . import groups
from .view import View

_MANY_CALLERS = 5
_LONGEST_CHAIN = 4
_MOST_NAMED = 8
_FRAMES_SHOWN = 3
_SMALLEST_SHARE = 0.01
_ALLOCATOR_NAME = re.compile(r"(?:m|c|re)alloc|memalign|strn?dup|memdup|alloc0?$", re.IGNORECASE)

_Path = tuple[str, ...]  # Functions from the allocator's caller outward.


def _is_named_like_allocator(function: str) -> bool:
    return bool(_ALLOCATOR_NAME.search(spellings(function).bare))


def frames_past(view: View, row: int) -> list[Frame]:
    """A site's few most telling frames, less those with no name or with an allocator's."""
    frames = groups.telling_frames(view, row, 2 * _LONGEST_CHAIN + _FRAMES_SHOWN)
    named = [frame for frame in frames if frame.function] or frames
    while len(named) > 1 and _is_named_like_allocator(named[0].function or ""):
        del named[0]
    return named[:_FRAMES_SHOWN]


def stack_label(view: View, row: int) -> str:
    """A site's first frames past any wrappers, as `grow (a.c:10) < load < main`."""
    frames, full = frames_past(view, row), view.options.full_names
    texts = [names.function_label(frame, full) for frame in frames] or [names.NO_FRAMES]
    if frames and frames[0].line:
        texts[0] = names.line_label(frames[0], full)
    return " < ".join(texts)


def _paths(view: View) -> tuple[Counter[_Path], int]:
    """The metric by path, for the few functions that call the allocator for most of it; and its sum.

    Sites that add nothing to the metric count too: they show callers.
    """
    stacks, values, site_node = view.stacks, view.values, view.site_node
    ups, frames = stacks.node_up, stacks.node_frame
    sites = [(node, abs(values[row])) for row in view.rows if (node := site_node[row]) is not None]
    if stacks.kernel_frames:
        sites = [(stacks.outside_kernel(node), value) for node, value in sites]
    by_frame = [0] * len(stacks.frames)
    for node, value in sites:
        by_frame[frames[node]] += value
    by_function: Counter[str | None] = Counter()
    for frame, value in zip(stacks.frames, by_frame):
        by_function[frame.function] += value
    largest = {name for name, _ in by_function.most_common(2 * _MOST_NAMED) if name}
    # The reports skip a standard library's frames anyway.
    chosen = [f.function in largest and not libraries.is_standard_library(f) for f in stacks.frames]
    whole, paths = sum(abs(values[row]) for row in view.rows), Counter[_Path]()
    if sum(compress(by_frame, chosen)) * 2 <= whole:
        return paths, whole
    functions = [frame.function or "" for frame in stacks.frames]
    for node, value in sites:
        path: list[str] = []
        up = int(chosen[frames[node]])
        while up and len(path) <= _LONGEST_CHAIN:
            path.append(functions[frames[node]])
            up = ups[node] if path[-1] else 0  # --alloc-fn can't name a frame without a name.
            node -= up
        paths[tuple(path)] += value
    return paths, whole


def _chain(path: _Path, callers: dict[str, set[str]]) -> _Path:
    """The wrappers at the inner end of a path. A wrapper's private helper goes with it."""
    length = 0
    while length < len(path) - 1 and _is_named_like_allocator(path[length]):
        length += 1
    if length:
        return path[:length]
    while length < len(path) - 2 and len(callers[path[length]]) == 1:
        length += 1
    return path[: length + 1] if path[1:] and len(callers[path[length]]) >= _MANY_CALLERS else ()


def hint(view: View) -> list[Note]:
    """A note if most of the metric comes through wrappers."""
    options = view.options
    if options.format not in ("text", "json", "html") or options.inclusive or options.snapshots:
        return []
    if view.stacks.interpreted:  # The interpreted frames are charged, not the allocator's caller.
        return []
    paths, whole = _paths(view)
    callers: dict[str, set[str]] = {}
    for path in paths:
        for callee, caller in zip(path, path[1:]):
            callers.setdefault(callee, set()).add(caller)
    chains: Counter[_Path] = Counter()
    for path, value in paths.items():
        if chain := _chain(path, callers):
            chains[chain] += value
    large = [c for c, value in chains.most_common(_MOST_NAMED) if value > whole * _SMALLEST_SHARE]
    part = sum(chains[chain] for chain in large)
    count = len(set().union(*(callers[chain[-1]] for chain in large)))
    if part * 2 <= whole or count < _MANY_CALLERS:
        return []
    wrappers = dict.fromkeys(spellings(chain[-1]).bare for chain in large)
    functions = dict.fromkeys(spellings(name).bare for chain in large for name in chain)
    words = " ".join(f"--alloc-fn={shlex.quote(name)}" for name in functions)
    text = (
        f"{units.percent(part, whole)} of these {view.metric.unit} come through"
        f" {', '.join(wrappers)}, which {count:,} functions call. To charge those callers"
        f" instead, add: {words}"
    )
    return [Note("wrapper", printable(text))]
