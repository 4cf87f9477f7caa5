# SPDX-License-Identifier: GPL-2.0-or-later
"""One view minus another, from different runs and perhaps different builds.

Nothing that a rebuild or another run changes takes part in matching: not addresses, line numbers,
folders, inlining, a library's version, the compiler's clone suffixes, or thread numbers. Threads match by
name and entry function, so a thread pool becomes one row; stacks match by their functions.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from operator import neg

from .. import progress
from ..profile.model import Note, Thread
from ..profile.stacks import CALL, INLINED, Frame, Merger, Stacks
from ..symbols import cxx
from ..symbols.block_types import Types
from ..symbols.names import base_name
from ..symbols.patterns import own_name, spellings
from . import groups, processes
from .metrics import Metric
from .view import Handoff, Span, View

_CLONE = re.compile(r" \[clone [^]]*\]|\.(?:isra|constprop|part|cold|lto_priv|llvm)(?:\.\d+)?")
_OFFSET = re.compile(r"(^|\+)0x[0-9a-f]+$")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")


def _stable(function: str | None) -> str | None:
    return function and _RUST_HASH.sub("", _CLONE.sub("", function))


def _bare(frame: Frame) -> tuple[str, str]:
    """What is left of a C++ function's name when it is inlined, and its file."""
    parts = cxx.qualified_name(_stable(frame.function) or "") or ()
    words = [piece.text for piece in parts if not piece.bracket]
    return words[-1] if words else "", base_name(frame.file or "")


def _whole_names(frames: list[Frame]) -> dict[Frame, str]:
    """Full names for inlined C++ frames, which have only their own: that of the one real frame with
    the same own name and file."""
    inlined = [frame for frame in frames if frame.kind == INLINED and frame.function]
    files = {frame.file and base_name(frame.file) for frame in inlined}
    fitting: dict[tuple[str, str], set[str]] = {}
    for frame in frames:
        if frame.kind == CALL and frame.function and base_name(frame.file or "") in files:
            fitting.setdefault(_bare(frame), set()).add(_stable(frame.function) or "")
    choices = {frame: fitting.get(_bare(frame), ()) for frame in inlined}
    return {frame: min(names) for frame, names in choices.items() if len(names) == 1}


def _frame_key(frame: Frame, same_builds: set[str], whole_names: dict[Frame, str]) -> Hashable:
    if frame.function:
        return whole_names.get(frame) or _stable(frame.function)
    if frame.file:
        return (base_name(frame.file),)
    if frame.object is None:
        return None
    # An offset means the same only in the same build. Otherwise the object is all there is.
    if frame.object.build_id in same_builds:
        return frame.object.build_id, frame.offset
    return re.sub(r"\.so[.\d]*$", "", base_name(frame.object.path)), None


def _name_patterns(view: View) -> list[str | None]:
    """Each thread's name with * for its numbers; None for a thread that just has the program's
    name, so that it matches across a renamed program."""

    def pattern(thread: Thread) -> str | None:
        program = base_name(next(iter((thread.process or view.profile.header).command), ""))
        return None if thread.name in (program, program[:15]) else groups.name_pattern(thread)

    return list(map(pattern, view.all_threads))


def _thread_keys(new: View, base: View) -> list[list[Hashable]]:
    """A thread's name and entry function, and failing that its start function, or its name alone.

    A function won't do if it is unknown, or has no symbol and is not at one offset in both builds.
    """
    sides = [list(zip(_name_patterns(view), view.all_threads)) for view in (new, base)]

    def unmatched(function_of: Callable[[Thread], str | None]) -> set[str | None]:
        """The names of threads for which that function won't do."""
        unknown = [
            {
                (name, function_of(t))
                for name, t in side
                if t.number > 1 and _OFFSET.search(function_of(t) or "0x0")
            }
            for side in sides
        ]
        return {name for name, _ in unknown[0] ^ unknown[1]}

    no_start = unmatched(lambda thread: thread.start_function)
    no_entry = unmatched(lambda thread: thread.entry_function)

    def key(name: str | None, thread: Thread) -> Hashable:
        if thread.number == 1:
            return name
        if name in no_entry:
            return name, None if name in no_start else _stable(thread.start_function)
        entry = _stable(thread.entry_function)
        if entry and thread.entry_function != thread.start_function:
            entry = own_name(spellings(entry).bare)  # One build may have inlined it.
        return name, entry

    return [[(key(name, t), t.process and t.process.kind) for name, t in side] for side in sides]


