# SPDX-License-Identifier: GPL-2.0-or-later
"""The columns that the HTML page sums, cut down to a budget.

A ledger is a table of the profile with its rows merged into fewer. Merging drops detail, never an
amount: every sum over a thread stays exact, at the end and at each moment that the page keeps.
"""

from __future__ import annotations

import heapq
from array import array
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cache
from itertools import compress, count
from typing import Any, Generic, NamedTuple, TypeVar

from .. import progress
from ..profile.model import Snapshot
from ..profile.stacks import INTERPRETED
from ..query.view import View
from ..symbols import libraries, names
from .moments import Step

PRUNED = "(pruned stacks)"
OTHER_SITES = "(other sites)"

_MOST_CALLERS = 20

Json = dict[str, object]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Numbering(Generic[Key]):
    """Numbers things in the order in which they first come."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}

    def __call__(self, key: Key) -> int:
        return self.numbers.setdefault(key, len(self.numbers))


class Source(NamedTuple):
    """A table of the profile, by counter: its column in the view, and the steps that led to it."""

    columns: Mapping[str, Sequence[int]]
    steps: Mapping[str, Sequence[Step]]


class Rows(NamedTuple):
    """How a table's rows merge into a ledger's."""

    places: Sequence[int]  # For each row of the table its row in the ledger, or -1.
    columns: dict[str, list[int]]  # What the ledger's rows are: `thread`, and others.


def _columns(rows: Collection[tuple[Any, ...]], *heads: str) -> dict[str, list[Any]]:
    return {head: [row[i] for row in rows] for i, head in enumerate(heads)}


def merge(keys: Sequence[tuple[int, ...] | None], *columns: str) -> Rows:
    """One row for each distinct key, whose parts go in these columns. None is left out."""
    number: Numbering[tuple[int, ...]] = Numbering()
    places = [-1 if key is None else number(key) for key in keys]
    return Rows(places, _columns(number.numbers, *columns))


def between(steps: Sequence[Item], kept: Sequence[Snapshot]) -> list[Sequence[Item]]:
    """The steps from each kept moment to the next."""
    return [steps[first.position : last.position] for first, last in zip(kept, kept[1:])]


def ledger(rows: Rows, source: Source, kept: Sequence[Snapshot]) -> Json:
    progress.step("summing the page's figures")
    places, size = rows.places, len(rows.columns["thread"])
    totals = {}
    for key, column in source.columns.items():
        sums = [0] * (size + 1)  # The last takes the rows that are left out.
        for place, value in zip(places, column):
            sums[place] += value
        if any(sums[:-1]):
            totals[key] = sums[:-1]

    changes: list[dict[str, list[int]]] = [{} for _ in kept[1:]]
    for key, steps in source.steps.items():
        for change, interval in zip(changes, between(steps, kept)):
            sums = change[key] = [0] * (size + 1)
            for step in interval:
                for row, value in zip(step.rows, step.changes):
                    sums[places[row]] += value
            sums.pop()
    return {**rows.columns, "totals": totals, "steps": list(map(_sparse, changes))}


def _sparse(columns: dict[str, list[int]]) -> Json:
    used = {key: column for key, column in columns.items() if any(column)}
    rows = [row for row, values in enumerate(zip(*used.values())) if any(values)]
    return {"rows": rows, **{key: [column[row] for row in rows] for key, column in used.items()}}


def importance(columns: Sequence[Sequence[int]], threads: Sequence[int]) -> list[float]:
    """For each row, its largest share of any column; 0 for a row that no thread (-1) shows.

    The share of its own thread counts too, so that a small thread keeps some detail.
    """
    result = [0.0] * len(threads)
    for column in columns:
        totals = [0] * (max(threads, default=0) + 2)
        for thread, value in zip(threads, column):
            totals[thread] += abs(value)
        totals[-1] = 0
        whole, active = sum(totals), sum(map(bool, totals))
        scales = [total and 1 / whole + 0.5 / (active * total) for total in totals]
        shares = (abs(value) * scales[thread] for thread, value in zip(threads, column))
        result = list(map(max, result, shares))
    return result


def breakdown(
    keys: Sequence[tuple[int, int, str] | None],
    weights: Sequence[float],
    most: int,
    name: Callable[[str], int],
) -> Rows:
    """Rows by thread, key and site. Past `most`, the lightest lose their site."""
    sums: dict[tuple[int, int, str], float] = {}
    for key, weight in zip(keys, weights):
        if key is not None:
            sums[key] = sums.get(key, 0) + weight
    kept = set(heapq.nlargest(most, sums, key=sums.__getitem__))
    shown = {key: (key[0], key[1], name(key[2] if key in kept else OTHER_SITES)) for key in sums}
    return merge([key and shown[key] for key in keys], "thread", "key", "detail")


class StackPruner:
    """Keeps the heaviest branches of the stack tree, and the whole stacks of the top sites.

    Any other site merges into a frame named PRUNED, under the innermost of its frames that is kept,
    so each kept frame has its exact sum. Below PRUNED it keeps the allocator's caller, if that is
    one of the heaviest.
    """

    def __init__(
        self, view: View, threads: Sequence[int], labels: Sequence[int], weights: Sequence[float]
    ) -> None:
        progress.step("pruning the page's stacks")
        self._view, self._threads, self._labels = view, threads, labels
        self._nodes = [-1 if node is None else node for node in view.site_node]
        self._weights, ups = weights, view.stacks.node_up
        below = self._below = array("d", bytes(8 * len(ups)))
        by_frame = [0.0] * len(view.stacks.frames)
        for node, weight in zip(self._nodes, weights):
            if node >= 0:
                below[node] += weight
                by_frame[view.stacks.node_frame[node]] += weight
        for node, up in zip(range(len(ups) - 1, 0, -1), reversed(ups)):
            if up:
                below[node - up] += below[node]
        frames = range(len(by_frame))
        self._callers = set(heapq.nlargest(_MOST_CALLERS, frames, by_frame.__getitem__))

    def _anchors(self, nodes: Sequence[int], kept: set[int]) -> list[int]:
        """For each node the innermost kept one of its stack, which may be itself, or -1."""
        ups, anchors = self._view.stacks.node_up, []
        for node in nodes:
            while node >= 0 and node not in kept:
                node = node - ups[node] if ups[node] else -1
            anchors.append(node)
        return anchors

    def _key(
        self, thread: int, label: int, node: int, anchor: int, weight: float
    ) -> tuple[int, ...] | None:
        if not weight:
            return None
        if anchor == node:
            return thread, label, node, False, -1
        frame = self._view.stacks.node_frame[node]
        return thread, label, anchor, True, frame if frame in self._callers else -1

    def prune(self, most_rows: int, top_rows: Sequence[int]) -> Rows:
        """Rows with a `thread`, a `label` and a `node` or -1; if `pruned`, also a `caller` frame or -1."""
        below, anchors = self._below, self._nodes
        # Of equal weights the first is taken first, so a caller comes before its callee.
        heaviest = heapq.nlargest(10 * most_rows, compress(count(), below), below.__getitem__)
        while True:
            progress.step("pruning the page's stacks")
            kept = set(heaviest)
            for row in top_rows:
                node = self._view.site_node[row]
                while node is not None and node not in kept:
                    kept.add(node)
                    node = self._view.stacks.caller(node)
            anchors = self._anchors(anchors, kept)
            keys = list(
                map(self._key, self._threads, self._labels, self._nodes, anchors, self._weights)
            )
            rows = merge(keys, "thread", "label", "node", "pruned", "caller")
            size = len(rows.columns["thread"])
            if size <= most_rows or not kept:
                return rows
            del heaviest[int(len(heaviest) * 0.7 * most_rows / size) :]
            if len(heaviest) <= len(top_rows):
                top_rows = top_rows[: len(top_rows) // 2]


def page_stacks(
    view: View, pruned: Rows, labels: Sequence[str], name: Callable[[str], int]
) -> tuple[Rows, Json]:
    """The sites again, on a tree of the page's own in which stacks that read alike are one.

    Sites with the same `path` have the same functions, on whatever lines. A site is named by its
    most `telling` frames: a script's before the program's, and those before a standard library's.
    Each of `labels` but the first is the outermost frame of its sites, and the least telling.
    """
    stacks, full = view.stacks, view.options.full_names
    frame: Numbering[tuple[int, str, int]] = Numbering()
    node: Numbering[tuple[int, int]] = Numbering()
    nodes: dict[tuple[int, int], int] = {}  # By label, and node of the profile.

    @cache
    def page_frame(row: int) -> int:
        found = stacks.frames[row]
        telling = 2 if found.kind == INTERPRETED else int(not libraries.is_library(found))
        function = name(names.function_label(found, full))
        return frame((function, names.place_label(found, full), telling))

    def leaf(label: int, anchor: int, is_pruned: int, caller: int) -> int:
        unplaced = []
        outer = None if anchor < 0 else anchor
        while outer is not None and (label, outer) not in nodes:
            unplaced.append(outer)
            outer = stacks.caller(outer)
        if outer is not None:
            place = nodes[label, outer]
        else:
            place = node((-1, frame((name(f"[{labels[label]}]"), "", -1)))) if label else -1
        for inner in reversed(unplaced):
            place = nodes[label, inner] = node((place, page_frame(stacks.node_frame[inner])))
        if is_pruned or anchor < 0:
            place = node((place, frame((name(PRUNED if is_pruned else names.NO_FRAMES), "", 0))))
        return place if caller < 0 else node((place, page_frame(caller)))

    leaves = list(
        map(leaf, *(pruned.columns[key] for key in ("label", "node", "pruned", "caller")))
    )
    frame_columns = _columns(frame.numbers, "name", "place", "telling")
    path: Numbering[tuple[int, int]] = Numbering()
    paths: list[int] = []
    for parent, row in node.numbers:
        paths.append(path((paths[parent] if parent >= 0 else -1, frame_columns["name"][row])))
    keys = [(thread, end, paths[end]) for thread, end in zip(pruned.columns["thread"], leaves)]
    rows = merge(keys, "thread", "node", "path")
    tables: Json = {"frames": frame_columns, "nodes": _columns(node.numbers, "parent", "frame")}
    places = [-1 if place < 0 else rows.places[place] for place in pruned.places]
    return Rows(places, rows.columns), tables
