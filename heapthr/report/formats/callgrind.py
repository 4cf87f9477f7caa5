# SPDX-License-Identifier: GPL-2.0-or-later
"""A callgrind file for KCachegrind, laid out as the tool's own, but of any view.

The metric is the first event. Costs can't be negative, so a counter that may have fallen becomes
two events, for what grew and what shrank. A function's repeats within a stack are renamed
(`parse'2`), or its inclusive cost would count twice.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO

from .. import VERSION, progress
from ..profile.model import Thread
from ..query.view import View
from ..symbols import names
from ..symbols.names import printable
from . import moments, refusals

AUTO_PARTS = 32

# A cost is all events in one integer, each in a lane of bits, so that one addition sums them all.
# The lowest lane counts calls.
_LANE_BITS = 96
_LANE_MASK = (1 << _LANE_BITS) - 1


class _Event(NamedTuple):
    name: str
    meaning: str
    column: Sequence[int]
    sign: int  # It counts the sites whose figure has this sign.


class _Function(NamedTuple):
    object: str
    file: str
    name: str


_Place = tuple[_Function, int]  # A function and a line number.


class _Part(NamedTuple):
    number: int | None  # None in a file of one part.
    title: str
    threads: Sequence[Thread]


def _events(view: View) -> list[_Event]:
    events = []
    for counter in sorted(view.counters, key=lambda counter: counter.key != view.metric.key):
        column = view.column(counter.key)
        name, meaning = "".join(filter(str.isalnum, counter.event)), printable(counter.name)
        if column is None:
            continue
        if moments.is_change(view, counter.key):
            events.append(_Event(f"{name}Grew", f"{meaning}: grew by", column, 1))
            events.append(_Event(f"{name}Shrank", f"{meaning}: shrank by", column, -1))
        else:
            events.append(_Event(name, meaning, column, 1))
    return events


def _parts(view: View) -> list[_Part]:
    how, threads = view.options.separate_threads, view.threads
    if how == "no" or not threads:
        return [_Part(None, view.thread_scope, threads)]
    own = threads
    if how == "auto":
        sizes = view.thread_totals("thread_peak_bytes") or view.thread_totals(view.metric.key) or []
        own = sorted(sorted(threads, key=lambda thread: -abs(sizes[thread.row]))[:AUTO_PARTS])
    parts = [_Part(thread.number, names.thread_label(thread), [thread]) for thread in own]
    others = sorted(set(threads) - set(own))
    if others:
        parts.append(_Part(0, "other threads", others))
    return parts


def _site_costs(view: View, events: Sequence[_Event]) -> dict[int, dict[int | None, int]]:
    """The counters by thread and node. Rows of one site are summed before gains are split from
    losses."""
    costs: dict[int, dict[int | None, int]] = {}
    allocs = view.column("allocs") or [0] * len(view.site_thread)
    lanes = [(event.column, event.sign, _LANE_BITS * (1 + i)) for i, event in enumerate(events)]
    lanes = [lane for lane in lanes if any(lane[0])]
    for rows in view.sites(by_type=False) if view.signed else ([row] for row in view.rows):
        cost = 0
        for column, sign, shift in lanes:
            value = sign * (column[rows[0]] if len(rows) == 1 else sum(column[r] for r in rows))
            if value > 0:
                cost += value << shift
        if cost:
            by_node, node = costs.setdefault(view.site_thread[rows[0]], {}), view.site_node[rows[0]]
            by_node[node] = by_node.get(node, 0) + cost + abs(sum(allocs[row] for row in rows))
    return costs


class _Places:
    """Gives each node a place: its function, numbered if it repeats in the stack, and its line."""

    def __init__(self, view: View, nodes: Iterable[int | None]) -> None:
        progress.step("naming functions")
        stacks = view.stacks
        self.places: list[_Place] = []
        self.of_node = [-1] * len(stacks.node_up)  # An index of `places`.
        self.outermost = [-1] * len(stacks.node_up)

        callees: dict[int | None, list[int]] = {}
        for node in nodes:
            while node is not None and self.of_node[node] < 0:
                self.of_node[node] = 0
                caller = stacks.caller(node)
                callees.setdefault(caller, []).append(node)
                node = caller

        labels = list(map(names.labeller(stacks, full=True), range(len(stacks.frames))))
        known: dict[tuple[int, int], int] = {}
        on_path = dict.fromkeys(labels, 0)
        for top in callees.get(None, ()):
            pending = [top]
            while pending:
                node = pending.pop()
                if node < 0:  # A marker: all callees of the node ~node have been visited.
                    on_path[labels[stacks.node_frame[~node]]] -= 1
                    continue
                row = stacks.node_frame[node]
                repeat = on_path[labels[row]] = on_path[labels[row]] + 1
                place = self.of_node[node] = known.setdefault((row, repeat), len(known))
                if place == len(self.places):
                    frame = stacks.frames[row]
                    name = labels[row] if repeat == 1 else f"{labels[row]}'{repeat}"
                    path = printable(frame.object.path) if frame.object else "???"
                    function = _Function(path, printable(frame.file or "???"), name)
                    self.places.append((function, frame.line or 0))
                self.outermost[node] = top
                pending.append(~node)
                pending += callees.get(node, ())

    def root(self, thread: Thread) -> int:
        self.places.append((_Function("???", "???", names.thread_label(thread)), 0))
        return len(self.places) - 1


def _graph(
    view: View, places: _Places, part: _Part, costs: dict[int, dict[int | None, int]]
) -> Counter[tuple[int, int]]:
    """The cost of each call from place to place; a place's own cost is a call to -1."""
    graph: Counter[tuple[int, int]] = Counter()
    below: dict[int, int] = {}
    ups, of_node = view.stacks.node_up, places.of_node
    for thread in part.threads:
        root = places.root(thread)
        for node, cost in costs.get(thread.row, {}).items():
            if node is None:
                graph[root, -1] += cost
                continue
            graph[root, of_node[places.outermost[node]]] += cost
            graph[of_node[node], -1] += cost
            known = node in below
            below[node] = below.get(node, 0) + cost
            while not known and ups[node]:
                node -= ups[node]
                known = node in below
                below.setdefault(node, 0)
    for node in sorted(below, reverse=True):
        if ups[node]:
            caller = node - ups[node]
            below[caller] += below[node]
            graph[of_node[caller], of_node[node]] += below[node]
    if part.threads and not graph:  # KCachegrind refuses a part with no function.
        graph[places.root(part.threads[0]), -1] = 0
    return graph