class Diff(View):
    base: View

    def __init__(self, new: View, base: View) -> None:
        super().__init__(new.profile, new.options, new.metric, [], new.start, new.end)
        self.new, self.base, self.signed = new, base, True
        self.counters, self.survivors_at = new.counters, new.survivors_at
        texts = {note.text for note in new.notes}
        others = [note for note in base.notes if note.text not in texts]
        self.notes = new.notes + [Note(note.kind, f"In the base: {note.text}") for note in others]
        self._thread_maps = self._match_threads()
        # For each thread row of the newer profile, its row here.
        self.merged_thread = self._thread_maps[0]
        self.threads = self.all_threads
        self._site_maps = self._match_sites(self._match_stacks())

    @property
    def sides(self) -> Sequence[View]:
        return self.new, self.base

    def _match_threads(self) -> list[list[int]]:
        rows: dict[Hashable, int] = {}
        merged: list[Thread] = []
        maps: list[list[int]] = []
        spare_number = max((thread.number for thread in self.new.all_threads), default=0)
        for side, keys in zip((self.new, self.base), _thread_keys(self.new, self.base)):
            known = len(merged)
            maps.append([rows.setdefault(key, len(rows)) for key in keys])
            for thread, row in zip(side.all_threads, maps[-1]):
                if row == len(merged):
                    if side is self.base:
                        spare_number += 1
                        thread = thread._replace(number=spare_number, lwp=None, creator=None)
                    merged.append(thread._replace(row=row, creation_node=None))
                elif row >= known:
                    members = merged[row].threads + thread.threads
                    alike = thread.name == merged[row].name
                    name = thread.name if alike else groups.name_pattern(thread)
                    merged[row] = merged[row]._replace(name=name, lwp=None, threads=members)
        self.all_threads = processes.pooled(merged, self.new.profile, self.base.profile)
        return maps

    def _match_stacks(self) -> list[Sequence[int]]:
        """A merged node shows the newer profile's frame, less the line if that had several."""
        sides = self.new, self.base
        new_ids, base_ids = ({o.build_id or "" for o in side.profile.objects} for side in sides)
        same_builds = new_ids & base_ids
        whole_names = _whole_names([*self.new.stacks.frames, *self.base.stacks.frames])
        merger, maps = Merger(), []
        frames: dict[Frame, int] = {}
        node_frame: list[int] = []
        for side in sides:
            progress.step("matching stacks")
            stacks, known = side.stacks, len(node_frame)
            keys = [_frame_key(frame, same_builds, whole_names) for frame in stacks.frames]
            maps.append(merger.add(stacks, keys))
            exact = [frames.setdefault(frame, len(frames)) for frame in stacks.frames]
            shown = list(frames)
            for node, row in zip(maps[-1], stacks.node_frame):
                if node == len(node_frame):
                    node_frame.append(exact[row])
                elif node >= known and shown[node_frame[node]].line not in (
                    None,
                    stacks.frames[row].line,
                ):
                    vague = stacks.frames[row]._replace(line=None)
                    node_frame[node] = frames.setdefault(vague, len(frames))
                    if len(frames) > len(shown):
                        shown.append(vague)
        self.stacks = Stacks(list(frames), merger.up, node_frame)
        return maps

    def _match_sites(self, node_maps: list[Sequence[int]]) -> list[list[int]]:
        sites: dict[tuple[int, int | None, int, str | None, str | None], int] = {}
        sizes: list[int | None] = []
        maps: list[list[int]] = []
        for side, thread_map, nodes in zip((self.new, self.base), self._thread_maps, node_maps):
            progress.step("matching sites")
            maps.append([])
            declared = zip(side.profile.texts("sites", "type"), side.site_labels)
            for thread, node, bucket, size, tags in zip(
                side.site_thread, side.site_node, side.site_bucket, side.site_block_size, declared
            ):
                key = thread_map[thread], None if node is None else nodes[node], bucket, *tags
                row = sites.setdefault(key, len(sites))
                maps[-1].append(row)
                if row == len(sizes):
                    sizes.append(size)
                elif sizes[row] != size:
                    sizes[row] = None
        self.site_thread = [key[0] for key in sites]
        self.site_node = [key[1] for key in sites]
        self.site_bucket = [key[2] for key in sites]
        self.site_block_size = sizes
        self.site_labels = [key[4] for key in sites]
        return maps

    @cached_property
    def types(self) -> Types:
        """The base's source has usually changed, so its types count only for sites that are gone."""
        types: dict[int, str | None] = {}
        for side, rows in zip((self.new, self.base), self._site_maps):
            known = len(types)
            for row, name in zip(rows, side.site_types):
                if row >= known and types.setdefault(row, name) != name:
                    types[row] = None
        return self.new.types._replace(of_site=list(types.values()))

    def _signed_sides(self) -> list[tuple[int, View, list[int], list[int]]]:
        return list(zip((1, -1), (self.new, self.base), self._thread_maps, self._site_maps))

    def has(self, key: str) -> bool:
        return self.new.has(key) and self.base.has(key)

    def _make_column(self, key: str, table: str = "sites") -> Sequence[int]:
        return self.added(self.new.column(key) or (), map(neg, self.base.column(key) or ()))

    def added(self, of_new: Iterable[int], of_base: Iterable[int]) -> list[int]:
        """The sum, for each site here, of a column of each side."""
        column = [0] * len(self.site_thread)
        for rows, values in zip(self._site_maps, (of_new, of_base)):
            for row, value in zip(rows, values):
                column[row] += value
        return column

    def own_meaning(self, metric: Metric) -> str | None:
        return self.new.own_meaning(metric)

    def base_totals(self, key: str) -> list[int]:
        """A counter in the base alone, for each of `all_threads`."""
        totals = [0] * len(self.all_threads)
        for row, value in zip(self._thread_maps[1], self.base.thread_totals(key) or ()):
            totals[row] += value
        return totals

    def handoffs(self) -> list[Handoff]:
        chosen, threads = {thread.row for thread in self.threads}, self.all_threads
        net = _Net()
        for sign, side, thread_map, _ in self._signed_sides():
            for owner, freer, blocks, size in side.unselected().handoffs():
                net.add((thread_map[owner.row], thread_map[freer.row]), sign * blocks, sign * size)
        found = [
            Handoff(threads[owner], threads[freer], blocks, size)
            for owner, freer, blocks, size in net.rows()
            if owner in chosen or freer in chosen
        ]
        return sorted(found, key=lambda handoff: -abs(handoff.bytes))

    def lifetimes(self) -> list[Span]:
        return self._net_spans([side.unselected().lifetimes() for side in (self.new, self.base)])

    def ages(self) -> list[Span] | None:
        new, base = self.new.unselected().ages(), self.base.unselected().ages()
        return None if new is None or base is None else self._net_spans([new, base])

    def _net_spans(self, sides: list[list[Span]]) -> list[Span]:
        chosen, net = {thread.row for thread in self.threads}, _Net()
        for sign, rows, spans in zip((1, -1), self._site_maps, sides):
            for site, bucket, blocks, size in spans:
                net.add((rows[site], bucket), sign * blocks, sign * size)
        return [Span(*row) for row in net.rows() if self.site_thread[row[0]] in chosen]


class _Net:
    """Blocks and bytes summed by a pair of numbers."""

    def __init__(self) -> None:
        self._sums: dict[tuple[int, int], tuple[int, int]] = {}

    def add(self, key: tuple[int, int], blocks: int, size: int) -> None:
        old_blocks, old_size = self._sums.get(key, (0, 0))
        self._sums[key] = old_blocks + blocks, old_size + size

    def rows(self) -> list[tuple[int, int, int, int]]:
        return [(*key, *sums) for key, sums in self._sums.items() if any(sums)]
