# SPDX-License-Identifier: GPL-2.0-or-later
"""The call tree of some sites, in either direction, pruned as it is built.

Frames with the same label merge. Only branches that reach `minimum` become objects, so the cost of
a tree is in summing, not in memory. Nothing recurses: a stack may be thousands of frames deep.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from .. import progress
from . import margins
from .view import View

Label = Callable[[int], str]  # From an index of Stacks.frames; see names.labeller.


@dataclass(eq=False)
class Branch:
    """value == own + hidden_value + the children's values."""

    label: str
    frame: int | None = None  # One of the frames that merged here; None for the root.
    value: int = 0
    weight: int = 0  # Gains plus losses; the same as `value` unless the view is signed.
    own: int = 0  # Of the stacks that end here.
    children: list[Branch] = field(default_factory=list)  # The heaviest first.
    hidden: int = 0  # How many children were pruned.
    hidden_value: int = 0
    hidden_weight: int = 0
    margin: int | None = None  # Of `value`, once `add_margins` has found it to be an estimate.

    def walk(self) -> Iterator[tuple[int, Branch]]:
        """This branch and all below, parents first, each with its depth."""
        pending = [(0, self)]
        while pending:
            depth, branch = pending.pop()
            yield depth, branch
            pending += [(depth + 1, child) for child in reversed(branch.children)]

    def hide(self, value: int, weight: int) -> None:
        self.hidden += 1
        self.hidden_value += value
        self.hidden_weight += weight

    def prune(self, minimum: float) -> None:
        """Hides every branch below this one that is lighter."""
        for _, branch in self.walk():
            while branch.children and branch.children[-1].weight < minimum:
                child = branch.children.pop()
                branch.hide(child.value, child.weight)


def minimum(view: View, percent: float) -> float:
    """The weight below which a threshold prunes."""
    return view.weight * percent / 100


def _root(
    view: View, rows: Iterable[int], name: str, values: Callable[[int], int] | None
) -> tuple[Branch, dict[int, int]]:
    """The root, and the value of each stack that has one."""
    by_node: dict[int | None, int] = {}
    value_of, nodes = values or view.values.__getitem__, view.site_node
    for row in rows:
        value = value_of(row)
        if value:
            node = nodes[row]
            by_node[node] = by_node.get(node, 0) + value
    root = Branch(name, None, sum(by_node.values()), sum(map(abs, by_node.values())))
    root.own = by_node.get(None, 0)
    return root, {node: value for node, value in by_node.items() if value and node is not None}


def _sorted(root: Branch) -> Branch:
    for _, branch in root.walk():
        branch.children.sort(key=lambda child: (-child.weight, child.label))
    return root


def callers(
    view: View,
    rows: Iterable[int],
    label: Label,
    minimum: float = 0,
    name: str = "",
    values: Callable[[int], int] | None = None,
    start: Callable[[int], int] = int,
) -> Branch:
    """Allocator's callers first, as in ms_print.

    `values` maps a row to other than the metric, and `start` a stack to the first node to show.
    """
    root, by_node = _root(view, rows, name, values)
    ups, frames = view.stacks.node_up, view.stacks.node_frame
    pending = [(root, list(zip(map(start, by_node), by_node.values())))]
    while pending:
        progress.step("building the call tree")
        parent, stacks = pending.pop()
        parts: dict[str, list[tuple[int, int]]] = {}
        for stack in stacks:
            parts.setdefault(label(frames[stack[0]]), []).append(stack)
        for text, part in parts.items():
            amounts = [value for _, value in part]
            value, weight = sum(amounts), sum(map(abs, amounts))
            if weight < minimum:
                parent.hide(value, weight)
                continue
            outer = [(node - up, amount) for node, amount in part if (up := ups[node])]
            own = 0 if len(outer) == len(part) else value - sum(amount for _, amount in outer)
            parent.children.append(Branch(text, frames[part[0][0]], value, weight, own))
            pending.append((parent.children[-1], outer))
    return _sorted(root)


def add_margins(
    view: View, root: Branch, rows: Iterable[int], label: Label, start: Callable[[int], int] = int
) -> None:
    """Adds sampling margins to a tree of the metric that `callers` made with these arguments."""
    sampled, key = margins.of(view), view.metric.key
    if sampled is None or key not in margins.ESTIMATED:
        return
    whole, by_node = _root(view, rows, "", sampled.variances(key).__getitem__)
    root.margin = sampled.from_variance(key, whole.value)
    ups, frames = view.stacks.node_up, view.stacks.node_frame
    pending = [(root, list(zip(map(start, by_node), by_node.values())))]
    while pending:
        parent, stacks = pending.pop()
        parts: dict[str, list[tuple[int, int]]] = {}
        for stack in stacks:
            parts.setdefault(label(frames[stack[0]]), []).append(stack)
        for child in parent.children:
            part = parts.get(child.label, [])
            child.margin = sampled.from_variance(key, sum(variance for _, variance in part))
            pending.append((child, [(node - ups[node], rest) for node, rest in part if ups[node]]))


def callees(
    view: View,
    rows: Iterable[int],
    label: Label,
    minimum: float = 0,
    name: str = "",
    values: Callable[[int], int] | None = None,
) -> Branch:
    """Outermost frames first, as in a flame graph. The arguments are as for `callers`."""
    root, by_node = _root(view, rows, name, values)
    ups, frames = view.stacks.node_up, view.stacks.node_frame

    # The whole merged tree, as columns. Place 0 is the root, and a parent precedes its children.
    parents, shown, own = [0], [0], [root.own]
    place_of: dict[int, int] = {}
    places: dict[tuple[int, str], int] = {}
    for done, (node, value) in enumerate(by_node.items()):
        if not done & 0xFFF:
            progress.step("building the call tree", done, len(by_node))
        unplaced, up = [], 1
        while up and node not in place_of:
            unplaced.append(node)
            up = ups[node]
            node -= up
        place = place_of[node] if up else 0
        for inner in reversed(unplaced):
            parent = place
            place = place_of[inner] = places.setdefault((parent, label(frames[inner])), len(own))
            if place == len(own):
                parents.append(parent)
                shown.append(frames[inner])
                own.append(0)
        own[place] += value

    totals, weights = own[:], list(map(abs, own))
    for place in range(len(own) - 1, 0, -1):
        totals[parents[place]] += totals[place]
        weights[parents[place]] += weights[place]
    root.weight = weights[0]
    branches = {0: root}
    for place in range(1, len(own)):
        above = branches.get(parents[place])
        if above is None or not weights[place]:
            continue
        if weights[place] < minimum:
            above.hide(totals[place], weights[place])
        else:
            frame = shown[place]
            branches[place] = Branch(label(frame), frame, totals[place], weights[place], own[place])
            above.children.append(branches[place])
    return _sorted(root)
