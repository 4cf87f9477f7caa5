# SPDX-License-Identifier: GPL-2.0-or-later
"""--label, --focus, --ignore-fn and --alloc-fn: rewrites a profile, so that no format knows of them.

Sites keep their row numbers. One that is left out has all its figures set to zero, in every table
and at every snapshot, and --alloc-fn moves a site's innermost node outward. The rules are those of
engine/frames/filters.h, and extend to the frames of an interpreter.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache

from .. import progress, units
from ..errors import ReportError, suggest
from ..options import Options
from ..profile.model import Note, Profile
from ..profile.schema import CHANGES, Table, Tables
from ..profile.stacks import CALL, CUT, INLINED, INTERPRETED, Stacks
from ..profile.timeline import Timeline
from ..symbols.names import printable
from ..symbols.patterns import Pattern, spellings
from . import labels

# A program's own allocator goes with the wrappers that it calls, as it does while recording.
_ALLOCATOR = re.compile(
    r"(?:malloc|calloc|realloc|reallocarray|memalign|p?valloc|posix_memalign|aligned_alloc)$"
    r"|operator new(?:$|[(\[ ])"
)
_NO_EFFECT = {
    "--alloc-fn": "{} changed nothing: it calls the allocator only through other functions."
    " Give each of those as an --alloc-fn too.",
    "--ignore-fn": "{} dropped nothing: it calls the allocator only through other functions."
    " Give each of those as an --alloc-fn.",
}


class _Filter:
    """The patterns of one option, and which of them have met a frame, and changed a site."""

    def __init__(self, option: str, texts: Sequence[str]) -> None:
        self.option, self.patterns = option, [Pattern(text) for text in dict.fromkeys(texts)]
        self.matched: set[Pattern] = set()
        self.applied: set[Pattern] = set()
        self._of_frame: dict[int, list[Pattern]] = {}

    def prepare(self, stacks: Stacks) -> None:
        self._of_frame = {}
        for pattern in self.patterns:
            for row, frame in enumerate(stacks.frames):
                if pattern.matches(frame):
                    self._of_frame.setdefault(row, []).append(pattern)
                    self.matched.add(pattern)

    def applies(self, frame: int) -> bool:
        patterns = self._of_frame.get(frame)
        if patterns:
            self.applied.update(patterns)
        return bool(patterns)

    def spelled(self, pattern: Pattern) -> str:
        return f"{self.option}={shlex.quote(pattern.text)}"


def narrow(profiles: Sequence[Profile], options: Options) -> None:
    """Applies the options to a profile and any base. The first profile gets the notes."""
    focus, ignore = _Filter("--focus", options.focus), _Filter("--ignore-fn", options.ignore_fns)
    alloc = _Filter("--alloc-fn", options.alloc_fns)
    labels.check(options.labels, options.by == "label", profiles)
    if not (options.drops_sites or alloc.patterns):
        return
    for profile in profiles:
        progress.step("narrowing")
        _narrow(profile, options, focus, ignore, alloc)
    unmatched = [pattern for pattern in focus.patterns if pattern not in focus.applied]
    if unmatched and options.fail_if:
        raise ReportError(
            f"{focus.spelled(unmatched[0])} is in no stack, so --fail-if would pass without a look"
            " at it. To check that a function allocates nothing, record with --toggle-collect."
        )
    for each in (focus, ignore, alloc):
        profiles[0].notes += [Note("unmatched", text) for text in _warnings(each, profiles)]
    if options.drops_sites:
        text = (
            "Peaks are the chosen blocks' share of the process's or the thread's peak. The heap"
            " over time is drawn from snapshots, and handoffs are left out: they have no stacks or labels."
        )
        profiles[0].notes.append(Note("narrowed", text))


def _warnings(each: _Filter, profiles: Sequence[Profile]) -> Iterator[str]:
    for pattern in each.patterns:
        if pattern not in each.matched:
            functions = {frame.function for p in profiles for frame in p.stacks.frames}
            known = sorted({spellings(function).bare for function in functions if function})
            hint = printable(suggest(pattern.text, known))
            hint = hint if hint.startswith("Did you mean") else ""  # A list would be too long.
            yield f"{each.spelled(pattern)} matched no function in any stack. {hint}".strip()
        elif pattern not in each.applied and each.option in _NO_EFFECT:
            yield _NO_EFFECT[each.option].format(each.spelled(pattern))


def _narrow(
    profile: Profile, options: Options, focus: _Filter, ignore: _Filter, alloc: _Filter
) -> None:
    stacks = profile.stacks
    for each in (focus, ignore, alloc):
        each.prepare(stacks)
    keep = [True] * len(profile.site_node)
    if focus.patterns:
        through = bytearray()
        for up, frame in zip(stacks.node_up, stacks.node_frame):
            through.append(focus.applies(frame) or bool(up and through[-up]))
        keep = [node is not None and bool(through[node]) for node in profile.site_node]
        profile.notes += _cut_stacks(profile, keep)
    whole_stacks = profile.site_node
    if stacks.kernel_frames:
        profile.site_node = [node and stacks.outside_kernel(node) for node in whole_stacks]
    if alloc.patterns:
        charged = cache(lambda node: _past_wrappers(stacks, node, alloc))
        profile.site_node = list(map(charged, profile.site_node))
        wrappers = [*profile.header.alloc_fns, *(pattern.text for pattern in alloc.patterns)]
        profile.header = profile.header._replace(alloc_fns=wrappers)
    if ignore.patterns:
        ignored = cache(lambda node: _is_ignored(stacks, node, ignore))
        keep = [not ignored(node) and kept for node, kept in zip(profile.site_node, keep)]
    if stacks.kernel_frames:
        _put_back_kernel_frames(profile, whole_stacks)
    if options.labels:
        keep = list(map(min, keep, labels.chosen(options.labels, profile)))
    if options.drops_sites:
        _clear_sites(profile, keep)
        profile.timeline = _timeline_from_snapshots(profile)


def _put_back_kernel_frames(profile: Profile, whole_stacks: Sequence[int | None]) -> None:
    """Where --alloc-fn has shortened a stack, its kernel's frames get new nodes."""
    old = profile.stacks
    ups, frames = list(old.node_up), list(old.node_frame)

    @cache
    def graft(whole: int | None, onto: int | None) -> int | None:
        if whole is None or frames[whole] not in old.kernel_frames:
            return onto
        if old.outside_kernel(whole) == onto:
            return whole
        caller = graft(old.caller(whole), onto)
        ups.append(0 if caller is None else len(ups) - caller)
        frames.append(frames[whole])
        return len(ups) - 1

    profile.site_node = list(map(graft, whole_stacks, profile.site_node))
    profile.stacks = Stacks(old.frames, ups, frames)


