# SPDX-License-Identifier: GPL-2.0-or-later
"""From options to a View: which threads, which metric, which moments.

Whatever can't be answered is refused here, before a format writes anything.
"""

from __future__ import annotations

import fnmatch
import re
import signal
from collections.abc import Sequence

from .. import units
from ..errors import ReportError, suggest
from ..options import Options
from ..profile.model import Note, Profile, Snapshot, Thread
from . import caveats, recording, wrappers
from .diff import Diff
from .metrics import METRICS, PEAKS, PINNING, SURVIVORS, Metric, comes_from_search
from .view import View, snapshot_label
from .windows import Window


def select(profile: Profile, options: Options, base: Profile | None = None) -> View:
    """The view that the options ask for; with a base, the profile minus that."""
    timed = any(when is not None for when in (options.at, options.start, options.end))
    metric = METRICS[options.metric or ("live" if timed else "peak")]
    known = [*profile.threads, *(base.threads if base else ())]
    for pattern in options.threads:
        if not matching([pattern], known if _is_name(pattern) else profile.threads):
            raise ReportError(_no_such_thread(pattern, profile))
    view = _view(profile, options, metric)
    if base is not None:
        view = _diff(view, _view(base, options, metric))
        view.notes[:0] = recording.unlike(profile.header, base.header)
    view.notes += wrappers.hint(view)
    return view


def _view(profile: Profile, options: Options, metric: Metric) -> View:
    notes: list[Note] = []

    def moment(option: str, when: str | None, usual: Snapshot) -> Snapshot:
        return usual if when is None else _find_snapshot(profile, option, when, notes)

    first, last = profile.snapshots[0], profile.snapshots[-1]
    at = moment("--at", options.at, last)
    threads = matching(options.threads, profile.threads) if options.threads else profile.threads
    if options.start is None and options.end is None:
        view = View(profile, options, metric, threads, None, at)
    else:
        start, end = moment("--from", options.start, first), moment("--to", options.end, last)
        _check_window(start, end, at)
        view = Window(profile, options, metric, threads, (start, end, at))
    require(view, metric)
    if options.by == "lifetime" and "lifetimes" not in profile.header.features:
        raise ReportError(f"{profile.name} has no lifetimes: profile again with --lifetimes=yes.")
    view.notes[:0] = caveats.notes(view)
    view.notes += notes
    return view


def _diff(view: View, base: View) -> View:
    """Numbers and LWPs are those of the newer profile, and choose their whole thread pool."""
    diff = Diff(view, base)
    patterns = view.options.threads
    if patterns:
        rows = {diff.merged_thread[thread.row] for thread in view.threads}
        rows.update(t.row for t in matching(list(filter(_is_name, patterns)), diff.all_threads))
        diff.threads = [thread for thread in diff.all_threads if thread.row in rows]
    return diff


def require(view: View, metric: Metric) -> None:
    """Refuses a metric that the view has no record of."""
    if view.has(metric.key):
        return
    for side in view.sides:
        name = side.profile.name
        if isinstance(side, Window):
            side.require(metric)
        elif metric.key in SURVIVORS:
            raise ReportError("survivors are those of a window: give it with --from and --to.")
        if comes_from_search(metric.key) and side.profile.header.sample_bytes:
            raise ReportError(
                f"{name} is a sample, and only a search of all blocks tells what is {metric.name}."
                " Profile again with --leak-check=yes and no --sample, or use the metric live."
            )
        if comes_from_search(metric.key) and side.profile.header.attached:
            raise ReportError(
                f"{name} is from an attach, and only a search of all blocks tells what is"
                f" {metric.name}. Start the program with heapthr --native --leak-check=yes, or use"
                " the metric live."
            )
        if comes_from_search(metric.key) and not side.profile.snapshots[-1].searched:
            raise ReportError(
                f"{name} has no leak search, so it can't tell what is {metric.name}. Profile again"
                " with --leak-check=yes, or see all that was never freed with --metric=live."
            )
        if metric.key in PINNING and not side.has(metric.key):
            raise ReportError(_no_pinning(side))
        if metric.name == "temporary" and side.profile.header.sample_bytes:
            raise ReportError(
                f"{name} is a sample, which can't tell whether a block was freed before the next"
                " allocation. Profile again with --native in place of --sample."
            )
        if metric.name in ("faults", "kernel-time") and not side.has(metric.key):
            why = [note.text for note in side.profile.notes if note.kind == "kernel"]
            way_out = why[0] if why else "Profile again with --native --kernel=yes."
            raise ReportError(f"{name} has no record of the metric {metric.name}. {way_out}")
        if all(counter.key != metric.key for counter in side.counters):
            way_out = ": profile again with --resident=yes" * (metric.name == "resident")
            raise ReportError(f"{name} has no record of {metric.name} {metric.unit}{way_out}.")
    if metric.key in PEAKS:
        raise ReportError(
            f"snapshots don't record the metric {metric.name}. Give --to in place of --at for the"
            " peak up to then, or use the metric live."
        )
    searches = [snapshot_label(s) for s in view.profile.snapshots if view.profile.made_search(s)]
    raise ReportError(
        f"the metric {metric.name} is known only where a leak search was made."
        f" Choose from: {', '.join(searches[-12:])}."
    )


