# SPDX-License-Identifier: GPL-2.0-or-later
"""The tree of the kernel's own frames, whichever blocks they worked for."""

from __future__ import annotations

from collections import Counter
from itertools import takewhile

from .tree import Branch, Label
from .view import View


def build(view: View, label: Label) -> Branch:
    """Outermost first, so the root's children are the kinds of work, such as `(munmap)`."""
    stacks, values = view.stacks, view.values
    by_path: Counter[tuple[str, ...]] = Counter()
    for row in view.rows:
        if values[row]:
            frames = stacks.frame_rows(view.site_node[row])
            inner = list(takewhile(stacks.kernel_frames.__contains__, frames))
            by_path[tuple(map(label, reversed(inner)))] += values[row]
    root = Branch("")
    branches: dict[tuple[str, ...], Branch] = {(): root}
    for path, value in by_path.items():
        for depth in range(len(path) + 1):
            if path[:depth] not in branches:
                branches[path[:depth]] = Branch(path[depth - 1])
                branches[path[: depth - 1]].children.append(branches[path[:depth]])
            branches[path[:depth]].value += value
            branches[path[:depth]].weight += abs(value)
        branches[path].own += value
    for branch in branches.values():
        branch.children.sort(key=lambda child: (-child.weight, child.label))
    return root
