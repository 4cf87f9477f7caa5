# SPDX-License-Identifier: GPL-2.0-or-later
"""Who keeps the reachable and the possibly lost blocks: the root, and the way from it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from .. import units
from ..profile.model import Snapshot, Thread
from ..query import groups, labels, thread_groups
from ..query.view import View
from ..symbols import names
from ..symbols.cxx import tidy
from ..symbols.names import printable
from . import ways

FRAMES = 3  # How many of a stack's innermost frames tell sites apart here.

# The tables of the two classes that have roots, and the counter that each divides among them.
REACHABLE, POSSIBLY_LOST = "kept", "possibly_kept"
_BLOCKS = {REACHABLE: "reachable_blocks", POSSIBLY_LOST: "possibly_lost_blocks"}


class _Row(NamedTuple):
    site: int
    root: int
    via: int | None
    way: int | None
    gap: int
    blocks: int
    bytes: int


class Root(NamedTuple):
    kind: str  # global, stack, tls or mapping.
    name: str | None
    object: str | None
    thread: Thread | None


class Kept(NamedTuple):
    """Blocks of one thread, label and innermost frames that one root keeps by one way."""

    thread: Thread
    site: int  # The row that has the most of them.
    root: Root
    path: ways.Path
    via: int | None  # The row of the site whose blocks point to them.
    blocks: int
    bytes: int


class Keeper(NamedTuple):
    """Entries that differ only by label, and by the threads of a pool. The largest comes first."""

    entries: list[Kept]
    possibly_lost: bool

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self.entries)

    @property
    def blocks(self) -> int:
        return sum(entry.blocks for entry in self.entries)

    @property
    def root(self) -> str:
        return root_label(self.entries)

    def labels(self, view: View) -> list[tuple[str | None, int]]:
        return labels.ranked((view.site_labels[entry.site], entry.bytes) for entry in self.entries)


def root_label(entries: Sequence[Kept]) -> str:
    root, first = entries[0].root, entries[0].path[0]
    place = f" in {printable(names.base_name(root.object))}" if root.object else ""
    if root.kind == "global" and root.name:
        name = printable(tidy(root.name))
        if first.member:
            return f"`{name}{'.' * (first.member[0] != '[')}{printable(first.member)}`"
        return f"the global `{name}`{f' at offset {first.offset}' * first.by_offset}"
    owners = list(dict.fromkeys(entry.root.thread for entry in entries if entry.root.thread))
    owner = thread_groups.phrase(owners) if owners else "a thread"
    phrases = {
        "global": f"a global{place}",
        "stack": f"the stack{'s' * (len(owners) > 1)} of {owner}",
        "tls": f"the thread-local storage of {owner}",
    }
    return phrases.get(root.kind, f"memory mapped outside the heap{place}")


def _rows_at(view: View, kind: str, moment: Snapshot) -> list[_Row] | None:
    """The kept rows of the search at `moment`, or None if the file lacks them.

    The run's end stands for the latest search.
    """
    profile = view.profile
    if moment.position == 0:
        return []
    if not moment.searched:
        return None
    is_latest = moment in (profile.latest_search, profile.snapshots[-1])
    table = profile.tables[kind if is_latest else f"earlier_{kind}"]
    rows = list(map(_Row, *(table[key] for key in _Row._fields)))
    if not is_latest:
        rows = [row for row, time_us in zip(rows, table["time_us"]) if time_us == moment.time_us]
    complete = rows or (is_latest and kind == REACHABLE)
    return rows if complete or not any(profile.column_at(moment, _BLOCKS[kind])) else None


def _rows(view: View, kind: str) -> list[_Row] | None:
    """The view's kept rows. A window also has the rows of its start, negated."""
    if view.base is not None or not view.has(_BLOCKS[kind]):
        return None
    end = _rows_at(view, kind, view.end)
    start = _rows_at(view, kind, view.start) if view.start else []
    if end is None or start is None:
        return None
    return end + [row._replace(blocks=-row.blocks, bytes=-row.bytes) for row in start]


@lru_cache(maxsize=1)
def _ways(view: View) -> ways.Ways:
    return ways.Ways(view)