def _no_pinning(view: View) -> str:
    profile, header = view.profile, view.profile.header
    lack = f"{profile.name} has no record of pinned bytes"
    if header.attached or header.sample_bytes:
        unknown = "from before the attach" if header.attached else "that weren't sampled"
        return (
            f"{lack}: the blocks {unknown} are unknown, and would pass for unused memory. Start"
            " the program under heapthr --native --resident=yes, without --sample."
        )
    if "pinned" not in header.features:
        why = ", since under Valgrind the program doesn't use its own allocator"
        why *= header.recorder == "valgrind"
        return f"{lack}{why}: profile again with --native --resident=yes."
    measured = [snapshot_label(profile.snapshots[at]) for at in sorted(profile.resident.divisions)]
    if not measured:
        return f"{lack}: the resident set of a process could not be measured, as its notes say."
    everywhere = " that every process took" * (len(profile.processes) > 1)
    return (
        f"pinned bytes are measured only at the end, and at named snapshots{everywhere}."
        f" Choose from: {', '.join(measured[-12:])}."
    )


def _is_name(pattern: str) -> bool:
    return not re.fullmatch(r"(lwp:\s*)?\d{1,18}", pattern, re.IGNORECASE | re.ASCII)


def matching(patterns: Sequence[str], threads: Sequence[Thread]) -> list[Thread]:
    """The threads that any NUMBER, lwp:LWP or NAME-GLOB names."""

    def matches(pattern: str, thread: Thread) -> bool:
        if _is_name(pattern):
            return thread.name == pattern or fnmatch.fnmatchcase(thread.name, pattern)
        prefix, _, number = pattern.rpartition(":")
        return int(number) == (thread.lwp if prefix else thread.number)

    return [thread for thread in threads if any(matches(p, thread) for p in patterns)]


def _no_such_thread(pattern: str, profile: Profile) -> str:
    threads = profile.threads
    if _is_name(pattern):
        hint = suggest(pattern, (thread.name for thread in threads))
        hint += " Repeat --thread to choose several." * ("," in pattern)
    elif ":" in pattern:
        hint = suggest(pattern, (f"lwp:{t.lwp}" for t in threads if t.lwp is not None))
    elif matching([f"lwp:{pattern}"], threads):
        hint = f"Did you mean 'lwp:{pattern}'?"
    else:
        hint = f"The highest number is {max((t.number for t in threads), default=0)}."
        hint += " Threads in a shared row go by its number." * any(t.threads > 1 for t in threads)
    return f"--thread={pattern} matches no thread in {profile.name}. {hint}"


def _find_snapshot(profile: Profile, option: str, when: str, notes: list[Note]) -> Snapshot:
    snapshots = profile.snapshots
    for snapshot in (snapshots[0], snapshots[-1], *snapshots):
        if snapshot.name == when:
            return snapshot
    time_us = units.parse_time(when)
    if time_us is None:
        hint = suggest(when, (s.name for s in snapshots if s.name is not None))
        if re.fullmatch(r"[\d.]+", when):
            hint = f"A time needs its unit, as in {when}s or {when}ms."
        raise ReportError(
            f"{option}={when} is neither a snapshot in {profile.name} nor a time like 1.5s. {hint}"
        )
    nearest = min(snapshots, key=lambda snapshot: abs(snapshot.time_us - time_us))
    if nearest.time_us != time_us:
        way = "later" if nearest.time_us > time_us else "earlier"
        text = (
            f"{option}={when} was moved to the nearest snapshot, {snapshot_label(nearest)},"
            f" {units.duration(abs(nearest.time_us - time_us))} {way}."
        )
        notes.append(Note("moved", text))
    return nearest


def _check_window(start: Snapshot, end: Snapshot, at: Snapshot) -> None:
    if at.position < end.position:
        raise ReportError(
            f"--at, {snapshot_label(at)}, comes before the window's end, {snapshot_label(end)}."
            " Survivors are allocated from --from to --to, and still live at --at."
        )
    if start == end:
        raise ReportError(
            f"both ends of the window fall on the same snapshot, {snapshot_label(end)}. Choose"
            " others from --snapshots, or profile again with a shorter --snapshot-interval."
        )
    if start.position > end.position:
        raise ReportError(
            f"--from, {snapshot_label(start)}, comes after --to, {snapshot_label(end)}: swap them."
        )


def ending(profile: Profile) -> str:
    """Why and when the profile was written, as a phrase."""
    header = profile.header
    cause = f"signal {header.signal}" if header.signal else "a signal"
    cause = next((known.name for known in signal.Signals if known == header.signal), cause)
    phrases = {
        "exit": "exited after",
        "signal": f"ended by {cause} after",
        "exec": "called exec after",
        "request": "written on request at",
        "checkpoint": "checkpoint at",
    }
    return f"{phrases.get(header.reason, 'written at')} {units.duration(header.time_us)}"
