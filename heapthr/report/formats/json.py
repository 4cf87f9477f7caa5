# SPDX-License-Identifier: GPL-2.0-or-later
"""--format=json: the stable interface for scripts, complete and with names as the file has them.

It is written piece by piece, one site a line, since all the stacks spelled out can be gigabytes.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TextIO

from .. import progress
from ..findings import growth, kept, kernel, remedies, ways
from ..profile.model import Snapshot, Thread
from ..profile.stacks import Frame
from ..query import groups, labels, margins, processes, recording, resident, snapshots
from ..query.view import View

_KINDS = ("call", "inlined", "interpreted", "cut")
_ALWAYS = (
    *("allocs", "allocated_bytes", "frees", "freed_bytes", "live_blocks", "live_bytes"),
    *("peak_bytes", "thread_peak_bytes", "temporary", "mapped_bytes"),
)

Json = dict[str, Any]


def write(view: View, out: TextIO) -> None:
    report = _Report(view)
    totals = report.counters(view.rows)
    totals.update(report.margins_of_threads(view.threads))
    del totals["thread_peak_bytes"]
    totals.get("margins", {}).pop("thread_peak_bytes", None)
    at = {"at": _snapshot(view.survivors_at)} if view.survivors_at else {}
    head: Json = {
        "header": view.profile.header._asdict(),
        "base": view.base and view.base.profile.header._asdict(),
        "counted": recording.counted(view.profile.header),
        "metric": view.metric.name,
        "window": {"from": view.start and _snapshot(view.start), "to": _snapshot(view.end), **at},
        "notes": [note._asdict() for note in view.notes],
        "totals": totals,
    }
    if memory := _memory(view):
        head["memory"] = memory
    if highs := resident.over_time(view):
        head["resident_timeline"] = {"bin_ms": _ms(view.profile.timeline.width_us), "bytes": highs}
    rising = growth.growing(view)
    lists = {
        "threads": map(json.dumps, report.threads()),
        "sites": report.sites(),
        "handoffs": map(json.dumps, report.handoffs()),
        "snapshots": (json.dumps(_snapshot(s)) for s in view.profile.snapshots[1:-1]),
        "growing": (json.dumps(report.growth(site)) for site in rising if not site.doubles),
        "doubling": (json.dumps(report.growth(site)) for site in rising if site.doubles),
    }
    if view.profile.processes:
        head["least_peak_bytes"] = view.profile.least_peak_bytes
        lists = {"processes": map(json.dumps, report.processes()), **lists}
    if view.options.snapshots:
        sums = snapshots.totals(view)[1:-1]
        lists["snapshots"] = (json.dumps({**_snapshot(when), **figures}) for when, figures in sums)
    for kind in (kept.REACHABLE, kept.POSSIBLY_LOST):
        if (entries := kept.kept(view, kind)) is not None:
            lists[kind] = map(json.dumps, report.kept(entries))
    if view.has(kernel.TIME):
        lists["kernel_advice"] = map(json.dumps, report.kernel_advice())
    if view.options.by:
        head["by"] = view.options.by
        head["inclusive"] = view.options.inclusive
        if view.options.by == "type":
            head["typed"] = dict(zip(("named", "of"), groups.named_share(view)))
        lists["groups"] = map(json.dumps, report.groups(view.options.by))
    out.write("{" + ",\n ".join(f'"{key}": {json.dumps(value)}' for key, value in head.items()))
    for key, items in lists.items():
        out.write(f',\n "{key}": [')
        out.writelines(f"{',' if index else ''}\n  {item}" for index, item in enumerate(items))
        out.write("]")
    out.write("}\n")


def _ms(microseconds: int | None) -> float | None:
    if microseconds is None:
        return None
    return microseconds / 1000 if microseconds % 1000 else microseconds // 1000


def _memory(view: View) -> Json | None:
    memory = resident.memory(view)
    return memory and {
        "resident_bytes": memory.resident_bytes,
        "parts": memory.parts,
        "unused": memory.unused,
        "allocators": sorted({division.allocator for division in resident.divisions(view)}),
        "remedies": [remedy._asdict() for remedy in remedies.remedies(view)],
    }


def _step(step: ways.Step) -> Json:
    keys = "member", "offset", "type", "container", "origin"
    return {key: getattr(step, key) for key in keys}


def _pid(thread: Thread) -> Json:
    return {} if thread.process is None else {"pid": thread.process.pid}


def _snapshot(snapshot: Snapshot) -> Json:
    return {"name": snapshot.name, "time_ms": _ms(snapshot.time_us), "searched": snapshot.searched}


def _frame(frame: Frame) -> Json:
    return {
        "function": frame.function,
        "file": frame.file,
        "line": frame.line,
        "object": frame.object and frame.object.path,
        "offset": frame.offset,
        "kind": _KINDS[frame.kind] if frame.kind < len(_KINDS) else None,
    }


class _Report:
    def __init__(self, view: View) -> None:
        self.view = view
        keys = dict.fromkeys([*_ALWAYS, *(counter.key for counter in view.counters)])
        self.columns = {key: view.column(key) for key in keys}
        self.margins = margins.of(view)
        self.estimated = [key for key in keys if key in margins.ESTIMATED and view.has(key)]
        # A site with nothing to tell, as one that a window doesn't touch, is left out.
        self.site_rows = [rows for rows in view.sites() if any(self.counters(rows).values())]
        self.site_rows.sort(key=lambda rows: -abs(sum(map(view.values.__getitem__, rows))))
        self.index = {row: index for index, rows in enumerate(self.site_rows) for row in rows}

    def counters(self, rows: Sequence[int]) -> Json:
        return {
            key: None if column is None else sum(map(column.__getitem__, rows))
            for key, column in self.columns.items()
        }

    def margins_of_sites(self, rows: Sequence[int]) -> Json:
        if self.margins is None:
            return {}
        return {"margins": {key: self.margins.of_sites(key, rows) for key in self.estimated}}

    def margins_of_threads(self, threads: Sequence[Thread]) -> Json:
        if self.margins is None:
            return {}
        return {"margins": {key: self.margins.of_threads(key, threads) for key in self.estimated}}

    def processes(self) -> Iterator[Json]:
        view = self.view
        for process, threads in processes.threads_of(view.threads).items():
            keys = (key for key in self.columns if key != "thread_peak_bytes")
            yield {
                "pid": process.pid,
                "parent_pid": process.parent_pid,
                "title": process.title,
                **{key: processes.total(view, key, threads) for key in keys},
                **self.margins_of_threads(threads),
                "own_peak_bytes": process.own_peak_bytes if processes.has_own_peaks(view) else None,
                "inherited_bytes": process.inherited_bytes,
                "processes": process.count,
                "command": process.command,
                "files": process.files,
                "reason": process.reason,
                "start_ms": _ms(process.start_us),
                "end_ms": _ms(process.last_write_us if process.ended else None),
            }

    def threads(self) -> Iterator[Json]:
        totals = {key: self.view.thread_totals(key) for key in self.columns}
        for thread in self.view.threads:
            yield {
                **_pid(thread),
                "number": thread.number,
                "lwp": thread.lwp,
                "name": thread.name,
                **{key: column and column[thread.row] for key, column in totals.items()},
                **self.margins_of_threads([thread]),
                "threads": thread.threads,
                "start_function": thread.start_function,
                "entry_function": thread.entry_function,
                "creator": thread.creator,
                "creation_frames": list(map(_frame, self.view.stacks.walk(thread.creation_node))),
                "start_ms": _ms(thread.start_us),
                "end_ms": _ms(thread.end_us),
                "peak_time_ms": _ms(thread.peak_time_us),
            }

    def sites(self) -> Iterator[str]:
        view = self.view
        frame_text = cache(lambda row: json.dumps(_frame(view.stacks.frames[row])))
        for done, rows in enumerate(self.site_rows):
            progress.step("writing", done, len(self.site_rows))
            sizes = {view.site_block_size[row] for row in rows}
            fields = {
                **self._thread(rows[0]),
                "type": view.site_types[rows[0]],
                "label": view.site_labels[rows[0]],
                **self.counters(rows),
                **self.margins_of_sites(rows),
                "block_size": sizes.pop() if len(sizes) == 1 else None,
            }
            if self.columns.get("live_pages") is not None:
                fields["fewest_pages"] = resident.fewest_pages(view, rows)
            frames = ", ".join(map(frame_text, view.stacks.frame_rows(view.site_node[rows[0]])))
            yield f'{json.dumps(fields)[:-1]}, "frames": [{frames}]}}'

    def _thread(self, row: int) -> Json:
        thread = self.view.all_threads[self.view.site_thread[row]]
        return {**_pid(thread), "thread": thread.number}

    def handoffs(self) -> Iterator[Json]:
        for owner, freer, blocks, size in self.view.handoffs():
            yield {
                **_pid(owner),
                "from": owner.number,
                "to": freer.number,
                "blocks": blocks,
                "bytes": size,
            }

    def growth(self, found: growth.Growth) -> Json:
        pids = [thread.process.pid for thread in found.threads if thread.process]
        return {
            "name": groups.site_label(self.view, found.site),
            "threads": [thread.number for thread in found.threads],
            **({"pids": pids} if pids else {}),
            "sites": self._sites(found.rows),
            "bytes": found.bytes,
            **({"margins": {"bytes": growth.margin(self.view, found)}} if self.margins else {}),
            "bytes_per_second": round(found.bytes_per_second, 3),
            "since_ms": _ms(found.since.time_us),
            "label": labels.leading(found.labels),
        }

    def kernel_advice(self) -> Iterator[Json]:
        for found in kernel.advice(self.view):
            yield {
                "name": groups.site_label(self.view, found.rows[0]),
                "remedy": found.remedy,
                "text": kernel.REMEDIES[found.remedy],
                "sites": self._sites(found.rows),
                "kernel_time_us": found.time_us,
                "faults": found.faults,
                "repeated_faults": found.repeated_faults,
            }

    def kept(self, entries: Iterable[kept.Kept]) -> Iterator[Json]:
        for entry in entries:
            root, via = entry.root, entry.via
            yield {
                **_pid(entry.thread),
                "thread": entry.thread.number,
                "site": self.index.get(entry.site),
                "root": {**root._asdict(), "thread": root.thread and root.thread.number},
                "via": None if via is None else groups.site_label(self.view, via, lines=False),
                "blocks": entry.blocks,
                "bytes": entry.bytes,
                "text": kept.sentence(self.view, [entry]),
                "path": [_step(step) for step in entry.path],
                "label": self.view.site_labels[entry.site],
            }

    def groups(self, by: str) -> Iterator[Json]:
        if by == "lifetime":
            yield from self._lifetimes()
            return
        for group in groups.group(self.view, by):
            entry: Json = {"name": group.label}
            if by == "type":
                entry["type"] = self.view.site_types[group.rows[0]]
            elif by == "process":
                entry["pid"] = self._thread(group.rows[0])["pid"]
            elif by == "size":
                bounds = groups.size_range(self.view.site_bucket[group.rows[0]])
                entry.update(zip(("min_size", "max_size"), bounds))
            counters = self.counters(group.rows)
            if any(counters.values()):
                counters.update(self.margins_of_sites(group.rows))
                threads = [
                    {**self._thread(part.rows[0]), **self.counters(part.rows)}
                    for part in groups.group(self.view, "thread", group.rows)
                ]
                yield {**entry, **counters, "threads": threads, "sites": self._sites(group.rows)}

    def _sites(self, rows: Iterable[int]) -> list[int]:
        return sorted({self.index[row] for row in rows if row in self.index})

    def _lifetimes(self) -> Iterator[Json]:
        for bucket in groups.lifetimes(self.view.lifetimes(), self.view.ages()):
            threads: dict[int, Json] = {}
            for span in bucket.spans:
                empty = {**self._thread(span.site), "blocks": 0, "bytes": 0}
                sums = threads.setdefault(self.view.site_thread[span.site], empty)
                sums["blocks"] += span.blocks
                sums["bytes"] += span.bytes
            yield {
                "name": bucket.label,
                "freed": bucket.freed,
                **dict(zip(("from_us", "under_us"), groups.lifetime_range_us(bucket.bucket))),
                "blocks": bucket.blocks,
                "bytes": bucket.bytes,
                "threads": list(threads.values()),
                "sites": self._sites(span.site for span in bucket.spans),
            }
