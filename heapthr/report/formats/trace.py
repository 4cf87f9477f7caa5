# SPDX-License-Identifier: GPL-2.0-or-later
"""Trace Event JSON, for Perfetto: a counter track for each thread, and one for their sum.

Times are those of the monotonic clock, so the tracks line up with other traces of the same run.
Counters belong to a process in this format, and a track goes by its event's name and argument, so
the name says which thread it is.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TextIO

from ..profile.model import Thread
from ..query import processes
from ..query.metrics import METRICS
from ..query.view import View
from ..symbols import names
from . import moments, refusals

_Points = list[tuple[int, int]]  # Each a time and the value from then on.
_Event = dict[str, object]


def _timeline_tracks(view: View) -> Iterator[tuple[Thread | None, _Points]]:
    """Each bin shows its highest value, so that no peak is missed; the last point is exact."""
    bins = moments.bins(view)
    *_, (_, final) = moments.thread_levels(view, "live_bytes")
    rows = [thread.row for thread in view.threads]
    for thread in view.threads:
        if (
            (process := thread.process)
            and process.ended
            and process.last_write_us < view.end.time_us
        ):
            final[thread.row] = 0

    def points(series: Sequence[int], last: int) -> _Points:
        before_end = [(time, series[number]) for number, time in bins if time < view.end.time_us]
        return [*before_end, (view.end.time_us, last)]

    together = (
        moments.series(view, None, "high") if view.whole_process else moments.series(view, rows)
    )
    yield None, points(together, sum(final[row] for row in rows))
    for thread in view.threads:
        yield thread, points(moments.series(view, [thread.row], "high"), final[thread.row])


def _snapshot_tracks(view: View) -> Iterator[tuple[Thread | None, _Points]]:
    levels = [(when.time_us, of) for when, of in moments.thread_levels(view, view.metric.key)]
    yield None, [(time, sum(of[thread.row] for thread in view.threads)) for time, of in levels]
    for thread in view.threads:
        yield thread, [(time, of[thread.row]) for time, of in levels]


def _events(view: View) -> Iterator[_Event]:
    header = view.profile.header

    def event(phase: str, name: str, of: Thread | None, time_us: int, /, **args: object) -> _Event:
        pid = ((of and of.process) or header).pid
        where = {"pid": pid, "tid": (of and of.lwp) or pid}
        when = header.start_monotonic_us + time_us
        return {"ph": phase, "cat": "heapthr", "name": name, **where, "ts": when, "args": args}

    start_us = moments.snapshots(view)[0].time_us
    program = names.program_name(view.profile)
    yield event("M", "process_name", None, start_us, name=names.printable(program))
    for process, (first, *_) in processes.threads_of(view.threads).items():
        yield event("M", "process_name", first, start_us, name=names.title(process.title))
    for thread in view.threads:
        if thread.lwp is not None:
            yield event("M", "thread_name", thread, start_us, name=names.printable(thread.name))

    on_timeline = view.metric.key in moments.ON_TIMELINE
    metric = METRICS["live"] if on_timeline else view.metric
    series = f"{metric.name.removesuffix('-blocks')} {metric.unit}".replace("faults ", "page ")
    for owner, points in _timeline_tracks(view) if on_timeline else _snapshot_tracks(view):
        name = f"heap of {names.thread_label(owner) if owner else view.thread_scope}:"
        for number, (time_us, value) in enumerate(points):
            if number in (0, len(points) - 1) or value != points[number - 1][1]:
                yield event("C", name, owner, time_us, **{series: value})

    for snapshot in moments.snapshots(view):
        if snapshot.name not in (None, "start", "end"):
            name = f"snapshot {names.printable(snapshot.name or '')}"
            yield {**event("i", name, None, snapshot.time_us), "s": "p"}
    if start_us <= view.peak_time_us() <= view.end.time_us:
        peak = event("i", "heap peak", None, view.peak_time_us(), bytes=view.process_peak().height)
        yield {**peak, "s": "p"}


def write(view: View, out: TextIO) -> None:
    refusals.diff(view)
    refusals.grouping(view, "thread")
    refusals.threshold(view)
    about = {
        "creator": names.printable(view.profile.header.creator),
        "command": view.command,
        "selection": moments.title(view),
        "counted": view.counted,
        "notes": [names.printable(note.text) for note in view.notes],
    }
    out.write('{"traceEvents": [\n')
    out.write(",\n".join(map(json.dumps, _events(view))))
    out.write(f'\n], "displayTimeUnit": "ms", "otherData": {json.dumps(about)}}}\n')