def _roots(view: View) -> list[Root]:
    profile, table = view.profile, view.profile.tables["roots"]
    return [
        Root(
            kind or "",
            name,
            None if place is None else profile.objects[place].path,
            None if thread is None else profile.threads[thread],
        )
        for kind, name, place, thread in zip(
            profile.texts("roots", "kind"),
            profile.texts("roots", "name"),
            table["object"],
            table["thread"],
        )
    ]


def _path(view: View, row: _Row) -> ways.Path:
    if row.way is None and row.via is not None:  # An older file has the nearest holder alone.
        origin = f"`{groups.site_label(view, row.via, lines=False)}`"
        return ways.Step(), ways.Step(site=row.via, origin=origin)
    return _ways(view).path(row.root, row.way, bool(row.gap), row.site)


def _reading(view: View, entry: Kept) -> Hashable:
    """A key that is equal for entries whose stacks and ways print the same."""
    return groups.stack_label(view, entry.site, FRAMES), *(step.key for step in entry.path)


@lru_cache(maxsize=4)  # Several sections of one report ask.
def kept(view: View, kind: str = REACHABLE) -> Sequence[Kept] | None:
    """The largest first, and in a window the change. None if the file doesn't tell."""
    rows = _rows(view, kind)
    if rows is None:
        return None
    roots, chosen = _roots(view), {thread.row for thread in view.threads}
    merged: dict[Hashable, Kept] = {}
    for row in sorted(rows, key=lambda row: -row.bytes):
        thread = view.all_threads[view.site_thread[row.site]]
        if thread.row in chosen and row.blocks:
            entry = Kept(thread, row.site, roots[row.root], _path(view, row), row.via, 0, 0)
            key = thread.row, entry.root, view.site_labels[row.site], _reading(view, entry)
            old = merged.get(key, entry)
            merged[key] = old._replace(blocks=old.blocks + row.blocks, bytes=old.bytes + row.bytes)
    changed = (entry for entry in merged.values() if entry.blocks or entry.bytes)
    return sorted(changed, key=lambda entry: -entry.bytes)


def _pool(thread: Thread | None) -> Hashable:
    return thread and (thread.number == 1, groups.name_pattern(thread))


def keepers(view: View) -> list[Keeper]:
    """The keepers of reachable and possibly lost blocks, the largest first.

    A window has only those that have gained.
    """
    found: dict[Hashable, Keeper] = {}
    for kind in (REACHABLE, POSSIBLY_LOST):
        for entry in kept(view, kind) or ():
            root = entry.root._replace(thread=None), _pool(entry.root.thread)
            key = kind, _pool(entry.thread), root, _reading(view, entry)
            found.setdefault(key, Keeper([], kind == POSSIBLY_LOST)).entries.append(entry)
    gains = (keeper for keeper in found.values() if keeper.bytes > 0 or not view.signed)
    return sorted(gains, key=lambda keeper: -keeper.bytes)


@lru_cache(maxsize=1)
def before_shutdown(view: View) -> View:
    """The view to take keepers from: this one, or that of the last search before the exit.

    A program that frees its heap as it ends leaves nothing for the search at exit. So the earlier
    search is used if it saw over four times the bytes.
    """
    profile = view.profile
    searches = [s for s in profile.snapshots[1:-1] if profile.made_search(s)]
    if not (view.at_end and searches) or searches[-1] == profile.latest_search:
        return view
    earlier = View(profile, view.options, view.metric, view.threads, None, searches[-1])
    held, left = earlier.sum("live_bytes") or 0, view.sum("live_bytes") or 0
    return earlier if held > 4 * left and kept(earlier) else view


def sentence(view: View, entries: Sequence[Kept]) -> str:
    """412 MiB from thread 3 `loader`, kept by `server.cache_`, through map nodes from put (a.cpp:9)"""
    size = units.size(sum(entry.bytes for entry in entries), view.signed)
    source = thread_groups.phrase(entry.thread for entry in entries)
    way = ways.through(entries[0].path[1:])
    return f"{size} from {source}, kept by {root_label(entries)}{way}"