def _cut_stacks(profile: Profile, keep: Sequence[bool]) -> list[Note]:
    """A note if --focus left out stacks whose outer frames, and perhaps its function, are missing."""
    stacks, sites = profile.stacks, profile.tables["sites"]
    marks = {row for row, frame in enumerate(stacks.frames) if frame.kind == CUT}
    if not marks or "allocated_bytes" not in sites.schema:
        return []
    cut = bytearray()
    for up, frame in zip(stacks.node_up, stacks.node_frame):
        cut.append(cut[-up] if up else frame in marks)
    rows = zip(profile.site_node, keep, sites["allocated_bytes"])
    unsure = sum(size for node, kept, size in rows if not kept and node is not None and cut[node])
    text = (
        f"--focus may miss some: {units.size(unsure)} were allocated in stacks that are cut short,"
        " and so may lack the function. A higher --num-callers records deeper stacks."
    )
    return [Note("focus-cut", text)] if unsure else []


def _nodes(stacks: Stacks, node: int | None) -> Iterator[tuple[int, int]]:
    """A stack's nodes from the innermost outward, each with its frame's row."""
    while node is not None:
        yield node, stacks.node_frame[node]
        node = stacks.caller(node)


def _interpreted_caller(stacks: Stacks, node: int | None) -> int | None:
    """The innermost node that an interpreter pushed. To its users, that is the one that allocates."""
    nodes = _nodes(stacks, node if stacks.interpreted else None)
    return next((node for node, frame in nodes if stacks.frames[frame].kind == INTERPRETED), None)