def _figures(cost: int) -> str:
    """The figures of a cost line. The format allows zeros at the end to be left out."""
    lanes = []
    while cost := cost >> _LANE_BITS:
        lanes.append(str(cost & _LANE_MASK))
    return " ".join(lanes) or "0"


def _body(graph: Counter[tuple[int, int]], places: Sequence[_Place]) -> Iterator[str]:
    numbers: dict[tuple[str, str], int] = {}

    def short(kind: str, name: str) -> str:
        """Even a name that starts with a bracket is safe after a number."""
        if (kind, name) in numbers:
            return f"({numbers[kind, name]})"
        numbers[kind, name] = len(numbers) + 1
        return f"({len(numbers)}) {name}"

    def spell(function: _Function, prefix: str, file_key: str) -> str:
        return (
            f"{prefix}ob={short('ob', function.object)}\n{file_key}={short('fl', function.file)}\n"
            f"{prefix}fn={short('fn', function.name)}\n"
        )

    by_function: dict[_Function, list[tuple[int, int, int]]] = {}
    for (place, callee), cost in graph.items():
        function, line = places[place]
        by_function.setdefault(function, []).append((line, callee, cost))
    for function, calls in by_function.items():
        yield "\n" + spell(function, "", "fl")
        for line, callee, cost in calls:
            if callee >= 0:
                target, target_line = places[callee]
                count = max(1, cost & _LANE_MASK)
                yield f"{spell(target, 'c', 'cfi')}calls={count} {target_line}\n"
            yield f"{line} {_figures(cost)}\n"


def write(view: View, out: TextIO) -> None:
    refusals.grouping(view, "thread")
    refusals.threshold(view)
    header, events, parts = view.profile.header, _events(view), _parts(view)
    costs = _site_costs(view, events)
    places = _Places(view, (node for by_node in costs.values() for node in by_node))
    out.write(f"# callgrind format\nversion: 1\ncreator: heapthr_print {VERSION}\n")
    out.write(f"cmd: {view.command}\ndesc: Selection: {view.title}\n")
    out.write(f"desc: Counted: {view.counted}\n")
    out.writelines(f"desc: Note: {printable(note.text)}\n" for note in view.notes)
    for done, part in enumerate(parts):
        progress.step("writing parts", done, len(parts))
        process = part.threads[0].process if part.number else None
        out.write(f"\npid: {(process or header).pid}\n")
        if part.number is not None:
            out.write(f"thread: {part.number}\n")
        out.write(f"desc: Trigger: {part.title}\npositions: line\n")
        out.writelines(f"event: {event.name} : {event.meaning}\n" for event in events)
        out.write(f"events: {' '.join(event.name for event in events)}\n")
        out.writelines(_body(_graph(view, places, part, costs), places.places))
    total = sum(sum(by_node.values()) for by_node in costs.values())
    out.write(f"\ntotals: {_figures(total)}\n")
