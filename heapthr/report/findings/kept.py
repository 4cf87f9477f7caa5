# SPDX-License-Identifier: GPL-2.0-or-later
"""Who keeps the reachable blocks: the root, and the blocks on the way from it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Optional

from .. import units
from ..profile.model import Snapshot, Thread
from ..query import groups
from ..query.view import View
from ..symbols import names
from ..symbols.cxx import tidy
from ..symbols.names import printable

FRAMES = 3  # How many of a stack's innermost frames tell sites apart here.

_COLUMNS = "site", "root", "via", "blocks", "bytes"
_Row = tuple[int, int, Optional[int], int, int]


class Root(NamedTuple):
    kind: str  # global, stack, tls or mapping.
    name: str | None
    object: str | None
    thread: Thread | None

    @property
    def label(self) -> str:
        place = f" in {printable(names.base_name(self.object))}" if self.object else ""
        owner = _thread(self.thread) if self.thread else "a thread"
        if self.kind == "global":
            return f"the global `{printable(tidy(self.name))}`" if self.name else f"a global{place}"
        phrases = {"stack": f"the stack of {owner}", "tls": f"the thread-local storage of {owner}"}
        return phrases.get(self.kind, f"memory mapped outside the heap{place}")


class Kept(NamedTuple):
    """Blocks of one thread and the same innermost frames that one root keeps by one way."""

    thread: Thread
    site: int  # The row that has the most of them.
    root: Root
    via: int | None  # The row of the site whose blocks point to them.
    blocks: int
    bytes: int


def _thread(thread: Thread) -> str:
    return f"thread {thread.number} `{printable(thread.name)}`"


def _rows_at(view: View, moment: Snapshot) -> list[_Row] | None:
    """The rows of the `kept` table at a snapshot, or None if the file has no roots for it. The
    `end` snapshot stands for the latest search."""
    profile = view.profile
    if moment.position == 0:
        return []
    if not moment.searched:
        return None
    if moment in (profile.latest_search, profile.snapshots[-1]):
        return list(zip(*(profile.tables["kept"][key] for key in _COLUMNS)))
    table = profile.tables["earlier_kept"]
    rows: Iterable[_Row] = zip(*(table[key] for key in _COLUMNS))
    found = [row for row, time_us in zip(rows, table["time_us"]) if time_us == moment.time_us]
    return found if found or not any(profile.column_at(moment, "reachable_blocks")) else None


def _rows(view: View) -> list[_Row] | None:
    """In a window, the rows of its start count against those of its end."""
    if view.base is not None or not view.has("reachable_bytes"):
        return None
    end, start = _rows_at(view, view.end), _rows_at(view, view.start) if view.start else []
    if end is None or start is None:
        return None
    return end + [(site, root, via, -blocks, -size) for site, root, via, blocks, size in start]


def known(view: View) -> bool:
    return _rows(view) is not None


def kept(view: View) -> list[Kept]:
    """What keeps the selected threads' blocks, the largest first; in a window, the change."""
    profile, rows = view.profile, _rows(view)
    if not rows:
        return []
    table = profile.tables["roots"]
    roots = [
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
    chosen = {thread.row for thread in view.threads}
    merged: dict[tuple[int, str, Root, str | None], Kept] = {}
    for site, root, via, blocks, size in sorted(rows, key=lambda row: -row[-1]):
        thread = view.site_thread[site]
        if thread in chosen:
            way = None if via is None else groups.site_label(view, via, lines=False)
            key = thread, groups.stack_label(view, site, FRAMES), roots[root], way
            old = merged.get(key) or Kept(view.all_threads[thread], site, roots[root], via, 0, 0)
            merged[key] = old._replace(blocks=old.blocks + blocks, bytes=old.bytes + size)
    changed = (entry for entry in merged.values() if entry.blocks or entry.bytes)
    return sorted(changed, key=lambda entry: -entry.bytes)


def gains(view: View) -> list[Kept]:
    """As `kept`, but in a window only the entries that grew."""
    return [entry for entry in kept(view) if entry.bytes > 0 or not view.signed]


def sentence(view: View, entry: Kept) -> str:
    """412 MiB from thread 3 `loader`, kept by the global `cache`, through blocks from `insert`"""
    size = units.size(entry.bytes, view.signed)
    text = f"{size} from {_thread(entry.thread)}, kept by {entry.root.label}"
    if entry.via is None:
        return text
    return f"{text}, through blocks from `{groups.site_label(view, entry.via, lines=False)}`"
