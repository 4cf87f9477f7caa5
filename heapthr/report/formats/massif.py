# SPDX-License-Identifier: GPL-2.0-or-later
"""Massif's format, for ms_print and massif-visualizer, with threads at the top of each tree.

Massif's figures are bytes as they stand at a moment, never a change, so a window crops the time
axis and no more. The peak and some snapshots have trees of stacks. Between them the curve comes
from the timeline, which knows threads but no stacks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TextIO

from ..errors import ReportError
from ..profile.model import Snapshot
from ..query import groups, tree
from ..query.metrics import METRICS, PEAKS, SURVIVORS, Metric
from ..query.tree import Branch
from ..query.view import View
from ..query.windows import Window
from ..symbols import names
from . import moments, refusals

DEFAULT_THRESHOLD = 1.0  # Percent, as in Massif.

_CURVE_POINTS = 100
_POINTS_PER_THREAD_TREE = 4
_STACK_TREES = 12
_ROOT = "(heap allocation functions) malloc/new/new[], --alloc-fns, etc."


class _Point(NamedTuple):
    time_us: int
    bytes: int
    threads: Sequence[Branch] | None = None  # The tree's top level, if the point has a tree.
    is_peak: bool = False


def _percent(view: View) -> float:
    return view.options.threshold_or(DEFAULT_THRESHOLD)


def _moment(view: View, metric: Metric, snapshot: Snapshot) -> View:
    if isinstance(view, Window) and metric.key in SURVIVORS:
        return view.surviving_at(snapshot)
    if isinstance(view, Window) and metric.key in PEAKS and view.has(metric.key):
        return view.at_peak(metric)
    return View(view.profile, view.options, metric, view.threads, None, snapshot)


def _with_stacks(view: View, metric: str, snapshot: Snapshot, time_us: int) -> _Point:
    moment = _moment(view, METRICS[metric], snapshot)

    @cache
    def label(row: int) -> str:
        return names.line_label(view.stacks.frames[row], view.options.full_names)

    minimum = max(1, tree.minimum(moment, _percent(view)))
    threads = [
        tree.callers(moment, group.rows, label, minimum, group.label)
        for group in groups.group(moment, "thread")
        if group.value
    ]
    return _Point(time_us, moment.total, threads, metric in ("peak", "thread-peak"))


def _with_threads(view: View, time_us: int, levels: Sequence[int], has_tree: bool) -> _Point:
    """`levels` has one figure for each selected thread."""
    threads = [
        Branch(names.thread_label(thread), value=level)
        for thread, level in zip(view.threads, levels)
        if level and has_tree
    ]
    threads.sort(key=lambda branch: -branch.value)
    return _Point(time_us, sum(levels), threads or None)


def _curve(view: View) -> Iterator[_Point]:
    """Points from the timeline: the highest of every few bins. The first and last bin may reach
    outside a window, and are left out."""
    timeline, bins = view.profile.timeline, moments.bins(view)[1:-1]
    column = "high" if len(view.threads) == 1 else "at_high"
    series = [timeline.series([thread.row], column) for thread in view.threads]
    stride = max(1, -(-len(bins) // _CURVE_POINTS))
    for count, first in enumerate(range(0, len(bins), stride)):
        part = bins[first : first + stride]
        number, start_us = max(part, key=lambda bin: sum(of[bin[0]] for of in series))
        has_tree = count % _POINTS_PER_THREAD_TREE == 0
        time_us = start_us + timeline.width_us // 2
        yield _with_threads(view, time_us, [of[number] for of in series], has_tree)


def _points(view: View) -> list[_Point]:
    on_timeline = view.metric.key in moments.ON_TIMELINE
    metric = METRICS["live"] if on_timeline else view.metric
    levels = dict(moments.thread_levels(view, metric.key))
    detailed = moments.thinned(list(levels), _STACK_TREES)
    points = list(_curve(view)) if on_timeline else []
    for snapshot in moments.thinned(list(levels), _STACK_TREES if on_timeline else _CURVE_POINTS):
        own = [levels[snapshot][thread.row] for thread in view.threads]
        if snapshot in detailed and any(own):
            points.append(_with_stacks(view, metric.name, snapshot, snapshot.time_us))
        else:
            points.append(_with_threads(view, snapshot.time_us, own, has_tree=False))

    own_peak = view.metric.name == "thread-peak"
    peak_us = view.peak_time_us(view.threads[0] if own_peak else None)
    if on_timeline and moments.snapshots(view)[0].time_us <= peak_us <= view.end.time_us:
        name = "thread-peak" if own_peak else "peak"
        points.insert(0, _with_stacks(view, name, view.profile.snapshots[-1], peak_us))
    return sorted(points, key=lambda point: (point.time_us, point.bytes > 0))


def _text(label: str) -> str:
    """A label that ms_print shows whole: it cuts any line at a #, so a full-width one stands in."""
    return label.replace("#", "\uff03")


def _below_threshold(count: int, value: int, percent: float) -> Branch:
    places = "1 place," if count == 1 else f"{count} places, all"
    return Branch(f"in {places} below massif's threshold ({percent:.2f}%)", value=value)


def _write_tree(view: View, point: _Point, out: TextIO) -> None:
    percent, threads = _percent(view), point.threads or ()
    small = [thread.value for thread in threads if thread.value * 100 < point.bytes * percent]
    root = Branch(_ROOT, value=point.bytes, children=list(threads[: len(threads) - len(small)]))
    root.hidden, root.hidden_value = len(small), sum(small)
    pending = [(0, root)]
    while pending:
        depth, branch = pending.pop()
        children = list(branch.children)
        if depth == 1 and branch.own:
            children.append(Branch(names.NO_FRAMES, value=branch.own))
        if branch.hidden:
            children.append(_below_threshold(branch.hidden, branch.hidden_value, percent))
        if depth == 1 and len(children) == 1:
            # massif-visualizer would chart an only child in place of its thread, so it gets an
            # empty sibling. That needs a child in turn, as empty leaves are dropped on reading.
            children.append(_below_threshold(1, 0, percent))
            children[-1].hidden = 1
        label = _text(branch.label)
        if branch.frame is not None:
            label = f"0x{view.stacks.frames[branch.frame].offset or 0:X}: {label}"
        out.write(f"{' ' * depth}n{len(children)}: {branch.value} {label}\n")
        pending += [(depth + 1, child) for child in reversed(children)]


def _check(view: View) -> None:
    refusals.diff(view)
    refusals.grouping(view, "thread")
    if view.metric.unit != "bytes":
        raise ReportError(
            f"--format=massif holds bytes alone, and the metric {view.metric.name} counts {view.metric.unit}."
            " Use the metric live or allocated, or the format svg, pprof or trace."
        )
    if view.metric.name == "thread-peak" and len(view.threads) != 1:
        raise ReportError(
            "a tree in --format=massif is of one moment, and each thread has its peak at its own."
            " Choose one with --thread, or use --format=svg."
        )


def write(view: View, out: TextIO) -> None:
    _check(view)
    points = _points(view)
    command = view.command
    title = f"{moments.title(view)}, counting {view.counted}"
    out.write(f"desc: heapthr, {_text(title)}\ncmd: {_text(command)}\ntime_unit: ms\n")
    for number, point in enumerate(points):
        kind = "empty" if point.threads is None else "peak" if point.is_peak else "detailed"
        out.write(
            f"#-----------\nsnapshot={number}\n#-----------\ntime={point.time_us // 1000}\n"
            f"mem_heap_B={point.bytes}\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree={kind}\n"
        )
        if point.threads is not None:
            _write_tree(view, point, out)
