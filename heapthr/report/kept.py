# SPDX-License-Identifier: GPL-2.0-or-later
"""Who keeps the reachable blocks: the root, and the blocks on the way from it."""

from __future__ import annotations

from typing import NamedTuple

from . import groups, names, units
from .cxx import tidy
from .names import printable
from .profile import Thread
from .view import View

FRAMES = 3  # How many of a stack's innermost frames tell sites apart here.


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


def known(view: View) -> bool:
    """The file names roots for its latest search, and for no other moment."""
    search = view.profile.latest_search
    return search is not None and (view.at_end or (not view.signed and view.end == search))


def kept(view: View) -> list[Kept]:
    """The largest first; none unless they are `known`."""
    profile = view.profile
    if not known(view):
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
    table, chosen = profile.tables["kept"], {thread.row for thread in view.threads}
    rows = zip(*(table[key] for key in ("site", "root", "via", "blocks", "bytes")))
    merged: dict[tuple[int, str, Root, str | None], Kept] = {}
    for site, root, via, blocks, size in sorted(rows, key=lambda row: -row[-1]):
        thread = view.site_thread[site]
        if thread in chosen:
            way = None if via is None else groups.site_label(view, via, lines=False)
            key = thread, groups.stack_label(view, site, FRAMES), roots[root], way
            old = merged.get(key) or Kept(view.all_threads[thread], site, roots[root], via, 0, 0)
            merged[key] = old._replace(blocks=old.blocks + blocks, bytes=old.bytes + size)
    return sorted(merged.values(), key=lambda entry: -entry.bytes)


def sentence(view: View, entry: Kept) -> str:
    """412 MiB from thread 3 `loader`, kept by the global `cache`, through blocks from `insert`"""
    text = f"{units.size(entry.bytes)} from {_thread(entry.thread)}, kept by {entry.root.label}"
    if entry.via is None:
        return text
    return f"{text}, through blocks from `{groups.site_label(view, entry.via, lines=False)}`"
