# SPDX-License-Identifier: GPL-2.0-or-later
"""--format=csv: one table with every counter, of sites or of what --by or --snapshots asks for.

A counter with no meaning in the view is an empty cell. Rows are in order of the metric, which the
first column names.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from typing import TextIO

from .. import progress
from ..profile.model import Thread
from ..query import groups, processes, snapshots
from ..query.view import View
from ..symbols import names

Row = Sequence["str | int | float | None"]


def write(view: View, out: TextIO) -> None:
    by = view.options.by
    if view.options.snapshots:
        rows = _snapshots(view)
    elif by == "lifetime":
        rows = _lifetimes(view)
    else:
        rows = _sites(view) if by is None else _groups(view, by)
    writer = csv.writer(out)
    writer.writerow(["metric", *next(rows), "counted"])
    counted = view.counted
    for row in rows:
        cells = (_inert(cell) if isinstance(cell, str) else cell for cell in row)
        writer.writerow([view.metric.name, *cells, counted])


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe makes it text."""
    text = names.printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _keys(view: View) -> list[str]:
    return [counter.key for counter in view.counters]


def _counters(view: View, rows: Sequence[int]) -> list[int | None]:
    return [view.sum(counter.key, rows) for counter in view.counters]


def _thread_columns(view: View) -> list[str]:
    return ["pid", "title"] * bool(view.profile.processes) + ["thread", "lwp", "thread_name"]


def _thread_cells(thread: Thread) -> Row:
    process = (thread.process.pid, thread.process.title) if thread.process else ()
    return *process, thread.number, thread.lwp, thread.name


def _thread(view: View, site: int) -> Row:
    return _thread_cells(view.all_threads[view.site_thread[site]])


def _sites(view: View) -> Iterator[Row]:
    place = ["function", "file", "line", "object"]
    yield [
        *_thread_columns(view),
        *place,
        "type",
        *_keys(view),
        "stack",
        *["label"] * view.has_labels,
    ]
    label, values = names.labeller(view.stacks, view.options.full_names, lines=True), view.values
    sites = sorted(view.sites(), key=lambda rows: -abs(sum(map(values.__getitem__, rows))))
    for done, rows in enumerate(sites):
        progress.step("writing", done, len(sites))
        counters = _counters(view, rows)
        if not any(counters):
            continue
        stack = view.stacks.frame_rows(view.site_node[rows[0]])
        where: Row = [None] * len(place)
        if stack:
            frame = view.stacks.frames[stack[0]]
            function = names.function_label(frame, view.options.full_names)
            where = function, frame.file, frame.line, frame.object and frame.object.path
        text = " < ".join(map(label, stack))
        yield [
            *_thread(view, rows[0]),
            *where,
            view.site_types[rows[0]],
            *counters,
            text,
            *[view.site_labels[rows[0]]] * view.has_labels,
        ]


def _groups(view: View, by: str) -> Iterator[Row]:
    if by == "thread":
        yield [*_thread_columns(view), *_keys(view)]
        totals = [view.thread_totals(key) for key in _keys(view)]
        metric = view.thread_totals(view.metric.key) or []
        for thread in sorted(view.threads, key=lambda thread: -abs(metric[thread.row])):
            sums = [column[thread.row] if column else None for column in totals]
            yield [*_thread_cells(thread), *sums]
        return
    if by == "process":
        yield ["pid", "parent_pid", "title", *_keys(view)]
        owned = processes.threads_of(view.threads).items()
        for p, own in sorted(
            owned, key=lambda e: -abs(processes.total(view, view.metric.key, e[1]) or 0)
        ):
            yield [
                p.pid,
                p.parent_pid,
                p.title,
                *(processes.total(view, k, own) for k in _keys(view)),
            ]
        return
    yield [by.replace("-", "_"), *_keys(view)]
    for group in groups.group(view, by):
        if any(counters := _counters(view, group.rows)):
            yield [group.label, *counters]


def _lifetimes(view: View) -> Iterator[Row]:
    yield [
        "lifetime",
        "from_us",
        "under_us",
        *_thread_columns(view),
        "site",
        "blocks",
        "bytes",
    ]
    for bucket in groups.lifetimes(view.lifetimes(), view.ages()):
        bounds = groups.lifetime_range_us(bucket.bucket)
        for site, _, blocks, size in bucket.spans:
            where = *_thread(view, site), groups.site_label(view, site)
            yield [bucket.label, *bounds, *where, blocks, size]


def _snapshots(view: View) -> Iterator[Row]:
    yield ["name", "time_ms", "searched", *snapshots.KEYS]
    for snapshot, sums in snapshots.totals(view):
        when = snapshot.name, snapshot.time_us / 1000, int(view.profile.made_search(snapshot))
        yield [*when, *map(sums.get, snapshots.KEYS)]
