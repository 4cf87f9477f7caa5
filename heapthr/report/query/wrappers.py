# SPDX-License-Identifier: GPL-2.0-or-later
"""The hint for a program whose blocks all seem to come from `xmalloc`: which --alloc-fn to give.

A wrapper, here, is a function that calls the allocator or another wrapper, and either has many
callers or is named like an allocator. The hint is given if most of the metric comes through
wrappers, and they have many callers between them.
"""

from __future__ import annotations

import re
import shlex
from collections import Counter
from functools import cache

from .. import units
from ..profile.model import Note
from ..symbols import libraries
from ..symbols.names import printable
from ..symbols.patterns import spellings
from .view import View

_MANY_CALLERS = 5
_LONGEST_CHAIN = 4
_MOST_NAMED = 8
_SMALLEST_SHARE = 0.01
_ALLOCATOR_NAME = re.compile(r"(?:m|c|re)alloc|memalign|strn?dup|memdup|alloc0?$", re.IGNORECASE)

_Path = tuple[str, ...]  # Functions from the allocator's caller outward.


def _paths(view: View) -> Counter[_Path]:
    """The metric by the innermost functions. Sites without any count too: they show callers."""
    stacks, values = view.stacks, view.values
    ups, frames = stacks.node_up, stacks.node_frame

    @cache
    def function(row: int) -> str:
        """Empty for a frame that --alloc-fn can't name, or that the reports skip anyway."""
        frame = stacks.frames[row]
        return "" if libraries.is_standard_library(frame) else frame.function or ""

    by_node: Counter[int | None] = Counter()
    for row in view.rows:
        by_node[view.site_node[row]] += abs(values[row])
    paths: Counter[_Path] = Counter()
    for node, value in by_node.items():
        path: list[str] = []
        while node is not None and len(path) <= _LONGEST_CHAIN and (name := function(frames[node])):
            path.append(name)
            node = node - ups[node] if ups[node] else None
        paths[tuple(path)] += value
    return paths


def _chain(path: _Path, callers: dict[str, set[str]]) -> _Path:
    """The wrappers at the inner end of a path. A wrapper's private helper goes with it."""
    length = 0
    while length < len(path) - 1 and _ALLOCATOR_NAME.search(spellings(path[length]).bare):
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
    paths = _paths(view)
    callers: dict[str, set[str]] = {}
    for path in paths:
        for callee, caller in zip(path, path[1:]):
            callers.setdefault(callee, set()).add(caller)
    chains: Counter[_Path] = Counter()
    for path, value in paths.items():
        if chain := _chain(path, callers):
            chains[chain] += value
    whole = sum(paths.values())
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