def _past_wrappers(stacks: Stacks, innermost: int | None, alloc: _Filter) -> int | None:
    """What is inlined into a wrapper goes with it. A real call that is no wrapper ends the search."""
    while (caller := _interpreted_caller(stacks, innermost)) is not None and alloc.applies(
        stacks.node_frame[caller]
    ):
        innermost = stacks.caller(caller)
    for node, row in _nodes(stacks, innermost):
        frame = stacks.frames[row]
        own_allocator = frame.kind in (CALL, INLINED) and _ALLOCATOR.match(frame.function or "")
        if alloc.applies(row) or own_allocator:
            innermost = stacks.caller(node)
        elif frame.kind != INLINED:
            break
    only_mark = innermost is not None and next(stacks.walk(innermost)).kind == CUT
    return None if only_mark else innermost


def _is_ignored(stacks: Stacks, innermost: int | None, ignore: _Filter) -> bool:
    for _, row in _nodes(stacks, innermost):
        if ignore.applies(row):
            return True
        # As in Massif, a real frame with no name leaves the question to its caller.
        if stacks.frames[row].kind != INLINED and stacks.frames[row].function:
            break
    caller = _interpreted_caller(stacks, innermost)
    return caller is not None and ignore.applies(stacks.node_frame[caller])


def _clear_sites(profile: Profile, keep: Sequence[bool]) -> None:
    """Sets to zero all figures of the other sites, and those of handoffs, which have no site."""
    tables = profile.tables
    kept_rows = {"sites": keep, "handoffs": [False] * len(tables["handoffs"])}
    for name, table in tables.items():
        if "site" in table.schema:
            kept_rows[name] = [site is None or keep[site] for site in table["site"]]
    for changes, target in CHANGES.items():
        if target in kept_rows:
            changed = (rows for _, rows, _ in profile.changes("skip", target))
            kept_rows[changes] = [kept_rows[target][row] for rows in changed for row in rows]
    for name, kept in kept_rows.items():
        tables[name].clear_figures(kept)


def _levels(profile: Profile) -> list[tuple[int, bool, dict[int, int]]]:
    """The moments that have live bytes by site: the time, whether it is the peak, and by thread."""
    sites = profile.tables["sites"]
    site_thread, live = sites["thread"], [0] * len(sites)
    level = dict.fromkeys(range(len(profile.threads)), 0)
    moments = []
    end = profile.snapshots[-1], range(len(sites)), sites["live_bytes"]
    for snapshot, rows, values in (*profile.changes("live_bytes"), end):
        for row, value in zip(rows, values):
            level[site_thread[row]] += value - live[row]
            live[row] = value
        moments.append((snapshot.time_us, False, {t: size for t, size in level.items() if size}))
    at_peak: dict[int, int] = {}
    for thread, size in zip(site_thread, sites["peak_bytes"]):
        if size:
            at_peak[thread] = at_peak.get(thread, 0) + size
    return sorted([(profile.header.peak_time_us, True, at_peak), *moments], key=lambda m: m[0])


def _timeline_from_snapshots(profile: Profile) -> Timeline:
    """A snapshot's level holds until the next moment. After the peak comes the next snapshot's."""
    old, table = profile.timeline, Tables()["timeline"]
    if not {"live_bytes", "peak_bytes"} <= profile.tables["sites"].schema.keys():
        return Timeline(table, profile.header.time_us)
    moments = _levels(profile)
    bins: dict[int, list[dict[int, int]]] = {}
    for (time_us, is_peak, level), (*_, later) in zip(moments, [*moments[1:], moments[-1]]):
        levels = bins.setdefault(min(old.bins - 1, time_us // old.width_us), [])
        levels += [level, later] if is_peak else [level]
    before: dict[int, int] = {}
    for number, levels in bins.items():
        _add_bin(table, number * old.width_us, old.width_us, [before, *levels])
        before = levels[-1]
    return Timeline(table, profile.header.time_us)


def _add_bin(table: Table, start_us: int, width_us: int, levels: list[dict[int, int]]) -> None:
    end = levels[-1]
    highest = max(levels, key=lambda level: sum(level.values()))
    threads, total = sorted(set().union(*levels)), sum(highest.values())
    columns = {
        "thread": [None, *threads],
        "start_us": [start_us] * (len(threads) + 1),
        "width_us": [width_us] * (len(threads) + 1),
        "high": [total, *(max(level.get(t, 0) for level in levels) for t in threads)],
        "at_high": [total, *(highest.get(t, 0) for t in threads)],
        "end": [sum(end.values()), *(end.get(t, 0) for t in threads)],
    }
    table.add(len(threads) + 1, columns)
